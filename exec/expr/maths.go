package expr

import (
	"bytes"
	"math"
	"math/big"
	"strconv"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

const radiansPerDegree = math.Pi / 180

func toRadians(degrees float64) float64 { return degrees * radiansPerDegree }

func toDegrees(radians float64) float64 { return radians / radiansPerDegree }

func cotangent(x float64) float64 { return 1 / math.Tan(x) }

// log10 is exact at powers of ten, where math.Log10 can fall just short.
func log10(x float64) float64 {
	estimate := math.Log10(x)
	if whole := math.Round(estimate); math.Abs(whole) < 400 && math.Pow10(int(whole)) == x {
		return whole + 0
	}
	return estimate
}

func logarithm(base, x float64) float64 {
	if base <= 0 || base == 1 {
		return math.NaN()
	}
	return math.Log(x) / math.Log(base)
}

func signOf[N int64 | float64](n N) int64 { return bit(n > 0) - bit(n < 0) }

func truncateFloatToInt(c *operands, f float64) (int64, error) { return nearestInt(c, math.Trunc(f)) }

// truncateFloat drops digits of the shortest decimal form, which is what the user wrote.
func truncateFloat(f float64, places int64) float64 {
	var room [32]byte
	text := strconv.AppendFloat(room[:0], f, 'e', -1, 64)
	digits, exponent, finite := bytes.Cut(text, []byte("e"))
	if !finite {
		return f
	}
	place, _ := strconv.Atoi(batch.View(exponent))
	for i, digit := range digits {
		if '0' <= digit && digit <= '9' {
			if int64(-place) > places {
				digits[i] = '0'
			}
			place--
		}
	}
	f, _ = strconv.ParseFloat(batch.View(text), 64)
	return f
}

func truncateInt(n, places int64) int64 {
	const mostDigits = 18
	if places < -mostDigits {
		return 0
	}
	unit, _ := types.PowerOfTen(int(-min(places, 0))).Int64()
	return n - n%unit
}

func truncateDecimal(c *operands, row int32) (types.Int128, error) {
	d, scale, places := c.args[0].Decimals[row], int64(c.scale(0)), c.intOr(1, row, 0)
	if places <= scale-types.MaxPrecision {
		return types.Int128{}, nil
	}
	unit := types.PowerOfTen(int(scale - min(places, scale)))
	dropped, err := types.RemainderDecimal(d, 0, unit, 0, widestInteger)
	if err != nil {
		return d, err
	}
	return types.RescaleDecimal(d.Sub(dropped), c.scale(0), c.out.Type)
}

var widestInteger = types.DecimalOf(types.MaxPrecision, 0)

func wholeQuotientType(args []*plan.Expr) types.Type {
	return fitDecimal(wholeDigits(args[0])+scaleOf(args[1]), 0)
}

// wholeQuotient divides exactly once the remainder is taken away.
func wholeQuotient(a types.Int128, aScale int, b types.Int128, bScale int, result types.Type) (types.Int128, error) {
	quotient, err := types.DivideDecimal(a, aScale, b, bScale, result)
	if err != nil {
		return quotient, err
	}
	// The quotient was rounded to the nearest. It went away from zero if its product exceeds the dividend.
	product, err := types.MultiplyDecimal(quotient, 0, b, bScale, types.DecimalOf(types.MaxPrecision, bScale))
	if err != nil {
		scaled := func(d types.Int128, by int) *big.Int { return new(big.Int).Mul(d.Big(), types.PowerOfTen(by).Big()) }
		quotient, _ = types.Int128FromBig(new(big.Int).Quo(scaled(a, bScale), scaled(b, aScale)))
	} else if types.CompareDecimal(product.Abs(), bScale, a.Abs(), aScale) > 0 {
		quotient = quotient.Sub(types.Int128From(int64(quotient.Sign())))
	}
	return quotient, nil
}

var errBadBuckets = sqlerr.New(sqlerr.InvalidWidthBucket,
	"width_bucket needs a number, two different finite bounds and a count above zero")

func widthBucket(c *operands, row int32) (int64, error) {
	x, low, high, count := c.args[0].Floats[row], c.args[1].Floats[row], c.args[2].Floats[row], c.int(3, row)
	if low > high {
		x, low, high = -x, -low, -high
	}
	switch {
	case count <= 0, math.IsNaN(x), !(low < high), math.IsInf(low, 0), math.IsInf(high, 0):
		return 0, errBadBuckets
	case count >= math.MaxInt32:
		return 0, rangeError(integer)
	case x < low:
		return 0, nil
	case x >= high:
		return count + 1, nil
	}
	// Halving first keeps the differences finite.
	return min(int64(float64(count)*((x/2-low/2)/(high/2-low/2))), count-1) + 1, nil
}

const (
	earthRadiusKm    = 6371
	earthRadiusMiles = 3959
)

var earthRadii = options[float64]{"unit", map[string]float64{
	"km": earthRadiusKm, "kilometer": earthRadiusKm, "kilometre": earthRadiusKm, "mi": earthRadiusMiles, "mile": earthRadiusMiles,
}}

// geoDistance uses the haversine formula.
func geoDistance(c *operands, row int32, radius float64) (float64, error) {
	lat1, lon1, lat2, lon2 := c.args[0].Floats[row], c.args[1].Floats[row], c.args[2].Floats[row], c.args[3].Floats[row]
	if math.Abs(lat1) > 90 || math.Abs(lat2) > 90 || math.Abs(lon1) > 180 || math.Abs(lon2) > 180 {
		return 0, invalidArgument("latitudes lie within ±90 and longitudes within ±180, unlike (%g, %g) or (%g, %g)", lat1, lon1, lat2, lon2)
	}
	north, east := math.Sin(toRadians(lat2-lat1)/2), math.Sin(toRadians(lon2-lon1)/2)
	haversine := north*north + east*east*math.Cos(toRadians(lat1))*math.Cos(toRadians(lat2))
	return 2 * radius * math.Asin(math.Sqrt(min(haversine, 1))), nil
}
