package types

import (
	"math/big"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// Decimal arithmetic takes each operand with its scale, and rounds the exact
// answer half away from zero to the result's. It works in 128 bits, and turns
// to math/big only when a step on the way is wider.

// ErrDivisionByZero is the failure of every exact division by zero.
var ErrDivisionByZero = sqlerr.New(sqlerr.DivisionByZero, "division by zero")

// RescaleDecimal converts a to the result's scale and checks its precision.
func RescaleDecimal(a Int128, aScale int, result Type) (Int128, error) {
	if aScale > int(result.Scale) {
		return DivideDecimal(a, aScale, Int128From(1), 0, result)
	}
	d, ok := a.shift(int(result.Scale) - aScale)
	return checkPrecision(d, ok, result)
}

// AddDecimal returns a+b.
func AddDecimal(a Int128, aScale int, b Int128, bScale int, result Type) (Int128, error) {
	scale := max(aScale, bScale)
	if x, y, ok := align(a, aScale, b, bScale); ok {
		if sum := x.Add(y); (x.Hi^sum.Hi)&(y.Hi^sum.Hi) >= 0 {
			return RescaleDecimal(sum, scale, result)
		}
	}
	sum := shiftBig(a.Big(), scale-aScale)
	return roundBig(sum.Add(sum, shiftBig(b.Big(), scale-bScale)), shiftBig(big.NewInt(1), scale), result)
}

// MultiplyDecimal returns a*b.
func MultiplyDecimal(a Int128, aScale int, b Int128, bScale int, result Type) (Int128, error) {
	if product, ok := a.checkedMul(b); ok {
		return RescaleDecimal(product, aScale+bScale, result)
	}
	product := a.Big()
	return roundBig(product.Mul(product, b.Big()), shiftBig(big.NewInt(1), aScale+bScale), result)
}

// DivideDecimal returns a/b.
func DivideDecimal(a Int128, aScale int, b Int128, bScale int, result Type) (Int128, error) {
	if b == (Int128{}) {
		return b, ErrDivisionByZero
	}
	x, y, ok := align(a.Abs(), aScale, b.Abs(), bScale+int(result.Scale))
	if !ok || y.Hi != 0 {
		return roundBig(shiftBig(a.Big(), bScale), shiftBig(b.Big(), aScale), result)
	}
	quotient, rest := x.divide(y.Lo)
	if rest >= y.Lo-rest {
		quotient = quotient.Add(Int128From(1))
	}
	return checkPrecision(quotient.negIf(a.Hi^b.Hi < 0), true, result)
}

// RemainderDecimal returns a%b, which has the sign of a.
func RemainderDecimal(a Int128, aScale int, b Int128, bScale int, result Type) (Int128, error) {
	if b == (Int128{}) {
		return b, ErrDivisionByZero
	}
	scale := max(aScale, bScale)
	if x, y, ok := align(a.Abs(), aScale, b.Abs(), bScale); ok && y.Hi == 0 {
		_, rest := x.divide(y.Lo)
		return RescaleDecimal(Int128{Lo: rest}.negIf(a.Hi < 0), scale, result)
	}
	rest := shiftBig(a.Big(), scale-aScale)
	return roundBig(rest.Rem(rest, shiftBig(b.Big(), scale-bScale)), shiftBig(big.NewInt(1), scale), result)
}

// RoundDecimal rounds a to the given places after the point, which may be negative.
func RoundDecimal(a Int128, aScale, places int, result Type) (Int128, error) {
	if places >= aScale {
		return RescaleDecimal(a, aScale, result)
	}
	places = max(places, -MaxPrecision-1)
	units, err := RescaleDecimal(a, aScale-places, DecimalOf(MaxPrecision, 0))
	if err != nil {
		return units, err
	}
	return RescaleDecimal(units, places, result)
}

// CompareDecimal orders two decimals of any scales.
func CompareDecimal(a Int128, aScale int, b Int128, bScale int) int {
	x, y, ok := align(a, aScale, b, bScale)
	switch {
	case ok:
		return x.Cmp(y)
	case aScale < bScale: // whichever overflowed has the greater magnitude
		return a.Sign()
	default:
		return -b.Sign()
	}
}

// align brings two decimals to the greater of their scales, if they fit.
func align(a Int128, aScale int, b Int128, bScale int) (x, y Int128, ok bool) {
	if aScale < bScale {
		a, ok = a.shift(bScale - aScale)
	} else {
		b, ok = b.shift(aScale - bScale)
	}
	return a, b, ok
}

// shiftBig multiplies n by 10^digits in place.
func shiftBig(n *big.Int, digits int) *big.Int {
	for ; digits > 0; digits -= MaxPrecision {
		n.Mul(n, powersOfTen[min(digits, MaxPrecision)].Big())
	}
	return n
}

// roundBig returns the fraction top/bottom as a decimal. It overwrites top.
func roundBig(top, bottom *big.Int, result Type) (Int128, error) {
	away := big.NewInt(int64(top.Sign() * bottom.Sign()))
	quotient, rest := top.QuoRem(shiftBig(top, int(result.Scale)), bottom, new(big.Int))
	if rest.Lsh(rest, 1).CmpAbs(bottom) >= 0 {
		quotient.Add(quotient, away)
	}
	d, ok := Int128FromBig(quotient)
	return checkPrecision(d, ok, result)
}

func checkPrecision(d Int128, ok bool, t Type) (Int128, error) {
	if ok && d.Fits(int(t.Precision)) {
		return d, nil
	}
	return Int128{}, decimalOverflow(t)
}

func decimalOverflow(t Type) error {
	return sqlerr.New(sqlerr.NumericOutOfRange, "numeric field overflow: %s holds %d digits before the point", t, t.Precision-t.Scale)
}
