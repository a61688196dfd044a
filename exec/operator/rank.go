package operator

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/watermark"
	"github.com/chronos-sql/chronos/window"
)

// The first bytes of the orders of a ranking's items.
const (
	// A group with changes yet to be emitted has one such item. Its value is the time of
	// the last change, and then the order and row of each place as last emitted.
	emittedTag = 'e'
	// A row's order goes on with its sort key and a sequence number. Its value is its time and the row.
	rowTag = 'r'
)

const timeBytes, sequenceBytes = 8, 8

// NewRankSide returns the half of a ranking that comes before the exchange.
func NewRankSide(env *Env, spec *plan.Rank, next Operator) (Operator, error) {
	return newPacker(env, packing{
		keys: spec.Keys, order: spec.Order, nullsMatch: true, tombstones: spec.ByKey,
		until: spec.Until, time: spec.Until, grace: spec.Grace, needsTime: spec.Until != nil,
	}, next)
}

// rank keeps each group's first rows. Its timers follow the wall clock if it has a period, and otherwise the watermark.
type rank struct {
	shelved
	spec    *plan.Rank
	columns int
	// deferred lists the groups that have lost a row. They wait a moment, since the row that replaces it may be on its way.
	deferred []int32
	advances int
	emitted  []byte
}

// NewRank returns the operator for a Rank node.
func NewRank(env *Env, node *plan.Node, next Operator) (Stateful, error) {
	r := &rank{spec: node.Rank, columns: len(node.Input.Columns)}
	r.shelved = newShelved(env, node.ID, batch.TypesOf(node.Columns), len(node.Columns), next)
	return r, r.scope.Release()
}

func (r *rank) Push(b *batch.Batch) error {
	if err := r.tick(r.env.Now()); err != nil {
		return r.finish(err)
	}
	r.keyIDs = r.keysOf(b, r.keyIDs)
	for i, row := range b.Sel {
		if err := r.take(b, row, r.keyIDs[i]); err != nil {
			return r.finish(err)
		}
	}
	return r.finish(nil)
}

func (r *rank) take(b *batch.Batch, row, key int32) error {
	op, packed := b.Op(row), batch.BytesOf(b.Cols[rowColumn].Strings[row])
	if op == batch.Replaced && r.spec.ByKey {
		return nil
	}
	r.order = append(r.order[:0], rowTag)
	if len(r.spec.Order) > 0 {
		r.order = append(r.order, b.Cols[orderColumn].Strings[row]...)
	}
	// leaving is the row that is withdrawn, or that a new one pushes out.
	leaving := int32(none)
	switch {
	case op == batch.Put:
		sequence := r.nextSequence()
		if r.spec.Newest {
			sequence = ^sequence
		}
		r.order = binary.BigEndian.AppendUint64(r.order, sequence)
		if r.isFull(key) {
			if leaving = r.last(key); r.spec.Limit == 0 || r.compare(r.order, headOf(r.order), leaving) > 0 {
				return nil
			}
		}
	case r.spec.ByKey:
		leaving = r.first(key, rowTag)
	default:
		leaving = r.findRow(key, packed)
	}
	if op != batch.Put && leaving == none {
		if !r.spec.Tombstones || r.counts[key] > 0 {
			return nil
		}
		r.unpack(r.out.arena.Copy(batch.View(packed)), r.out.add(batch.Delete, b.Time[row], batch.NoTime), 1)
		return r.out.makeRoom()
	}

	note := r.noteChange(key, op, b.Time[row])
	if leaving != none {
		r.remove(leaving)
	}
	if op == batch.Put {
		var time [timeBytes]byte
		binary.LittleEndian.PutUint64(time[:], uint64(b.Time[row]))
		r.add(key, r.closingTime(b.Cols[untilColumn].Ints[row]), r.order, time[:], packed)
	}
	switch {
	case r.spec.Final || r.spec.Every > 0 || r.defers(op):
		return nil
	case note != none:
		return r.emitNoted(note)
	default:
		return r.emitChanges(key, r.emitted, b.Time[row], stampOf(b, row))
	}
}

func (r *rank) defers(op batch.Op) bool { return op != batch.Put && !r.spec.ByKey }

// isFull reports whether a group has all the rows that are worth keeping.
func (r *rank) isFull(key int32) bool {
	rows := int64(r.counts[key])
	if r.spec.Limit < 0 || r.spec.Retracting || rows < r.spec.Limit {
		return false
	}
	return rows > r.spec.Limit || r.first(key, emittedTag) == none
}

// findRow returns the oldest item with the sort key in r.order that holds a row, or none.
func (r *rank) findRow(key int32, packed []byte) int32 {
	found := int32(none)
	_, id := r.around(key, r.order)
	for ; id != none && bytes.HasPrefix(r.shelf.order(id), r.order); id = r.next(id) {
		if bytes.Equal(r.value(id)[timeBytes:], packed) {
			if found = id; !r.spec.Newest {
				break
			}
		}
	}
	return found
}

func (r *rank) closingTime(until int64) int64 {
	switch {
	case !r.spec.Final:
		return batch.NoTime
	case until == batch.EndOfTime:
		return until
	default:
		return until + r.spec.Grace + 1
	}
}

// noteChange records how a group stood when it was last emitted, before it changes. The
// record is the item that it returns or, where it is needed only for a moment, r.emitted.
func (r *rank) noteChange(key int32, op batch.Op, time int64) int32 {
	if r.spec.Final {
		return none
	}
	note := r.first(key, emittedTag)
	if note == none {
		r.emitted = r.emitted[:0]
		r.eachPlace(key, func(id int32, _ int64) {
			r.emitted = appendBytes(appendBytes(r.emitted, r.shelf.order(id)), r.value(id)[timeBytes:])
		})
		timer := batch.NoTime
		switch {
		case r.spec.Every > 0:
			timer = r.nextTick(r.progress.Watermark)
		case r.defers(op):
			r.deferred = append(r.deferred, key)
		default:
			return none
		}
		note = r.add(key, timer, []byte{emittedTag}, make([]byte, timeBytes), r.emitted)
	}
	binary.LittleEndian.PutUint64(r.value(note), uint64(time))
	r.touch(note)
	return note
}

func (r *rank) nextTick(now int64) int64 {
	return (&window.Trigger{Kind: window.EveryPeriod, N: r.spec.Every}).NextTick(now, batch.EndOfTime)
}

func (r *rank) eachPlace(key int32, visit func(id int32, place int64)) {
	for id, place := r.first(key, rowTag), int64(1); id != none && (r.spec.Limit < 0 || place <= r.spec.Limit); place++ {
		visit(id, place)
		id = r.next(id)
	}
}

func (r *rank) emitNoted(note int32) error {
	key, value := r.items[note].key, r.value(note)
	r.remove(note)
	return r.emitChanges(key, value[timeBytes:], int64(binary.LittleEndian.Uint64(value)), batch.NoTime)
}

// emitChanges emits the difference between a group's places as they were and as they are.
func (r *rank) emitChanges(key int32, emitted []byte, time, stamp int64) (err error) {
	old := reader{emitted}
	var oldOrder, oldRow []byte
	nextOld := func() {
		if oldOrder = nil; len(old.rest) > 0 {
			oldOrder, oldRow = old.bytes(), old.bytes()
		}
	}
	write := func(op batch.Op, packed []byte, place int64) {
		if op != batch.Put {
			// The record is about to be overwritten.
			row := r.out.add(op, time, stamp)
			r.unpack(r.out.arena.Copy(batch.View(packed)), row, place)
		} else {
			r.unpack(batch.View(packed), r.out.add(op, time, stamp), place)
		}
		if op != batch.Replaced && err == nil {
			err = r.out.makeRoom()
		}
	}
	nextOld()
	byPlace, places := r.spec.Numbered || r.spec.Limit == 1, int64(0)
	r.eachPlace(key, func(id int32, place int64) {
		order := r.shelf.order(id)
		for ; !byPlace && oldOrder != nil && bytes.Compare(oldOrder, order) < 0 && err == nil; nextOld() {
			write(batch.Delete, oldRow, 0)
		}
		switch places = place; {
		case err != nil:
		case bytes.Equal(oldOrder, order):
			nextOld()
		case byPlace && oldOrder != nil:
			write(batch.Replaced, oldRow, place)
			nextOld()
			fallthrough
		default:
			write(batch.Put, r.value(id)[timeBytes:], place)
		}
	})
	for ; oldOrder != nil && err == nil; nextOld() {
		places++
		write(batch.Delete, oldRow, places)
	}
	return err
}

func (r *rank) unpack(packed string, row int32, place int64) {
	cols := r.out.b.Cols
	if batch.DecodeRow(packed, cols[:r.columns], row); r.spec.Numbered {
		cols[r.columns].Ints[row] = place
	}
}

// closeGroup emits a Final group, one of whose rows is due, and removes them all.
func (r *rank) closeGroup(due int32) (err error) {
	key, timer := r.items[due].key, r.items[due].timer
	var peers []byte
	var number int64
	r.eachPlace(key, func(id int32, place int64) {
		order := r.shelf.order(id)
		switch order = order[:len(order)-sequenceBytes]; {
		case r.spec.Ties != plan.Apart && bytes.Equal(order, peers):
		case r.spec.Ties == plan.Dense:
			number++
		default:
			number = place
		}
		peers = order
		time := timer - r.spec.Grace - 1
		if timer == batch.EndOfTime {
			time = int64(binary.LittleEndian.Uint64(r.value(id)))
		}
		if err == nil {
			r.unpack(batch.View(r.value(id)[timeBytes:]), r.out.add(batch.Put, time, batch.NoTime), number)
			err = r.out.makeRoom()
		}
	})
	for r.roots[key] != none {
		r.remove(r.roots[key])
	}
	return err
}

// tick emits the groups whose period has ended by now.
func (r *rank) tick(now int64) error {
	if r.spec.Every == 0 {
		return nil
	}
	return r.run(now, r.emitNoted, r.out.flush)
}

// settle emits all that is only waiting for a moment.
func (r *rank) settle(now int64) error {
	if r.spec.Tombstones {
		slices.SortFunc(r.deferred, func(a, b int32) int { return strings.Compare(r.keys.Key(a), r.keys.Key(b)) })
	}
	for _, key := range r.deferred {
		if note := r.first(key, emittedTag); note != none {
			if err := r.emitNoted(note); err != nil {
				return err
			}
		}
	}
	r.deferred, r.advances = r.deferred[:0], 0
	return r.tick(now)
}

// deferredAdvances is how many messages a group that has lost a row waits for, while more keep coming.
const deferredAdvances = 4

func (r *rank) Advance(to int64) (err error) {
	switch r.advances++; {
	case r.spec.Final:
		if err = r.run(to, r.closeGroup, r.out.flush); to == batch.EndOfTime {
			r.end()
		}
		to = watermark.Behind(to, r.spec.Grace)
	case to == batch.EndOfTime && r.out.watermark != to && r.spec.Every > 0:
		err = r.settle(r.nextTick(max(r.env.Now(), r.progress.Watermark)))
	case to == batch.EndOfTime || r.advances >= deferredAdvances:
		err = r.settle(r.env.Now())
	}
	if len(r.deferred) == 0 {
		defer r.tidy()
	}
	return r.passWatermark(to, err)
}

func (r *rank) Flush() error {
	if err := r.finish(r.settle(r.env.Now())); err != nil {
		return err
	}
	return r.Operator.Flush()
}

func (r *rank) Barrier(b Barrier) error {
	ranThrough := r.progress.Watermark
	if r.spec.Every > 0 {
		// Tasks read the clock at different moments, so the barrier's reading is the one that they share.
		ranThrough = max(b.Now, r.saved.Watermark)
	}
	return r.passBarrier(b, ranThrough, r.settle(b.Now))
}

func (r *rank) Usage() Usage {
	usage := r.shelf.Usage()
	if r.spec.Final {
		usage.Awaits = r.nextTimer()
	}
	return usage
}
