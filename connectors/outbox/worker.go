package outbox

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const (
	partition = "0"
	// A publication is at most this large, unless the sink is a Lingerer. Rows
	// are limited too because they can take far less room in a log than in a sink.
	maxBytes = 64 << 20
	maxRows  = 1 << 20
)

// note is stored with the log, as JSON.
type note struct {
	// Shift is the sink's position less the log's offset. Accepting a sink that is ahead raises it.
	Shift int64 `json:",omitempty"`
	// Limit is set until the sink has been found at or before this offset. It outlives
	// a restart, by when a restored log may have grown past the sink's position.
	Limit *int64 `json:",omitempty"`
}

// worker is the publisher's goroutine.
type worker struct {
	*Publisher
	sink   connectors.Sink
	reader connectors.Reader

	bytes, rows int64
	linger      time.Duration
	// waitingSince is about when the oldest unpublished row arrived, or zero.
	waitingSince time.Time

	note note
	// limit is the furthest offset that the sink can have from this directory.
	limit    int64
	failures int
	kept     []int32
}

// newWorker returns a worker to close even with an error.
func newWorker(p *Publisher, columns int, sink connectors.Sink) (w *worker, err error) {
	w = &worker{Publisher: p, sink: sink, bytes: maxBytes, rows: maxRows}
	if lingerer, ok := sink.(connectors.Lingerer); ok {
		w.bytes, w.linger = lingerer.Linger()
		w.rows = math.MaxInt64
	}
	all := make([]int, columns)
	for i := range all {
		all[i] = i
	}
	source := p.log.Source()
	if w.reader, err = source.NewReader(connectors.ReadOptions{Columns: all, MaxRows: batch.DefaultRows, Wake: p.nudge}); err != nil {
		return w, err
	}
	if p.peek, err = source.NewReader(connectors.ReadOptions{MaxRows: 1}); err != nil {
		return w, err
	}
	stored, err := p.log.Note()
	if err != nil {
		return w, err
	}
	if stored != nil && json.Unmarshal(stored, &w.note) != nil {
		return w, sqlerr.New(sqlerr.DataCorrupted, "the stored position of the query's sink is malformed")
	}
	_, end := p.log.Bounds()
	w.limit = *cmp.Or(w.note.Limit, &end)
	return w, w.save(note{Shift: w.note.Shift, Limit: new(w.limit)})
}

func (w *worker) save(n note) error {
	stored, err := json.Marshal(n)
	if err != nil {
		return err
	}
	w.note = n
	return w.log.SetNote(stored)
}

func (w *worker) close() {
	w.sink.Close()
	w.Watermark() // The last answer stands from here on.
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, r := range []connectors.Reader{w.reader, w.peek} {
		if r != nil {
			r.Close()
		}
	}
	w.peek = nil
}

// run publishes until a final error.
func (w *worker) run(ctx context.Context) error {
	for {
		err := w.recover(ctx)
		for err == nil {
			err = w.publishNext(ctx)
		}
		if !connectors.IsOutage(err) || ctx.Err() != nil {
			return err
		}
		if w.failures == 0 {
			w.options.Log.Warn("sink unavailable; retrying", "error", err.Error())
		}
		w.update(func() { w.outage, w.tried = err, true })
		select {
		case <-time.After(connectors.Backoff(w.failures)):
			w.failures++
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// recover brings the log's start to the sink's position.
func (w *worker) recover(ctx context.Context) error {
	position, err := w.sink.Recover(ctx)
	if err != nil {
		return err
	}
	start, end := w.log.Bounds()
	shift, first := w.note.Shift, w.note.Limit != nil
	switch offset := position - shift; {
	case offset < start:
		return behind(position, start+shift)
	case offset <= w.limit:
	case first && w.options.AcceptAhead:
		shift = position - start
	default:
		return cmp.Or(w.save(note{Shift: shift, Limit: new(w.limit)}), ahead(position, w.limit+shift))
	}
	if first {
		if err := w.save(note{Shift: shift}); err != nil {
			return err
		}
	}
	w.limit = position - shift
	if err := w.log.TrimTo(w.limit); err != nil {
		return err
	}
	// While rows wait, an outage is over only when some are published.
	if w.limit > start || w.limit == end || w.failures == 0 {
		w.succeeded()
	}
	return nil
}

func ahead(position, limit int64) error {
	return fmt.Errorf("%w: %w", ErrSinkAhead,
		sqlerr.New(sqlerr.ObjectNotInRequiredState, "it has %d rows of the query's output, and the directory had produced %d", position, limit).
			WithDetail("The directory was restored from a backup or copied, so publishing could repeat rows. Nothing was published."))
}

func behind(position, published int64) error {
	message := fmt.Sprintf("the sink has gone back to position %d", position)
	if position == 0 {
		message = "the sink has lost its record of what was published"
	}
	return sqlerr.New(sqlerr.ObjectNotInRequiredState, "%s, and the %d rows published to it are no longer kept", message, published).
		WithHint("Restore the sink's position marker, or drop the query and create it again.")
}

func (w *worker) succeeded() {
	if w.failures > 0 {
		w.options.Log.Warn("sink available again")
	}
	w.failures = 0
	w.update(func() { w.outage, w.tried = nil, true })
}

// await returns once a publication is due.
func (w *worker) await(ctx context.Context) error {
	for {
		partitions, err := w.log.Source().Partitions(ctx)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		var due <-chan time.Time
		if start := partitions[0].Start.Offset; start < partitions[0].End.Offset {
			if w.waitingSince.IsZero() {
				w.waitingSince = time.Now()
			}
			w.mu.Lock()
			flushing := w.flushTo > start
			w.mu.Unlock()
			watermark, _ := w.log.Watermark()
			left := w.linger - time.Since(w.waitingSince)
			if left <= 0 || flushing || w.Backlog() >= w.bytes || watermark == batch.EndOfTime {
				return nil
			}
			due = time.After(left)
		} else {
			w.waitingSince = time.Time{}
		}
		select {
		case <-w.wake:
		case <-due:
		case <-ctx.Done():
		}
	}
}

func (w *worker) publishNext(ctx context.Context) error {
	if err := w.await(ctx); err != nil {
		return err
	}
	began := time.Now()
	from, _ := w.log.Bounds()
	to, err := w.log.Reach(w.bytes)
	if err != nil {
		return err
	}
	to = from + min(to-from, w.rows)
	w.limit = to

	// A failure to read is final, whatever the sink makes of it.
	var readErr error
	err = w.sink.Publish(ctx, from+w.note.Shift, to+w.note.Shift, func(yield func(*batch.Batch, error) bool) {
		if readErr = w.read(from, to, func(b *batch.Batch) bool { return yield(b, nil) }); readErr != nil {
			yield(nil, readErr)
		}
	})
	if err := cmp.Or(readErr, err); err != nil {
		return err
	}
	if err := w.log.TrimTo(to); err != nil {
		return err
	}
	w.waitingSince = began
	w.succeeded()
	return nil
}

// read yields the rows between two offsets, numbered as the sink knows them.
func (w *worker) read(from, to int64, yield func(*batch.Batch) bool) error {
	if err := w.reader.Assign(partition, connectors.Position{Offset: from}); err != nil {
		return err
	}
	for from < to {
		chunk, err := w.reader.Read(partition)
		if err != nil {
			return err
		}
		b := *chunk.Batch
		b.Sel = b.Sel[:min(to, chunk.Next.Offset)-from]
		from = chunk.Next.Offset
		for row := range b.Origin.Positions {
			b.Origin.Positions[row] += w.note.Shift
		}
		if len(w.options.Skip) > 0 {
			w.kept = slices.DeleteFunc(append(w.kept[:0], b.Sel...), func(row int32) bool {
				_, skipped := slices.BinarySearch(w.options.Skip, b.Origin.Positions[row])
				return skipped
			})
			b.Sel = w.kept
		}
		if len(b.Sel) > 0 && !yield(&b) {
			break
		}
	}
	return nil
}
