package native

import (
	"cmp"
	"context"
	"crypto/rand"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// Subscribe returns a source, for one reader, of the table's present rows and
// then every later change. An update is a Replaced row and a Put in one batch,
// even where MaxRows is 1, and a Delete holds the old values.
//
// Offset 0 is before the present rows and 1 after them. Each changed row then
// adds one. Positions mean nothing to another subscription.
//
// Changes wait on disk. A subscriber that falls 1 GiB behind fails with SQLSTATE 54000.
func (t *Table) Subscribe() connectors.Source {
	// A commit records its changes, or does not, from its start.
	t.writing.Lock()
	defer t.writing.Unlock()
	t.store.mu.Lock()
	defer t.store.mu.Unlock()
	h := t.changes.visible
	s := &subscription{table: t, identity: rand.Text(), first: h.end, present: t.committed(), reached: tail{h.end, h.bytes}}
	t.subscribers[s] = struct{}{}
	return s
}

type subscription struct {
	table    *Table
	identity string
	// first is the offset, in the table's changes, of the first after the present rows.
	first int64

	// Store.mu guards the rest.
	// present is nil once its rows have been read.
	present *snapshot
	reached tail
	reading bool
	failure error
}

func (s *subscription) Bounded() bool { return false }

func (s *subscription) position(change int64) connectors.Position {
	return connectors.Position{Offset: 1 + change - s.first, Identity: s.identity}
}

func (s *subscription) check() error {
	s.table.store.mu.Lock()
	defer s.table.store.mu.Unlock()
	return cmp.Or(s.failure, s.table.changes.failure)
}

func (s *subscription) Partitions(context.Context) ([]connectors.Partition, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	_, end := s.table.changes.Bounds()
	return []connectors.Partition{{Name: partitionName, Start: connectors.Position{Identity: s.identity}, End: s.position(end)}}, nil
}

func (s *subscription) NewReader(options connectors.ReadOptions) (connectors.Reader, error) {
	t := s.table
	return &subscriber{subscription: s, scanner: t.newScanner(t.spans(nil), options), changes: t.changes.newReader(options)}, nil
}

func (s *subscription) Close() {
	t := s.table
	t.store.mu.Lock()
	s.end(errClosed)
	t.store.mu.Unlock()
	_ = t.trimChanges() // A later trim, or the next Open, deletes what this does not.
}

// end needs Store.mu.
func (s *subscription) end(reason error) {
	s.failure = cmp.Or(s.failure, reason)
	s.forgetPresent()
	delete(s.table.subscribers, s)
}

// forgetPresent needs Store.mu.
func (s *subscription) forgetPresent() {
	s.present.release()
	s.present = nil
}

// cutOffLaggards needs Store.mu.
func (t *Table) cutOffLaggards() {
	limit := t.store.limits.lagBytes
	for s := range t.subscribers {
		if t.changes.visible.bytes-s.reached.bytes > limit {
			s.end(sqlerr.New(sqlerr.LimitExceeded, "the query fell more than %d MiB behind the changes of table %q", limit>>20, t.schema.Name).
				WithHint("Read its rows faster, or run it again to start from the table's present rows."))
		}
	}
}

// trimChanges deletes the changes that every subscriber has read, once they are worth a write.
func (t *Table) trimChanges() error {
	t.store.mu.Lock()
	h, trimmed, subscribed := t.changes.visible, t.changes.tail, len(t.subscribers) > 0
	slowest := tail{h.end, h.bytes}
	for s := range t.subscribers {
		if s.reached.start < slowest.start {
			slowest = s.reached
		}
	}
	t.store.mu.Unlock()
	if slowest.start == trimmed.start || subscribed && slowest.bytes-trimmed.bytes < maxBlockBytes {
		return nil
	}
	return t.changes.TrimTo(slowest.start)
}

type subscriber struct {
	subscription *subscription
	// scanner is nil once the present rows have been read.
	scanner *scanner
	changes *logReader
}

func (r *subscriber) Assign(partition string, from connectors.Position) error {
	s := r.subscription
	if from.Offset > 0 && from.Identity != "" && from.Identity != s.identity {
		return sqlerr.New(sqlerr.ObjectNotInRequiredState, "the changes of table %q were not kept while nothing was reading them", s.table.schema.Name)
	}
	if err := r.changes.Assign(partition, connectors.Position{Offset: s.first + max(from.Offset-1, 0)}); err != nil {
		return err
	}
	if from.Offset > 0 {
		r.skipPresent()
	}
	s.table.store.mu.Lock()
	defer s.table.store.mu.Unlock()
	if s.reading {
		return sqlerr.New(sqlerr.InternalError, "a subscription to table %q has two readers", s.table.schema.Name)
	}
	s.reading = true
	return nil
}

func (r *subscriber) skipPresent() {
	r.scanner = nil
	s := r.subscription
	s.table.store.mu.Lock()
	defer s.table.store.mu.Unlock()
	s.forgetPresent()
}

func (r *subscriber) Read(string) (connectors.Chunk, error) {
	chunk, err := r.read()
	// Being cut off takes away what was being read, so it is the better explanation.
	if err = cmp.Or(r.subscription.check(), err); err != nil {
		return connectors.Chunk{}, err
	}
	return chunk, nil
}

func (r *subscriber) read() (connectors.Chunk, error) {
	s := r.subscription
	if r.scanner != nil {
		rows, err := r.scanner.read(&s.present)
		chunk := connectors.Chunk{Batch: rows, Next: connectors.Position{Identity: s.identity}}
		if err == nil && r.scanner.done() {
			r.skipPresent()
			chunk.Next = s.position(s.first)
		}
		if err != nil || rows != nil {
			return chunk, err
		}
	}
	chunk, err := r.changes.Read(partitionName)
	if err != nil {
		return chunk, err
	}
	next := chunk.Next.Offset
	chunk.Next = s.position(next)
	if chunk.Batch != nil {
		e := &r.changes.current
		reached := tail{next, e.bytesBefore}
		if next == e.end {
			reached.bytes += int64(len(e.data))
		}
		s.table.store.mu.Lock()
		s.reached = reached
		s.table.store.mu.Unlock()
		err = s.table.trimChanges()
	}
	return chunk, err
}

func (r *subscriber) Close() { r.changes.Close() }
