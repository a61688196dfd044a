package agg

import (
	"sync"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// maxCollected is the most values in one group's array, map or joined text.
// The result is also at most types.MaxNestedBytes long.
const maxCollected = 100_000

// listing says how tuples make up a call's result.
type listing struct {
	name string
	// write appends the tuple that has the given place in the result, counted from 0.
	write       func(dst []byte, tuple string, place int) []byte
	nullIfEmpty bool
}

func listingOf(call plan.AggregateCall) listing {
	l := listing{name: call.Func, write: writeTuple, nullIfEmpty: call.Func == arrayAggName || call.Func == stringAggName}
	if call.Func == stringAggName {
		l.write = writeJoined
	}
	return l
}

func writeTuple(dst []byte, tuple string, _ int) []byte { return append(dst, tuple...) }

// writeJoined takes a text and the separator that goes before it.
func writeJoined(dst []byte, tuple string, place int) []byte {
	text, rest := types.NextElement(tuple)
	if separator := types.Element(rest); place > 0 && !separator.Null() {
		dst = append(dst, separator.Str()...)
	}
	return append(dst, text.Str()...)
}

// draft is a result being put together.
type draft struct {
	listing
	bytes []byte
	count int
	// rows and seen are room for a sequence to work in.
	rows []queued
	seen map[string]struct{}
}

// drafts are shared, since a query has a Set for each pane and few of them give results at once.
var drafts = sync.Pool{New: func() any { return &draft{seen: map[string]struct{}{}} }}

func (l listing) begin() *draft {
	d := drafts.Get().(*draft)
	d.listing, d.bytes, d.count = l, d.bytes[:0], 0
	return d
}

func (d *draft) fits() bool { return d.count <= maxCollected && len(d.bytes) <= types.MaxNestedBytes }

// add appends n copies of a tuple, and reports whether the result is still within its limits.
func (d *draft) add(tuple string, n int64) bool {
	for ; n > 0 && d.fits(); n-- {
		d.bytes = d.write(d.bytes, tuple, d.count)
		d.count++
	}
	return d.fits()
}

// finish sets a row of out, as a recipe's result does, and gives the draft up.
func (d *draft) finish(out *batch.Vector, row int32) (bool, error) {
	defer drafts.Put(d)
	if !d.fits() {
		return false, d.tooLarge()
	}
	out.Strings[row] = out.Arena.Copy(batch.View(d.bytes))
	return d.count > 0 || !d.nullIfEmpty, nil
}

func (l listing) tooLarge() error {
	return sqlerr.New(sqlerr.LimitExceeded, "%s cannot collect more than %d values or %d MiB for one group",
		l.name, maxCollected, types.MaxNestedBytes>>20).
		WithHint("Use a shorter window or more groups, or keep only some values with topk or latest_by_offset(value, n).")
}

// readFirst returns the read of a bag that lists its first k tuples: with once, its first k different ones.
func (l listing) readFirst(k int64, once bool) func(*multiset[string], *batch.Vector, int32) (bool, error) {
	return func(m *multiset[string], out *batch.Vector, row int32) (bool, error) {
		d := l.begin()
		m.each(func(tuple string, count int64) bool {
			if once {
				count = 1
			}
			return d.add(tuple, min(count, k-int64(d.count))) && int64(d.count) < k
		})
		return d.finish(out, row)
	}
}

func newValueCounts(call plan.AggregateCall) accumulator {
	l := listingOf(call)
	b := bag[string]{layout: stringLayout, value: tuples(0, 1)}
	b.read = func(m *multiset[string], out *batch.Vector, row int32) (bool, error) {
		if m.different > maxCollected {
			return false, l.tooLarge()
		}
		d := l.begin()
		m.each(func(key string, count int64) bool {
			d.bytes = types.AppendIntElement(append(d.bytes, key...), count)
			return d.fits()
		})
		return d.finish(out, row)
	}
	return b.accumulator()
}
