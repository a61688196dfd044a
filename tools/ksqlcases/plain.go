package main

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"strconv"

	"github.com/chronos-sql/chronos/sql/types"
)

// textCodec is for DELIMITED, which cases give as its text, and for keys that no column reads.
type textCodec struct{}

func (textCodec) encode(d datum) ([]byte, error)    { return []byte(textOf(d)), nil }
func (textCodec) decode(data []byte) (datum, error) { return string(data), nil }

// kafkaCodec is one value as Kafka's own serializers write it.
type kafkaCodec struct{ kind types.Kind }

func (c kafkaCodec) encode(d datum) ([]byte, error) {
	switch text := textOf(d); c.kind {
	case types.Int:
		n, err := strconv.ParseInt(text, 10, 32)
		return binary.BigEndian.AppendUint32(nil, uint32(n)), err
	case types.BigInt:
		n, err := strconv.ParseInt(text, 10, 64)
		return binary.BigEndian.AppendUint64(nil, uint64(n)), err
	case types.Double:
		f, err := strconv.ParseFloat(text, 64)
		return binary.BigEndian.AppendUint64(nil, math.Float64bits(f)), err
	case types.Bytes:
		return base64.StdEncoding.DecodeString(text)
	default:
		return []byte(text), nil
	}
}

func (c kafkaCodec) decode(data []byte) (datum, error) {
	switch {
	case c.kind == types.String:
		return string(data), nil
	case c.kind == types.Bytes:
		return base64.StdEncoding.EncodeToString(data), nil
	case c.kind == types.Int && len(data) == 4:
		return integer(int32(binary.BigEndian.Uint32(data))), nil
	case c.kind == types.BigInt && len(data) == 8:
		return integer(int64(binary.BigEndian.Uint64(data))), nil
	case c.kind == types.Double && len(data) == 8:
		return math.Float64frombits(binary.BigEndian.Uint64(data)), nil
	}
	return nil, fmt.Errorf("%d bytes are no %s", len(data), types.Of(c.kind))
}

func integer[T int32 | int64 | uint64](n T) json.Number { return json.Number(fmt.Sprint(n)) }

// jsonCodec writes what a case gives as it is. The type only tells what kind each number read is.
type jsonCodec struct{ whole types.Type }

func (jsonCodec) encode(d datum) ([]byte, error) { return json.Marshal(d) }

func (c jsonCodec) decode(data []byte) (d datum, err error) {
	if err := parseJSON(data, &d); err != nil {
		return nil, err
	}
	return typeNumbers(d, c.whole), nil
}

func typeNumbers(d datum, t types.Type) datum {
	switch d := d.(type) {
	case json.Number:
		if f, err := d.Float64(); t.Kind == types.Double && err == nil {
			return f
		}
		if t.Kind == types.Decimal {
			return decimal(d)
		}
	case []datum:
		for i := 0; i < len(d) && t.Kind == types.Array; i++ {
			d[i] = typeNumbers(d[i], t.Elem())
		}
	case map[string]datum:
		for name, member := range d {
			if t.Kind == types.Map {
				d[name] = typeNumbers(member, t.Elem())
			} else if t.Kind == types.Struct && types.FindField(t.Fields(), name) >= 0 {
				d[name] = typeNumbers(member, t.Fields()[types.FindField(t.Fields(), name)].Type)
			}
		}
	}
	return d
}
