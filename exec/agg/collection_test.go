package agg

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/exec/keyindex"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

const testLength = 3

func tailsOf(f *function, arg types.Type) [][]*plan.Expr {
	x, n, no := expr.Column(0, arg), expr.Const(types.IntValue(types.Int, testLength)), expr.Const(types.IntValue(types.Bool, 0))
	switch f.tail {
	case pairTail, keyTail, separatorTail:
		return [][]*plan.Expr{{x}}
	case lengthTail, columnsTail:
		return [][]*plan.Expr{{n}, {x, n}}
	case offsetTail:
		return [][]*plan.Expr{nil, {n}, {no}, {n, no}}
	default:
		return [][]*plan.Expr{nil}
	}
}

func elementOf(v types.Value) string { return string(types.AppendElement(nil, v)) }

// inTurn repeatedly takes the best of the partitions' next rows: the earliest or, if sign is -1, the latest.
func inTurn(records []record, sign int, unique bool) (elements []string) {
	untimed := map[int64]int{batch.NoTime: 1}
	byTime := func(a, b record) int {
		return cmp.Or(untimed[a.time]-untimed[b.time], sign*cmp.Compare(a.time, b.time), sign*cmp.Compare(elementOf(a.value), elementOf(b.value)))
	}
	slices.SortFunc(records, func(a, b record) int { return cmp.Or(sign*cmp.Compare(a.position, b.position), byTime(a, b)) })
	queues := map[string][]record{}
	for _, r := range records {
		if !unique || !slices.ContainsFunc(queues[r.partition], func(o record) bool { return elementOf(o.value) == elementOf(r.value) }) {
			queues[r.partition] = append(queues[r.partition], r)
		}
	}
	for len(queues) > 0 {
		q := slices.MinFunc(slices.Collect(maps.Values(queues)), func(a, b []record) int {
			return cmp.Or(byTime(a[0], b[0]), cmp.Compare(keyindex.Hash(a[0].partition), keyindex.Hash(b[0].partition)))
		})
		if queues[q[0].partition] = q[1:]; len(q) == 1 {
			delete(queues, q[0].partition)
		}
		if e := elementOf(q[0].value); !unique || !slices.Contains(elements, e) {
			elements = append(elements, e)
		}
	}
	return elements
}

// naiveCollection is reference for the functions that list values or keep NULLs.
func (u usage) naiveCollection(result types.Type, records []record) (types.Value, bool) {
	f, records := lookup(u.name), slices.Clone(records)
	if !f.keepsNulls && (f.tail != offsetTail || len(u.more) == 0 || u.more[len(u.more)-1].Type.Kind != types.Bool) {
		records = slices.DeleteFunc(records, func(r record) bool { return r.value.Null })
	}
	var all []string
	for _, r := range records {
		all = append(all, elementOf(r.value))
	}
	slices.Sort(all)
	once := slices.Compact(slices.Clone(all))
	if u.distinct || u.name == "collect_set" || u.name == "topkdistinct" {
		all = once
	}
	switch u.name {
	case "attr":
		if len(once) != 1 {
			return types.NullOf(result), true
		}
		return types.Element(once[0]).Value(result), true
	case "sum_list":
		total := types.Value{Type: result}
		for _, list := range all {
			for e := range types.Elements(types.Element(list).Str()) {
				total.Decimal = total.Decimal.Add(types.Int128From(e.Value(bigint).Int))
			}
		}
		return total, true
	case "histogram":
		for i, key := range slices.Clone(once) {
			count := int64(len(slices.DeleteFunc(slices.Clone(all), func(e string) bool { return e != key })))
			if u.distinct {
				count = 1
			}
			once[i] += string(types.AppendIntElement(nil, count))
		}
		all = once
	case "topk", "topkdistinct":
		slices.Reverse(all)
		all = all[:min(len(all), testLength)]
		for i := 0; i < len(all) && len(u.more) > 1; i++ {
			all[i] = string(types.AppendNestedElement(nil, all[i]+all[i]))
		}
	case "array_agg", "string_agg", "collect_list", "collect_set":
		if !u.retracting && (!u.distinct || f.ignoresRepeats) {
			all = inTurn(records, 1, f.ignoresRepeats)
		}
		if len(all) == 0 && f.ordered {
			return types.NullOf(result), true
		}
		for i := 0; i < len(all) && u.name == "string_agg"; i++ {
			all[i] = strings.Repeat(types.Element(all[i]).Str(), min(i+1, 2))
		}
	case "earliest_by_offset", "latest_by_offset":
		sign := map[string]int{"earliest_by_offset": 1, "latest_by_offset": -1}[u.name]
		if all = inTurn(records, sign, false); result == u.arg {
			return types.Element(append(all, string(types.NullElement))[0]).Value(result), true
		}
		if all = all[:min(len(all), testLength)]; sign < 0 {
			slices.Reverse(all)
		}
	default:
		return types.Value{}, false
	}
	return types.Value{Type: result, Str: strings.Join(all, "")}, true
}

func TestTooLongACollectionIsAnError(t *testing.T) {
	records := doubles(maxCollected+1, func(i int) float64 { return float64(i) })
	for _, name := range []string{"array_agg", "collect_set", "histogram"} {
		s := NewSet(bindAll(t, usage{name: name, arg: double}))
		feed(t, s, records[1:]...)
		results(t, s, 0)
		feed(t, s, records[0])
		var failed expr.Failures
		s.Result(batch.All(1), batch.All(1), outputs(s), &failed)
		if len(failed.List) != 1 || sqlerr.From(failed.List[0].Err).Code != sqlerr.LimitExceeded {
			t.Errorf("%s failed with %v", name, failed.List)
		}
	}
}

func TestFilterKeepsTheNullsOfRowsThatPass(t *testing.T) {
	isNull, err := expr.Bind("is null", []*plan.Expr{expr.Column(0, double)})
	if err != nil {
		t.Fatal(err)
	}
	call, err := Filter(bindAll(t, usage{name: "array_agg", arg: double})[0], isNull)
	if err != nil {
		t.Fatal(err)
	}
	s := NewSet([]plan.AggregateCall{call})
	feed(t, s, record{value: doubleValue(1)}, record{value: types.NullOf(double)})
	if got := results(t, s, 0)[0]; got.Str != string(types.NullElement) {
		t.Errorf("got %v", got)
	}
}
