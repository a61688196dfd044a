package exec

import (
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/operator"
)

// maxMessageBytes is about the most in a message of several rows.
const maxMessageBytes = 512 << 10

// shipper is the sender of an exchange between shards. Its messages are part of its task's
// share of the epoch. Nothing leaves before the commit, so it sends only full messages until the barrier.
type shipper struct {
	t       *task
	router  router
	encoder messageEncoder
	// firstPartition is that of the first receiver.
	firstPartition int
	// held has the rows not yet sent, and told the last watermark sent, by receiver.
	held      []*batch.Batch
	told      []int64
	watermark int64
}

// newShipper returns the sender of that index among those of a stage.
func newShipper(t *task, index int, to *stage) *shipper {
	s := &shipper{
		t: t, router: make(router, to.tasks), encoder: messageEncoder{sender: index, hashed: to.tasks > 1},
		firstPartition: to.firstPartition, held: make([]*batch.Batch, to.tasks), watermark: batch.NoTime,
	}
	if to.merges {
		s.firstPartition += index
	}
	for range to.tasks {
		s.told = append(s.told, batch.NoTime)
	}
	return s
}

func (s *shipper) Push(b *batch.Batch) error {
	s.t.q.progressed.Store(true)
	return s.router.route(b, s.hold)
}

func (s *shipper) hold(to int, b *batch.Batch, rows []int32) error {
	held := s.held[to]
	stamped := len(b.Watermarks) > 0
	if held != nil && held.Len > 0 && (held.Partial != b.Partial || len(held.Watermarks) > 0 != stamped || held.Len+len(rows) > batch.MaxRows) {
		if err := s.send(to); err != nil {
			return err
		}
	}
	if held == nil || held.Partial != b.Partial {
		held = batch.New(b.Types())
		s.held[to] = held
	}
	held.Append(b, rows)
	// Many receivers share the memory that a few would have.
	if held.Partial = b.Partial; held.Len >= max(batchesPerMessage*s.t.env.BatchRows*linkDepth/max(len(s.held), linkDepth), 1) {
		return s.send(to)
	}
	return nil
}

func (s *shipper) send(to int) error {
	held := s.held[to]
	if held == nil || held.Len == 0 {
		if s.told[to] == s.watermark {
			return nil
		}
		return s.post(to, nil, nil, s.watermark)
	}
	partial := held.Partial
	err := s.sendRows(to, held, held.Sel, s.watermark)
	held.Reset(0)
	held.Partial = partial
	return err
}

// sendRows sends rows, and then a watermark.
func (s *shipper) sendRows(to int, b *batch.Batch, rows []int32, watermark int64) error {
	var size int64
	for _, c := range b.Cols {
		size += c.Bytes(rows)
	}
	if size <= maxMessageBytes || len(rows) <= 2 {
		return s.post(to, b, rows, watermark)
	}
	half := len(rows) / 2
	if b.Op(rows[half-1]) == batch.Replaced {
		half++
	}
	if err := s.sendRows(to, b, rows[:half], s.told[to]); err != nil {
		return err
	}
	return s.sendRows(to, b, rows[half:], watermark)
}

func (s *shipper) post(to int, b *batch.Batch, rows []int32, watermark int64) error {
	data, err := s.encoder.encode(b, rows, watermark)
	open := &s.t.open
	open.messages, open.messageBytes = append(open.messages, Message{s.firstPartition + to, data}), open.messageBytes+int64(len(data))
	s.told[to] = watermark
	return err
}

func (s *shipper) Advance(watermark int64) error {
	if watermark > s.watermark {
		s.watermark = watermark
		s.t.q.progressed.Store(true)
	}
	return nil
}

func (s *shipper) Flush() error { return nil }

func (s *shipper) Barrier(operator.Barrier) error {
	for to := range s.held {
		if err := s.send(to); err != nil {
			return err
		}
	}
	return nil
}
