package types

import (
	"encoding/binary"
	"iter"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// Element is the encoding of one value within an array, map or struct.
//
// A nested value is nothing but its elements, one after another: an array's in
// order, a struct's one for each field, and a map's a key and then a value for
// each entry, in ascending order of key, with no key NULL or repeated. So the
// empty array and the empty map are "".
//
// The encoding is stored, so it never changes. Numbers are big-endian.
//
//	element = 1 u64             Ints with the sign bit flipped, or Floats as OrderedBits
//	        | 2 u128            Decimals with the sign bit flipped
//	        | 3 bytes 0         text or bytes, as AppendOrderedString writes them
//	        | 4 element... 0    an array, map or struct
//	        | 5                 NULL
//
// Equal elements have equal bytes and byte order is SQL order with NULLs last,
// which therefore holds for whole values too. The price is that -0 becomes 0.
type Element string

const (
	endTag = iota
	wordTag
	decimalTag
	stringTag
	nestedTag
	nullTag
)

// NullElement is NULL of any type.
const NullElement = Element(rune(nullTag))

// AppendIntElement appends an element of a type whose layout is Ints.
func AppendIntElement(dst []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(append(dst, wordTag), uint64(n)^signBit)
}

// AppendFloatElement appends a DOUBLE element.
func AppendFloatElement(dst []byte, f float64) []byte {
	return binary.BigEndian.AppendUint64(append(dst, wordTag), OrderedBits(f))
}

// AppendDecimalElement appends a DECIMAL element.
func AppendDecimalElement(dst []byte, d Int128) []byte {
	dst = binary.BigEndian.AppendUint64(append(dst, decimalTag), uint64(d.Hi)^signBit)
	return binary.BigEndian.AppendUint64(dst, d.Lo)
}

// AppendStringElement appends a VARCHAR or BYTES element.
func AppendStringElement(dst []byte, s string) []byte {
	return AppendOrderedString(append(dst, stringTag), s)
}

// AppendNestedElement appends an array, map or struct as an element of another.
func AppendNestedElement(dst []byte, nested string) []byte {
	return CloseElement(append(OpenElement(dst), nested...))
}

// OpenElement starts an element that is itself nested. Its own elements follow, and then CloseElement.
func OpenElement(dst []byte) []byte { return append(dst, nestedTag) }

// CloseElement ends what OpenElement started.
func CloseElement(dst []byte) []byte { return append(dst, endTag) }

// AppendElement appends v as an element.
func AppendElement(dst []byte, v Value) []byte {
	switch layout := v.Type.Layout(); {
	case v.Null:
		return append(dst, nullTag)
	case layout == Ints:
		return AppendIntElement(dst, v.Int)
	case layout == Floats:
		return AppendFloatElement(dst, v.Float)
	case layout == Decimals:
		return AppendDecimalElement(dst, v.Decimal)
	case v.Type.Nested():
		return AppendNestedElement(dst, v.Str)
	default:
		return AppendStringElement(dst, v.Str)
	}
}

// NextElement cuts the first element from a nested value. If there is none, it is NULL.
func NextElement(nested string) (first Element, rest string) {
	if nested == "" {
		return NullElement, ""
	}
	end := 0
	for depth := 0; end == 0 || depth > 0; end++ {
		switch nested[end] {
		case wordTag:
			end += 8
		case decimalTag:
			end += 16
		case stringTag:
			end += strings.IndexByte(nested[end:], stringEnd)
		case nestedTag:
			depth++
		case endTag:
			depth--
		}
	}
	return Element(nested[:end]), nested[end:]
}

// Elements yields the elements of a nested value.
func Elements(nested string) iter.Seq[Element] {
	return func(yield func(Element) bool) {
		var e Element
		for rest := nested; rest != ""; {
			if e, rest = NextElement(rest); !yield(e) {
				return
			}
		}
	}
}

// Entries yields the keys and values of a map.
func Entries(nested string) iter.Seq2[Element, Element] {
	return func(yield func(key, value Element) bool) {
		var key, value Element
		for rest := nested; rest != ""; {
			key, rest = NextElement(rest)
			if value, rest = NextElement(rest); !yield(key, value) {
				return
			}
		}
	}
}

// CountElements returns how many elements a nested value has. A map has two for each entry.
func CountElements(nested string) (n int) {
	for ; nested != ""; n++ {
		_, nested = NextElement(nested)
	}
	return n
}

// Null reports whether e is NULL.
func (e Element) Null() bool { return e[0] == nullTag }

func (e Element) word(at int) uint64 { return binary.BigEndian.Uint64(bytesOf(string(e[at:]))) }

// Int returns an element of a type whose layout is Ints.
func (e Element) Int() int64 { return int64(e.word(1) ^ signBit) }

// Float returns a DOUBLE element.
func (e Element) Float() float64 { return FromOrderedBits(e.word(1)) }

// Decimal returns a DECIMAL element.
func (e Element) Decimal() Int128 { return Int128{Hi: e.Int(), Lo: e.word(9)} }

// Body returns an element of a type whose layout is Strings, without copying.
// If escaped, which is rare, it has yet to go through AppendUnescaped.
func (e Element) Body() (body string, escaped bool) {
	body = string(e[1 : len(e)-1])
	return body, e[0] == stringTag && HasEscapes(body)
}

// Str returns an element of a type whose layout is Strings. It allocates only for text that has a byte below 2.
func (e Element) Str() string {
	body, escaped := e.Body()
	if escaped {
		return view(AppendUnescaped(make([]byte, 0, len(body)), body))
	}
	return body
}

// Value returns e, which has type t.
func (e Element) Value(t Type) Value {
	v := Value{Type: t}
	switch layout := t.Layout(); {
	case e.Null():
		v.Null = true
	case layout == Ints:
		v.Int = e.Int()
	case layout == Floats:
		v.Float = e.Float()
	case layout == Decimals:
		v.Decimal = e.Decimal()
	default:
		v.Str = e.Str()
	}
	return v
}

// ErrNestedTooLarge is the error for a value of more than MaxNestedBytes.
func ErrNestedTooLarge() error {
	return sqlerr.New(sqlerr.LimitExceeded, "an array, map or struct cannot be larger than %d MiB", MaxNestedBytes>>20)
}

// MapSorter makes maps of keys and values that came in any order. The zero
// value is ready to use, and reuses its memory.
type MapSorter struct {
	unsorted []byte
	entries  [][2]Element
}

// Sort turns the keys and values in buf[start:] into a map, in place, and returns
// buf up to its end. Of equal keys the last wins, and a NULL key is left out.
func (s *MapSorter) Sort(buf []byte, start int) []byte {
	s.unsorted, s.entries = append(s.unsorted[:0], buf[start:]...), s.entries[:0]
	for key, value := range Entries(view(s.unsorted)) {
		if !key.Null() {
			s.entries = append(s.entries, [2]Element{key, value})
		}
	}
	slices.SortStableFunc(s.entries, func(a, b [2]Element) int { return strings.Compare(string(a[0]), string(b[0])) })
	buf = buf[:start]
	for i, entry := range s.entries {
		if i+1 == len(s.entries) || s.entries[i+1][0] != entry[0] {
			buf = append(append(buf, entry[0]...), entry[1]...)
		}
	}
	return buf
}
