package types

import (
	"bytes"
	"math"
	"slices"
	"strconv"
)

// AppendJavaDouble appends a double as ksqlDB does: 1.0, 0.001 or 1.0E7.
func AppendJavaDouble(dst []byte, f float64) []byte {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return appendDouble(dst, f)
	}
	if size := math.Abs(f); size == 0 || 1e-3 <= size && size < 1e7 {
		return appendWithPoint(dst, f)
	}
	var room [32]byte
	digits, exponent, _ := bytes.Cut(strconv.AppendFloat(room[:0], f, 'E', -1, 64), []byte("E"))
	if dst = append(dst, digits...); !slices.Contains(digits, '.') {
		dst = append(dst, ".0"...)
	}
	if dst = append(dst, 'E'); exponent[0] == '-' {
		dst = append(dst, '-')
	}
	return append(dst, bytes.TrimLeft(exponent[1:], "0")...)
}
