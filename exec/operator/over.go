package operator

import (
	"cmp"
	"encoding/binary"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/state"
	"github.com/chronos-sql/chronos/watermark"
)

// The first bytes of the orders of a running aggregate's items.
const (
	frameTag   = 'f' // then the time, unless the frame is by rows, and the row number: the calls' arguments
	lagTag     = 'l' // then the row number: the lags' values
	summaryTag = 's' // the number of rows so far and, if the frame has no bound, the accumulators
	waitingTag = 'w' // then the time and a sequence number: a row that waits for the watermark
)

// overInputs returns what is computed of each row beforehand: the calls' arguments, the lags' values and their defaults.
func overInputs(spec *plan.Over) (exprs []*plan.Expr, args int) {
	for _, call := range spec.Calls {
		exprs = append(exprs, call.Args...)
	}
	args = len(exprs)
	for _, lag := range spec.Lags {
		exprs = append(exprs, lag.Value)
	}
	for _, lag := range spec.Lags {
		null := types.NullOf(lag.Value.Type)
		exprs = append(exprs, cmp.Or(lag.Default, &plan.Expr{Kind: plan.Constant, Type: null.Type, Value: &null}))
	}
	return exprs, args
}

// NewOverSide returns the half of a running aggregate that comes before the exchange.
func NewOverSide(env *Env, spec *plan.Over, next Operator) (Operator, error) {
	extra, _ := overInputs(spec)
	time := &plan.Expr{Kind: plan.RowTime, Type: types.Of(types.Timestamp)}
	return newPacker(env, packing{keys: spec.Keys, extra: extra, time: time, grace: spec.Grace, needsTime: true, nullsMatch: true}, next)
}

// over holds rows until the watermark has put them in order, and then runs each key's through its functions.
type over struct {
	shelved
	spec *plan.Over
	// The output's columns by role, and the hidden ones after them.
	own, results, lags, hidden, defaults []*batch.Vector
	// past is a row of the arguments and then the lags' values, for earlier rows.
	past          []*batch.Vector
	args, reach   int
	wait          int64
	one, onlyZero []int32

	// running holds the accumulators and row counts of the keys in use. It is derived
	// from the shelf, and written back to it at each checkpoint.
	running *groups
	numbers []int64
	changed []bool
	unsaved []int32
	peers   []int32
	packed  []byte
}

// NewOver returns the operator for an Over node.
func NewOver(env *Env, node *plan.Node, next Operator) (Stateful, error) {
	spec := node.Over
	o := &over{spec: spec, running: newGroups(spec.Calls), wait: spec.Grace, one: []int32{0}, onlyZero: []int32{0}}
	var inputs []*plan.Expr
	inputs, o.args = overInputs(spec)
	columns, shown := batch.TypesOf(node.Columns), len(node.Columns)
	for _, e := range inputs {
		columns = append(columns, e.Type)
	}
	o.shelved = newShelved(env, node.ID, columns, shown, next)
	cols, own := o.out.b.Cols, len(node.Input.Columns)
	o.own, o.results, o.lags = cols[:own], cols[own:][:len(spec.Calls)], cols[own+len(spec.Calls):][:len(spec.Lags)]
	o.hidden, o.defaults = cols[shown:], cols[len(cols)-len(spec.Lags):]
	o.past = batch.New(columns[shown : len(columns)-len(spec.Lags)]).Cols
	for _, lag := range spec.Lags {
		o.reach = max(o.reach, int(lag.Offset))
	}
	if o.takesPeers() {
		o.wait++
	}
	o.out.watermark = watermark.Behind(o.progress.Watermark, spec.Grace)
	return o, o.scope.Release()
}

// takesPeers reports whether a row's results depend on later rows of the same time.
func (o *over) takesPeers() bool { return len(o.spec.Calls) > 0 && !o.spec.Frame.ByRows }

func (o *over) bounded() bool { return len(o.spec.Calls) > 0 && o.spec.Frame.Preceding >= 0 }

func (o *over) Push(b *batch.Batch) error {
	o.keyIDs = o.keysOf(b, o.keyIDs)
	for i, row := range b.Sel {
		o.order = binary.BigEndian.AppendUint64(state.AppendTime(append(o.order[:0], waitingTag), b.Time[row]), o.nextSequence())
		packed, timer := batch.BytesOf(b.Cols[rowColumn].Strings[row]), b.Time[row]+o.wait
		if timer > o.progress.Watermark {
			o.add(o.keyIDs[i], timer, o.order, packed)
		} else if err := o.release(o.add(o.keyIDs[i], batch.NoTime, o.order, packed)); err != nil {
			return o.finish(err)
		}
	}
	return o.finish(nil)
}

func (o *over) Advance(to int64) error {
	defer o.tidy()
	return o.passWatermark(watermark.Behind(to, o.spec.Grace), o.run(to, o.release, o.out.flush))
}

// release emits, in order of arrival, a row that is due and those of its key with the same time.
func (o *over) release(due int32) error {
	key, time := o.items[due].key, state.DecodeTime(o.shelf.order(due)[1:])
	o.peers = o.peers[:0]
	for id := o.first(key, waitingTag); id != none && state.DecodeTime(o.shelf.order(id)[1:]) == time; id = o.next(id) {
		o.peers = append(o.peers, id)
	}
	group := o.group(key)
	if o.takesPeers() {
		for i, id := range o.peers {
			o.enter(key, group, time, o.numbers[group]+int64(i)+1, o.hiddenOf(id))
		}
	}
	for _, id := range o.peers {
		o.numbers[group]++
		if len(o.spec.Calls) > 0 && !o.takesPeers() {
			o.enter(key, group, time, o.numbers[group], o.hiddenOf(id))
		}
		o.emit(key, group, time, batch.View(o.value(id)))
		o.remove(id)
		if err := o.out.makeRoom(); err != nil {
			return err
		}
	}
	return nil
}

// hiddenOf returns the part of a waiting row that was computed beforehand.
func (o *over) hiddenOf(id int32) string { return batch.SkipRow(batch.View(o.value(id)), o.own) }

// recall sets some of o.past from the front of a packed row, and returns that much of it.
func recall(packed string, cols []*batch.Vector) string {
	for _, c := range cols {
		c.Reset(1)
	}
	return packed[:len(packed)-len(batch.DecodeRow(packed, cols, 0))]
}

func (o *over) frameOrder(time, number int64) []byte {
	if o.order = append(o.order[:0], frameTag); !o.spec.Frame.ByRows {
		o.order = state.AppendTime(o.order, time)
	}
	o.order = state.AppendTime(o.order, number)
	return o.order
}

// enter adds a row to its key's frame, from which it takes those that are now out of reach.
func (o *over) enter(key, group int32, time, number int64, hidden string) {
	args := o.past[:o.args]
	o.one[0] = group
	packed := recall(hidden, args)
	o.running.accs.Add(o.one, o.onlyZero, args)
	if !o.bounded() {
		return
	}
	o.add(key, batch.NoTime, o.frameOrder(time, number), batch.BytesOf(packed))
	position := time
	if o.spec.Frame.ByRows {
		position = number
	}
	for id := o.first(key, frameTag); state.DecodeTime(o.shelf.order(id)[1:]) < position-o.spec.Frame.Preceding; id = o.first(key, frameTag) {
		recall(batch.View(o.value(id)), args)
		o.running.accs.Retract(o.one, o.onlyZero, args)
		o.remove(id)
	}
}

func (o *over) lagOrder(number int64) []byte {
	o.order = state.AppendTime(append(o.order[:0], lagTag), number)
	return o.order
}

func (o *over) emit(key, group int32, time int64, packed string) {
	row, number := o.out.add(batch.Put, time, batch.NoTime), o.numbers[group]
	batch.DecodeRow(batch.DecodeRow(packed, o.own, row), o.hidden, row)
	o.one[0] = group
	o.running.accs.Result(o.one, []int32{row}, o.results, &o.out.failed.Failures)
	if o.spec.Numbered {
		o.out.b.Cols[o.out.shown-1].Ints[row] = number
	}
	if o.reach == 0 {
		return
	}
	for i, lag := range o.spec.Lags {
		value := o.defaults[i].Get(row)
		if id := o.find(key, o.lagOrder(number-lag.Offset)); id != none {
			recall(batch.View(o.value(id)), o.past[o.args:])
			value = o.past[o.args+i].Get(0)
		}
		o.lags[i].Set(row, value)
	}
	if id := o.find(key, o.lagOrder(number-int64(o.reach))); id != none {
		o.remove(id)
	}
	o.packed = batch.AppendRow(o.packed[:0], o.hidden[o.args:][:len(o.lags)], row)
	o.add(key, batch.NoTime, o.lagOrder(number), o.packed)
}

// group returns the number of a key in o.running, which it is about to change.
func (o *over) group(key int32) int32 {
	group := o.running.internKey(o.keys.Key(key))
	if int(group) == len(o.numbers) {
		o.numbers, o.changed = append(o.numbers, 0), append(o.changed, false)
		if id := o.first(key, summaryTag); id != none {
			r := reader{o.value(id)}
			if o.numbers[group] = r.varint(); !o.bounded() {
				o.running.accs.Load(r.rest, group)
			}
		}
		o.one[0] = group
		for id := o.first(key, frameTag); id != none; id = o.next(id) {
			recall(batch.View(o.value(id)), o.past[:o.args])
			o.running.accs.Add(o.one, o.onlyZero, o.past[:o.args])
		}
	}
	if !o.changed[group] {
		o.changed[group], o.unsaved = true, append(o.unsaved, group)
	}
	return group
}

func (o *over) Barrier(b Barrier) error {
	for i := 0; b.Save && i < len(o.unsaved); i++ {
		group := o.unsaved[i]
		key := o.keyOf(o.running.index.Key(group))
		if id := o.first(key, summaryTag); id != none {
			o.remove(id)
		}
		if o.packed = binary.AppendVarint(o.packed[:0], o.numbers[group]); !o.bounded() {
			o.packed = o.running.accs.Save(o.packed, group)
		}
		o.add(key, batch.NoTime, []byte{summaryTag}, o.packed)
		o.changed[group] = false
	}
	if b.Save {
		o.unsaved = o.unsaved[:0]
	}
	return o.shelved.Barrier(b)
}

func (o *over) Usage() Usage {
	usage := o.shelf.Usage()
	if usage.Awaits = o.nextTimer(); len(o.numbers) > 0 {
		running := o.running.bytes() + int64(9*cap(o.numbers)+4*cap(o.unsaved))
		usage.Memory += running
		usage.Unsaved += int64(len(o.unsaved)) * (entryOverhead + running/int64(cap(o.numbers)))
	}
	return usage
}

func (o *over) Evict() {
	o.shelf.Evict()
	o.running, o.numbers, o.changed, o.unsaved = newGroups(o.spec.Calls), nil, nil, nil
}
