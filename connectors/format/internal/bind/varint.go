package bind

// Varint reads an unsigned number of seven bits a byte, at an offset. It returns the next
// offset, which is negative if there was no number. Unlike binary.Uvarint, it is inlined.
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
