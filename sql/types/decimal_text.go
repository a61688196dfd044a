package types

import (
	"slices"
	"strconv"
	"strings"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// numeral is a number's text taken apart. Its value is the digits of whole
// and then fraction, with the point after the first point of them.
type numeral struct {
	negative        bool
	whole, fraction string
	point           int
}

func scanNumeral(text string) (n numeral, ok bool) {
	s := scanner(strings.TrimSpace(text))
	n.negative = s.sign()
	n.whole = s.digits()
	if s.skip('.') {
		n.fraction = s.digits()
	}
	ok = n.whole != "" || n.fraction != ""
	n.point = len(n.whole)
	if s.skip('e') || s.skip('E') {
		exponent, err := strconv.ParseInt(string(s), 10, 30)
		n.point += int(exponent)
		return n, ok && err == nil
	}
	return n, ok && s == ""
}

func (n *numeral) len() int { return len(n.whole) + len(n.fraction) }

// digit returns the digit at i, with zeros beyond both ends.
func (n *numeral) digit(i int) int64 {
	switch {
	case i < 0 || i >= n.len():
		return 0
	case i < len(n.whole):
		return int64(n.whole[i] - '0')
	default:
		return int64(n.fraction[i-len(n.whole)] - '0')
	}
}

// leadingZeros counts the digits before the first that is not zero.
func (n *numeral) leadingZeros() (count int) {
	for count < n.len() && n.digit(count) == 0 {
		count++
	}
	return count
}

// ParseDecimal reads a number, with or without an exponent, as a value of
// type t. It rounds half away from zero.
func ParseDecimal(text string, t Type) (Int128, error) {
	n, ok := scanNumeral(text)
	if !ok {
		return Int128{}, invalidText(t, text)
	}
	at, end := n.leadingZeros(), n.point+int(t.Scale)
	if at == n.len() {
		return Int128{}, nil
	}
	if end-at > int(t.Precision) {
		return Int128{}, outOfRange(t, text)
	}
	var d Int128
	for at < end {
		width := min(end-at, maxInt64Digits)
		var chunk int64
		for i := range width {
			chunk = chunk*10 + n.digit(at+i)
		}
		d, at = d.Mul(powersOfTen[width]).Add(Int128From(chunk)), at+width
	}
	if n.digit(end) >= 5 {
		if d = d.Add(Int128From(1)); !d.Fits(int(t.Precision)) {
			return Int128{}, outOfRange(t, text)
		}
	}
	return d.negIf(n.negative), nil
}

// DecimalTypeOf returns the narrowest type that holds a number as it is
// written, less any digits after the point for which there is no room.
func DecimalTypeOf(text string) (Type, error) {
	n, ok := scanNumeral(text)
	if !ok {
		return Type{}, invalidText(Of(Decimal), text)
	}
	whole := 0
	if zeros := n.leadingZeros(); zeros < n.len() {
		whole = max(n.point-zeros, 0)
	}
	if whole > MaxPrecision {
		return Type{}, outOfRange(Of(Decimal), text).WithHint("A DECIMAL holds %d digits. Use DOUBLE for larger numbers.", MaxPrecision)
	}
	scale := min(max(n.len()-n.point, 0), MaxPrecision-whole)
	return DecimalOf(max(whole+scale, 1), scale), nil
}

// AppendDecimal appends d with exactly scale digits after the point.
func AppendDecimal(dst []byte, d Int128, scale int) []byte {
	if d.Hi < 0 {
		dst = append(dst, '-')
	}
	const lowDigits, lowUnit = 19, 1e19
	if high, low := d.Abs().divide(lowUnit); high.Lo == 0 {
		dst = appendPadded(dst, low, scale+1)
	} else {
		dst = appendPadded(appendPadded(dst, high.Lo, scale+1-lowDigits), low, lowDigits)
	}
	if scale == 0 {
		return dst
	}
	return slices.Insert(dst, len(dst)-scale, '.')
}

func outOfRange(t Type, text string) *sqlerr.Error {
	return sqlerr.New(sqlerr.NumericOutOfRange, "value %s is out of range for type %s", quote(text), t)
}
