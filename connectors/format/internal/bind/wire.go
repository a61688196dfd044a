package bind

import "encoding/binary"

// Varint reads an unsigned number of seven bits a byte, at an offset. It returns the next
// offset, which is negative if there was no number. It spares hot loops the slicing that binary.Uvarint needs.
func Varint(b []byte, at int) (u uint64, next int) {
	for shift := uint(0); uint(at) < uint(len(b)); shift += 7 {
		c := b[at]
		if shift == 63 && c > 1 {
			break
		}
		at++
		if u |= uint64(c&0x7f) << (shift & 63); c < 0x80 {
			return u, at
		}
	}
	return 0, -1
}

// SkipVarint returns the offset that Varint would, without checking that the number fits 64 bits.
func SkipVarint(b []byte, at int) int {
	for uint(at) < uint(len(b)) {
		if at++; b[at-1] < 0x80 {
			return at
		}
	}
	return -1
}

// IsASCII is a check that is inlined, and that spares most text a call to utf8.Valid.
func IsASCII(text []byte) bool {
	var all uint64
	for ; len(text) >= 8; text = text[8:] {
		all |= binary.LittleEndian.Uint64(text)
	}
	for _, c := range text {
		all |= uint64(c)
	}
	return all&0x8080808080808080 == 0
}
