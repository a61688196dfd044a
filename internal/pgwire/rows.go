package pgwire

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/pgcatalog"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// epochDays is 2000-01-01, from which binary dates and timestamps count.
const epochDays = 10957

func sameWireType(a, b types.Column) bool {
	return pgcatalog.TypeOf(a.Type) == pgcatalog.TypeOf(b.Type)
}

// formats is a list of format codes from a Bind: none if all are text, one for all, or one each.
type formats []int16

func (f formats) of(i int) int16 {
	if len(f) == 0 {
		return pgtype.TextFormatCode
	}
	return f[min(i, len(f)-1)]
}

func (f formats) check(n int, things string) error {
	if len(f) > 1 && len(f) != n {
		return violation("bind message has %d formats for %d %s", len(f), n, things)
	}
	for _, code := range f {
		if code != pgtype.TextFormatCode && code != pgtype.BinaryFormatCode {
			return sqlerr.New(sqlerr.InvalidParameterValue, "unsupported format code: %d", code)
		}
	}
	return nil
}

// rowDescription describes columns, or says that there are none.
func rowDescription(columns []types.Column, f formats) pgproto3.BackendMessage {
	if columns == nil {
		return &pgproto3.NoData{}
	}
	fields := make([]pgproto3.FieldDescription, len(columns))
	for i, c := range columns {
		wire := pgcatalog.TypeOf(c.Type)
		fields[i] = pgproto3.FieldDescription{
			Name: []byte(withoutNUL(c.Name)), DataTypeOID: wire.OID, DataTypeSize: wire.Size, TypeModifier: pgcatalog.Modifier(c.Type), Format: f.of(i),
		}
	}
	return &pgproto3.RowDescription{Fields: fields}
}

// appendDataRows appends a DataRow for each row, or until there is enough to flush, and returns for
// how many. It builds them in place, because pgproto3 and pgtype would copy and box every value.
func appendDataRows(dst []byte, columns []*batch.Vector, rows []int32, f formats) ([]byte, int) {
	for i, row := range rows {
		var length int
		dst, length = beginMessage(dst, 'D')
		if dst = endMessage(appendFields(dst, columns, row, f), length); len(dst) >= flushSize {
			return dst, i + 1
		}
	}
	return dst, len(rows)
}

// appendFields appends the number of a row's values and then each of them.
func appendFields(dst []byte, columns []*batch.Vector, row int32, f formats) []byte {
	dst = binary.BigEndian.AppendUint16(dst, uint16(len(columns)))
	for i, v := range columns {
		dst = appendField(dst, v.Get(row), f.of(i))
	}
	return dst
}

// appendField appends a value's length and then the value.
func appendField(dst []byte, v types.Value, format int16) []byte {
	dst = binary.BigEndian.AppendUint32(dst, nullLength)
	start := len(dst)
	switch {
	case v.Null:
		return dst
	case pgcatalog.SentAsJSON(v.Type):
		dst = types.AppendJSON(dst, v, types.ISOTimes)
	case format == pgtype.BinaryFormatCode:
		dst = appendBinary(dst, v)
	default:
		dst = types.AppendText(dst, v)
	}
	binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst
}

func appendBinary(dst []byte, v types.Value) []byte {
	order := binary.BigEndian
	switch v.Type.Kind {
	case types.Bool:
		return append(dst, byte(v.Int))
	case types.Int:
		return order.AppendUint32(dst, uint32(v.Int))
	case types.BigInt, types.Time:
		return order.AppendUint64(dst, uint64(v.Int))
	case types.Double:
		return order.AppendUint64(dst, math.Float64bits(v.Float))
	case types.Decimal:
		return appendNumeric(dst, v.Decimal, int(v.Type.Scale))
	case types.Date:
		return order.AppendUint32(dst, uint32(v.Int-epochDays))
	case types.Timestamp:
		return order.AppendUint64(dst, uint64(v.Int-epochDays*types.Day))
	case types.Interval:
		const months = 0
		dst = order.AppendUint64(dst, uint64(v.Int%types.Day))
		return order.AppendUint32(order.AppendUint32(dst, uint32(v.Int/types.Day)), months)
	case types.Array:
		return appendBinaryArray(dst, v)
	default:
		return append(dst, v.Str...)
	}
}

// appendNumeric appends PostgreSQL's binary numeric, which is 16-bit words: the number of digits,
// the weight of the first, the sign, the scale, and the digits, in base 10,000 with no zero at either end.
func appendNumeric(dst []byte, d types.Int128, scale int) []byte {
	const groupSize, negative = 4, 0x4000
	var buffer [types.MaxPrecision + 2*groupSize]byte
	text := types.AppendDecimal(buffer[:0], d.Abs(), 0)
	fraction := scale
	for ; fraction%groupSize != 0; fraction++ {
		text = append(text, '0')
	}
	groups := (len(text) + groupSize - 1) / groupSize
	weight, sign := groups-fraction/groupSize-1, 0
	digits := groups - (len(text)-len(bytes.TrimRight(text, "0")))/groupSize
	switch d.Sign() {
	case 0:
		digits, weight = 0, 0
	case -1:
		sign = negative
	}
	for _, word := range [...]int{digits, weight, sign, scale} {
		dst = binary.BigEndian.AppendUint16(dst, uint16(word))
	}
	for i := range digits {
		end := len(text) - (groups-1-i)*groupSize
		var digit uint16
		for _, c := range text[max(end-groupSize, 0):end] {
			digit = digit*10 + uint16(c-'0')
		}
		dst = binary.BigEndian.AppendUint16(dst, digit)
	}
	return dst
}
