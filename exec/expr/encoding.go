package expr

import (
	"crypto/md5"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	byteorder "encoding/binary"
	"encoding/hex"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// byteCoding is a way to write bytes as text.
type byteCoding struct {
	encode func(dst, data []byte) []byte
	decode func(dst, text []byte) ([]byte, error)
}

var encodings = options[byteCoding]{"encoding", map[string]byteCoding{
	"hex":    {hex.AppendEncode, decodeHex},
	"base64": {base64.StdEncoding.AppendEncode, base64.StdEncoding.AppendDecode},
	"utf8":   {encodeUTF8, func(dst, text []byte) ([]byte, error) { return append(dst, text...), nil }},
	"ascii":  {encodeASCII, decodeASCII},
}}

// decodeHex also takes 0x1f and X'1f'.
func decodeHex(dst, text []byte) ([]byte, error) {
	digits := batch.View(text)
	if rest, ok := strings.CutPrefix(digits, "0x"); ok {
		if digits = rest; len(digits)%2 == 1 {
			digits = "0" + digits
		}
	} else if len(digits) > 2 && digits[0]|0x20 == 'x' && digits[1] == '\'' && strings.HasSuffix(digits, "'") {
		digits = digits[2 : len(digits)-1]
	}
	return hex.AppendDecode(dst, batch.BytesOf(digits))
}

// encodeUTF8 writes U+FFFD for each byte that is no part of a character.
func encodeUTF8(dst, data []byte) []byte {
	for _, r := range batch.View(data) {
		dst = utf8.AppendRune(dst, r)
	}
	return dst
}

func encodeASCII(dst, data []byte) []byte {
	for _, b := range data {
		if b < utf8.RuneSelf {
			dst = append(dst, b)
		} else {
			dst = utf8.AppendRune(dst, utf8.RuneError)
		}
	}
	return dst
}

func decodeASCII(dst, text []byte) ([]byte, error) {
	for _, r := range batch.View(text) {
		if r >= utf8.RuneSelf {
			r = '?'
		}
		dst = append(dst, byte(r))
	}
	return dst, nil
}

func (c *operands) decodeText(row int32, e byteCoding) ([]byte, error) {
	data, err := e.decode(c.text, batch.BytesOf(c.str(0, row)))
	if err != nil {
		return nil, invalidArgument("%.40q is not valid %s", c.str(0, row), c.str(1, row))
	}
	return data, nil
}

func textToBytes(c *operands, row int32, e byteCoding) (string, error) {
	data, err := c.decodeText(row, e)
	return c.keep(data), err
}

func bytesToText(c *operands, row int32, e byteCoding) (string, error) {
	return c.keepWithin(e.encode(c.text, batch.BytesOf(c.str(0, row))))
}

// bytesToUpperHex is bytesToText with ksqlDB's capital digits.
func bytesToUpperHex(c *operands, row int32, e byteCoding) (string, error) {
	text, err := bytesToText(c, row, e)
	if strings.EqualFold(c.str(1, row), "hex") {
		text = c.keep(appendCased(c.text, text, unicode.UpperCase))
	}
	return text, err
}

func recodeText(c *operands, row int32, from byteCoding) (string, error) {
	to, err := encodings.find(c.str(2, row))
	if err != nil {
		return "", err
	}
	data, err := c.decodeText(row, from)
	if err != nil {
		return "", err
	}
	both := to.encode(data, data)
	return c.keepWithin(append(both[:0], both[len(data):]...))
}

var littleEndian = byteorder.LittleEndian

var byteOrders = options[byteorder.ByteOrder]{"byte order", map[string]byteorder.ByteOrder{
	"big_endian": byteorder.BigEndian, "little_endian": littleEndian,
}}

// numberFromBytes reads values of exactly size bytes. Any other is NULL, as ksqlDB documents.
func numberFromBytes[R element](size int, read func(byteorder.ByteOrder, []byte) R) kernel {
	return withOption(byteOrders, 1, "big_endian", func(c *operands, row int32, order byteorder.ByteOrder) (R, error) {
		data := c.str(0, row)
		if len(data) != size {
			return nullAt[R](c, row)
		}
		return read(order, batch.BytesOf(data)), nil
	})
}

func wrongSize(what string, size int, data string) error {
	return sqlerr.New(sqlerr.InvalidBinary, "%s takes %d bytes, not %d", what, size, len(data))
}

func readInt32(order byteorder.ByteOrder, data []byte) int64 { return int64(int32(order.Uint32(data))) }

func readInt64(order byteorder.ByteOrder, data []byte) int64 { return int64(order.Uint64(data)) }

func readFloat64(order byteorder.ByteOrder, data []byte) float64 {
	return math.Float64frombits(order.Uint64(data))
}

func md5Hex(c *operands, s string) (string, error) {
	sum := md5.Sum(batch.BytesOf(s))
	return c.keep(hex.AppendEncode(c.text, sum[:])), nil
}

func sha256Bytes(c *operands, s string) (string, error) {
	sum := sha256.Sum256(batch.BytesOf(s))
	return c.keep(append(c.text, sum[:]...)), nil
}

const uuidBytes = 16

func uuidText(c *operands, data string) (string, error) {
	if len(data) != uuidBytes {
		return "", wrongSize("a UUID", uuidBytes, data)
	}
	text := c.text
	for _, size := range [...]int{4, 2, 2, 2, 6} {
		text, data = append(hex.AppendEncode(text, batch.BytesOf(data[:size])), '-'), data[size:]
	}
	return c.keep(text[:len(text)-1]), nil
}

func randomUUID(c *operands, _ int32) (string, error) {
	id := c.out.Arena.Alloc(uuidBytes)
	rand.Read(id)
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80 // version 4, variant 1
	return uuidText(c, batch.View(id))
}
