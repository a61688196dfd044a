// Package rowmap matches Go types with SQL rows, and converts between them.
//
// A struct's exported fields are columns, and any other type is one column. A field is named by its
// chronos tag, else by its json tag, else in snake case. Values that are read own their memory.
//
// Layouts, Readers and Writers are safe for concurrent use.
package rowmap

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"
	"unsafe"

	"github.com/chronos-sql/chronos/sql/types"
)

// soleColumn names the column of a type that is not a struct.
const soleColumn = "value"

// field is where one column lies in a value.
type field struct {
	types.Column
	of     reflect.Type
	offset uintptr
	key    bool
}

func (f *field) in(base unsafe.Pointer) reflect.Value {
	return reflect.NewAt(f.of, unsafe.Add(base, f.offset)).Elem()
}

// Layout is the columns of a type.
type Layout[T any] struct {
	fields []field
	// sole is true if the value is itself the one column.
	sole bool
}

// For returns the layout of a type, or says what in it has no SQL type.
func For[T any]() (*Layout[T], error) {
	t := reflect.TypeFor[T]()
	if !isRecord(t) {
		return Sole[T]()
	}
	fields, err := fieldsOf(t, 0)
	return &Layout[T]{fields: fields}, err
}

// Sole returns the layout in which a value is one column, even if it is a struct.
func Sole[T any]() (*Layout[T], error) {
	t := reflect.TypeFor[T]()
	column, err := TypeOf(t)
	return &Layout[T]{fields: []field{{Column: types.Column{Name: soleColumn, Type: column}, of: t}}, sole: true}, err
}

// Columns returns the columns, with the types in which they are written.
func (l *Layout[T]) Columns() (columns []types.Column) {
	for _, f := range l.fields {
		columns = append(columns, f.Column)
	}
	return columns
}

// Key returns the names of the columns that are tagged as the key.
func (l *Layout[T]) Key() (names []string) {
	for _, f := range l.fields {
		if f.key {
			names = append(names, f.Name)
		}
	}
	return names
}

// Nullable reports whether a column's field can tell NULL from a value.
func (l *Layout[T]) Nullable(column int) bool { return l.fields[column].of.Kind() == reflect.Pointer }

// Match returns where among some columns each of the layout's is.
func (l *Layout[T]) Match(columns []types.Column) ([]int, error) {
	if l.sole && len(columns) == 1 {
		return []int{0}, nil
	}
	positions := make([]int, len(l.fields))
	for i, f := range l.fields {
		if positions[i] = find(columns, f.Name); positions[i] < 0 {
			return nil, fmt.Errorf("%s needs a column %q, and there are only %s", reflect.TypeFor[T](), f.Name, types.StructOf(columns))
		}
	}
	return positions, nil
}

// find prefers the exact name to one that differs in case or underscores.
func find(columns []types.Column, name string) int {
	if at := slices.IndexFunc(columns, func(c types.Column) bool { return c.Name == name }); at >= 0 {
		return at
	}
	bare := strings.ReplaceAll(name, "_", "")
	return slices.IndexFunc(columns, func(c types.Column) bool { return strings.EqualFold(strings.ReplaceAll(c.Name, "_", ""), bare) })
}

// fieldsOf lists a struct's columns. Those of a struct that it embeds count as its own.
func fieldsOf(t reflect.Type, depth int) (fields []field, err error) {
	for f := range t.Fields() {
		name, options, _ := strings.Cut(f.Tag.Get("chronos"), ",")
		jsonName, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		own := []field{{of: f.Type, key: options == "key"}}
		switch name = cmp.Or(name, jsonName); {
		case options != "" && options != "key":
			err = fmt.Errorf("its tag has the unknown option %q", options)
		case name == "" && f.Anonymous && isRecord(f.Type):
			own, err = fieldsOf(f.Type, depth)
		case name == "-" || !f.IsExported():
			continue
		default:
			own[0].Name = cmp.Or(name, snakeCase(f.Name))
			own[0].Type, err = typeOf(f.Type, depth+1)
		}
		if err != nil && depth == 0 {
			err = fmt.Errorf("field %s of %s: %w", f.Name, t, err)
		}
		if err != nil {
			return nil, err
		}
		for _, each := range own {
			if each.offset += f.Offset; slices.ContainsFunc(fields, func(other field) bool { return other.Name == each.Name }) {
				return nil, fmt.Errorf("%s has two fields for column %q", t, each.Name)
			}
			fields = append(fields, each)
		}
	}
	if len(fields) == 0 {
		return nil, fmt.Errorf("%s has no exported field", t)
	}
	return fields, nil
}

// snakeCase turns UserID into user_id, and HTTPStatus into http_status.
func snakeCase(name string) string {
	var out strings.Builder
	letters := []rune(name)
	for i, letter := range letters {
		endsAcronym := i+1 < len(letters) && unicode.IsLower(letters[i+1]) && string(letters[i+1:]) != "s"
		if i > 0 && unicode.IsUpper(letter) && letters[i-1] != '_' && (!unicode.IsUpper(letters[i-1]) || endsAcronym) {
			out.WriteByte('_')
		}
		out.WriteRune(unicode.ToLower(letter))
	}
	return out.String()
}
