package exec

import (
	"context"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/state"
)

// message is what crosses an exchange: rows, then a watermark, then a barrier. Rows and barrier may be nil.
type message struct {
	rows      *batch.Batch
	watermark int64
	barrier   *operator.Barrier
}

// link is the queue from one task to one of the next stage.
type link struct {
	messages chan message
	// spent brings batches back to be filled again.
	spent chan *batch.Batch
	wake  chan struct{}
}

const (
	// linkDepth lets a sender get through a receiver's pause, such as a window closing, on few cores.
	linkDepth = 8
	// budgetPerMessage keeps the queues, which no budget counts, small beside a small one.
	budgetPerMessage = 16 << 20
	// A sender holds rows until it has this many batches for one receiver, or has been told of as many watermarks.
	batchesPerMessage = 2
	advancesPerSend   = 4
)

// sender ends the chain of a task that another stage follows.
type sender struct {
	t     *task
	links []*link
	// held has the rows not yet sent, by receiver.
	held            []*batch.Batch
	router          router
	watermark, sent int64
	advances        int
	// heldText is the size of the held rows' strings, for a client's query.
	heldText int64
}

func newSender(t *task, index int, receivers []*receiver) *sender {
	s := &sender{
		t: t, watermark: batch.NoTime, sent: batch.NoTime,
		held: make([]*batch.Batch, len(receivers)), router: make(router, len(receivers)),
	}
	for _, r := range receivers {
		s.links = append(s.links, r.inputs[index].link)
	}
	return s
}

// router holds, for each receiver, its rows of the last batch.
type router [][]int32

// route passes each receiver's rows, if it has any, to hold.
func (r router) route(b *batch.Batch, hold func(to int, b *batch.Batch, rows []int32) error) error {
	switch {
	case len(b.Sel) == 0:
		return nil
	case len(r) == 1:
		return hold(0, b, b.Sel)
	}
	for to := range r {
		r[to] = r[to][:0]
	}
	hashes := b.Cols[operator.HashColumn].Ints
	for _, row := range b.Sel {
		to := state.Owner(hashes[row], len(r))
		r[to] = append(r[to], row)
	}
	for to, rows := range r {
		if len(rows) == 0 {
			continue
		}
		if err := hold(to, b, rows); err != nil {
			return err
		}
	}
	return nil
}

func (s *sender) Push(b *batch.Batch) error { return s.router.route(b, s.hold) }

func (s *sender) hold(to int, b *batch.Batch, rows []int32) error {
	if held := s.held[to]; held != nil && (held.Partial != b.Partial || held.Len+len(rows) > batch.MaxRows) {
		if err := s.send(nil); err != nil {
			return err
		}
	}
	if s.held[to] == nil {
		s.held[to] = s.links[to].blank(b)
	}
	s.held[to].Append(b, rows)
	if s.t.env.ForClient {
		s.heldText += textBytes(b, rows)
	}
	if s.held[to].Len >= batchesPerMessage*s.t.env.BatchRows || s.heldText >= batchesPerMessage*pieceBytes {
		return s.send(nil)
	}
	return nil
}

// blank returns an empty batch of the same shape as like.
func (l *link) blank(like *batch.Batch) *batch.Batch {
	var b *batch.Batch
	select {
	case b = <-l.spent:
	default:
	}
	if b == nil || b.Partial != like.Partial {
		b = batch.New(like.Types())
	}
	b.Reset(0)
	b.Partial = like.Partial
	return b
}

// send always sends to every receiver. Were one to hear of a watermark that
// another had not, a merge of their output could wait on it for ever.
func (s *sender) send(barrier *operator.Barrier) error {
	for to, link := range s.links {
		if s.held[to] == nil && s.watermark == s.sent && barrier == nil {
			continue
		}
		if err := s.put(link, message{s.held[to], s.watermark, barrier}); err != nil {
			return err
		}
		s.held[to] = nil
	}
	s.sent, s.advances, s.heldText = s.watermark, 0, 0
	return nil
}

func (s *sender) put(to *link, m message) error {
	if len(to.messages) == cap(to.messages) {
		defer s.t.stall()()
	}
	select {
	case to.messages <- m:
		signal(to.wake)
		return nil
	case <-s.t.q.ctx.Done():
		return context.Cause(s.t.q.ctx)
	}
}

func (s *sender) Advance(watermark int64) error {
	s.watermark = watermark
	if s.advances++; s.advances < advancesPerSend {
		return nil
	}
	return s.send(nil)
}

func (s *sender) Flush() error { return s.send(nil) }

func (s *sender) Barrier(b operator.Barrier) error { return s.send(&b) }
