package engine

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/chronos-sql/chronos/connectors/native"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// insertMemory is how much of an insert into a native stream stays in memory. The rest waits on disk.
const insertMemory = 8 << 20

// writes is rows that have been inserted but not committed.
type writes struct {
	streams []*streamWrites
	// sealed is how many of streams came before the last savepoint, and so take no more rows.
	sealed int
	// topicBytes is the size of the rows for topics, which wait in memory.
	topicBytes int64
	// locked is true if the statement holds Engine.tableWrites already.
	locked bool
}

type streamWrites struct {
	relation *plan.Relation
	spool    *native.Spool
	batches  []*batch.Batch
	// batchBytes is its part of topicBytes.
	batchBytes int64
	// readAt is how many changes a table had had when an UPDATE or DELETE read it, or -1.
	readAt int64
	// rests holds the rights that its rows were written by.
	rests []writeRight
}

func (w *writes) discard() { w.keep(0) }

// seal returns a mark after the rows so far, for keep.
func (w *writes) seal() int {
	w.sealed = len(w.streams)
	return w.sealed
}

// keep drops the rows after a mark.
func (w *writes) keep(mark int) {
	for _, stream := range w.streams[mark:] {
		if w.topicBytes -= stream.batchBytes; stream.spool != nil {
			stream.spool.Discard()
		}
	}
	w.streams, w.sealed = slices.Delete(w.streams, mark, len(w.streams)), mark
}

func (w *writes) to(r *plan.Relation) *streamWrites {
	for _, stream := range slices.Backward(w.streams[w.sealed:]) {
		// A relation may gain columns while a transaction is open.
		if stream.relation.ID == r.ID && len(stream.relation.Columns) == len(r.Columns) {
			return stream
		}
	}
	w.streams = append(w.streams, &streamWrites{relation: r, readAt: -1})
	return w.streams[len(w.streams)-1]
}

// has reports whether there are rows for a relation.
func (w *writes) has(r *plan.Relation) bool {
	return slices.ContainsFunc(w.streams, func(stream *streamWrites) bool {
		return stream.relation.ID == r.ID && (stream.spool != nil || stream.batches != nil)
	})
}

func (e *Engine) addWrites(w *writes, r *plan.Relation, b *batch.Batch) error {
	stream, now := w.to(r), e.config.Now().UnixMicro()
	for i := 0; r.Kind == plan.Table && i < len(r.Key); i++ {
		if nulls := b.Cols[r.Key[i]].Nulls; nulls.Any() && slices.ContainsFunc(b.Sel, nulls.Has) {
			return sqlerr.New(sqlerr.NotNullViolation, "null value in key column %q of table %q", r.Columns[r.Key[i]].Name, r.Name)
		}
	}
	for _, row := range b.Sel {
		if b.Time[row] == batch.NoTime {
			b.Time[row] = now
		}
	}
	if e.connector(r) == plan.Native {
		if stream.spool == nil {
			stream.spool = e.store.NewSpool(insertMemory)
		}
		return stream.spool.Add(b)
	}
	for _, c := range b.Cols {
		size := c.Bytes(b.Sel)
		w.topicBytes, stream.batchBytes = w.topicBytes+size, stream.batchBytes+size
	}
	if most := e.config.MemoryLimit / 16; w.topicBytes > most {
		return sqlerr.New(sqlerr.LimitExceeded, "one statement or transaction may write at most %d MiB to Kafka", most>>20).
			WithHint("Write the rows in several parts, or raise --memory-limit.")
	}
	stream.batches = append(stream.batches, b.Clone())
	return nil
}

// commitWrites stores inserted rows: those for native streams all at once, after those for topics.
func (s *Session) commitWrites(ctx context.Context, w *writes) error {
	if !w.locked && slices.ContainsFunc(w.streams, func(stream *streamWrites) bool { return s.e.isStoredTable(stream.relation) }) {
		if err := s.e.tableWrites.acquire(ctx); err != nil {
			return err
		}
		defer s.e.tableWrites.release()
	}
	if err := w.checkRights(s.e.catalog.Load()); err != nil {
		return err
	}
	if s.e.node != nil {
		return s.commitToCluster(ctx, w)
	}
	deliveries, err := s.e.deliveriesOf(w)
	if err != nil {
		return err
	}
	if err := s.e.produce(ctx, w); err != nil || len(deliveries) == 0 && len(s.unmarked) == 0 {
		return err
	}
	if len(s.unmarked) == 0 {
		return s.e.store.Commit(nil, deliveries...)
	}
	marks := s.e.db.NewBatch()
	defer marks.Close()
	if err := s.mark(marks); err != nil {
		return err
	}
	return s.e.store.Commit(marks, deliveries...)
}

// produce writes the rows that are for users' topics.
func (e *Engine) produce(ctx context.Context, w *writes) error {
	for _, stream := range w.streams {
		if len(stream.batches) == 0 {
			continue
		}
		cluster, err := e.clusterOf(stream.relation.Connector)
		if err != nil {
			return err
		}
		if err := cluster.Produce(ctx, stream.relation, allOf(stream.batches)); err != nil {
			return err
		}
	}
	return nil
}

// deliveriesOf returns the deliveries of the rows that are for the data directory. It fails if any relation has been dropped.
func (e *Engine) deliveriesOf(w *writes) (deliveries []native.Delivery, err error) {
	e.opening.RLock()
	defer e.opening.RUnlock()
	for _, stream := range w.streams {
		present, err := e.present(stream.relation)
		if err != nil {
			return nil, err
		}
		if stream.spool == nil {
			continue
		}
		delivery, err := e.deliveryOf(stream, present)
		if err != nil {
			return nil, err
		}
		deliveries = append(deliveries, delivery)
	}
	return deliveries, nil
}

func (e *Engine) deliveryOf(stream *streamWrites, r *catalog.Relation) (delivery native.Delivery, err error) {
	delivery.Spools = []*native.Spool{stream.spool}
	if delivery.Log, err = e.store.Log(cmp.Or(r.Feed, r.ID), r.Types()); err != nil || r.Kind != plan.Table {
		return delivery, err
	}
	if _, end := delivery.Log.Bounds(); stream.readAt >= 0 && (stream.readAt != end || len(stream.relation.Columns) != len(r.Columns)) {
		return delivery, tableChanged(&r.Relation)
	}
	delivery.Table, err = e.store.Table(&r.Relation)
	return delivery, err
}

func allOf(batches []*batch.Batch) iter.Seq2[*batch.Batch, error] {
	return func(yield func(*batch.Batch, error) bool) {
		for _, b := range batches {
			if !yield(b, nil) {
				return
			}
		}
	}
}

// openWrites returns where a statement's rows wait: with those of the open transaction, if there is one.
func (s *Session) openWrites() *writes {
	if s.transaction != nil {
		return &s.transaction.writes
	}
	return &writes{}
}
