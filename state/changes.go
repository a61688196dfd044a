package state

import (
	"bytes"
	"encoding/binary"
	"unsafe"
)

// Chunks double between these sizes, so that few changes take little memory and many are never copied.
const minChunk, maxChunk = 256, 256 << 10

// Changes is a scope's writes during one epoch, in the order that they were made.
//
// A key is held as the number of its prefix, which many share, and the rest. No
// prefix starts another, so keys sort by prefix and then by the rest.
type Changes struct {
	// chunks hold whole records: three uvarints, for the prefix's number, the length of
	// the rest, and the value's length plus one or else 0 for a deletion; the rest; the value.
	chunks   [][]byte
	prefixes []prefix
	numbers  map[string]int
	// last is the number of the prefix that was last used.
	last   int
	ranges []deletedRange
	// bytes includes what sorting will take.
	bytes int64
}

type prefix struct {
	text    string
	records int
}

// position is a record's chunk and its offset there, so a later record has a greater one.
type position uint64

func positionOf(chunk, offset int) position { return position(chunk)<<32 | position(offset) }

// deletedRange voids the stored keys from lower up to upper, and their records before a position.
type deletedRange struct {
	lower, upper []byte
	before       position
}

type record struct {
	prefix      int
	rest, value []byte
	deleted     bool
}

// Bytes returns the size of the keys and values.
func (c *Changes) Bytes() (bytes int64) {
	for _, chunk := range c.chunks {
		bytes += int64(len(chunk))
	}
	return bytes
}

// set writes a key, of which the first split bytes are the prefix.
func (c *Changes) set(key []byte, split int, value []byte) {
	c.add(key, split, uint64(len(value))+1, value)
}

func (c *Changes) delete(key []byte, split int) { c.add(key, split, 0, nil) }

func (c *Changes) add(key []byte, split int, valueMark uint64, value []byte) {
	number, rest := c.number(key[:split]), key[split:]
	c.prefixes[number].records++
	chunk := c.room(3*binary.MaxVarintLen32 + len(rest) + len(value))
	grown := binary.AppendUvarint(binary.AppendUvarint(*chunk, uint64(number)), uint64(len(rest)))
	grown = append(append(binary.AppendUvarint(grown, valueMark), rest...), value...)
	c.bytes += int64(len(grown)-len(*chunk)) + int64(unsafe.Sizeof(ref{}))
	*chunk = grown
}

func (c *Changes) deleteRange(lower, upper []byte) {
	var end position
	if last := len(c.chunks) - 1; last >= 0 {
		end = positionOf(last, len(c.chunks[last]))
	}
	c.ranges = append(c.ranges, deletedRange{bytes.Clone(lower), bytes.Clone(upper), end})
	c.bytes += int64(len(lower)+len(upper)) + int64(unsafe.Sizeof(deletedRange{}))
}

func (c *Changes) number(text []byte) int {
	if len(c.prefixes) > 0 && c.prefixes[c.last].text == string(text) {
		return c.last
	}
	number, known := c.numbers[string(text)]
	if !known {
		if c.numbers == nil {
			c.numbers = map[string]int{}
		}
		number = len(c.prefixes)
		c.prefixes = append(c.prefixes, prefix{text: string(text)})
		c.numbers[c.prefixes[number].text] = number
		c.bytes += int64(len(text)) + int64(unsafe.Sizeof(prefix{}))
	}
	c.last = number
	return number
}

// room returns the last chunk, which has that many bytes to spare.
func (c *Changes) room(bytes int) *[]byte {
	size := minChunk
	if len(c.chunks) > 0 {
		last := &c.chunks[len(c.chunks)-1]
		if cap(*last)-len(*last) >= bytes {
			return last
		}
		size = min(2*cap(*last), maxChunk)
	}
	c.chunks = append(c.chunks, make([]byte, 0, max(size, bytes)))
	return &c.chunks[len(c.chunks)-1]
}

// readRecord returns the record that src starts with, and its size.
func readRecord(src []byte) (record, int) {
	number, at := binary.Uvarint(src)
	restLength, n := binary.Uvarint(src[at:])
	valueMark, m := binary.Uvarint(src[at+n:])
	at += n + m
	valueAt := at + int(restLength)
	end := valueAt + int(max(valueMark, 1)-1)
	return record{int(number), src[at:valueAt], src[valueAt:end], valueMark == 0}, end
}
