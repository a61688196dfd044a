package format

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/chronos-sql/chronos/connectors/format/textform"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// cellDecoder reads the records of one delimited text, eight bytes at a time.
type cellDecoder struct {
	*Shape
	spelling spelling
	// targets has one for each cell of a record, and absent lists the vectors that no cell fills.
	targets []target
	absent  []int
	buffer  []byte
	grid    cellGrid
}

// target is where a cell goes.
type target struct {
	// vector is a position among the vectors, or skipField.
	vector int
	// inline is the kind as which the column's commonest values are read.
	inline                  types.Kind
	forceNull, forceNotNull bool
	name                    string
}

func (s *Shape) newCellDecoder(read []int) *cellDecoder {
	o := &s.options
	d := &cellDecoder{Shape: s, spelling: spellingOf(o), targets: slices.Repeat([]target{{vector: skipField}}, s.width)}
	for vector, column := range read {
		if s.sources[column] < 0 {
			d.absent = append(d.absent, vector)
			continue
		}
		c := s.columns[column]
		d.targets[s.sources[column]] = target{vector, d.spelling.commonKind(c.Type.Kind), listed(o.ForceNull, c.Name), listed(o.ForceNotNull, c.Name), c.Name}
	}
	d.grid = cellGrid{dialect: s.dialect, null: o.Null, set: d.set}
	for _, t := range d.targets {
		d.grid.vectors, d.grid.kinds = append(d.grid.vectors, t.vector), append(d.grid.kinds, t.inline)
	}
	return d
}

func (d *cellDecoder) decodeGroup(g *group, records [][]byte, into []*batch.Vector, first int32) int {
	if d.dialect.padded || d.options.Trim {
		return g.declineAll(len(records))
	}
	rows := d.grid.decodeGroup(g, records, into, first)
	for _, vector := range d.absent {
		for row := range int32(rows) {
			into[vector].Nulls.Add(first + row)
		}
	}
	return rows
}

func listed(names []string, name string) bool {
	return slices.Contains(names, name) || slices.Contains(names, textform.EveryColumn)
}

// checkListed refuses a name in an option's list that is no column's.
func checkListed(columns []types.Column, names ...string) error {
	for _, name := range names {
		if name != textform.EveryColumn && !slices.ContainsFunc(columns, func(c types.Column) bool { return c.Name == name }) {
			return sqlerr.New(sqlerr.UndefinedColumn, "column %q is named in an option, but is not referenced by COPY", name)
		}
	}
	return nil
}

func (d *cellDecoder) Decode(record []byte, into []*batch.Vector, row int32) error {
	delimiter, null, padded := d.dialect.delimiter, d.options.Null, d.dialect.padded
	delimiters, specials := uint64(delimiter)*eachByte, uint64(d.dialect.special())*eachByte
	p, i := d.pad(record, delimiters), 0
	for at := range d.targets {
		if i > len(record) {
			return d.checkWidth(record)
		}
		start, first := i, p.word(i)
		var all uint64
		for w := first; ; w = p.word(i) {
			all |= w
			if marks := markZeros(w^delimiters) | markZeros(w^specials); marks != 0 {
				i += firstMark(marks)
				break
			}
			i += 8
		}
		t, size := &d.targets[at], i-start
		cell, plain := record[start:i], p.byteAt(i) == delimiter && !padded
		if !plain {
			var err error
			if cell, size, err = d.dialect.cut(record[start:]); err != nil {
				return err
			}
		}
		if i = start + size + 1; t.vector == skipField {
			continue
		}
		v := into[t.vector]
		if plain && size > 0 && string(cell) != null {
			switch t.inline {
			case types.String:
				if all&topBits == 0 {
					v.Strings[row] = batch.View(cell)
					continue
				}
			case types.Int, types.BigInt:
				if firstMark(markNonDigits(first)) == size {
					v.Ints[row] = int64(digitsValue(first, size))
					continue
				}
			case types.Double:
				// Up to seven digits on each side of a point are exact in a double, as is their divisor.
				whole := firstMark(markNonDigits(first))
				if whole == size {
					v.Floats[row] = float64(int64(digitsValue(first, size)))
					continue
				}
				tail, fraction := p.word(start+whole+1), size-whole-1
				if whole%8 != 0 && 0 < fraction && fraction < 8 && cell[whole] == '.' && firstMark(markNonDigits(tail)) == fraction {
					scale := powersOfTen[fraction]
					v.Floats[row] = float64(int64(digitsValue(first, whole)*scale+digitsValue(tail, fraction))) / float64(int64(scale))
					continue
				}
			case types.Timestamp:
				var err error
				if v.Ints[row], err = d.spelling.timestamp(batch.View(cell)); err == nil {
					continue
				}
			}
		}
		if err := d.set(at, v, row, cell); err != nil {
			return d.cellError(record, cell, t, v.Type, err)
		}
	}
	if i <= len(record) {
		return d.checkWidth(record)
	}
	for _, vector := range d.absent {
		into[vector].Nulls.Add(row)
	}
	return nil
}

func markZeros(w uint64) uint64 { return (w - eachByte) &^ w & topBits }

// pad returns a copy of a record that delimiters follow, so that every search ends without comparing positions.
func (d *cellDecoder) pad(record []byte, delimiters uint64) padded {
	if len(d.buffer) < len(record)+padding {
		d.buffer = make([]byte, 2*len(record)+padding)
	}
	binary.LittleEndian.PutUint64(d.buffer[copy(d.buffer, record):], delimiters)
	return padded{unsafe.Pointer(unsafe.SliceData(d.buffer))}
}

// set stores any cell. In CSV, one with nothing in it is NULL in a column that is not text, even if it is quoted.
func (d *cellDecoder) set(at int, v *batch.Vector, row int32, cell []byte) error {
	t := &d.targets[at]
	if d.options.Trim {
		cell = bytes.TrimSpace(cell)
	}
	null := d.options.Null
	if string(cell) == null && !t.forceNotNull {
		v.Nulls.Add(row)
		return nil
	}
	text := d.dialect.cellText(cell, &v.Arena)
	isText := v.Type.Layout() == types.Strings
	switch {
	case text == null && t.forceNull && len(text) != len(cell),
		!isText && d.options.CSV && !t.forceNotNull && (text == null || strings.TrimSpace(text) == ""):
		v.Nulls.Add(row)
	case v.Type.Kind == types.String && utf8.ValidString(text):
		v.Strings[row] = text
	default:
		return d.spelling.set(v, row, text)
	}
	return nil
}

// cellError words a cell's fault, unless the cells are out of step, which is then the cause.
func (d *cellDecoder) cellError(record, cell []byte, t *target, as types.Type, cause error) error {
	if err := d.checkWidth(record); err != nil {
		return err
	}
	err := sqlerr.From(cause)
	switch {
	case err.Code == sqlerr.InvalidCharacter:
		err.Hint = encodingHint
	case slices.Contains(nullWords, strings.ToLower(strings.Trim(batch.View(cell), `" `))):
		err.Hint = fmt.Sprintf("If that stands for no value, set NULL='%s'.", bytes.Trim(cell, `" `))
	}
	if d.Copy {
		return &columnError{t.name, err}
	}
	return fieldError(t.name, cell, as, err)
}

var nullWords = []string{"null", "na", "n/a", "#n/a", "none", "nil", "-", `\n`}

// columnError is a fault in COPY's input, worded as PostgreSQL's are.
type columnError struct {
	column string
	error
}

func (e *columnError) Error() string { return fmt.Sprintf("column %q: %v", e.column, e.error) }

func (e *columnError) Unwrap() error { return e.error }

// checkWidth refuses a record that has too few cells or too many.
func (d *cellDecoder) checkWidth(record []byte) error {
	cells, err := d.dialect.split(nil, record)
	if err != nil || len(cells) == d.width {
		return err
	}
	fault := sqlerr.New(sqlerr.BadCopyFormat, "invalid CSV: the record has %d cells and the header has %d", len(cells), d.width)
	switch {
	case len(cells) > d.width:
		fault.Hint = "Quote a cell that holds the delimiter."
	case !d.options.CSV && bytes.ContainsAny(record, ",;"):
		fault.Hint = "Without FORMAT csv, COPY expects tabs between the cells."
	case len(cells) == 1 && bytes.ContainsAny(record, csvDelimiters):
		fault.Hint = "Set DELIMITER to the character between the cells."
	}
	if !d.Copy {
		if !d.headed {
			fault.Message = fmt.Sprintf("invalid CSV: the record has %d cells for %d columns", len(cells), d.width)
		}
		return fault
	}
	if fault.Message = "extra data after last expected column"; len(cells) > d.width {
		return fault
	}
	if fault.Message = "missing data"; d.targets[len(cells)].vector == skipField {
		return fault
	}
	return &columnError{d.targets[len(cells)].name, fault}
}
