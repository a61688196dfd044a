package rowmap

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

// setter stores a value that is not NULL in a zero variable. It keeps nothing of the value.
type setter func(to reflect.Value, v types.Value) error

func (set setter) orZero(to reflect.Value, v types.Value) error {
	if v.Null {
		return nil
	}
	return set(to, v)
}

// Reader makes values of rows. NULL leaves a field zero.
type Reader[T any] struct {
	fields    []field
	positions []int
	setters   []setter
}

// NewReader returns a reader of rows with the given columns, or says why they do not suit the type.
func (l *Layout[T]) NewReader(columns []types.Column) (*Reader[T], error) {
	positions, err := l.Match(columns)
	if err != nil {
		return nil, err
	}
	r := &Reader[T]{fields: l.fields, positions: positions}
	for i, f := range l.fields {
		set, err := setterOf(f.of, columns[positions[i]].Type)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", columns[positions[i]].Name, err)
		}
		r.setters = append(r.setters, set)
	}
	return r, nil
}

// ReadValues sets *v, which is zero, from one row.
func (r *Reader[T]) ReadValues(v *T, row []types.Value) error {
	for i := range r.fields {
		if err := r.setters[i].orZero(r.fields[i].in(unsafe.Pointer(v)), row[r.positions[i]]); err != nil {
			return err
		}
	}
	return nil
}

// Read sets out[row] for each of the rows, and tells failed of those that it cannot, perhaps more than once.
func (r *Reader[T]) Read(out []T, cols []*batch.Vector, rows []int32, failed func(row int32, err error)) {
	clear(out)
	for i := range r.fields {
		f, col := &r.fields[i], cols[r.positions[i]]
		if !col.Nulls.Any() && readPlain(out, f, col, rows) {
			continue
		}
		for _, row := range rows {
			if err := r.setters[i].orZero(f.in(unsafe.Pointer(&out[row])), col.Get(row)); err != nil {
				failed(row, fmt.Errorf("column %q: %w", f.Name, err))
			}
		}
	}
}

func fieldAt[F, T any](v *T, f *field) *F { return (*F)(unsafe.Add(unsafe.Pointer(v), f.offset)) }

// isWord reports whether a type is a BIGINT in memory too.
func isWord(f *field) bool {
	return f.Type.Kind == types.BigInt && f.of.Size() == 8 && (f.of.Kind() == reflect.Int64 || f.of.Kind() == reflect.Int)
}

// readPlain reads the commonest columns with no reflection, and reports whether this is one.
func readPlain[T any](out []T, f *field, col *batch.Vector, rows []int32) bool {
	switch kind := col.Type.Kind; {
	case isWord(f) && (kind == types.BigInt || kind == types.Int):
		for _, row := range rows {
			*fieldAt[int64](&out[row], f) = col.Ints[row]
		}
	case f.Type.Kind != kind:
		return false
	case f.of.Kind() == reflect.Float64 && kind == types.Double:
		for _, row := range rows {
			*fieldAt[float64](&out[row], f) = col.Floats[row]
		}
	case f.of == timeType:
		for _, row := range rows {
			*fieldAt[time.Time](&out[row], f) = time.UnixMicro(col.Ints[row]).UTC()
		}
	case f.of == reflect.TypeFor[string]():
		block := Own(col, rows)
		for _, row := range rows {
			size := len(col.Strings[row])
			*fieldAt[string](&out[row], f), block = block[:size], block[size:]
		}
	default:
		return false
	}
	return true
}

// Own returns a copy of some rows' strings, end to end, so that they take one allocation.
func Own(col *batch.Vector, rows []int32) string {
	var size int
	for _, row := range rows {
		size += len(col.Strings[row])
	}
	var block strings.Builder
	block.Grow(size)
	for _, row := range rows {
		block.WriteString(col.Strings[row])
	}
	return block.String()
}

func setterOf(t reflect.Type, from types.Type) (setter, error) {
	natural, number := scalarKinds[t.Kind()], from.Kind >= types.Int && from.Kind <= types.Decimal
	switch {
	case t.Kind() == reflect.Pointer:
		set, err := setterOf(t.Elem(), from)
		return func(to reflect.Value, v types.Value) error {
			to.Set(reflect.New(t.Elem()))
			return set(to.Elem(), v)
		}, err
	case t == timeType && (from.Kind == types.Timestamp || from.Kind == types.Date):
		return setTime, nil
	case t == durationType && (from.Kind == types.Interval || from.Kind == types.Time):
		return setDuration, nil
	case t == timeType || t == durationType:
	case isTextual(t):
		return func(to reflect.Value, v types.Value) error {
			return to.Addr().Interface().(textual).UnmarshalText(types.AppendText(nil, v))
		}, nil
	case natural == types.String:
		return func(to reflect.Value, v types.Value) error { to.SetString(v.String()); return nil }, nil
	case isBytes(t) && (from.Kind == types.Bytes || from.Kind == types.String):
		return func(to reflect.Value, v types.Value) error { to.SetBytes([]byte(v.Str)); return nil }, nil
	case natural == types.Bool && from.Kind == types.Bool:
		return func(to reflect.Value, v types.Value) error { to.SetBool(v.Int != 0); return nil }, nil
	case natural == types.Double && number:
		return setFloat, nil
	case (natural == types.Int || natural == types.BigInt) && number && from.Kind != types.Double:
		return setInteger, nil
	case t.Kind() == reflect.Slice && from.Kind == types.Array:
		return sliceSetter(t, from)
	case t.Kind() == reflect.Map && from.Kind == types.Map:
		return mapSetter(t, from)
	case t.Kind() == reflect.Struct && from.Kind == types.Struct:
		return structSetter(t, from)
	}
	return nil, fmt.Errorf("%s cannot be read as %s", from, t)
}

func setTime(to reflect.Value, v types.Value) error {
	if v.Type.Kind == types.Date {
		v.Int *= types.Day
	}
	*to.Addr().Interface().(*time.Time) = time.UnixMicro(v.Int).UTC()
	return nil
}

func doesNotFit(to reflect.Value, v types.Value) error {
	return fmt.Errorf("%s does not fit in %s", v, to.Type())
}

func setDuration(to reflect.Value, v types.Value) error {
	if max(v.Int, -v.Int) > math.MaxInt64/int64(time.Microsecond) {
		return doesNotFit(to, v)
	}
	to.SetInt(v.Int * int64(time.Microsecond))
	return nil
}

func setFloat(to reflect.Value, v types.Value) (err error) {
	if v.Type.Kind == types.Decimal {
		v.Float, err = strconv.ParseFloat(v.String(), 64)
	} else if v.Type.Kind != types.Double {
		v.Float = float64(v.Int)
	}
	to.SetFloat(v.Float)
	return err
}

func setInteger(to reflect.Value, v types.Value) (err error) {
	n := v.Int
	if v.Type.Kind == types.Decimal {
		whole, fraction, _ := strings.Cut(v.String(), ".")
		n, err = strconv.ParseInt(whole, 10, 64)
		if strings.Trim(fraction, "0") != "" {
			err = strconv.ErrRange
		}
	}
	switch {
	case err == nil && to.CanInt() && !to.OverflowInt(n):
		to.SetInt(n)
	case err == nil && to.CanUint() && n >= 0 && !to.OverflowUint(uint64(n)):
		to.SetUint(uint64(n))
	default:
		return doesNotFit(to, v)
	}
	return nil
}

func sliceSetter(t reflect.Type, from types.Type) (setter, error) {
	set, err := setterOf(t.Elem(), from.Elem())
	return func(to reflect.Value, v types.Value) error {
		n := types.CountElements(v.Str)
		to.Set(reflect.MakeSlice(t, n, n))
		for i, m := range v.Members {
			if err := set.orZero(to.Index(i), m.Value); err != nil {
				return err
			}
		}
		return nil
	}, err
}

func mapSetter(t reflect.Type, from types.Type) (setter, error) {
	setKey, err := setterOf(t.Key(), from.Key())
	if err != nil {
		return nil, err
	}
	set, err := setterOf(t.Elem(), from.Elem())
	return func(to reflect.Value, v types.Value) error {
		to.Set(reflect.MakeMap(t))
		for _, m := range v.Members {
			key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
			if err := setKey(key, m.Key); err != nil {
				return err
			}
			if err := set.orZero(value, m.Value); err != nil {
				return err
			}
			to.SetMapIndex(key, value)
		}
		return nil
	}, err
}

func structSetter(t reflect.Type, from types.Type) (setter, error) {
	fields, err := fieldsOf(t, 0)
	if err != nil {
		return nil, err
	}
	members := from.Fields()
	targets, setters := make([]*field, len(members)), make([]setter, len(members))
	for i, f := range fields {
		at := find(members, f.Name)
		if at < 0 {
			return nil, fmt.Errorf("%s needs a field %q, which %s lacks", t, f.Name, from)
		}
		targets[at] = &fields[i]
		if setters[at], err = setterOf(f.of, members[at].Type); err != nil {
			return nil, err
		}
	}
	return func(to reflect.Value, v types.Value) error {
		for i, m := range v.Members {
			if targets[i] == nil {
				continue
			}
			if err := setters[i].orZero(targets[i].in(to.Addr().UnsafePointer()), m.Value); err != nil {
				return err
			}
		}
		return nil
	}, nil
}
