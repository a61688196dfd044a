// Package format turns records into rows of a batch, and rows into records:
// JSON, CSV, the forms of Kafka's own serializers, Debezium's JSON, and those of PostgreSQL's COPY.
//
// Decoding is quickest through DecodeAll, which uses vector instructions where the processor has them.
//
// A Decoder or Encoder keeps scratch space and what it has learned from earlier
// records, so each belongs to one goroutine. None allocates for each row.
package format

import (
	"strconv"

	"github.com/chronos-sql/chronos/exec/batch"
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

// Encoder writes records.
type Encoder interface {
	// Append adds one row to dst, with nothing after it.
	Append(dst []byte, from []*batch.Vector, row int32) ([]byte, error)
}

// NewJSONDecoder returns a decoder of the given columns, which are only those that a plan
// reads. The rest of an object is checked and skipped. A bare record is the value of one column.
func NewJSONDecoder(columns []types.Column, bare bool) Decoder {
	if bare {
		return &bareDecoder{name: columns[0].Name}
	}
	return newObjectDecoder(columns)
}

// NewJSONEncoder returns an encoder of JSON as ksqlDB writes it: timestamps and times in milliseconds,
// with a fraction only if they have microseconds, dates in days since 1970, and bytes in base64.
func NewJSONEncoder(columns []types.Column, bare bool) Encoder {
	if bare {
		return bareEncoder{}
	}
	return newObjectEncoder(columns, types.EpochTimes)
}

// NewJSONLinesEncoder returns an encoder of JSON objects for people and files,
// with timestamps, dates and times in ISO 8601. It writes no newline.
func NewJSONLinesEncoder(columns []types.Column) Encoder {
	return newObjectEncoder(columns, types.ISOTimes)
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
