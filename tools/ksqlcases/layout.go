package main

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/chronos-sql/chronos/sql/types"
)

// codec writes and reads a key or a value that is not null.
type codec interface {
	encode(datum) ([]byte, error)
	decode([]byte) (datum, error)
}

// layout writes and reads the records of a topic.
type layout struct {
	key, value codec
	// size is that of the relation's windows in milliseconds, unless they are sessions.
	size int64
}

// part describes a topic's keys or its values.
type part struct {
	subject, format string
	columns         []types.Column
	// bare is true if the one column is written without a record around it.
	bare bool
	// message and nulls are the properties for Protobuf.
	message, nulls string
}

// whole returns the type of a key or a value.
func (p *part) whole() types.Type {
	if p.bare {
		return p.columns[0].Type
	}
	return types.StructOf(p.columns)
}

// layoutOf follows the last relation that was made over a topic.
func (t *trial) layoutOf(topic string) (l layout, err error) {
	for _, r := range slices.Backward(t.relations) {
		if r.Connector.Kafka.Topic != topic {
			continue
		}
		if r.Window != nil {
			l.size = r.Window.Size / types.Millisecond
		}
		key, value := t.partsOf(r)
		if l.key, err = t.codecOf(key); err == nil {
			l.value, err = t.codecOf(value)
		}
		return l, err
	}
	return l, fmt.Errorf("no stream or table has the topic %q", topic)
}

func (t *trial) partsOf(r relation) (key, value *part) {
	options := r.Connector.Kafka
	describe := func(side, format string) *part {
		nulls := side + "_PROTOBUF_NULLABLE_REPRESENTATION"
		p := &part{
			subject: options.Topic + "-" + strings.ToLower(side), format: format,
			message: r.with[side+"_SCHEMA_FULL_NAME"], nulls: strings.ToUpper(r.with[nulls]),
		}
		if r.Derived {
			p.nulls = cmp.Or(p.nulls, strings.ToUpper(t.relations[0].with[nulls]))
		}
		return p
	}
	key, value = describe("KEY", string(options.KeyFormat)), describe("VALUE", string(options.ValueFormat))
	for _, i := range r.GroupKey() {
		key.columns = append(key.columns, r.Columns[i].Column)
	}
	for _, i := range r.ValueColumns() {
		value.columns = append(value.columns, r.Columns[i].Column)
	}
	wrap := cmp.Or(r.with["WRAP_SINGLE_VALUE"], textOf(t.Properties["ksql.persistence.wrap.single.values"]))
	key.bare, value.bare = len(key.columns) == 1, len(value.columns) == 1 && strings.EqualFold(wrap, "false")
	return key, value
}

func (t *trial) codecOf(p *part) (codec, error) {
	switch {
	case len(p.columns) == 0, p.format == "DELIMITED":
		return textCodec{}, nil
	case p.format == "KAFKA":
		return kafkaCodec{p.columns[0].Type.Kind}, nil
	case p.format == "JSON":
		return jsonCodec{p.whole()}, nil
	case p.format == "PROTOBUF_NOSR":
		return newProtobufCodec(protobufSchema(p), nil, "", false)
	case p.format == "AVRO", p.format == "PROTOBUF", p.format == "JSON_SR":
		return registered{t.registry, p}, nil
	}
	return nil, fmt.Errorf("the format %s is unknown", p.format)
}

func (l *layout) encode(r record) (encoded *kgo.Record, err error) {
	encoded = &kgo.Record{Topic: r.Topic, Timestamp: time.UnixMilli(*cmp.Or(r.Timestamp, new(int64)))}
	if r.Key != nil {
		if encoded.Key, err = l.key.encode(r.Key); err != nil {
			return nil, fmt.Errorf("cannot write the key: %w", err)
		}
		if w := r.Window; w != nil {
			if w.isSession() {
				encoded.Key = binary.BigEndian.AppendUint64(encoded.Key, uint64(w.End))
			}
			encoded.Key = binary.BigEndian.AppendUint64(encoded.Key, uint64(w.Start))
		}
	}
	if r.Value != nil {
		if encoded.Value, err = l.value.encode(r.Value); err != nil {
			return nil, fmt.Errorf("cannot write the value: %w", err)
		}
	}
	for _, h := range r.Headers {
		encoded.Headers = append(encoded.Headers, kgo.RecordHeader(h))
	}
	return encoded, nil
}

// decode reads a record. If like is not nil, its key ends with a window of that type.
func (l *layout) decode(raw *kgo.Record, like *bounds) (r record, err error) {
	r.Timestamp = new(raw.Timestamp.UnixMilli())
	for _, h := range raw.Headers {
		r.Headers = append(r.Headers, header(h))
	}
	if key := raw.Key; key != nil {
		if like != nil {
			if key, r.Window, err = l.cutWindow(key, like); err != nil {
				return r, err
			}
		}
		if r.Key, err = l.key.decode(key); err != nil {
			return r, err
		}
	}
	if raw.Value != nil {
		if r.Value, err = l.value.decode(raw.Value); err == nil && r.Value == nil {
			err = errors.New("the value holds a null, and is no tombstone")
		}
	}
	return r, err
}

func (l *layout) cutWindow(key []byte, like *bounds) ([]byte, *bounds, error) {
	rest := len(key) - 8
	if like.isSession() {
		rest -= 8
	}
	if rest < 0 {
		return nil, nil, errors.New("the key is too short to have a window")
	}
	w := &bounds{Type: like.Type, Start: int64(binary.BigEndian.Uint64(key[len(key)-8:]))}
	// The key of a fixed window does not hold its end, so a stream that only passes keys on cannot get that wrong.
	if w.End = w.Start + cmp.Or(l.size, like.End-like.Start); like.isSession() {
		w.End = int64(binary.BigEndian.Uint64(key[rest:]))
	}
	return key[:rest], w, nil
}
