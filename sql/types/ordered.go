package types

import (
	"encoding/binary"
	"math"
	"unsafe"
)

// Keys and nested values share these encodings, in which byte order is SQL
// order. They are stored, so they never change.
const (
	stringEnd    = 0
	stringEscape = 1
	signBit      = 1 << 63
)

// OrderedBits maps doubles to integers in PostgreSQL's order: the two zeros
// are equal, and every NaN is equal to every other and above all numbers.
func OrderedBits(f float64) uint64 {
	switch {
	case math.IsNaN(f):
		return math.MaxUint64
	case f < 0:
		return ^math.Float64bits(f)
	default:
		return math.Float64bits(f) | signBit
	}
}

// FromOrderedBits inverts OrderedBits.
func FromOrderedBits(bits uint64) float64 {
	if bits&signBit == 0 {
		return math.Float64frombits(^bits)
	}
	return math.Float64frombits(bits &^ signBit)
}

// AppendOrderedString appends s and then a 0. Its own bytes 0 and 1 become 1,1
// and 1,2, so that the results sort as the strings do.
func AppendOrderedString(dst []byte, s string) []byte {
	if !HasEscapes(s) {
		return append(append(dst, s...), stringEnd)
	}
	for _, c := range bytesOf(s) {
		if c <= stringEscape {
			dst = append(dst, stringEscape)
			c++
		}
		dst = append(dst, c)
	}
	return append(dst, stringEnd)
}

// HasEscapes reports whether s has a byte below 2, looking at eight at a time.
func HasEscapes(s string) bool {
	b := bytesOf(s)
	if len(b) < 8 {
		for _, c := range b {
			if c <= stringEscape {
				return true
			}
		}
		return false
	}
	marks := LowBytes(binary.LittleEndian.Uint64(b[len(b)-8:]))
	for ; len(b) > 8; b = b[8:] {
		marks |= LowBytes(binary.LittleEndian.Uint64(b))
	}
	return marks != 0
}

// LowBytes is zero if a word has no byte below 2. Otherwise its lowest bit is in the first such byte.
func LowBytes(word uint64) uint64 {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	return (word - 2*ones) &^ word & highs
}

// AppendUnescaped inverts AppendOrderedString, given its result less the final 0.
func AppendUnescaped(dst []byte, escaped string) []byte {
	for i := 0; i < len(escaped); i++ {
		c := escaped[i]
		if c == stringEscape {
			i++
			c = escaped[i] - 1
		}
		dst = append(dst, c)
	}
	return dst
}

func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
