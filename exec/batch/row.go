package batch

import (
	"encoding/binary"
	"math"

	"github.com/chronos-sql/chronos/sql/types"
)

// The row encoding is stored. Each value is a byte 0 for null, or a byte 1 and an
// integer, a double's bits, a decimal's high and low halves, or a string's length
// and bytes. Every number is a signed varint. Unlike a key, it keeps every bit and has no order.

// AppendRow appends the row encoding of one row of cols.
func AppendRow(dst []byte, cols []*Vector, row int32) []byte {
	for _, v := range cols {
		if v.Nulls.Has(row) {
			dst = append(dst, 0)
			continue
		}
		dst = append(dst, 1)
		switch v.Type.Layout() {
		case types.Ints:
			dst = binary.AppendVarint(dst, v.Ints[row])
		case types.Floats:
			dst = binary.AppendVarint(dst, int64(math.Float64bits(v.Floats[row])))
		case types.Decimals:
			dst = binary.AppendVarint(binary.AppendVarint(dst, v.Decimals[row].Hi), int64(v.Decimals[row].Lo))
		case types.Strings:
			dst = append(binary.AppendVarint(dst, int64(len(v.Strings[row]))), v.Strings[row]...)
		}
	}
	return dst
}

// DecodeRow sets one row of cols, which is not yet null, from the front of what
// AppendRow wrote, and returns the rest. Strings point into encoded.
func DecodeRow(encoded string, cols []*Vector, row int32) string {
	for _, v := range cols {
		if encoded[0] == 0 {
			v.Nulls.Add(row)
			encoded = encoded[1:]
			continue
		}
		var number int64
		number, encoded = takeVarint(encoded[1:])
		switch v.Type.Layout() {
		case types.Ints:
			v.Ints[row] = number
		case types.Floats:
			v.Floats[row] = math.Float64frombits(uint64(number))
		case types.Decimals:
			var low int64
			low, encoded = takeVarint(encoded)
			v.Decimals[row] = types.Int128{Hi: number, Lo: uint64(low)}
		case types.Strings:
			v.Strings[row], encoded = encoded[:number], encoded[number:]
		}
	}
	return encoded
}

func takeVarint(s string) (int64, string) {
	var zigzag uint64
	for i := 0; ; i++ {
		if zigzag |= uint64(s[i]&0x7f) << (7 * i & 63); s[i] < 0x80 {
			return int64(zigzag>>1) ^ -int64(zigzag&1), s[i+1:]
		}
	}
}

// SkipRow returns what DecodeRow would, and sets nothing.
func SkipRow(encoded string, cols []*Vector) string {
	for _, v := range cols {
		null := encoded[0] == 0
		if encoded = encoded[1:]; null {
			continue
		}
		var number int64
		switch number, encoded = takeVarint(encoded); v.Type.Layout() {
		case types.Decimals:
			_, encoded = takeVarint(encoded)
		case types.Strings:
			encoded = encoded[number:]
		default:
		}
	}
	return encoded
}
