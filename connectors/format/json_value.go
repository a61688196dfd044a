package format

import (
	"bytes"
	"encoding/base64"
	"math"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

var (
	errNotUTF8   = sqlerr.New(sqlerr.InvalidCharacter, "it is not valid UTF-8").WithHint(encodingHint)
	errNotBase64 = sqlerr.New(sqlerr.InvalidText, "it is not base64")
	errWrongType = sqlerr.New(sqlerr.DatatypeMismatch, "it has another JSON type").
			WithHint("A VARCHAR column takes any JSON value, as text.")
)

// valueReader converts single JSON values to a column's type.
type valueReader struct {
	parser    jx.Decoder
	unescaped []byte
	nested    map[types.Type]*nestedReader
	// spelling is set for files and COPY, which people write.
	spelling *spelling
}

// set stores raw, which is one valid JSON value with no space around it.
func (r *valueReader) set(v *batch.Vector, row int32, raw []byte) error {
	first, kind := raw[0], v.Type.Kind
	switch {
	case first == 'n':
		v.Nulls.Add(row)
		return nil
	case v.Type.Nested():
		return r.setNested(v, row, raw)
	case first == '"':
		text, err := r.unquote(raw)
		if err != nil {
			return err
		}
		if kind == types.String && len(text) != len(raw)-2 {
			return setText(v, row, v.Arena.Copy(batch.View(text)))
		}
		return r.setText(v, row, batch.View(text))
	case kind == types.String:
		return setText(v, row, batch.View(raw))
	case kind == types.Bool && (first == 't' || first == 'f'):
		return setText(v, row, batch.View(raw))
	case r.spelling != nil && (first == '-' || isDigit(first)):
		return r.spelling.setBare(v, row, batch.View(raw))
	case first == '-' || isDigit(first):
		return setNumber(v, row, batch.View(raw))
	}
	return errWrongType
}

// setText stores a string's contents.
func (r *valueReader) setText(v *batch.Vector, row int32, text string) (err error) {
	switch kind := v.Type.Kind; {
	case r.spelling == nil || kind == types.String || kind == types.Bytes:
		return setText(v, row, text)
	case kind == types.Timestamp:
		v.Ints[row], err = r.spelling.timestamp(text)
		return err
	}
	return r.spelling.set(v, row, text)
}

// unquote returns a string's contents. If it has escapes they are shorter than
// what stood between the quotes, and last only until the next call.
func (r *valueReader) unquote(raw []byte) (text []byte, err error) {
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1], nil
	}
	r.parser.ResetBytes(raw)
	r.unescaped, err = r.parser.StrAppend(r.unescaped[:0])
	return r.unescaped, err
}

// setText stores a value that was written as text. A VARCHAR keeps pointing into it.
func setText(v *batch.Vector, row int32, text string) (err error) {
	switch v.Type.Kind {
	case types.String:
		if !utf8.ValidString(text) {
			return errNotUTF8
		}
		v.Strings[row] = text
		return nil
	case types.Bytes:
		decoded, err := base64.StdEncoding.AppendDecode(v.Arena.Alloc(base64.StdEncoding.DecodedLen(len(text)))[:0], batch.BytesOf(text))
		if err != nil {
			return errNotBase64
		}
		v.Strings[row] = batch.View(decoded)
		return nil
	case types.Int, types.BigInt:
		return setNumber(v, row, text)
	case types.Timestamp:
		v.Ints[row], err = types.ParseTimestamp(text)
		return err
	}
	value, err := types.Parse(v.Type, text)
	if err == nil {
		v.Set(row, value)
	}
	return err
}

// setNumber stores a value that was written as a number.
func setNumber(v *batch.Vector, row int32, text string) (err error) {
	switch v.Type.Kind {
	case types.Int:
		v.Ints[row], err = parseWhole(text, math.MinInt32, math.MaxInt32)
	case types.BigInt:
		v.Ints[row], err = parseWhole(text, math.MinInt64, math.MaxInt64)
	case types.Date:
		v.Ints[row], err = parseWhole(text, types.MinDate, types.MaxDate)
	case types.Time:
		v.Ints[row], err = parseMillis(text, 0, types.Day)
	case types.Timestamp:
		v.Ints[row], err = parseMillis(text, types.MinTimestamp, types.MaxTimestamp)
	case types.Decimal:
		v.Decimals[row], err = types.ParseDecimal(text, v.Type)
	case types.Double:
		return setText(v, row, text)
	default:
		return errWrongType
	}
	return err
}
