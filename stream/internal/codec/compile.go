package codec

import (
	"encoding"
	"fmt"
	"math"
	"reflect"
	"strings"
	"time"
	"unsafe"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

// part is a compiled type. Decode is given a zero value.
type part struct {
	encode func(w *writer, p unsafe.Pointer)
	decode func(r *reader, p unsafe.Pointer)
	shape  string
	// points is true if a value can hold a string or other memory outside itself.
	points bool
	// keyText is true of a string in a key, the commonest key of all, which is then encoded with no indirect call.
	keyText bool
}

type compiler struct {
	key bool
	// open holds the types being compiled, which a recursive one refers back to.
	open map[reflect.Type]*part
}

type marshaler interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

func (c *compiler) compile(t reflect.Type) (*part, error) {
	if outer := c.open[t]; outer != nil {
		return outer, nil
	}
	p := &part{shape: fmt.Sprintf("^%d", len(c.open)), points: true}
	c.open[t] = p
	defer delete(c.open, t)
	built, err := c.build(t)
	*p = built
	return p, err
}

func (c *compiler) build(t reflect.Type) (part, error) {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
		return instant(c.key), nil
	case marshalsItself(t):
		return marshaled(t, c.key), nil
	case scalars[kind] != nil:
		p := scalars[kind](c.key)
		p.shape = kind.String()
		return p, nil
	case kind == reflect.Struct:
		return c.structOf(t)
	case kind == reflect.Array:
		return c.arrayOf(t)
	case kind == reflect.Pointer && c.key:
		return part{}, fmt.Errorf("%s cannot be in a key, since a stored pointer has no identity", t)
	case kind == reflect.Pointer:
		return c.pointerTo(t.Elem())
	case kind == reflect.Slice:
		return c.sliceOf(t)
	case kind == reflect.Map:
		return c.mapOf(t)
	default:
		return part{}, fmt.Errorf("%s cannot be stored; give the type that holds it MarshalBinary and UnmarshalBinary methods", t)
	}
}

// marshalsItself is false of a struct that may just have the methods of a field that it embeds, which would lose its other fields.
func marshalsItself(t reflect.Type) bool {
	if t.Kind() == reflect.Struct {
		for field := range t.Fields() {
			if field.Anonymous && (field.Type.Implements(reflect.TypeFor[marshaler]()) || reflect.PointerTo(field.Type).Implements(reflect.TypeFor[marshaler]())) {
				return false
			}
		}
	}
	return reflect.PointerTo(t).Implements(reflect.TypeFor[marshaler]())
}

var scalars = map[reflect.Kind]func(key bool) part{
	reflect.Bool: boolean, reflect.String: text, reflect.Float32: float[float32], reflect.Float64: float[float64],
	reflect.Int: signed[int], reflect.Int8: signed[int8], reflect.Int16: signed[int16], reflect.Int32: signed[int32], reflect.Int64: signed[int64],
	reflect.Uint: unsigned[uint], reflect.Uint8: unsigned[uint8], reflect.Uint16: unsigned[uint16], reflect.Uint32: unsigned[uint32], reflect.Uint64: unsigned[uint64],
}

func boolean(bool) part {
	return part{
		encode: func(w *writer, p unsafe.Pointer) { w.flag(*(*bool)(p)) },
		decode: func(r *reader, p unsafe.Pointer) { *(*bool)(p) = r.flag() },
	}
}

func signed[N int | int8 | int16 | int32 | int64](key bool) part {
	return part{
		encode: func(w *writer, p unsafe.Pointer) { w.signed(int64(*(*N)(p)), key) },
		decode: func(r *reader, p unsafe.Pointer) { *(*N)(p) = N(r.signed(key)) },
	}
}

func unsigned[N uint | uint8 | uint16 | uint32 | uint64](key bool) part {
	return part{
		encode: func(w *writer, p unsafe.Pointer) { w.unsigned(uint64(*(*N)(p)), key) },
		decode: func(r *reader, p unsafe.Pointer) { *(*N)(p) = N(r.unsigned(key)) },
	}
}

func float[N float32 | float64](key bool) part {
	bits, fromBits := math.Float64bits, math.Float64frombits
	if key {
		bits, fromBits = types.OrderedBits, types.FromOrderedBits
	}
	return part{
		encode: func(w *writer, p unsafe.Pointer) { w.word(bits(float64(*(*N)(p)))) },
		decode: func(r *reader, p unsafe.Pointer) { *(*N)(p) = N(fromBits(r.word())) },
	}
}

func text(key bool) part {
	return part{
		encode: func(w *writer, p unsafe.Pointer) { w.text(*(*string)(p), key) },
		decode: func(r *reader, p unsafe.Pointer) { *(*string)(p) = r.text(key) },
		points: true, keyText: key,
	}
}

func marshaled(t reflect.Type, key bool) part {
	at := func(p unsafe.Pointer) marshaler { return reflect.NewAt(t, p).Interface().(marshaler) }
	return part{
		shape: "marshaled(" + t.Name() + ")", points: true,
		encode: func(w *writer, p unsafe.Pointer) {
			data, err := at(p).MarshalBinary()
			w.fail(err)
			w.text(batch.View(data), key)
		},
		decode: func(r *reader, p unsafe.Pointer) { r.fail(at(p).UnmarshalBinary([]byte(r.text(key)))) },
	}
}

// member is a field of a struct or an element of an array.
type member struct {
	*part
	offset uintptr
}

func sequence(shape string, members []member) part {
	p := part{shape: shape}
	for _, m := range members {
		p.points = p.points || m.points
	}
	if len(members) == 0 {
		p.encode, p.decode = func(w *writer, _ unsafe.Pointer) { w.flag(false) }, func(r *reader, _ unsafe.Pointer) { r.flag() }
		return p
	}
	p.encode = func(w *writer, p unsafe.Pointer) {
		for _, m := range members {
			m.encode(w, unsafe.Add(p, m.offset))
		}
	}
	p.decode = func(r *reader, p unsafe.Pointer) {
		for _, m := range members {
			m.decode(r, unsafe.Add(p, m.offset))
		}
	}
	return p
}

func (c *compiler) structOf(t reflect.Type) (part, error) {
	var members []member
	var shapes []string
	for field := range t.Fields() {
		if field.Name == "_" {
			continue
		}
		p, err := c.compile(field.Type)
		if err != nil {
			return part{}, fmt.Errorf("field %s of %s: %w", field.Name, t, err)
		}
		members, shapes = append(members, member{p, field.Offset}), append(shapes, field.Name+" "+p.shape)
	}
	return sequence("struct{"+strings.Join(shapes, "; ")+"}", members), nil
}

func (c *compiler) arrayOf(t reflect.Type) (part, error) {
	elem, err := c.compile(t.Elem())
	members := make([]member, t.Len())
	for i := range members {
		members[i] = member{elem, uintptr(i) * t.Elem().Size()}
	}
	return sequence(fmt.Sprintf("[%d]%s", t.Len(), elem.shape), members), err
}

func (c *compiler) pointerTo(t reflect.Type) (part, error) {
	elem, err := c.compile(t)
	return part{
		shape: "*" + elem.shape, points: true,
		encode: func(w *writer, p unsafe.Pointer) {
			to := *(*unsafe.Pointer)(p)
			if w.flag(to != nil); w.enter() && to != nil {
				elem.encode(w, to)
			}
			w.depth--
		},
		decode: func(r *reader, p unsafe.Pointer) {
			if r.enter() && r.flag() {
				to := reflect.New(t).UnsafePointer()
				*(*unsafe.Pointer)(p) = to
				elem.decode(r, to)
			}
			r.depth--
		},
	}, err
}

func (c *compiler) sliceOf(t reflect.Type) (part, error) {
	elem, err := c.compile(t.Elem())
	size := t.Elem().Size()
	p := part{shape: "[]" + elem.shape, points: true}
	if elem.shape == "uint8" {
		p.encode = func(w *writer, p unsafe.Pointer) {
			data := *(*[]byte)(p)
			w.length(len(data), data == nil)
			w.buf = append(w.buf, data...)
		}
		p.decode = func(r *reader, p unsafe.Pointer) {
			if n := r.length(); n >= 0 {
				*(*[]byte)(p) = append([]byte{}, r.take(uint64(n))...)
			}
		}
		return p, err
	}
	p.encode = func(w *writer, p unsafe.Pointer) {
		list := reflect.NewAt(t, p).Elem()
		w.length(list.Len(), list.IsNil())
		for i, entered := 0, w.enter(); entered && i < list.Len(); i++ {
			elem.encode(w, unsafe.Add(list.UnsafePointer(), uintptr(i)*size))
		}
		w.depth--
	}
	p.decode = func(r *reader, p unsafe.Pointer) {
		if n := r.length(); r.enter() && n >= 0 {
			list := reflect.MakeSlice(t, n, n)
			reflect.NewAt(t, p).Elem().Set(list)
			for i := 0; i < n && r.err == nil; i++ {
				elem.decode(r, unsafe.Add(list.UnsafePointer(), uintptr(i)*size))
			}
		}
		r.depth--
	}
	return p, err
}

func (c *compiler) mapOf(t reflect.Type) (part, error) {
	key, err := c.compile(t.Key())
	if err != nil {
		return part{}, err
	}
	elem, err := c.compile(t.Elem())
	return part{
		shape: "map[" + key.shape + "]" + elem.shape, points: true,
		encode: func(w *writer, p unsafe.Pointer) {
			m, k, v := reflect.NewAt(t, p).Elem(), reflect.New(t.Key()), reflect.New(t.Elem())
			w.length(m.Len(), m.IsNil())
			for entries, entered := m.MapRange(), w.enter(); entered && entries.Next(); {
				k.Elem().SetIterKey(entries)
				v.Elem().SetIterValue(entries)
				key.encode(w, k.UnsafePointer())
				elem.encode(w, v.UnsafePointer())
			}
			w.depth--
		},
		decode: func(r *reader, p unsafe.Pointer) {
			if n := r.length(); r.enter() && n >= 0 {
				m, k, v := reflect.MakeMapWithSize(t, n), reflect.New(t.Key()), reflect.New(t.Elem())
				reflect.NewAt(t, p).Elem().Set(m)
				for ; n > 0 && r.err == nil; n-- {
					k.Elem().SetZero()
					v.Elem().SetZero()
					key.decode(r, k.UnsafePointer())
					elem.decode(r, v.UnsafePointer())
					m.SetMapIndex(k.Elem(), v.Elem())
				}
			}
			r.depth--
		},
	}, err
}
