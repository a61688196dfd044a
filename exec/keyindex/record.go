package keyindex

import (
	"encoding/binary"

	"github.com/chronos-sql/chronos/exec/batch"
)

// record is a short key and, in the last byte, its length. So finding such a key misses the
// cache once less. Of a long key it holds the place in Index.text, the length, and long.
type record [16]byte

const (
	maxShort = len(record{}) - 1
	long     = 0xff
)

func (x *Index) keyOf(r *record) []byte {
	if size := r[maxShort]; size != long {
		return r[:size]
	}
	return x.text[binary.LittleEndian.Uint64(r[:]):][:binary.LittleEndian.Uint32(r[8:])]
}

// store gives a key the next number.
func (x *Index) store(key string) {
	x.records = batch.Resize(x.records, len(x.records)+1)
	r := &x.records[len(x.records)-1]
	if x.keyBytes += len(key); len(key) <= maxShort {
		r[maxShort] = byte(copy(r[:], key))
		return
	}
	at := len(x.text)
	x.text = batch.Resize(x.text, at+len(key))
	copy(x.text[at:], key)
	binary.LittleEndian.PutUint64(r[:], uint64(at))
	binary.LittleEndian.PutUint32(r[8:], uint32(len(key)))
	r[maxShort] = long
}

// differ returns zero if two strings of the same length, from 8 to 16 bytes, are equal.
func differ(a, b []byte) uint64 {
	end := len(a) - 8
	return word(a) ^ word(b) | (word(a[end:]) ^ word(b[end:]))
}

func word(b []byte) uint64 { return binary.LittleEndian.Uint64(b) }
