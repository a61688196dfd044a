package format

import (
	"strings"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

// TextOptions describes the text and CSV forms of PostgreSQL's COPY.
type TextOptions struct {
	CSV       bool
	Delimiter byte
	// Null is how NULL is written.
	Null string
	// Header is true if the first line holds the names of the columns.
	Header bool
}

// DefaultText returns the options of COPY's text form.
func DefaultText() TextOptions { return TextOptions{Delimiter: '\t', Null: `\N`} }

// DefaultCSV returns the options of COPY's CSV form, which has no header.
func DefaultCSV() TextOptions { return TextOptions{CSV: true, Delimiter: ','} }

// endOfData is the line that ends COPY's input.
const endOfData = `\.`

// The control characters that the text form escapes, and the letter for each.
const controls, controlLetters = "\b\f\n\r\t\v", "bfnrtv"

// NewTextEncoder returns an encoder of lines as COPY TO writes them, without the newline.
func NewTextEncoder(o TextOptions) Encoder { return newTextEncoder(o) }

// AppendTextHeader adds the line of column names to dst, without the newline.
func AppendTextHeader(dst []byte, o TextOptions, columns []types.Column) []byte {
	e := newTextEncoder(o)
	for i, c := range columns {
		if i > 0 {
			dst = append(dst, o.Delimiter)
		}
		dst = e.appendCell(dst, c.Name)
	}
	return dst
}

type textEncoder struct {
	TextOptions
	// special marks the bytes that need quotes or an escape.
	special [256]bool
	cell    []byte
}

func newTextEncoder(o TextOptions) *textEncoder {
	e := &textEncoder{TextOptions: o}
	special := controls + `\`
	if o.CSV {
		special = "\"\r\n"
	}
	for _, c := range append([]byte(special), o.Delimiter) {
		e.special[c] = true
	}
	return e
}

func (e *textEncoder) Append(dst []byte, from []*batch.Vector, row int32) ([]byte, error) {
	for i, v := range from {
		if i > 0 {
			dst = append(dst, e.Delimiter)
		}
		if v.Nulls.Has(row) {
			dst = append(dst, e.Null...)
			continue
		}
		e.cell = types.AppendText(e.cell[:0], v.Get(row))
		dst = e.appendCell(dst, batch.View(e.cell))
	}
	return dst, nil
}

func (e *textEncoder) appendCell(dst []byte, cell string) []byte {
	plain := 0
	for plain < len(cell) && !e.special[cell[plain]] {
		plain++
	}
	switch {
	case !e.CSV:
		return e.appendEscaped(append(dst, cell[:plain]...), cell[plain:])
	case plain < len(cell) || cell == e.Null || cell == endOfData:
		return appendQuoted(dst, cell)
	}
	return append(dst, cell...)
}

func (e *textEncoder) appendEscaped(dst []byte, cell string) []byte {
	for _, c := range batch.BytesOf(cell) {
		if e.special[c] {
			dst = append(dst, '\\')
			if control := strings.IndexByte(controls, c); control >= 0 {
				c = controlLetters[control]
			}
		}
		dst = append(dst, c)
	}
	return dst
}

func appendQuoted(dst []byte, cell string) []byte {
	dst = append(dst, '"')
	for _, c := range batch.BytesOf(cell) {
		if c == '"' {
			dst = append(dst, '"')
		}
		dst = append(dst, c)
	}
	return append(dst, '"')
}
