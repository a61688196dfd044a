package script

import (
	"slices"
	"strconv"

	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/connectors/format/textform"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/internal/render"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/types"
)

// Format is how rows are printed.
type Format string

// The formats.
const (
	Table     Format = "table"
	CSV       Format = "csv"
	JSONLines Format = "jsonl"
)

// heldBytes is how much of a result is held back to fit a table's columns to it.
const heldBytes = 4 << 20

// printer appends the text of one result.
type printer interface {
	begin(dst []byte) []byte
	add(dst []byte, b *batch.Batch) ([]byte, error)
	// end is told whether the result was read to its last row.
	end(dst []byte, complete bool) []byte
}

// newPrinter returns a printer in the given format, unless the statement is a COPY, which has its own.
func newPrinter(f Format, statement *engine.Statement, columns []types.Column, live bool) (printer, error) {
	if c, ok := statement.AST.(*ast.CopyTo); ok {
		return newTextPrinter(c.Options, columns)
	}
	switch {
	case f == CSV:
		return newTextPrinter(textform.Options{CSV: true, Header: textform.HasHeader}, columns)
	case f == JSONLines:
		return &linePrinter{encoder: format.NewJSONLinesEncoder(distinctlyNamed(columns))}, nil
	case live:
		return &tablePrinter{columns: columns, streaming: render.NewTable(columns)}, nil
	}
	return &tablePrinter{columns: columns}, nil
}

// distinctlyNamed adds _1, _2 and so on to the repeats of a name, since most readers of JSON keep only one value for it.
func distinctlyNamed(columns []types.Column) []types.Column {
	written, repeats := map[string]bool{}, map[string]int{}
	for _, c := range columns {
		written[c.Name] = true
	}
	renamed := slices.Clone(columns)
	for i, c := range columns {
		n, seen := repeats[c.Name]
		for seen && written[renamed[i].Name] {
			n++
			renamed[i].Name = c.Name + "_" + strconv.Itoa(n)
		}
		repeats[c.Name] = n
	}
	return renamed
}

type linePrinter struct {
	header  []byte
	encoder format.Encoder
}

func newTextPrinter(options textform.Options, columns []types.Column) (printer, error) {
	encoder, header, err := format.NewTextEncoder(options, columns)
	return &linePrinter{header: header, encoder: encoder}, err
}

func (p *linePrinter) begin(dst []byte) []byte { return append(dst, p.header...) }

func (p *linePrinter) add(dst []byte, b *batch.Batch) ([]byte, error) {
	for _, row := range b.Sel {
		longer, err := p.encoder.Append(dst, b.Cols, row)
		if err != nil {
			return dst, err
		}
		longer = append(longer, '\n')
		dst = longer
	}
	return dst, nil
}

func (p *linePrinter) end(dst []byte, _ bool) []byte { return dst }

// tablePrinter fits its columns to a whole result, or else streams one that is live or too large to hold.
type tablePrinter struct {
	columns   []types.Column
	held      []*batch.Batch
	bytes     int64
	streaming *render.Table
}

func (p *tablePrinter) begin(dst []byte) []byte {
	if p.streaming == nil {
		return dst
	}
	return p.streaming.Header(dst)
}

func (p *tablePrinter) add(dst []byte, b *batch.Batch) ([]byte, error) {
	if p.streaming != nil {
		return p.streaming.Append(dst, b), nil
	}
	p.held = append(p.held, b.Clone())
	for _, column := range b.Cols {
		p.bytes += column.Bytes(b.Sel)
	}
	if p.bytes > heldBytes {
		dst = p.stream(dst)
	}
	return dst, nil
}

func (p *tablePrinter) stream(dst []byte) []byte {
	p.streaming = render.NewTable(p.columns)
	dst = p.streaming.Header(dst)
	for _, b := range p.held {
		dst = p.streaming.Append(dst, b)
	}
	p.held = nil
	return dst
}

func (p *tablePrinter) end(dst []byte, complete bool) []byte {
	switch {
	case complete && p.streaming == nil:
		return render.Whole(dst, p.columns, p.held)
	case len(p.held) > 0:
		return p.stream(dst)
	}
	return dst
}
