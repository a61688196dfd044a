package format

import "github.com/chronos-sql/chronos/sql/types"

// Schema is a parsed Avro, Protobuf or JSON schema. It never changes, and is safe for concurrent use.
//
// A record is wrapped if its fields are the columns, and unwrapped if the whole
// of it is the value of one column. A column takes the field of exactly its
// name, else the first of its name in any case that no other column has taken.
type Schema interface {
	// Type returns the SQL type of a whole record: a STRUCT, unless the schema is of a bare value.
	Type() (types.Type, error)
	// NewDecoder returns a decoder of records that were written with this schema.
	// The columns are only those that are read, so there may be none, and one that
	// the schema lacks is NULL. A value that its column cannot hold is an error of
	// that record, so NewDecoder fails only if no record at all could be read.
	NewDecoder(columns []types.Column, unwrapped bool) (Decoder, error)
	// NewEncoder returns an encoder of records of this schema. It fails if a column
	// has no field that can hold it, or if a field has no column and needs a value.
	// The caller sends an unwrapped NULL as a null record, without the encoder.
	NewEncoder(columns []types.Column, unwrapped bool) (Encoder, error)
}

// Reference is a schema that another depends on. In a list, each comes after those that it depends on itself.
type Reference struct {
	// Name is an Avro type's full name, a Protobuf import's path or the URL in a JSON Schema's $ref.
	Name string
	Text string
}

// SchemaOptions shape a schema that is generated from columns. The zero value gives ksqlDB's defaults.
type SchemaOptions struct {
	// FullName names the Avro record or the Protobuf message, with its namespace or package.
	FullName string
	// Unwrapped asks for the schema of the one column's value, with no record around it.
	Unwrapped bool
	// Nullable matters only to Protobuf.
	Nullable Nullable
}

// Nullable is how Protobuf tells a NULL number, boolean, string or bytes from zero.
type Nullable string

// The values of ksqlDB's PROTOBUF_NULLABLE_REPRESENTATION properties.
const (
	// NullAsZero does not: a NULL is read back as zero, false or empty.
	NullAsZero Nullable = ""
	// NullAsOptional marks fields as optional.
	NullAsOptional Nullable = "OPTIONAL"
	// NullAsWrapper uses google.protobuf.StringValue and its like.
	NullAsWrapper Nullable = "WRAPPER"
)
