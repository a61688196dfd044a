package protobuf

import (
	"math"
	"strconv"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/connectors/format/internal/bind"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// reader stores one value.
type reader func(r raw, v *batch.Vector, row int32) error

// Decode reads a message that is one column.
func (read reader) Decode(record []byte, into []*batch.Vector, row int32) error {
	return read(raw{bytes: record}, into[0], row)
}

func (s plain) NewDecoder(columns []types.Column, unwrapped bool) (format.Decoder, error) {
	c := readers{inferrer{}}
	if !unwrapped || len(columns) == 0 {
		return c.decoder(s.message, columns), nil
	}
	if err := checkUnwrapped(columns, 1); err != nil {
		return nil, err
	}
	return c.structure(s.message, columns[0].Type), nil
}

// readers makes those of one decoder. It only descends as far as the columns'
// types do, which bounds the depth of any record, whatever the schema allows.
type readers struct{ types inferrer }

func (c readers) decoder(m message, columns []types.Column) *decoder {
	var s scanner
	members, names := membersOf(m)
	return newDecoder(m, &s, c.inputs(&s, members, names, columns))
}

func (c readers) inputs(s *scanner, members []member, names []string, columns []types.Column) inputs {
	columnOf, unmatched := bind.Match(names, columns)
	p := inputs{absent: unmatched}
	for i, m := range members {
		switch column := columnOf[i]; {
		case column == bind.None:
		case m.oneof != nil:
			p.present = append(p.present, input{name: m.name, column: column, read: c.oneof(s, m, columns[column].Type)})
		default:
			p.present = append(p.present, c.input(s, m.field, column, columns[column].Type))
		}
	}
	return p
}

// slotOf returns the slot of a field. The others of its oneof get slots too, since they can replace it.
func slotOf(s *scanner, f field) *slot {
	want := func(f field) *slot {
		slot := s.want(f.Number(), wireTypeOf(f), string(f.Name()))
		slot.repeated, slot.merges = isRepeated(f), f.Message() != nil
		return slot
	}
	wanted := want(f)
	if inOneof(f) && wanted.rivals == nil {
		rivals := new([]*slot)
		choices, _ := membersOf(f.ContainingOneof())
		for _, choice := range choices {
			rival := want(choice.field)
			*rivals, rival.rivals = append(*rivals, rival), rivals
		}
	}
	return wanted
}

func (c readers) input(s *scanner, f field, column int, t types.Type) input {
	in, slot := input{name: string(f.Name()), column: column}, slotOf(s, f)
	if isRepeated(f) {
		in.read = c.repeated(slot, f, t)
		return in
	}
	in.slot, in.read, in.nullable = slot, c.value(f, t), f.HasPresence()
	if inOneof(f) {
		return in
	}
	if in.op = storeOf(f, t); f.HasDefault() {
		in.nullable, in.fallback = false, defaultOf(f)
	}
	return in
}

// defaultOf returns the default that a proto2 field declares.
func defaultOf(f field) raw {
	switch value := f.Default().Interface().(type) {
	case string:
		return raw{bytes: []byte(value)}
	case []byte:
		return raw{bytes: value}
	case bool:
		return raw{number: protowire.EncodeBool(value)}
	case float32:
		return raw{number: uint64(math.Float32bits(value))}
	case float64:
		return raw{number: math.Float64bits(value)}
	case protoreflect.EnumNumber:
		return raw{number: uint64(value)}
	case uint32, uint64:
		return raw{number: f.Default().Uint()}
	}
	return raw{number: toWire(f.Kind(), f.Default().Int())}
}

func (c readers) oneof(s *scanner, m member, t types.Type) reader {
	choices, names := membersOf(m.oneof)
	var read reader
	if t.Kind == types.Struct {
		fields, builder := c.inputs(s, choices, names, t.Fields()), bind.NewBuilder(t)
		read = func(_ raw, v *batch.Vector, row int32) error {
			builder.Start()
			return finish(builder, fields.set(builder.Members, 0), v, row)
		}
	} else {
		natural, err := c.types.fieldsOf(choices)
		if err != nil {
			return failure(err)
		}
		read = converted(c.oneof(s, m, natural), natural, t)
	}
	rivals := *slotOf(s, choices[0].field).rivals
	return func(r raw, v *batch.Vector, row int32) error {
		for _, rival := range rivals {
			if rival.seen {
				return read(r, v, row)
			}
		}
		v.Nulls.Add(row)
		return nil
	}
}

// finish stores a struct, unless setting its fields failed.
func finish(builder *bind.Builder, err error, v *batch.Vector, row int32) error {
	if err == nil {
		err = builder.Add()
		builder.Finish(v, row)
	}
	return err
}

func (c readers) structure(m message, t types.Type) reader {
	fields, builder := c.decoder(m, t.Fields()), bind.NewBuilder(t)
	return func(r raw, v *batch.Vector, row int32) error {
		builder.Start()
		return finish(builder, fields.Decode(r.bytes, builder.Members, 0), v, row)
	}
}

func (c readers) repeated(slot *slot, f field, t types.Type) reader {
	builder := bind.NewBuilder(t)
	var read reader
	switch key, value := entryOf(f); {
	case t.Kind == types.Array:
		read = c.value(f, t.Elem())
	case t.Kind == types.Map && key != nil:
		var s scanner
		entry := newDecoder(f.Message(), &s, inputs{present: []input{c.input(&s, key, 0, t.Key()), c.input(&s, value, 1, t.Elem())}})
		read = func(r raw, _ *batch.Vector, _ int32) error { return entry.Decode(r.bytes, builder.Members, 0) }
	default:
		natural, err := c.types.typeOf(f)
		if err != nil {
			return failure(err)
		}
		return converted(c.repeated(slot, f, natural), natural, t)
	}
	add := func(r raw) error {
		if err := read(r, builder.Members[0], 0); err != nil {
			return err
		}
		return builder.Add()
	}
	return func(_ raw, v *batch.Vector, row int32) (err error) {
		builder.Start()
		for _, r := range slot.values() {
			if r.bytes == nil || !slot.packs() {
				err = add(r)
			}
			for at := 0; slot.packs() && at < len(r.bytes) && err == nil; {
				if r.number, at = number(r.bytes, at, slot.wire); at < 0 {
					return errMalformed
				}
				err = add(r)
			}
			if err != nil {
				return err
			}
		}
		builder.Finish(v, row)
		return nil
	}
}

// value returns the reader of one value of a field, even if it is repeated.
func (c readers) value(f field, t types.Type) reader {
	m := f.Message()
	if m == nil {
		natural := scalarFor(f, t)
		if natural.Kind == types.Int && t.Kind == types.BigInt {
			natural = t
		}
		return converted(scalarReader(f, natural), natural, t)
	}
	if t.Kind == types.Struct {
		return c.structure(m, t)
	}
	if inner := boxed(m, t); inner != nil {
		var s scanner
		box := newDecoder(m, &s, inputs{present: []input{c.input(&s, inner, 0, t)}})
		return func(r raw, v *batch.Vector, row int32) error {
			return box.Decode(r.bytes, []*batch.Vector{v}, row)
		}
	}
	natural, err := c.types.valueOf(f)
	switch {
	case err != nil:
		return failure(err)
	case natural.Nested():
		return converted(c.structure(m, natural), natural, t)
	case natural.Kind == types.Decimal && t.Kind == types.Decimal:
		natural = t
	}
	return converted(wellKnownReader(natural.Kind), natural, t)
}

func failure(err error) reader {
	return func(raw, *batch.Vector, int32) error { return err }
}

// converted adapts a reader of one type to a column of another.
func converted(read reader, from, to types.Type) reader {
	if from == to {
		return read
	}
	convert, unconverted := bind.Convert(from, to), bind.Row(from)[0]
	if convert == nil {
		return failure(bind.ErrUnreadable(from.String(), to))
	}
	return func(r raw, v *batch.Vector, row int32) error {
		unconverted.Reset(1)
		if err := read(r, unconverted, 0); err != nil {
			return err
		}
		return convert(unconverted.Get(0), v, row)
	}
}

// fromWire returns the integer of a kind that the bits on the wire stand for.
func fromWire(kind protoreflect.Kind, bits uint64) int64 {
	switch kind {
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind, protoreflect.EnumKind:
		return int64(int32(bits))
	case protoreflect.Uint32Kind:
		return int64(uint32(bits))
	case protoreflect.Sint32Kind:
		return protowire.DecodeZigZag(bits & math.MaxUint32)
	case protoreflect.Sint64Kind:
		return protowire.DecodeZigZag(bits)
	case protoreflect.BoolKind:
		return int64(min(bits, 1))
	}
	return int64(bits)
}

// scalarReader returns the reader of a field into a vector of type t.
func scalarReader(f field, t types.Type) reader {
	switch kind := f.Kind(); {
	case t.Layout() == types.Ints:
		unsigned := isUint64(kind)
		return func(r raw, v *batch.Vector, row int32) error {
			if v.Ints[row] = fromWire(kind, r.number); unsigned && v.Ints[row] < 0 {
				return sqlerr.New(sqlerr.NumericOutOfRange, "%d is out of range for BIGINT", r.number).WithHint("Declare the column as DECIMAL(20,0) or VARCHAR.")
			}
			return nil
		}
	case t.Kind == types.Decimal:
		return func(r raw, v *batch.Vector, row int32) error {
			v.Decimals[row] = types.Int128{Lo: r.number}
			return nil
		}
	case kind == protoreflect.FloatKind:
		return func(r raw, v *batch.Vector, row int32) error {
			v.Floats[row] = float64(math.Float32frombits(uint32(r.number)))
			return nil
		}
	case kind == protoreflect.DoubleKind:
		return func(r raw, v *batch.Vector, row int32) error {
			v.Floats[row] = math.Float64frombits(r.number)
			return nil
		}
	case kind == protoreflect.EnumKind:
		return enumReader(f.Enum().Values())
	}
	return func(r raw, v *batch.Vector, row int32) error {
		if v.Strings[row] = batch.View(r.bytes); t.Kind == types.String && !utf8.Valid(r.bytes) {
			return bind.ErrNotUTF8
		}
		return nil
	}
}

func enumReader(values protoreflect.EnumValueDescriptors) reader {
	names := map[int32]string{}
	for i := values.Len() - 1; i >= 0; i-- { // Of aliases, the first wins.
		names[int32(values.Get(i).Number())] = string(values.Get(i).Name())
	}
	return func(r raw, v *batch.Vector, row int32) error {
		name, known := names[int32(r.number)]
		if !known {
			name = batch.View(strconv.AppendInt(v.Arena.Alloc(len("-2147483648"))[:0], int64(int32(r.number)), 10))
		}
		v.Strings[row] = name
		return nil
	}
}
