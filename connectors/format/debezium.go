package format

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"math"
	"math/big"
	"strconv"

	"github.com/go-faster/jx"

	"github.com/chronos-sql/chronos/connectors/format/internal/bind"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// ChangeEvents reads Debezium's change events.
type ChangeEvents interface {
	// Load takes the next event, and returns its op field.
	Load(record []byte) (op string, err error)
	// Before decodes the key's columns as they were, and After all columns as they
	// are now. Each reports whether the event has such a row.
	Before(into []*batch.Vector, row int32) (bool, error)
	After(into []*batch.Vector, row int32) (bool, error)
}

// debeziumJSON reads events that Kafka Connect's JSON converter wrote, with or without their schema.
type debeziumJSON struct {
	envelope      connectEnvelope
	before, after *connectRow
	event         *objectDecoder
}

// The fields of an event, as positions in debeziumJSON.event.
const (
	eventOp = iota
	eventBefore
	eventAfter
)

// NewDebeziumJSON returns a reader of the events of a table, of which key and columns are read.
func NewDebeziumJSON(key, columns []types.Column, options plan.FormatOptions) ChangeEvents {
	return &debeziumJSON{
		envelope: newConnectEnvelope(), event: newFieldFinder("op", "before", "after"),
		before: newConnectRow(key, options), after: newConnectRow(columns, options),
	}
}

func newFieldFinder(names ...string) *objectDecoder {
	columns := make([]types.Column, len(names))
	for i, name := range names {
		columns[i] = types.Column{Name: name, Type: types.Of(types.String)}
	}
	return newObjectDecoder(columns)
}

func (d *debeziumJSON) Load(record []byte) (string, error) {
	payload, schema, changed, err := d.envelope.open(record)
	if err != nil {
		return "", err
	}
	if changed {
		image := schema.field("after")
		d.before.describe(image)
		d.after.describe(image)
	}
	// An older converter writes a tombstone as an envelope with no payload.
	if isNull(payload) {
		clear(d.event.found)
		return "d", nil
	}
	if err := d.event.parse(payload, nil, 0); err != nil {
		return "", err
	}
	return batch.View(bytes.Trim(d.event.found[eventOp].raw, `"`)), nil
}

func (d *debeziumJSON) Before(into []*batch.Vector, row int32) (bool, error) {
	return d.before.decodeAny(d.event.found[eventBefore].raw, into, row)
}

func (d *debeziumJSON) After(into []*batch.Vector, row int32) (bool, error) {
	return d.after.decodeAny(d.event.found[eventAfter].raw, into, row)
}

func isNull(raw []byte) bool { return raw == nil || string(raw) == "null" }

// debeziumKey reads the JSON key of a change event.
type debeziumKey struct {
	envelope connectEnvelope
	row      *connectRow
}

// NewDebeziumKeyDecoder returns a decoder of keys that are an object or one bare value, with or without a schema.
func NewDebeziumKeyDecoder(key []types.Column, options plan.FormatOptions) Decoder {
	return &debeziumKey{envelope: newConnectEnvelope(), row: newConnectRow(key, options)}
}

func (d *debeziumKey) Decode(record []byte, into []*batch.Vector, row int32) error {
	payload, schema, changed, err := d.envelope.open(record)
	if err != nil {
		return err
	}
	if changed {
		d.row.describe(schema)
	}
	if len(into) == 1 && payload[0] != '{' {
		return d.row.set(into[0], row, payload, schema)
	}
	return d.row.decode(payload, into, row)
}

// connectSchema is what is needed of a Kafka Connect schema.
type connectSchema struct {
	Field, Name string
	Parameters  struct{ Scale string }
	Fields      []*connectSchema
}

// field returns nil if there is no such field, or no schema.
func (s *connectSchema) field(name string) *connectSchema {
	if s == nil {
		return nil
	}
	fields := make([]types.Column, len(s.Fields))
	for i, f := range s.Fields {
		if f != nil {
			fields[i].Name = f.Field
		}
	}
	if i := types.FindField(fields, name); i >= 0 {
		return s.Fields[i]
	}
	return nil
}

// connectEnvelope opens {"schema": …, "payload": …}, and parses a schema only if it differs from the last.
type connectEnvelope struct {
	parts  *objectDecoder
	text   []byte
	schema *connectSchema
}

func newConnectEnvelope() connectEnvelope {
	return connectEnvelope{parts: newFieldFinder("schema", "payload")}
}

// open returns valid JSON. A record with no envelope is its own payload, and has no schema.
func (e *connectEnvelope) open(record []byte) (payload []byte, schema *connectSchema, changed bool, err error) {
	var text []byte
	if payload = bytes.TrimSpace(record); bytes.HasPrefix(payload, []byte("{")) || !jx.Valid(payload) {
		if err := e.parts.parse(payload, nil, 0); err != nil {
			return nil, nil, false, err
		}
		if found := e.parts.found; found[0].raw != nil && found[1].raw != nil {
			text, payload = found[0].raw, found[1].raw
		}
	}
	if bytes.Equal(text, e.text) {
		return payload, e.schema, false, nil
	}
	if text != nil && json.Unmarshal(text, &schema) != nil {
		return nil, nil, false, sqlerr.New(sqlerr.InvalidText, `the field "schema" is not a Kafka Connect schema`)
	}
	e.text, e.schema = append(e.text[:0], text...), schema
	return payload, schema, true, nil
}

// connectRow reads an object whose times and decimals are as Debezium writes them.
type connectRow struct {
	object  *objectDecoder
	options plan.FormatOptions
	// fields holds the schema of each column's field, or nil.
	fields []*connectSchema
}

func newConnectRow(columns []types.Column, options plan.FormatOptions) *connectRow {
	return &connectRow{object: newObjectDecoder(columns), options: options, fields: make([]*connectSchema, len(columns))}
}

func (r *connectRow) describe(schema *connectSchema) {
	for i, c := range r.object.columns {
		r.fields[i] = schema.field(c.Name)
	}
}

func (r *connectRow) decodeAny(raw []byte, into []*batch.Vector, row int32) (present bool, err error) {
	if isNull(raw) {
		return false, nil
	}
	return true, r.decode(raw, into, row)
}

func (r *connectRow) decode(raw []byte, into []*batch.Vector, row int32) error {
	if err := r.object.parse(raw, nil, 0); err != nil {
		return err
	}
	for i, v := range into {
		if err := r.set(v, row, r.object.found[i].raw, r.fields[i]); err != nil {
			return fieldError(r.object.columns[i].Name, r.object.found[i].raw, v.Type, err)
		}
	}
	return nil
}

// ConnectTime is what a number means, by the name of its Kafka Connect schema.
type ConnectTime struct {
	Kind types.Kind
	// Unit is empty for a date, which counts days.
	Unit plan.TimeUnit
}

// ConnectTimes holds the schemas of dates and times that are written as numbers.
var ConnectTimes = map[string]ConnectTime{
	"io.debezium.time.Date":                   {types.Date, ""},
	"io.debezium.time.Time":                   {types.Time, plan.Milliseconds},
	"io.debezium.time.MicroTime":              {types.Time, plan.Microseconds},
	"io.debezium.time.NanoTime":               {types.Time, plan.Nanoseconds},
	"io.debezium.time.Timestamp":              {types.Timestamp, plan.Milliseconds},
	"io.debezium.time.MicroTimestamp":         {types.Timestamp, plan.Microseconds},
	"io.debezium.time.NanoTimestamp":          {types.Timestamp, plan.Nanoseconds},
	"org.apache.kafka.connect.data.Date":      {types.Date, ""},
	"org.apache.kafka.connect.data.Time":      {types.Time, plan.Milliseconds},
	"org.apache.kafka.connect.data.Timestamp": {types.Timestamp, plan.Milliseconds},
}

const (
	connectDecimal       = "org.apache.kafka.connect.data.Decimal"
	variableScaleDecimal = "io.debezium.data.VariableScaleDecimal"
)

var (
	errUnknownUnit = sqlerr.New(sqlerr.InvalidText, "the event does not say what the number counts").
			WithHint("Set TIME_UNIT to 'milliseconds', 'microseconds' or 'nanoseconds', declare the column as BIGINT, or have the converter send schemas.")
	errUnknownDecimal = sqlerr.New(sqlerr.InvalidText, "the event does not say whether it is in base64, or at what scale").
				WithHint("Set DECIMAL_HANDLING_MODE as the connector's decimal.handling.mode is ('precise' takes the DECIMAL column's scale), or have the converter send schemas.")
)

// set stores valid JSON, or NULL if raw is nil. The field's schema may be nil.
func (r *connectRow) set(v *batch.Vector, row int32, raw []byte, field *connectSchema) error {
	kind, name := v.Type.Kind, ""
	if field != nil {
		name = field.Name
	}
	switch {
	case raw == nil:
		v.Nulls.Add(row)
		return nil
	case (raw[0] == '-' || isDigit(raw[0])) && (kind == types.Timestamp || kind == types.Time || kind == types.Date):
		return r.setTime(v, row, batch.View(raw), name)
	case raw[0] == '{' && !v.Type.Nested() && (name == variableScaleDecimal || kind == types.Decimal || kind == types.Double):
		var number struct {
			Scale int
			Value []byte
		}
		if json.Unmarshal(raw, &number) != nil {
			return errNotNumber
		}
		return SetUnscaled(v, row, number.Value, number.Scale)
	case raw[0] == '"' && (name == connectDecimal || field == nil && (kind == types.Decimal || kind == types.Double || kind == types.Int || kind == types.BigInt)):
		return r.setDecimal(v, row, raw, field)
	}
	return r.object.values.set(v, row, raw)
}

func (r *connectRow) setTime(v *batch.Vector, row int32, text, schemaName string) error {
	meaning, known := ConnectTimes[schemaName]
	switch {
	case known && meaning.Kind != v.Type.Kind:
		return sqlerr.New(sqlerr.DatatypeMismatch, "it is a %s", types.Of(meaning.Kind))
	case v.Type.Kind == types.Date:
		return setNumber(v, row, text)
	case !known && r.options.TimeUnit == "":
		return errUnknownUnit
	case !known:
		meaning.Unit = r.options.TimeUnit
	}
	if meaning.Unit == plan.Milliseconds {
		return setNumber(v, row, text)
	}
	n, err := parseWhole(text, math.MinInt64, math.MaxInt64)
	if err != nil {
		return err
	}
	if meaning.Unit == plan.Nanoseconds {
		n = types.FloorDiv(n, 1000)
	}
	if n < types.MinTimestamp || n > types.MaxTimestamp || v.Type.Kind == types.Time && (n < 0 || n > types.Day) {
		return bind.ErrOutOfRange
	}
	v.Ints[row] = n
	return nil
}

// setDecimal stores a string that holds a number. With no schema, even "1234" could be base64.
func (r *connectRow) setDecimal(v *batch.Vector, row int32, raw []byte, field *connectSchema) error {
	text := r.object.values.unquote(raw)
	unscaled, err := base64.StdEncoding.AppendDecode(v.Arena.Alloc(len(text))[:0], text)
	switch {
	case field == nil && (err != nil || r.options.Decimals == plan.StringDecimals):
		return r.object.values.set(v, row, raw)
	case err != nil:
		return errNotBase64
	case field != nil:
		scale, err := strconv.Atoi(field.Parameters.Scale)
		if err != nil {
			return sqlerr.New(sqlerr.InvalidText, "its schema has no scale")
		}
		return SetUnscaled(v, row, unscaled, scale)
	case r.options.Decimals == plan.PreciseDecimals && v.Type.Kind == types.Decimal:
		return SetUnscaled(v, row, unscaled, int(v.Type.Scale))
	}
	return errUnknownDecimal
}

// SetUnscaled stores, in a column of numbers or text, a big-endian two's-complement integer divided by 10^scale.
func SetUnscaled(v *batch.Vector, row int32, unscaled []byte, scale int) error {
	// PostgreSQL's declared precision ends here, and the cost of the digits is quadratic.
	const mostDigits = 1000
	if len(unscaled) == 0 {
		return errNotNumber
	}
	if len(unscaled) > mostDigits/2 || scale < -mostDigits || scale > mostDigits {
		return bind.ErrOutOfRange
	}
	n := new(big.Int).SetBytes(unscaled)
	if int8(unscaled[0]) < 0 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
	}
	text := n.String() + "e" + strconv.Itoa(-scale)
	if v.Type.Kind != types.String {
		return setNumber(v, row, text)
	}
	exact, _ := new(big.Rat).SetString(text)
	v.Strings[row] = exact.FloatString(max(scale, 0))
	return nil
}
