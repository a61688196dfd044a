package format

import (
	"bytes"
	"encoding/base64"
	"math"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/chronos-sql/chronos/connectors/format/internal/bind"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

var (
	errNotUTF8   = bind.ErrNotUTF8.WithHint(encodingHint)
	errNotBase64 = sqlerr.New(sqlerr.InvalidText, "it is not base64")
	errWrongType = sqlerr.New(sqlerr.DatatypeMismatch, "it has another JSON type").
			WithHint("A VARCHAR column takes any JSON value, as text.")
)

// valueReader converts single JSON values to a column's type.
type valueReader struct {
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
		text := r.unquote(raw)
		if kind == types.String && len(text) != len(raw)-2 {
			return setText(v, row, v.Arena.Copy(batch.View(text)))
		}
		return r.setText(v, row, batch.View(text))
	case kind == types.String:
		return setText(v, row, batch.View(raw))
	case kind == types.Bool && (first == 't' || first == 'f'):
		if v.Ints[row] = 0; first == 't' {
			v.Ints[row] = 1
		}
		return nil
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

// unquote returns a valid string's contents. If it has escapes they are shorter than
// what stood between the quotes, and last only until the next call.
func (r *valueReader) unquote(raw []byte) []byte {
	text := raw[1 : len(raw)-1]
	plain := bytes.IndexByte(text, '\\')
	if plain < 0 {
		return text
	}
	r.unescaped = batch.Resize(r.unescaped, len(text))
	out, size := r.unescaped, copy(r.unescaped, text[:plain])
	for i := plain; i < len(text); {
		switch c := text[i]; {
		case c != '\\':
			out[size], size, i = c, size+1, i+1
		case text[i+1] != 'u':
			out[size], size, i = jsonEscapes[text[i+1]], size+1, i+2
		default:
			code := codeUnit(text[i:])
			if i += len(`\u0000`); utf16.IsSurrogate(code) && bytes.HasPrefix(text[i:], []byte(`\u`)) {
				// Half a pair is written as the replacement character.
				if code = utf16.DecodeRune(code, codeUnit(text[i:])); code != utf8.RuneError {
					i += len(`\u0000`)
				}
			}
			size += utf8.EncodeRune(out[size:], code)
		}
	}
	return out[:size]
}

var jsonEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// codeUnit reads the \u and four hexadecimal digits that start text. Letters have bit 6 set.
func codeUnit(text []byte) (code rune) {
	for _, c := range text[2:6] {
		code = code<<4 | rune(c&0xf+c>>6*9)
	}
	return code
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
