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

	"github.com/chronos-sql/chronos/connectors/format/internal/bind"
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
