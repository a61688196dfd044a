package main

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/bufbuild/protocompile"
	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

// maxMessageDepth bounds the path of a message within its file.
const maxMessageDepth = 16

type protobufCodec struct {
	file protoreflect.FileDescriptor
	// written is the message that encode writes.
	written protoreflect.MessageDescriptor
	// indexed is true if a record starts with the path of its message, as it does with a registry.
	indexed bool
}

func newProtobufCodec(text string, imports []namedText, message string, indexed bool) (codec, error) {
	const root = "the schema"
	sources := maps.Clone(registryFiles)
	for _, imported := range append(imports, namedText{root, text}) {
		sources[imported.name] = imported.text
	}
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(sources)})}
	files, err := compiler.Compile(context.Background(), root)
	if err != nil {
		return nil, err
	}
	c := protobufCodec{file: files[0], indexed: indexed}
	if named, ok := files[0].FindDescriptorByName(protoreflect.FullName(message)).(protoreflect.MessageDescriptor); ok {
		c.written = named
		return c, nil
	}
	c.written, err = c.messageAt([]int{0})
	return c, err
}

func (c protobufCodec) messageAt(path []int) (m protoreflect.MessageDescriptor, err error) {
	messages := c.file.Messages()
	for _, i := range path {
		if i < 0 || i >= messages.Len() {
			return nil, fmt.Errorf("the schema has no message at %v", path)
		}
		m = messages.Get(i)
		messages = m.Messages()
	}
	return m, nil
}

func (c protobufCodec) encode(d datum) ([]byte, error) {
	object, err := toProtoJSON(d, c.written)
	if err != nil {
		return nil, err
	}
	m := dynamicpb.NewMessage(c.written)
	if err := protojson.Unmarshal([]byte(show(object)), m); err != nil {
		return nil, err
	}
	prefix := []byte{}
	if c.indexed {
		var path []int
		for at := protoreflect.Descriptor(c.written); at.Parent() != nil; at = at.Parent() {
			path = append([]int{at.Index()}, path...)
		}
		const magicAndID = 5
		prefix, _ = new(sr.ConfluentHeader).AppendEncode(nil, 0, path)
		prefix = prefix[magicAndID:]
	}
	return proto.MarshalOptions{Deterministic: true}.MarshalAppend(prefix, m)
}

func (c protobufCodec) decode(data []byte) (d datum, err error) {
	path := []int{0}
	if c.indexed {
		if path, data, err = new(sr.ConfluentHeader).DecodeIndex(data, maxMessageDepth); err != nil {
			return nil, err
		}
	}
	descriptor, err := c.messageAt(path)
	if err != nil {
		return nil, err
	}
	m := dynamicpb.NewMessage(descriptor)
	if err = proto.Unmarshal(data, m); err == nil && len(m.GetUnknown()) > 0 {
		err = fmt.Errorf("the message has fields that are not in its schema: %q", m.GetUnknown())
	}
	return fromMessage(m), err
}

func isWrapper(m protoreflect.MessageDescriptor) bool {
	return m.ParentFile().Path() == "google/protobuf/wrappers.proto"
}

// holdsEntries tells the repeated message that Kafka Connect writes in place of a map.
func holdsEntries(f protoreflect.FieldDescriptor) bool {
	m := f.Message()
	return f.IsList() && m != nil && strings.HasSuffix(string(m.Name()), "Entry") &&
		m.Fields().Len() == 2 && m.Fields().ByName("key") != nil && m.Fields().ByName("value") != nil
}

// toProtoJSON returns a datum in Protobuf's own mapping of a message to JSON.
func toProtoJSON(d datum, m protoreflect.MessageDescriptor) (datum, error) {
	n, notWhole := strconv.ParseInt(textOf(d), 10, 64)
	switch name := m.FullName(); {
	case isWrapper(m):
		return toProtoValue(d, m.Fields().Get(0))
	case name == timestampMessage:
		return time.UnixMilli(n).UTC().Format(time.RFC3339Nano), notWhole
	case name == dateMessage:
		year, month, day := time.Unix(n*secondsPerDay, 0).UTC().Date()
		return map[string]datum{"year": year, "month": month, "day": day}, notWhole
	case name == timeMessage:
		t := time.UnixMilli(n).UTC()
		return map[string]datum{"hours": t.Hour(), "minutes": t.Minute(), "seconds": t.Second(), "nanos": t.Nanosecond()}, notWhole
	case name == decimalMessage:
		return toProtoDecimal(textOf(d))
	}
	object, err := as[map[string]datum](d)
	mapped := map[string]datum{}
	for i := 0; err == nil && i < m.Fields().Len(); i++ {
		f := m.Fields().Get(i)
		if member, _ := field(object, string(f.Name())); member != nil {
			mapped[string(f.Name())], err = toProtoField(member, f)
		}
	}
	return mapped, err
}

func toProtoField(d datum, f protoreflect.FieldDescriptor) (datum, error) {
	switch object, isObject := d.(map[string]datum); {
	case f.IsMap() && isObject:
		mapped := map[string]datum{}
		for key, member := range object {
			var err error
			if mapped[key], err = toProtoValue(member, f.MapValue()); err != nil {
				return nil, err
			}
		}
		return mapped, nil
	case holdsEntries(f) && isObject:
		d = entriesOf(object)
	case !f.IsList():
		return toProtoValue(d, f)
	}
	list, err := as[[]datum](d)
	mapped := []datum{}
	for i := 0; err == nil && i < len(list); i++ {
		// A repeated field cannot hold a null.
		if list[i] != nil {
			mapped = append(mapped, nil)
			mapped[len(mapped)-1], err = toProtoValue(list[i], f)
		}
	}
	return mapped, err
}

func toProtoValue(d datum, f protoreflect.FieldDescriptor) (datum, error) {
	switch f.Kind() {
	case protoreflect.MessageKind:
		return toProtoJSON(d, f.Message())
	case protoreflect.StringKind:
		return textOf(d), nil
	case protoreflect.BoolKind:
		return strconv.ParseBool(textOf(d))
	}
	return d, nil
}

func toProtoDecimal(text string) (datum, error) {
	whole, fraction, _ := strings.Cut(text, ".")
	unscaled, ok := new(big.Int).SetString(whole+fraction, 10)
	if !ok {
		return nil, fmt.Errorf("%s is not a plain decimal", text)
	}
	data, digits := make([]byte, unscaled.BitLen()/8+1), len(new(big.Int).Abs(unscaled).String())
	// The remainder is the number in two's complement.
	unscaled.Mod(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data)))).FillBytes(data)
	return map[string]datum{"value": data, "precision": digits, "scale": len(fraction)}, nil
}

// fromMessage reads as Kafka Connect does: a missing field is null only if it could have been told from its default.
func fromMessage(m protoreflect.Message) datum {
	descriptor := m.Descriptor()
	fields := descriptor.Fields()
	number := func(i int) int { return int(m.Get(fields.Get(i)).Int()) }
	switch name := descriptor.FullName(); {
	case isWrapper(descriptor):
		return fromProtoValue(m.Get(fields.Get(0)), fields.Get(0))
	case name == timestampMessage:
		return integer(time.Unix(int64(number(0)), int64(number(1))).UnixMilli())
	case name == dateMessage:
		return integer(time.Date(number(0), time.Month(number(1)), number(2), 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay)
	case name == timeMessage:
		return integer(time.Date(1970, time.January, 1, number(0), number(1), number(2), number(3), time.UTC).UnixMilli())
	case name == decimalMessage:
		return decimal(avro.RatFromBytes(m.Get(fields.Get(0)).Bytes(), number(2)).FloatString(number(2)))
	}
	object := map[string]datum{}
	for i := range fields.Len() {
		f := fields.Get(i)
		if object[string(f.Name())] = nil; m.Has(f) || !f.HasPresence() {
			object[string(f.Name())] = fromProtoField(m.Get(f), f)
		}
	}
	return object
}

func fromProtoField(v protoreflect.Value, f protoreflect.FieldDescriptor) datum {
	switch {
	case f.IsMap():
		object := map[string]datum{}
		for key, member := range v.Map().Range {
			object[key.String()] = fromProtoValue(member, f.MapValue())
		}
		return object
	case f.IsList():
		list := make([]datum, v.List().Len())
		for i := range list {
			list[i] = fromProtoValue(v.List().Get(i), f)
		}
		if holdsEntries(f) {
			return objectOf(list)
		}
		return list
	}
	return fromProtoValue(v, f)
}

func fromProtoValue(v protoreflect.Value, f protoreflect.FieldDescriptor) datum {
	switch value := v.Interface().(type) {
	case protoreflect.Message:
		return fromMessage(value)
	case protoreflect.EnumNumber:
		if symbol := f.Enum().Values().ByNumber(value); symbol != nil {
			return string(symbol.Name())
		}
	case []byte:
		return base64.StdEncoding.EncodeToString(value)
	case float32, float64:
		return v.Float()
	case bool, string:
		return value
	}
	return json.Number(v.String())
}
