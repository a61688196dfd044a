package postgres

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

// serverTypes holds each kind's PostgreSQL type, named as format_type names it.
var serverTypes = map[types.Kind]struct {
	name string
	oid  uint32
}{
	types.Unknown:   {"text", pgtype.TextOID},
	types.Bool:      {"boolean", pgtype.BoolOID},
	types.Int:       {"integer", pgtype.Int4OID},
	types.BigInt:    {"bigint", pgtype.Int8OID},
	types.Double:    {"double precision", pgtype.Float8OID},
	types.Decimal:   {"numeric", pgtype.NumericOID},
	types.String:    {"text", pgtype.TextOID},
	types.Bytes:     {"bytea", pgtype.ByteaOID},
	types.Date:      {"date", pgtype.DateOID},
	types.Time:      {"time without time zone", pgtype.TimeOID},
	types.Timestamp: {"timestamp with time zone", pgtype.TimestamptzOID},
	types.Interval:  {"interval", pgtype.IntervalOID},
}

func typeName(t types.Type) string {
	switch {
	case t.ArrayOfScalars():
		return typeName(t.Elem()) + "[]"
	case t.Nested():
		return "jsonb"
	case t.Kind == types.Decimal:
		return fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale)
	}
	return serverTypes[t.Kind].name
}

// holds reports whether a column of the named type takes values of t in their
// binary form, and stores each unchanged or refuses it.
func holds(name string, t types.Type) bool {
	if t.Nested() {
		// A binary array names the type of its elements, so text does not stand for varchar.
		element, isArray := strings.CutSuffix(name, "[]")
		return name == typeName(t) || isArray && t.ArrayOfScalars() && t.Elem().Kind == types.Decimal && holds(element, t.Elem())
	}
	switch own := serverTypes[t.Kind].name; own {
	case name:
		return true
	case "text":
		return strings.HasPrefix(name, "character varying") && !strings.HasSuffix(name, "]")
	case "numeric":
		var precision, scale int
		_, err := fmt.Sscanf(name+"\n", "numeric(%d,%d)\n", &precision, &scale)
		return err == nil && scale >= int(t.Scale)
	default:
		return false
	}
}

const (
	// PostgreSQL counts from 2000-01-01.
	epochDays   = 10957
	epochMicros = epochDays * 24 * 3600 * 1_000_000

	lengthBytes = 4
	nullLength  = math.MaxUint32
)

var bigEndian = binary.BigEndian

// appendField appends a value as both COPY and arrays hold it: a length, then its binary form.
func appendField(dst []byte, v types.Value) []byte {
	dst = bigEndian.AppendUint32(dst, nullLength)
	if v.Null {
		return dst
	}
	start := len(dst)
	switch v.Type.Kind {
	case types.Bool:
		dst = append(dst, byte(v.Int))
	case types.Int:
		dst = bigEndian.AppendUint32(dst, uint32(v.Int))
	case types.BigInt, types.Time:
		dst = bigEndian.AppendUint64(dst, uint64(v.Int))
	case types.Double:
		dst = bigEndian.AppendUint64(dst, math.Float64bits(v.Float))
	case types.Decimal:
		dst = appendNumeric(dst, v.Decimal, int(v.Type.Scale))
	case types.Unknown, types.String, types.Bytes:
		dst = append(dst, v.Str...)
	case types.Date:
		dst = bigEndian.AppendUint32(dst, uint32(v.Int-epochDays))
	case types.Timestamp:
		dst = bigEndian.AppendUint64(dst, uint64(v.Int-epochMicros))
	case types.Interval:
		const noDaysOrMonths = 0
		dst = bigEndian.AppendUint64(bigEndian.AppendUint64(dst, uint64(v.Int)), noDaysOrMonths)
	case types.Array, types.Map, types.Struct:
		dst = appendNested(dst, v)
	}
	bigEndian.PutUint32(dst[start-lengthBytes:], uint32(len(dst)-start))
	return dst
}

// appendNested appends an array of scalars as an array, and anything else as jsonb.
func appendNested(dst []byte, v types.Value) []byte {
	if !v.Type.ArrayOfScalars() {
		const jsonbVersion = 1
		return types.AppendJSON(append(dst, jsonbVersion), v, types.ISOTimes)
	}
	dst = appendArrayHeader(dst, v.Type.Elem().Kind, types.CountElements(v.Str))
	for _, m := range v.Members {
		dst = appendField(dst, m.Value)
	}
	return dst
}

func appendArrayHeader(dst []byte, element types.Kind, length int) []byte {
	const dimensions, mayHaveNulls, lowerBound = 1, 1, 1
	for _, word := range [...]uint32{dimensions, mayHaveNulls, serverTypes[element].oid, uint32(length), lowerBound} {
		dst = bigEndian.AppendUint32(dst, word)
	}
	return dst
}

// mergedKind is what a table's column is sent as. A merge takes an array of each
// column, and PostgreSQL has no arrays of arrays, so nested values go as text.
func mergedKind(t types.Type) types.Kind {
	if t.Nested() {
		return types.String
	}
	return t.Kind
}

// asMerged converts v to its mergedKind, in the memory of *text.
func asMerged(v types.Value, text *[]byte) types.Value {
	switch {
	case v.Null || !v.Type.Nested():
		return v
	case v.Type.ArrayOfScalars():
		*text = types.AppendText((*text)[:0], v)
	default:
		*text = types.AppendJSON((*text)[:0], v, types.ISOTimes)
	}
	return types.StringValue(batch.View(*text))
}

// cutField splits the first field, with its length, from the rest.
func cutField(fields []byte) (field, rest []byte) {
	size := lengthBytes
	if length := bigEndian.Uint32(fields); length != nullLength {
		size += int(length)
	}
	return fields[:size], fields[size:]
}

// appendNumeric appends a header and then digits in base 10,000, grouped from
// the decimal point. The server drops leading and trailing zeros.
func appendNumeric(dst []byte, d types.Int128, scale int) []byte {
	const groupDigits, minus = 4, 0x4000
	var room [types.MaxPrecision + 4]byte
	text, negative := bytes.CutPrefix(types.AppendDecimal(room[:0], d, 0), []byte("-"))
	fractionGroups := (scale + groupDigits - 1) / groupDigits
	for range fractionGroups*groupDigits - scale {
		text = append(text, '0')
	}
	groups, sign := (len(text)+groupDigits-1)/groupDigits, 0
	if negative {
		sign = minus
	}
	for _, word := range [...]int{groups, groups - fractionGroups - 1, sign, scale} {
		dst = bigEndian.AppendUint16(dst, uint16(word))
	}
	var group uint16
	for i, c := range text {
		group = group*10 + uint16(c-'0')
		if (len(text)-i-1)%groupDigits == 0 {
			dst, group = bigEndian.AppendUint16(dst, group), 0
		}
	}
	return dst
}
