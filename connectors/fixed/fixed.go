// Package fixed is a bounded source of rows that are already in memory, such as
// those of a system view. A source is for one reader.
package fixed

import (
	"context"
	"iter"
	"slices"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

// Rows is some rows, each with a value for every column.
type Rows struct {
	Columns []types.Column
	Values  [][]types.Value
}

// Add appends a row.
func (r *Rows) Add(values ...types.Value) { r.Values = append(r.Values, values) }

// Batches yields the rows in batches of at most size, which the caller owns.
func (r *Rows) Batches(size int) iter.Seq[*batch.Batch] {
	return func(yield func(*batch.Batch) bool) {
		for chunk := range slices.Chunk(r.Values, size) {
			b := batch.New(batch.TypesOf(r.Columns))
			for _, row := range chunk {
				b.AppendValues(row...)
			}
			if !yield(b) {
				return
			}
		}
	}
}

// Source returns the rows as one partition, whose offsets count batches.
func (r *Rows) Source() connectors.Source { return source{r} }

type source struct{ rows *Rows }

func (source) Partitions(context.Context) ([]connectors.Partition, error) {
	return []connectors.Partition{{Name: "0"}}, nil
}

func (source) Bounded() bool { return true }

func (source) Close() {}

func (s source) NewReader(options connectors.ReadOptions) (connectors.Reader, error) {
	return &reader{batches: slices.Collect(s.rows.Batches(options.MaxRows)), columns: options.Columns}, nil
}

type reader struct {
	batches []*batch.Batch
	columns []int
	next    int
}

func (*reader) Assign(string, connectors.Position) error { return nil }

func (*reader) Close() {}

func (r *reader) Read(string) (chunk connectors.Chunk, _ error) {
	if r.next < len(r.batches) {
		chunk.Batch = r.batches[r.next]
		all := chunk.Batch.Cols
		chunk.Batch.Cols = nil
		for _, column := range r.columns {
			chunk.Batch.Cols = append(chunk.Batch.Cols, all[column])
		}
		r.next++
	}
	chunk.Next.Offset, chunk.End = int64(r.next), r.next == len(r.batches)
	return chunk, nil
}
