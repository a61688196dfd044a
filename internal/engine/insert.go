package engine

import (
	"cmp"
	"context"
	"io"
	"iter"
	"slices"

	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/connectors/native"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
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
	return s.commit(nil, deliveries...)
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
		present, err := e.catalog.Load().present(stream.relation)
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

// insert stores rows, all or none, or adds them to the open transaction.
func (s *Session) insert(ctx context.Context, w *writes, r *plan.Relation, privilege ast.Privilege, rows iter.Seq2[*batch.Batch, error]) (count int64, err error) {
	if s.transaction == nil {
		defer w.discard()
	}
	if stream, right := w.to(r), (writeRight{s.who, privilege}); !slices.Contains(stream.rests, right) {
		stream.rests = append(stream.rests, right)
	}
	for b, err := range rows {
		if err == nil {
			err = context.Cause(ctx)
		}
		if err == nil {
			err = s.e.addWrites(w, r, b)
		}
		if err != nil {
			s.Fail()
			return 0, err
		}
		count += int64(len(b.Sel))
	}
	if s.transaction != nil {
		return count, nil
	}
	return count, s.commitWrites(ctx, w)
}

func (s *Session) insertValues(ctx context.Context, c *call, tree *ast.InsertValues) (*Result, error) {
	r, batches, err := c.planner.InsertValues(tree)
	if err != nil {
		return nil, err
	}
	count, err := s.insert(ctx, s.openWrites(), r, ast.InsertPrivilege, allOf(batches))
	return done("INSERT 0 %d", count), err
}

func (s *Session) copyTarget(statement *Statement) (*plan.Relation, []int, error) {
	if err := cmp.Or(s.checkTransaction(statement.AST), s.e.sync(context.Background())); err != nil {
		return nil, nil, err
	}
	tree := statement.AST.(*ast.CopyFrom)
	return s.newCall(statement, nil).planner.Target(tree.Target, tree.Columns)
}

// CopyColumns checks the target of an *ast.CopyFrom, and returns how many columns each line has.
func (s *Session) CopyColumns(statement *Statement) (int, error) {
	_, positions, err := s.copyTarget(statement)
	return len(positions), err
}

// CopyFrom runs an *ast.CopyFrom of text, CSV or JSON, storing all of its rows or none.
func (s *Session) CopyFrom(ctx context.Context, statement *Statement, data io.Reader) (rows int64, err error) {
	options := statement.AST.(*ast.CopyFrom).Options
	if options.Binary {
		return 0, sqlerr.New(sqlerr.FeatureNotSupported, "binary COPY needs a driver that sends the rows").WithHint("Use FORMAT text or csv.")
	}
	return s.CopyRows(ctx, statement, data, func(data io.Reader, columns []types.Column) iter.Seq2[*batch.Batch, error] {
		return format.ReadText(data, options, columns, s.notify)
	})
}

// CopyRows is CopyFrom with a reader of the data's format.
func (s *Session) CopyRows(ctx context.Context, statement *Statement, data io.Reader, read func(io.Reader, []types.Column) iter.Seq2[*batch.Batch, error]) (rows int64, err error) {
	r, positions, err := s.copyTarget(statement)
	if err != nil {
		return 0, err
	}
	given := make([]types.Column, len(positions))
	for i, position := range positions {
		given[i] = r.Columns[position].Column
	}
	absent := batch.New(r.Types()).Cols
	return s.insert(ctx, s.openWrites(), r, ast.InsertPrivilege, func(yield func(*batch.Batch, error) bool) {
		for b, err := range read(data, given) {
			if err == nil {
				b = widen(b, positions, absent)
			}
			if !yield(b, err) {
				return
			}
		}
		// A client may still abandon the COPY after an end marker in its data.
		if _, err := io.Copy(io.Discard, data); err != nil {
			yield(nil, err)
		}
	})
}

// widen returns b with its columns at the given positions, and nulls at the others.
func widen(b *batch.Batch, positions []int, absent []*batch.Vector) *batch.Batch {
	wide := *b
	wide.Cols = slices.Clone(absent)
	for i, position := range positions {
		wide.Cols[position] = b.Cols[i]
	}
	for position, c := range wide.Cols {
		if c == absent[position] {
			c.Reset(b.Len)
			for _, row := range b.Sel {
				c.Nulls.Add(row)
			}
		}
	}
	return &wide
}
