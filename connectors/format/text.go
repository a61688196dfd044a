package format

import (
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"

	"github.com/chronos-sql/chronos/connectors/format/textform"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// endOfData is the line that ends COPY's input.
const endOfData = `\.`

// The control characters that the text form escapes, and the letter for each.
const controls, controlLetters = "\b\f\n\r\t\v", "bfnrtv"

// NewTextEncoder returns an encoder of lines as COPY TO writes them, without the newline.
// It also returns the header with its newline, if the options ask for one.
func NewTextEncoder(o textform.Options, columns []types.Column) (_ Encoder, header []byte, err error) {
	if err := checkListed(columns, o.ForceQuote...); err != nil {
		return nil, nil, err
	}
	var lines Encoder
	if o.JSON {
		lines = NewJSONLinesEncoder(columns)
	} else {
		cells := newTextEncoder(&o, columns)
		if lines = cells; o.Header == textform.HasHeader {
			header = cells.header(columns)
		}
	}
	if o.Encoding == "" {
		return lines, header, nil
	}
	e := &transcoder{lines: lines, name: o.Encoding, charset: o.Charset().NewEncoder()}
	header, err = e.transcode(nil, header)
	return e, header, err
}

// transcoder writes lines in another encoding than UTF-8.
type transcoder struct {
	lines   Encoder
	name    string
	charset *encoding.Encoder
	line    []byte
}

func (e *transcoder) Append(dst []byte, from []*batch.Vector, row int32) (_ []byte, err error) {
	if e.line, err = e.lines.Append(e.line[:0], from, row); err != nil {
		return dst, err
	}
	return e.transcode(dst, e.line)
}

func (e *transcoder) transcode(dst, line []byte) ([]byte, error) {
	longer, done, err := transform.Append(e.charset, dst, line)
	if err != nil {
		return dst, sqlerr.New(sqlerr.InvalidCharacter, "the encoding %s has no character for the start of %s", e.name, clip(string(line[done:])))
	}
	return longer, nil
}

type textEncoder struct {
	dialect
	null string
	// marked holds the bytes that need quotes or an escape, and forced the columns that always have quotes.
	marked byteSet
	forced []bool
	cell   []byte
}

func newTextEncoder(o *textform.Options, columns []types.Column) *textEncoder {
	e := &textEncoder{dialect: dialectOf(o), null: o.Null}
	marked := controls
	if o.CSV {
		marked = "\r\n"
	}
	e.marked = setOf(marked, e.delimiter, e.special())
	for _, c := range columns {
		e.forced = append(e.forced, listed(o.ForceQuote, c.Name))
	}
	return e
}

func (e *textEncoder) header(columns []types.Column) (line []byte) {
	for i, c := range columns {
		if i > 0 {
			line = append(line, e.delimiter)
		}
		line = e.protect(append(line, c.Name...), len(line), false)
	}
	return append(line, '\n')
}

func (e *textEncoder) Append(dst []byte, from []*batch.Vector, row int32) ([]byte, error) {
	for i, v := range from {
		if i > 0 {
			dst = append(dst, e.delimiter)
		}
		if v.Nulls.Has(row) {
			dst = append(dst, e.null...)
			continue
		}
		start := len(dst)
		switch v.Type.Kind {
		case types.String:
			dst = append(dst, v.Strings[row]...)
		case types.Int, types.BigInt:
			dst = types.AppendWhole(dst, v.Ints[row])
		default:
			dst = types.AppendText(dst, v.Get(row))
		}
		dst = e.protect(dst, start, e.forced[i])
	}
	return dst, nil
}

// protect adds any quotes or escapes that the cell at the end of a line needs.
func (e *textEncoder) protect(line []byte, start int, forced bool) []byte {
	cell := batch.View(line[start:])
	switch marked := e.marked.occursIn(cell); {
	case e.quote != 0 && (forced || marked || cell == e.null || cell == endOfData):
		return e.enquote(line, start)
	case !marked:
		return line
	}
	e.cell = append(e.cell[:0], cell...)
	line = line[:start]
	for _, c := range e.cell {
		if e.marked[c] != 0 {
			line = append(line, '\\')
			if control := strings.IndexByte(controls, c); control >= 0 {
				c = controlLetters[control]
			}
		}
		line = append(line, c)
	}
	return line
}

// enquote puts the cell at the end of a line in quotes. It builds them after the cell, and moves them back.
func (d dialect) enquote(line []byte, start int) []byte {
	end := len(line)
	line = append(line, d.quote)
	for _, c := range line[start:end] {
		if c == d.quote || c == d.escape {
			line = append(line, d.escape)
		}
		line = append(line, c)
	}
	return append(append(line[:start], line[end:]...), d.quote)
}

// byteSet is 1 for each of its members.
type byteSet [256]byte

func setOf(members string, more ...byte) (set byteSet) {
	for _, c := range append(more, members...) {
		set[c] = 1
	}
	return set
}

func (s *byteSet) occursIn(text string) bool {
	var found byte
	for ; len(text) >= 4; text = text[4:] {
		found |= s[text[0]] | s[text[1]] | s[text[2]] | s[text[3]]
	}
	for i := range len(text) {
		found |= s[text[i]]
	}
	return found != 0
}
