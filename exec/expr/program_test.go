package expr

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

var (
	numberTypes = []types.Type{
		types.Of(types.Int), types.Of(types.BigInt), types.Of(types.Double),
		types.DecimalOf(10, 2), types.DecimalOf(27, 5), types.DecimalOf(38, 0), types.DecimalOf(38, 30),
	}
	textType    = types.Of(types.String)
	columnTypes = slices.Repeat(append(slices.Clone(numberTypes), boolType, textType), 2)
)

// generator makes random expressions, and batches for them that favour the edges of each type.
type generator struct {
	*rand.Rand
	t *testing.T
}

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) value(t types.Type) types.Value {
	v := types.Value{Type: t}
	small := g.Int64N(7) - 3
	switch t.Kind {
	case types.Bool:
		v.Int = g.Int64N(2)
	case types.Int:
		v.Int = pick(g, small, small, small, math.MinInt32, math.MaxInt32, int64(g.Int32()))
	case types.BigInt:
		v.Int = pick(g, small, small, small, math.MinInt64, math.MaxInt64, int64(g.Uint64())>>g.IntN(64))
	case types.Double:
		v.Float = pick(g, float64(small), float64(small), g.NormFloat64(), math.NaN(), math.Inf(int(small)), math.Copysign(0, -1))
	case types.Decimal:
		wide := types.Int128{Hi: int64(g.Uint64()) >> g.IntN(64), Lo: g.Uint64()}
		whole, _ := types.RescaleDecimal(types.Int128From(small), 0, t)
		if v.Decimal = pick(g, whole, types.Int128From(g.Int64N(2000)-1000), wide); !v.Decimal.Fits(int(t.Precision)) {
			v.Decimal = whole
		}
	default:
		for range g.IntN(4) {
			v.Str += pick(g, "a", "a", "A", "b", "é", "É", "%", "%", "_", `\%`, "\n", ".")
		}
	}
	return v
}

func (g generator) leaf(t types.Type) *plan.Expr {
	switch g.IntN(12) {
	case 0:
		return Const(types.NullOf(t))
	case 1, 2, 3:
		return Const(g.value(t))
	default:
		return Column(slices.Index(columnTypes, t)+g.IntN(2)*len(columnTypes)/2, t)
	}
}

func (g generator) number(depth int) *plan.Expr {
	if depth == 0 || g.IntN(4) == 0 {
		return g.leaf(pick(g, numberTypes...))
	}
	switch g.IntN(6) {
	case 0:
		return g.choice(depth, g.number)
	case 1:
		e := g.number(depth - 1)
		if e.Type.Kind == types.Double {
			return bind(g.t, "abs", e)
		}
		cast, err := Cast(e, pick(g, numberTypes...))
		if err != nil {
			g.t.Fatal(err)
		}
		return bind(g.t, "abs", cast)
	default:
		return bind(g.t, pick(g, "+", "-", "*", "/", "%"), g.number(depth-1), g.number(depth-1))
	}
}

func (g generator) text(depth int) *plan.Expr {
	switch {
	case depth == 0 || g.IntN(2) == 0:
		return g.leaf(textType)
	case g.IntN(2) == 0:
		return g.choice(depth, g.text)
	default:
		return bind(g.t, pick(g, "||", "concat"), g.text(depth-1), bind(g.t, "upper", g.text(depth-1)))
	}
}

func (g generator) condition(depth int) *plan.Expr {
	if depth == 0 {
		return g.leaf(boolType)
	}
	depth--
	operand := pick(g, g.number, g.number, g.text, g.condition)
	switch g.IntN(8) {
	case 0, 1:
		return bind(g.t, pick(g, "and", "or"), g.condition(depth), g.condition(depth), g.condition(depth))
	case 2:
		return bind(g.t, pick(g, "not", "is true", "is false"), g.condition(depth))
	case 3:
		return bind(g.t, "is null", operand(depth))
	case 4:
		return bind(g.t, "in", operand(depth), operand(0), operand(depth), operand(0))
	case 5:
		return bind(g.t, pick(g, "like", "ilike"), g.text(depth), g.text(depth))
	default:
		return bind(g.t, pick(g, "=", "<>", "<", "<=", ">", ">=", "is distinct from"), operand(depth), operand(depth))
	}
}

func (g generator) choice(depth int, operand func(int) *plan.Expr) *plan.Expr {
	depth--
	if g.IntN(2) == 0 {
		return bind(g.t, pick(g, "coalesce", "nullif", "greatest", "least"), operand(depth), operand(depth))
	}
	args := []*plan.Expr{g.condition(depth), operand(depth), g.condition(depth), operand(depth), operand(depth)}
	return bind(g.t, "case", args[:pick(g, 2, 4, 5)]...)
}

// refill gives in new rows, with nonsense under the nulls, and returns a selection of them.
func (g generator) refill(in *batch.Batch) (rows []int32) {
	in.Reset(pick(g, 0, 1, 7, 20, 70))
	for _, column := range in.Cols {
		nulls := pick(g, 0, 0, 0.3, 1)
		for _, row := range in.Sel {
			if column.Set(row, g.value(column.Type)); g.Float64() < nulls {
				column.Set(row, types.Value{Int: int64(g.Uint64()), Decimal: types.Int128{Hi: math.MinInt64}, Str: "\xff\\"})
				column.Nulls.Add(row)
			}
		}
	}
	kept := pick(g, 1, 0.5)
	return slices.DeleteFunc(slices.Clone(in.Sel), func(int32) bool { return g.Float64() > kept })
}

func TestAgreesWithReference(t *testing.T) {
	in := batch.New(columnTypes)
	var failed Failures
	for seed := range uint64(2000) {
		g := generator{rand.New(rand.NewPCG(seed, 0)), t}
		e := pick(g, g.number, g.condition, g.condition, g.text)(1 + g.IntN(3))
		program := mustCompile(t, stored(t, e))
		for range 4 {
			rows := g.refill(in)
			failed.Reset()
			out := program.Eval(in, rows, &failed)
			if out.Len() != in.Len || out.Type != e.Type {
				t.Fatalf("seed %d: got %d rows of %s, want %d of %s", seed, out.Len(), out.Type, in.Len, e.Type)
			}
			var wantTrue []int32
			wantFailures := 0
			for _, row := range rows {
				var ref reference
				for _, column := range in.Cols {
					ref.row = append(ref.row, column.Get(row))
				}
				want := ref.eval(e)
				if ref.failed != nil {
					want = types.NullOf(e.Type)
					wantFailures++
				}
				if got := out.Get(row); got.String() != want.String() || failed.Rows.Has(row) != (ref.failed != nil) {
					t.Fatalf("seed %d: %s on %q: got %s (failed: %t), want %s (%v)",
						seed, Format(e, nil), ref.row, got, failed.Rows.Has(row), want, ref.failed)
				}
				if is(want, true) {
					wantTrue = append(wantTrue, row)
				}
			}
			if e.Type == boolType {
				if got := program.Select(in, rows, &failed); !slices.Equal(got, wantTrue) {
					t.Fatalf("seed %d: %s selected %v, want %v", seed, Format(e, nil), got, wantTrue)
				}
			}
			if len(failed.List) != wantFailures {
				t.Fatalf("seed %d: %d failures, want %d", seed, len(failed.List), wantFailures)
			}
		}
	}
}

// stored returns e as a restart would read it.
func stored(t *testing.T, e *plan.Expr) *plan.Expr {
	data, err := json.Marshal(e)
	var read *plan.Expr
	if err == nil {
		err = json.Unmarshal(data, &read)
	}
	if err != nil || !Equal(e, read) {
		t.Fatalf("%s did not survive storage: %v", Format(e, nil), err)
	}
	return read
}

func bind(t testing.TB, name string, args ...*plan.Expr) *plan.Expr {
	t.Helper()
	e, err := Bind(name, args)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func mustCompile(t testing.TB, e *plan.Expr) *Program {
	t.Helper()
	program, err := Compile(e, nil)
	if err != nil {
		t.Fatal(err)
	}
	return program
}

func bigConst(n int64) *plan.Expr { return Const(types.IntValue(types.BigInt, n)) }

func TestRowTime(t *testing.T) {
	in := batch.New(nil)
	in.Reset(2)
	in.Time[0], in.Time[1] = -1, batch.NoTime
	e := bind(t, "unix_timestamp", &plan.Expr{Kind: plan.RowTime, Type: types.Of(types.Timestamp)})
	out := mustCompile(t, e).Eval(in, in.Sel, new(Failures))
	if out.Get(0).Int != -1 || !out.Get(1).Null {
		t.Errorf("got %s and %s, want -1 and NULL", out.Get(0), out.Get(1))
	}
}

func TestLongInList(t *testing.T) {
	in := sampleBatch()
	args := []*plan.Expr{Column(0, types.Of(types.BigInt))}
	for i := range int64(100_000) {
		args = append(args, bigConst(2*i))
	}
	if got := mustCompile(t, bind(t, "in", args...)).Select(in, in.Sel, new(Failures)); len(got) != in.Len/2 {
		t.Errorf("selected %d rows of %d, want half", len(got), in.Len)
	}
}

func TestLikeDoesNotBacktrack(t *testing.T) {
	text := Const(types.StringValue(strings.Repeat("a", 10_000)))
	for _, step := range []string{"%a", "%_"} {
		if e := bind(t, "like", text, Const(types.StringValue(strings.Repeat(step, 30)+"b"))); !is(*e.Value, false) {
			t.Errorf("a pattern of %s matched", step)
		}
	}
}

func TestCompileRefusesUnknownCalls(t *testing.T) {
	for _, name := range []string{"newer", "lower"} {
		if _, err := Compile(&plan.Expr{Kind: plan.Call, Func: name, Args: []*plan.Expr{bigConst(1)}}, nil); err == nil {
			t.Errorf("compiled %s(BIGINT)", name)
		}
	}
}

func sampleBatch() *batch.Batch {
	in := batch.New([]types.Type{types.Of(types.BigInt), types.Of(types.Double), types.DecimalOf(10, 2), textType})
	for i := range int64(batch.DefaultRows) {
		n := i * 7919 % batch.DefaultRows
		in.AppendValues(types.Value{Int: n}, types.Value{Float: float64(n)}, types.Value{Decimal: types.Int128From(n)},
			types.StringValue([]string{"pending", "Shipped", "returned"}[n%3]))
	}
	return in
}

func sampleExprs(t testing.TB, in *batch.Batch) []*plan.Expr {
	n, f, d, s := Column(0, in.Cols[0].Type), Column(1, in.Cols[1].Type), Column(2, in.Cols[2].Type), Column(3, textType)
	high := bind(t, ">", n, bigConst(500))
	return []*plan.Expr{
		high,
		bind(t, "and", high, bind(t, "<", f, bigConst(900))),
		bind(t, "+", bind(t, "*", n, n), n),
		bind(t, "*", f, f),
		bind(t, "*", d, d),
		bind(t, "/", d, bigConst(3)),
		bind(t, ">", d, bigConst(3)),
		bind(t, "case", high, n, bigConst(0)),
		bind(t, "in", n, bigConst(1), bigConst(2), bigConst(3)),
		bind(t, "=", s, Const(types.StringValue("pending"))),
		bind(t, "ilike", s, Const(types.StringValue("%pp%"))),
		bind(t, "concat", bind(t, "lower", s), f, d),
	}
}

func TestEvalDoesNotAllocate(t *testing.T) {
	in := sampleBatch()
	var failed Failures
	for _, e := range sampleExprs(t, in) {
		program := mustCompile(t, e)
		if n := testing.AllocsPerRun(10, func() { program.Eval(in, in.Sel, &failed) }); n > 0 {
			t.Errorf("%s allocates %v times a batch", Format(e, nil), n)
		}
	}
}

func BenchmarkEval(b *testing.B) {
	in := sampleBatch()
	var failed Failures
	for _, e := range sampleExprs(b, in) {
		b.Run(Format(e, []types.Column{{Name: "int"}, {Name: "double"}, {Name: "decimal"}, {Name: "text"}}), func(b *testing.B) {
			program := mustCompile(b, e)
			for b.Loop() {
				program.Eval(in, in.Sel, &failed)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*in.Len), "ns/row")
		})
	}
}
