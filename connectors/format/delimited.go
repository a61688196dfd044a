package format

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/connectors/format/internal/bind"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// delimitedDecoder reads ksqlDB's DELIMITED: a line of CSV with a cell for each column, in order.
// An empty cell is NULL. Bytes are in base64, and times are numbers as in JSON, or else text.
type delimitedDecoder struct {
	dialect dialect
	all     []types.Column
	read    []int
	least   int
	cells   [][]byte
	grid    cellGrid
	// lines holds a group's records without their line breaks.
	lines [][]byte
}

// NewDelimitedDecoder returns a decoder of records that have all the columns, or all but
// some of the last optional ones. It delivers those at the positions in read.
func NewDelimitedDecoder(delimiter byte, all []types.Column, optional int, read []int) Decoder {
	d := &delimitedDecoder{dialect: csvDialect(delimiter), all: all, read: read, least: len(all) - optional}
	d.grid = cellGrid{dialect: d.dialect, vectors: slices.Repeat([]int{skipField}, len(all)), kinds: make([]types.Kind, len(all)), set: d.set}
	for vector, at := range read {
		d.grid.vectors[at], d.grid.kinds[at] = vector, all[at].Type.Kind
	}
	return d
}

func withoutBreak(record []byte) []byte {
	for len(record) > 0 && (record[len(record)-1] == '\n' || record[len(record)-1] == '\r') {
		record = record[:len(record)-1]
	}
	return record
}

func (d *delimitedDecoder) decodeGroup(g *group, records [][]byte, into []*batch.Vector, first int32) int {
	d.lines = d.lines[:0]
	for size := 0; (size < groupBytes || len(d.lines) < stepRows) && len(d.lines) < len(records); size += len(d.lines[len(d.lines)-1]) {
		d.lines = append(d.lines, withoutBreak(records[len(d.lines)]))
	}
	defer clear(d.lines)
	return d.grid.decodeGroup(g, d.lines, into, first)
}

func (d *delimitedDecoder) Decode(record []byte, into []*batch.Vector, row int32) (err error) {
	if d.cells, err = d.dialect.split(d.cells[:0], withoutBreak(record)); err != nil {
		return err
	}
	for len(d.cells) >= d.least && len(d.cells) < len(d.all) {
		d.cells = append(d.cells, nil)
	}
	if len(d.cells) != len(d.all) {
		return sqlerr.New(sqlerr.BadCopyFormat, "the record has %d delimited fields, not %d", len(d.cells), len(d.all)).
			WithHint("Declare a column for each field, and set VALUE_DELIMITER or KEY_DELIMITER if it is not a comma.")
	}
	for i, v := range into {
		at := d.read[i]
		if err := d.set(at, v, row, d.cells[at]); err != nil {
			return fieldError(d.all[at].Name, d.cells[at], v.Type, err)
		}
	}
	return nil
}

func (d *delimitedDecoder) set(_ int, v *batch.Vector, row int32, cell []byte) error {
	text := d.dialect.cellText(cell, &v.Arena)
	switch {
	case len(cell) == 0 || text == "" && v.Type.Layout() != types.Strings:
		v.Nulls.Add(row)
		return nil
	case v.Type.Kind == types.Decimal || bind.IsTemporal(v.Type) && isNumeral(text):
		return setNumber(v, row, text)
	}
	return setText(v, row, text)
}

// isNumeral reports whether text is digits with perhaps a sign and a fraction.
func isNumeral(text string) bool {
	whole, rest := cutDigits(strings.TrimPrefix(text, "-"))
	_, rest = cutDigits(strings.TrimPrefix(rest, "."))
	return whole != "" && rest == ""
}

type delimitedEncoder struct {
	dialect
	marked byteSet
	// inNumbers is true if the delimiter can be part of a number or a boolean.
	inNumbers bool
}

// NewDelimitedEncoder returns an encoder of what NewDelimitedDecoder reads.
func NewDelimitedEncoder(delimiter byte) Encoder {
	return &delimitedEncoder{
		dialect: csvDialect(delimiter), marked: setOf("\"\r\n", delimiter),
		inNumbers: isAlphanumeric(delimiter) || delimiter == '.' || delimiter == '-',
	}
}

func (e *delimitedEncoder) Append(dst []byte, from []*batch.Vector, row int32) ([]byte, error) {
	for i, v := range from {
		if i > 0 {
			dst = append(dst, e.delimiter)
		}
		if v.Nulls.Has(row) {
			continue
		}
		start, isText := len(dst), true
		switch v.Type.Kind {
		case types.String:
			dst = append(dst, v.Strings[row]...)
		case types.Bytes:
			dst = base64.StdEncoding.AppendEncode(dst, batch.BytesOf(v.Strings[row]))
		case types.Interval:
			dst = types.AppendText(dst, v.Get(row))
		case types.Double:
			dst, isText = types.AppendJavaDouble(dst, v.Floats[row]), false
		default:
			dst, isText = AppendJSONValue(dst, v, row, types.EpochTimes), v.Type.Nested()
		}
		if (isText || e.inNumbers || i == 0) && e.needsQuotes(batch.View(dst[start:]), i == 0) {
			dst = e.enquote(dst, start)
		}
	}
	return dst, nil
}

func isAlphanumeric(c byte) bool { return isDigit(c) || (c|0x20)-'a' < 26 }

// needsQuotes follows ksqlDB, whose consumers may compare bytes: a record starts with a
// quote unless with a letter or digit, and an empty string after it is written as NULL is.
func (e *delimitedEncoder) needsQuotes(text string, first bool) bool {
	if text == "" {
		return first
	}
	return first && !isAlphanumeric(text[0]) || text[0] <= '#' || text[len(text)-1] <= ' ' || e.marked.occursIn(text)
}
