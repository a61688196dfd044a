// Package avro reads and writes Avro's binary encoding. A schema and a list of
// columns compile to a program that decodes those columns and skips the rest.
//
// Types map as in ksqlDB:
//
//	boolean                                BOOLEAN
//	int, long                              INTEGER, BIGINT
//	float, double                          DOUBLE
//	string, enum, uuid                     VARCHAR
//	bytes, fixed                           BYTES
//	decimal                                DECIMAL, of at most 38 digits
//	date, time-*                           DATE, TIME
//	timestamp-*, local-timestamp-*         TIMESTAMP, to the microsecond
//	array, record                          ARRAY, STRUCT
//	map, Connect's array of key and value  MAP
//	union of null and one type             that type
//	any other union                        STRUCT with a field for each branch, named for its type
//
// A column of another type is converted (see bind.Convert): so a union can be
// read as VARCHAR, and a time as the number that is stored. A NULL in a field
// that allows none is written as the field's default.
//
// A schema is safe for concurrent use. A decoder or encoder belongs to one goroutine.
package avro

import (
	"strings"

	"github.com/twmb/avro"

	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/connectors/format/internal/bind"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// node is one type in a schema, with its references resolved.
type node struct {
	// kind is Avro's name for it, such as "long" or "record".
	kind string
	// name is the kind, unless the type has a name of its own. It has no namespace.
	name string
	// scalar is the type of a node that has no members.
	scalar types.Type
	// temporal and unit say what an int or long counts, if it is a date or time.
	temporal types.Kind
	unit     bind.Unit
	size     int
	symbols  []string
	// members are a record's fields, a union's branches, an array's item, or a map's key and value.
	members []member
	// isEntry marks the record that Connect uses for the entries of a map.
	isEntry bool
}

type member struct {
	name string
	*node
	// field is set in a record.
	field *avro.SchemaField
}

func (n *node) names() []string {
	names := make([]string, len(n.members))
	for i, m := range n.members {
		names[i] = m.name
	}
	return names
}

// branches returns the positions of a union's null, or bind.None, and of its other branches.
func (n *node) branches() (null int, others []int) {
	null = bind.None
	for i, m := range n.members {
		if m.kind == "null" {
			null = i
		} else {
			others = append(others, i)
		}
	}
	return null, others
}

// hasKeyAndValue reports whether n can stand for an entry of a map.
func (n *node) hasKeyAndValue() bool {
	return n.kind == "record" && len(n.members) == 2 && n.members[0].name == "key" && n.members[1].name == "value"
}

// isTaggedBy reports whether t is the STRUCT of a union: one whose fields all name branches.
func (n *node) isTaggedBy(t types.Type) bool {
	if _, others := n.branches(); t.Kind != types.Struct || len(others) < 2 {
		return false
	}
	_, unmatched := bind.Match(n.names(), t.Fields())
	return len(unmatched) == 0
}

// hasFields reports whether n is a record, or a union that has one.
func (n *node) hasFields() bool {
	for _, m := range n.members {
		if n.kind == "union" && m.kind == "record" {
			return true
		}
	}
	return n.kind == "record"
}

// scalarFor returns the type that a scalar has on its way to or from a column,
// and how it is counted if it is an int or a long.
func (n *node) scalarFor(column types.Type) (types.Type, bind.Count) {
	t, unit := n.scalar, bind.Same
	switch {
	case n.kind == "int" || n.kind == "long":
		if n.temporal != types.Unknown && (bind.IsTemporal(column) || bind.IsTemporal(t) && !bind.IsNumber(column)) {
			t, unit = types.Of(n.temporal), n.unit
		} else {
			t = types.Of(primitives[n.kind])
		}
	case column.Kind == types.Bytes && (n.kind == "bytes" || n.kind == "fixed"):
		t = column
	}
	return t, bind.CountOf(t.Kind, unit)
}

var primitives = map[string]types.Kind{
	"null": types.String, "boolean": types.Bool, "int": types.Int, "long": types.BigInt, "float": types.Double,
	"double": types.Double, "string": types.String, "enum": types.String, "bytes": types.Bytes, "fixed": types.Bytes,
}

// timeOf returns what a logical type, or the name of one of Connect's or Debezium's, counts.
func timeOf(name string) (types.Kind, bind.Unit) {
	switch strings.TrimPrefix(name, "local-") {
	case "date", "org.apache.kafka.connect.data.Date", "io.debezium.time.Date":
		return types.Date, bind.Same
	case "time-millis", "org.apache.kafka.connect.data.Time", "io.debezium.time.Time":
		return types.Time, bind.Millis
	case "time-micros", "io.debezium.time.MicroTime":
		return types.Time, bind.Same
	case "io.debezium.time.NanoTime":
		return types.Time, bind.Nanos
	case "timestamp-millis", "org.apache.kafka.connect.data.Timestamp", "io.debezium.time.Timestamp":
		return types.Timestamp, bind.Millis
	case "timestamp-micros", "io.debezium.time.MicroTimestamp":
		return types.Timestamp, bind.Same
	case "timestamp-nanos", "io.debezium.time.NanoTimestamp":
		return types.Timestamp, bind.Nanos
	}
	return types.Unknown, bind.Same
}

type schema struct{ root *node }

// anyName accepts the names that Java does, which are more than the specification's.
func anyName() avro.SchemaOpt { return avro.WithLaxNames(nil) }

// Parse reads a schema, whose named types may be defined in the references.
func Parse(text string, references []format.Reference) (format.Schema, error) {
	var cache avro.SchemaCache
	seen := map[string]bool{}
	for _, r := range references {
		if seen[r.Text] {
			continue
		}
		seen[r.Text] = true
		if _, err := cache.Parse(r.Text, anyName()); err != nil {
			return nil, sqlerr.New(sqlerr.InvalidDefinition, "invalid Avro schema %q: %s", r.Name, err)
		}
	}
	parsed, err := cache.Parse(text, anyName())
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidDefinition, "invalid Avro schema: %s", err)
	}
	r := resolver{named: map[string]*node{}}
	root := r.resolve(parsed.Root(), "")
	for _, use := range r.uses {
		target := r.named[qualify(use.namespace, use.name)]
		if target == nil {
			target = r.named[use.name]
		}
		if target == nil {
			return nil, sqlerr.New(sqlerr.InvalidDefinition, "invalid Avro schema: type %q is not defined", use.name)
		}
		if use.in.node = target; use.in.name == use.name && use.in.field == nil {
			use.in.name = target.name
		}
	}
	return schema{root}, nil
}

// resolver turns the library's tree, where a type is named after its first use, into a graph.
type resolver struct {
	named map[string]*node
	uses  []use
}

// use is a member whose type is given by name.
type use struct {
	in              *member
	namespace, name string
}

func qualify(namespace, name string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

// resolve returns nil for a reference.
func (r *resolver) resolve(s *avro.SchemaNode, namespace string) *node {
	n := &node{kind: s.Type, name: s.Type, size: s.Size, symbols: s.Symbols, scalar: types.Of(primitives[s.Type])}
	if s.Type == "error" {
		n.kind = "record"
	}
	if n.kind == "record" || n.kind == "enum" || n.kind == "fixed" {
		full := qualify(s.Namespace, s.Name)
		dot := strings.LastIndexByte(full, '.')
		r.named[full], namespace, n.name = n, full[:max(dot, 0)], full[dot+1:]
	}
	set := func(m *member, s *avro.SchemaNode) {
		if m.node = r.resolve(s, namespace); m.node == nil {
			r.uses = append(r.uses, use{m, namespace, s.Type})
		}
	}
	switch n.kind {
	case "record":
		n.members = make([]member, len(s.Fields))
		for i := range s.Fields {
			n.members[i] = member{name: s.Fields[i].Name, field: &s.Fields[i]}
			set(&n.members[i], &s.Fields[i].Type)
		}
		n.isEntry = n.hasKeyAndValue() && (n.name == "MapEntry" || s.Props["connect.internal.type"] == "MapEntry")
	case "union":
		n.members = make([]member, len(s.Branches))
		for i := range s.Branches {
			m := &n.members[i]
			m.name = s.Branches[i].Type
			if set(m, &s.Branches[i]); m.node != nil {
				m.name = m.node.name
			}
		}
	case "array":
		n.members = make([]member, 1)
		set(&n.members[0], s.Items)
	case "map":
		n.members = []member{{node: r.resolve(&avro.SchemaNode{Type: "string"}, "")}, {}}
		set(&n.members[1], s.Values)
	default:
		if n.scalar.Kind == types.Unknown {
			return nil
		}
		n.annotate(s)
	}
	return n
}

// annotate applies a scalar's logical type.
func (n *node) annotate(s *avro.SchemaNode) {
	switch {
	case bind.IsWhole(n.scalar):
		name := s.LogicalType
		if name == "" {
			name, _ = s.Props["connect.name"].(string)
		}
		// ksqlDB infers numbers for Debezium's types, and scripts rely on it.
		if n.temporal, n.unit = timeOf(name); n.temporal != types.Unknown && !strings.HasPrefix(name, "io.debezium.") {
			n.scalar = types.Of(n.temporal)
		}
	case s.LogicalType == "decimal" && s.OkLogicalType() && s.Scale <= types.MaxPrecision:
		n.scalar = bind.DecimalType(s.Precision, s.Scale)
	case s.LogicalType == "uuid" && n.kind == "fixed" && n.size == uuidSize:
		n.scalar = types.Of(types.String)
	}
}

const uuidSize = 16

func (s schema) Type() (types.Type, error) { return inferrer{}.typeOf(s.root) }

// inferrer remembers the type of each node, and holds the zero Type for those that it is within.
type inferrer map[*node]types.Type

func (known inferrer) typeOf(n *node) (types.Type, error) {
	if n.scalar.Kind != types.Unknown {
		return n.scalar, nil
	}
	if t, seen := known[n]; seen && t.Kind == types.Unknown {
		return t, bind.ErrRecursive(n.name)
	} else if seen {
		return t, nil
	}
	known[n] = types.Type{}
	var fields []types.Column
	for _, m := range n.members {
		if n.kind == "union" && m.kind == "null" {
			continue
		}
		t, err := known.typeOf(m.node)
		if err != nil {
			delete(known, n)
			return t, err
		}
		fields = append(fields, types.Column{Name: m.name, Type: t})
	}
	var t types.Type
	switch {
	case n.kind == "union" && len(fields) == 0:
		t = types.Of(types.String)
	case n.kind == "union" && len(fields) == 1:
		t = fields[0].Type
	case n.kind == "map":
		t = types.MapOf(fields[0].Type, fields[1].Type)
	case n.kind == "array" && n.members[0].isEntry && !fields[0].Type.Fields()[0].Type.Nested():
		entry := fields[0].Type.Fields()
		t = types.MapOf(entry[0].Type, entry[1].Type)
	case n.kind == "array":
		t = types.ArrayOf(fields[0].Type)
	default:
		t = types.StructOf(fields)
	}
	if err := t.Check(); err != nil {
		delete(known, n)
		return t, err
	}
	known[n] = t
	return t, nil
}
