package stream

import (
	"slices"

	"github.com/chronos-sql/chronos/exec/operator"
)

// journal holds the items that one call of a process function has changed, as they were, so that a call that fails changes nothing.
type journal struct {
	// open is true during a call. Nothing is noted at other times.
	open    bool
	entries []journalEntry
	// bytes holds each entry's order and then its value.
	bytes []byte
}

type journalEntry struct {
	cabinet *operator.Cabinet
	key     int32
	existed bool
	timer   int64
	// order, value and end are places in bytes.
	order, value, end int
}

// note comes before a change to the item of an order, which is operator.NoItem if there is none yet.
func (j *journal) note(c *operator.Cabinet, key int32, order []byte, item int32) {
	if !j.open {
		return
	}
	e := journalEntry{cabinet: c, key: key, existed: item != operator.NoItem, order: len(j.bytes), value: len(j.bytes) + len(order)}
	if j.bytes = append(j.bytes, order...); e.existed {
		e.timer, j.bytes = c.Timer(item), append(j.bytes, c.Value(item)...)
	}
	e.end = len(j.bytes)
	j.entries = append(j.entries, e)
}

// keep makes the call's changes final.
func (j *journal) keep() { j.open, j.entries, j.bytes = false, j.entries[:0], j.bytes[:0] }

// undo puts back what has changed since keep.
func (j *journal) undo() {
	for _, e := range slices.Backward(j.entries) {
		order := j.bytes[e.order:e.value]
		if item := e.cabinet.Find(e.key, order); item != operator.NoItem {
			e.cabinet.Remove(item)
		}
		if e.existed {
			e.cabinet.Add(e.key, e.timer, order, j.bytes[e.value:e.end])
		}
	}
	j.keep()
}
