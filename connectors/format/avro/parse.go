package avro

import (
	"encoding/json"
	"strings"

	"github.com/twmb/avro"

	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/connectors/format/internal/bind"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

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
		if _, err := parse(&cache, r.Text); err != nil {
			return nil, sqlerr.New(sqlerr.InvalidDefinition, "invalid Avro schema %q: %s", r.Name, err)
		}
	}
	parsed, err := parse(&cache, text)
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

// parse reads one schema. Registries hold many with a default that its field's type does not allow,
// such as null for a string. Reading needs no defaults, so such a schema is taken without any.
func parse(cache *avro.SchemaCache, text string) (*avro.Schema, error) {
	parsed, err := cache.Parse(text, anyName())
	var tree any
	if err == nil || json.Unmarshal([]byte(text), &tree) != nil {
		return parsed, err
	}
	dropDefaults(tree)
	stripped, err := json.Marshal(tree)
	if err != nil {
		return nil, err
	}
	return cache.Parse(string(stripped), anyName())
}

func dropDefaults(tree any) {
	switch tree := tree.(type) {
	case map[string]any:
		delete(tree, "default")
		for _, member := range tree {
			dropDefaults(member)
		}
	case []any:
		for _, item := range tree {
			dropDefaults(item)
		}
	}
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
