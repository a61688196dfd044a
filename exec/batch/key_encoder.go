package batch

import (
	"encoding/binary"

	"github.com/chronos-sql/chronos/sql/types"
)

// KeyEncoder does AppendKey for many rows, a column at a time. The zero value is ready to use.
type KeyEncoder struct {
	buffer []byte
	// at holds, for each of the rows, where its next value goes.
	at []int
}

// Encode sets keys at rows. They last until the next call.
func (e *KeyEncoder) Encode(keys []string, cols []*Vector, rows []int32) {
	if e.encodePlain(keys, cols, rows) {
		return
	}
	e.buffer = e.buffer[:0]
	for _, row := range rows {
		at := len(e.buffer)
		e.buffer = AppendKey(e.buffer, cols, row)
		keys[row] = View(e.buffer[at:])
	}
}

// encodePlain encodes the commonest keys: integers, and strings that need no escape. It gives up on any other.
func (e *KeyEncoder) encodePlain(keys []string, cols []*Vector, rows []int32) bool {
	if !e.measure(cols, rows) {
		return false
	}
	for _, v := range cols {
		if v.Type.Layout() == types.Ints {
			e.putInts(v, rows)
		} else if !e.putStrings(v, rows) {
			return false
		}
	}
	from := 0
	for i, to := range e.at {
		keys[rows[i]], from = View(e.buffer[from:to]), to
	}
	return true
}

// measure makes room for the keys, and sets where each starts.
func (e *KeyEncoder) measure(cols []*Vector, rows []int32) bool {
	e.at = Resize(e.at, len(rows))
	sizes := e.at[:len(rows)]
	clear(sizes)
	for _, v := range cols {
		layout := v.Type.Layout()
		if layout != types.Ints && layout != types.Strings {
			return false
		}
		for i, row := range rows {
			switch {
			case v.Nulls.Has(row):
				sizes[i]++
			case layout == types.Ints:
				sizes[i] += 1 + 8
			default:
				sizes[i] += 1 + len(v.Strings[row]) + 1
			}
		}
	}
	total := 0
	for i, size := range sizes {
		sizes[i], total = total, total+size
	}
	e.buffer = Resize(e.buffer, total)
	return true
}

func (e *KeyEncoder) putInts(v *Vector, rows []int32) {
	buffer, at, nulls := e.buffer, e.at[:len(rows)], v.Nulls
	for i, row := range rows {
		if nulls.Has(row) {
			buffer[at[i]] = nullTag
			at[i]++
			continue
		}
		room := buffer[at[i]:][:1+8]
		room[0] = valueTag
		binary.BigEndian.PutUint64(room[1:], uint64(v.Ints[row])^signBit)
		at[i] += len(room)
	}
}

// putStrings reports whether none needed an escape.
func (e *KeyEncoder) putStrings(v *Vector, rows []int32) bool {
	buffer, at, nulls := e.buffer, e.at[:len(rows)], v.Nulls
	var marks uint64
	for i, row := range rows {
		if nulls.Has(row) {
			buffer[at[i]] = nullTag
			at[i]++
			continue
		}
		s := v.Strings[row]
		n := len(s)
		room := buffer[at[i]:][:1+n+1]
		room[0], room[1+n] = valueTag, 0
		at[i] += len(room)
		if n >= 8 && n <= 16 {
			head, tail := littleEndian(s), littleEndian(s[n-8:])
			binary.LittleEndian.PutUint64(room[1:], head)
			binary.LittleEndian.PutUint64(room[1+n-8:], tail)
			marks |= types.LowBytes(head) | types.LowBytes(tail)
		} else if copy(room[1:], s); types.HasEscapes(s) {
			return false
		}
	}
	return marks == 0
}
