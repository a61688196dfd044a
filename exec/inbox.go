package exec

import (
	"context"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/state"
)

// inbox is the receiver of an exchange between shards. It reads committed messages, so
// like a source task it takes its barriers from the coordinator and saves its positions.
type inbox struct {
	*receiver
	reader connectors.Reader
	// lanes has one entry or, for a merge, one for each input.
	lanes []*lane

	// due is the barrier that the coordinator has sent.
	due atomic.Pointer[operator.Barrier]
	// These are as a source task's.
	asleep, rested atomic.Bool
}

// lane is one partition of messages.
type lane struct {
	number int
	name   string
	// position is that of the message in hand, or else of the next.
	position connectors.Position
	// after is the position after the message in hand, if there is one.
	after *connectors.Position
	// skip is how many rows of the next message an earlier run took.
	skip    int
	data    []byte
	decoder messageDecoder
	// offset publishes the position.
	offset atomic.Int64
}

func newInbox(r *receiver, s *stage, index int) *inbox {
	in := &inbox{receiver: r}
	partitions := []int{s.firstPartition + index}
	if s.merges {
		partitions = numbers(s.firstPartition, len(r.inputs))
	}
	from := r.q.config.From.Inboxes
	for i, number := range partitions {
		l := &lane{number: number, name: strconv.Itoa(number)}
		if at := slices.IndexFunc(from, func(saved state.Inbox) bool { return saved.Partition == number }); at >= 0 {
			l.position, l.skip = from[at].Position, from[at].Taken
			for sender, watermark := range from[at].Watermarks {
				r.inputs[i+sender].watermark = watermark
			}
		}
		l.offset.Store(l.position.Offset)
		in.lanes = append(in.lanes, l)
	}
	return in
}

func (in *inbox) run() error {
	if err := in.connect(); err != nil {
		return err
	}
	defer in.reader.Close()
	for i := range in.inputs {
		if err := in.finishMessage(&in.inputs[i], message{watermark: in.inputs[i].watermark}); err != nil {
			return err
		}
	}
	for {
		if err := in.step(); err != nil {
			return err
		}
	}
}

func (in *inbox) connect() (err error) {
	in.reader, err = in.q.config.Shard.Exchanges.NewReader(connectors.ReadOptions{
		Columns: []int{0}, MaxRows: 1, Now: in.q.rt.Now, Wake: func() { signal(in.wake) },
	})
	if err != nil {
		return err
	}
	for _, l := range in.lanes {
		if err := in.reader.Assign(l.name, l.position); err != nil {
			in.reader.Close()
			return err
		}
	}
	return nil
}

func (in *inbox) step() error {
	if b := in.due.Swap(nil); b != nil {
		return in.barrier(*b)
	}
	if in.Full() {
		defer time.AfterFunc(recheck, func() { signal(in.wake) }).Stop()
		return in.sleep()
	}
	more, err := in.take()
	if !more && err == nil {
		if err = in.pushMerged(); err == nil {
			more, err = in.flush()
		}
	}
	if err != nil {
		return err
	}
	if more || in.busy {
		return context.Cause(in.q.ctx)
	}
	in.rested.Store(true)
	in.asleep.Store(true)
	defer in.asleep.Store(false)
	return in.sleep()
}

// take fills the links from the lanes, and has the receiver take one step.
func (in *inbox) take() (took bool, err error) {
	for i, l := range in.lanes {
		if l.after == nil {
			loaded, err := in.load(i, l)
			if took = took || loaded; err != nil {
				return false, err
			}
		}
	}
	step := in.takeAny
	if in.ordered {
		step = in.takeEarliest
	}
	stepped, err := step()
	for i, l := range in.lanes {
		if from := &in.inputs[i]; l.after != nil && from.head.rows == nil && len(from.link.messages) == 0 {
			in.move(l, *l.after)
		}
	}
	if stepped {
		in.q.progressed.Store(true)
	}
	return took || stepped, err
}

// load puts a lane's next message on its sender's link, and reports whether the lane had anything.
func (in *inbox) load(index int, l *lane) (bool, error) {
	chunk, err := in.reader.Read(l.name)
	if err != nil || chunk.Batch == nil {
		moved := err == nil && chunk.Next.Offset != l.position.Offset
		if moved {
			in.move(l, chunk.Next)
		}
		return moved, err
	}
	// The chunk is gone once another lane is read.
	l.data = append(l.data[:0], chunk.Batch.Cols[0].Strings[chunk.Batch.Sel[0]]...)
	sender, m, err := l.decoder.decode(l.data)
	if err != nil {
		return false, err
	}
	if sender >= len(in.inputs) || in.ordered && sender != index {
		return false, errMalformedMessage
	}
	from := &in.inputs[sender]
	// A sender that has started again may not yet know how far it had come.
	m.watermark, l.after = max(m.watermark, from.watermark), &chunk.Next
	if l.skip > 0 {
		from.head, from.taken, l.skip = m, l.skip, 0
	} else {
		from.link.messages <- m
	}
	return true, nil
}

func (in *inbox) move(l *lane, to connectors.Position) {
	l.position, l.after = to, nil
	l.offset.Store(to.Offset)
	in.q.progressed.Store(true)
}

func (in *inbox) barrier(b operator.Barrier) error {
	if err := in.pushMerged(); err != nil {
		return err
	}
	for i, l := range in.lanes {
		saved, senders := state.Inbox{Partition: l.number, Position: l.position, Taken: l.skip}, in.inputs
		if in.ordered {
			if senders = in.inputs[i : i+1]; senders[0].head.rows != nil {
				saved.Taken = senders[0].taken
			}
		}
		for _, from := range senders {
			saved.Watermarks = append(saved.Watermarks, from.watermark)
		}
		in.open.inboxes = append(in.open.inboxes, saved)
	}
	return in.endEpoch(b)
}

// post has the inbox end its epoch.
func (in *inbox) post(b *operator.Barrier) {
	in.rested.Store(false)
	in.due.Store(b)
	signal(in.wake)
}

func (in *inbox) working() bool { return !in.rested.Load() && !in.asleep.Load() }

// behind reports whether any lane has yet to reach its partition's end.
func (in *inbox) behind(ends []int64) bool {
	return slices.ContainsFunc(in.lanes, func(l *lane) bool { return l.offset.Load() < ends[l.number] })
}
