package rowmap

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

var errNotText = errors.New("the string is not valid UTF-8; use []byte for such values")

// getter returns a variable's value, without its type. The value may point into the variable.
type getter func(from reflect.Value) (types.Value, error)

// Writer makes rows, with the layout's own columns, of values. A nil pointer, slice or map is NULL.
type Writer[T any] struct {
	fields  []field
	getters []getter
}

// NewWriter returns a writer.
func (l *Layout[T]) NewWriter() *Writer[T] {
	w := &Writer[T]{fields: l.fields}
	for _, f := range l.fields {
		w.getters = append(w.getters, getterOf(f.of, f.Type))
	}
	return w
}

// Value returns one column of *v.
func (w *Writer[T]) Value(v *T, column int) (types.Value, error) {
	f := &w.fields[column]
	value, err := w.getters[column](f.in(unsafe.Pointer(v)))
	if value.Type = f.Type; err != nil {
		err = fmt.Errorf("column %q: %w", f.Name, err)
	}
	return value, err
}

// Write sets one row of cols.
func (w *Writer[T]) Write(cols []*batch.Vector, row int32, v *T) error {
	for i, col := range cols {
		if f := &w.fields[i]; isWord(f) {
			col.Ints[row] = *fieldAt[int64](v, f)
			continue
		}
		value, err := w.Value(v, i)
		if err != nil {
			return err
		}
		col.Set(row, value)
	}
	return nil
}

// ValueOf returns the SQL value of a Go value of any type.
func ValueOf(v any) (types.Value, error) {
	if v == nil {
		return types.Value{Null: true}, nil
	}
	variable := reflect.New(reflect.TypeOf(v)).Elem()
	variable.Set(reflect.ValueOf(v))
	t, err := TypeOf(variable.Type())
	if err != nil {
		return types.Value{}, err
	}
	value, err := getterOf(variable.Type(), t)(variable)
	value.Type = t
	return value, err
}

// getterOf takes a Go type and its TypeOf.
func getterOf(t reflect.Type, as types.Type) getter {
	get := presentGetter(t, as)
	if kind := t.Kind(); kind != reflect.Pointer && kind != reflect.Slice && kind != reflect.Map {
		return get
	}
	return func(from reflect.Value) (types.Value, error) {
		if from.IsNil() {
			return types.Value{Null: true}, nil
		}
		return get(from)
	}
}

func presentGetter(t reflect.Type, as types.Type) getter {
	switch {
	case t.Kind() == reflect.Pointer:
		get := getterOf(t.Elem(), as)
		return func(from reflect.Value) (types.Value, error) { return get(from.Elem()) }
	case isTextual(t):
		return func(from reflect.Value) (types.Value, error) {
			text, err := from.Addr().Interface().(textual).MarshalText()
			if err != nil {
				return types.Value{}, err
			}
			return textValue(string(text))
		}
	case as.Kind == types.Array:
		return arrayGetter(t, as)
	case as.Kind == types.Map:
		return mapGetter(t, as)
	case as.Kind == types.Struct:
		return structGetter(t)
	default:
		return func(from reflect.Value) (types.Value, error) { return scalar(from, as.Kind) }
	}
}

func textValue(s string) (types.Value, error) {
	if !utf8.ValidString(s) {
		return types.Value{}, errNotText
	}
	return types.Value{Str: s}, nil
}

func scalar(from reflect.Value, kind types.Kind) (v types.Value, err error) {
	switch {
	case kind == types.String:
		return textValue(from.String())
	case kind == types.Bytes:
		v.Str = batch.View(from.Bytes())
	case kind == types.Double:
		v.Float = from.Float()
	case kind == types.Timestamp:
		v.Int, err = Micros(*from.Addr().Interface().(*time.Time))
	case kind == types.Interval:
		v.Int = time.Duration(from.Int()).Microseconds()
	case kind == types.Bool:
		if from.Bool() {
			v.Int = 1
		}
	case from.CanInt():
		v.Int = from.Int()
	case from.Uint() > math.MaxInt64:
		err = fmt.Errorf("%d does not fit in BIGINT", from.Uint())
	default:
		v.Int = int64(from.Uint())
	}
	return v, err
}

// Micros returns a time as a TIMESTAMP.
func Micros(t time.Time) (int64, error) {
	if seconds := t.Unix(); seconds < types.MinTimestamp/1_000_000 || seconds > types.MaxTimestamp/1_000_000 {
		return 0, fmt.Errorf("%s is not within the years 1 to 9999", t)
	}
	return t.UnixMicro(), nil
}

// elements gathers those of a nested value. The first failure stands.
type elements struct {
	buf []byte
	err error
}

func (e *elements) add(get getter, from reflect.Value, as types.Type) {
	if e.err != nil {
		return
	}
	var v types.Value
	v, e.err = get(from)
	v.Type = as
	if e.buf = types.AppendElement(e.buf, v); len(e.buf) > types.MaxNestedBytes {
		e.err = types.ErrNestedTooLarge()
	}
}

func (e *elements) value() (types.Value, error) { return types.Value{Str: batch.View(e.buf)}, e.err }

func arrayGetter(t reflect.Type, as types.Type) getter {
	elem := as.Elem()
	get := getterOf(t.Elem(), elem)
	return func(from reflect.Value) (types.Value, error) {
		var e elements
		for i := range from.Len() {
			e.add(get, from.Index(i), elem)
		}
		return e.value()
	}
}

func mapGetter(t reflect.Type, as types.Type) getter {
	getKey, get := getterOf(t.Key(), as.Key()), getterOf(t.Elem(), as.Elem())
	return func(from reflect.Value) (types.Value, error) {
		var e elements
		key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
		for entries := from.MapRange(); entries.Next(); {
			key.SetIterKey(entries)
			value.SetIterValue(entries)
			e.add(getKey, key, as.Key())
			e.add(get, value, as.Elem())
		}
		if e.err == nil {
			e.buf = new(types.MapSorter).Sort(e.buf, 0)
		}
		return e.value()
	}
}

func structGetter(t reflect.Type) getter {
	fields, _ := fieldsOf(t, 0) // TypeOf has accepted it.
	w := (&Layout[struct{}]{fields: fields}).NewWriter()
	return func(from reflect.Value) (types.Value, error) {
		var e elements
		for i := range fields {
			e.add(w.getters[i], fields[i].in(from.Addr().UnsafePointer()), fields[i].Type)
		}
		return e.value()
	}
}
