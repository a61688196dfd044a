// Package bind holds what the formats with a schema share: which column a field
// belongs to, and how a value of one type becomes one of another.
//
// Its functions are safe for concurrent use. A Conversion has scratch space, so
// each belongs to one goroutine.
package bind

import (
	"errors"
	"strings"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// Failures of a record that every format has.
var (
	ErrNotUTF8    = sqlerr.New(sqlerr.InvalidCharacter, "it is not valid UTF-8")
	ErrOutOfRange = sqlerr.New(sqlerr.NumericOutOfRange, "it is out of range")
	ErrNull       = sqlerr.New(sqlerr.NotNullViolation, "the schema does not allow NULL").
			WithHint("Give it a value with COALESCE, or filter out the row.")
)

// None stands for the column of a field that has none.
const None = -1

// Match returns the column of each field, or None, and the columns that have no
// field. Exact names pair first, then those that differ in case, then those that
// differ in what Identifier changes.
func Match(fields []string, columns []types.Column) (columnOf, unmatched []int) {
	columnOf = make([]int, len(fields))
	for i := range columnOf {
		columnOf[i] = None
	}
	for i := range columns {
		unmatched = append(unmatched, i)
	}
	exact := func(name string) string { return name }
	loose := func(name string) string { return strings.ToLower(Identifier(name)) }
	for _, spell := range [][2]func(string) string{{exact, exact}, {strings.ToLower, strings.ToLower}, {strings.ToLower, loose}} {
		free := map[string][]int{}
		for i, name := range fields {
			if columnOf[i] == None {
				free[spell[0](name)] = append(free[spell[0](name)], i)
			}
		}
		left := unmatched[:0]
		for _, column := range unmatched {
			if name := spell[1](columns[column].Name); len(free[name]) > 0 {
				columnOf[free[name][0]], free[name] = column, free[name][1:]
			} else {
				left = append(left, column)
			}
		}
		unmatched = left
	}
	return columnOf, unmatched
}

// MatchAll is Match for writing, where a column with no field would be lost.
func MatchAll(fields []string, columns []types.Column) ([]int, error) {
	columnOf, unmatched := Match(fields, columns)
	if len(unmatched) > 0 {
		return nil, sqlerr.New(sqlerr.UndefinedColumn, "the schema has no field for %q", columns[unmatched[0]].Name).
			WithHint("Its fields are: %s.", strings.Join(fields, ", "))
	}
	return columnOf, nil
}

// Identifier returns a name that Avro and Protobuf allow, with underscores for what they do not.
func Identifier(name string) string {
	if name == "" || name[0]-'0' < 10 {
		name = "_" + name
	}
	return strings.Map(func(r rune) rune {
		if 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, name)
}

// Identifiers returns the Identifier of each column, unless two are the same.
func Identifiers(columns []types.Column) ([]string, error) {
	names, owners := make([]string, len(columns)), map[string]string{}
	for i, c := range columns {
		names[i] = Identifier(c.Name)
		if other, taken := owners[names[i]]; taken {
			return nil, sqlerr.New(sqlerr.DuplicateColumn, "%q and %q would both be field %s", other, c.Name, names[i]).
				WithHint("Rename one, using only ASCII letters, digits and underscores.")
		}
		owners[names[i]] = c.Name
	}
	return names, nil
}

// CheckUnwrapped refuses more columns than a bare value holds.
func CheckUnwrapped(columns []types.Column, least int) error {
	if len(columns) < least || len(columns) > 1 {
		return sqlerr.New(sqlerr.InvalidDefinition, "an unwrapped value is one column, not %d", len(columns))
	}
	return nil
}

// ErrBare is the error for columns that are to be the fields of a schema that has none.
func ErrBare(schema string) error {
	return sqlerr.New(sqlerr.DatatypeMismatch, "the schema is of a bare %s, which has no fields", schema).
		WithHint("Declare one column, with WRAP_SINGLE_VALUE=false.")
}

// ErrRecursive is the error for inferring the type of something that contains itself.
func ErrRecursive(name string) error {
	return sqlerr.New(sqlerr.FeatureNotSupported, "%s contains itself, so it has no SQL type", name).
		WithHint("Declare the columns, to the depth that you need.")
}

// ErrNoColumn is the error for a field that has no column and cannot go without.
func ErrNoColumn() error {
	return sqlerr.New(sqlerr.UndefinedColumn, "it has no column, and the schema requires a value")
}

// ErrUnreadable is the error for a value that its column cannot hold.
func ErrUnreadable(field string, column types.Type) error {
	return sqlerr.New(sqlerr.DatatypeMismatch, "cannot read %s as %s", field, column)
}

// ErrUnwritable is the error for a column that its field cannot hold.
func ErrUnwritable(column types.Type, field string) error {
	return sqlerr.New(sqlerr.DatatypeMismatch, "cannot write %s as %s", column, field).WithHint("CAST it to the schema's type.")
}

// InField says in which field an error lies. A member of an array or map has no name.
func InField(name string, cause error) error {
	const longestPath = 400
	var known *sqlerr.Error
	if name == "" || errors.As(cause, &known) && len(known.Message) > longestPath {
		return cause
	}
	err := sqlerr.From(cause)
	err.Message = "field \"" + name + "\": " + err.Message
	return err
}

// Row returns vectors of one row, in which the members of a nested value are
// read and written by the rules of columns.
func Row(members ...types.Type) []*batch.Vector {
	b := batch.New(members)
	b.Reset(1)
	return b.Cols
}

// Split sets a Row from the first elements of a nested value, and returns the rest.
func Split(nested string, row []*batch.Vector) string {
	for _, v := range row {
		var e types.Element
		e, nested = types.NextElement(nested)
		v.Arena.Reset()
		v.SetElement(0, e)
	}
	return nested
}

// Builder makes values of one array, map or struct type.
type Builder struct {
	// Members is a Row of an element, of a key and a value, or of the fields.
	Members []*batch.Vector
	isMap   bool
	encoded []byte
	sorter  types.MapSorter
}

// NewBuilder returns a builder of values of type t.
func NewBuilder(t types.Type) *Builder {
	return &Builder{Members: Row(batch.TypesOf(t.Fields())...), isMap: t.Kind == types.Map}
}

// Start begins a value.
func (b *Builder) Start() {
	b.encoded = b.encoded[:0]
	for _, v := range b.Members {
		v.Reset(1)
	}
}

// Add appends the Members to the value, and readies them to be set again.
func (b *Builder) Add() error {
	for _, v := range b.Members {
		b.encoded = batch.AppendElement(b.encoded, v, 0)
		v.Reset(1)
	}
	if len(b.encoded) > types.MaxNestedBytes {
		return types.ErrNestedTooLarge()
	}
	return nil
}

// Finish stores the value.
func (b *Builder) Finish(v *batch.Vector, row int32) {
	if b.isMap {
		b.encoded = b.sorter.Sort(b.encoded, 0)
	}
	v.Strings[row] = v.Arena.Copy(batch.View(b.encoded))
}
