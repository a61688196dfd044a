// Package formattest helps the tests of formats that have a schema. Its functions are safe for concurrent use.
package formattest

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

// Must returns a value that a test's own setup is sure to give.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Columns reads a list such as "a INT, b ARRAY<STRUCT<c DECIMAL<4,2>>>".
func Columns(list string) []types.Column {
	words := strings.Fields(strings.NewReplacer("<", " ", ">", " > ", ",", " ").Replace(list + ">"))
	next := func() (word string) {
		word, words = words[0], words[1:]
		return word
	}
	var columns func() []types.Column
	var typeOf func() types.Type
	columns = func() (all []types.Column) {
		for name := next(); name != ">"; name = next() {
			all = append(all, types.Column{Name: name, Type: typeOf()})
		}
		return all
	}
	typeOf = func() (t types.Type) {
		switch word := next(); word {
		case "STRUCT":
			return types.StructOf(columns())
		case "ARRAY":
			t = types.ArrayOf(typeOf())
		case "MAP":
			t = types.MapOf(typeOf(), typeOf())
		case "DECIMAL":
			t = types.DecimalOf(Must(strconv.Atoi(next())), Must(strconv.Atoi(next())))
		default:
			return types.Of(scalars[word])
		}
		next()
		return t
	}
	return columns()
}

var scalars = map[string]types.Kind{
	"BOOLEAN": types.Bool, "INT": types.Int, "BIGINT": types.BigInt, "DOUBLE": types.Double, "VARCHAR": types.String,
	"BYTES": types.Bytes, "DATE": types.Date, "TIME": types.Time, "TIMESTAMP": types.Timestamp,
}

// Row returns one row that is yet to be set.
func Row(columns []types.Column) []*batch.Vector {
	b := batch.New(batch.TypesOf(columns))
	b.Reset(1)
	return b.Cols
}

// Show returns a row as a JSON object.
func Show(columns []types.Column, row []*batch.Vector) string {
	return string(Must(format.NewJSONLinesEncoder(columns).Append(nil, row, 0)))
}

// Decode returns what Show does of a record, or "error: " and the error.
func Decode(s format.Schema, columns []types.Column, unwrapped bool, record []byte) string {
	d, err := s.NewDecoder(columns, unwrapped)
	row := Row(columns)
	if err == nil {
		err = d.Decode(record, row, 0)
	}
	if err != nil {
		return "error: " + err.Error()
	}
	return Show(columns, row)
}

// Encode returns the record of a row that is given as a JSON object.
func Encode(s format.Schema, columns []types.Column, unwrapped bool, object string) ([]byte, error) {
	row := Row(columns)
	if err := format.NewJSONDecoder(columns, false).Decode([]byte(object), row, 0); err != nil {
		panic(err)
	}
	e, err := s.NewEncoder(columns, unwrapped)
	if err != nil {
		return nil, err
	}
	return e.Append(nil, row, 0)
}

// Expect checks a result. A wanted error need only be part of the one that came.
func Expect(t *testing.T, what, got, want string) {
	t.Helper()
	part, isError := strings.CutPrefix(want, "error: ")
	if got != want && (!isError || !strings.HasPrefix(got, "error: ") || !strings.Contains(got, part)) {
		t.Errorf("%s:\n got %s\nwant %s", what, got, want)
	}
}

// Random makes columns and values.
type Random struct {
	*rand.Rand
	// Nulls is true if values may be NULL.
	Nulls bool
}

// Columns returns a few columns, whose types nest to the given depth.
func (r Random) Columns(depth int) []types.Column {
	columns := make([]types.Column, 1+r.IntN(6))
	for i := range columns {
		columns[i] = types.Column{Name: fmt.Sprint("c", i), Type: r.typeOf(depth)}
	}
	return columns
}

func (r Random) typeOf(depth int) types.Type {
	last := types.Struct
	if depth == 0 {
		last = types.Timestamp
	}
	switch kind := types.Bool + types.Kind(r.IntN(int(last))); kind {
	case types.Decimal:
		precision := 1 + r.IntN(types.MaxPrecision)
		return types.DecimalOf(precision, r.IntN(precision+1))
	case types.Array, types.Interval:
		return types.ArrayOf(r.typeOf(depth - 1))
	case types.Map:
		return types.MapOf(types.Of(types.String), r.typeOf(depth-1))
	case types.Struct:
		return types.StructOf(r.Columns(depth - 1))
	default:
		return types.Of(kind)
	}
}

// Row returns a row of the columns, and the same as a struct. Times are whole milliseconds.
func (r Random) Row(columns []types.Column) ([]*batch.Vector, types.Value) {
	row, whole := Row(columns), []byte(nil)
	for i, c := range columns {
		row[i].Set(0, r.value(c.Type))
		whole = batch.AppendElement(whole, row[i], 0)
	}
	return row, types.Value{Type: types.StructOf(columns), Str: string(whole)}
}

func (r Random) value(t types.Type) types.Value {
	v := types.Value{Type: t, Null: r.Nulls && r.IntN(5) == 0}
	var nested []byte
	switch t.Kind {
	case types.Bool:
		v.Int = r.Int64N(2)
	case types.Int:
		v.Int = int64(r.Uint64()) >> (32 + r.IntN(32))
	case types.BigInt:
		v.Int = int64(r.Uint64()) >> r.IntN(64)
	case types.Double:
		v.Float = r.NormFloat64() * 1e3
	case types.Decimal:
		for range r.IntN(int(t.Precision) + 1) {
			v.Decimal = v.Decimal.Mul(types.Int128From(10)).Add(types.Int128From(r.Int64N(19) - 9))
		}
	case types.String, types.Bytes:
		v.Str = strings.Repeat([]string{"a", "é\x00", "東\"\x01"}[r.IntN(3)], r.IntN(1<<r.IntN(8)))
	case types.Date:
		v.Int = types.MinDate + r.Int64N(types.MaxDate-types.MinDate)
	case types.Time:
		v.Int = r.Int64N(types.Day/1000) * 1000
	case types.Timestamp:
		v.Int = types.MinTimestamp + r.Int64N((types.MaxTimestamp-types.MinTimestamp)/1000)*1000
	case types.Array:
		for range r.IntN(4) {
			nested = types.AppendElement(nested, r.value(t.Elem()))
		}
	case types.Map:
		for i := range r.IntN(4) {
			nested = types.AppendElement(types.AppendStringElement(nested, strings.Repeat("k", i)), r.value(t.Elem()))
		}
	case types.Struct:
		for _, field := range t.Fields() {
			nested = types.AppendElement(nested, r.value(field.Type))
		}
	}
	v.Str += string(nested)
	return v
}

// ExpectRead checks that a record gives a row, and that any few of its columns give their part of it.
func (r Random) ExpectRead(t *testing.T, s format.Schema, columns []types.Column, row []*batch.Vector, record []byte) {
	t.Helper()
	Expect(t, "all columns", Decode(s, columns, false, record), Show(columns, row))
	var some []types.Column
	var part []*batch.Vector
	for _, i := range r.Perm(len(columns))[:r.IntN(len(columns))] {
		some, part = append(some, columns[i]), append(part, row[i])
	}
	Expect(t, "some columns", Decode(s, some, false, record), Show(some, part))
}
