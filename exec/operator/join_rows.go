package operator

import (
	"encoding/binary"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/keyindex"
	"github.com/chronos-sql/chronos/watermark"
)

// join keeps both inputs' rows, each until its Until if it has one.
//
// A row's order is its side and then, where the side only appends, a sequence number. Where
// it withdraws rows, equal rows are one item, whose order is a hash and the row itself.
type join struct {
	pairing
	// appends is true if padded rows wait for their expiry and are never withdrawn.
	appends        bool
	ends, retracts [2]bool
	watermarks     [2]int64
}

// keptRow is the start of an item's value: its time, how many copies there are, and how
// many rows it matches. The row follows, unless it is in the order.
type keptRow []byte

const keptRowHeader, rowOrderHeader = 16, 8

func (k keptRow) time() int64 { return int64(binary.LittleEndian.Uint64(k)) }

func (k keptRow) copies() int32 { return int32(binary.LittleEndian.Uint32(k[8:])) }

func (k keptRow) matches() int32 { return int32(binary.LittleEndian.Uint32(k[12:])) }

func (k keptRow) set(time int64, copies, matches int32) {
	binary.LittleEndian.PutUint64(k, uint64(time))
	binary.LittleEndian.PutUint32(k[8:], uint32(copies))
	binary.LittleEndian.PutUint32(k[12:], uint32(matches))
}

func (j *join) halfOf(id int32, side Side) half {
	value := j.value(id)
	row := value[keptRowHeader:]
	if j.retracts[side] {
		row = j.shelf.order(id)[rowOrderHeader:]
	}
	return half{batch.View(row), keptRow(value).time(), true}
}

func (j *join) Push(b *batch.Batch) error { return j.push(Left, b) }

func (j *join) Advance(watermark int64) error { return j.advance(Left, watermark) }

func (j *join) Right() Operator {
	return rightInput{push: func(b *batch.Batch) error { return j.push(Right, b) }, advance: func(w int64) error { return j.advance(Right, w) }}
}

// change is an input row, or an old row and the one that replaces it. Taking the
// two together keeps each match's old and new pairs next to each other.
type change struct {
	old, new half
	key      int32
	until    int64
	// deleted is true if no row replaces the old one, under this key or any other.
	deleted bool
}

func (j *join) eachChange(b *batch.Batch, visit func(change) error) error {
	rows, until := b.Cols[rowColumn].Strings, b.Cols[untilColumn].Ints
	for i := 0; i < len(b.Sel); i++ {
		row := b.Sel[i]
		c := change{key: j.keyIDs[i], until: until[row], new: half{rows[row], b.Time[row], true}}
		if b.Op(row) != batch.Put {
			c.old, c.new, c.deleted = c.new, absent, b.Op(row) == batch.Delete
			if i+1 < len(b.Sel) && j.keyIDs[i+1] == c.key && b.Op(b.Sel[i+1]) == batch.Put {
				i++
				c.new = half{rows[b.Sel[i]], b.Time[b.Sel[i]], true}
			}
		}
		if err := visit(c); err != nil {
			return err
		}
	}
	return nil
}

func (j *join) push(side Side, b *batch.Batch) (err error) {
	j.keyIDs = j.keysOf(b, j.keyIDs)
	if j.condition != nil {
		if err = j.eachChange(b, func(c change) error { return j.proposeAll(side, c) }); err == nil {
			err = j.judge()
		}
	}
	if err == nil {
		err = j.eachChange(b, func(c change) error { return j.apply(side, c) })
	}
	defer j.tidy()
	return j.finish(err)
}

func (j *join) firstPartner(side Side, c change) int32 {
	if c.until == batch.NoTime {
		return none
	}
	return j.first(c.key, byte(side.other()))
}

func (j *join) proposeAll(side Side, c change) (err error) {
	for id := j.firstPartner(side, c); id != none && err == nil; id = j.next(id) {
		if c.old.present {
			err = j.propose(batch.Delete, side, c.old, j.halfOf(id, side.other()))
		}
		if c.new.present && err == nil {
			err = j.propose(batch.Put, side, c.new, j.halfOf(id, side.other()))
		}
	}
	return err
}

func (j *join) apply(side Side, c change) (err error) {
	// A row that was never kept, because it came before the query's start, cannot be withdrawn.
	withdrawn := c.old.present && (c.until == batch.NoTime || j.withdraw(side, c))
	var oldMatches, newMatches int32
	for id := j.firstPartner(side, c); id != none; id = j.next(id) {
		was, is := c.old.present && j.matched() && withdrawn, c.new.present && j.matched()
		copies := keptRow(j.value(id)).copies()
		if was {
			oldMatches += copies
		}
		if is {
			newMatches += copies
		}
		if err := j.meet(side, c, id, was, is); err != nil {
			return err
		}
	}
	preserved := j.sides[side].Preserved
	tombstone := j.spec.Tombstones && side == Left && c.deleted && !c.new.present
	if withdrawn && (preserved || tombstone) && oldMatches == 0 {
		err = j.emit(batch.Delete, side, c.old, absent, batch.NoTime)
	}
	if !c.new.present || err != nil {
		return err
	}
	if kept := j.keep(side, c, newMatches); preserved && newMatches == 0 && (!j.appends || !kept) {
		return j.emit(batch.Put, side, c.new, absent, batch.NoTime)
	}
	return nil
}

// meet emits what a change does to its pairs with one kept row.
func (j *join) meet(side Side, c change, id int32, was, is bool) (err error) {
	partner, kept := j.halfOf(id, side.other()), keptRow(j.value(id))
	emit := func(wanted bool, op batch.Op, own half) {
		for n := kept.copies(); wanted && n > 0 && err == nil; n-- {
			err = j.emit(op, side, own, partner, batch.NoTime)
		}
	}
	counted, before := j.sides[side.other()].Preserved && was != is, kept.matches()
	emit(counted && !j.appends && is && before == 0, batch.Delete, absent)
	emit(was, batch.Delete, c.old)
	emit(is, batch.Put, c.new)
	// The row is padded from the time of the change that took its last match.
	emit(counted && !j.appends && was && before == 1, batch.Put, half{time: c.old.time})
	if counted && (!j.appends || before == 0) {
		after := before + 1
		if was {
			after = before - 1
		}
		kept.set(kept.time(), kept.copies(), after)
		j.touch(id)
	}
	return err
}

func (j *join) rowOrder(side Side, row string) []byte {
	j.order = append(binary.BigEndian.AppendUint64(j.order[:0], uint64(side)<<56|uint64(keyindex.Hash(row))>>8), row...)
	return j.order
}

func (j *join) withdraw(side Side, c change) bool {
	id := j.find(c.key, j.rowOrder(side, c.old.row))
	if id == none {
		return false
	}
	if kept := keptRow(j.value(id)); kept.copies() > 1 {
		kept.set(kept.time(), kept.copies()-1, kept.matches())
		j.touch(id)
	} else {
		j.remove(id)
	}
	return true
}

// keep stores a new row, unless no row to come can match it, and reports whether it did.
func (j *join) keep(side Side, c change, matches int32) bool {
	other, timer := side.other(), c.until
	switch {
	case timer == batch.NoTime || !j.retracts[side] && j.ends[other] && j.watermarks[other] == batch.EndOfTime:
		return false
	case timer != batch.EndOfTime:
		timer += j.sides[other].Grace + 1
	case !j.appends || !j.sides[side].Preserved:
		timer = batch.NoTime
	}
	if timer != batch.NoTime && timer <= max(j.watermarks[other], j.progress.Watermark) {
		return false
	}
	var header [keptRowHeader]byte
	keptRow(header[:]).set(c.new.time, 1, matches)
	if !j.retracts[side] {
		j.order = binary.BigEndian.AppendUint64(j.order[:0], uint64(side)<<56|j.nextSequence())
		j.add(c.key, timer, j.order, header[:], batch.BytesOf(c.new.row))
	} else if id := j.find(c.key, j.rowOrder(side, c.new.row)); id == none {
		j.add(c.key, timer, j.order, header[:])
	} else {
		kept := keptRow(j.value(id))
		kept.set(c.new.time, kept.copies()+1, matches)
		j.touch(id)
	}
	return true
}

func (j *join) advance(side Side, to int64) (err error) {
	j.watermarks[side] = to
	least := min(j.watermarks[Left], j.watermarks[Right])
	// A stream that has ended may get another writer, whose rows are late only where the other side's expire.
	over := least == batch.EndOfTime && j.appends && (j.ends[Left] || j.spec.Right.Until != nil) && (j.ends[Right] || j.spec.Left.Until != nil)
	if !over || j.spec.Left.Preserved || j.spec.Right.Preserved {
		err = j.run(least, j.expire, j.out.flush)
	}
	if over {
		j.end()
	}
	defer j.tidy()
	return j.passWatermark(watermark.Behind(least, j.spec.Holdback), err)
}

func (j *join) expire(id int32) error {
	side := Side(j.shelf.order(id)[0])
	row, unmatched := j.halfOf(id, side), keptRow(j.value(id)).matches() == 0
	if j.remove(id); unmatched && j.sides[side].Preserved {
		return j.emit(batch.Put, side, row, absent, batch.NoTime)
	}
	return nil
}

func (j *join) Usage() Usage {
	usage := j.shelf.Usage()
	if j.spec.Left.Preserved || j.spec.Right.Preserved {
		usage.Awaits = j.nextTimer()
	}
	return usage
}
