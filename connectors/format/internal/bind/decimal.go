package bind

import (
	"encoding/binary"

	"github.com/chronos-sql/chronos/sql/types"
)

// DecimalType returns the nearest type to a schema's decimal, which may claim more digits than SQL has.
func DecimalType(precision, scale int) types.Type {
	scale = min(max(scale, 0), types.MaxPrecision)
	return types.DecimalOf(min(max(precision, scale, 1), types.MaxPrecision), scale)
}

// ReadDecimal reads big-endian two's-complement digits of the given scale as a value of type t.
func ReadDecimal(digits []byte, scale int, t types.Type) (types.Int128, error) {
	var d types.Int128
	if len(digits) > 0 && digits[0] >= 0x80 {
		d = types.Int128From(-1)
	}
	for _, b := range digits {
		if top := d.Hi >> 55; top != 0 && top != -1 {
			return d, ErrOutOfRange
		}
		d = types.Int128{Hi: d.Hi<<8 | int64(d.Lo>>56), Lo: d.Lo<<8 | uint64(b)}
	}
	if !d.Fits(types.MaxPrecision) || scale < -types.MaxPrecision || scale > types.MaxPrecision {
		return d, ErrOutOfRange
	}
	if scale < 0 {
		return types.MultiplyDecimal(d, 0, types.PowerOfTen(-scale), 0, t)
	}
	return types.RescaleDecimal(d, scale, t)
}

// DecimalBytes returns the shortest form of d that ReadDecimal reads, at the end of room.
func DecimalBytes(room *[16]byte, d types.Int128) []byte {
	binary.BigEndian.PutUint64(room[:], uint64(d.Hi))
	binary.BigEndian.PutUint64(room[8:], d.Lo)
	digits := room[:]
	for len(digits) > 1 && int8(digits[0]) == int8(digits[1])>>7 {
		digits = digits[1:]
	}
	return digits
}
