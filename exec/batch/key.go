package batch

import (
	"encoding/binary"
	"math/bits"
	"strings"

	"github.com/chronos-sql/chronos/sql/types"
)

// The key encoding is stored, so it never changes. Each value is a tag and a
// body. Equal values give equal bytes, byte order is SQL order with nulls
// last, and no key is a prefix of another of the same types.
const (
	valueTag = 1
	nullTag  = 2
	signBit  = 1 << 63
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
			dst = binary.BigEndian.AppendUint64(dst, types.OrderedBits(v.Floats[row]))
		case types.Decimals:
			dst = binary.BigEndian.AppendUint64(dst, uint64(v.Decimals[row].Hi)^signBit)
			dst = binary.BigEndian.AppendUint64(dst, v.Decimals[row].Lo)
		case types.Strings:
			dst = types.AppendOrderedString(dst, v.Strings[row])
		}
	}
	return dst
}

// AppendSortKey appends bytes that put the rows of a list of one column in some order. No such key is a prefix of another.
func AppendSortKey(dst []byte, col []*Vector, row int32, descending, nullsFirst bool) []byte {
	const nullFirst = 0
	if nullsFirst && col[0].Nulls.Has(row) {
		return append(dst, nullFirst)
	}
	body := len(dst) + 1
	dst = AppendKey(dst, col, row)
	for i := body; descending && i < len(dst); i++ {
		dst[i] = ^dst[i]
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
			v.Floats[row], key = types.FromOrderedBits(bigEndian(key)), key[8:]
		case types.Decimals:
			v.Decimals[row] = types.Int128{Hi: int64(bigEndian(key) ^ signBit), Lo: bigEndian(key[8:])}
			key = key[16:]
		case types.Strings:
			v.Strings[row], key = cutKeyString(key)
		}
	}
	return key
}

func bigEndian(s string) uint64 { return binary.BigEndian.Uint64(BytesOf(s)) }

// cutKeyString decodes the string at the front of key, and returns the rest too.
func cutKeyString(key string) (value, rest string) {
	// Most strings are short and have no escape, so that their first byte below 2 is their end.
	for at := 0; at < shortKey && len(key) >= 8; at += 8 {
		from := min(at, len(key)-8)
		if marks := types.LowBytes(littleEndian(key[from:])); marks != 0 {
			if end := from + bits.TrailingZeros64(marks)/8; key[end] == 0 {
				return key[:end], key[end+1:]
			}
			break
		}
	}
	value, rest, _ = strings.Cut(key, "\x00")
	if types.HasEscapes(value) {
		value = View(types.AppendUnescaped(make([]byte, 0, len(value)), value))
	}
	return value, rest
}

// shortKey is the length up to which a loop over words beats the standard library's search.
const shortKey = 32

func littleEndian(s string) uint64 { return binary.LittleEndian.Uint64(BytesOf(s)) }
