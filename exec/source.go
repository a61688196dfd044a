package exec

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/watermark"
)

// sourceTask is a task that reads some partitions. The coordinator steers it by posting orders.
type sourceTask struct {
	*task
	reader     connectors.Reader
	partitions []*partition
	clock      *rowClock
	meter      *meter
	// ready ranks the partitions that may have something to read, and holding those that the watermark waits for.
	ready, holding ranking
	// unready holds those that a read has found nothing in since the reader last woke the task.
	unready []*partition
	// staying is the partition that its reader has asked to go on with.
	staying *partition
	// assigned counts partitions, and unchecked the picks since drift was last checked.
	assigned, unchecked int
	// highest is the greatest watermark that a partition has had, and clockedAt when all last took the clock's.
	highest, clockedAt int64
	// announced is the watermark last passed down the chain.
	announced int64
	// waiting is the partition whose chunk has been read but must wait its turn. The reader is not used meanwhile.
	waiting *partition
	chunk   connectors.Chunk

	mu     sync.Mutex
	orders []func() error
	// held is true while orders that go together are being posted.
	held bool

	// woken is set by the reader. Rested is true if the task has run out of input since it was last cleared.
	woken, asleep, rested atomic.Bool
}

func newSourceTask(t *task, alone bool) *sourceTask {
	s := &sourceTask{task: t, announced: batch.NoTime, highest: batch.NoTime}
	s.ready, s.holding = newRanking((*partition).readable), newRanking(func(p *partition) bool { return !p.dormant() })
	s.meter = t.q.instruments.meter(Place{Node: t.scan.node}, t.index)
	s.clock = &rowClock{source: s, alone: alone, flushed: batch.NoTime}
	return s
}

// post has the task carry out an order between two reads. It never blocks.
func (s *sourceTask) post(order func() error) {
	s.mu.Lock()
	s.orders = append(s.orders, order)
	s.mu.Unlock()
	signal(s.wake)
}

func (s *sourceTask) holdOrders(held bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held = held; !held && s.orders != nil {
		signal(s.wake)
	}
}

// maxOrders is how many orders may wait for a task before regular listings stop adding to them.
const maxOrders = 1024

// stuck reports whether orders are piling up, as they do for as long as the query's client does not read.
func (s *sourceTask) stuck() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.orders) > maxOrders
}

func (s *sourceTask) obey() error {
	s.mu.Lock()
	var orders []func() error
	if !s.held {
		orders, s.orders = s.orders, nil
	}
	s.mu.Unlock()
	for _, order := range orders {
		if err := order(); err != nil {
			return err
		}
	}
	return context.Cause(s.q.ctx)
}

func (s *sourceTask) run() (err error) {
	if err := s.clock.compile(); err != nil {
		return err
	}
	readers := max(len(*s.scan.partitions.Load()), 1)
	if s.scan.follower() != nil {
		readers = 1
	}
	s.reader, err = s.scan.Source.NewReader(connectors.ReadOptions{
		Columns: s.scan.spec.Read, MaxRows: s.env.BatchRows, Now: s.q.rt.Now, Spare: s.q.rt.Parallelism/readers - 1,
		Wake: func() {
			s.woken.Store(true)
			signal(s.wake)
		},
	})
	if err != nil {
		return err
	}
	defer s.reader.Close()
	for {
		if err := s.obey(); err != nil {
			return err
		}
		p, heldBack := s.pick()
		if p == nil {
			err = s.rest(heldBack)
		} else if _, err = s.read(p); err == nil {
			s.report()
		}
		if err != nil {
			return err
		}
	}
}

// assign adds a partition. Windows that the task has already closed are closed for it too.
func (s *sourceTask) assign(p *partition) error {
	s.partitions = append(s.partitions, p)
	p.raise(s.announced)
	p.serial, s.assigned, s.highest = s.assigned, s.assigned+1, max(s.highest, p.watermark.Load())
	s.holding.add(p)
	s.setReady(p, true)
	s.q.progressed.Store(true)
	switch {
	case p.ended.Load():
		return nil
	case s.scan.stopsAtPresentEnd() && p.position.Offset >= p.stop:
		s.end(p)
		return nil
	}
	return s.reader.Assign(p.name, p.position)
}

func (s *sourceTask) setReady(p *partition, ready bool) {
	switch {
	case ready == p.ready:
	case ready:
		s.ready.add(p)
	case !p.ended.Load() && s.scan.follower() == nil:
		s.unready = append(s.unready, p)
	}
	p.ready = ready
}

// fewPartitions is how many a task can look through for each chunk. With more, it looks that much less often.
const fewPartitions = 64

// driftMemory is how much state a query holds before it is worth keeping its partitions together.
const driftMemory = 32 << 20

// pick returns the partition to read next: the one furthest behind in event
// time, since reading any other only opens more windows.
func (s *sourceTask) pick() (next *partition, heldBack bool) {
	if s.Full() {
		return nil, true
	}
	if s.waiting != nil {
		if s.mustWait(s.waiting) {
			return nil, false
		}
		return s.waiting, false
	}
	if s.woken.Swap(false) {
		for _, p := range s.unready {
			s.setReady(p, true)
		}
		s.unready = s.unready[:0]
	}
	if s.staying != nil && s.staying.readable() {
		return s.staying, false
	}
	next = s.ready.first()
	if next == nil || s.scan.drift == 0 || s.q.account.Used() < min(driftMemory, s.q.rt.Budget.Limit()/4) {
		return next, false
	}
	if s.unchecked++; s.unchecked <= len(s.partitions)/fewPartitions {
		return next, false
	}
	slowest := watermark.Behind(next.trailingWatermark(), s.scan.drift)
	for _, scan := range s.q.scans {
		for _, other := range *scan.partitions.Load() {
			// One whose turn comes later would wait for this one in return.
			if scan.drift != 0 && other.watermark.Load() < slowest && other.behind() && scan.turn <= s.scan.turn {
				return nil, true
			}
		}
	}
	s.unchecked = 0
	return next, false
}

// mustWait reports whether the chunk just read from a partition has to wait its turn, and if so asks for one.
func (s *sourceTask) mustWait(p *partition) bool {
	if s.scan.turn == 0 || s.chunk.Batch == nil || s.chunk.Next.Offset <= p.cleared.Load() {
		return false
	}
	signal(s.q.turnWanted)
	return true
}

// recheck is how soon a task that is held back looks again.
const recheck = 2 * time.Millisecond

func (s *sourceTask) rest(heldBack bool) error {
	if err := s.advance(); err != nil {
		return err
	}
	if more, err := s.flush(); more || err != nil {
		return err
	}
	if heldBack {
		if s.Full() {
			defer s.stall()()
		}
		defer time.AfterFunc(recheck, func() { signal(s.wake) }).Stop()
		return s.sleep()
	}
	// One that waits its turn has not run out of input. But among shards the turn may wait for this one's commit.
	ranOut := s.waiting == nil || s.q.spread()
	s.rested.Store(ranOut || s.rested.Load())
	s.asleep.Store(ranOut)
	defer s.asleep.Store(false)
	if s.q.awaited.Load() || s.scan.bounded() {
		signal(s.q.attention)
	}
	return s.sleep()
}

// read takes one chunk from a partition through the chain, and reports whether it had any record.
func (s *sourceTask) read(p *partition) (bool, error) {
	defer s.watch.turnTo(s.watch.turnTo(s.meter))
	var err error
	if p.gone.Load() {
		return false, nil
	}
	if s.waiting == nil {
		if s.chunk, err = s.reader.Read(p.name); err != nil {
			return false, err
		}
	} else if s.waiting != p {
		return true, nil
	}
	if s.mustWait(p) {
		s.waiting = p
		return true, nil
	}
	chunk := s.chunk
	s.waiting, s.chunk = nil, connectors.Chunk{}
	if chunk.Outage == nil {
		p.outage.Store(nil)
	} else if outage := chunk.Outage; s.scan.spec.Follow {
		p.outage.Store(&outage)
	} else {
		return false, outage
	}
	for _, notice := range chunk.Notices {
		s.scan.notify(notice)
	}
	p.raise(s.announced)
	before := p.checkpoint()
	records, err := s.clock.process(p, &chunk)
	if err != nil {
		return false, err
	}
	s.open.counts.In += records
	s.q.rowsIn.Add(records)
	s.meter.rowsIn.Add(records)
	p.delivered.Add(records)
	s.setReady(p, records > 0 || chunk.Next != p.position)
	if p.position, s.staying = chunk.Next, nil; chunk.Stay {
		s.staying = p
	}
	p.reachMarks(p.position.Offset)
	if chunk.End || s.scan.stopsAtPresentEnd() && p.position.Offset >= p.stop {
		s.end(p)
	}
	if records > 0 {
		p.noteChunk()
	}
	p.offset.Store(p.position.Offset)
	if p.checkpoint() != before {
		s.q.progressed.Store(true)
	}
	return records > 0, s.advance()
}

func (s *sourceTask) end(p *partition) {
	if s.scan.follower() != nil {
		p.gone.Store(true)
		return
	}
	s.scan.horizon.raise(p.watermark.Load())
	p.raise(batch.EndOfTime)
	p.ended.Store(true)
}

// advance passes the least of the partitions' watermarks down the chain.
func (s *sourceTask) advance() error {
	if len(s.partitions) == 0 {
		return nil
	}
	if s.scan.spec.ProcessingTime && s.scan.spec.Follow {
		s.followClock()
	}
	// As when all are idle, with all dormant it is the highest.
	least := s.highest
	if first := s.holding.first(); first != nil {
		least = first.watermark.Load()
	}
	s.announced = max(s.announced, least)
	return s.chain.Advance(s.announced)
}

// followClock raises every watermark to the present, but many of them no more often than keeps that cheap.
func (s *sourceTask) followClock() {
	const microsEach = 10
	if now := s.Now(); len(s.partitions) <= fewPartitions || now-s.clockedAt >= microsEach*int64(len(s.partitions)) {
		for _, p := range s.partitions {
			p.raise(now)
		}
		s.clockedAt = now
	}
}

// raiseIdle lifts an idle partition's watermark, unless it has turned out not to be idle after all.
func (s *sourceTask) raiseIdle(p *partition, delivered, watermark int64, confirmed time.Time) error {
	if p.delivered.Load() != delivered || time.Since(confirmed) > confirmationLife {
		return nil
	}
	if found, err := s.read(p); found || err != nil {
		return err
	}
	if p.raise(watermark) {
		s.q.progressed.Store(true)
	}
	return s.advance()
}

// barrier ends the epoch. With poll, it first looks for a watermark that came with no records.
func (s *sourceTask) barrier(b operator.Barrier, poll bool) error {
	for _, p := range s.partitions {
		if poll && !p.ended.Load() && s.scan.follower() == nil {
			if _, err := s.read(p); err != nil {
				return err
			}
		}
	}
	s.clockedAt = 0
	if err := s.advance(); err != nil {
		return err
	}
	for _, p := range s.partitions {
		p.raise(s.announced)
		s.open.partitions = append(s.open.partitions, p.checkpoint())
	}
	return s.endEpoch(b)
}
