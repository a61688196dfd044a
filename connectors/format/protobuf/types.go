package protobuf

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/chronos-sql/chronos/connectors/format/internal/bind"
	"github.com/chronos-sql/chronos/sql/types"
)

const (
	timestampFile, timestampName = "google/protobuf/timestamp.proto", "google.protobuf.Timestamp"
	dateFile, dateName           = "google/type/date.proto", "google.type.Date"
	timeFile, timeName           = "google/type/timeofday.proto", "google.type.TimeOfDay"
	decimalFile, decimalName     = "confluent/type/decimal.proto", "confluent.type.Decimal"
	wrappersFile                 = "google/protobuf/wrappers.proto"
	metaFile                     = "confluent/meta.proto"
)

// scalarOf returns the type of one value of a field, or the zero Type for an ordinary message.
func scalarOf(f field) types.Type {
	switch f.Kind() {
	case protoreflect.BoolKind:
		return types.Of(types.Bool)
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		return types.Of(types.Int)
	case protoreflect.FloatKind, protoreflect.DoubleKind:
		return types.Of(types.Double)
	case protoreflect.StringKind, protoreflect.EnumKind:
		return types.Of(types.String)
	case protoreflect.BytesKind:
		return types.Of(types.Bytes)
	case protoreflect.MessageKind, protoreflect.GroupKind:
	default:
		return types.Of(types.BigInt)
	}
	switch f.Message().FullName() {
	case timestampName:
		return types.Of(types.Timestamp)
	case dateName:
		return types.Of(types.Date)
	case timeName:
		return types.Of(types.Time)
	case decimalName:
		t, _ := declaredDecimal(f)
		return t
	}
	if isWrapper(f.Message()) {
		return scalarOf(f.Message().Fields().Get(0))
	}
	return types.Type{}
}

// scalarFor returns the type that a value of a field has on its way to or from a column.
func scalarFor(f field, column types.Type) types.Type {
	switch kind := f.Kind(); {
	case kind == protoreflect.EnumKind && bind.IsNumber(column):
		return types.Of(types.Int)
	case isUint64(kind) && column.Layout() != types.Ints:
		return types.DecimalOf(20, 0)
	}
	return scalarOf(f)
}

func isUint64(kind protoreflect.Kind) bool {
	return kind == protoreflect.Uint64Kind || kind == protoreflect.Fixed64Kind
}

func isWrapper(m message) bool {
	return m.ParentFile().Path() == wrappersFile && m.Fields().Len() == 1 && m.Fields().Get(0).Message() == nil
}

// boxed returns the only field of a message that stands for that field in a column: a wrapper,
// or a box around an array or map, which cannot itself be repeated. Otherwise it returns nil.
func boxed(m message, column types.Type) field {
	if m.Fields().Len() != 1 || column.Kind == types.Struct {
		return nil
	}
	if f := m.Fields().Get(0); isWrapper(m) || column.Nested() && isRepeated(f) {
		return f
	}
	return nil
}

func isRepeated(f field) bool { return f.Cardinality() == protoreflect.Repeated }

// entryOf returns the key and value of a field whose messages can be the entries of a map, or nils.
func entryOf(f field) (key, value field) {
	if m := f.Message(); m != nil && m.Fields().Len() == 2 {
		if key, value = m.Fields().ByName("key"), m.Fields().ByName("value"); key != nil && value != nil {
			return key, value
		}
	}
	return nil, nil
}

func wireTypeOf(f field) protowire.Type {
	switch f.Kind() {
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return protowire.BytesType
	case protoreflect.GroupKind:
		return protowire.StartGroupType
	case protoreflect.FloatKind, protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind:
		return protowire.Fixed32Type
	case protoreflect.DoubleKind, protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind:
		return protowire.Fixed64Type
	}
	return protowire.VarintType
}

// declaredDecimal returns the type of a decimal field, and whether its options give it.
func declaredDecimal(f field) (types.Type, bool) {
	const fieldMeta, params, key, value = 1088, 2, 1, 2
	// The options are read as bytes, since in a serialized descriptor they are not interpreted.
	options, _ := proto.Marshal(f.Options())
	found := map[string]int{}
	for _, meta := range payloads(options, fieldMeta) {
		for _, param := range payloads(meta, params) {
			if keys, values := payloads(param, key), payloads(param, value); len(keys) > 0 && len(values) > 0 {
				found[string(keys[0])], _ = strconv.Atoi(string(values[0]))
			}
		}
	}
	scale, declared := found["scale"]
	switch {
	case found["precision"] > 0:
		return bind.DecimalType(found["precision"], scale), true
	case declared:
		return types.DecimalOf(types.MaxPrecision, min(max(scale, 0), types.MaxPrecision)), true
	}
	return types.DecimalOf(types.MaxPrecision, 9), false
}

// payloads returns each value of a field of bytes or messages, or none if b is malformed.
func payloads(b []byte, number protowire.Number) (found [][]byte) {
	var s scanner
	slot := s.want(number, protowire.BytesType, "")
	slot.repeated = true
	if s.scan(b) != nil {
		return nil
	}
	for _, r := range slot.values() {
		found = append(found, r.bytes)
	}
	return found
}

// member is something in a message that a column can name: a field or a oneof.
type member struct {
	name  string
	field field
	oneof protoreflect.OneofDescriptor
}

// membersOf lists a message's oneofs and then all its fields, or the fields of a oneof.
func membersOf(parent interface {
	Fields() protoreflect.FieldDescriptors
}) (members []member, names []string) {
	if m, ok := parent.(message); ok {
		for i := range m.Oneofs().Len() {
			if o := m.Oneofs().Get(i); !o.IsSynthetic() {
				members = append(members, member{name: fmt.Sprintf("%s_%d", o.Name(), i), oneof: o})
			}
		}
	}
	for i := range parent.Fields().Len() {
		f := parent.Fields().Get(i)
		members = append(members, member{name: string(f.Name()), field: f})
	}
	for _, m := range members {
		names = append(names, m.name)
	}
	return members, names
}

func inOneof(f field) bool { return f.ContainingOneof() != nil && !f.ContainingOneof().IsSynthetic() }

// inferrer remembers the type of each message, and holds the zero Type for those that it is within.
type inferrer map[message]types.Type

func (known inferrer) structOf(m message) (types.Type, error) {
	if t, seen := known[m]; seen && t.Kind == types.Unknown {
		return t, bind.ErrRecursive(string(m.FullName()))
	} else if seen {
		return t, nil
	}
	known[m] = types.Type{}
	members, _ := membersOf(m)
	t, err := known.fieldsOf(slices.DeleteFunc(members, func(m member) bool { return m.field != nil && inOneof(m.field) }))
	if known[m] = t; err != nil {
		delete(known, m)
	}
	return t, err
}

func (known inferrer) fieldsOf(members []member) (t types.Type, err error) {
	columns := make([]types.Column, len(members))
	for i, m := range members {
		if columns[i].Name = m.name; m.oneof != nil {
			choices, _ := membersOf(m.oneof)
			columns[i].Type, err = known.fieldsOf(choices)
		} else {
			columns[i].Type, err = known.typeOf(m.field)
		}
		if err != nil {
			return t, err
		}
	}
	t = types.StructOf(columns)
	return t, t.Check()
}

// valueOf returns the type of one value of a field, even if it is repeated.
func (known inferrer) valueOf(f field) (types.Type, error) {
	if t := scalarOf(f); t.Kind != types.Unknown {
		return t, nil
	}
	return known.structOf(f.Message())
}

func (known inferrer) typeOf(f field) (types.Type, error) {
	t, err := known.valueOf(f)
	if err != nil || !isRepeated(f) {
		return t, err
	}
	key, value := entryOf(f)
	if key == nil || inOneof(key) || inOneof(value) || !strings.HasSuffix(string(f.Message().Name()), "Entry") {
		return types.ArrayOf(t), nil
	}
	entry := t.Fields()
	if entry[key.Index()].Type.Nested() {
		return types.ArrayOf(t), nil
	}
	return types.MapOf(entry[key.Index()].Type, entry[value.Index()].Type), nil
}
