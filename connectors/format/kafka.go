package format

import (
	"encoding/binary"
	"math"
	"unicode/utf8"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// KafkaCodec is one value as Kafka's own serializers write it: big-endian
// numbers, one byte for a boolean, and strings and bytes as they are.
type KafkaCodec struct {
	column types.Column
	// size is the length of every record, or 0 where it varies.
	size int
}

var kafkaSizes = map[types.Kind]int{
	types.Bool: 1, types.Int: 4, types.BigInt: 8, types.Double: 8, types.String: 0, types.Bytes: 0,
}

// NewKafkaCodec returns the decoder and encoder of a column.
func NewKafkaCodec(column types.Column) (*KafkaCodec, error) {
	size, ok := kafkaSizes[column.Type.Kind]
	if !ok {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "the format KAFKA cannot hold column %q of type %s", column.Name, column.Type)
	}
	return &KafkaCodec{column: column, size: size}, nil
}

// Decode implements Decoder.
func (c *KafkaCodec) Decode(record []byte, into []*batch.Vector, row int32) error {
	for _, v := range into {
		if c.size != 0 && len(record) != c.size {
			return c.invalid(record, "it has %d bytes, not %d", len(record), c.size)
		}
		switch c.column.Type.Kind {
		case types.Bool:
			if record[0] > 1 {
				return c.invalid(record, "it is neither 0 nor 1")
			}
			v.Ints[row] = int64(record[0])
		case types.Int:
			v.Ints[row] = int64(int32(binary.BigEndian.Uint32(record)))
		case types.BigInt:
			v.Ints[row] = int64(binary.BigEndian.Uint64(record))
		case types.Double:
			v.Floats[row] = math.Float64frombits(binary.BigEndian.Uint64(record))
		default:
			if c.column.Type.Kind == types.String && !utf8.Valid(record) {
				return c.invalid(record, "it is not valid UTF-8")
			}
			v.Strings[row] = batch.View(record)
		}
	}
	return nil
}

func (c *KafkaCodec) invalid(record []byte, cause string, args ...any) error {
	err := sqlerr.New(sqlerr.InvalidBinary, cause, args...)
	return fieldError(c.column.Name, record, c.column.Type,
		err.WithHint("The KAFKA format is binary. For numbers written as text, use the JSON format."))
}

// Append implements Encoder.
func (c *KafkaCodec) Append(dst []byte, from []*batch.Vector, row int32) ([]byte, error) {
	v := from[0]
	if v.Nulls.Has(row) {
		return dst, nil
	}
	switch c.column.Type.Kind {
	case types.Bool:
		return append(dst, byte(v.Ints[row])), nil
	case types.Int:
		return binary.BigEndian.AppendUint32(dst, uint32(v.Ints[row])), nil
	case types.BigInt:
		return binary.BigEndian.AppendUint64(dst, uint64(v.Ints[row])), nil
	case types.Double:
		return binary.BigEndian.AppendUint64(dst, math.Float64bits(v.Floats[row])), nil
	default:
		return append(dst, v.Strings[row]...), nil
	}
}
