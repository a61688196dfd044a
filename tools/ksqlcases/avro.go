package main

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/avro"

	"github.com/chronos-sql/chronos/sql/types"
)

const secondsPerDay = 24 * 60 * 60

var avroScalars = map[types.Kind]string{
	types.Bool: `"boolean"`, types.Int: `"int"`, types.BigInt: `"long"`, types.Double: `"double"`,
	types.String: `"string"`, types.Bytes: `"bytes"`,
	types.Date:      `{"type":"int","logicalType":"date"}`,
	types.Time:      `{"type":"int","logicalType":"time-millis"}`,
	types.Timestamp: `{"type":"long","logicalType":"timestamp-millis"}`,
}

// avroSchema returns a schema for some columns, in which any member may be null.
func avroSchema(p *part) string { return avroType(p.whole(), "Input") }

// avroType gives a record the name, which is made from its path and so is unique.
func avroType(t types.Type, name string) string {
	nullable := func(t types.Type, name string) string { return `["null",` + avroType(t, name) + "]" }
	switch t.Kind {
	case types.Decimal:
		return fmt.Sprintf(`{"type":"bytes","logicalType":"decimal","precision":%d,"scale":%d}`, t.Precision, t.Scale)
	case types.Array:
		return `{"type":"array","items":` + nullable(t.Elem(), name) + "}"
	case types.Map:
		return `{"type":"map","values":` + nullable(t.Elem(), name) + "}"
	case types.Struct:
		var fields []string
		for i, f := range t.Fields() {
			fields = append(fields, fmt.Sprintf(`{"name":%s,"type":%s}`, show(f.Name), nullable(f.Type, fmt.Sprint(name, "_", i))))
		}
		return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(fields, ","))
	}
	return avroScalars[t.Kind]
}

type avroCodec struct {
	schema *avro.Schema
	root   *avro.SchemaNode
}

func newAvroCodec(text string, imports []namedText) (codec, error) {
	var cache avro.SchemaCache
	for _, imported := range imports {
		if _, err := cache.Parse(imported.text); err != nil {
			return nil, err
		}
	}
	schema, err := cache.Parse(text)
	if err != nil {
		return nil, err
	}
	return avroCodec{schema, schema.Root().ExpandReferences()}, nil
}

func (c avroCodec) encode(d datum) ([]byte, error) {
	value, err := toAvro(d, c.root)
	if err != nil {
		return nil, err
	}
	return c.schema.Encode(value)
}

func (c avroCodec) decode(data []byte) (datum, error) {
	var value any
	rest, err := c.schema.Decode(data, &value)
	if err == nil && len(rest) > 0 {
		err = fmt.Errorf("%d bytes follow the datum", len(rest))
	}
	return fromAvro(value, c.root), err
}

// isMapEntry tells the record that Kafka Connect puts in an array in place of a map.
func isMapEntry(n *avro.SchemaNode) bool {
	return n.Props["connect.internal.type"] == "MapEntry" || n.Name == "MapEntry"
}

// toAvro returns what the Avro library takes for a datum. As in ksqlDB's tests, a string field takes the text of anything.
func toAvro(d datum, n *avro.SchemaNode) (any, error) {
	switch text := textOf(d); {
	case d == nil:
		return nil, nil
	case n.LogicalType == "decimal":
		if number, ok := new(big.Rat).SetString(text); ok {
			return number, nil
		}
	case n.Type == "union":
		for i := range n.Branches {
			if value, err := toAvro(d, &n.Branches[i]); err == nil {
				return value, nil
			}
		}
	case n.Type == "boolean":
		return strconv.ParseBool(text)
	case n.Type == "int", n.Type == "long":
		return strconv.ParseInt(text, 10, 64)
	case n.Type == "float", n.Type == "double":
		return strconv.ParseFloat(text, 64)
	case n.Type == "string", n.Type == "enum":
		return text, nil
	case n.Type == "bytes", n.Type == "fixed":
		return base64.StdEncoding.DecodeString(text)
	case n.Type == "array":
		return toAvroArray(d, n.Items)
	case n.Type == "map", n.Type == "record":
		return toAvroObject(d, n)
	}
	return nil, fmt.Errorf("%s does not fit the Avro %s", show(d), n.Type)
}

func toAvroArray(d datum, items *avro.SchemaNode) (any, error) {
	list, err := as[[]datum](d)
	if object, ok := d.(map[string]datum); ok && isMapEntry(items) {
		list, err = entriesOf(object), nil
	}
	values := make([]any, len(list))
	for i := 0; err == nil && i < len(list); i++ {
		values[i], err = toAvro(list[i], items)
	}
	return values, err
}

func toAvroObject(d datum, n *avro.SchemaNode) (any, error) {
	object, err := as[map[string]datum](d)
	values := map[string]any{}
	add := func(name string, member datum, of *avro.SchemaNode) {
		value, failure := toAvro(member, of)
		values[name], err = value, errors.Join(err, failure)
	}
	for _, f := range n.Fields {
		if member, given := field(object, f.Name); given || !f.HasDefault {
			add(f.Name, member, &f.Type)
		}
	}
	if n.Type == "map" {
		for key, member := range object {
			add(key, member, n.Values)
		}
	}
	return values, err
}

func fromAvro(value any, n *avro.SchemaNode) datum {
	// The engine's unions have one branch besides null.
	if i := slices.IndexFunc(n.Branches, func(b avro.SchemaNode) bool { return b.Type != "null" }); i >= 0 {
		n = &n.Branches[i]
	}
	switch v := value.(type) {
	case int32:
		return integer(v)
	case int64:
		return integer(v)
	case float32:
		return float64(v)
	case []byte:
		return base64.StdEncoding.EncodeToString(v)
	case *big.Rat:
		return decimal(v.FloatString(n.Scale))
	case time.Duration:
		return integer(v.Milliseconds())
	case time.Time:
		if n.LogicalType == "date" {
			return integer(v.Unix() / secondsPerDay)
		}
		return integer(v.UnixMilli())
	case []any:
		for i := 0; i < len(v) && n.Items != nil; i++ {
			v[i] = fromAvro(v[i], n.Items)
		}
		if n.Items != nil && isMapEntry(n.Items) {
			return objectOf(v)
		}
	case map[string]any:
		for _, f := range n.Fields {
			v[f.Name] = fromAvro(v[f.Name], &f.Type)
		}
		if n.Values != nil {
			for key, member := range v {
				v[key] = fromAvro(member, n.Values)
			}
		}
	}
	return value
}
