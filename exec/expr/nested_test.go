package expr

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

var bigints = types.ArrayOf(types.Of(types.BigInt))

// over binds a call that ends with a lambda, within others of outer parameters.
func over(t testing.TB, name string, outer int, body func(p []*plan.Expr) *plan.Expr, args ...*plan.Expr) *plan.Expr {
	l := Lambda{Params: len(args), Bind: func(p []*plan.Expr) (*plan.Expr, error) { return body(p), nil }}
	e, err := BindLambdas(name, args, []Lambda{l}, outer)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func arrayValue(list []int64) types.Value {
	var encoded []byte
	for _, n := range list {
		encoded = types.AppendIntElement(encoded, n)
	}
	return types.Value{Type: bigints, Str: string(encoded)}
}

func mapped(list []int64, f func(int64) int64) (out []int64) {
	for _, n := range list {
		out = append(out, f(n))
	}
	return out
}

func firsts(list []int64, keep func(int64) bool) (out []int64) {
	for _, n := range list {
		if keep(n) && !slices.Contains(out, n) {
			out = append(out, n)
		}
	}
	return out
}

// arrayCase is an expression over two arrays and a number, and what it gives, or "failed".
type arrayCase struct {
	e    *plan.Expr
	want func(a, b []int64, n int64) string
}

func arrayCases(t *testing.T) []arrayCase {
	a, b, n := Column(0, bigints), Column(1, bigints), Column(2, types.Of(types.BigInt))
	text := func(list []int64) string { return arrayValue(list).String() }
	add := func(p []*plan.Expr) *plan.Expr { return bind(t, "+", p[0], p[1]) }
	// An inner lambda that numbers its variables as the outer does, as when a projection is put into a lambda.
	sumOfB := over(t, reduceFunc, 0, add, b, n)
	texts, err := Cast(a, types.ArrayOf(types.Of(types.String)))
	if err != nil {
		t.Fatal(err)
	}
	return []arrayCase{
		{over(t, transformFunc, 0, func(p []*plan.Expr) *plan.Expr { return bind(t, "/", n, p[0]) }, a), func(a, _ []int64, n int64) string {
			if slices.Contains(a, 0) {
				return "failed"
			}
			return text(mapped(a, func(x int64) int64 { return n / x }))
		}},
		{over(t, transformFunc, 0, func(p []*plan.Expr) *plan.Expr {
			above := over(t, filterFunc, 1, func(q []*plan.Expr) *plan.Expr { return bind(t, ">", q[0], p[0]) }, b)
			return bind(t, "+", bind(t, "cardinality", above), sumOfB)
		}, a), func(a, b []int64, n int64) string {
			return text(mapped(a, func(x int64) int64 {
				total := n
				for _, y := range b {
					total += y + bit(y > x)
				}
				return total
			}))
		}},
		{over(t, reduceFunc, 0, func(p []*plan.Expr) *plan.Expr { return bind(t, "||", p[1], p[0]) }, b, a), func(a, b []int64, _ int64) string {
			reversed := slices.Clone(b)
			slices.Reverse(reversed)
			return text(append(reversed, a...))
		}},
		{over(t, reduceFunc, 0, func(p []*plan.Expr) *plan.Expr { return bind(t, "+", p[0], bind(t, "/", n, p[1])) }, a, n), func(a, _ []int64, n int64) string {
			total := n
			for _, x := range a {
				if x == 0 {
					return "failed"
				}
				total += n / x
			}
			return fmt.Sprint(total)
		}},
		{texts, func(a, _ []int64, _ int64) string { return text(a) }},
		{bind(t, "array_sort", a), func(a, _ []int64, _ int64) string { return text(slices.Sorted(slices.Values(a))) }},
		{bind(t, "array_union", a, b), func(a, b []int64, _ int64) string {
			return text(firsts(slices.Concat(a, b), func(int64) bool { return true }))
		}},
		{bind(t, "array_except", a, b), func(a, b []int64, _ int64) string {
			return text(firsts(a, func(x int64) bool { return !slices.Contains(b, x) }))
		}},
		{bind(t, "array_intersect", a, b), func(a, b []int64, _ int64) string {
			return text(firsts(a, func(x int64) bool { return slices.Contains(b, x) }))
		}},
		{bind(t, SubscriptFunc, a, n), func(a, _ []int64, n int64) string {
			if n < 0 {
				n += int64(len(a)) + 1
			}
			if n < 1 || n > int64(len(a)) {
				return "NULL"
			}
			return fmt.Sprint(a[n-1])
		}},
		{bind(t, SubscriptFunc, bind(t, "as_map", a, b), n), func(a, b []int64, n int64) string {
			found := "NULL"
			for i := range min(len(a), len(b)) {
				if a[i] == n {
					found = fmt.Sprint(b[i])
				}
			}
			return found
		}},
	}
}

// randomArrays returns a batch of two arrays and a number, and the arrays again. Some first arrays span batches of members.
func randomArrays(dice *rand.Rand, rows int) (*batch.Batch, [][2][]int64) {
	in, lists := batch.New([]types.Type{bigints, bigints, types.Of(types.BigInt)}), make([][2][]int64, rows)
	for row := range lists {
		lengths := [2]int{dice.IntN(6), dice.IntN(6)}
		if dice.IntN(100) == 0 {
			lengths[0] = dice.IntN(3 * batch.DefaultRows)
		}
		least := 1 - 4*dice.Int64N(2)
		for i, length := range lengths {
			for range length {
				lists[row][i] = append(lists[row][i], least+dice.Int64N(9))
			}
		}
		in.AppendValues(arrayValue(lists[row][0]), arrayValue(lists[row][1]), types.IntValue(types.BigInt, dice.Int64N(13)-6))
	}
	return in, lists
}

func TestArraysAgainstSlices(t *testing.T) {
	dice := rand.New(rand.NewPCG(3, 4))
	for _, c := range arrayCases(t) {
		program, err := Compile(c.e, nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, size := range []int{700, 1, 0, 90} {
			in, lists := randomArrays(dice, size)
			rows := slices.DeleteFunc(slices.Clone(in.Sel), func(int32) bool { return dice.IntN(5) == 0 })
			var failed Failures
			out := program.Eval(in, rows, &failed)
			for _, row := range rows {
				got := out.Get(row).String()
				if failed.Rows.Has(row) {
					got = "failed"
				}
				if want := c.want(lists[row][0], lists[row][1], in.Cols[2].Ints[row]); got != want {
					t.Fatalf("%s of %v: got %s, want %s", Format(c.e, nil), lists[row], got, want)
				}
			}
			if size > 1 && len(failed.List) == 0 {
				if n := testing.AllocsPerRun(3, func() { program.Eval(in, rows, &failed) }); n > 3 {
					t.Errorf("%s: %v allocations a batch", Format(c.e, nil), n)
				}
			}
		}
	}
}
