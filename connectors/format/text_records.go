package format

import (
	"bytes"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// Records is consecutive records of a text, which they point into.
type Records struct {
	Text [][]byte
	// Lines holds the number of the line that each starts on.
	Lines []int64
	// Line counts the lines before the next record.
	Line    int64
	Notices []Notice
	// stopped is true after the line that ends COPY's input.
	stopped bool
}

// Reset empties the list, for records that follow some lines.
func (r *Records) Reset(line int64) { *r = Records{Text: r.Text[:0], Lines: r.Lines[:0], Line: line} }

func isBlank(text []byte) bool {
	return (len(text) == 0 || text[0] <= ' ') && len(bytes.TrimLeft(text, " \t\r\n")) == 0
}

// Cut adds the records that start text until r has most, and returns how much it has used.
// It leaves a record that has yet to end, unless last says that nothing follows the text.
func (s *Shape) Cut(r *Records, text []byte, last bool, most int) (used int) {
	if s.spread {
		return cutObjects(r, text, last, most)
	}
	// Up to plain, every newline ends a record.
	plain := len(text)
	if !s.options.JSON {
		plain = s.dialect.plainSize(text)
	}
	for used < len(text) && len(r.Text) < most {
		var record []byte
		var size int
		rest, lines := text[used:], 1
		if record, size = cutLine(rest, bytes.IndexByte(rest, '\n'), last); used+size > plain {
			record, size = s.dialect.cutRecord(rest, last)
			lines += bytes.Count(record, newline)
			plain = used + size + s.dialect.plainSize(rest[size:])
		}
		if size == 0 {
			break
		}
		if r.stopped = s.Copy && string(record) == endOfData; r.stopped {
			return used + size
		}
		if len(record) > 0 && record[0] > ' ' && record[0] != s.dialect.delimiter || !s.skips(r, record) {
			r.Text, r.Lines = append(r.Text, record), append(r.Lines, r.Line+1)
		}
		used, r.Line = used+size, r.Line+int64(lines)
	}
	return used
}

// plainSize returns how much text precedes the first special byte.
func (d dialect) plainSize(text []byte) int {
	before, _, _ := bytes.Cut(text, []byte{d.special()})
	return len(before)
}

// skips reports whether a record is no row. With one column a blank line is one, and
// so is a line of delimiters unless a header suggests that a spreadsheet saved it.
func (s *Shape) skips(r *Records, record []byte) bool {
	switch o := &s.options; {
	case o.JSON:
		return isBlank(record)
	case s.width == 1:
		return false
	case bytes.IndexByte(record, s.dialect.delimiter) < 0:
		return isBlank(record)
	case !o.CSV || o.KeepEmptyRows || s.Copy && !s.headed || !s.dialect.isEmpty(record):
		return false
	}
	if r.Notices == nil {
		r.Notices = []Notice{{"empty", sqlerr.New(sqlerr.Success, "line %d of %s has only empty cells, and such lines are skipped", r.Line+1, s.Name).
			WithHint("Set KEEP_EMPTY_ROWS=true to read them as rows of NULL.")}}
	}
	return true
}

// cutLine returns what is before the newline at end, and its size with that. The size is 0 if the newline is yet to come.
func cutLine(text []byte, end int, last bool) (line []byte, size int) {
	if size = end + 1; end < 0 {
		if !last {
			return nil, 0
		}
		end, size = len(text), len(text)
	}
	if end > 0 && text[end-1] == '\r' {
		end--
	}
	return text[:end], size
}

// cutRecord is cutLine for the first record. A quote that is never closed spoils only its own line.
func (d dialect) cutRecord(text []byte, last bool) (record []byte, size int) {
	end := d.recordEnd(text)
	if end < 0 && last {
		if _, err := d.split(nil, text); err != nil {
			end = bytes.IndexByte(text, '\n')
		}
	}
	if record, size = cutLine(text, end, last); len(record) < size && d.escapesNext(record) {
		record = text[:len(record)+1]
	}
	return record, size
}

// cutObjects is Cut for JSON objects that are in an array, or span lines.
func cutObjects(r *Records, text []byte, last bool, most int) (used int) {
	for used < len(text) && len(r.Text) < most {
		rest := text[used:]
		size := len(rest) - len(bytes.TrimLeft(rest, "[], \t\r\n"))
		if size == 0 {
			if size = valueSize(rest); size == 0 && !last {
				break
			} else if size == 0 {
				size = len(rest)
			}
			r.Text, r.Lines = append(r.Text, rest[:size]), append(r.Lines, r.Line+1)
		}
		used, r.Line = used+size, r.Line+int64(bytes.Count(rest[:size], newline))
	}
	return used
}

// valueSize returns the length of what should be a JSON object, or 0 if it has yet to end.
func valueSize(text []byte) int {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\n' && depth == 0, c == ',' && depth == 0 && !quoted:
			return i
		case c == '"' || c == '\n' && quoted:
			quoted = !quoted
		case quoted:
			if c == '\\' {
				i++
			}
		case c == '{':
			depth++
		case c == '}':
			if depth--; depth <= 0 {
				return i + 1
			}
		}
	}
	return 0
}
