package protobuf

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/connectors/format/internal/bind"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// encoder writes the fields of a message. As Protobuf's own libraries do, it goes in
// order of number and leaves out implicit zeros, so that equal keys have equal bytes.
type encoder []output

// output writes one field.
type output struct {
	name   string
	column int
	number protowire.Number
	// tag precedes the value. It is empty where write adds the tags.
	tag   []byte
	write bind.Writer
	// implicit is true if a zero is left out, and required if a NULL cannot be.
	implicit, required bool
	// rivals are the columns of earlier fields of its oneof.
	rivals []int
}

var errOneof = sqlerr.New(sqlerr.DataException, "a oneof holds only one of its fields")

func (e encoder) Append(dst []byte, from []*batch.Vector, row int32) (_ []byte, err error) {
	for i := range e {
		o := &e[i]
		v := from[o.column]
		if v.Nulls.Has(row) {
			if o.required {
				return dst, bind.InField(o.name, bind.ErrNull)
			}
			continue
		}
		for _, rival := range o.rivals {
			if !from[rival].Nulls.Has(row) {
				return dst, bind.InField(o.name, errOneof)
			}
		}
		start := len(dst)
		if dst, err = o.write(append(dst, o.tag...), v, row); err != nil {
			return dst, bind.InField(o.name, err)
		}
		if o.implicit && isZero(dst[start+len(o.tag):]) {
			dst = dst[:start]
		}
	}
	return dst, nil
}

// isZero reports whether a scalar, as written, is zero or empty.
func isZero(written []byte) bool {
	return !slices.ContainsFunc(written, func(b byte) bool { return b != 0 })
}

// whole writes one column as a message.
type whole bind.Writer

func (write whole) Append(dst []byte, from []*batch.Vector, row int32) ([]byte, error) {
	if from[0].Nulls.Has(row) {
		return dst, nil
	}
	return write(dst, from[0], row)
}

func (s plain) NewEncoder(columns []types.Column, unwrapped bool) (format.Encoder, error) {
	members, names := membersOf(s.message)
	if !unwrapped {
		return newEncoder(members, names, columns)
	}
	if err := checkUnwrapped(columns, 1); err != nil {
		return nil, err
	}
	write, err := structWriter(members, names, columns[0].Type)
	return whole(write), err
}

func newEncoder(members []member, names []string, columns []types.Column) (encoder, error) {
	columnOf, err := bind.MatchAll(names, columns)
	if err != nil {
		return nil, err
	}
	var e encoder
	oneofs := map[protoreflect.OneofDescriptor][]int{}
	for i, m := range members {
		o := output{name: m.name, column: columnOf[i]}
		oneof := m.oneof
		switch {
		case o.column == bind.None:
			if m.field != nil && m.field.Cardinality() == protoreflect.Required {
				return nil, bind.InField(m.name, bind.ErrNoColumn())
			}
			continue
		case oneof != nil:
			choices, names := membersOf(oneof)
			o.number = choices[0].field.Number()
			o.write, err = structWriter(choices, names, columns[o.column].Type)
		default:
			oneof = m.field.ContainingOneof()
			o, err = newOutput(m.field, o.column, columns[o.column].Type)
		}
		if err != nil {
			return nil, bind.InField(m.name, err)
		}
		if oneof != nil {
			o.rivals = oneofs[oneof]
			oneofs[oneof] = append(o.rivals, o.column)
		}
		e = append(e, o)
	}
	slices.SortFunc(e, func(a, b output) int { return cmp.Compare(a.number, b.number) })
	return e, nil
}

func structWriter(members []member, names []string, t types.Type) (bind.Writer, error) {
	if t.Kind != types.Struct {
		return nil, bind.ErrUnwritable(t, "a message or oneof")
	}
	fields := bind.Row(batch.TypesOf(t.Fields())...)
	e, err := newEncoder(members, names, t.Fields())
	return func(dst []byte, v *batch.Vector, row int32) ([]byte, error) {
		bind.Split(v.Strings[row], fields)
		return e.Append(dst, fields, 0)
	}, err
}

func newOutput(f field, column int, t types.Type) (o output, err error) {
	o = output{name: string(f.Name()), column: column, number: f.Number(), required: f.Cardinality() == protoreflect.Required}
	if isRepeated(f) {
		o.write, err = repeatedWriter(f, t)
		return o, err
	}
	o.tag = protowire.AppendTag(nil, f.Number(), wireTypeOf(f))
	o.implicit = !f.HasPresence() && !f.ContainingMessage().IsMapEntry()
	o.write, err = valueWriter(f, t)
	return o, err
}

func repeatedWriter(f field, t types.Type) (_ bind.Writer, err error) {
	var write bind.Writer
	members := bind.Row(batch.TypesOf(t.Fields())...)
	switch key, value := entryOf(f); {
	case t.Kind == types.Array:
		write, err = valueWriter(f, t.Elem())
	case t.Kind == types.Map && key != nil:
		entry := make(encoder, 2)
		if entry[0], err = newOutput(key, 0, t.Key()); err == nil {
			entry[1], err = newOutput(value, 1, t.Elem())
		}
		write = enclosed(f, func(dst []byte, _ *batch.Vector, _ int32) ([]byte, error) { return entry.Append(dst, members, 0) })
	default:
		err = bind.ErrUnwritable(t, "a repeated field")
	}
	tag := protowire.AppendTag(nil, f.Number(), wireTypeOf(f))
	var packedTag []byte
	if f.IsPacked() {
		tag, packedTag = nil, protowire.AppendTag(nil, f.Number(), protowire.BytesType)
	}
	each := func(dst []byte, v *batch.Vector, row int32) (_ []byte, err error) {
		for rest := v.Strings[row]; rest != "" && err == nil; {
			if rest = bind.Split(rest, members); members[0].Nulls.Has(0) {
				return dst, errNullElement
			}
			dst, err = write(append(dst, tag...), members[0], 0)
		}
		return dst, err
	}
	if packedTag == nil {
		return each, err
	}
	packed := delimited(each)
	return func(dst []byte, v *batch.Vector, row int32) ([]byte, error) {
		if v.Strings[row] == "" {
			return dst, nil
		}
		return packed(append(dst, packedTag...), v, row)
	}, err
}

var errNullElement = sqlerr.New(sqlerr.NotNullViolation, "an element of a Protobuf array cannot be NULL").
	WithHint("Take the NULLs out of the array with ARRAY_REMOVE.")

// delimited puts the length of what write adds before it.
func delimited(write bind.Writer) bind.Writer {
	return func(dst []byte, v *batch.Vector, row int32) ([]byte, error) {
		start := len(dst)
		dst, err := write(append(dst, 0), v, row)
		size := len(dst) - start - 1
		if size < 0x80 {
			dst[start] = byte(size)
			return dst, err
		}
		var room [binary.MaxVarintLen64]byte
		return slices.Replace(dst, start, start+1, binary.AppendUvarint(room[:0], uint64(size))...), err
	}
}

// enclosed makes a value of a field from the writer of its message's fields.
func enclosed(f field, write bind.Writer) bind.Writer {
	if f.Kind() != protoreflect.GroupKind {
		return delimited(write)
	}
	end := protowire.AppendTag(nil, f.Number(), protowire.EndGroupType)
	return func(dst []byte, v *batch.Vector, row int32) ([]byte, error) {
		dst, err := write(dst, v, row)
		return append(dst, end...), err
	}
}

// valueWriter returns the writer of one value of a field, with no tag.
func valueWriter(f field, t types.Type) (write bind.Writer, err error) {
	m, natural := f.Message(), scalarFor(f, t)
	switch {
	case m == nil:
		if write = bind.WriteAs(t, natural, scalarWriter(f, natural)); write == nil {
			return nil, bind.ErrUnwritable(t, f.Kind().String())
		}
		return write, nil
	case t.Kind == types.Struct:
		members, names := membersOf(m)
		write, err = structWriter(members, names, t)
	case boxed(m, t) != nil:
		box := make(encoder, 1)
		box[0], err = newOutput(boxed(m, t), 0, t)
		boxedVector := make([]*batch.Vector, 1)
		write = func(dst []byte, v *batch.Vector, row int32) ([]byte, error) {
			boxedVector[0] = v
			return box.Append(dst, boxedVector, row)
		}
	case natural.Kind != types.Unknown:
		if _, declared := declaredDecimal(f); natural.Kind == types.Decimal && t.Kind == types.Decimal && !declared {
			natural = t
		}
		write = bind.WriteAs(t, natural, wellKnownWriter(natural))
	}
	if write == nil && err == nil {
		err = bind.ErrUnwritable(t, string(m.FullName()))
	}
	return enclosed(f, write), err
}

// toWire inverts fromWire.
func toWire(kind protoreflect.Kind, n int64) uint64 {
	if kind == protoreflect.Sint32Kind || kind == protoreflect.Sint64Kind {
		return protowire.EncodeZigZag(n)
	}
	return uint64(n)
}

func appendNumber(dst []byte, wire protowire.Type, bits uint64) []byte {
	switch wire {
	case protowire.Fixed32Type:
		return binary.LittleEndian.AppendUint32(dst, uint32(bits))
	case protowire.Fixed64Type:
		return binary.LittleEndian.AppendUint64(dst, bits)
	}
	return binary.AppendUvarint(dst, bits)
}

// scalarWriter returns the writer of a field from a vector of type t.
func scalarWriter(f field, t types.Type) bind.Writer {
	switch kind, wire := f.Kind(), wireTypeOf(f); {
	case t.Layout() == types.Ints:
		// A negative number is larger than the limit of either unsigned kind.
		var most uint64 = math.MaxUint64
		if isUint64(kind) {
			most = math.MaxInt64
		} else if kind == protoreflect.Uint32Kind || kind == protoreflect.Fixed32Kind {
			most = math.MaxUint32
		}
		return func(dst []byte, v *batch.Vector, row int32) ([]byte, error) {
			if uint64(v.Ints[row]) > most {
				return dst, bind.ErrOutOfRange
			}
			return appendNumber(dst, wire, toWire(kind, v.Ints[row])), nil
		}
	case t.Kind == types.Decimal:
		return func(dst []byte, v *batch.Vector, row int32) ([]byte, error) {
			if v.Decimals[row].Hi != 0 {
				return dst, bind.ErrOutOfRange
			}
			return appendNumber(dst, wire, v.Decimals[row].Lo), nil
		}
	case kind == protoreflect.FloatKind:
		return func(dst []byte, v *batch.Vector, row int32) ([]byte, error) {
			return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(v.Floats[row]))), nil
		}
	case kind == protoreflect.DoubleKind:
		return func(dst []byte, v *batch.Vector, row int32) ([]byte, error) {
			return binary.LittleEndian.AppendUint64(dst, math.Float64bits(v.Floats[row])), nil
		}
	case kind == protoreflect.EnumKind:
		return enumWriter(f.Enum())
	}
	return func(dst []byte, v *batch.Vector, row int32) ([]byte, error) {
		return append(binary.AppendUvarint(dst, uint64(len(v.Strings[row]))), v.Strings[row]...), nil
	}
}

// enumWriter takes a name, or the digits that enumReader gives for a number that has none.
func enumWriter(enum protoreflect.EnumDescriptor) bind.Writer {
	numbers := map[string]int64{}
	for i := range enum.Values().Len() {
		numbers[string(enum.Values().Get(i).Name())] = int64(enum.Values().Get(i).Number())
	}
	return func(dst []byte, v *batch.Vector, row int32) (_ []byte, err error) {
		n, named := numbers[v.Strings[row]]
		if !named {
			if n, err = strconv.ParseInt(v.Strings[row], 10, 32); err != nil {
				return dst, sqlerr.New(sqlerr.InvalidText, "%.64q is not a value of enum %s", v.Strings[row], enum.Name())
			}
		}
		return binary.AppendUvarint(dst, uint64(n)), nil
	}
}
