package types

import (
	"encoding/json"
	"iter"
	"slices"
	"strings"
	"unique"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const (
	// MaxDepth is how deep arrays, maps and structs may lie within each other.
	MaxDepth = 32
	// MaxMembers is the most fields, elements and keys that a type names, at all depths together.
	MaxMembers = 10_000
	// MaxNestedBytes is the largest encoding of an array, map or struct that is built or read.
	MaxNestedBytes = 64 << 20
)

// memberList is an interned list, so equal types hold the same one and == compares them.
type memberList struct{ first unique.Handle[member] }

type member struct {
	Column
	rest memberList
}

func nestedOf(kind Kind, members ...Column) Type {
	t := Type{Kind: kind}
	for _, c := range slices.Backward(members) {
		t.members = memberList{unique.Make(member{c, t.members})}
	}
	return t
}

func (l memberList) all() iter.Seq2[int, Column] {
	return func(yield func(int, Column) bool) {
		for i := 0; l != (memberList{}); i++ {
			m := l.first.Value()
			if l = m.rest; !yield(i, m.Column) {
				return
			}
		}
	}
}

// ArrayOf returns ARRAY<elem>.
func ArrayOf(elem Type) Type { return nestedOf(Array, Column{Type: elem}) }

// MapOf returns MAP<key, value>.
func MapOf(key, value Type) Type { return nestedOf(Map, Column{Type: key}, Column{Type: value}) }

// StructOf returns STRUCT<fields>.
func StructOf(fields []Column) Type { return nestedOf(Struct, fields...) }

// Nested reports whether t is an array, a map or a struct.
func (t Type) Nested() bool { return t.Kind >= Array && t.Kind <= Struct }

// ArrayOfScalars reports whether t is an array whose elements are not nested.
func (t Type) ArrayOfScalars() bool { return t.Kind == Array && !t.Elem().Nested() }

// Elem returns the type of an array's elements or of a map's values.
func (t Type) Elem() Type {
	m := t.members.first.Value()
	if t.Kind == Map {
		m = m.rest.first.Value()
	}
	return m.Type
}

// Key returns the type of a map's keys.
func (t Type) Key() Type { return t.members.first.Value().Type }

// Fields returns a new list of a struct's fields. Those of an array are its
// element and those of a map its key and value, all unnamed.
func (t Type) Fields() []Column {
	var fields []Column
	for _, c := range t.members.all() {
		fields = append(fields, c)
	}
	return fields
}

// WithFields returns the nested type of t's kind whose Fields are those given.
func (t Type) WithFields(fields []Column) Type { return nestedOf(t.Kind, fields...) }

// Check refuses a type that is too deep or too large, has a map whose keys are
// nested, or has a struct that names a field twice.
func (t Type) Check() error {
	budget := MaxMembers
	return t.check(MaxDepth, &budget)
}

func (t Type) check(depth int, budget *int) error {
	switch {
	case !t.Nested():
		return nil
	case depth == 0:
		return sqlerr.New(sqlerr.LimitExceeded, "arrays, maps and structs can be nested at most %d deep", MaxDepth)
	case t.Kind == Map && t.Key().Nested():
		return sqlerr.New(sqlerr.FeatureNotSupported, "the keys of a map cannot be of type %s", kindNames[t.Key().Kind])
	}
	named := map[string]bool{}
	for _, c := range t.members.all() {
		if *budget--; *budget < 0 {
			return sqlerr.New(sqlerr.LimitExceeded, "a type can have at most %d fields in all", MaxMembers)
		}
		if t.Kind == Struct && named[c.Name] {
			return sqlerr.New(sqlerr.DuplicateColumn, "field %s is named more than once in a struct", quote(c.Name))
		}
		named[c.Name] = true
		if err := c.Type.check(depth-1, budget); err != nil {
			return err
		}
	}
	return nil
}

func (t Type) nestedName() string {
	var parts []string
	for _, c := range t.members.all() {
		if t.Kind == Struct {
			parts = append(parts, fieldName(c.Name)+" "+c.Type.String())
		} else {
			parts = append(parts, c.Type.String())
		}
	}
	return kindNames[t.Kind] + "<" + strings.Join(parts, ", ") + ">"
}

// fieldName quotes a name unless it is a plain word in lower case.
func fieldName(name string) string {
	if name != "" && name[0] > '9' && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == "" {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// storedType is a Type as JSON, and part of the storage format.
type storedType struct {
	Kind      Kind
	Precision uint8    `json:",omitempty"`
	Scale     uint8    `json:",omitempty"`
	Domain    Domain   `json:",omitempty"`
	Fields    []Column `json:",omitempty"`
}

// MarshalJSON writes t without loss.
func (t Type) MarshalJSON() ([]byte, error) {
	return json.Marshal(storedType{t.Kind, t.Precision, t.Scale, t.Domain, t.Fields()})
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (t *Type) UnmarshalJSON(data []byte) error {
	var s storedType
	if err := json.Unmarshal(data, &s); err != nil {
		return err
	}
	*t = nestedOf(s.Kind, s.Fields...)
	t.Precision, t.Scale, t.Domain = s.Precision, s.Scale, s.Domain
	return nil
}
