package planner

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// Connection returns the connection of a name, exactly or else ignoring case, if it is of one of the kinds.
// The default connection has no name, and is of the first kind.
func (p *Planner) Connection(name ast.Name, kinds ...plan.ConnectionKind) (*plan.Connection, error) {
	if strings.EqualFold(name.Text, plan.DefaultConnection) {
		return &plan.Connection{Kind: kinds[0]}, nil
	}
	all := p.Catalog.Connections()
	i := slices.IndexFunc(all, func(c *plan.Connection) bool { return c.Name == name.Text })
	if i < 0 {
		i = slices.IndexFunc(all, func(c *plan.Connection) bool { return strings.EqualFold(c.Name, name.Text) })
	}
	switch {
	case i < 0 && strings.ContainsAny(name.Text, ":="):
		// This is an address, perhaps with a password in it.
		return nil, sqlerr.New(sqlerr.UndefinedObject, "a connection is given by its name").WithHint("Define it with CREATE CONNECTION.")
	case i < 0:
		return nil, sqlerr.New(sqlerr.UndefinedObject, "connection %.80q does not exist", name.Text).At(name.Pos).WithHint("SHOW CONNECTIONS lists them.")
	case !slices.Contains(kinds, all[i].Kind):
		return nil, sqlerr.New(sqlerr.WrongObjectType, "connection %q is of type %s, not %s", all[i].Name, all[i].Kind, kinds[0]).At(name.Pos)
	}
	return all[i], nil
}

// takeConnection returns the connection that a property names, or nil.
func (p *Planner) takeConnection(w *properties, property string, kinds ...plan.ConnectionKind) *plan.Connection {
	given, has := w.take(property)
	if !has {
		return nil
	}
	c, err := p.Connection(ast.Name{Text: given.Value, Pos: given.ValuePos}, kinds...)
	w.fail(err)
	return c
}

// chooseConnector reads what kind of system holds a relation, and which one. A topic is
// where the source is, if that is a topic too and WITH names no other place.
func (p *Planner) chooseConnector(w *properties, source plan.Connector, allowed ...plan.ConnectorKind) (c plan.Connector) {
	usual, kinds := plan.Native, []plan.ConnectionKind{plan.KafkaConnection}
	if source.Kafka != nil {
		usual = plan.Kafka
	}
	if slices.Contains(allowed, plan.Postgres) {
		kinds = append(kinds, plan.PostgresConnection)
	}
	var named *plan.Connection
	if w.has("CONNECTION") {
		named = p.takeConnection(w, "CONNECTION", kinds...)
	}
	if named != nil {
		usual, c.Connection = plan.ConnectorKind(named.Kind), named.Name
	}
	switch c.Kind = connectorKind(w, usual, allowed...); {
	case named != nil && c.Kind != usual:
		w.fail(sqlerr.New(sqlerr.InvalidDefinition, "a connection of type %s does not go with the %s connector", named.Kind, c.Kind).At(w.pos))
	case named == nil && c.Kind == plan.Kafka && source.Kafka != nil:
		c.Connection, c.Registry = source.Connection, source.Registry
	}
	if c.Kind == plan.Kafka {
		w.asked = append(w.asked, "CONNECTION")
		if registry := p.takeConnection(w, "SCHEMA_REGISTRY", plan.RegistryConnection); registry != nil {
			c.Registry = cmp.Or(registry.Name, plan.DefaultConnection)
		}
	}
	return c
}

// configureTransfer reads how a topic's records are compressed and, if it is declared, from when they are read.
func configureTransfer(r *plan.Relation, w *properties, inherited plan.Compression) {
	o := r.Connector.Kafka
	o.Compression = cmp.Or(choice(w, "COMPRESSION", plan.Uncompressed, plan.Gzip, plan.Snappy, plan.LZ4, plan.Zstd), inherited)
	if r.Derived || r.Kind != plan.Stream {
		return
	}
	if start, given := w.take("START_TIMESTAMP"); given {
		micros, err := ParseInstant(start.Value)
		w.fail(at(err, start.ValuePos))
		o.Start = &micros
	}
}

// ParseInstant returns the microseconds of a timestamp, or of a number of epoch milliseconds.
func ParseInstant(text string) (int64, error) {
	if millis, err := strconv.ParseInt(text, 10, 64); err == nil {
		return types.TimestampFromMillis(millis)
	}
	return types.ParseTimestamp(text)
}
