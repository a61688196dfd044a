package agg

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"

	"github.com/chronos-sql/chronos/exec/batch"
)

// dyadic is digits × 2^exponent. Sums and products of finite doubles are exact
// in it, so taking one away leaves no trace. It grows with the range of their
// magnitudes, to at most 270 bytes for a sum and twice that for a sum of products.
//
// It is stored as the exponent, the sign, and the digits' magnitude as a string, big-endian.
type dyadic struct {
	digits   big.Int
	exponent int
}

// set makes d the finite x.
func (d *dyadic) set(x float64) *dyadic {
	fraction, exponent := math.Frexp(x)
	digits := int64(fraction * (1 << 53))
	zeros := bits.TrailingZeros64(uint64(digits))
	d.digits.SetInt64(digits >> zeros)
	d.exponent = exponent - 53 + zeros
	return d
}

// product makes d a × b.
func (d *dyadic) product(a, b *dyadic) *dyadic {
	d.digits.Mul(&a.digits, &b.digits)
	d.exponent = a.exponent + b.exponent
	return d
}

// add adds term to d or, if sign is negative, takes it away.
func (d *dyadic) add(term *dyadic, sign int64, scratch *big.Int) {
	switch {
	case term.digits.Sign() == 0:
		return
	case d.digits.Sign() == 0:
		d.exponent = term.exponent
	case term.exponent < d.exponent:
		d.digits.Lsh(&d.digits, uint(d.exponent-term.exponent))
		d.exponent = term.exponent
	}
	if scratch.Lsh(&term.digits, uint(term.exponent-d.exponent)); sign < 0 {
		scratch.Neg(scratch)
	}
	d.digits.Add(&d.digits, scratch)
}

// rounded returns d to 53 bits, as a double and a power of two that may be beyond a double's range.
func (d *dyadic) rounded(scratch *big.Int) (digits float64, exponent int) {
	dropped := max(d.digits.BitLen()-63, 0)
	top := scratch.Rsh(scratch.Abs(&d.digits), uint(dropped)).Int64()
	if int(d.digits.TrailingZeroBits()) < dropped {
		top |= 1 // so that what is just over a tie rounds up
	}
	return float64(top * int64(d.digits.Sign())), d.exponent + dropped
}

// over returns d / divisor.
func (d *dyadic) over(divisor float64, scratch *big.Int) float64 {
	digits, exponent := d.rounded(scratch)
	return math.Ldexp(digits/divisor, exponent)
}

func (d *dyadic) heap() int { return bits.UintSize / 8 * cap(d.digits.Bits()) }

func (d *dyadic) save(dst []byte) []byte {
	dst = binary.AppendVarint(binary.AppendVarint(dst, int64(d.exponent)), int64(d.digits.Sign()))
	size := (d.digits.BitLen() + 7) / 8
	dst = append(binary.AppendVarint(dst, int64(size)), make([]byte, size)...)
	d.digits.FillBytes(dst[len(dst)-size:])
	return dst
}

func (d *dyadic) load(src []byte) []byte {
	exponent, src := loadVarint(src)
	sign, src := loadVarint(src)
	magnitude, src := loadString(src)
	d.exponent = int(exponent)
	if d.digits.SetBytes(batch.BytesOf(magnitude)); sign < 0 {
		d.digits.Neg(&d.digits)
	}
	return src
}
