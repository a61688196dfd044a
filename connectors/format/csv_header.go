package format

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// headerLines is how far down a file its header may be.
const headerLines = 20

// csvDelimiters are in order of preference.
const csvDelimiters = ",;\t|"

// CSVHeader is the line that names a CSV file's columns.
type CSVHeader struct {
	Dialect CSVDialect
	// Start and End are its offsets, with its newline. Above it is a title, or nothing.
	Start, End int
	// Width is how many cells each record has.
	Width int

	columns []types.Column
	// sources holds the cell that each column takes, or -1.
	sources []int
	matches int
}

// FindCSVHeader returns the line and the dialect that name the most columns, from
// the whole lines at the start of a file. Of equals it takes the first.
func FindCSVHeader(text []byte, columns []types.Column) (*CSVHeader, error) {
	best, names := &CSVHeader{}, newNameIndex(columns)
	for _, delimiter := range []byte(csvDelimiters) {
		dialect := CSVDialect{Delimiter: delimiter, Padded: true}
		for start, line := 0, 0; start < len(text) && line < headerLines && best.matches < len(columns); line++ {
			size := dialect.RecordEnd(text[start:]) + 1
			if size == 0 {
				size = cmp.Or(bytes.IndexByte(text[start:], '\n')+1, len(text)-start)
			}
			h := &CSVHeader{Dialect: dialect, Start: start, End: start + size, columns: columns}
			h.match(bytes.TrimRight(text[start:h.End], "\r\n"), &names)
			if h.matches > best.matches || h.matches == best.matches && h.Start < best.Start {
				best = h
			}
			start = h.End
		}
	}
	if best.matches == 0 {
		first, _, _ := bytes.Cut(text, []byte{'\n'})
		return nil, sqlerr.New(sqlerr.UndefinedColumn, "the CSV header names none of the columns: %s", clip(strings.TrimSpace(string(first)))).
			WithHint("One of the first %d lines must hold their names, with commas, semicolons, tabs or | between them.", headerLines)
	}
	return best, nil
}

// match gives each column the cell of exactly its name, else of its name ignoring case and spaces around it.
func (h *CSVHeader) match(line []byte, names *nameIndex) {
	cells, err := h.Dialect.split(nil, line)
	if err != nil {
		return
	}
	h.Width = len(cells)
	h.Dialect.Padded = h.Width > 1 && bytes.Count(line, []byte{h.Dialect.Delimiter, ' '}) >= h.Width-1
	h.sources = slices.Repeat([]int{-1}, len(h.columns))

	var arena batch.Arena
	exact := make([]bool, len(h.columns))
	for at, cell := range cells {
		name := h.Dialect.cellText(cell, &arena)
		found := names.lookup(batch.BytesOf(name))
		if found == nil {
			name = strings.TrimSpace(name)
			found = names.lookup(batch.BytesOf(name))
		}
		for _, column := range found {
			if h.sources[column] < 0 {
				h.matches++
			}
			if same := h.columns[column].Name == name; same || !exact[column] {
				h.sources[column], exact[column] = at, same
			}
		}
	}
}

// Has reports whether the header names the column at a position. One that it lacks is NULL.
func (h *CSVHeader) Has(column int) bool { return h.sources[column] >= 0 }

// NewDecoder returns a decoder of the columns at the positions in read.
func (h *CSVHeader) NewDecoder(read []int) Decoder {
	d := &csvDecoder{dialect: h.Dialect, width: h.Width}
	for _, at := range read {
		d.columns, d.sources = append(d.columns, h.columns[at]), append(d.sources, h.sources[at])
	}
	return d
}
