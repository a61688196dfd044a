package format

import (
	"github.com/go-faster/jx"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

// objectEncoder writes a row as a JSON object.
type objectEncoder struct {
	// keys holds what precedes each value: a comma, the quoted name and a colon.
	keys  [][]byte
	style types.TimeStyle
}

func newObjectEncoder(columns []types.Column, style types.TimeStyle) *objectEncoder {
	e := &objectEncoder{style: style}
	for i, c := range columns {
		var key jx.Writer
		if i > 0 {
			key.Comma()
		}
		key.FieldStart(c.Name)
		e.keys = append(e.keys, key.Buf)
	}
	return e
}

func (e *objectEncoder) Append(dst []byte, from []*batch.Vector, row int32) ([]byte, error) {
	dst = append(dst, '{')
	for i, key := range e.keys {
		dst = AppendJSONValue(append(dst, key...), from[i], row, e.style)
	}
	return append(dst, '}'), nil
}

// bareEncoder writes a key of one column as a JSON value.
type bareEncoder struct{}

func (bareEncoder) Append(dst []byte, from []*batch.Vector, row int32) ([]byte, error) {
	if from[0].Nulls.Has(row) {
		return dst, nil
	}
	return AppendJSONValue(dst, from[0], row, types.EpochTimes), nil
}

// AppendJSONValue is types.AppendJSON for a row of a vector. The commonest kinds skip the making of a types.Value.
func AppendJSONValue(dst []byte, v *batch.Vector, row int32, style types.TimeStyle) []byte {
	if v.Nulls.Has(row) {
		return append(dst, "null"...)
	}
	switch v.Type.Kind {
	case types.Int, types.BigInt:
		return types.AppendWhole(dst, v.Ints[row])
	case types.Double:
		return types.AppendJSONDouble(dst, v.Floats[row])
	case types.String:
		return types.AppendJSONString(dst, v.Strings[row])
	case types.Timestamp:
		return types.AppendJSONTimestamp(dst, v.Ints[row], style)
	}
	return types.AppendJSON(dst, v.Get(row), style)
}
