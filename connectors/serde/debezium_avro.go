package serde

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/connectors/format/avro"
	"github.com/chronos-sql/chronos/connectors/registry"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

var (
	// debeziumTime cannot match within a JSON string, where quotes are escaped.
	debeziumTime = regexp.MustCompile(`"connect\.name"\s*:\s*"(io\.debezium\.time\.\w+)"`)
	logicalTypes = map[format.ConnectTime]string{
		{Kind: types.Date}:                               "date",
		{Kind: types.Time, Unit: plan.Milliseconds}:      "time-millis",
		{Kind: types.Time, Unit: plan.Microseconds}:      "time-micros",
		{Kind: types.Timestamp, Unit: plan.Milliseconds}: "timestamp-millis",
		{Kind: types.Timestamp, Unit: plan.Microseconds}: "timestamp-micros",
		{Kind: types.Timestamp, Unit: plan.Nanoseconds}:  "timestamp-nanos",
	}
)

// parseDebeziumAvro gives Debezium's dates and times, which Avro sees as plain numbers, their logical types.
func parseDebeziumAvro(text string, references []format.Reference, _ string) (format.Schema, error) {
	annotate := func(text string) string {
		return debeziumTime.ReplaceAllStringFunc(text, func(attribute string) string {
			if logical, known := logicalTypes[format.ConnectTimes[debeziumTime.FindStringSubmatch(attribute)[1]]]; known {
				return `"logicalType":"` + logical + `"`
			}
			return attribute
		})
	}
	for i := range references {
		references[i].Text = annotate(references[i].Text)
	}
	return avro.Parse(annotate(text), references)
}

// imageType returns the type of the rows within change events.
func imageType(event types.Type) (types.Type, error) {
	if event.Kind == types.Struct {
		if i := types.FindField(event.Fields(), "after"); i >= 0 && event.Fields()[i].Type.Kind == types.Struct {
			return event.Fields()[i].Type, nil
		}
	}
	return event, sqlerr.New(sqlerr.DatatypeMismatch, `it is not of Debezium change events, since it has no record "after"`).
		WithHint("If the connector flattens events into rows, use VALUE_FORMAT='AVRO'.")
}

// image reads a row as a struct, and spreads that over columns.
type image struct {
	// fields are as the columns, but for those that are read as written and converted here.
	fields []types.Column
	packed *batch.Vector
}

func newImage(columns []types.Column, written types.Type) (*image, error) {
	fields, available := slices.Clone(columns), written.Fields()
	for i, c := range columns {
		at := types.FindField(available, c.Name)
		if at < 0 || c.Type.Nested() {
			continue
		}
		switch t, kind := available[at].Type, c.Type.Kind; {
		case (t.Kind == types.Int || t.Kind == types.BigInt) && (kind == types.Date || kind == types.Time || kind == types.Timestamp):
			return nil, sqlerr.New(sqlerr.DatatypeMismatch, "field %q is a number in no unit that is known, and not a %s", c.Name, c.Type).
				WithHint("Declare the column as BIGINT.")
		case t.Kind == types.String && kind != types.Bytes, t == variableScaleDecimal:
			fields[i].Type = t
		}
	}
	return &image{fields: fields, packed: batch.NewVector(types.StructOf(fields))}, nil
}

var variableScaleDecimal = types.StructOf([]types.Column{{Name: "scale", Type: types.Of(types.Int)}, {Name: "value", Type: types.Of(types.Bytes)}})

// spread reports whether there is a row.
func (m *image) spread(into []*batch.Vector, row int32) (bool, error) {
	if m.packed.Nulls.Has(0) {
		return false, nil
	}
	rest := m.packed.Strings[0]
	for i, v := range into {
		var element types.Element
		element, rest = types.NextElement(rest)
		if err := store(v, row, element.Value(m.fields[i].Type)); err != nil {
			return true, fmt.Errorf("field %q: %w", m.fields[i].Name, err)
		}
	}
	return true, nil
}

func store(v *batch.Vector, row int32, value types.Value) (err error) {
	switch {
	case value.Null || value.Type == v.Type:
	case value.Type == variableScaleDecimal:
		scale, rest := types.NextElement(value.Str)
		unscaled, _ := types.NextElement(rest)
		if scale.Null() || unscaled.Null() {
			return sqlerr.New(sqlerr.InvalidBinary, "the decimal lacks its scale or its value")
		}
		return format.SetUnscaled(v, row, batch.BytesOf(unscaled.Str()), int(scale.Int()))
	default:
		if value, err = types.Parse(v.Type, value.Str); err != nil {
			return err
		}
	}
	v.Set(row, value)
	return nil
}

// avroEvent reads the events of one schema.
type avroEvent struct {
	decoder       format.Decoder
	before, after *image
	// fields are op, and the structs of before and after.
	fields []*batch.Vector
}

func newAvroEvent(schema format.Schema, key, columns []types.Column) (e *avroEvent, err error) {
	written, err := schema.Type()
	if err == nil {
		written, err = imageType(written)
	}
	if err != nil {
		return nil, err
	}
	e = &avroEvent{}
	if e.before, err = newImage(key, written); err != nil {
		return nil, err
	}
	if e.after, err = newImage(columns, written); err != nil {
		return nil, err
	}
	e.fields = []*batch.Vector{batch.NewVector(types.Of(types.String)), e.before.packed, e.after.packed}
	e.decoder, err = schema.NewDecoder([]types.Column{
		{Name: "op", Type: e.fields[0].Type}, {Name: "before", Type: e.fields[1].Type}, {Name: "after", Type: e.fields[2].Type},
	}, false)
	return e, err
}

type debeziumAvro struct {
	writers *writers[*avroEvent]
	event   *avroEvent
}

func newDebeziumAvro(e plan.Encoding, key, columns []types.Column, schemas *registry.Watcher) (*debeziumAvro, error) {
	writers, err := newWriters(e, schemas, func(s format.Schema) (*avroEvent, error) { return newAvroEvent(s, key, columns) })
	return &debeziumAvro{writers: writers}, err
}

func (d *debeziumAvro) Load(record []byte) (op string, err error) {
	if d.event, record, err = d.writers.open(record); err != nil {
		return "", err
	}
	fields := d.event.fields
	for _, v := range fields {
		v.Reset(1)
	}
	if err := d.event.decoder.Decode(record, fields, 0); err != nil || fields[0].Nulls.Has(0) {
		return "", err
	}
	return fields[0].Strings[0], nil
}

func (d *debeziumAvro) Before(into []*batch.Vector, row int32) (bool, error) {
	return d.event.before.spread(into, row)
}

func (d *debeziumAvro) After(into []*batch.Vector, row int32) (bool, error) {
	return d.event.after.spread(into, row)
}

// avroKey reads an event's key, which is a record of the same types as its rows.
type avroKey struct {
	decoder format.Decoder
	*image
}

func newDebeziumAvroKey(key Part, schemas *registry.Watcher) (format.Decoder, error) {
	key.Format = plan.DebeziumAvro
	writers, err := newWriters(key.Encoding, schemas, func(s format.Schema) (format.Decoder, error) {
		written, err := s.Type()
		if err != nil {
			return nil, err
		}
		if written.Kind != types.Struct {
			return s.NewDecoder(key.Columns, key.bare())
		}
		var k avroKey
		if k.image, err = newImage(key.Columns, written); err == nil {
			k.decoder, err = s.NewDecoder([]types.Column{{Name: "key", Type: k.packed.Type}}, true)
		}
		return k, err
	})
	return framedDecoder{writers}, err
}

func (k avroKey) Decode(record []byte, into []*batch.Vector, row int32) error {
	k.packed.Reset(1)
	if err := k.decoder.Decode(record, []*batch.Vector{k.packed}, 0); err != nil {
		return err
	}
	present, err := k.spread(into, row)
	if !present {
		return sqlerr.New(sqlerr.InvalidBinary, "it is NULL")
	}
	return err
}
