package rowmap

import (
	"encoding"
	"fmt"
	"reflect"
	"time"

	"github.com/chronos-sql/chronos/sql/types"
)

var (
	timeType     = reflect.TypeFor[time.Time]()
	durationType = reflect.TypeFor[time.Duration]()
)

type textual interface {
	encoding.TextMarshaler
	encoding.TextUnmarshaler
}

// isTextual reports whether a type has a text form of its own. A struct
// may just have that of a field that it embeds, which would lose its other fields.
func isTextual(t reflect.Type) bool {
	hasText := func(t reflect.Type) bool {
		return t.Implements(reflect.TypeFor[textual]()) || reflect.PointerTo(t).Implements(reflect.TypeFor[textual]())
	}
	if t.Kind() == reflect.Struct {
		for field := range t.Fields() {
			if field.Anonymous && hasText(field.Type) && (t.NumField() > 1 || field.Type == timeType) {
				return false
			}
		}
	}
	return t != timeType && t.Kind() != reflect.Pointer && t.Kind() != reflect.Interface && hasText(t)
}

// isRecord reports whether a type's fields are columns.
func isRecord(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t != timeType && !isTextual(t)
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

var scalarKinds = map[reflect.Kind]types.Kind{
	reflect.Bool: types.Bool, reflect.String: types.String, reflect.Float32: types.Double, reflect.Float64: types.Double,
	reflect.Int8: types.Int, reflect.Int16: types.Int, reflect.Int32: types.Int, reflect.Uint8: types.Int, reflect.Uint16: types.Int,
	reflect.Int: types.BigInt, reflect.Int64: types.BigInt, reflect.Uint: types.BigInt, reflect.Uint32: types.BigInt, reflect.Uint64: types.BigInt,
}

// TypeOf returns the SQL type in which values of a Go type are written.
func TypeOf(t reflect.Type) (types.Type, error) {
	found, err := typeOf(t, 0)
	if err != nil {
		return found, err
	}
	return found, found.Check()
}

func typeOf(t reflect.Type, depth int) (types.Type, error) {
	switch kind := t.Kind(); {
	case depth > types.MaxDepth:
		return types.Type{}, fmt.Errorf("%s is nested too deeply for SQL, or contains itself", t)
	case t == timeType:
		return types.Of(types.Timestamp), nil
	case t == durationType:
		return types.Of(types.Interval), nil
	case isTextual(t):
		return types.Of(types.String), nil
	case isBytes(t):
		return types.Of(types.Bytes), nil
	case scalarKinds[kind] != types.Unknown:
		return types.Of(scalarKinds[kind]), nil
	case kind == reflect.Pointer:
		return typeOf(t.Elem(), depth+1)
	case kind == reflect.Slice:
		elem, err := typeOf(t.Elem(), depth+1)
		return types.ArrayOf(elem), err
	case kind == reflect.Map:
		key, err := typeOf(t.Key(), depth+1)
		if err != nil {
			return key, err
		}
		elem, err := typeOf(t.Elem(), depth+1)
		return types.MapOf(key, elem), err
	case kind == reflect.Struct:
		fields, err := fieldsOf(t, depth)
		return types.StructOf((&Layout[struct{}]{fields: fields}).Columns()), err
	default:
		return types.Type{}, fmt.Errorf("%s has no SQL type", t)
	}
}
