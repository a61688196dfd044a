package agg

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
	"unsafe"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/keyindex"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// The arguments of a call that picks one row's value. One that goes by time has only the first two.
const (
	valueArg = iota
	timeArg
	positionArg
	partitionArg
)

var (
	byOffset = []*plan.Expr{
		{Kind: plan.RowTime, Type: types.Of(types.Timestamp)},
		{Kind: plan.RowPosition, Type: types.Of(types.BigInt)},
		{Kind: plan.RowPartition, Type: types.Of(types.String)},
	}
	byTime = byOffset[:1]
)

// timed is a row's value and event time, or batch.NoTime. It is stored as the time, then the value.
type timed[T any] struct {
	value T
	time  int64
}

// picker chooses the earliest or the latest of rows, whatever their order.
type picker[T any] struct {
	layout[T]
	want direction
}

func (want direction) newPick(call plan.AggregateCall) accumulator {
	switch call.Type.Layout() {
	case types.Ints:
		return picker[int64]{intLayout, want}.build(call)
	case types.Floats:
		return picker[float64]{doubleLayout, want}.build(call)
	case types.Decimals:
		return picker[types.Int128]{decimalLayout, want}.build(call)
	default:
		return picker[string]{stringLayout, want}.build(call)
	}
}

func (p picker[T]) build(call plan.AggregateCall) accumulator {
	if len(call.Args) > positionArg {
		return p.byOffset()
	}
	return p.byTime()
}

// beats prefers a row with a time to one without, and settles ties by value.
func (p *picker[T]) beats(a, b timed[T]) bool {
	switch {
	case a.time == b.time && p.want == greatest:
		return p.less(b.value, a.value)
	case a.time == b.time:
		return p.less(a.value, b.value)
	case a.time == batch.NoTime || b.time == batch.NoTime:
		return b.time == batch.NoTime
	default:
		return direction(a.time > b.time) == p.want
	}
}

func (p *picker[T]) saveTimed(dst []byte, t timed[T]) []byte {
	return p.save(binary.AppendVarint(dst, t.time), t.value)
}

func (p *picker[T]) loadTimed(src []byte) (t timed[T], rest []byte) {
	t.time, rest = loadVarint(src)
	t.value, rest = p.load(rest)
	return t, rest
}

func intOr(v *batch.Vector, row int32, ifNull int64) int64 {
	if v.Nulls.Has(row) {
		return ifNull
	}
	return v.Ints[row]
}

func (p *picker[T]) byTime() accumulator {
	offer := func(best *optional[timed[T]], row timed[T]) {
		if !best.set || p.beats(row, best.value) {
			*best = optional[timed[T]]{timed[T]{p.own(row.value), row.time}, true}
		}
	}
	stored := layout[timed[T]]{save: p.saveTimed, load: p.loadTimed}
	r := recipe[optional[timed[T]]]{
		add: func(states []optional[timed[T]], groups, rows []int32, args []*batch.Vector) {
			values := p.values(args[valueArg])
			// Rows mostly come in order of time, so starting at the wanted end copies the fewest values.
			for i := range rows {
				i = p.want.nth(i, len(rows))
				offer(&states[groups[i]], timed[T]{values[rows[i]], intOr(args[timeArg], rows[i], batch.NoTime)})
			}
		},
		merge: func(into *optional[timed[T]], from optional[timed[T]]) {
			if from.set {
				offer(into, from.value)
			}
		},
		result: func(best *optional[timed[T]], out *batch.Vector, row int32) (bool, error) {
			p.values(out)[row] = best.value.value
			return best.set, nil
		},
		save: stored.saveOptional,
		load: stored.loadOptional,
	}
	if p.heap != nil {
		r.heap = func(best *optional[timed[T]]) int { return p.heap(best.value.value) }
	}
	return r.accumulator()
}

// nth returns the i-th of n places, counting from the wanted end.
func (want direction) nth(i, n int) int {
	if want == greatest {
		return n - 1 - i
	}
	return i
}

// arrival is the first or last row of one partition. Positions do not compare
// across partitions, so a group keeps an arrival for each, and event time picks
// among those. Rows with no origin count as one partition, all at one position.
type arrival[T any] struct {
	timed[T]
	// partition is the keyindex.Hash of its name.
	partition, position int64
}

// arrivals ascend by partition. They are stored as a count and, for each, its partition, position and row.
type arrivals[T any] struct {
	list []arrival[T]
	// pointedTo is the bytes that the values point to.
	pointedTo int
}

func (p *picker[T]) offerArrival(state *arrivals[T], a arrival[T]) {
	at, found := slices.BinarySearchFunc(state.list, a.partition, func(kept arrival[T], partition int64) int {
		return cmp.Compare(kept.partition, partition)
	})
	if !found {
		state.list = slices.Insert(state.list, at, arrival[T]{})
	} else if !p.supersedes(a, state.list[at]) {
		return
	}
	state.pointedTo += p.heapOf(a.value) - p.heapOf(state.list[at].value)
	a.value = p.own(a.value)
	state.list[at] = a
}

// supersedes compares two rows of one partition.
func (p *picker[T]) supersedes(a, b arrival[T]) bool {
	if a.position == b.position {
		return p.beats(a.timed, b.timed)
	}
	return direction(a.position > b.position) == p.want
}

// partitionNames hashes the names of partitions, which seldom change from row to row.
type partitionNames struct {
	last string
	hash int64
	set  bool
}

func (p *partitionNames) hashAt(names *batch.Vector, row int32) int64 {
	name := ""
	if !names.Nulls.Has(row) {
		name = names.Strings[row]
	}
	if !p.set || name != p.last {
		*p = partitionNames{strings.Clone(name), keyindex.Hash(name), true}
	}
	return p.hash
}

func arrivalAt[T any](value T, args []*batch.Vector, row int32, names *partitionNames) arrival[T] {
	return arrival[T]{
		timed[T]{value, intOr(args[timeArg], row, batch.NoTime)},
		names.hashAt(args[partitionArg], row), intOr(args[positionArg], row, 0),
	}
}

func (p *picker[T]) saveArrival(dst []byte, a arrival[T]) []byte {
	return p.saveTimed(binary.AppendVarint(binary.AppendVarint(dst, a.partition), a.position), a.timed)
}

func (p *picker[T]) loadArrival(src []byte) (a arrival[T], rest []byte) {
	a.partition, rest = loadVarint(src)
	a.position, rest = loadVarint(rest)
	a.timed, rest = p.loadTimed(rest)
	return a, rest
}

func (p *picker[T]) byOffset() accumulator {
	var names partitionNames
	r := recipe[arrivals[T]]{
		add: func(states []arrivals[T], groups, rows []int32, args []*batch.Vector) {
			values := p.values(args[valueArg])
			for i := range rows {
				i = p.want.nth(i, len(rows))
				p.offerArrival(&states[groups[i]], arrivalAt(values[rows[i]], args, rows[i], &names))
			}
		},
		merge: func(into *arrivals[T], from arrivals[T]) {
			for _, a := range from.list {
				p.offerArrival(into, a)
			}
		},
		result: func(state *arrivals[T], out *batch.Vector, row int32) (bool, error) {
			var best timed[T]
			for i, a := range state.list {
				if i == 0 || p.beats(a.timed, best) {
					best = a.timed
				}
			}
			p.values(out)[row] = best.value
			return len(state.list) > 0, nil
		},
		save: func(dst []byte, state arrivals[T]) []byte {
			dst = binary.AppendVarint(dst, int64(len(state.list)))
			for _, a := range state.list {
				dst = p.saveArrival(dst, a)
			}
			return dst
		},
		load: func(src []byte) (state arrivals[T], rest []byte) {
			count, rest := loadVarint(src)
			state.list = make([]arrival[T], count)
			for i := range state.list {
				state.list[i], rest = p.loadArrival(rest)
			}
			return state, rest
		},
		heap: func(state *arrivals[T]) int {
			return cap(state.list)*int(unsafe.Sizeof(arrival[T]{})) + state.pointedTo
		},
	}
	return r.accumulator()
}
