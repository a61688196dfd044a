package kafka

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/pierrec/lz4/v4"
)

// The parts of an LZ4 frame.
const (
	lz4Magic = 0x184D2204

	lz4Independent  = 0x20
	lz4BlockSums    = 0x10
	lz4ContentSize  = 0x08
	lz4ContentSum   = 0x04
	lz4Uncompressed = 1 << 31
	lz4Window       = 64 << 10
)

var errLZ4 = errors.New("its LZ4 frame is malformed")

// appendLZ4 decompresses frames. The library's reader takes nearly twice as long: it copies
// each block, and checks sums of the bytes that a batch's own checksum has covered.
func appendLZ4(dst, src []byte) (_ []byte, err error) {
	skip := func(n int) { src = src[min(n, len(src)):] }
	for len(src) > 0 {
		if len(src) < 7 || binary.LittleEndian.Uint32(src) != lz4Magic {
			return nil, errLZ4
		}
		flags, most, start := src[4], 1<<(8+2*(src[5]>>4&7)), len(dst)
		if skip(7); flags&lz4ContentSize != 0 {
			skip(8)
		}
		for {
			if len(src) < 4 {
				return nil, errLZ4
			}
			header := binary.LittleEndian.Uint32(src)
			size := int(header &^ lz4Uncompressed)
			if skip(4); header == 0 {
				break
			}
			switch {
			case size > len(src):
				return nil, errLZ4
			case header&lz4Uncompressed != 0:
				dst = append(dst, src[:size]...)
			case flags&lz4Independent != 0:
				dst, err = appendLZ4Block(dst, src[:size], nil, most)
			default:
				dst, err = appendLZ4Block(dst, src[:size], dst[max(start, len(dst)-lz4Window):], most)
			}
			if err != nil {
				return nil, err
			}
			if len(dst) > maxInflatedBytes {
				return nil, errTooInflated
			}
			if skip(size); flags&lz4BlockSums != 0 {
				skip(4)
			}
		}
		if flags&lz4ContentSum != 0 {
			skip(4)
		}
	}
	return dst, nil
}

// appendLZ4Block guesses at the room, since a block tells only the most that it may need, which can be megabytes for one record.
func appendLZ4Block(dst, block, earlier []byte, most int) ([]byte, error) {
	for room := 4 * len(block); ; room *= 4 {
		dst = slices.Grow(dst, min(room, most))
		room = cap(dst) - len(dst)
		if n, err := lz4.UncompressBlockWithDict(block, dst[len(dst):cap(dst)], earlier); err == nil {
			return dst[:len(dst)+n], nil
		}
		if room >= most {
			return nil, errLZ4
		}
	}
}
