package types

import (
	"bytes"
	"encoding/base64"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-faster/jx"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// TimeStyle is how JSON holds timestamps, dates and times.
type TimeStyle uint8

// The styles.
const (
	// EpochTimes are milliseconds, with a fraction only if there are microseconds, and for a date days since 1970.
	EpochTimes TimeStyle = iota
	// ISOTimes are strings in ISO 8601.
	ISOTimes
)

// AppendJSON appends v as JSON. Bytes are in base64, and doubles that are not finite are strings.
func AppendJSON(dst []byte, v Value, style TimeStyle) []byte {
	if v.Null {
		return append(dst, "null"...)
	}
	switch v.Type.Kind {
	case Bool:
		return strconv.AppendBool(dst, v.Int != 0)
	case Int, BigInt:
		return AppendWhole(dst, v.Int)
	case Double:
		return AppendJSONDouble(dst, v.Float)
	case Decimal:
		return AppendDecimal(dst, v.Decimal, int(v.Type.Scale))
	case String, Unknown:
		return AppendJSONString(dst, v.Str)
	case Bytes:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), bytesOf(v.Str)), '"')
	case Date:
		if style == EpochTimes {
			return AppendWhole(dst, v.Int)
		}
	case Time:
		if style == EpochTimes {
			return appendMillis(dst, v.Int)
		}
	case Timestamp:
		return AppendJSONTimestamp(dst, v.Int, style)
	case Array, Map, Struct:
		return appendNestedJSON(dst, v, style)
	}
	return append(AppendText(append(dst, '"'), v), '"')
}

// AppendJSONString appends text as a JSON string. A jx.Writer would be allocated for each.
func AppendJSONString(dst []byte, text string) []byte {
	const short, letters, hexDigits = "\"\\\n\r\t", `"\nrt`, "0123456789abcdef"
	dst = append(dst, '"')
	if isPlainJSON(text) {
		return append(append(dst, text...), '"')
	}
	plain := 0
	for i, c := range bytesOf(text) {
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst, plain = append(dst, text[plain:i]...), i+1
		if at := strings.IndexByte(short, c); at >= 0 {
			dst = append(dst, '\\', letters[at])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&15])
		}
	}
	return append(append(dst, text[plain:]...), '"')
}

// isPlainJSON reports whether text has at least eight bytes, none of which needs an escape.
func isPlainJSON(text string) bool {
	if len(text) < 8 {
		return false
	}
	// Flipping bit 1 puts the quote right after the control characters. A subtraction that borrows sets a byte's top bit.
	const each = 0x0101010101010101
	marks := func(w uint64) uint64 { return ((w ^ 2*each - 0x21*each) | (w ^ '\\'*each - each)) &^ w }
	found := marks(wordOf(text[len(text)-8:]))
	for ; len(text) > 8; text = text[8:] {
		found |= marks(wordOf(text))
	}
	return found&(0x80*each) == 0
}

// AppendJSONDouble always writes a point or an exponent, so that readers that infer types see a double, or else a string.
func AppendJSONDouble(dst []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return append(appendDouble(append(dst, '"'), f), '"')
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
	return appendWithPoint(dst, f)
}

// AppendJSONTimestamp appends a timestamp as JSON.
func AppendJSONTimestamp(dst []byte, micros int64, style TimeStyle) []byte {
	if style == EpochTimes {
		return appendMillis(dst, micros)
	}
	return append(appendMoment(append(dst, '"'), micros, 'T'), `Z"`...)
}

func appendMillis(dst []byte, micros int64) []byte {
	if micros%1000 == 0 {
		return AppendWhole(dst, micros/1000)
	}
	return bytes.TrimRight(AppendDecimal(dst, Int128From(micros), 3), "0")
}

func appendNestedJSON(dst []byte, v Value, style TimeStyle) []byte {
	brackets := "{}"
	if v.Type.Kind == Array {
		brackets = "[]"
	}
	dst = append(dst, brackets[0])
	for i, m := range v.Members {
		if i > 0 {
			dst = append(dst, ',')
		}
		if start := len(dst); v.Type.Kind != Array {
			if dst = AppendJSON(dst, m.Key, ISOTimes); dst[start] != '"' {
				dst = append(slices.Insert(dst, start, '"'), '"')
			}
			dst = append(dst, ':')
		}
		dst = AppendJSON(dst, m.Value, style)
	}
	return append(dst, brackets[1])
}

// parseNestedJSON reads what AppendJSON writes with ISOTimes. Unlike the decoder
// of records, it takes what a person wrote, so it refuses a field that t lacks.
func parseNestedJSON(t Type, text string) ([]byte, error) {
	if !jx.Valid(bytesOf(text)) {
		return nil, errMalformed
	}
	return readMembers(nil, t, jx.DecodeStr(text))
}

func readMembers(dst []byte, t Type, d *jx.Decoder) (_ []byte, err error) {
	if t.Kind == Array {
		items, notArray := d.ArrIter()
		if notArray != nil {
			return nil, errMalformed
		}
		for err == nil && items.Next() {
			dst, err = readElement(dst, t.Elem(), d)
		}
		return dst, err
	}
	entries, notObject := d.ObjIter()
	switch {
	case notObject != nil:
		return nil, errMalformed
	case t.Kind == Struct:
		return readFields(dst, t.Fields(), &entries, d)
	}
	start := len(dst)
	for err == nil && entries.Next() {
		if dst, err = appendJSONText(dst, t.Key(), string(entries.Key())); err == nil {
			dst, err = readElement(dst, t.Elem(), d)
		}
	}
	if err != nil {
		return nil, err
	}
	return new(MapSorter).Sort(dst, start), nil
}

func readFields(dst []byte, fields []Column, entries *jx.ObjIter, d *jx.Decoder) (_ []byte, err error) {
	found := slices.Repeat([][]byte{[]byte(NullElement)}, len(fields))
	for entries.Next() {
		name := string(entries.Key())
		i := FindField(fields, name)
		if i < 0 {
			return nil, sqlerr.New(sqlerr.InvalidText, "%s has no field %s", StructOf(fields), quote(name))
		}
		if found[i], err = readElement(nil, fields[i].Type, d); err != nil {
			return nil, err
		}
	}
	return append(dst, slices.Concat(found...)...), nil
}

func readElement(dst []byte, t Type, d *jx.Decoder) ([]byte, error) {
	switch next := d.Next(); {
	case next == jx.Null:
		return append(dst, NullElement...), d.Null()
	case t.Nested():
		dst, err := readMembers(OpenElement(dst), t, d)
		return CloseElement(dst), err
	case next == jx.String:
		text, err := d.Str()
		if err != nil {
			return nil, errMalformed
		}
		return appendJSONText(dst, t, text)
	}
	raw, err := d.Raw()
	if err != nil {
		return nil, errMalformed
	}
	return appendParsed(dst, t, raw.String())
}

func appendJSONText(dst []byte, t Type, text string) ([]byte, error) {
	if t.Kind != Bytes {
		return appendParsed(dst, t, text)
	}
	raw, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil, invalidText(t, text).WithHint("In JSON, write bytes in base64.")
	}
	return AppendStringElement(dst, view(raw)), nil
}

// FindField returns the position of the field with exactly that name, else of the first with it in any case, else -1.
func FindField(fields []Column, name string) int {
	if i := slices.IndexFunc(fields, func(c Column) bool { return c.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(fields, func(c Column) bool { return strings.EqualFold(c.Name, name) })
}
