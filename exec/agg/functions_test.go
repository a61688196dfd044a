package agg

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

func aggregate(t *testing.T, u usage, records ...record) types.Value {
	t.Helper()
	s := NewSet(bindAll(t, u))
	feed(t, s, records...)
	return results(t, s, 0)[0]
}

func TestBindRefuses(t *testing.T) {
	x, text := expr.Column(0, double), expr.Column(1, varchar)
	number := func(p float64) *plan.Expr { return expr.Const(doubleValue(p)) }
	for _, c := range []struct {
		name string
		args []*plan.Expr
		code sqlerr.Code
	}{
		{"", []*plan.Expr{x}, sqlerr.UndefinedFunction},
		{"sum", nil, sqlerr.UndefinedFunction},
		{"median", []*plan.Expr{text}, sqlerr.UndefinedFunction},
		{"bool_or", []*plan.Expr{x}, sqlerr.UndefinedFunction},
		{"latest", []*plan.Expr{x, x}, sqlerr.UndefinedFunction},
		{"percentile_cont", []*plan.Expr{x}, sqlerr.UndefinedFunction},
		{"percentile_cont", []*plan.Expr{x, number(0.5), number(1)}, sqlerr.UndefinedFunction},
		{"percentile_cont", []*plan.Expr{x, x}, sqlerr.InvalidParameterValue},
		{"percentile_cont", []*plan.Expr{x, text}, sqlerr.DatatypeMismatch},
		{"percentile_disc", []*plan.Expr{x, number(95)}, sqlerr.NumericOutOfRange},
		{"percentile_disc", []*plan.Expr{x, number(-0.1)}, sqlerr.NumericOutOfRange},
		{"approx_percentile", []*plan.Expr{x, number(math.NaN())}, sqlerr.NumericOutOfRange},
	} {
		if _, err := Bind(c.name, c.args, false); err == nil || sqlerr.From(err).Code != c.code {
			t.Errorf("%s of %d arguments: got %v, want code %s", c.name, len(c.args), err, c.code)
		}
	}
}

func TestSynonymsBindAsTheirFunction(t *testing.T) {
	for _, c := range []struct {
		usage
		want string
	}{
		{usage{name: "VARIANCE", arg: bigint}, "var_samp"},
		{usage{name: "stddev", arg: double}, "stddev_samp"},
		{usage{name: "every", arg: types.Of(types.Bool)}, "bool_and"},
		{usage{name: "count_distinct", arg: varchar}, "approx_count_distinct"},
	} {
		if got := bindAll(t, c.usage)[0].Func; got != c.want {
			t.Errorf("%s binds as %s, want %s", c.name, got, c.want)
		}
	}
	if !slices.ContainsFunc(Functions(), func(d expr.Doc) bool { return d.Signature == "stddev(number)" }) {
		t.Error("synonyms are not listed")
	}
}

func TestNullFractionGivesNull(t *testing.T) {
	call, err := Bind("percentile_cont", []*plan.Expr{expr.Column(0, double), expr.Const(types.NullOf(types.Type{}))}, false)
	if err != nil {
		t.Fatal(err)
	}
	s := NewSet([]plan.AggregateCall{call})
	feed(t, s, record{value: doubleValue(1)})
	if got := results(t, s, 0)[0]; !got.Null {
		t.Errorf("got %v", got)
	}
}

func TestOverflowingSumFailsItsRow(t *testing.T) {
	widest := types.DecimalOf(types.MaxPrecision, 0)
	for _, value := range []types.Value{
		types.IntValue(types.Interval, math.MaxInt64),
		{Type: widest, Decimal: types.PowerOfTen(types.MaxPrecision).Sub(types.Int128From(1))},
	} {
		s := NewSet(bindAll(t, usage{name: "sum", arg: value.Type}))
		feed(t, s, record{value: value})
		// Four of the decimals wrap round to a total that would fit.
		for n := 2; n <= 5; n++ {
			feed(t, s, record{value: value})
			var failed expr.Failures
			if s.Result(batch.All(1), batch.All(1), outputs(s), &failed); !failed.Rows.Has(0) {
				t.Errorf("the sum of %d times %v did not fail", n, value)
			}
		}
	}
}

func TestVarianceKeepsItsDigitsFarFromZero(t *testing.T) {
	s := NewSet(bindAll(t, usage{name: "var_pop", arg: double}))
	records := doubles(3000, func(i int) float64 { return 1e12 + float64(i%3) })
	for i := range records {
		records[i].group = int32(i % 7)
	}
	feed(t, s, records...)
	s.Merge(make([]int32, 6), s, batch.All(7)[1:])
	if got := results(t, s, 0)[0]; !agrees(got, doubleValue(2.0/3), 1e-4) {
		t.Errorf("got %v, want 2/3", got)
	}
}

func TestMedianOfTheWidestIntervals(t *testing.T) {
	ends := []record{{value: types.IntValue(types.Interval, math.MinInt64)}, {value: types.IntValue(types.Interval, math.MaxInt64)}}
	if got := aggregate(t, usage{name: "median", arg: interval}, ends...); got.Int != 0 {
		t.Errorf("got %v", got)
	}
}

func TestByOffsetAcrossPartitions(t *testing.T) {
	s := NewSet(bindAll(t, usage{name: "earliest_by_offset", arg: double}, usage{name: "latest_by_offset", arg: double}))
	// Time runs backwards in the busy partition, and is ignored there.
	feed(t, s, record{0, doubleValue(1), 50, "busy", 1000}, record{0, doubleValue(2), 40, "busy", 1001})
	if got := results(t, s, 0); got[0].Float != 1 || got[1].Float != 2 {
		t.Errorf("in one partition, got %v", got)
	}
	feed(t, s, record{0, doubleValue(3), 60, "quiet", 0})
	if got := results(t, s, 0); got[0].Float != 1 || got[1].Float != 3 {
		t.Errorf("with a later row at a lower offset, got %v", got)
	}
}

// scattered aggregates shuffled records in several groups, and brings those together through their stored form.
func scattered(t *testing.T, r *rand.Rand, usages []usage, records []record) []types.Value {
	t.Helper()
	s, groups := NewSet(bindAll(t, usages...)), 1+r.IntN(20)
	s.Grow(groups)
	r.Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
	for i := range records {
		records[i].group = r.Int32N(1 + r.Int32N(int32(groups)))
	}
	feed(t, s, records...)
	whole := NewSet(s.calls)
	whole.Grow(1)
	for _, group := range r.Perm(groups) {
		whole.Load(s.Save(nil, int32(group)), 0)
	}
	return results(t, whole, 0)
}

func TestPercentilesOfManyValuesInAnyOrder(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	special := []float64{0, math.Copysign(0, -1), math.NaN(), math.Inf(1), math.Inf(-1), 1e308, -1e-307}
	for shape, value := range map[string]func(i int) float64{
		"rising":    func(i int) float64 { return float64(i) },
		"falling":   func(i int) float64 { return float64(1000 - i) },
		"constant":  func(int) float64 { return 7 },
		"special":   func(i int) float64 { return special[i%len(special)] },
		"latencies": func(i int) float64 { return math.Exp(5 + 3*math.Sin(float64(i))) },
		"vast":      func(i int) float64 { return float64(i%2*2-1) * math.Pow(10, 307*math.Sin(float64(i))) },
	} {
		var usages []usage
		for i, fraction := range []float64{0, 0.001, 0.1, 0.2, 0.4, 0.5, 0.65, 0.8, 0.95, 0.999, 1} {
			for _, name := range []string{"approx_percentile", "percentile_cont", "percentile_disc"} {
				usages = append(usages, usage{name: name, arg: double, quantile: quantile{fraction, i%3 == 1}})
			}
		}
		records := doubles(3000, value)
		s := NewSet(bindAll(t, usages...))
		feed(t, s, records...)
		again := scattered(t, r, usages, records)
		for i, got := range results(t, s, 0) {
			u := usages[i]
			if want := u.reference(double, records); !agrees(got, want, u.tolerance()) || !agrees(again[i], got, 0) {
				t.Errorf("%s: %v = %v, or %v in another order, want %v", shape, u, got, again[i], want)
			}
		}
	}
}

func TestSketchesStaySmall(t *testing.T) {
	for name, limit := range map[string]int64{"approx_percentile": 9 << 10, "approx_count_distinct": 17 << 10} {
		s := NewSet(bindAll(t, usage{name: name, arg: double}))
		if feed(t, s, doubles(3, func(i int) float64 { return math.Pow(10, float64(i)) })...); s.Bytes() > 150 {
			t.Errorf("%s takes %d bytes for three values", name, s.Bytes())
		}
		if feed(t, s, doubles(100_000, func(i int) float64 { return 1 + float64(i)/100 })...); s.Bytes() > limit {
			t.Errorf("%s takes %d bytes", name, s.Bytes())
		}
	}
}

func TestApproxCountDistinctKeepsItsStandardError(t *testing.T) {
	const trials, standardError = 30, 0.0081
	r := rand.New(rand.NewPCG(5, 6))
	var sketches [trials]cardinality
	added := 0
	for _, n := range []int{maxListed + 1, 5000, 20_000, 45_000, 100_000, 500_000} {
		var bias, squares float64
		for i := range sketches {
			for range n - added {
				sketches[i].add(r.Uint64())
			}
			miss := float64(sketches[i].count())/float64(n) - 1
			bias, squares = bias+miss/trials, squares+miss*miss/trials
		}
		if added = n; math.Abs(bias) > standardError/2 || math.Sqrt(squares) > 1.3*standardError {
			t.Errorf("at %d values the bias is %.4f and the error %.4f", n, bias, math.Sqrt(squares))
		}
	}
}

func TestApproxCountDistinctInAnyOrder(t *testing.T) {
	r, u := rand.New(rand.NewPCG(7, 8)), usage{name: "approx_count_distinct", arg: double}
	for _, n := range []int{maxListed - 1, maxListed, maxListed + 1, 3000, 30_000} {
		records := doubles(2*n, func(i int) float64 { return float64(i % n) })
		got := aggregate(t, u, records...).Int
		if miss := math.Abs(float64(got)/float64(n) - 1); miss > 0.025 || (n <= maxListed && miss > 0) {
			t.Errorf("%d values count as %d", n, got)
		}
		for range 3 {
			if again := scattered(t, r, []usage{u}, records)[0].Int; again != got {
				t.Errorf("%d values count as %d, and as %d in another order", n, got, again)
			}
		}
	}
}
