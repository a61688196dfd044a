// Package codec turns Go values into the bytes that cross an exchange or are stored, and back.
//
// A type is compiled once, by reflection, into closures over its fields' offsets. The encoding
// holds no names or types, so it can be read only as a type of the same Shape. It is stored, so it never changes:
//
//	bool             a byte
//	integer          a varint; in a key, eight bytes that sort as it does
//	float            its bits as a double; in a key, eight bytes that sort as it does
//	string           a uvarint length and the bytes; in a key, as types.AppendOrderedString writes it
//	time.Time        seconds and nanoseconds since 1970 as integers and, except in a key, its zone and offset
//	array, struct    the elements or fields, unexported ones too; a byte 0 if there are none
//	pointer          a bool and, if it is true, the value
//	slice, map       a uvarint that is 0 for nil and else the length plus one; the elements, or keys and values
//	BinaryMarshaler  what it writes, as a string
//
// A Codec is safe for concurrent use. A Coder is for one goroutine.
package codec

import (
	"errors"
	"reflect"
	"unsafe"

	"github.com/chronos-sql/chronos/sql/types"
)

// maxDepth is how far pointers, slices and maps may lead. It ends the encoding of a value that contains itself.
const maxDepth = 10_000

var (
	errTooDeep   = errors.New("the value is nested too deeply to store, or contains itself")
	errMalformed = errors.New("a stored value is malformed")
)

// Codec is the encoding of a type.
type Codec[T any] struct{ part *part }

// For returns the codec of a type, or says what in it cannot be encoded.
func For[T any]() (Codec[T], error) { return compileFor[T](false) }

// ForKey returns a codec under which equal values have equal bytes, which sort as the values do. Times are equal if their instants are.
func ForKey[T comparable]() (Codec[T], error) { return compileFor[T](true) }

func compileFor[T any](key bool) (Codec[T], error) {
	c := compiler{key: key, open: map[reflect.Type]*part{}}
	p, err := c.compile(reflect.TypeFor[T]())
	return Codec[T]{p}, err
}

// Shape describes the type's structure, with the names of fields but not of types.
func (c Codec[T]) Shape() string { return c.part.shape }

// Flat reports whether a value points to nothing that can change or grow.
func (c Codec[T]) Flat() bool { return !c.part.points }

// Coder encodes and decodes values with no allocation of its own.
type Coder[T any] struct {
	part *part
	w    writer
	r    reader
	// scratch keeps values that are passed by value off the heap.
	scratch T
}

// NewCoder returns a coder.
func (c Codec[T]) NewCoder() *Coder[T] { return &Coder[T]{part: c.part} }

// AppendFrom appends the encoding of *v, which is never empty.
func (c *Coder[T]) AppendFrom(dst []byte, v *T) ([]byte, error) {
	c.w = writer{buf: dst}
	c.part.encode(&c.w, unsafe.Pointer(v))
	return c.w.buf, c.w.err
}

// Append appends the encoding of v.
func (c *Coder[T]) Append(dst []byte, v T) ([]byte, error) {
	if c.part.keyText {
		return types.AppendOrderedString(dst, *(*string)(unsafe.Pointer(&v))), nil
	}
	c.scratch = v
	return c.AppendFrom(dst, &c.scratch)
}

// DecodeInto overwrites *v. Its strings are parts of src.
func (c *Coder[T]) DecodeInto(v *T, src string) error {
	c.r = reader{rest: src}
	*v = *new(T)
	if c.part.decode(&c.r, unsafe.Pointer(v)); c.r.rest != "" {
		c.r.fail(errMalformed)
	}
	return c.r.err
}

// Decode returns a value that does not point into src.
func (c *Coder[T]) Decode(src []byte) (T, error) {
	text := unsafe.String(unsafe.SliceData(src), len(src))
	if c.part.points {
		text = string(src)
	}
	err := c.DecodeInto(&c.scratch, text)
	return c.scratch, err
}
