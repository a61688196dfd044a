package types

import (
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
)

func randomDecimalType(random *rand.Rand) Type {
	precision := min(1+random.IntN(2*MaxPrecision), MaxPrecision)
	return DecimalOf(precision, random.IntN(precision+1))
}

// randomDecimal favours the digits that carry and tie.
func randomDecimal(random *rand.Rand) (d Int128, scale int, exact *big.Rat) {
	alphabet := []string{"0123456789", "9", "05"}[random.IntN(3)]
	digits := []byte{"+-"[random.IntN(2)]}
	for range 1 + random.IntN(MaxPrecision) {
		digits = append(digits, alphabet[random.IntN(len(alphabet))])
	}
	n, _ := new(big.Int).SetString(string(digits), 10)
	d, _ = Int128FromBig(n)
	scale = random.IntN(1 + random.IntN(MaxPrecision+1))
	return d, scale, new(big.Rat).SetFrac(n, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil))
}

func TestDecimalsAgreeWithExactFractions(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 20_000 {
		a, aScale, x := randomDecimal(random)
		b, bScale, y := randomDecimal(random)
		result := randomDecimalType(random)
		check := func(name string, exact *big.Rat) func(Int128, error) {
			return func(d Int128, err error) {
				want := exact.FloatString(int(result.Scale))
				digits := len(strings.TrimLeft(strings.Replace(want, ".", "", 1), "-0"))
				if digits == 0 {
					want = strings.TrimPrefix(want, "-")
				}
				got := string(AppendDecimal(nil, d, int(result.Scale)))
				if fits := digits <= int(result.Precision); fits != (err == nil) || fits && got != want {
					t.Fatalf("%s of %s and %s as %s: got %s, %v; want %s", name, x, y, result, got, err, want)
				}
			}
		}
		check("rescale", x)(RescaleDecimal(a, aScale, result))
		check("parse", x)(ParseDecimal(x.FloatString(aScale), result))
		check("sum", new(big.Rat).Add(x, y))(AddDecimal(a, aScale, b, bScale, result))
		check("product", new(big.Rat).Mul(x, y))(MultiplyDecimal(a, aScale, b, bScale, result))
		if y.Sign() != 0 {
			quotient := new(big.Rat).Quo(x, y)
			check("quotient", quotient)(DivideDecimal(a, aScale, b, bScale, result))
			whole := new(big.Rat).SetInt(new(big.Int).Quo(quotient.Num(), quotient.Denom()))
			check("remainder", whole.Sub(x, whole.Mul(whole, y)))(RemainderDecimal(a, aScale, b, bScale, result))
		}
		if got := CompareDecimal(a, aScale, b, bScale); got != x.Cmp(y) {
			t.Fatalf("%s and %s compare as %d", x, y, got)
		}
		if want, _ := x.Float64(); a.Float64(aScale) != want {
			t.Fatalf("%s as a double: got %v, want %v", x, a.Float64(aScale), want)
		}
	}
}
