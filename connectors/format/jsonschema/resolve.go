package jsonschema

import (
	"cmp"
	"maps"
	"math"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/chronos-sql/chronos/connectors/format/internal/bind"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// resolver turns documents into a graph. Members are resolved after what they
// belong to is complete, so that they can refer back to it.
type resolver struct {
	documents map[string]*value
	nodes     map[*value]*node
	pending   []func()
	err       error
}

func (r *resolver) later(v *value) *node {
	n := new(node)
	r.pending = append(r.pending, func() { *n = *r.resolve(v) })
	return n
}

func (r *resolver) resolve(v *value) *node {
	if r.nodes[v] == nil {
		r.nodes[v] = anything() // This is all that a circle of bare references says.
		n := *r.describe(v)
		if fallback := v.get("default"); fallback != nil {
			n.fallback = fallback.raw
		}
		n.nullable = n.nullable || v.get("nullable").text() == "true"
		r.nodes[v] = &n
	}
	return r.nodes[v]
}

func (r *resolver) describe(v *value) *node {
	if ref := v.get("$ref"); ref != nil {
		if target := r.follow(v.document, ref.text()); target != nil {
			return r.resolve(target)
		}
		r.err = cmp.Or[error](r.err, sqlerr.New(sqlerr.UndefinedObject, "$ref %q points to nothing", ref.text()))
		return anything()
	}
	var choices []*node
	for _, kind := range v.get("type").list() {
		choices = append(choices, r.ofKind(v, kind.text()))
	}
	switch {
	case len(choices) > 0:
	case v.get("properties") != nil:
		choices = append(choices, r.ofKind(v, "object"))
	default:
		for _, choice := range slices.Concat(v.get("oneOf").list(), v.get("anyOf").list()) {
			choices = append(choices, r.resolve(choice))
		}
		for _, constant := range slices.Concat(v.get("enum").list(), v.get("const").list()) {
			choices = append(choices, r.ofKind(v, constant.kind()))
		}
	}
	n := either(choices)
	for _, part := range v.get("allOf").list() {
		n = both(n, r.resolve(part))
	}
	return n
}

// either returns what is true of all the choices.
func either(choices []*node) *node {
	if len(choices) == 0 {
		return anything()
	}
	n := &node{shape: choices[0].shape}
	for _, c := range choices {
		switch n.nullable = n.nullable || c.nullable; {
		case c.kind == "null" || c.shape == n.shape:
		case n.kind == "null" || n.kind == "integer" && c.kind == "number":
			n.shape = c.shape
		case n.kind == "number" && c.kind == "integer":
		case n.kind != c.kind || n.scalar != c.scalar || n.kind == "object" || n.kind == "array":
			n.shape = anything().shape
		}
	}
	return n
}

// both returns what is true of a value that fits a and b.
func both(a, b *node) *node {
	n := &node{shape: a.shape, nullable: a.nullable && b.nullable}
	if a.kind == "" {
		n.shape = b.shape
	} else if a.kind == "object" && b.kind == "object" {
		merged := *a.shape
		merged.properties = slices.Clip(merged.properties)
		names := map[string]bool{}
		for _, p := range a.properties {
			names[p.name] = true
		}
		for _, p := range b.properties {
			if !names[p.name] {
				merged.properties = append(merged.properties, p)
			}
		}
		n.shape = &merged
	}
	return n
}

func (r *resolver) ofKind(v *value, kind string) *node {
	s := &shape{kind: kind, scalar: scalarOf(v, kind)}
	switch kind {
	case "array":
		s.items, s.isMap = anything(), v.get("connect.type").text() == "map"
		if items := v.get("items"); items.kind() == "object" {
			s.items = r.later(items)
		}
	case "object":
		if values := v.get("additionalProperties"); values.kind() == "object" {
			s.items = r.later(values)
		}
		required := map[string]bool{}
		for _, name := range v.get("required").list() {
			required[name.text()] = true
		}
		properties := v.get("properties")
		index := func(name string) int { return properties.get(name).get("connect.index").number(math.MaxInt) }
		for _, name := range slices.SortedStableFunc(slices.Values(properties.names()), func(a, b string) int {
			return cmp.Compare(index(a), index(b))
		}) {
			s.properties = append(s.properties, property{name, r.later(properties.get(name)), required[name]})
		}
	}
	return &node{shape: s, nullable: kind == "null"}
}

func scalarOf(v *value, kind string) types.Type {
	title, connectType := v.get("title").text(), v.get("connect.type").text()
	switch numeric := kind == "integer" || kind == "number"; {
	case numeric && title == connectTitle+"Decimal":
		parameters := v.get("connect.parameters")
		return bind.DecimalType(parameters.get("connect.decimal.precision").number(types.MaxPrecision), parameters.get("scale").number(0))
	case numeric && title == connectTitle+"Date":
		return types.Of(types.Date)
	case numeric && title == connectTitle+"Time":
		return types.Of(types.Time)
	case numeric && title == connectTitle+"Timestamp":
		return types.Of(types.Timestamp)
	case numeric && (connectType == "int8" || connectType == "int16" || connectType == "int32"):
		return types.Of(types.Int)
	case kind == "integer" || numeric && connectType == "int64":
		return types.Of(types.BigInt)
	case numeric:
		return types.Of(types.Double)
	case kind == "boolean":
		return types.Of(types.Bool)
	case kind == "string" && connectType == "bytes":
		return types.Of(types.Bytes)
	}
	return types.Of(types.String)
}

// follow returns what a $ref in a document points to, or nil.
func (r *resolver) follow(document *value, ref string) *value {
	name, fragment, _ := strings.Cut(ref, "#")
	if name != "" && name != document.get("$id").text() {
		document = r.document(name)
	}
	if unescaped, err := url.PathUnescape(fragment); err == nil {
		fragment = unescaped
	}
	if document == nil || fragment == "" {
		return document
	}
	if fragment[0] != '/' {
		return document.anchors[fragment]
	}
	for token := range strings.SplitSeq(fragment[1:], "/") {
		if i, err := strconv.Atoi(token); err == nil && document.kind() == "array" && i >= 0 && i < len(document.items) {
			document = document.items[i]
		} else {
			document = document.get(strings.ReplaceAll(strings.ReplaceAll(token, "~1", "/"), "~0", "~"))
		}
	}
	return document
}

// document finds a reference by its name or else, since a URL may be relative, by the last part of it.
func (r *resolver) document(name string) *value {
	if found := r.documents[name]; found != nil {
		return found
	}
	for _, known := range slices.Sorted(maps.Keys(r.documents)) {
		if path.Base(known) == path.Base(name) || r.documents[known].get("$id").text() == name {
			return r.documents[known]
		}
	}
	return nil
}
