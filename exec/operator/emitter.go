package operator

import (
	"slices"

	"github.com/chronos-sql/chronos/exec/agg"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/window"
)

// The values of emit_kind.
const (
	early  = "early"
	onTime = "on_time"
	late   = "late"
)

// bounds is a window's start and end.
type bounds struct{ start, end int64 }

// emitter builds an aggregate's output rows, and pushes them a batch at a time.
type emitter struct {
	env  *Env
	next Operator
	b    *batch.Batch
	// The batch's columns by role. Values is all but the keys; bounds and kind may be nil.
	keys, results, values []*batch.Vector
	start, end, kind      *batch.Vector
	arena                 batch.Arena
	// rows have been added, and the batch has room for a few more than limit.
	rows, limit int
	failed      failures
	places      []int32
	// For a client's query: the size of the batch's results, the most that Env.Hold has been asked for, and its refusal.
	built, held int64
	refusal     error
}

func newEmitter(env *Env, node *plan.Node, limit int, next Operator) *emitter {
	spec, b := node.Aggregate, batch.New(batch.TypesOf(node.Columns))
	e := &emitter{env: env, next: next, b: b, limit: limit, keys: b.Cols[:len(spec.Keys)], values: b.Cols[len(spec.Keys):]}
	e.results = e.values[:len(spec.Calls)]
	if spec.Window != nil {
		e.start, e.end = e.values[len(spec.Calls)], e.values[len(spec.Calls)+1]
	}
	if spec.EmitKind {
		e.kind = e.values[len(e.values)-1]
	}
	return e
}

func (e *emitter) full() bool { return e.rows >= e.limit }

// extend adds n rows, to be set, and returns the first.
func (e *emitter) extend(n int) int32 {
	if e.rows == 0 {
		e.b.Reset(0)
		e.arena.Reset()
		e.built = 0
	}
	first := e.rows
	if e.rows += n; e.rows > len(e.b.Time) {
		e.resize(max(e.rows, min(2*e.rows, e.limit)))
	}
	return int32(first)
}

func (e *emitter) resize(n int) {
	for _, c := range e.b.Cols {
		c.Resize(n)
	}
	e.b.Time = batch.Resize(e.b.Time, n)
}

// set fills in a row but for its results. The key must stay valid until the next flush.
func (e *emitter) set(row int32, key string, w bounds, time int64, kind string) {
	batch.DecodeKey(key, e.keys, row)
	e.b.Time[row] = time
	if e.start != nil {
		e.start.Ints[row], e.end.Ints[row] = w.start, w.end
	}
	if e.kind != nil {
		e.kind.Strings[row] = kind
	}
}

// setOp makes a row something other than a Put.
func (e *emitter) setOp(row int32, op batch.Op) {
	e.padOps(int(row) + 1)
	e.b.Ops[row] = op
}

func (e *emitter) padOps(n int) {
	for len(e.b.Ops) < n {
		e.b.Ops = append(e.b.Ops, batch.Put)
	}
}

func (e *emitter) setResults(accs *agg.Set, ids, rows []int32) {
	if !e.env.ForClient || !slices.ContainsFunc(e.results, func(v *batch.Vector) bool { return v.Strings != nil }) {
		accs.Result(ids, rows, e.results, &e.failed.Failures)
		return
	}
	// A list can be far larger than its state, which counts equal values once.
	for i := 0; i < len(ids) && e.refusal == nil; i++ {
		accs.Result(ids[i:i+1], rows[i:i+1], e.results, &e.failed.Failures)
		for _, v := range e.results {
			e.built += v.Bytes(rows[i : i+1])
		}
		e.refusal = e.holdAtLeast(2*e.built, "the results of aggregates")
	}
}

// holdAtLeast asks for memory beyond the most that it has asked for.
func (e *emitter) holdAtLeast(bytes int64, what string) error {
	if bytes <= e.held {
		return nil
	}
	more := bytes - e.held
	e.held = bytes
	return e.env.Hold(more, what)
}

// windowTime returns the event time of a closed window's row.
func (e *emitter) windowTime(w bounds) int64 {
	if e.start == nil {
		return batch.NoTime
	}
	return w.end - window.TimeBeforeEnd
}

// addFinal adds the closed groups ids of accs. describe gives the key and window of the i-th.
func (e *emitter) addFinal(accs *agg.Set, ids []int32, describe func(i int) (string, bounds)) error {
	for done := 0; done < len(ids); {
		n := min(len(ids)-done, e.limit-e.rows)
		first := int(e.extend(n))
		for i := range n {
			key, w := describe(done + i)
			e.set(int32(first+i), e.arena.Copy(key), w, e.windowTime(w), onTime)
		}
		e.setResults(accs, ids[done:done+n], batch.All(first + n)[first:])
		if done += n; e.full() {
			if err := e.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// addAllFinal adds every group of a closed window.
func (e *emitter) addAllFinal(g *groups, w bounds) error {
	for from := 0; from < g.len(); from += e.limit {
		e.places = sequence(e.places, from, min(from+e.limit, g.len()))
		if err := e.addFinal(g.accs, e.places, func(i int) (string, bounds) { return g.index.Key(e.places[i]), w }); err != nil {
			return err
		}
	}
	return nil
}

// take returns the rows added so far, and starts again.
func (e *emitter) take() *batch.Batch {
	e.resize(e.rows)
	if len(e.b.Ops) > 0 {
		e.padOps(e.rows)
	}
	e.b.Len, e.b.Sel, e.rows = e.rows, batch.All(e.rows), 0
	return e.b
}

func (e *emitter) flush() (err error) {
	if e.rows == 0 || e.refusal != nil {
		return e.refusal
	}
	b := e.take()
	if b.Sel, err = e.failed.without(b.Sel, b, e.env); err != nil || len(b.Sel) == 0 {
		return err
	}
	return e.next.Push(b)
}
