package format

import (
	"bytes"
	"encoding/base64"
	"strings"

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
}

// NewDelimitedDecoder returns a decoder of records that have all the columns, or all but
// some of the last optional ones. It delivers those at the positions in read.
func NewDelimitedDecoder(delimiter byte, all []types.Column, optional int, read []int) Decoder {
	return &delimitedDecoder{dialect: csvDialect(delimiter), all: all, read: read, least: len(all) - optional}
}

func (d *delimitedDecoder) Decode(record []byte, into []*batch.Vector, row int32) (err error) {
	if d.cells, err = d.dialect.split(d.cells[:0], bytes.TrimRight(record, "\r\n")); err != nil {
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
		cell := d.cells[d.read[i]]
		text := d.dialect.cellText(cell, &v.Arena)
		switch kind := v.Type.Kind; {
		case len(cell) == 0 || text == "" && v.Type.Layout() != types.Strings:
			v.Nulls.Add(row)
		case kind == types.Decimal || (kind == types.Date || kind == types.Time || kind == types.Timestamp) && isNumeral(text):
			err = setNumber(v, row, text)
		default:
			err = setText(v, row, text)
		}
		if err != nil {
			return fieldError(d.all[d.read[i]].Name, cell, v.Type, err)
		}
	}
	return nil
}

// isNumeral reports whether text is digits with perhaps a sign and a fraction.
func isNumeral(text string) bool {
	whole, rest := cutDigits(strings.TrimPrefix(text, "-"))
	_, rest = cutDigits(strings.TrimPrefix(rest, "."))
	return whole != "" && rest == ""
}

type delimitedEncoder struct {
	delimiter byte
	text      []byte
}

// NewDelimitedEncoder returns an encoder of what NewDelimitedDecoder reads.
func NewDelimitedEncoder(delimiter byte) Encoder { return &delimitedEncoder{delimiter: delimiter} }

func (e *delimitedEncoder) Append(dst []byte, from []*batch.Vector, row int32) ([]byte, error) {
	for i, v := range from {
		if i > 0 {
			dst = append(dst, e.delimiter)
		}
		if !v.Nulls.Has(row) {
			dst = e.appendCell(dst, e.textOf(v, row), i == 0)
		}
	}
	return dst, nil
}

func (e *delimitedEncoder) textOf(v *batch.Vector, row int32) string {
	switch v.Type.Kind {
	case types.String:
		return v.Strings[row]
	case types.Bytes:
		e.text = base64.StdEncoding.AppendEncode(e.text[:0], batch.BytesOf(v.Strings[row]))
	case types.Double:
		e.text = types.AppendJavaDouble(e.text[:0], v.Floats[row])
	case types.Interval:
		e.text = types.AppendText(e.text[:0], v.Get(row))
	default:
		e.text = appendValue(e.text[:0], v, row, types.EpochTimes)
	}
	return batch.View(e.text)
}

func (e *delimitedEncoder) appendCell(dst []byte, text string, first bool) []byte {
	if !e.needsQuotes(text, first) {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	for i := range len(text) {
		if dst = append(dst, text[i]); text[i] == '"' {
			dst = append(dst, '"')
		}
	}
	return append(dst, '"')
}

// needsQuotes follows ksqlDB, whose consumers may compare bytes: a record starts with a
// quote unless with a letter or digit, and an empty string after it is written as NULL is.
func (e *delimitedEncoder) needsQuotes(text string, first bool) bool {
	if text == "" {
		return first
	}
	alphanumeric := isDigit(text[0]) || (text[0]|0x20)-'a' < 26
	return first && !alphanumeric || text[0] <= '#' || text[len(text)-1] <= ' ' ||
		strings.IndexByte(text, e.delimiter) >= 0 || strings.ContainsAny(text, "\"\r\n")
}
