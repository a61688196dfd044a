package format

import (
	"math/bits"
	"sync"

	"github.com/chronos-sql/chronos/exec/batch"
)

const (
	// A group has at most groupRows records, and takes no more once it has groupBytes, so that its work stays in the nearest cache.
	groupRows  = 256
	groupBytes = 12 << 10
	// stepRows is how many records it takes to repay the start of a step over one field of each, however long they are.
	stepRows = 32
	// groupRoom is the most text that a group can hold, since a place in it has 16 bits.
	groupRoom = 1<<16 - blockBytes
	// blockBytes is how much text one word of marks covers.
	blockBytes = 64
)

// groupDecoder is a Decoder that is quicker on many records at once. It first finds
// the values of all of them, and then reads those a column at a time.
type groupDecoder interface {
	// decodeGroup sets rows for the first n records, apart from those that it adds to g.declined.
	// It never reports an error: it declines whatever is wrong or rare. If n is 0, that is the first record.
	decodeGroup(g *group, records [][]byte, into []*batch.Vector, first int32) (n int)
}

// group is the memory in which consecutive records are decoded.
type group struct {
	// text holds a copy of the records, each from its origin, with room for loads that go past the last.
	text    [1<<16 + blockBytes]byte
	origins [groupRows]uint16
	// cursors holds how far each record has been read, or deadEnd.
	cursors [groupRows]uint16
	// spans holds the values of one column, and rare the rows where those are in no common form.
	spans          [groupRows]span
	rare, declined rowSet
	index          jsonIndex
}

// deadEnd is a place in the text where there are only zeros, and so nothing can be read.
const deadEnd = groupRoom

// load copies the first records, each with a zero after it, puts the cursors at their starts, and returns how many there are.
func (g *group) load(records [][]byte) int {
	at := 0
	for row, record := range records {
		// A cursor that has passed a record's zero must still be short of deadEnd.
		if at >= groupBytes && row >= stepRows || at+len(record)+1 >= deadEnd {
			return row
		}
		g.origins[row], g.cursors[row] = uint16(at), uint16(at)
		at += copy(g.text[at:], record)
		g.text[at] = 0
		at++
	}
	return len(records)
}

// declineUnfinished declines the records whose cursors are not a given distance from their ends, and counts them.
func (g *group) declineUnfinished(records [][]byte, distance int) (count int) {
	for row, record := range records {
		if int(g.cursors[row]) != int(g.origins[row])+len(record)+distance {
			g.declined.add(row)
			count++
		}
	}
	return count
}

func (g *group) declineAll(rows int) int {
	for row := range rows {
		g.declined.add(row)
	}
	return rows
}

// groups are shared, as each is large and is used only for the length of a call.
var groups = sync.Pool{New: func() any { return new(group) }}

// PrefersAll reports whether DecodeAll is quicker than d's Decode. The errors of such a decoder are all faults of the record.
func PrefersAll(d Decoder) bool {
	_, takesGroups := d.(groupDecoder)
	return takesGroups && canStep
}

// DecodeAll is Decode for each record, into the rows from first on. It tells reject of errors, in order.
func DecodeAll(d Decoder, records [][]byte, into []*batch.Vector, first int32, reject func(row int32, err error)) {
	decode := func(at int) {
		if err := d.Decode(records[at], into, first+int32(at)); err != nil {
			reject(first+int32(at), err)
		}
	}
	if !PrefersAll(d) {
		for at := range records {
			decode(at)
		}
		return
	}
	g := groups.Get().(*group)
	defer groups.Put(g)
	for len(records) > 0 {
		g.declined = rowSet{}
		n := d.(groupDecoder).decodeGroup(g, records[:min(len(records), groupRows)], into, first)
		if n == 0 {
			n = 1
			g.declined.add(0)
		}
		for at := range g.declined.all {
			for _, v := range into {
				v.Nulls.Remove(first + int32(at))
			}
			decode(at)
		}
		records, first = records[n:], first+int32(n)
	}
}

// rowSet is a set of a group's rows.
type rowSet [groupRows / 64]uint64

func (s *rowSet) add(row int) { s[uint8(row)/64] |= 1 << (uint(row) % 64) }

func (s *rowSet) has(row int) bool { return s[uint8(row)/64]>>(uint(row)%64)&1 != 0 }

func (s *rowSet) all(yield func(row int) bool) {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			if !yield(64*i + bits.TrailingZeros64(word)) {
				return
			}
		}
	}
}
