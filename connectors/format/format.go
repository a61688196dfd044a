// Package format turns records into rows of a batch, and rows into records:
// JSON, CSV, the forms of Kafka's own serializers, and those of PostgreSQL's COPY.
//
// A Decoder or Encoder keeps scratch space and what it has learned from earlier
// records, so each belongs to one goroutine. None allocates for each row.
package format

import (
	"strconv"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// MaxLineBytes is the longest record that is read from a stream of lines.
const MaxLineBytes = 16 << 20

// Decoder reads records.
type Decoder interface {
	// Decode sets one row of every vector. The vectors are already sized, and not
	// null at that row. Strings point into record or into the vector's Arena.
	// After an error the row holds anything, and the caller drops it.
	Decode(record []byte, into []*batch.Vector, row int32) error
}

// ObjectDecoder reads JSON objects, and keeps track of the fields that they have.
type ObjectDecoder interface {
	Decoder
	// TakeSeen sets the columns that some record has had, even as null, since the last call.
	TakeSeen(seen []bool)
}

// NewJSONLinesDecoder returns a decoder of the given columns.
func NewJSONLinesDecoder(columns []types.Column) ObjectDecoder { return newObjectDecoder(columns) }

// Encoder writes records.
type Encoder interface {
	// Append adds one row to dst, with nothing after it.
	Append(dst []byte, from []*batch.Vector, row int32) ([]byte, error)
}

// NewValueDecoder returns a decoder of the given columns, which are only those
// that a plan reads. The rest of a JSON record is checked and skipped.
func NewValueDecoder(f plan.Format, columns []types.Column) (Decoder, error) {
	switch {
	case f == plan.JSON:
		return newObjectDecoder(columns), nil
	case f == plan.KafkaFormat && len(columns) == 0:
		return nothing{}, nil
	case f == plan.KafkaFormat:
		return newKafkaCodec(columns, "VALUE_FORMAT")
	}
	return nil, unsupported(f, "VALUE_FORMAT")
}

// NewKeyDecoder returns a decoder of keys made of all the given columns, which
// delivers those at the positions in read. A nil record is NULL in every column.
// In JSON, a key of one column is a bare value, and a key of several is an object.
func NewKeyDecoder(f plan.Format, all []types.Column, read []int) (Decoder, error) {
	wanted := make([]types.Column, len(read))
	for i, at := range read {
		wanted[i] = all[at]
	}
	switch {
	case len(all) == 0:
		return nothing{}, nil
	case f == plan.JSON && len(all) > 1:
		return keyDecoder{newObjectDecoder(wanted)}, nil
	case f == plan.JSON:
		return keyDecoder{&bareDecoder{name: all[0].Name}}, nil
	case f == plan.KafkaFormat:
		codec, err := newKafkaCodec(all, "KEY_FORMAT")
		return keyDecoder{codec}, err
	}
	return nil, unsupported(f, "KEY_FORMAT")
}

// NewValueEncoder returns an encoder of the given columns. Its JSON is as ksqlDB
// writes it: timestamps and times in milliseconds, with a fraction only if they
// have microseconds, dates in days since 1970, and bytes in base64.
func NewValueEncoder(f plan.Format, columns []types.Column) (Encoder, error) {
	switch f {
	case plan.JSON:
		return newObjectEncoder(columns, types.EpochTimes), nil
	case plan.KafkaFormat:
		return newKafkaCodec(columns, "VALUE_FORMAT")
	}
	return nil, unsupported(f, "VALUE_FORMAT")
}

// NewKeyEncoder returns an encoder of the keys that NewKeyDecoder reads. It
// appends nothing for a key of no columns, or of one that is NULL: the caller
// sends those as a null key.
func NewKeyEncoder(f plan.Format, columns []types.Column) (Encoder, error) {
	switch {
	case len(columns) == 0:
		return nothing{}, nil
	case f == plan.JSON && len(columns) > 1:
		return newObjectEncoder(columns, types.EpochTimes), nil
	case f == plan.JSON:
		return bareEncoder{}, nil
	case f == plan.KafkaFormat:
		return newKafkaCodec(columns, "KEY_FORMAT")
	}
	return nil, unsupported(f, "KEY_FORMAT")
}

// NewJSONLinesEncoder returns an encoder of JSON objects for people and files,
// with timestamps, dates and times in ISO 8601. It writes no newline.
func NewJSONLinesEncoder(columns []types.Column) Encoder {
	return newObjectEncoder(columns, types.ISOTimes)
}

func unsupported(f plan.Format, property string) error {
	return sqlerr.New(sqlerr.FeatureNotSupported, "%s='%s' cannot hold these columns", property, f).
		WithHint("Use %s='JSON'.", property)
}

// nothing is the format of no columns.
type nothing struct{}

func (nothing) Decode([]byte, []*batch.Vector, int32) error { return nil }

func (nothing) Append(dst []byte, _ []*batch.Vector, _ int32) ([]byte, error) { return dst, nil }

// keyDecoder reads a null key as NULLs.
type keyDecoder struct{ present Decoder }

func (d keyDecoder) Decode(record []byte, into []*batch.Vector, row int32) error {
	if record != nil {
		return d.present.Decode(record, into, row)
	}
	for _, v := range into {
		v.Nulls.Add(row)
	}
	return nil
}

// clip returns text short and printable enough for an error message.
func clip(text string) string {
	const most = 64
	if len(text) > most {
		return clip(text[:most]) + "..."
	}
	if strconv.CanBackquote(text) {
		return text
	}
	return strconv.Quote(text)
}
