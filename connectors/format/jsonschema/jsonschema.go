// Package jsonschema infers columns from a JSON Schema, generates one from
// columns, and writes JSON that fits one. Records are read as any JSON is,
// without being validated.
//
// Types map as in ksqlDB:
//
//	boolean, string                           BOOLEAN, VARCHAR
//	integer                                   BIGINT, or INTEGER if connect.type is narrower
//	number                                    DOUBLE
//	connect.type bytes                        BYTES
//	title org.apache.kafka.connect.data.*     DECIMAL, DATE, TIME, TIMESTAMP
//	array                                     ARRAY, or MAP if connect.type is map
//	object with properties                    STRUCT, in order of connect.index
//	object with only additionalProperties     MAP
//	oneOf, anyOf or list of null and a type   that type
//
// $ref and allOf are followed. Anything else, such as a choice of several types
// or an object within itself, is VARCHAR, and holds the JSON as text.
//
// Where the schema allows no null, a NULL is written as the property's default
// if it is required, and is otherwise left out.
//
// A schema is safe for concurrent use. A decoder or encoder belongs to one goroutine.
package jsonschema

import (
	"cmp"

	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/connectors/format/internal/bind"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

const connectTitle = "org.apache.kafka.connect.data."

// node is what a schema says of one value.
type node struct {
	// A value takes the shape of what it refers to, which may be within itself.
	*shape
	nullable bool
	// fallback is the default as JSON, or empty.
	fallback string
}

type shape struct {
	// kind is the JSON type, "null" if there is no other, and empty if there are several.
	kind   string
	scalar types.Type
	// items is an array's element, or the value of an object that is a map.
	items      *node
	properties []property
	// isMap marks Connect's array of keys and values.
	isMap bool
}

type property struct {
	name string
	*node
	required bool
}

func anything() *node { return &node{shape: &shape{scalar: types.Of(types.String)}, nullable: true} }

type schema struct{ root *node }

// Parse reads a schema of any draft, whose $refs may point into the references.
func Parse(text string, references []format.Reference) (format.Schema, error) {
	root, err := parseDocument(text)
	r := resolver{documents: map[string]*value{}, nodes: map[*value]*node{}}
	for _, reference := range references {
		if err == nil {
			r.documents[reference.Name], err = parseDocument(reference.Text)
		}
	}
	var n *node
	if err == nil {
		n = r.resolve(root)
		for ; len(r.pending) > 0; r.pending = r.pending[1:] {
			r.pending[0]()
		}
		err = r.err
	}
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidDefinition, "invalid JSON Schema: %s", err)
	}
	return schema{n}, nil
}

func (s schema) Type() (types.Type, error) { return inferrer{}.typeOf(s.root.shape) }

// inferrer remembers the type of each shape, and holds VARCHAR for those that it is within.
type inferrer map[*shape]types.Type

func (known inferrer) typeOf(s *shape) (t types.Type, err error) {
	if t, seen := known[s]; seen {
		return t, nil
	}
	t, known[s] = s.scalar, s.scalar
	switch key, value := s.entry(); {
	case len(s.properties) > 0:
		fields := make([]types.Column, len(s.properties))
		for i, p := range s.properties {
			fields[i].Name = p.name
			if fields[i].Type, err = known.typeOf(p.shape); err != nil {
				return t, err
			}
		}
		t = types.StructOf(fields)
	case s.isMap && key != nil:
		t, err = known.typeOf(value.shape)
		t = types.MapOf(key.scalar, t)
	case s.kind == "array":
		t, err = known.typeOf(s.items.shape)
		t = types.ArrayOf(t)
	case s.items != nil:
		t, err = known.typeOf(s.items.shape)
		t = types.MapOf(types.Of(types.String), t)
	}
	known[s] = t
	return t, cmp.Or(err, t.Check())
}

// entry returns the key and value of an array that can stand for a map, or nils.
func (s *shape) entry() (key, value *node) {
	if s.kind == "array" && len(s.items.properties) == 2 {
		for i, p := range s.items.properties {
			if other := s.items.properties[1-i]; p.name == "key" && other.name == "value" {
				return p.node, other.node
			}
		}
	}
	return nil, nil
}

func (schema) NewDecoder(columns []types.Column, unwrapped bool) (format.Decoder, error) {
	if err := bind.CheckUnwrapped(columns, 0); unwrapped && err != nil {
		return nil, err
	}
	return format.NewJSONDecoder(columns, unwrapped && len(columns) > 0), nil
}
