package format

import (
	"bytes"
	"cmp"
	"strconv"
	"strings"

	"github.com/chronos-sql/chronos/connectors/format/textform"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

var (
	errOpenQuote  = sqlerr.New(sqlerr.BadCopyFormat, "unterminated CSV quoted field: its quote is not closed")
	errAfterQuote = sqlerr.New(sqlerr.BadCopyFormat, "invalid CSV: more follows the closing quote of a cell").
			WithHint(`Double a quote inside a cell. If a backslash marks it, set ESCAPE='\'.`)
)

// dialect is how text falls into records and cells: as CSV or, with no quote, in COPY's text format.
type dialect struct {
	delimiter, quote, escape byte
	// padded is true if spaces before a cell are no part of it.
	padded bool
	// postgres lets a quote open anywhere. Otherwise only one that starts a cell does, so that a stray one joins no lines.
	postgres bool
}

func csvDialect(delimiter byte) dialect {
	return dialect{delimiter: delimiter, quote: '"', escape: '"'}
}

func dialectOf(o *textform.Options) dialect {
	if !o.CSV {
		return dialect{delimiter: o.Delimiter, escape: '\\'}
	}
	return dialect{delimiter: cmp.Or(o.Delimiter, ','), quote: cmp.Or(o.Quote, '"'), escape: cmp.Or(o.Escape, o.Quote, '"')}
}

// special returns the byte without which delimiters and newlines all mean what they seem to.
func (d dialect) special() byte { return cmp.Or(d.quote, d.escape) }

// recordEnd returns the index of the newline that ends the first record, or -1.
func (d dialect) recordEnd(text []byte) int {
	at, end := 0, bytes.IndexByte(text, '\n')
	for end >= 0 {
		special := bytes.IndexByte(text[at:end], d.special())
		if special < 0 {
			break
		}
		size := 1
		if at += special; d.quote == 0 {
			size = 2
		} else if d.postgres || d.startsCell(text[:at]) {
			size = d.quotedSize(text[at:])
		}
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
func (d dialect) startsCell(before []byte) bool {
	if d.padded {
		before = bytes.TrimRight(before, " ")
	}
	return len(before) == 0 || before[len(before)-1] == d.delimiter
}

// escapesNext reports whether text, in the text format, ends with a backslash that is not itself escaped.
func (d dialect) escapesNext(text []byte) bool {
	return d.quote == 0 && (len(text)-len(bytes.TrimRight(text, `\`)))%2 == 1
}

// isEmpty reports whether a record is only delimiters, as a spreadsheet saves an empty row.
func (d dialect) isEmpty(record []byte) bool {
	for _, c := range record {
		if c != d.delimiter && c != ' ' {
			return false
		}
	}
	return true
}

// escapes reports whether quoted text starts with an escape and the byte that it stands for.
func (d dialect) escapes(text []byte) bool {
	return len(text) > 1 && text[0] == d.escape && (text[1] == d.quote || text[1] == d.escape)
}

// quotedSize returns the length of the quotation that starts text, or -1 if it is not closed.
func (d dialect) quotedSize(text []byte) int {
	for at := 1; at < len(text); at++ {
		if d.escape == d.quote {
			plain := bytes.IndexByte(text[at:], d.quote)
			if at += plain; plain < 0 {
				break
			}
		}
		if d.escapes(text[at:]) {
			at++
		} else if text[at] == d.quote {
			return at + 1
		}
	}
	return -1
}

// cut returns the first cell of a record as it is written, and how far off the delimiter or the end is.
func (d dialect) cut(record []byte) (cell []byte, size int, err error) {
	start := 0
	for d.padded && start < len(record) && record[start] == ' ' {
		start++
	}
	for size = start; size < len(record) && record[size] != d.delimiter; {
		switch {
		case record[size] != d.special():
			size++
		case d.quote == 0:
			size = min(size+2, len(record))
		case size > start && !d.postgres:
			size++
		default:
			quoted := d.quotedSize(record[size:])
			if quoted < 0 {
				return nil, 0, errOpenQuote
			}
			if size += quoted; !d.postgres && size < len(record) && record[size] != d.delimiter {
				spaces, _, _ := bytes.Cut(record[size:], []byte{d.delimiter})
				if !d.isEmpty(spaces) {
					return nil, 0, errAfterQuote
				}
				return record[start:size], size + len(spaces), nil
			}
		}
	}
	return record[start:size], size, nil
}

// split adds the cells of a record, as they are written.
func (d dialect) split(cells [][]byte, record []byte) ([][]byte, error) {
	for {
		cell, size, err := d.cut(record)
		if err != nil {
			return cells, err
		}
		if cells = append(cells, cell); size == len(record) {
			return cells, nil
		}
		record = record[size+1:]
	}
}

// cellText returns what a cell says, without its quotes and escapes.
func (d dialect) cellText(cell []byte, arena *batch.Arena) string {
	switch first := bytes.IndexByte(cell, d.special()); {
	case first < 0 || first > 0 && d.quote != 0 && !d.postgres:
		return batch.View(cell)
	case d.quote == 0:
		return batch.View(appendUnescaped(arena.Alloc(len(cell))[:0], cell))
	case first == 0 && d.escape == d.quote && bytes.IndexByte(cell[1:], d.quote) == len(cell)-2:
		return batch.View(cell[1 : len(cell)-1])
	}
	text, quoted := arena.Alloc(len(cell))[:0], false
	for i := 0; i < len(cell); i++ {
		if quoted && d.escapes(cell[i:]) {
			i++
		} else if cell[i] == d.quote {
			quoted = !quoted
			continue
		}
		text = append(text, cell[i])
	}
	return batch.View(text)
}

// appendUnescaped adds a cell of the text format to dst.
func appendUnescaped(dst, cell []byte) []byte {
	for i := 0; i < len(cell); {
		c := cell[i]
		if i++; c == '\\' {
			if i == len(cell) {
				break
			}
			var size int
			c, size = escapedByte(batch.View(cell[i:]))
			i += size
		}
		dst = append(dst, c)
	}
	return dst
}

// escapedByte reads what follows a backslash: up to three octal digits, x and up
// to two hexadecimal ones, a control character's letter, or a byte that stands for itself.
func escapedByte(text string) (c byte, size int) {
	base, alphabet, skip := 8, "01234567", 0
	if text[0] == 'x' {
		base, alphabet, skip = 16, "0123456789abcdefABCDEF", 1
	}
	size = skip
	for size < min(3, len(text)) && strings.IndexByte(alphabet, text[size]) >= 0 {
		size++
	}
	if size > skip {
		code, _ := strconv.ParseUint(text[skip:size], base, 16) // Every digit is in the alphabet.
		return byte(code), size
	}
	if control := strings.IndexByte(controlLetters, text[0]); control >= 0 {
		return controls[control], 1
	}
	return text[0], 1
}
