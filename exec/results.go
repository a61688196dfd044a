package exec

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/state"
)

const (
	// resultBytes is how much a query may get ahead of its client.
	resultBytes = 4 << 20
	// blockedAfter is how long a client takes no rows from a full queue before it counts as not reading.
	blockedAfter = 500 * time.Millisecond
	maxNotices   = 64
)

// Results is the queue from a query to its client. When it is full the query waits, and no other.
type Results struct {
	// arrived and taken wake the client and the query.
	arrived, taken chan struct{}

	mu    sync.Mutex
	queue []queued
	bytes int64
	// account has bytes too, until release. While all queues together are too long, this one is kept short.
	account *state.Account
	notices []*sqlerr.Error
	// lent is the batch that the client has, and spare the one before.
	lent, spare *batch.Batch
	fullSince   time.Time
	err         error
}

type queued struct {
	rows  *batch.Batch
	bytes int64
}

// NewResults returns an empty queue.
func NewResults() *Results {
	return &Results{arrived: make(chan struct{}, 1), taken: make(chan struct{}, 1)}
}

func (r *Results) push(from *task, b *batch.Batch) error {
	ctx := from.q.ctx
	size := 8 * int64(len(b.Sel))
	for _, c := range b.Cols {
		size += c.Bytes(b.Sel)
	}
	for !r.tryPush(b, size) {
		resume := from.stall()
		select {
		case <-r.taken:
		case <-ctx.Done():
		}
		if resume(); ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	signal(r.arrived)
	return context.Cause(ctx)
}

func (r *Results) tryPush(b *batch.Batch, size int64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.bytes >= resultBytes || r.account.Overdrawn() {
		if r.fullSince.IsZero() {
			r.fullSince = time.Now()
		}
		return false
	}
	if len(r.queue) == 0 || r.queue[len(r.queue)-1].rows.Len+len(b.Sel) > batch.DefaultRows || r.queue[len(r.queue)-1].bytes >= pieceBytes {
		rows := r.spare
		if r.spare = nil; rows == nil {
			rows = batch.New(b.Types())
		}
		rows.Reset(0)
		r.queue = append(r.queue, queued{rows: rows})
	}
	tail := &r.queue[len(r.queue)-1]
	tail.rows.Append(b, b.Sel)
	tail.bytes += size
	r.bytes += size
	r.account.Add(size)
	return true
}

// Notify queues a notice for the client. It never blocks.
func (r *Results) Notify(notice *sqlerr.Error) {
	r.mu.Lock()
	if len(r.notices) < maxNotices {
		r.notices = append(r.notices, notice)
	}
	r.mu.Unlock()
	signal(r.arrived)
}

func (r *Results) end(err error) {
	r.mu.Lock()
	if r.err = err; err == nil {
		r.err = io.EOF
	}
	r.mu.Unlock()
	signal(r.arrived)
}

func (r *Results) blocked() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return !r.fullSince.IsZero() && time.Since(r.fullSince) > blockedAfter
}

// Poll returns, without waiting, the notices so far and the next rows, which are
// borrowed until the next call. After the last rows it gives io.EOF or the query's error.
func (r *Results) Poll() (*batch.Batch, []*sqlerr.Error, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	notices := r.notices
	r.notices = nil
	if len(r.queue) == 0 {
		return nil, notices, r.err
	}
	head := r.queue[0]
	r.queue[0] = queued{}
	r.queue, r.bytes, r.fullSince = r.queue[1:], r.bytes-head.bytes, time.Time{}
	if r.account != nil {
		r.account.Add(-head.bytes)
	}
	r.lent, r.spare = head.rows, r.lent
	signal(r.taken)
	return head.rows, notices, nil
}

// release stops counting the rows of a query that was cancelled, since its client may never take them.
func (r *Results) release() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.account != nil {
		r.account.Clear()
		r.account = nil
	}
}

// Queued returns how many rows Poll can give without waiting.
func (r *Results) Queued() (rows int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, q := range r.queue {
		rows += int64(q.rows.Len)
	}
	return rows
}

// Arrived receives when Poll may have something new.
func (r *Results) Arrived() <-chan struct{} { return r.arrived }
