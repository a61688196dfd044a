package native

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/chronos-sql/chronos/exec/batch"
)

// rowMap maps stored keys to stored values. Its slices hold no pointers,
// so the collector does not scan them.
type rowMap struct {
	// slots is an open-addressed table of a hash's high half, and a row's index plus one.
	slots []uint64
	rows  []mappedRow
	text  []byte
}

type mappedRow struct {
	key, value extent
	// order is eight bytes of the key, set by sort.
	order uint64
}

// extent is a part of a rowMap's text.
type extent struct{ from, to uint32 }

func (m *rowMap) bytes(e extent) []byte { return m.text[e.from:e.to] }

// keep copies b into the map's text.
func (m *rowMap) keep(b []byte) extent {
	from := len(m.text)
	m.text = batch.Resize(m.text, from+len(b))
	copy(m.text[from:], b)
	return extent{uint32(from), uint32(len(m.text))}
}

// find returns a key's row, which lasts until the next call. A row that it adds has an empty value.
func (m *rowMap) find(key []byte) (row *mappedRow, added bool) {
	if 2*len(m.rows) >= len(m.slots) {
		m.grow()
	}
	hash, mask := xxh3.Hash(key)>>32, uint64(len(m.slots)-1)
	at := hash & mask
	for ; m.slots[at] != 0; at = (at + 1) & mask {
		if slot := m.slots[at]; slot>>32 == hash {
			if row = &m.rows[uint32(slot)-1]; bytes.Equal(m.bytes(row.key), key) {
				return row, false
			}
		}
	}
	m.rows = batch.Resize(m.rows, len(m.rows)+1)
	m.slots[at] = hash<<32 | uint64(len(m.rows))
	row = &m.rows[len(m.rows)-1]
	*row = mappedRow{key: m.keep(key)}
	return row, true
}

func (m *rowMap) grow() {
	old := m.slots
	m.slots = make([]uint64, max(2*len(old), 16))
	mask := uint64(len(m.slots) - 1)
	for _, slot := range old {
		if slot == 0 {
			continue
		}
		at := slot >> 32 & mask
		for m.slots[at] != 0 {
			at = (at + 1) & mask
		}
		m.slots[at] = slot
	}
}

// sort puts the rows in key order, after which find no longer works.
func (m *rowMap) sort() {
	if len(m.rows) == 0 {
		return
	}
	// Most comparisons are settled by the bytes just after those that all keys share.
	shared := m.bytes(m.rows[0].key)
	for _, row := range m.rows {
		if key := m.bytes(row.key); !bytes.HasPrefix(key, shared) {
			n := 0
			for n < len(key) && key[n] == shared[n] {
				n++
			}
			shared = shared[:n]
		}
	}
	for i, row := range m.rows {
		var order [8]byte
		copy(order[:], m.bytes(row.key)[len(shared):])
		m.rows[i].order = binary.BigEndian.Uint64(order[:])
	}
	slices.SortFunc(m.rows, func(a, b mappedRow) int {
		if a.order != b.order {
			return cmp.Compare(a.order, b.order)
		}
		return bytes.Compare(m.bytes(a.key), m.bytes(b.key))
	})
}
