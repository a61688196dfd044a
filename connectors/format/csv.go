package format

import (
	"bytes"
	"slices"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

var (
	errOpenQuote  = sqlerr.New(sqlerr.BadCopyFormat, "invalid CSV: a quoted cell is not closed")
	errAfterQuote = sqlerr.New(sqlerr.BadCopyFormat, "invalid CSV: more follows the closing quote of a cell")
)

// CSVRecordEnd returns the index of the newline that ends the first record of a CSV file, or -1.
// Unlike in COPY, only a quote at the start of a cell opens it, so that a stray one joins no lines.
func CSVRecordEnd(text []byte) int {
	at, end := 0, bytes.IndexByte(text, '\n')
	for end >= 0 {
		quote := bytes.IndexByte(text[at:end], '"')
		if quote < 0 {
			break
		}
		if at += quote; at > 0 && text[at-1] != ',' {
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

// CSVDecoder reads the records of one CSV file, as RFC 4180 has them. An empty
// cell is NULL, and so is "" in a column that is not VARCHAR or BYTES.
type CSVDecoder struct {
	columns []types.Column
	// sources holds the cell that each column takes, or -1.
	sources []int
	width   int
	cells   [][]byte
}

// NewCSVDecoder returns a decoder of the columns at the positions in read. A column
// takes the cell under exactly its name, else under its name ignoring case, else NULL.
func NewCSVDecoder(header []byte, all []types.Column, read []int) (*CSVDecoder, error) {
	d := &CSVDecoder{}
	if err := d.split(header); err != nil {
		return nil, err
	}
	d.width = len(d.cells)

	var arena batch.Arena
	names, sources, exact := newNameIndex(all), slices.Repeat([]int{-1}, len(all)), make([]bool, len(all))
	for at, cell := range d.cells {
		name := cellText(cell, &arena)
		for _, column := range names.lookup(batch.BytesOf(name)) {
			if same := all[column].Name == name; same || !exact[column] {
				sources[column], exact[column] = at, same
			}
		}
	}
	if slices.Max(sources) < 0 {
		return nil, sqlerr.New(sqlerr.UndefinedColumn, "the CSV header names none of the columns: %s", clip(string(header))).
			WithHint("The first line must hold the names of the columns, with commas between them.")
	}
	for _, at := range read {
		d.columns, d.sources = append(d.columns, all[at]), append(d.sources, sources[at])
	}
	return d, nil
}

// Width returns how many cells each record has.
func (d *CSVDecoder) Width() int { return d.width }

// Decode implements Decoder.
func (d *CSVDecoder) Decode(record []byte, into []*batch.Vector, row int32) error {
	if err := d.split(record); err != nil {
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
		text := cellText(cell, &v.Arena)
		if len(cell) == 0 || text == "" && v.Type.Layout() != types.Strings {
			v.Nulls.Add(row)
			continue
		}
		value, err := types.Parse(v.Type, text)
		if err != nil {
			return fieldError(d.columns[i].Name, cell, v.Type, err)
		}
		v.Set(row, value)
	}
	return nil
}

// split sets cells to those of a record, with their quotes.
func (d *CSVDecoder) split(record []byte) error {
	for d.cells = d.cells[:0]; ; {
		var size int
		if len(record) > 0 && record[0] == '"' {
			if size = quotedSize(record); size < 0 {
				return errOpenQuote
			}
		} else if size = bytes.IndexByte(record, ','); size < 0 {
			size = len(record)
		}
		if d.cells = append(d.cells, record[:size]); size == len(record) {
			return nil
		}
		if record[size] != ',' {
			return errAfterQuote
		}
		record = record[size+1:]
	}
}

// cellText returns a cell without its quotes.
func cellText(cell []byte, arena *batch.Arena) string {
	if len(cell) == 0 || cell[0] != '"' {
		return batch.View(cell)
	}
	text, _ := appendUnquoted(arena.Alloc(len(cell))[:0], cell, ',')
	return batch.View(text)
}
