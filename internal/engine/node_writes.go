package engine

import (
	"context"
	"errors"

	"github.com/chronos-sql/chronos/internal/cluster"
)

var errHasRun = errors.New("another node has run the start-up statement")

// commitToCluster stores a statement's or a transaction's rows for native relations in one Kafka
// transaction, with the marks of start-up statements. The caller holds Engine.tableWrites if any is a table.
func (s *Session) commitToCluster(ctx context.Context, w *writes) error {
	e, marks := s.e, s.unmarked
	var write cluster.Write
	exclusive := len(marks) > 0
	for _, stream := range w.streams {
		r, err := e.present(stream.relation)
		if err != nil {
			return err
		}
		exclusive = exclusive || e.isStoredTable(&r.Relation)
		// Every node runs a start-up script, so its rows for a topic must go with its marks.
		if stream.batches != nil && len(marks) > 0 && r.Connector.Connection+r.Connector.Registry != "" {
			return notInCluster("a start-up INSERT through a connection", "it could not be made to happen once only")
		}
		if stream.spool != nil || stream.batches != nil && len(marks) > 0 {
			write.Rows = append(write.Rows, cluster.RowsFor{Relation: r, Spool: stream.spool, Batches: stream.batches})
		}
	}
	if len(marks) > 0 {
		write.Marks = e.db.NewBatch()
		defer write.Marks.Close()
		if err := s.mark(write.Marks); err != nil {
			return err
		}
	} else if err := e.produce(ctx, w); err != nil || write.Rows == nil {
		return err
	}
	if exclusive {
		write.Check = func(ctx context.Context) error { return e.checkWrites(ctx, w, marks) }
	}
	if err := e.node.Write(ctx, write); !errors.Is(err, errHasRun) {
		return err
	}
	return nil
}

// checkWrites fails if a table has changed since it was read, or if another node has made the same start-up writes.
func (e *Engine) checkWrites(ctx context.Context, w *writes, marks [][]byte) error {
	if len(marks) > 0 {
		if err := e.node.Sync(ctx); err != nil {
			return err
		}
		if ran, err := e.anyHasRun(marks); err != nil {
			return err
		} else if ran {
			return errHasRun
		}
	}
	for _, stream := range w.streams {
		if stream.readAt < 0 {
			continue
		}
		r, err := e.present(stream.relation)
		if err != nil {
			return err
		}
		if changes, err := e.changesOf(ctx, r); err != nil {
			return err
		} else if changes != stream.readAt {
			return tableChanged(&r.Relation)
		}
	}
	return nil
}
