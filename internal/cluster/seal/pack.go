package seal

import (
	"encoding/json"
	"slices"

	"github.com/klauspost/compress/s2"
)

// Overhead is the most that sealing adds.
const Overhead = saltBytes + counterBytes + 16

// Pack returns a message that holds data as a Snappy block, since nothing compresses once it is sealed.
func (b *Box) Pack(data []byte) []byte {
	b.packed = s2.EncodeSnappy(b.packed[:cap(b.packed)], data)
	return b.Seal(make([]byte, 0, len(b.packed)+Overhead), b.packed)
}

// Unpack appends to dst what Pack was given.
func (b *Box) Unpack(dst, sealed []byte) (_ []byte, err error) {
	if b.packed, err = b.Open(b.packed[:0], sealed); err != nil {
		return dst, err
	}
	size, err := s2.DecodedLen(b.packed)
	if err != nil {
		return dst, err
	}
	dst = slices.Grow(dst, size)
	data, err := s2.Decode(dst[len(dst):len(dst)+size], b.packed)
	return dst[:len(dst)+len(data)], err
}

// PackJSON packs a value as JSON.
func PackJSON[T any](b *Box, value T) ([]byte, error) {
	text, err := json.Marshal(value)
	return b.Pack(text), err
}

// UnpackJSON returns what PackJSON was given.
func UnpackJSON[T any](b *Box, sealed []byte) (*T, error) {
	text, err := b.Unpack(nil, sealed)
	if err != nil {
		return nil, err
	}
	value := new(T)
	return value, json.Unmarshal(text, value)
}
