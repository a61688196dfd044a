package types

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
)

// Digits are read and written eight at a time, one in each byte of a word and the first of them lowest.

// wordOf returns the first eight bytes of text.
func wordOf(text string) uint64 { return binary.LittleEndian.Uint64([]byte(text[:8])) }

// EightDigits returns the number that has a digit, from 0 to 9, in each byte of w, the first of them lowest.
// It adds up neighbouring digits, then pairs, then fours.
func EightDigits(w uint64) uint64 {
	w = w * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	w = w * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return w * (10000<<32 + 1) >> 32
}

// digitsOf inverts EightDigits. It splits a number into fours, then pairs, then digits, dividing by multiplication.
func digitsOf(n uint32) uint64 {
	w := uint64(n/10000) | uint64(n%10000)<<32
	hundreds := w * 10486 >> 20 & 0x0000007f0000007f
	w = hundreds | (w-100*hundreds)<<16
	tens := w * 103 >> 10 & 0x000f000f000f000f
	return tens | (w-10*tens)<<8
}

// appendDigits appends the first count digits of a word. It may change the spare capacity of dst.
func appendDigits(dst []byte, w uint64, count int) []byte {
	return binary.LittleEndian.AppendUint64(dst, w|0x3030303030303030)[:len(dst)+count]
}

// appendPadded appends n with leading zeros up to width, and at least one digit.
func appendPadded(dst []byte, n uint64, width int) []byte {
	if n >= 1e8 || width > 8 {
		return appendDigits(appendPadded(dst, n/1e8, width-8), digitsOf(uint32(n%1e8)), 8)
	}
	w := digitsOf(uint32(n))
	zeros := min(bits.TrailingZeros64(w|1<<56)/8, 8-width)
	return appendDigits(dst, w>>(8*zeros&63), 8-zeros)
}

// AppendWhole appends an integer. It may change the spare capacity of dst.
func AppendWhole(dst []byte, n int64) []byte {
	if n < 0 {
		dst, n = append(dst, '-'), -n
	}
	return appendPadded(dst, uint64(n), 1)
}

// appendMillionths appends a point and a fraction, with no zeros at its end, unless it is zero.
func appendMillionths(dst []byte, n uint64) []byte {
	if n == 0 {
		return dst
	}
	w := digitsOf(uint32(n)) >> 16
	return appendDigits(append(dst, '.'), w, (bits.Len64(w)+7)/8)
}

// appendPositional appends the shortest form of a finite double that has no exponent.
func appendPositional(dst []byte, f float64) []byte {
	// No two numbers of up to 15 digits are read as the same double, so one that is read as this is its shortest form.
	size := math.Abs(f)
	millionths := int64(size*1e6 + 0.5)
	if size >= 1e9 || float64(millionths)/1e6 != size {
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	}
	if math.Signbit(f) {
		dst = append(dst, '-')
	}
	return appendMillionths(appendPadded(dst, uint64(millionths)/1e6, 1), uint64(millionths)%1e6)
}

// appendWithPoint is appendPositional with .0 after a whole number.
func appendWithPoint(dst []byte, f float64) []byte {
	if dst = appendPositional(dst, f); f == math.Trunc(f) {
		dst = append(dst, ".0"...)
	}
	return dst
}
