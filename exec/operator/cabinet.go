package operator

import (
	"iter"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/keyindex"
	"github.com/chronos-sql/chronos/state"
)

// Cabinet is a shelf for an operator that a program supplies: for each key, items in byte
// order, each with an optional timer on one clock. It checkpoints what has changed, and spills.
//
// Key numbers hold until Tidy or Evict, and item numbers until the item is removed or Evict.
// Scope().Release must follow each bout of work, and come before its rows are pushed.
type Cabinet struct {
	Operator
	*shelf
}

// NoItem is the number of an item that does not exist.
const NoItem int32 = none

// Entries that every task reads are stored under their key, by the task that owns it.
var sharedSpace = state.Space{Section: 'B'}

// NewCabinet resumes from what is stored under a node's id. As an operator, it passes everything to next.
func NewCabinet(env *Env, node int, next Operator) *Cabinet {
	return &Cabinet{Operator: next, shelf: newShelf(env, node)}
}

// KeysOf returns the key numbers of a batch whose first two columns are keys and their hashes, reusing ids.
func (c *Cabinet) KeysOf(b *batch.Batch, ids []int32) []int32 { return c.keysOf(b, ids) }

// KeyOf returns the number of a key.
func (c *Cabinet) KeyOf(key string) int32 { return c.keyOf(key) }

// Key returns a key by its number.
func (c *Cabinet) Key(key int32) string { return c.keys.Key(key) }

// Find returns a key's item of an order.
func (c *Cabinet) Find(key int32, order []byte) int32 { return c.find(key, order) }

// Around returns a key's last item before an order, and its first at or after it, of those that start with the same byte.
func (c *Cabinet) Around(key int32, order []byte) (before, from int32) {
	before, from = c.around(key, order)
	return c.tagged(before, order[0]), c.tagged(from, order[0])
}

// Next returns the item after one, if its order starts with the same byte.
func (c *Cabinet) Next(item int32) int32 { return c.next(item) }

// Order returns an item's order, which outlives it.
func (c *Cabinet) Order(item int32) []byte { return c.order(item) }

// Value returns an item's value, until it is next set.
func (c *Cabinet) Value(item int32) []byte { return c.value(item) }

// Timer returns when an item is due, or batch.NoTime.
func (c *Cabinet) Timer(item int32) int64 { return c.items[item].timer }

// Add adds an item under an order that the key lacks. Its timer is batch.NoTime or later than those that have run.
func (c *Cabinet) Add(key int32, timer int64, order, value []byte) int32 {
	return c.add(key, timer, order, value)
}

// Set changes an item's timer, which is as for Add, and its value.
func (c *Cabinet) Set(item int32, timer int64, value []byte) {
	it := &c.items[item]
	if it.dirty {
		c.unsaved += int64(len(value)) - int64(it.valueLen)
	}
	if len(value) == int(it.valueLen) {
		copy(c.value(item), value)
	} else {
		c.unstore(it)
		c.store(it, c.order(item), value)
	}
	if timer != it.timer {
		if it.timerStored {
			c.abandoned = max(c.abandoned, it.timer)
		}
		c.arm(item, timer)
	}
	c.touch(item)
}

// Remove removes an item.
func (c *Cabinet) Remove(item int32) { c.remove(item) }

// Reserve counts an item that a key may yet be given, so that the key is not taken for empty. Unreserve must follow before Tidy or Evict.
func (c *Cabinet) Reserve(key int32) {
	if c.counts[key]++; c.counts[key] == 1 {
		c.emptyKeys--
	}
}

// Unreserve undoes Reserve.
func (c *Cabinet) Unreserve(key int32) {
	if c.counts[key]--; c.counts[key] == 0 {
		c.emptyKeys++
	}
}

// Sequence returns a number that rises with each call, across restarts too.
func (c *Cabinet) Sequence() uint64 { return c.nextSequence() }

// Reached returns the time through which timers have run.
func (c *Cabinet) Reached() int64 { return c.progress.Watermark }

// Horizon returns the highest time that it has been given, across restarts too.
func (c *Cabinet) Horizon(time int64) int64 {
	c.progress.Horizon = max(c.progress.Horizon, time)
	return c.progress.Horizon
}

// MayBeDue reports whether Run might find an item that is due by a time.
func (c *Cabinet) MayBeDue(by int64) bool { return c.timers.due(by) || c.partial && c.nextStored <= by }

// Run passes each item that is due by a time to due, in order, which must remove it and may add later ones.
// Now and then it calls pause, and then tidies.
func (c *Cabinet) Run(through int64, due func(key, item int32) error, pause func() error) error {
	return c.run(through, func(item int32) error { return due(c.items[item].key, item) }, pause)
}

// Untidy reports whether removed items and empty keys take most of the memory, which Tidy frees.
// It lets a fair number of keys stay empty, since those that a window's end empties mostly return in the next.
func (c *Cabinet) Untidy() bool {
	return c.manyDeadBytes() || c.manyStaleTimers() || c.manyEmptyKeys() && c.emptyKeys > 64*c.env.BatchRows
}

// Tidy frees memory, and may number the keys anew.
func (c *Cabinet) Tidy() { c.tidy() }

// Save writes what has changed. Every task's timers have run through the given time, if no further.
func (c *Cabinet) Save(ranThrough int64) { c.save(ranThrough) }

// Share stores an entry that every task is given, or with no value removes it.
func (c *Cabinet) Share(key string, value []byte) {
	switch {
	case !c.env.Share.Has(state.KeyGroup(keyindex.Hash(key))):
	case len(value) == 0:
		c.scope.Delete(sharedSpace, key, nil)
	default:
		c.scope.Put(sharedSpace, key, nil, value)
	}
}

// Shared yields the committed entries of Share. They are borrowed.
func (c *Cabinet) Shared() iter.Seq[state.Entry] {
	return c.scope.Scan(sharedSpace, state.ShareOf(0, 1), nil)
}
