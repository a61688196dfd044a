package format

import (
	"bytes"
	"encoding/base64"
	"math"
	"strconv"
	"time"

	"github.com/go-faster/jx"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

// timeStyle is how timestamps, dates and times are written.
type timeStyle uint8

const (
	epochTimes timeStyle = iota
	isoTimes
)

// objectEncoder writes a row as a JSON object.
type objectEncoder struct {
	// keys holds what precedes each value: a comma, the quoted name and a colon.
	keys [][]byte
	out  valueWriter
}

func newObjectEncoder(columns []types.Column, style timeStyle) *objectEncoder {
	e := &objectEncoder{out: valueWriter{style: style}}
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
		dst = e.out.append(append(dst, key...), from[i], row)
	}
	return append(dst, '}'), nil
}

// bareEncoder writes a key of one column as a JSON value.
type bareEncoder struct{ out valueWriter }

func (e *bareEncoder) Append(dst []byte, from []*batch.Vector, row int32) ([]byte, error) {
	if from[0].Nulls.Has(row) {
		return dst, nil
	}
	return e.out.append(dst, from[0], row), nil
}

// valueWriter writes single values as JSON.
type valueWriter struct {
	style timeStyle
	jx    jx.Writer
}

func (w *valueWriter) append(dst []byte, v *batch.Vector, row int32) []byte {
	if v.Nulls.Has(row) {
		return append(dst, "null"...)
	}
	switch kind := v.Type.Kind; kind {
	case types.Bool:
		return strconv.AppendBool(dst, v.Ints[row] != 0)
	case types.Int, types.BigInt:
		return strconv.AppendInt(dst, v.Ints[row], 10)
	case types.Double:
		if f := v.Floats[row]; !math.IsNaN(f) && !math.IsInf(f, 0) {
			return appendFloat(dst, f)
		}
	case types.Decimal:
		return types.AppendDecimal(dst, v.Decimals[row], int(v.Type.Scale))
	case types.String, types.Unknown:
		w.jx.Buf = dst
		w.jx.Str(v.Strings[row])
		return w.jx.Buf
	case types.Bytes:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), batch.BytesOf(v.Strings[row])), '"')
	case types.Date:
		if w.style == epochTimes {
			return strconv.AppendInt(dst, v.Ints[row], 10)
		}
	case types.Time, types.Timestamp:
		if w.style == epochTimes {
			return appendMillis(dst, v.Ints[row])
		}
		if kind == types.Timestamp {
			return append(time.UnixMicro(v.Ints[row]).UTC().AppendFormat(append(dst, '"'), time.RFC3339Nano), '"')
		}
	}
	return append(types.AppendText(append(dst, '"'), v.Get(row)), '"')
}

// appendFloat always writes a point or an exponent, so that readers that infer types see a double.
func appendFloat(dst []byte, f float64) []byte {
	if size := math.Abs(f); size != 0 && (size < 1e-6 || size >= 1e21) {
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
	dst = strconv.AppendFloat(dst, f, 'f', -1, 64)
	if f == math.Trunc(f) {
		dst = append(dst, ".0"...)
	}
	return dst
}

func appendMillis(dst []byte, micros int64) []byte {
	if micros%1000 == 0 {
		return strconv.AppendInt(dst, micros/1000, 10)
	}
	return bytes.TrimRight(types.AppendDecimal(dst, types.Int128From(micros), 3), "0")
}
