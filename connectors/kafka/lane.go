package kafka

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// longPoll is how long the broker holds a fetch that finds nothing.
	longPoll = 500 * time.Millisecond
	// A partition joins a long poll only by dropping its connection. So for
	// busyPeriod after one had to, the broker answers at once while any partition
	// is left out, and the fetcher does the waiting, busyPoll at a time.
	busyPeriod = time.Second
	busyPoll   = 2 * time.Millisecond

	// smallSegment is a size below which a response's own framing is worth freeing.
	smallSegment = 64 << 10
)

// lane fetches from one broker. The fetcher's lock guards it.
type lane struct {
	broker int32
	poked  signal
	joined time.Time
	// interrupt ends the long poll, if one is in flight.
	interrupt context.CancelFunc
}

// join brings partitions that were left out into the lane's requests.
func (l *lane) join() {
	l.joined = time.Now()
	if l.interrupt != nil {
		l.interrupt()
	}
	l.poked.send()
}

// fetch is the loop of one lane.
func (f *fetcher) fetch(ctx context.Context, l *lane) {
	for ctx.Err() == nil {
		attempt, interrupt := context.WithCancel(ctx)
		request := f.nextRequest(l, interrupt)
		if request == nil {
			// If memory is short, only a Read can free some.
			f.wake()
			l.poked.wait(ctx, nil)
		} else if !f.exchange(attempt, l, request) && request.MaxWaitMillis == 0 {
			l.poked.wait(ctx, time.After(busyPoll))
		}
		interrupt()
	}
}

// nextRequest returns a request for the lane's partitions that have room, or nil.
func (f *fetcher) nextRequest(l *lane, interrupt context.CancelFunc) *kmsg.FetchRequest {
	f.mu.Lock()
	defer f.mu.Unlock()
	var wanting []*feed
	var leftOut, recovering bool
	for _, p := range f.feeds {
		switch {
		case p.leader != l.broker:
		case f.wants(p):
			wanting = append(wanting, p)
			recovering = recovering || p.failures > 0
		default:
			leftOut = true
		}
	}
	if len(wanting) == 0 || f.full() {
		return nil
	}
	slices.SortFunc(wanting, func(a, b *feed) int { return cmp.Compare(a.served, b.served) })
	asked := make([]kmsg.FetchRequestTopicPartition, len(wanting))
	for i, p := range wanting {
		asked[i] = newFetchPartition(f.topic, p.number, p.offset, f.share())
		asked[i].LastFetchedEpoch = p.epoch
	}
	request := newFetch(f.topic, asked)
	request.IsolationLevel = readCommitted
	if busy := leftOut && time.Since(l.joined) < busyPeriod; !busy && !recovering {
		request.MaxWaitMillis = int32(longPoll.Milliseconds())
		l.interrupt = interrupt
	}
	return request
}

// delivery is a broker's answer for one partition.
type delivery struct {
	segment
	epoch int32
	// diverged is true if the broker's log parts from what was fetched, at divergesAt.
	diverged   bool
	divergesAt int64
	// refusal is the broker's error, and damage what was wrong with the bytes after the segment.
	refusal, damage error
}

// exchange sends a request and queues the answers. It reports whether there was news.
func (f *fetcher) exchange(ctx context.Context, l *lane, request *kmsg.FetchRequest) (news bool) {
	response, err := request.RequestWith(ctx, f.client.Broker(int(l.broker)))
	var deliveries map[int32]delivery
	if err == nil {
		deliveries, err = unpack(response), kerr.ErrorForCode(response.ErrorCode)
	}
	f.mu.Lock()
	l.interrupt = nil
	for _, asked := range request.Topics[0].Partitions {
		p := f.feeds[asked.Partition]
		switch {
		case p.leader != l.broker || p.offset != asked.FetchOffset || p.parked:
			// The partition has moved on since the request.
		case err == nil:
			news = f.deliver(p, deliveries[p.number]) || news
		case ctx.Err() == nil:
			f.fail(p, err)
			news = true
		}
	}
	f.mu.Unlock()
	if news {
		f.wake()
	}
	return news
}

func unpack(response *kmsg.FetchResponse) map[int32]delivery {
	deliveries := map[int32]delivery{}
	for _, t := range response.Topics {
		total := 0
		for i := range t.Partitions {
			total += len(t.Partitions[i].RecordBatches)
		}
		for i := range t.Partitions {
			answer := &t.Partitions[i]
			// A partition that is not being read must not keep the others' bytes alive.
			size := total
			if own := len(answer.RecordBatches); own < max(total-total/4, smallSegment) {
				answer.RecordBatches, size = bytes.Clone(answer.RecordBatches), own
			}
			d := delivery{divergesAt: answer.DivergingEpoch.EndOffset, refusal: kerr.ErrorForCode(answer.ErrorCode)}
			d.batches, d.epoch, d.damage = committedBatches(answer)
			d.bytes = size + cap(d.batches)*int(unsafe.Sizeof(recordBatch{}))
			d.diverged = d.divergesAt >= 0
			deliveries[answer.Partition] = d
		}
	}
	return deliveries
}

func (f *fetcher) deliver(p *feed, d delivery) (news bool) {
	switch {
	case errors.Is(d.refusal, kerr.OffsetOutOfRange):
		p.leader, p.outOfRange = noLeader, true
		f.lost.send()
		return false
	case d.refusal != nil:
		f.fail(p, d.refusal)
		return true
	case d.diverged:
		f.fail(p, errTruncated(f.name, p, d.divergesAt))
		return true
	}
	news = p.outage != nil || len(d.batches) > 0 || d.damage != nil
	p.failures, p.outage = 0, nil
	if len(d.batches) > 0 {
		p.offset, p.epoch = max(p.offset, d.batches[len(d.batches)-1].end), d.epoch
		p.queue = append(p.queue, d.segment)
		p.queued += d.bytes
		p.held += d.bytes
		f.held += d.bytes
		f.served++
		p.served = f.served
	}
	if d.damage != nil {
		f.fail(p, errUnreadable(f.name, p.number, d.damage))
	}
	return news
}
