package stream

import (
	"unsafe"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/state"
	"github.com/chronos-sql/chronos/stream/internal/codec"
)

// pane is what is stored of one key's window, apart from any records. Its fields are its stored form.
type pane[A any] struct {
	end            int64
	count, pending int64
	ended          bool
	// timers holds when the trigger's are due, or batch.NoTime.
	timers [2]int64
	value  A
}

var noTimers = [2]int64{batch.NoTime, batch.NoTime}

// unfiled is the item of a pane that is not in the cabinet yet. One that closes before it is written back never is.
const unfiled = operator.NoItem - 1

// slot is a pane that is held decoded. Item is operator.NoItem while it is free.
type slot[A any] struct {
	key, item int32
	start     int64
	pane[A]
}

// panes holds those in use decoded, so that a record costs no encoding, and writes them back to the cabinet now and then.
// A pointer to a slot holds until the next is taken.
type panes[A any] struct {
	s       *store
	cabinet *operator.Cabinet
	coder   *codec.Coder[pane[A]]
	slots   []slot[A]
	free    []int32
	// byItem holds each item's slot plus one, or 0. Recent holds the slot that each key last used, which may be another's by now.
	byItem, recent []int32
	// unfiled holds the slot, plus one, of each key's one unfiled pane, or 0.
	unfiled []int32
	// allowance is how many more records may be added before accumulators are encoded, and so have their growth counted.
	allowance int
	// touched keeps the loads of expect from being optimized away.
	touched int64
}

const (
	minAllowance, maxAllowance = 1 << 14, 1 << 20
	// Writing back costs about as much as this many records for each pane, or one for this many bytes, and should be a small share.
	allowancePerPane, bytesPerAllowance = 64, 8
)

func (ps *panes[A]) order(start int64) []byte {
	ps.s.order = state.AppendTime(append(ps.s.order[:0], paneItem), start)
	return ps.s.order
}

// Past coldSlots, the slots outgrow the core's cache.
const coldSlots = 1 << 11

// expect loads the slots that some keys last used, so that their cache misses overlap instead of following one another.
func (ps *panes[A]) expect(keys []int32) {
	if len(ps.slots) < coldSlots {
		return
	}
	var sum int64
	for _, key := range keys {
		if int(key) < len(ps.recent) {
			p := &ps.slots[min(int(ps.recent[key]), len(ps.slots)-1)]
			sum += int64(p.key) + p.timers[1]
		}
	}
	ps.touched = sum
}

// find returns the pane of the key at hand that starts at a time, or nil.
func (ps *panes[A]) find(start int64) *slot[A] {
	key := ps.s.ids[ps.s.home]
	if int(key) < len(ps.recent) && int(ps.recent[key]) < len(ps.slots) {
		if p := &ps.slots[ps.recent[key]]; p.key == key && p.start == start && p.item != operator.NoItem {
			return p
		}
	}
	if ps.hasUnfiled(key) && ps.slots[ps.unfiled[key]-1].start == start {
		return ps.use(ps.unfiled[key] - 1)
	}
	if item := ps.cabinet.Find(key, ps.order(start)); item != operator.NoItem {
		return ps.load(item)
	}
	return nil
}

func (ps *panes[A]) hasUnfiled(key int32) bool {
	return int(key) < len(ps.unfiled) && ps.unfiled[key] != 0
}

// load returns the pane of an item of the key at hand.
func (ps *panes[A]) load(item int32) *slot[A] {
	if int(item) < len(ps.byItem) && ps.byItem[item] != 0 {
		return ps.use(ps.byItem[item] - 1)
	}
	stored, err := ps.coder.Decode(ps.cabinet.Value(item))
	ps.s.fail(asFatal(err))
	return ps.hold(item, state.DecodeTime(ps.cabinet.Order(item)[1:]), stored)
}

// add adds a pane that the key at hand lacks.
func (ps *panes[A]) add(start int64, p pane[A]) *slot[A] {
	return ps.hold(ps.cabinet.Add(ps.s.ids[ps.s.home], batch.NoTime, ps.order(start), nil), start, p)
}

// addUnfiled is add for a key that has no unfiled pane.
func (ps *panes[A]) addUnfiled(start int64, p pane[A]) *slot[A] {
	ps.cabinet.Reserve(ps.s.ids[ps.s.home])
	return ps.hold(unfiled, start, p)
}

// entry returns the element of byItem or unfiled that leads to a slot.
func (ps *panes[A]) entry(p *slot[A]) *int32 {
	if p.item == unfiled {
		ps.unfiled = reaching(ps.unfiled, p.key)
		return &ps.unfiled[p.key]
	}
	ps.byItem = reaching(ps.byItem, p.item)
	return &ps.byItem[p.item]
}

func (ps *panes[A]) hold(item int32, start int64, p pane[A]) *slot[A] {
	at := int32(len(ps.slots))
	if spare := len(ps.free) - 1; spare >= 0 {
		at, ps.free = ps.free[spare], ps.free[:spare]
	} else {
		ps.slots = append(ps.slots, slot[A]{})
	}
	ps.slots[at] = slot[A]{ps.s.ids[ps.s.home], item, start, p}
	*ps.entry(&ps.slots[at]) = at + 1
	return ps.use(at)
}

func (ps *panes[A]) use(at int32) *slot[A] {
	p := &ps.slots[at]
	ps.recent = reaching(ps.recent, p.key)
	ps.recent[p.key] = at
	return p
}

// reaching returns a list that has an index, with any new elements zero.
func reaching(list []int32, index int32) []int32 {
	if missing := int(index) + 1 - len(list); missing > 0 {
		return append(list, make([]int32, missing)...)
	}
	return list
}

func (ps *panes[A]) remove(p *slot[A]) {
	if p.item == unfiled {
		ps.cabinet.Unreserve(p.key)
	} else {
		ps.cabinet.Remove(p.item)
	}
	entry := ps.entry(p)
	ps.free, *entry = append(ps.free, *entry-1), 0
	*p = slot[A]{item: operator.NoItem}
}

func (ps *panes[A]) settle() (err error) {
	ps.s.fileDeadlines()
	var bytes int
	for i := range ps.slots {
		p := &ps.slots[i]
		if p.item == operator.NoItem {
			continue
		}
		if ps.s.value, err = ps.coder.AppendFrom(ps.s.value[:0], &p.pane); err != nil {
			return err
		}
		if p.item == unfiled {
			ps.cabinet.Add(p.key, batch.NoTime, ps.order(p.start), ps.s.value)
			ps.cabinet.Unreserve(p.key)
		} else {
			ps.cabinet.Set(p.item, batch.NoTime, ps.s.value)
		}
		*ps.entry(p), bytes = 0, bytes+len(ps.s.value)
	}
	ps.allowance = max(minAllowance, min(allowancePerPane*len(ps.slots), maxAllowance), bytes/bytesPerAllowance)
	clear(ps.slots)
	ps.slots, ps.free = ps.slots[:0], ps.free[:0]
	return nil
}

func (ps *panes[A]) cached() int64 {
	return int64(cap(ps.slots)*int(unsafe.Sizeof(slot[A]{})) + 4*(cap(ps.free)+cap(ps.byItem)+cap(ps.recent)+cap(ps.unfiled)))
}

func (ps *panes[A]) release() {
	ps.slots, ps.free, ps.byItem, ps.recent, ps.unfiled = nil, nil, nil, nil, nil
}
