package types

import (
	"cmp"
	"encoding/binary"
	"math/big"
	"math/bits"
	"strconv"
)

// maxInt64Digits is the most decimal digits that always fit an int64.
const maxInt64Digits = 18

var powersOfTen = func() (powers [MaxPrecision + 1]Int128) {
	powers[0] = Int128From(1)
	for i := 1; i < len(powers); i++ {
		powers[i] = powers[i-1].Mul(Int128From(10))
	}
	return powers
}()

// PowerOfTen returns 10^n, for n from 0 to MaxPrecision.
func PowerOfTen(n int) Int128 { return powersOfTen[n] }

// Int128From widens n.
func Int128From(n int64) Int128 { return Int128{Hi: n >> 63, Lo: uint64(n)} }

// Int128FromBig narrows n, if its magnitude is below 2^127.
func Int128FromBig(n *big.Int) (Int128, bool) {
	if n.BitLen() > 127 {
		return Int128{}, false
	}
	var raw [16]byte
	n.FillBytes(raw[:])
	d := Int128{Hi: int64(binary.BigEndian.Uint64(raw[:8])), Lo: binary.BigEndian.Uint64(raw[8:])}
	return d.negIf(n.Sign() < 0), true
}

// Int64 narrows a, if it fits.
func (a Int128) Int64() (int64, bool) { return int64(a.Lo), a.Hi == int64(a.Lo)>>63 }

// Big returns a as a new big integer.
func (a Int128) Big() *big.Int {
	n := big.NewInt(a.Hi)
	return n.Add(n.Lsh(n, 64), new(big.Int).SetUint64(a.Lo))
}

// Add returns a+b, wrapping on overflow.
func (a Int128) Add(b Int128) Int128 {
	lo, carry := bits.Add64(a.Lo, b.Lo, 0)
	return Int128{Hi: a.Hi + b.Hi + int64(carry), Lo: lo}
}

// Sub returns a-b, wrapping on overflow.
func (a Int128) Sub(b Int128) Int128 {
	lo, borrow := bits.Sub64(a.Lo, b.Lo, 0)
	return Int128{Hi: a.Hi - b.Hi - int64(borrow), Lo: lo}
}

// Mul returns a*b, wrapping on overflow.
func (a Int128) Mul(b Int128) Int128 {
	hi, lo := bits.Mul64(a.Lo, b.Lo)
	return Int128{Hi: int64(hi) + a.Hi*int64(b.Lo) + int64(a.Lo)*b.Hi, Lo: lo}
}

// Neg returns -a.
func (a Int128) Neg() Int128 { return Int128{}.Sub(a) }

// Abs returns the magnitude of a.
func (a Int128) Abs() Int128 { return a.negIf(a.Hi < 0) }

func (a Int128) negIf(negate bool) Int128 {
	if negate {
		return a.Neg()
	}
	return a
}

// Cmp returns -1, 0 or 1 as a is below, equal to or above b.
func (a Int128) Cmp(b Int128) int {
	if a.Hi != b.Hi {
		return cmp.Compare(a.Hi, b.Hi)
	}
	return cmp.Compare(a.Lo, b.Lo)
}

// Sign returns -1, 0 or 1.
func (a Int128) Sign() int { return a.Cmp(Int128{}) }

// Fits reports whether a has at most precision digits.
func (a Int128) Fits(precision int) bool {
	a, limit := a.Abs(), powersOfTen[precision]
	return uint64(a.Hi) < uint64(limit.Hi) || a.Hi == limit.Hi && a.Lo < limit.Lo
}

// Float64 returns the double nearest to a/10^scale.
func (a Int128) Float64(scale int) float64 {
	if n, ok := a.Int64(); ok && -1<<53 <= n && n <= 1<<53 && scale <= maxInt64Digits {
		// Both are exact, so the division rounds just once.
		return float64(n) / float64(powersOfTen[scale].Lo)
	}
	var room [MaxPrecision + 4]byte
	f, _ := strconv.ParseFloat(string(AppendDecimal(room[:0], a, scale)), 64)
	return f
}

// checkedMul returns a*b, if its magnitude is below 2^127.
func (a Int128) checkedMul(b Int128) (Int128, bool) {
	wide, narrow := a.Abs(), b.Abs()
	if narrow.Hi != 0 {
		wide, narrow = narrow, wide
	}
	carry, lo := bits.Mul64(wide.Lo, narrow.Lo)
	spill, hi := bits.Mul64(uint64(wide.Hi), narrow.Lo)
	hi, over := bits.Add64(hi, carry, 0)
	product := Int128{Hi: int64(hi), Lo: lo}
	return product.negIf(a.Hi^b.Hi < 0), narrow.Hi == 0 && spill|over|hi>>63 == 0
}

// shift returns a*10^digits, if its magnitude is below 2^127.
func (a Int128) shift(digits int) (Int128, bool) {
	switch {
	case digits == 0:
		return a, true
	case digits > MaxPrecision:
		return a, a == Int128{}
	}
	return a.checkedMul(powersOfTen[digits])
}

// divide treats a as unsigned and returns its quotient and remainder.
func (a Int128) divide(by uint64) (Int128, uint64) {
	if a.Hi == 0 {
		return Int128{Lo: a.Lo / by}, a.Lo % by
	}
	lo, rest := bits.Div64(uint64(a.Hi)%by, a.Lo, by)
	return Int128{Hi: int64(uint64(a.Hi) / by), Lo: lo}, rest
}
