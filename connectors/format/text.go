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
	marked [256]bool
	forced []bool
	cell   []byte
}

func newTextEncoder(o *textform.Options, columns []types.Column) *textEncoder {
	e := &textEncoder{dialect: dialectOf(o), null: o.Null}
	marked := controls
	if o.CSV {
		marked = "\r\n"
	}
	for _, c := range append([]byte(marked), e.delimiter, e.special()) {
		e.marked[c] = true
	}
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
		line = e.appendCell(line, c.Name, false)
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
		e.cell = types.AppendText(e.cell[:0], v.Get(row))
		dst = e.appendCell(dst, batch.View(e.cell), e.forced[i])
	}
	return dst, nil
}

func (e *textEncoder) appendCell(dst []byte, cell string, forced bool) []byte {
	plain := 0
	for plain < len(cell) && !e.marked[cell[plain]] {
		plain++
	}
	switch {
	case e.quote == 0:
		return e.appendEscaped(append(dst, cell[:plain]...), cell[plain:])
	case forced || plain < len(cell) || cell == e.null || cell == endOfData:
		return e.appendQuoted(dst, cell)
	}
	return append(dst, cell...)
}

func (e *textEncoder) appendEscaped(dst []byte, cell string) []byte {
	for _, c := range batch.BytesOf(cell) {
		if e.marked[c] {
			dst = append(dst, '\\')
			if control := strings.IndexByte(controls, c); control >= 0 {
				c = controlLetters[control]
			}
		}
		dst = append(dst, c)
	}
	return dst
}

func (e *textEncoder) appendQuoted(dst []byte, cell string) []byte {
	dst = append(dst, e.quote)
	for _, c := range batch.BytesOf(cell) {
		if c == e.quote || c == e.escape {
			dst = append(dst, e.escape)
		}
		dst = append(dst, c)
	}
	return append(dst, e.quote)
}
