package native

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/storage"
)

// Snapshot returns the table's rows as they are now, in key order, as a
// bounded source: all of them or, if there are keys, those in the ranges.
// Offset 0 is before the rows and offset 1 after them.
func (t *Table) Snapshot(keys []plan.KeyRange) connectors.Source {
	s := &snapshotSource{table: t, spans: t.spans(keys)}
	t.store.mu.Lock()
	defer t.store.mu.Unlock()
	s.state = t.committed()
	return s
}

// span is the stored keys from lower up to upper.
type span struct{ lower, upper []byte }

func (t *Table) spans(keys []plan.KeyRange) []span {
	if len(keys) == 0 {
		return []span{{t.rows, t.rows.end()}}
	}
	encoder := t.newKeyEncoder()
	bound := func(prefix []types.Value, next *types.Value) []byte {
		if next != nil {
			prefix = append(slices.Clip(prefix), *next)
		}
		return encoder.append(nil, prefix)
	}
	spans := make([]span, 0, len(keys))
	for _, r := range keys {
		if lower, upper := bound(r.Prefix, r.Low), storage.PrefixEnd(bound(r.Prefix, r.High)); bytes.Compare(lower, upper) < 0 {
			spans = append(spans, span{lower, upper})
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return bytes.Compare(a.lower, b.lower) })
	return spans
}

type snapshotSource struct {
	table *Table
	spans []span
	state *snapshot
}

func (s *snapshotSource) Bounded() bool { return true }

func (s *snapshotSource) Partitions(context.Context) ([]connectors.Partition, error) {
	if err := s.table.check(); err != nil {
		return nil, err
	}
	return []connectors.Partition{{Name: partitionName, End: connectors.Position{Offset: 1}}}, nil
}

func (s *snapshotSource) NewReader(options connectors.ReadOptions) (connectors.Reader, error) {
	return &snapshotReader{source: s, scanner: s.table.newScanner(s.spans, options)}, nil
}

func (s *snapshotSource) Close() {
	s.table.store.mu.Lock()
	defer s.table.store.mu.Unlock()
	s.state.release()
	s.state = nil
}

type snapshotReader struct {
	source  *snapshotSource
	scanner *scanner
}

func (r *snapshotReader) Assign(partition string, from connectors.Position) error {
	if from.Offset > 0 {
		r.scanner.spans = nil
	}
	return checkPartition(partition)
}

func (r *snapshotReader) Read(string) (chunk connectors.Chunk, err error) {
	if chunk.Batch, err = r.scanner.read(&r.source.state); err != nil {
		return connectors.Chunk{}, err
	}
	if chunk.End = r.scanner.done(); chunk.End {
		chunk.Next.Offset = 1
	}
	return chunk, nil
}

func (r *snapshotReader) Close() {}

// scanner reads a table's rows in batches. It holds no iterator between them,
// since one would pin memtables for as long as a client stalls.
type scanner struct {
	table   *Table
	spans   []span
	maxRows int
	rowPicker
	count int64
}

func (t *Table) newScanner(spans []span, options connectors.ReadOptions) *scanner {
	return &scanner{table: t, spans: slices.Clone(spans), maxRows: chunkRows(options), rowPicker: t.newRowPicker(options.Columns)}
}

func (s *scanner) done() bool { return len(s.spans) == 0 }

var errClosed = sqlerr.New(sqlerr.ObjectNotInRequiredState, "the table's source was closed")

// read returns the next rows, or nil, of a snapshot that its owner may release at any time.
func (s *scanner) read(owned **snapshot) (*batch.Batch, error) {
	mu := &s.table.store.mu
	mu.Lock()
	state, failure := *owned, s.table.changes.failure
	if state == nil || failure != nil {
		mu.Unlock()
		return nil, cmp.Or(failure, error(errClosed))
	}
	state.users++
	mu.Unlock()

	err := s.fill(state)

	mu.Lock()
	state.release()
	mu.Unlock()
	b := s.picked()
	if err != nil || b.Len == 0 {
		return nil, err
	}
	setOrigin(b, s.count)
	s.count += int64(b.Len)
	return b, nil
}

func (s *scanner) fill(state *snapshot) error {
	b := s.codec.batch
	b.Reset(0)
	size, full := 0, false
	for !s.done() {
		next := &s.spans[0]
		if err := scan(state, next.lower, next.upper, func(key, value []byte) (bool, error) {
			if full = b.Len == s.maxRows || size > maxBlockBytes; full {
				next.lower = bytes.Clone(key)
				return false, nil
			}
			size += len(key) + len(value)
			return true, s.codec.decode(key[len(s.table.rows):], value)
		}); err != nil || full {
			return err
		}
		s.spans = s.spans[1:]
	}
	return nil
}
