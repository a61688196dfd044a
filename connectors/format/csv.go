package format

import (
	"bytes"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

var (
	errOpenQuote  = sqlerr.New(sqlerr.BadCopyFormat, "invalid CSV: a quoted cell is not closed")
	errAfterQuote = sqlerr.New(sqlerr.BadCopyFormat, "invalid CSV: more follows the closing quote of a cell")
)

// CSVDialect is how a file separates its cells.
type CSVDialect struct {
	Delimiter byte
	// Padded is true if spaces after a delimiter are no part of the cell.
	Padded bool
}

// RecordEnd returns the index of the newline that ends the first record of a CSV file, or -1.
// Unlike in COPY, only a quote at the start of a cell opens it, so that a stray one joins no lines.
func (d CSVDialect) RecordEnd(text []byte) int {
	at, end := 0, bytes.IndexByte(text, '\n')
	for end >= 0 {
		quote := bytes.IndexByte(text[at:end], '"')
		if quote < 0 {
			break
		}
		if at += quote; !d.startsCell(text[:at]) {
			at++
			continue
		}
		size := quotedSize(text[at:])
		if size < 0 {
			return -1
		}
		if at += size; at > end {
			if end = bytes.IndexByte(text[at:], '\n'); end >= 0 {
				end += at
			}
		}
	}
	return end
}

// startsCell reports whether a cell starts right after the text.
func (d CSVDialect) startsCell(before []byte) bool {
	if d.Padded {
		before = bytes.TrimRight(before, " ")
	}
	return len(before) == 0 || before[len(before)-1] == d.Delimiter
}

// IsEmpty reports whether a record is only delimiters, as a spreadsheet saves an empty row.
func (d CSVDialect) IsEmpty(record []byte) bool {
	for _, c := range record {
		if c != d.Delimiter && (c != ' ' || !d.Padded) {
			return false
		}
	}
	return true
}

// quotedSize returns the length of the quoted cell that starts text, or -1 if it is not closed.
func quotedSize(text []byte) int {
	for at := 1; ; at++ {
		quote := bytes.IndexByte(text[at:], '"')
		if quote < 0 {
			return -1
		}
		if at += quote + 1; at == len(text) || text[at] != '"' {
			return at
		}
	}
}

// csvDecoder reads the records of one CSV file, as RFC 4180 has them. An empty
// cell is NULL, and so is "" in a column that is not VARCHAR or BYTES.
type csvDecoder struct {
	dialect CSVDialect
	columns []types.Column
	// sources holds the cell that each column takes, or -1.
	sources []int
	width   int
	cells   [][]byte
}

func (d *csvDecoder) Decode(record []byte, into []*batch.Vector, row int32) (err error) {
	if d.cells, err = d.dialect.split(d.cells[:0], record); err != nil {
		return err
	}
	if len(d.cells) != d.width {
		return sqlerr.New(sqlerr.BadCopyFormat, "invalid CSV: the record has %d cells and the header has %d", len(d.cells), d.width)
	}
	for i, v := range into {
		var cell []byte
		if d.sources[i] >= 0 {
			cell = d.cells[d.sources[i]]
		}
		text := d.dialect.cellText(cell, &v.Arena)
		if len(cell) == 0 || text == "" && v.Type.Layout() != types.Strings {
			v.Nulls.Add(row)
			continue
		}
		value, err := types.Parse(v.Type, text)
		if kind := v.Type.Kind; err == nil {
			v.Set(row, value)
		} else if kind == types.Int || kind == types.BigInt {
			err = setNumber(v, row, text) // Spreadsheets write 1.0 for 1.
		}
		if err != nil {
			return withCellHint(fieldError(d.columns[i].Name, cell, v.Type, err), v.Type)
		}
	}
	return nil
}

func withCellHint(cause error, t types.Type) error {
	err := sqlerr.From(cause)
	isNumber := t.Kind == types.Int || t.Kind == types.BigInt || t.Kind == types.Double || t.Kind == types.Decimal
	if isNumber && err.Code == sqlerr.InvalidText && err.Hint == "" {
		return err.WithHint("Write a number like -1234.5, with no unit or thousands separator, and leave the cell empty for NULL.")
	}
	return err
}

// split adds the cells of a record, with their quotes.
func (d CSVDialect) split(cells [][]byte, record []byte) ([][]byte, error) {
	for {
		if d.Padded {
			record = bytes.TrimLeft(record, " ")
		}
		var size int
		if len(record) > 0 && record[0] == '"' {
			if size = quotedSize(record); size < 0 {
				return cells, errOpenQuote
			}
		} else if size = bytes.IndexByte(record, d.Delimiter); size < 0 {
			size = len(record)
		}
		if cells = append(cells, record[:size]); size == len(record) {
			return cells, nil
		}
		if record[size] != d.Delimiter {
			return cells, errAfterQuote
		}
		record = record[size+1:]
	}
}

// cellText returns a cell without its quotes.
func (d CSVDialect) cellText(cell []byte, arena *batch.Arena) string {
	if len(cell) == 0 || cell[0] != '"' {
		return batch.View(cell)
	}
	text, _ := appendUnquoted(arena.Alloc(len(cell))[:0], cell, d.Delimiter)
	return batch.View(text)
}
