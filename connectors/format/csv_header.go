package format

import (
	"bytes"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/connectors/format/textform"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// headerLines is how far down a text its header may be.
const headerLines = 20

// csvDelimiters are in order of preference.
const csvDelimiters = ",;\t|"

// row is one of the first records of a text, as some dialect reads it.
type row struct {
	dialect    dialect
	start, end int
	// cells is nil if the record is malformed.
	cells []string
	// sources holds the cell that names each column, or -1, and matches counts the former.
	sources []int
	matches int
}

// firstRows yields the records that a header may be among.
func firstRows(d dialect, text []byte) func(func(*row) bool) {
	return func(yield func(*row) bool) {
		var arena batch.Arena
		for start, n := 0, 0; start < len(text) && n < headerLines; n++ {
			record, size := d.cutRecord(text[start:], true)
			r := &row{dialect: d, start: start, end: start + size}
			if cells, err := d.split(nil, record); err == nil {
				for _, cell := range cells {
					r.cells = append(r.cells, d.cellText(cell, &arena))
				}
			}
			if start += size; !yield(r) {
				return
			}
		}
	}
}

// wordBreaks lets "Order ID" name the column order_id.
var wordBreaks = strings.NewReplacer(" ", "_", "-", "_", "\u00a0", "_")

// nameForms are tried in turn, so that a column takes the cell that is most like its name.
var nameForms = []func(string) string{
	func(name string) string { return name },
	func(name string) string { return strings.ToLower(strings.TrimSpace(name)) },
	func(name string) string { return wordBreaks.Replace(strings.ToLower(strings.TrimSpace(name))) },
}

// match finds the columns' names among the cells.
func (r *row) match(columns []types.Column) {
	r.sources = slices.Repeat([]int{-1}, len(columns))
	taken := make([]bool, len(r.cells))
	for i, c := range columns[:min(len(columns), len(r.cells))] {
		if r.cells[i] == c.Name {
			r.sources[i], taken[i] = i, true
			r.matches++
		}
	}
	for _, form := range nameForms {
		if r.matches == len(columns) {
			break
		}
		places := make(map[string]int, len(r.cells))
		for at, cell := range slices.Backward(r.cells) {
			if !taken[at] {
				places[form(cell)] = at
			}
		}
		for i, c := range columns {
			if at, found := places[form(c.Name)]; found && r.sources[i] < 0 && !taken[at] {
				r.sources[i], taken[at] = at, true
				r.matches++
			}
		}
	}
}

// dialects returns those that the text may be in, the likeliest first.
func (s *Shape) dialects() []dialect {
	if s.options.Delimiter != 0 {
		return []dialect{s.dialect}
	}
	var all []dialect
	for _, delimiter := range []byte(csvDelimiters) {
		if d := s.dialect; delimiter != d.quote {
			d.delimiter = delimiter
			all = append(all, d)
		}
	}
	return all
}

// findHeader returns the record that names the most columns. Of equals it takes the first.
func (s *Shape) findHeader(text []byte) *row {
	best := &row{}
	for _, d := range s.dialects() {
		d.padded, d.postgres = d.quote != 0 && d.delimiter != ' ', false
		for r := range firstRows(d, text) {
			if r.match(s.columns); r.matches > best.matches || r.matches == best.matches && r.start < best.start {
				best = r
			}
			if best.matches == len(s.columns) {
				return best
			}
		}
	}
	return best
}

// findFullRow returns the first record past some that has a cell for each column. It looks
// no further than one that is not blank, and returns nil if no dialect makes that one full.
func (s *Shape) findFullRow(text []byte, past int) *row {
	for _, d := range s.dialects() {
		n := 0
		for r := range firstRows(d, text) {
			if n++; n <= past {
				continue
			}
			if len(r.cells) == len(s.columns) {
				return r
			}
			if !isBlank(text[r.start:r.end]) {
				break
			}
		}
	}
	return nil
}

// findCells settles the dialect and where each column's cell is, from the whole lines
// at the start of a text. It returns how much of them comes before the first record.
func (s *Shape) findCells(text []byte) (int, error) {
	o := &s.options
	if o.Header == textform.NoHeader {
		return s.byPosition(text, 0), nil
	}
	header := s.findHeader(text)
	whole := header.matches == len(s.columns)
	// PostgreSQL would load a line of names into columns that are all text, and so must COPY.
	namesAreValues := s.Copy && !slices.ContainsFunc(s.columns, func(c types.Column) bool { return c.Type.Layout() != types.Strings })
	switch {
	case o.Header == textform.MatchHeader:
		if !whole || len(header.cells) != len(s.columns) || !slices.IsSorted(header.sources) {
			return 0, s.headerError(text, "HEADER is match, and the header does not name exactly the columns in their order").
				WithHint("The columns are %s.", strings.Join(namesOf(s.columns), ", "))
		}
	case !s.Copy:
		if header.matches == 0 {
			return 0, s.headerError(text, "the CSV header names none of the columns").
				WithHint("One of the first %d lines must hold their names. Set HEADER=false if there is no such line, "+
					"SKIP_ROWS if it is further down, or DELIMITER if that is not a comma, semicolon, tab or |.", headerLines)
		}
	case o.Header == "":
		if !whole || namesAreValues || header.start > 0 && s.findFullRow(text, 0) != nil {
			return s.byPosition(text, 0), nil
		}
		s.tell("header", sqlerr.New(sqlerr.Success, "%s starts with the names of the columns, which are taken for a header", s.Name))
	case whole && (header.start == 0 || !namesAreValues || s.findFullRow(text, 0) == nil):
	case header.matches == 0 || s.findFullRow(text, 1) != nil && (header.start > 0 || header.matches < len(header.cells) || len(header.cells) < len(s.columns)):
		if header.start == 0 && slices.ContainsFunc(header.sources, func(at int) bool { return at >= 0 && (at >= len(s.columns) || header.sources[at] != at) }) {
			s.tell("order", sqlerr.New(sqlerr.Warning, "the header has some of the columns in another order, but not all of them, so cells are taken by position").
				WithHint("List the columns after the name in COPY, in the order of the cells."))
		}
		return s.byPosition(text, 1), nil
	}
	s.byName(text, header)
	return header.end, nil
}

func namesOf(columns []types.Column) (names []string) {
	for _, c := range columns {
		names = append(names, c.Name)
	}
	return names
}

func (s *Shape) headerError(text []byte, problem string) *sqlerr.Error {
	first, _, _ := bytes.Cut(bytes.TrimSpace(text), newline)
	code := sqlerr.UndefinedColumn
	if s.Copy {
		code = sqlerr.BadCopyFormat
	}
	return sqlerr.New(code, "%s: %s", problem, clip(strings.TrimSpace(string(first))))
}

// byPosition gives the columns the cells in order, and returns the size of the records that are a header.
func (s *Shape) byPosition(text []byte, headers int) (size int) {
	if full := s.findFullRow(text, headers); full != nil {
		s.dialect = full.dialect
	}
	s.width, s.headed = len(s.columns), headers > 0
	for at := range s.columns {
		s.sources = append(s.sources, at)
	}
	if s.headed {
		_, size = s.dialect.cutRecord(text, true)
	}
	return size
}

func (s *Shape) byName(text []byte, header *row) {
	s.width, s.sources, s.headed = len(header.cells), header.sources, true
	s.dialect.delimiter = header.dialect.delimiter
	spaced := bytes.Count(text[header.start:header.end], []byte{s.dialect.delimiter, ' '})
	s.dialect.padded = s.dialect.padded || header.dialect.padded && s.width > 1 && spaced >= s.width-1
	if title := text[:header.start]; !isBlank(title) {
		s.tell("title", sqlerr.New(sqlerr.Success, "the header of %s is on line %d, and what is above it is not read",
			s.Name, s.Lines+1+int64(bytes.Count(title, newline))))
	}
	for _, column := range s.Read {
		if s.sources[column] < 0 {
			s.Notices = append(s.Notices, s.absence(column, "the header of "+s.Name+" does not name"))
		}
	}
	if !s.Copy {
		s.noticeSpaces(text[header.end:])
		return
	}
	for at, name := range header.cells {
		if name != "" && !slices.Contains(s.sources, at) {
			s.tell("extra", sqlerr.New(sqlerr.Success, "the header names %q, which is not one of the columns and is not read", clip(name)))
			break
		}
	}
}

// noticeSpaces tells of spaces around text in the first records, which may or may not be meant.
func (s *Shape) noticeSpaces(text []byte) {
	if s.options.Trim {
		return
	}
	for r := range firstRows(s.dialect, text) {
		for _, column := range s.Read {
			at, c := s.sources[column], s.columns[column]
			if at < 0 || len(r.cells) != s.width || c.Type.Kind != types.String {
				continue
			}
			cell := r.cells[at]
			if bare := strings.TrimSpace(cell); bare != cell && bare != "" && !bytes.Contains(text[r.start:r.end], append([]byte(cell), s.dialect.quote)) {
				s.tell("spaces", sqlerr.New(sqlerr.Success, `%s has spaces around text in the column "%s", and they are kept`, s.Name, c.Name).
					WithHint("Set TRIM=true to drop them."))
				return
			}
		}
	}
}
