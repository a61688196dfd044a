package operator

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"unsafe"

	"github.com/chronos-sql/chronos/exec/batch"
)

// item is an order and a value, in one key's tree.
type item struct {
	// head is the first eight bytes of the order, which settle most comparisons.
	head uint64
	// timer is when the item is due, or batch.NoTime.
	timer               int64
	left, right, parent int32
	key                 int32
	// The order and then the value lie at this place in the chunks.
	chunk, at, orderLen, valueLen uint32
	live, listed, dirty           bool
	stored, timerStored           bool
}

// itemTrees holds, for each key number, items in byte order. Each key's are a treap.
// It holds no pointers but its chunks, so a large one costs the garbage collector nothing.
type itemTrees struct {
	items []item
	free  []int32
	// By key: the root or none, and the number of items.
	roots, counts []int32
	// Bytes in chunks are never moved or reused, so views of them outlive their item.
	chunks                           []chunk
	chunkBytes, liveBytes, deadBytes int
	// touched keeps the loads that only warm the cache from being optimized away.
	touched int32
}

// chunk is the bytes of some items, and how many of them are still in use.
type chunk struct {
	bytes []byte
	live  int
}

const (
	minChunk = 1 << 9
	maxChunk = 1 << 20
	// From coldItems on, the items outgrow a core's cache.
	coldItems = 1 << 13
)

func (t *itemTrees) bytes() int64 {
	return int64(cap(t.items)*int(unsafe.Sizeof(item{})) + 4*(cap(t.free)+cap(t.roots)+cap(t.counts)) + t.chunkBytes)
}

func (t *itemTrees) order(id int32) []byte {
	it := &t.items[id]
	return t.chunks[it.chunk].bytes[it.at:][:it.orderLen]
}

// value returns an item's value, which may be changed in place.
func (t *itemTrees) value(id int32) []byte {
	it := &t.items[id]
	return t.chunks[it.chunk].bytes[it.at+it.orderLen:][:it.valueLen]
}

func headOf(order []byte) uint64 {
	if len(order) >= 8 {
		return binary.BigEndian.Uint64(order)
	}
	var padded [8]byte
	copy(padded[:], order)
	return binary.BigEndian.Uint64(padded[:])
}

// compare orders an order, with its head, against an item's.
func (t *itemTrees) compare(order []byte, head uint64, id int32) int {
	if other := t.items[id].head; head != other {
		return cmp.Compare(head, other)
	}
	return bytes.Compare(order, t.order(id))
}

// around returns a key's last item before an order, and its first at or after it.
func (t *itemTrees) around(key int32, order []byte) (before, from int32) {
	before, from = none, none
	for id, head := t.roots[key], headOf(order); id != none; {
		if t.compare(order, head, id) <= 0 {
			from, id = id, t.items[id].left
		} else {
			before, id = id, t.items[id].right
		}
	}
	return before, from
}

// find returns a key's item of an order, or none.
func (t *itemTrees) find(key int32, order []byte) int32 {
	if _, id := t.around(key, order); id != none && bytes.Equal(t.order(id), order) {
		return id
	}
	return none
}

// first returns a key's first item whose order starts with tag, or none.
func (t *itemTrees) first(key int32, tag byte) int32 {
	found := int32(none)
	for id, head := t.roots[key], uint64(tag)<<56; id != none; {
		if head <= t.items[id].head {
			found, id = id, t.items[id].left
		} else {
			id = t.items[id].right
		}
	}
	return t.tagged(found, tag)
}

func (t *itemTrees) tagged(id int32, tag byte) int32 {
	if id == none || byte(t.items[id].head>>56) != tag {
		return none
	}
	return id
}

// next returns the item after id whose order starts with the same byte, or none.
func (t *itemTrees) next(id int32) int32 {
	tag, after := byte(t.items[id].head>>56), t.items[id].right
	if after == none {
		for after = t.items[id].parent; after != none && t.items[after].right == id; {
			id, after = after, t.items[after].parent
		}
		return t.tagged(after, tag)
	}
	for t.items[after].left != none {
		after = t.items[after].left
	}
	return t.tagged(after, tag)
}

func (t *itemTrees) last(key int32) int32 {
	id := t.roots[key]
	for id != none && t.items[id].right != none {
		id = t.items[id].right
	}
	return id
}

// collect appends the items of a tree in order.
func (t *itemTrees) collect(root int32, list []int32) []int32 {
	if root == none {
		return list
	}
	return t.collect(t.items[root].right, append(t.collect(t.items[root].left, list), root))
}

// insert adds an item under an order that the key lacks. Its value is the parts, joined.
func (t *itemTrees) insert(key int32, order []byte, parts ...[]byte) int32 {
	id := int32(len(t.items))
	if spare := len(t.free) - 1; spare >= 0 {
		id, t.free = t.free[spare], t.free[:spare]
	} else {
		t.items = batch.Resize(t.items, len(t.items)+1)
		t.items[id] = item{}
	}
	it := &t.items[id]
	*it = item{head: headOf(order), timer: batch.NoTime, left: none, right: none, parent: none, key: key, live: true, listed: it.listed}
	t.store(it, order, parts...)
	t.counts[key]++

	link := &t.roots[key]
	for *link != none {
		if it.parent = *link; t.compare(order, it.head, it.parent) < 0 {
			link = &t.items[it.parent].left
		} else {
			link = &t.items[it.parent].right
		}
	}
	*link = id
	for it.parent != none && priority(id) > priority(it.parent) {
		t.rotateUp(id)
	}
	return id
}

func (t *itemTrees) store(it *item, order []byte, parts ...[]byte) {
	size := len(order)
	for _, part := range parts {
		size += len(part)
	}
	last := len(t.chunks) - 1
	if last < 0 || cap(t.chunks[last].bytes)-len(t.chunks[last].bytes) < size {
		room := max(size, min(max(t.chunkBytes/2, minChunk), maxChunk))
		t.chunks, t.chunkBytes, last = append(t.chunks, chunk{bytes: batch.Make[byte](0, room)}), t.chunkBytes+room, last+1
	}
	c := &t.chunks[last]
	it.chunk, it.at, it.orderLen, it.valueLen = uint32(last), uint32(len(c.bytes)), uint32(len(order)), uint32(size-len(order))
	c.bytes = append(c.bytes, order...)
	for _, part := range parts {
		c.bytes = append(c.bytes, part...)
	}
	c.live += size
	t.liveBytes += size
}

// unstore counts an item's bytes as dead. They can be read until the next tidying.
func (t *itemTrees) unstore(it *item) {
	size := int(it.orderLen + it.valueLen)
	t.liveBytes, t.deadBytes = t.liveBytes-size, t.deadBytes+size
	t.chunks[it.chunk].live -= size
}

func (t *itemTrees) delete(id int32) {
	it := &t.items[id]
	for it.left != none && it.right != none {
		if priority(it.left) > priority(it.right) {
			t.rotateUp(it.left)
		} else {
			t.rotateUp(it.right)
		}
	}
	t.replace(id, max(it.left, it.right))
	t.unstore(it)
	t.counts[it.key]--
	it.live, t.free = false, append(t.free, id)
}

// priority scatters item numbers, which keeps a tree's depth logarithmic whatever the orders.
func priority(id int32) uint32 {
	x := uint32(id) * 0x9e3779b1
	x = (x ^ x>>15) * 0x85ebca6b
	return x ^ x>>13
}

// replace puts another subtree, or none, where id's is.
func (t *itemTrees) replace(id, with int32) {
	switch parent := t.items[id].parent; {
	case parent == none:
		t.roots[t.items[id].key] = with
	case t.items[parent].left == id:
		t.items[parent].left = with
	default:
		t.items[parent].right = with
	}
	if with != none {
		t.items[with].parent = t.items[id].parent
	}
}

func (t *itemTrees) rotateUp(id int32) {
	child := &t.items[id]
	parentID := child.parent
	parent := &t.items[parentID]
	inner, link := &child.right, &parent.left
	if parent.right == id {
		inner, link = &child.left, &parent.right
	}
	t.replace(parentID, id)
	if *link = *inner; *inner != none {
		t.items[*inner].parent = parentID
	}
	*inner, parent.parent = parentID, id
}

// dropDeadChunks frees the chunks that no item uses, which is most of them where items leave in the order
// that they came. It reports whether that left too little to repack.
func (t *itemTrees) dropDeadChunks() bool {
	const maxDropped = 1 << 12
	dropped := 0
	for i := range len(t.chunks) - 1 {
		if c := &t.chunks[i]; c.live == 0 {
			t.chunkBytes, t.deadBytes, dropped = t.chunkBytes-cap(c.bytes), t.deadBytes-len(c.bytes), dropped+1
			c.bytes = nil
		}
	}
	return t.deadBytes < t.liveBytes/2 && dropped < maxDropped
}

// warmRoots loads the first item that a search of each key's tree will, so that the cache misses overlap.
func (t *itemTrees) warmRoots(keys []int32) {
	if len(t.items) < coldItems {
		return
	}
	var sum int32
	for _, key := range keys {
		sum += t.counts[key] + t.items[max(t.roots[key], 0)].left
	}
	t.touched = sum
}

// warmItems does the same for items that are about to be read and deleted.
func (t *itemTrees) warmItems(timers []timed[int32]) {
	if len(t.items) < coldItems {
		return
	}
	var sum int32
	for _, timer := range timers {
		if it := &t.items[timer.value]; it.live {
			sum += t.counts[it.key] + t.roots[it.key] + int32(t.chunks[it.chunk].bytes[it.at])
		}
	}
	t.touched = sum
}

// repack copies the live items' bytes to new chunks.
func (t *itemTrees) repack() {
	old := t.chunks
	t.chunks, t.chunkBytes, t.liveBytes, t.deadBytes = nil, 0, 0, 0
	for id := range t.items {
		if it := &t.items[id]; it.live {
			whole := old[it.chunk].bytes[it.at:][:it.orderLen+it.valueLen]
			t.store(it, whole[:it.orderLen], whole[it.orderLen:])
		}
	}
}
