package format

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/chronos-sql/chronos/sql/types"
)

// padding is how many zero bytes follow a padded record: the most that is loaded from one place.
const padding = 8 * prefixWords

// invalid is the position returned for text that the scanner does not accept.
const invalid = -1

// padded is a copy of a record followed by zero bytes. No JSON token holds a
// zero byte, so every loop stops at the end without comparing positions. No
// position beyond the first zero byte may be read from.
type padded struct{ base unsafe.Pointer }

func (p padded) byteAt(i int) byte { return *(*byte)(unsafe.Add(p.base, i)) }

func (p padded) window(i int) *[padding]byte { return (*[padding]byte)(unsafe.Add(p.base, i)) }

// word returns eight bytes, the first of them lowest.
func (p padded) word(i int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(p.base, i))[:])
}

// The functions on words mark a byte by setting its top bit. Only the first mark
// is to be trusted, as a borrow or carry may spill into the bytes after it.
const (
	eachByte = 0x0101010101010101
	topBits  = 0x80 * eachByte
)

// markSpecial marks quotes, backslashes, control characters and all that is not ASCII.
// Flipping bit 1 puts the quote right after the control characters.
func markSpecial(w uint64) uint64 {
	return ((w ^ 0x02*eachByte - 0x21*eachByte) | (w ^ '\\'*eachByte - eachByte)) & topBits
}

func markNonDigits(w uint64) uint64 {
	return ((w - '0'*eachByte) | (w + (0x7f-'9')*eachByte)) & topBits
}

// firstMark returns how many bytes precede the first mark, or 8.
func firstMark(marks uint64) int { return bits.TrailingZeros64(marks) >> 3 }

// digitsValue returns the number that the first n bytes of w spell, for n from 1 to 8.
func digitsValue(w uint64, n int) uint64 {
	return types.EightDigits(w << (uint(-8*n) & 63) & (0x0f * eachByte))
}

const (
	nullWord  = 'n' | 'u'<<8 | 'l'<<16 | 'l'<<24
	trueWord  = 't' | 'r'<<8 | 'u'<<16 | 'e'<<24
	falseWord = 'f' | 'a'<<8 | 'l'<<16 | 's'<<24 | 'e'<<32
)

// Each skip function takes the position of some text and returns the one after it.

func (p padded) skipSpace(i int) int {
	for {
		if c := p.byteAt(i); c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return i
		}
		i++
	}
}

// skipPlain skips ASCII that stands for itself in a string.
func (p padded) skipPlain(i int) int {
	for ; ; i += 8 {
		if marks := markSpecial(p.word(i)); marks != 0 {
			return i + firstMark(marks)
		}
	}
}

func (p padded) skipDigits(i int) int {
	for ; ; i += 8 {
		if marks := markNonDigits(p.word(i)); marks != 0 {
			return i + firstMark(marks)
		}
	}
}

// skipString skips from within a string to after its closing quote.
func (p padded) skipString(i int) int {
	for {
		w := p.word(i)
		marks := markSpecial(w) &^ w
		if marks == 0 {
			i += 8
			continue
		}
		i += firstMark(marks)
		if c := p.byteAt(i); c == '"' {
			return i + 1
		} else if c != '\\' {
			return invalid
		}
		switch p.byteAt(i + 1) {
		case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
			i += 2
		case 'u':
			for j := range 4 {
				if c := p.byteAt(i + 2 + j); !isDigit(c) && c|0x20-'a' >= 6 {
					return invalid
				}
			}
			i += 6
		default:
			return invalid
		}
	}
}

func (p padded) skipNumber(i int) int {
	if p.byteAt(i) == '-' {
		i++
	}
	start := i
	if i = p.skipDigits(i); i == start || p.byteAt(start) == '0' && i > start+1 {
		return invalid
	}
	if p.byteAt(i) == '.' {
		start = i + 1
		if i = p.skipDigits(start); i == start {
			return invalid
		}
	}
	if p.byteAt(i)|0x20 == 'e' {
		return p.skipExponent(i)
	}
	return i
}

func (p padded) skipExponent(i int) int {
	start := i + 1
	if c := p.byteAt(start); c == '+' || c == '-' {
		start++
	}
	if i = p.skipDigits(start); i == start {
		return invalid
	}
	return i
}

// skipKey skips a field's name and colon, and any space after them. It also returns where the name ends.
func (p padded) skipKey(i int) (nameEnd, next int) {
	if p.byteAt(i) != '"' {
		return invalid, invalid
	}
	if nameEnd = p.skipString(i + 1); nameEnd == invalid {
		return invalid, invalid
	}
	if i = p.skipSpace(nameEnd); p.byteAt(i) != ':' {
		return invalid, invalid
	}
	return nameEnd, p.skipSpace(i + 1)
}

// skipValue skips any value that is nested less than 64 deep.
func (p padded) skipValue(i int) int {
	// open is a stack of bits below a leading 1: 1 for an object and 0 for an array.
	const outermost = 1
	open := uint64(outermost)
	for {
		entered := false
		switch w := p.word(i); {
		case byte(w) == '"':
			i = p.skipString(i + 1)
		case byte(w) == '{' || byte(w) == '[':
			if open >= 1<<63 {
				return invalid
			}
			// Each closing bracket is two after its opening one, and braces have bit 5 set.
			if i = p.skipSpace(i + 1); p.byteAt(i) == byte(w)+2 {
				i++
			} else {
				open, entered = open<<1|w>>5&1, true
			}
		case uint32(w) == nullWord || uint32(w) == trueWord:
			i += 4
		case w&(1<<40-1) == falseWord:
			i += 5
		default:
			i = p.skipNumber(i)
		}
		for !entered {
			if i == invalid || open == outermost {
				return i
			}
			i = p.skipSpace(i)
			switch p.byteAt(i) {
			case ',':
				i, entered = p.skipSpace(i+1), true
			case ']' | byte(open&1)<<5:
				i, open = i+1, open>>1
			default:
				return invalid
			}
		}
		if open&1 == 1 {
			if _, i = p.skipKey(i); i == invalid {
				return invalid
			}
		}
	}
}
