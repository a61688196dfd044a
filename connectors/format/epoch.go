package format

import (
	"math"
	"slices"

	"github.com/chronos-sql/chronos/connectors/format/textform"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// A topic's formats count timestamps in milliseconds. For another unit, a decoder is given those
// columns as VARCHAR and an encoder as BIGINT, and the values are converted here.

// TimestampsAs returns the columns with another kind in place of TIMESTAMP.
func TimestampsAs(kind types.Kind, columns []types.Column) []types.Column {
	columns = slices.Clone(columns)
	for i := range columns {
		if columns[i].Type.Kind == types.Timestamp {
			columns[i].Type = types.Of(kind)
		}
	}
	return columns
}

// standIns takes the place of the timestamps among some vectors, for the length of a call.
type standIns struct{ own, mixed []*batch.Vector }

func newStandIns(kind types.Kind, columns []types.Column) standIns {
	s := standIns{own: make([]*batch.Vector, len(columns))}
	for i, c := range columns {
		if c.Type.Kind == types.Timestamp {
			s.own[i] = batch.NewVector(types.Of(kind))
		}
	}
	return s
}

func (s *standIns) among(vectors []*batch.Vector, rows int) []*batch.Vector {
	s.mixed = append(s.mixed[:0], vectors...)
	for i, v := range s.own {
		if v != nil {
			v.Reset(rows)
			s.mixed[i] = v
		}
	}
	return s.mixed
}

type epochDecoder struct {
	standIns
	asText   Decoder
	columns  []types.Column
	spelling spelling
}

// NewEpochDecoder returns a decoder of columns in whose timestamps a number counts the unit. asText reads them as VARCHAR.
func NewEpochDecoder(unit textform.Unit, columns []types.Column, asText Decoder) Decoder {
	d := &epochDecoder{standIns: newStandIns(types.String, columns), asText: asText, columns: columns, spelling: spelling{unit: unit}}
	if groups, ok := asText.(groupDecoder); ok {
		return epochGroups{d, groups}
	}
	return d
}

func (d *epochDecoder) Decode(record []byte, into []*batch.Vector, row int32) error {
	if err := d.asText.Decode(record, d.among(into, int(row)+1), row); err != nil {
		return err
	}
	return d.convert(into, row)
}

// epochGroups is an epochDecoder whose asText takes groups.
type epochGroups struct {
	*epochDecoder
	groups groupDecoder
}

func (d epochGroups) decodeGroup(g *group, records [][]byte, into []*batch.Vector, first int32) int {
	rows := d.groups.decodeGroup(g, records, d.among(into, int(first)+len(records)), first)
	for row := range rows {
		if !g.declined.has(row) && d.convert(into, first+int32(row)) != nil {
			g.declined.add(row)
		}
	}
	return rows
}

// convert sets a row's timestamps from the text in their stand-ins.
func (d *epochDecoder) convert(into []*batch.Vector, row int32) error {
	for i, v := range d.own {
		if v == nil {
			continue
		}
		if v.Nulls.Has(row) || v.Strings[row] == "" {
			into[i].Nulls.Add(row)
			continue
		}
		text, parse := v.Strings[row], types.ParseTimestamp
		if IsNumber(text) {
			parse = d.spelling.epoch
		}
		var err error
		if into[i].Ints[row], err = parse(text); err != nil {
			return fieldError(d.columns[i].Name, batch.BytesOf(text), into[i].Type, err)
		}
	}
	return nil
}

// IsNumber reports whether text is a number, with perhaps a fraction and an exponent.
func IsNumber(text string) bool {
	_, _, err := parseScaled(text, 0, math.MinInt64, math.MaxInt64)
	return err != errNotNumber //nolint:errorlint // It is never wrapped.
}

type epochEncoder struct {
	standIns
	asNumbers Encoder
	unit      textform.Unit
}

// NewEpochEncoder returns an encoder that writes timestamps as whole numbers of the unit. asNumbers takes them as BIGINT.
func NewEpochEncoder(unit textform.Unit, columns []types.Column, asNumbers Encoder) Encoder {
	return &epochEncoder{standIns: newStandIns(types.BigInt, columns), asNumbers: asNumbers, unit: unit}
}

func (e *epochEncoder) Append(dst []byte, from []*batch.Vector, row int32) ([]byte, error) {
	mixed := e.among(from, int(row)+1)
	for i, v := range e.own {
		if v == nil {
			continue
		}
		switch micros := from[i].Ints[row]; {
		case from[i].Nulls.Has(row):
			v.Nulls.Add(row)
		case e.unit != textform.Nanoseconds:
			v.Ints[row] = types.FloorDiv(micros, int64(powersOfTen[unitScales[e.unit]]))
		case max(micros, -micros) > math.MaxInt64/1000:
			return dst, sqlerr.New(sqlerr.DatetimeOverflow, "%s is out of range for EPOCH_UNIT='%s'", from[i].Get(row), e.unit)
		default:
			v.Ints[row] = micros * 1000
		}
	}
	return e.asNumbers.Append(dst, mixed, row)
}
