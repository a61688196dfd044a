// Package render turns results into text for people, laid out as psql does it.
//
// Each row is one line with no trailing space, and NULL is an empty cell.
// Characters that could break a line or drive a terminal are shown as escapes.
// A Table is for one goroutine.
package render

import (
	"bytes"
	"fmt"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

// A cell wider than this overflows instead of widening its column further,
// so that one huge value does not pad every other row.
const (
	maxStreamingWidth = 64
	maxWholeWidth     = 256
)

// Table formats rows that are still arriving. Its columns widen when they must.
type Table struct {
	columns  []types.Column
	widths   []int
	maxWidth int
	headed   bool

	// Scratch space: a value's text, and that text made safe to show.
	text, shown []byte
}

// NewTable returns a table whose columns start wide enough for the usual values of their types.
func NewTable(columns []types.Column) *Table {
	t := newTable(columns, maxStreamingWidth)
	for i, c := range columns {
		t.widen(i, usualWidth(c))
	}
	return t
}

// Whole appends a finished result, with columns that fit it exactly and a count of its rows.
func Whole(dst []byte, columns []types.Column, batches []*batch.Batch) []byte {
	t, rows := newTable(columns, maxWholeWidth), 0
	for _, b := range batches {
		t.fit(b)
		rows += len(b.Sel)
	}
	dst = t.Header(dst)
	for _, b := range batches {
		dst = t.appendRows(dst, b)
	}
	if rows == 1 {
		return append(dst, "(1 row)\n"...)
	}
	return fmt.Appendf(dst, "(%d rows)\n", rows)
}

func newTable(columns []types.Column, maxWidth int) *Table {
	t := &Table{columns: columns, widths: make([]int, len(columns)), maxWidth: maxWidth}
	for i, c := range columns {
		_, t.widths[i] = t.show(c.Name)
	}
	return t
}

// Header appends the names of the columns and a rule, unless the table has done so already.
func (t *Table) Header(dst []byte) []byte {
	if t.headed {
		return dst
	}
	t.headed = true
	line := len(dst)
	for i, c := range t.columns {
		name, width := t.show(c.Name)
		spare := t.widths[i] - width
		dst = appendCell(dst, i, spare/2, name, spare-spare/2)
	}
	dst = endLine(dst, line)
	for i, width := range t.widths {
		if i > 0 {
			dst = append(dst, '+')
		}
		dst = repeat(dst, '-', width+2)
	}
	return append(dst, '\n')
}

// Append appends a line for each live row of b, after the header if that is still due.
func (t *Table) Append(dst []byte, b *batch.Batch) []byte {
	t.fit(b)
	return t.appendRows(t.Header(dst), b)
}

func (t *Table) fit(b *batch.Batch) {
	for i := range t.columns {
		for _, row := range b.Sel {
			_, width := t.cell(b.Cols[i], row)
			t.widen(i, width)
		}
	}
}

func (t *Table) widen(column, width int) {
	t.widths[column] = max(t.widths[column], min(width, t.maxWidth))
}

func (t *Table) appendRows(dst []byte, b *batch.Batch) []byte {
	for _, row := range b.Sel {
		line := len(dst)
		for i, c := range t.columns {
			text, width := t.cell(b.Cols[i], row)
			if spare := t.widths[i] - width; isNumber(c.Type) {
				dst = appendCell(dst, i, spare, text, 0)
			} else {
				dst = appendCell(dst, i, 0, text, spare)
			}
		}
		dst = endLine(dst, line)
	}
	return dst
}

// cell returns a value as it is shown, which lasts until the next call, and its width.
func (t *Table) cell(v *batch.Vector, row int32) ([]byte, int) {
	if v.Nulls.Has(row) {
		return nil, 0
	}
	t.text = types.AppendText(t.text[:0], v.Get(row))
	return t.show(batch.View(t.text))
}

func (t *Table) show(text string) (shown []byte, width int) {
	t.shown, width = appendVisible(t.shown[:0], text)
	return t.shown, width
}

func appendCell(dst []byte, column, before int, text []byte, after int) []byte {
	if column > 0 {
		dst = append(dst, " |"...)
	}
	dst = repeat(append(dst, ' '), ' ', before)
	return repeat(append(dst, text...), ' ', after)
}

// endLine ends the line that starts at dst[line].
func endLine(dst []byte, line int) []byte {
	return append(dst[:line+len(bytes.TrimRight(dst[line:], " "))], '\n')
}

func repeat(dst []byte, c byte, n int) []byte {
	for range n {
		dst = append(dst, c)
	}
	return dst
}

func isNumber(t types.Type) bool {
	return t.Kind == types.Int || t.Kind == types.BigInt || t.Kind == types.Double || t.Kind == types.Decimal
}

func usualWidth(c types.Column) int {
	switch t := c.Type; t.Kind {
	case types.Bool:
		return 1
	case types.Int, types.BigInt:
		return 6
	case types.Decimal:
		return min(int(t.Precision)-int(t.Scale), 6) + len(".") + int(t.Scale)
	case types.Date:
		return len("2006-01-02")
	case types.Time, types.Interval:
		return len("15:04:05")
	case types.Timestamp:
		if c.Name == "window_start" || c.Name == "window_end" {
			return len("2006-01-02 15:04:05+00")
		}
		return len("2006-01-02 15:04:05.000000+00")
	default:
		return 10
	}
}
