package agg

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

var (
	double   = types.Of(types.Double)
	bigint   = types.Of(types.BigInt)
	varchar  = types.Of(types.String)
	interval = types.Of(types.Interval)
	argTypes = []types.Type{
		types.Of(types.Bool), types.Of(types.Int), bigint, double, types.DecimalOf(12, 2), varchar, types.Of(types.Timestamp), interval,
		types.ArrayOf(bigint),
	}
)

// record is one input row.
type record struct {
	group     int32
	value     types.Value
	time      int64
	partition string
	position  int64
}

// usage is one way to call a function.
type usage struct {
	name     string
	arg      types.Type
	distinct bool
	quantile
	// more holds the arguments after the first.
	more       []*plan.Expr
	retracting bool
}

func doubleValue(x float64) types.Value { return types.Value{Type: double, Float: x} }

func (u usage) String() string {
	return fmt.Sprintf("%s(%s) distinct=%t at %v", u.name, u.arg, u.distinct, u.quantile)
}

func (u usage) bind() (plan.AggregateCall, error) {
	args := []*plan.Expr{expr.Column(0, u.arg)}
	if lookup(u.name).tail == fractionTail {
		args = append(args, expr.Const(doubleValue(u.fraction)))
	}
	if u.descending {
		args = append(args, expr.Const(types.IntValue(types.Bool, 1)))
	}
	call, err := Bind(u.name, append(args, u.more...), u.distinct)
	if u.retracting && err == nil {
		call = Retracting(call)
	}
	return call, err
}

func bindAll(t testing.TB, usages ...usage) (calls []plan.AggregateCall) {
	t.Helper()
	for _, u := range usages {
		call, err := u.bind()
		if err != nil {
			t.Fatal(err)
		}
		calls = append(calls, call)
	}
	return calls
}

// usagesOf lists the calls of every function that takes arg.
func usagesOf(arg types.Type) (list []usage) {
	for _, f := range functions {
		quantiles := []quantile{{}}
		if f.tail == fractionTail {
			quantiles = []quantile{{0, false}, {0.3, false}, {0.5, true}, {0.95, false}, {0.9, true}, {1, false}}
		}
		for _, q := range quantiles {
			for _, more := range tailsOf(&f, arg) {
				for _, distinct := range []bool{false, true} {
					u := usage{name: f.Name, arg: arg, distinct: distinct, quantile: q, more: more}
					if _, err := u.bind(); err == nil {
						list = append(list, u)
					}
				}
			}
		}
	}
	return list
}

func randomValue(r *rand.Rand, t types.Type, spread int64) types.Value {
	if r.IntN(8) == 0 {
		return types.NullOf(t)
	}
	v, n := types.Value{Type: t}, r.Int64N(spread)-spread/3
	switch t.Kind {
	case types.Bool:
		v.Int = min(n&15, 1) ^ spread&1
	case types.Double:
		if v.Float = float64(n) / 8; r.IntN(400) == 0 {
			v.Float = []float64{math.NaN(), math.Inf(1), math.Inf(-1)}[r.IntN(3)]
		}
	case types.Decimal:
		v.Decimal = types.Int128From(n)
	case types.Array:
		v.Str = strings.Repeat(string(types.AppendIntElement(nil, n)), int(n&3)) + strings.Repeat(string(types.NullElement), int(n&1))
	case types.String:
		v.Str = strings.Repeat(fmt.Sprint(n), int(n&3))
	default:
		v.Int = n
	}
	return v
}

// randomRecords come from one partition, or from none that is known.
func randomRecords(r *rand.Rand, t types.Type, groups int) []record {
	records := make([]record, r.IntN(40))
	spread, partition := []int64{3, 40, 100_001}[r.IntN(3)], []string{"", "0", "1", "2"}[r.IntN(4)]
	for i := range records {
		records[i] = record{r.Int32N(int32(groups)), randomValue(r, t, spread), r.Int64N(20) - 10, partition, r.Int64N(50)}
		if r.IntN(5) == 0 {
			records[i].time = batch.NoTime
		}
		if partition == "" {
			records[i].position = 0
		}
	}
	return records
}

// arguments evaluates the calls' arguments over records of one partition.
func arguments(t testing.TB, calls []plan.AggregateCall, records []record) (b *batch.Batch, groups []int32, args []*batch.Vector) {
	t.Helper()
	b = batch.New([]types.Type{records[0].value.Type})
	for i, r := range records {
		b.AppendValues(r.value)
		b.Time[i], groups = r.time, append(groups, r.group)
		if r.partition != "" {
			b.Origin.Partition, b.Origin.Positions = r.partition, append(b.Origin.Positions, r.position)
		}
	}
	for _, call := range calls {
		for _, arg := range call.Args {
			program, err := expr.Compile(arg, nil)
			if err != nil {
				t.Fatal(err)
			}
			args = append(args, program.Eval(b, b.Sel, &expr.Failures{}))
		}
	}
	return b, groups, args
}

// feed adds records of one partition, and then overwrites the strings that it lent.
func feed(t testing.TB, s *Set, records ...record) {
	t.Helper()
	lend(t, s, s.Add, records)
}

func lend(t testing.TB, s *Set, change func(groups, rows []int32, args []*batch.Vector), records []record) {
	t.Helper()
	for some := range slices.Chunk(records, batch.DefaultRows) {
		b, groups, args := arguments(t, s.calls, some)
		s.Grow(int(slices.Max(groups)) + 1)
		change(groups, b.Sel, args)
		for _, lent := range b.Cols[0].Strings {
			clear(batch.BytesOf(lent))
		}
	}
}

func outputs(s *Set) (out []*batch.Vector) {
	for _, call := range s.calls {
		v := batch.NewVector(call.Type)
		v.Reset(1)
		out = append(out, v)
	}
	return out
}

func results(t testing.TB, s *Set, group int32) (values []types.Value) {
	t.Helper()
	var failed expr.Failures
	out := outputs(s)
	if s.Result([]int32{group}, batch.All(1), out, &failed); len(failed.List) > 0 {
		t.Fatal(failed.List[0].Err)
	}
	for _, v := range out {
		values = append(values, v.Get(0))
	}
	return values
}

func compareValues(a, b types.Value) int {
	return cmp.Or(cmp.Compare(a.Int, b.Int), cmp.Compare(types.OrderedBits(a.Float), types.OrderedBits(b.Float)),
		a.Decimal.Cmp(b.Decimal), cmp.Compare(a.Str, b.Str))
}

// asDouble relies on all but one field of a value being zero.
func asDouble(v types.Value) float64 {
	return v.Float + float64(v.Int) + v.Decimal.Float64(int(v.Type.Scale))
}

// agrees allows doubles a relative error.
func agrees(got, want types.Value, tolerance float64) bool {
	if got.Type != want.Type || got.Null != want.Null {
		return false
	}
	finite := got.Type == double && !math.IsInf(want.Float, 0)
	return compareValues(got, want) == 0 || (finite && math.Abs(got.Float-want.Float) <= tolerance*math.Abs(want.Float))
}

func (u usage) tolerance() float64 {
	if u.name == "approx_percentile" {
		return relativeError + 1e-12
	}
	return 1e-9
}

// reference computes a call the slow and obvious way.
func (u usage) reference(result types.Type, records []record) types.Value {
	if want, ok := u.naiveCollection(result, records); ok {
		return want
	}
	records = slices.DeleteFunc(slices.Clone(records), func(r record) bool { return r.value.Null })
	var values []types.Value
	for _, r := range records {
		values = append(values, r.value)
	}
	slices.SortFunc(values, compareValues)
	if u.distinct || u.name == "approx_count_distinct" {
		values = slices.CompactFunc(values, func(a, b types.Value) bool { return compareValues(a, b) == 0 })
	}
	if u.descending {
		slices.Reverse(values)
	}
	switch {
	case strings.Contains(u.name, "count"):
		return types.IntValue(types.BigInt, int64(len(values)))
	case u.name == "stddev_sample" && len(values) < 2:
		return doubleValue(0)
	case u.name == "correlation" && len(values) == 0:
		return doubleValue(math.NaN())
	case len(values) == 0:
		return types.NullOf(result)
	}
	switch u.name {
	case "min", "bool_and", "any_value", "arg_min":
		return values[0]
	case "max", "bool_or", "arg_max":
		return values[len(values)-1]
	case "sum":
		return naiveMean(values, 1, result)
	case "avg":
		return naiveMean(values, len(values), result)
	case "percentile_disc":
		return naiveDiscrete(values, u.fraction)
	case "approx_percentile":
		return doubleValue(asDouble(naiveDiscrete(values, u.fraction)))
	case "percentile_cont":
		return naiveContinuous(values, u.fraction)
	case "median":
		return naiveContinuous(values, 0.5)
	case "var_pop", "var_samp", "stddev_pop", "stddev_samp", "stddev_sample", "covar_pop", "covar_samp":
		return naiveSpread(values, u.name)
	case "corr", "correlation":
		variance := naiveSpread(values, "var_pop").Float
		if variance == 0 && u.name == "corr" {
			return types.NullOf(double)
		}
		return doubleValue(variance / math.Abs(variance))
	case "earliest", "latest", "earliest_by_offset", "latest_by_offset":
		return naivePick(records, u.name)
	}
	panic("no reference for " + u.name)
}

func naiveMean(values []types.Value, divisor int, result types.Type) types.Value {
	total, exact := 0.0, new(big.Int)
	for _, v := range values {
		total += asDouble(v)
		exact.Add(exact, v.Decimal.Add(types.Int128From(v.Int)).Big())
	}
	if result == double {
		return doubleValue(total / float64(divisor))
	}
	exact.Mul(exact, types.PowerOfTen(int(result.Scale-values[0].Type.Scale)).Big())
	exact.SetString(new(big.Rat).SetFrac(exact, big.NewInt(int64(divisor))).FloatString(0), 10)
	if result.Kind != types.Decimal {
		return types.IntValue(result.Kind, exact.Int64())
	}
	digits, _ := types.Int128FromBig(exact)
	return types.Value{Type: result, Decimal: digits}
}

func naiveDiscrete(values []types.Value, fraction float64) types.Value {
	reached := 1
	for float64(reached) < fraction*float64(len(values)) {
		reached++
	}
	return values[reached-1]
}

func naiveContinuous(values []types.Value, fraction float64) types.Value {
	at := fraction * float64(len(values)-1)
	from, to := asDouble(values[int(at)]), asDouble(values[int(math.Ceil(at))])
	var step float64
	if at != math.Floor(at) {
		step = (at - math.Floor(at)) * (to - from)
	}
	if values[0].Type == interval {
		return types.IntValue(types.Interval, int64(from+math.RoundToEven(step)))
	}
	return doubleValue(from + step)
}

func naiveSpread(values []types.Value, name string) types.Value {
	divisor := len(values)
	if strings.Contains(name, "samp") {
		divisor--
	}
	if divisor == 0 {
		return types.NullOf(double)
	}
	// The variance is also the mean squared distance between pairs, halved.
	var squares float64
	for _, a := range values {
		x := asDouble(a)
		for _, b := range values {
			gap := x - asDouble(b)
			squares += gap * gap
		}
	}
	variance := squares / float64(2*len(values)*divisor)
	if strings.HasPrefix(name, "stddev") {
		return doubleValue(math.Sqrt(variance))
	}
	return doubleValue(variance)
}

func naivePick(records []record, name string) types.Value {
	sign := 1
	if strings.HasPrefix(name, "latest") {
		sign = -1
	}
	if strings.HasSuffix(name, "offset") {
		all := slices.Clone(records)
		records = slices.DeleteFunc(records, func(r record) bool {
			return slices.ContainsFunc(all, func(o record) bool {
				return o.partition == r.partition && sign*cmp.Compare(o.position, r.position) < 0
			})
		})
	}
	untimed := func(r record) bool { return r.time == batch.NoTime }
	if timed := slices.DeleteFunc(slices.Clone(records), untimed); len(timed) > 0 {
		records = timed
	}
	return slices.MinFunc(records, func(a, b record) int {
		return sign * cmp.Or(cmp.Compare(a.time, b.time), compareValues(a.value, b.value))
	}).value
}
