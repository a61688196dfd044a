package protobuf

import (
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/chronos-sql/chronos/connectors/format/internal/bind"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

// parts are the fields, numbered from 1, of a message that stands for a TIMESTAMP
// (seconds, nanos), a DATE (year, month, day) or a TIME (hours, minutes, seconds, nanos).
type parts [4]int64

const nanosPerMicro, nanosPerSecond = 1000, 1_000_000_000

// read sets the parts that a message has, and reports whether it has nothing else.
func (p *parts) read(b []byte) bool {
	for at := 0; at < len(b); {
		var n uint64
		tag := b[at]
		if n, at = bind.Varint(b, at+1); at < 0 || protowire.Type(tag&7) != protowire.VarintType || int(tag>>3-1) >= len(p) {
			return false
		}
		p[tag>>3-1] = int64(n)
	}
	return true
}

func split(kind types.Kind, value int64) parts {
	switch kind {
	case types.Timestamp:
		seconds := types.FloorDiv(value, types.Second)
		return parts{seconds, (value - seconds*types.Second) * nanosPerMicro}
	case types.Date:
		year, month, day := time.UnixMicro(value * types.Day).UTC().Date()
		return parts{int64(year), int64(month), int64(day)}
	}
	return parts{value / types.Hour, value / types.Minute % 60, value / types.Second % 60, value % types.Second * nanosPerMicro}
}

// join inverts split, if the parts are in range.
func (p *parts) join(kind types.Kind) (value int64, ok bool) {
	within := func(i int, least, most int64) bool { return least <= p[i] && p[i] <= most }
	switch kind {
	case types.Timestamp:
		// Some writers give negative nanos before 1970.
		value = p[0]*types.Second + types.FloorDiv(p[1], nanosPerMicro)
		return value, within(0, types.MinTimestamp/types.Second, types.MaxTimestamp/types.Second) &&
			within(1, 1-nanosPerSecond, nanosPerSecond-1) && value >= types.MinTimestamp
	case types.Date:
		date := time.Date(int(p[0]), time.Month(p[1]), int(p[2]), 0, 0, 0, 0, time.UTC)
		return date.UnixMicro() / types.Day, within(0, 1, 9999) && within(1, 1, 12) && int64(date.Day()) == p[2]
	}
	value = p[0]*types.Hour + p[1]*types.Minute + p[2]*types.Second + p[3]/nanosPerMicro
	return value, within(0, 0, 24) && within(1, 0, 59) && within(2, 0, 60) && within(3, 0, nanosPerSecond-1) && value <= types.Day
}

// The fields of confluent.type.Decimal.
const decimalDigits, decimalPrecision, decimalScale = 1, 2, 3

// wellKnownReader returns the reader of the message that stands for a kind.
func wellKnownReader(kind types.Kind) reader {
	if kind == types.Decimal {
		var s scanner
		digits, scale := s.want(decimalDigits, protowire.BytesType, "value"), s.want(decimalScale, protowire.VarintType, "scale")
		return func(r raw, v *batch.Vector, row int32) (err error) {
			if err = s.scan(r.bytes); err == nil {
				v.Decimals[row], err = bind.ReadDecimal(digits.value().bytes, int(int32(scale.value().number)), v.Type)
			}
			return err
		}
	}
	return func(r raw, v *batch.Vector, row int32) error {
		var p parts
		if !p.read(r.bytes) {
			return errMalformed
		}
		var ok bool
		if v.Ints[row], ok = p.join(kind); !ok {
			return bind.ErrOutOfRange
		}
		return nil
	}
}

// wellKnownWriter returns the writer of the fields of the message that stands for a type.
func wellKnownWriter(t types.Type) bind.Writer {
	if t.Kind == types.Decimal {
		return func(dst []byte, v *batch.Vector, row int32) ([]byte, error) {
			var room [16]byte
			dst = protowire.AppendTag(dst, decimalDigits, protowire.BytesType)
			dst = protowire.AppendBytes(dst, bind.DecimalBytes(&room, v.Decimals[row]))
			return appendPart(appendPart(dst, decimalPrecision, int64(t.Precision)), decimalScale, int64(t.Scale)), nil
		}
	}
	return func(dst []byte, v *batch.Vector, row int32) ([]byte, error) {
		for i, part := range split(t.Kind, v.Ints[row]) {
			dst = appendPart(dst, protowire.Number(i+1), part)
		}
		return dst, nil
	}
}

func appendPart(dst []byte, number protowire.Number, part int64) []byte {
	if part == 0 {
		return dst
	}
	return protowire.AppendVarint(append(dst, byte(protowire.EncodeTag(number, protowire.VarintType))), uint64(part))
}
