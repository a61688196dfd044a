package batch

import "github.com/chronos-sql/chronos/sql/types"

// AppendElement appends one row of v as an element of an array, map or struct.
// A nested value is its elements one after another: see types.Element.
func AppendElement(dst []byte, v *Vector, row int32) []byte {
	switch layout := v.Type.Layout(); {
	case v.Nulls.Has(row):
		return append(dst, types.NullElement...)
	case layout == types.Ints:
		return types.AppendIntElement(dst, v.Ints[row])
	case layout == types.Floats:
		return types.AppendFloatElement(dst, v.Floats[row])
	case layout == types.Decimals:
		return types.AppendDecimalElement(dst, v.Decimals[row])
	case v.Type.Nested():
		return types.AppendNestedElement(dst, v.Strings[row])
	default:
		return types.AppendStringElement(dst, v.Strings[row])
	}
}

// SetElement stores an element of v's type in a row. Its string may go on pointing into e.
func (v *Vector) SetElement(row int32, e types.Element) {
	if e.Null() {
		v.Nulls.Add(row)
		return
	}
	v.Nulls.Remove(row)
	switch v.Type.Layout() {
	case types.Ints:
		v.Ints[row] = e.Int()
	case types.Floats:
		v.Floats[row] = e.Float()
	case types.Decimals:
		v.Decimals[row] = e.Decimal()
	case types.Strings:
		body, escaped := e.Body()
		if escaped {
			body = View(types.AppendUnescaped(v.Arena.Alloc(len(body))[:0], body))
		}
		v.Strings[row] = body
	}
}

// Gather makes v the given rows of src, which may repeat, and goes on borrowing their strings.
func (v *Vector) Gather(src *Vector, rows []int32) {
	v.Reset(0)
	if v.Type.Layout() != types.Strings {
		v.Append(src, rows)
		return
	}
	v.Nulls.gather(0, src.Nulls, rows)
	v.Strings = gather(v.Strings, src.Strings, rows)
}
