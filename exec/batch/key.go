package batch

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/chronos-sql/chronos/sql/types"
)

// The key encoding is stored, so it never changes. Each value is a tag and a
// body. Equal values give equal bytes, byte order is SQL order with nulls
// last, and no key is a prefix of another of the same types.
const (
	valueTag = 1
	nullTag  = 2
	// A string ends at byte 0. Its own bytes 0 and 1 become escape,1 and escape,2.
	stringEnd    = 0
	stringEscape = 1
	signBit      = 1 << 63
)

// AppendKey appends the key encoding of one row of cols.
func AppendKey(dst []byte, cols []*Vector, row int32) []byte {
	for _, v := range cols {
		if v.Nulls.Has(row) {
			dst = append(dst, nullTag)
			continue
		}
		dst = append(dst, valueTag)
		switch v.Type.Layout() {
		case types.Ints:
			dst = binary.BigEndian.AppendUint64(dst, uint64(v.Ints[row])^signBit)
		case types.Floats:
			dst = binary.BigEndian.AppendUint64(dst, OrderedBits(v.Floats[row]))
		case types.Decimals:
			dst = binary.BigEndian.AppendUint64(dst, uint64(v.Decimals[row].Hi)^signBit)
			dst = binary.BigEndian.AppendUint64(dst, v.Decimals[row].Lo)
		case types.Strings:
			dst = appendKeyString(dst, v.Strings[row])
		}
	}
	return dst
}

// DecodeKey sets one row of cols from the front of key and returns the rest.
// Strings may point into key.
func DecodeKey(key string, cols []*Vector, row int32) string {
	for _, v := range cols {
		tag := key[0]
		key = key[1:]
		if tag == nullTag {
			v.Nulls.Add(row)
			continue
		}
		switch v.Type.Layout() {
		case types.Ints:
			v.Ints[row], key = int64(bigEndian(key)^signBit), key[8:]
		case types.Floats:
			v.Floats[row], key = FromOrderedBits(bigEndian(key)), key[8:]
		case types.Decimals:
			v.Decimals[row] = types.Int128{Hi: int64(bigEndian(key) ^ signBit), Lo: bigEndian(key[8:])}
			key = key[16:]
		case types.Strings:
			end := strings.IndexByte(key, stringEnd)
			v.Strings[row], key = unescapeKeyString(key[:end]), key[end+1:]
		}
	}
	return key
}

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

func bigEndian(s string) uint64 { return binary.BigEndian.Uint64(BytesOf(s)) }

func appendKeyString(dst []byte, s string) []byte {
	if !needsEscape(s) {
		return append(append(dst, s...), stringEnd)
	}
	for _, c := range BytesOf(s) {
		if c <= stringEscape {
			dst = append(dst, stringEscape)
			c++
		}
		dst = append(dst, c)
	}
	return append(dst, stringEnd)
}

// needsEscape reports whether s has a byte below 2, looking at eight at a time.
func needsEscape(s string) bool {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	b := BytesOf(s)
	if len(b) < 8 {
		for _, c := range b {
			if c <= stringEscape {
				return true
			}
		}
		return false
	}
	word := binary.LittleEndian.Uint64(b[len(b)-8:])
	below := (word - 2*ones) &^ word
	for ; len(b) > 8; b = b[8:] {
		word = binary.LittleEndian.Uint64(b)
		below |= (word - 2*ones) &^ word
	}
	return below&highs != 0
}

var keyUnescaper = strings.NewReplacer("\x01\x01", "\x00", "\x01\x02", "\x01")

func unescapeKeyString(s string) string {
	if !needsEscape(s) {
		return s
	}
	return keyUnescaper.Replace(s)
}
