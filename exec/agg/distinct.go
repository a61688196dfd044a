package agg

import (
	"cmp"
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/exec/keyindex"
	"github.com/chronos-sql/chronos/sql/types"
)

// distinct passes each value to an inner accumulator once for each group.
//
// An integer or double is its own item. A wider value is interned, and its item is its number.
type distinct struct {
	inner accumulator
	// needsValues is false where inner only counts.
	needsValues bool
	wide        bool
	interned    keyindex.Index
	sets        []itemSet
	// spare holds the memory of the large sets from before the last reset, smallest first. A window's sets
	// mostly end up as large as the last one's, so this saves growing them step by step.
	spare []itemSet
	// setBytes is the memory of sets and spare.
	setBytes int
	// unsaved counts the items that no checkpoint has.
	unsaved int
	// stored reports whether the store has a member of a partial set.
	stored func(group int32, member []byte) bool

	values      []*batch.Vector
	items       []uint64
	freshGroups []int32
	hashes      []int64
	numbers     []int32
	encoded     []byte
	touched     uint64
}

func newDistinct(inner accumulator, arg types.Type, needsValues bool) *distinct {
	wide := arg.Layout() == types.Strings || arg.Layout() == types.Decimals
	return &distinct{inner: inner, needsValues: needsValues, wide: wide, values: []*batch.Vector{batch.NewVector(arg)}}
}

func (d *distinct) resize(n int) {
	if n == 0 {
		d.keepSpares()
		clear(d.sets)
		d.interned.Reset()
		d.unsaved = 0
	}
	d.sets = extend(d.sets, n)
	d.inner.resize(n)
}

// largeItems is the size from which a set's memory is worth using again.
const largeItems = 512

func (d *distinct) keepSpares() {
	d.spare, d.setBytes = nil, 0
	for i := range d.sets {
		// One that took far more than it needed gives that back.
		if set := &d.sets[i]; len(set.items) > max(largeItems, cap(set.items)/4) {
			d.spare, d.setBytes = append(d.spare, *set), d.setBytes+set.heap()
		}
	}
	slices.SortFunc(d.spare, func(a, b itemSet) int { return cmp.Compare(cap(a.items), cap(b.items)) })
}

func (d *distinct) enlarge(set *itemSet) {
	d.setBytes -= set.heap()
	if last := len(d.spare) - 1; last >= 0 && len(set.items) >= largeItems && cap(d.spare[last].items) > len(set.items) {
		// The sets that grow first will probably grow most.
		set.moveTo(d.spare[last])
		d.spare = slices.Delete(d.spare, last, last+1)
		return
	}
	set.enlarge()
	d.setBytes += set.heap()
}

func (d *distinct) empty(groups []int32) {
	for _, group := range groups {
		set := &d.sets[group]
		d.setBytes -= set.heap()
		d.unsaved -= len(set.items) - int(set.saved)
		*set = itemSet{}
	}
	d.inner.empty(groups)
}

func (d *distinct) savedBytes() int64 { return d.inner.savedBytes() }

func (d *distinct) unsavedBytes() int64 { return d.inner.unsavedBytes() }

func (d *distinct) markChanged(groups ...int32) { d.inner.markChanged(groups...) }

func (d *distinct) markSaved(group int32) {
	set := &d.sets[group]
	d.unsaved -= len(set.items) - int(set.saved)
	set.saved = int32(len(set.items))
	d.inner.markSaved(group)
}

func (d *distinct) add(groups, rows []int32, args []*batch.Vector) {
	arg := args[0]
	d.items = batch.Resize(d.items, len(rows))
	switch arg.Type.Layout() {
	case types.Ints:
		for i, row := range rows {
			d.items[i] = uint64(arg.Ints[row])
		}
	case types.Floats:
		for i, row := range rows {
			d.items[i] = types.OrderedBits(arg.Floats[row])
		}
	case types.Decimals:
		for i, row := range rows {
			d.encoded = saveInt128(d.encoded[:0], arg.Decimals[row])
			d.items[i] = d.intern(batch.View(d.encoded))
		}
	case types.Strings:
		d.hashes = batch.Resize(d.hashes, len(arg.Strings))
		for _, row := range rows {
			d.hashes[row] = keyindex.Hash(arg.Strings[row])
		}
		d.numbers = d.interned.InternAll(arg.Strings, d.hashes, rows, d.numbers)
		for i, number := range d.numbers {
			d.items[i] = uint64(number)
		}
	}
	// Loading the slots first lets their cache misses overlap.
	var touched uint64
	for i, item := range d.items {
		touched += d.sets[groups[i]].touch(item)
	}
	items := d.items
	d.items, d.touched = d.items[:0], touched
	for i, item := range items {
		d.offer(groups[i], item)
	}
	d.passFresh()
	d.markChanged(groups...)
}

func (d *distinct) retract(_, _ []int32, _ []*batch.Vector) {
	panic("agg: Retract of a call that is not Retracting")
}

func (d *distinct) intern(value string) uint64 {
	return uint64(d.interned.Intern(value, keyindex.Hash(value)))
}

// offer adds item to a group and, if it is new, queues it for passFresh.
func (d *distinct) offer(group int32, item uint64) {
	set := &d.sets[group]
	if set.full() {
		d.enlarge(set)
	}
	if !set.insert(item) {
		return
	}
	if set.partial {
		if d.encoded = d.appendMember(d.encoded[:0], item); d.stored(group, d.encoded) {
			set.lastIsSaved()
			return
		}
	}
	d.unsaved++
	d.items, d.freshGroups = append(d.items, item), append(d.freshGroups, group)
	if len(d.items) == batch.MaxRows {
		d.passFresh()
	}
}

func (d *distinct) passFresh() {
	values := d.values[0]
	if d.needsValues {
		values.Reset(len(d.items))
		for row, item := range d.items {
			switch values.Type.Layout() {
			case types.Ints:
				values.Ints[row] = int64(item)
			case types.Floats:
				values.Floats[row] = types.FromOrderedBits(item)
			case types.Decimals:
				values.Decimals[row], _ = loadInt128(batch.BytesOf(d.interned.Key(int32(item))))
			case types.Strings:
				values.Strings[row] = d.interned.Key(int32(item))
			}
		}
	}
	d.inner.add(d.freshGroups, batch.All(len(d.items)), d.values)
	d.items, d.freshGroups = d.items[:0], d.freshGroups[:0]
}

func (d *distinct) merge(groups []int32, from accumulator, fromGroups []int32) {
	source := from.(*distinct)
	for i, group := range groups {
		for _, item := range source.sets[fromGroups[i]].items {
			if d.wide && source != d {
				item = d.intern(source.interned.Key(int32(item)))
			}
			d.offer(group, item)
		}
	}
	d.passFresh()
}

func (d *distinct) result(groups, rows []int32, out *batch.Vector, failed *expr.Failures) {
	d.inner.result(groups, rows, out, failed)
}

func (d *distinct) save(dst []byte, group int32) []byte {
	items := d.sets[group].items
	dst = binary.AppendVarint(dst, int64(len(items)))
	for _, item := range items {
		dst = d.appendMember(dst, item)
	}
	return dst
}

func (d *distinct) load(src []byte, group int32) []byte {
	count, src := loadVarint(src)
	return d.loadMembers(src, int(count), group)
}

func (d *distinct) loadMembers(src []byte, count int, group int32) []byte {
	for range count {
		if d.wide {
			var value string
			value, src = loadString(src)
			d.offer(group, d.intern(value))
		} else {
			d.offer(group, binary.BigEndian.Uint64(src))
			src = src[8:]
		}
	}
	d.passFresh()
	return src
}

// appendMember appends the stored form of an item.
func (d *distinct) appendMember(dst []byte, item uint64) []byte {
	if d.wide {
		return saveString(dst, d.interned.Key(int32(item)))
	}
	return binary.BigEndian.AppendUint64(dst, item)
}

func (d *distinct) bytes() int64 {
	return d.inner.bytes() + d.interned.Bytes() + int64(cap(d.sets)*int(unsafe.Sizeof(itemSet{}))+d.setBytes)
}
