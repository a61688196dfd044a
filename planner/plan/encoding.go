package plan

import "github.com/chronos-sql/chronos/connectors/format/textform"

// Format names an encoding of records.
type Format string

// The formats.
const (
	JSON Format = "JSON"
	CSV  Format = "CSV"
	// KafkaFormat is one value as Kafka's own serializers write it.
	KafkaFormat Format = "KAFKA"
	NoFormat    Format = "NONE"
	// Delimited is one line of CSV with no header.
	Delimited Format = "DELIMITED"
	Avro      Format = "AVRO"
	Protobuf  Format = "PROTOBUF"
	// PlainProtobuf has no registry: its fields are numbered as the columns are ordered.
	PlainProtobuf Format = "PROTOBUF_NOSR"
	JSONSchema    Format = "JSON_SR"
	DebeziumJSON  Format = "DEBEZIUM_JSON"
	DebeziumAvro  Format = "DEBEZIUM_AVRO"
)

// Registered reports whether each record starts with the id of its schema in a Schema Registry.
func (f Format) Registered() bool {
	return f == Avro || f == Protobuf || f == JSONSchema || f == DebeziumAvro
}

// IsProtobuf reports whether records are Protobuf messages.
func (f Format) IsProtobuf() bool { return f == Protobuf || f == PlainProtobuf }

// TakesEpochUnit reports whether a timestamp is text or a number that does not say what it counts.
func (f Format) TakesEpochUnit() bool { return f == JSON || f == JSONSchema || f == Delimited }

// IsDebezium reports whether records are change events, and not rows.
func (f Format) IsDebezium() bool { return f == DebeziumJSON || f == DebeziumAvro }

// FormatOptions adjust the format of a topic's keys or of its values.
type FormatOptions struct {
	// Delimiter is a comma if it is zero.
	Delimiter byte `json:",omitempty"`
	// Unwrapped makes the value that of the one column, with no record around it.
	Unwrapped bool `json:",omitempty"`
	// SchemaID, if not zero, is the registered schema to write with.
	SchemaID int32 `json:",omitempty"`
	// SchemaName is the full name of the Avro record or Protobuf message.
	SchemaName string `json:",omitempty"`
	// Nullable is OPTIONAL or WRAPPER if Protobuf is to tell NULL from zero.
	Nullable string `json:",omitempty"`
	// EpochUnit is what a number counts in a column of timestamps. If it is empty, that is milliseconds.
	EpochUnit textform.Unit `json:",omitempty"`
	// TimeUnit and Decimals say what Debezium's JSON does not, where it comes without a schema.
	TimeUnit TimeUnit        `json:",omitempty"`
	Decimals DecimalHandling `json:",omitempty"`
}

// TimeUnit is what a number that stands for a time counts.
type TimeUnit string

// The units.
const (
	Milliseconds TimeUnit = "milliseconds"
	Microseconds TimeUnit = "microseconds"
	Nanoseconds  TimeUnit = "nanoseconds"
)

// DecimalHandling is a value of Debezium's decimal.handling.mode.
type DecimalHandling string

// The modes that write a decimal as a JSON string.
const (
	// PreciseDecimals are the unscaled value's bytes, in base64.
	PreciseDecimals DecimalHandling = "precise"
	StringDecimals  DecimalHandling = "string"
)

// Encoding is how one part of a topic's records, the key or the value, holds columns.
type Encoding struct {
	Format Format
	FormatOptions
	IsKey bool
	// Subject is where a Schema Registry keeps its schemas.
	Subject string
}

// Key returns the encoding of the topic's keys.
func (o *KafkaOptions) Key() Encoding {
	return Encoding{Format: o.KeyFormat, FormatOptions: o.KeyOptions, IsKey: true, Subject: o.Topic + "-key"}
}

// Value returns the encoding of the topic's values.
func (o *KafkaOptions) Value() Encoding {
	return Encoding{Format: o.ValueFormat, FormatOptions: o.ValueOptions, Subject: o.Topic + "-value"}
}

// Bare reports whether a part of so many columns is just the value of one.
// As in ksqlDB, a key of one column is bare wherever the format allows.
func (e Encoding) Bare(columns int) bool {
	return columns == 1 && (e.Unwrapped || e.Format == KafkaFormat || e.IsKey && !e.Format.IsProtobuf())
}

// Property returns the name of the WITH property, such as KEY_FORMAT for FORMAT, that sets an option of this part.
func (e Encoding) Property(option string) string {
	if e.IsKey {
		return "KEY_" + option
	}
	return "VALUE_" + option
}
