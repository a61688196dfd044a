package native

import (
	"context"
	"slices"
	"sync"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
)

// Overlay returns what a stream or table would hold now if some spools were committed to it, as a bounded source.
// stored gives its committed rows, in one partition, and is closed with the result. The spools' rows are copied to memory.
func Overlay(stored connectors.Source, r *plan.Relation, spools []*Spool) (connectors.Source, error) {
	o := &overlay{Source: stored}
	var rows int64
	for _, spool := range spools {
		rows += spool.Rows()
		if err := spool.Each(r.Types(), func(b *batch.Batch) error {
			o.added = append(o.added, b.Clone())
			return nil
		}); err != nil {
			stored.Close()
			return nil, err
		}
	}
	if r.Kind == plan.Table {
		o.keepLast(r.Key, rows)
	}
	return o, nil
}

// overlay's offsets are those of the stored rows, and then one for each added batch.
type overlay struct {
	connectors.Source
	added []*batch.Batch
	// key is set for a table, and written then holds the keys whose stored rows are hidden.
	key     []int
	written map[string]struct{}
	// storedEnd is set by the first listing, which comes before any read.
	storedEnd int64
	listed    sync.Once
}

// keepLast leaves the last change of each key, unless it is a deletion.
func (o *overlay) keepLast(key []int, rows int64) {
	o.key, o.written = key, make(map[string]struct{}, rows)
	var encoded []byte
	for _, b := range slices.Backward(o.added) {
		var kept []int32
		columns := pick(b.Cols, key)
		for _, row := range slices.Backward(b.Sel) {
			encoded = batch.AppendKey(encoded[:0], columns, row)
			if _, superseded := o.written[string(encoded)]; !superseded {
				if o.written[string(encoded)] = struct{}{}; b.Op(row) == batch.Put {
					kept = append(kept, row)
				}
			}
		}
		slices.Reverse(kept)
		b.Sel, b.Ops = kept, nil
	}
}

func (o *overlay) Bounded() bool { return true }

func (o *overlay) Partitions(ctx context.Context) ([]connectors.Partition, error) {
	partitions, err := o.Source.Partitions(ctx)
	if err != nil {
		return nil, err
	}
	only := partitions[0]
	o.listed.Do(func() { o.storedEnd = only.End.Offset })
	only.End.Offset = o.storedEnd + int64(len(o.added))
	return []connectors.Partition{only}, nil
}

func (o *overlay) NewReader(options connectors.ReadOptions) (connectors.Reader, error) {
	r := &overlayReader{source: o, columns: options.Columns, maxRows: chunkRows(options)}
	options.Columns = slices.Clone(options.Columns)
	for _, column := range o.key {
		if !slices.Contains(options.Columns, column) {
			options.Columns = append(options.Columns, column)
		}
		r.key = append(r.key, slices.Index(options.Columns, column))
	}
	var err error
	r.Reader, err = o.Source.NewReader(options)
	return r, err
}

type overlayReader struct {
	connectors.Reader
	source *overlay
	// columns are those wanted. The stored rows have them first, and a table's key at the positions in key.
	columns, key []int
	maxRows      int
	next         connectors.Position
	// addedRows counts the rows of the added batches before next, and taken those of that one which have been read.
	addedRows int64
	taken     int

	rows    batch.Batch
	kept    []int32
	encoded []byte
}

func (r *overlayReader) Assign(partition string, from connectors.Position) error {
	r.next = from
	return r.Reader.Assign(partition, from)
}

func (r *overlayReader) Read(partition string) (chunk connectors.Chunk, err error) {
	o := r.source
	if at := r.next.Offset - o.storedEnd; at < 0 {
		chunk, err = r.readStored(partition)
	} else if at < int64(len(o.added)) {
		chunk.Batch = r.readAdded(o.added[at])
	}
	if chunk.Batch != nil && len(chunk.Batch.Sel) == 0 {
		chunk.Batch = nil
	}
	chunk.Next, chunk.End = r.next, r.next.Offset == o.storedEnd+int64(len(o.added))
	return chunk, err
}

// readStored goes on past chunks whose rows are all hidden, since a table's offsets would not show that progress.
func (r *overlayReader) readStored(partition string) (connectors.Chunk, error) {
	o := r.source
	for {
		chunk, err := r.Reader.Read(partition)
		if err != nil {
			return chunk, err
		}
		r.next = chunk.Next
		r.next.Offset = min(r.next.Offset, o.storedEnd)
		if chunk.Batch == nil {
			return chunk, nil
		}
		if chunk.Batch = r.visible(chunk.Batch); len(chunk.Batch.Sel) > 0 || r.next.Offset == o.storedEnd {
			return chunk, nil
		}
	}
}

// visible returns the stored rows that were there at the start, and that no added row takes the place of.
func (r *overlayReader) visible(b *batch.Batch) *batch.Batch {
	o, key := r.source, pick(b.Cols, r.key)
	r.kept = slices.DeleteFunc(append(r.kept[:0], b.Sel...), func(row int32) bool {
		if o.written == nil {
			return b.Origin.Positions[row] >= o.storedEnd
		}
		r.encoded = batch.AppendKey(r.encoded[:0], key, row)
		_, hidden := o.written[string(r.encoded)]
		return hidden
	})
	r.rows = *b
	r.rows.Cols, r.rows.Sel = b.Cols[:len(r.columns)], r.kept
	return &r.rows
}

func (r *overlayReader) readAdded(b *batch.Batch) *batch.Batch {
	r.rows = *b
	r.rows.Cols = pick(b.Cols, r.columns)
	setOrigin(&r.rows, r.source.storedEnd+r.addedRows)
	if r.rows.Sel = b.Sel[r.taken:]; len(r.rows.Sel) > r.maxRows {
		r.rows.Sel, r.taken = r.rows.Sel[:r.maxRows], r.taken+r.maxRows
	} else {
		r.addedRows, r.taken = r.addedRows+int64(b.Len), 0
		r.next.Offset++
	}
	return &r.rows
}
