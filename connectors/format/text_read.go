package format

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// textBatchBytes ends a batch early, so that long lines take bounded memory.
const textBatchBytes = 1 << 20

// ReadText returns the rows of COPY FROM's input, which have no event time. Each
// batch is borrowed until the next. It stops at the first error, and at a line
// that holds only `\.`, which may leave some of r unread.
func ReadText(r io.Reader, o TextOptions, columns []types.Column) iter.Seq2[*batch.Batch, error] {
	return func(yield func(*batch.Batch, error) bool) {
		t := textReader{TextOptions: o, columns: columns, in: bufio.NewReaderSize(r, 64<<10)}
		b := batch.New(batch.TypesOf(columns))
		for !t.ended {
			if err := t.fill(b); err != nil {
				yield(nil, err)
				return
			}
			if b.Len > 0 && !yield(b, nil) {
				return
			}
		}
	}
}

type textReader struct {
	TextOptions
	columns []types.Column
	in      *bufio.Reader
	// lines counts those read, which are more than the records if values hold newlines.
	lines int64
	ended bool

	record, cell []byte
}

func (t *textReader) fill(b *batch.Batch) error {
	b.Reset(batch.DefaultRows)
	rows := 0
	for size := 0; rows < batch.DefaultRows && size < textBatchBytes; {
		line := t.lines + 1
		record, err := t.nextRecord()
		if err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
		if t.ended {
			break
		}
		if t.Header && line == 1 {
			continue
		}
		if column, err := t.decode(record, b.Cols, int32(rows)); err != nil {
			return fmt.Errorf("line %d, column %q: %w", line, column, err)
		}
		b.Time[rows] = batch.NoTime
		rows++
		size += len(record)
	}
	b.Len, b.Sel, b.Time = rows, batch.All(rows), b.Time[:rows]
	for _, v := range b.Cols {
		v.Resize(rows)
	}
	return nil
}

// nextRecord reads up to a newline that is neither quoted nor escaped, or sets ended.
func (t *textReader) nextRecord() ([]byte, error) {
	t.record = t.record[:0]
	quoted := false
	for {
		piece, err := t.in.ReadSlice('\n')
		if t.record = append(t.record, piece...); len(t.record) > MaxLineBytes {
			return nil, sqlerr.New(sqlerr.LimitExceeded, "the row is longer than %d MiB", MaxLineBytes>>20)
		}
		if t.CSV && bytes.Count(piece, []byte{'"'})%2 == 1 {
			quoted = !quoted
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case errors.Is(err, io.EOF) && quoted:
			return nil, sqlerr.New(sqlerr.BadCopyFormat, "unterminated CSV quoted field")
		case errors.Is(err, io.EOF):
			t.ended = len(t.record) == 0 || string(t.record) == endOfData
			return t.record, nil
		case err != nil:
			return nil, err
		}
		t.lines++
		record := t.record[:len(t.record)-1]
		if quoted || t.escapesNext(record) {
			continue
		}
		if cut, ok := bytes.CutSuffix(record, []byte{'\r'}); ok && !t.escapesNext(cut) {
			record = cut
		}
		t.ended = string(record) == endOfData
		return record, nil
	}
}

// escapesNext reports whether text ends with a backslash that is not itself escaped.
func (t *textReader) escapesNext(text []byte) bool {
	return !t.CSV && (len(text)-len(bytes.TrimRight(text, `\`)))%2 == 1
}

// decode sets a row, or returns the name of the column at which it failed.
func (t *textReader) decode(record []byte, into []*batch.Vector, row int32) (string, error) {
	at := 0
	for i, v := range into {
		name := t.columns[i].Name
		if at > len(record) {
			return name, sqlerr.New(sqlerr.BadCopyFormat, "missing data")
		}
		cell, size := t.cutCell(record[at:])
		raw := record[at : at+size]
		if at += size + 1; i == len(into)-1 && at <= len(record) {
			return name, sqlerr.New(sqlerr.BadCopyFormat, "extra data after last expected column")
		}
		if string(raw) == t.Null {
			v.Nulls.Add(row)
			continue
		}
		value, err := types.Parse(v.Type, batch.View(cell))
		if err != nil {
			return name, err
		}
		v.Set(row, value)
	}
	return "", nil
}

// cutCell returns the contents of the first cell of text, and how long it is as written.
func (t *textReader) cutCell(text []byte) (cell []byte, size int) {
	special, unwrap := byte('\\'), appendUnescaped
	if t.CSV {
		special, unwrap = '"', appendUnquoted
	}
	for i, c := range text {
		switch c {
		case t.Delimiter:
			return text[:i], i
		case special:
			t.cell, size = unwrap(t.cell[:0], text, t.Delimiter)
			return t.cell, size
		}
	}
	return text, len(text)
}

// appendUnquoted adds the first CSV cell of text to dst. As in PostgreSQL, quotes may open and close anywhere in it.
func appendUnquoted(dst, text []byte, delimiter byte) (_ []byte, size int) {
	quoted := false
	for i, c := range text {
		switch {
		case c == '"':
			if quoted = !quoted; quoted && i > 0 && text[i-1] == '"' {
				dst = append(dst, '"')
			}
		case c == delimiter && !quoted:
			return dst, i
		default:
			dst = append(dst, c)
		}
	}
	return dst, len(text)
}

// appendUnescaped adds the first cell of text, which is in the text form, to dst.
func appendUnescaped(dst, text []byte, delimiter byte) (_ []byte, size int) {
	for size < len(text) && text[size] != delimiter {
		c := text[size]
		if size++; c == '\\' {
			if size == len(text) {
				break
			}
			var used int
			c, used = escapedByte(batch.View(text[size:]))
			size += used
		}
		dst = append(dst, c)
	}
	return dst, size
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
