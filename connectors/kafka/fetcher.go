package kafka

import (
	"context"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const (
	// readerBytes is how much a reader holds before it stops fetching.
	readerBytes = 32 << 20
	// fetchBytes bounds a response, except that its first batch always comes whole.
	fetchBytes    = 2 << 20
	minFetchBytes = 16 << 10
)

// fetcher keeps a bounded queue of batches for each partition of a reader. One
// goroutine finds the partitions' leaders, and one for each leader fetches.
type fetcher struct {
	cluster *Cluster
	name    string
	client  *kgo.Client
	inflater
	wake func()
	// lost is signalled when a partition needs its leader found.
	lost    signal
	stop    context.CancelFunc
	running sync.WaitGroup

	mu     sync.Mutex
	topic  *topic
	feeds  map[int32]*feed
	lanes  map[int32]*lane
	held   int
	served int64
}

// feed is the fetched, unread part of one partition. The fetcher's lock guards it.
type feed struct {
	number   int32
	identity string
	leader   int32
	// offset is where the next fetch starts, and epoch the leader epoch of the
	// batch before it, by which the broker sees a log that was cut short and regrew.
	offset int64
	epoch  int32
	// outOfRange is set when the broker refuses offset, until the cause is known.
	outOfRange bool
	queue      []segment
	// queued counts the bytes in queue. held adds those that the reader has taken and not freed.
	queued, held int
	// parked is set while a partition's data has been dropped and nobody has asked for more.
	parked bool
	// served orders the partitions in a request, the longest neglected first.
	served   int64
	failures int
	outage   error
	// err is final, and follows the queue.
	err error
}

// segment is one partition's share of a response.
type segment struct {
	batches []recordBatch
	bytes   int
	// received is when the reader took it.
	received time.Time
}

// signal wakes a goroutine, now or when it next waits.
type signal chan struct{}

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

func (s signal) wait(ctx context.Context, timeout <-chan time.Time) {
	select {
	case <-s:
	case <-timeout:
	case <-ctx.Done():
	}
}

func startFetcher(c *Cluster, name string, wake func()) (*fetcher, error) {
	client, err := c.NewClient(kgo.WithPools(&buffers))
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	f := &fetcher{
		cluster: c, name: name, client: client, inflater: inflaterOf(client), wake: wake, lost: make(signal, 1), stop: stop,
		feeds: map[int32]*feed{}, lanes: map[int32]*lane{},
	}
	f.running.Go(func() { f.route(ctx) })
	return f, nil
}

func (f *fetcher) close() {
	f.stop()
	f.running.Wait()
	f.client.Close()
}

// add starts fetching a partition.
func (f *fetcher) add(number int32, from connectors.Position) *feed {
	p := &feed{number: number, identity: from.Identity, leader: noLeader, offset: from.Offset, epoch: noEpoch}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.feeds[number] = p
	f.lost.send()
	return p
}

// share is how much a partition asks for at a time.
func (f *fetcher) share() int {
	return min(max(readerBytes/2/len(f.feeds), minFetchBytes), fetchBytes)
}

func (f *fetcher) full() bool { return f.held >= readerBytes }

// wants reports whether a partition belongs in the next request to its leader.
// What the reader has taken does not count, so that fetching overlaps reading.
func (f *fetcher) wants(p *feed) bool {
	return !p.parked && p.err == nil && p.queued < f.share()/2
}

// update makes a change to a partition, under the lock, and resumes whatever it makes room for.
func (f *fetcher) update(p *feed, change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	wasFull, wanted, held := f.full(), f.wants(p), p.held
	change()
	f.held += p.held - held
	for broker, l := range f.lanes {
		if wasFull && !f.full() || broker == p.leader && !wanted && f.wants(p) {
			l.join()
		}
	}
}

// feedStatus is what a reader needs to know when it has nothing left of a partition.
type feedStatus struct {
	identity    string
	outage, err error
	// full is true if fetching has stopped for want of memory.
	full bool
}

// take hands the reader a partition's queue, if it has read all that it took before.
func (f *fetcher) take(p *feed, taken *[]segment) (status feedStatus) {
	f.update(p, func() {
		p.parked = false
		if len(*taken) == 0 {
			*taken, p.queue, p.queued = p.queue, nil, 0
		}
		status = feedStatus{identity: p.identity, outage: p.outage, err: p.err, full: f.full()}
	})
	return status
}

// charge counts memory that the reader has come to hold for a partition or, if negative, has freed.
func (f *fetcher) charge(p *feed, bytes int) {
	if bytes != 0 {
		f.update(p, func() { p.held += bytes })
	}
}

// park drops what a partition holds, and leaves it to be fetched from offset after the next take.
func (f *fetcher) park(p *feed, offset int64) (dropped, stillFull bool) {
	f.update(p, func() {
		stillFull = f.held-p.held >= readerBytes
		if dropped = p.held > 0; dropped {
			// Any error lay beyond the dropped data, and will be met again.
			*p = feed{number: p.number, identity: p.identity, leader: p.leader, offset: offset, epoch: noEpoch, parked: true}
			if p.leader == noLeader {
				f.lost.send()
			}
		}
	})
	return dropped, stillFull
}

// route finds a leader for every partition that has none, for as long as it takes.
func (f *fetcher) route(ctx context.Context) {
	for f.lost.wait(ctx, nil); ctx.Err() == nil; f.lost.wait(ctx, nil) {
		t, err := f.cluster.describe(ctx, f.name)
		f.mu.Lock()
		var refused []int32
		failures := 0
		for _, p := range f.feeds {
			switch {
			case p.err != nil:
			case err != nil && p.leader == noLeader:
				f.fail(p, err)
			case err == nil && p.identity != "" && p.identity != t.identity():
				f.fail(p, errReplaced(t, p))
			case err == nil && p.outOfRange:
				refused = append(refused, p.number)
			case err == nil:
				f.assignLeader(ctx, t, p)
			}
			if p.err == nil {
				failures = max(failures, min(p.failures, 5))
			}
		}
		f.mu.Unlock()
		for _, number := range refused {
			f.diagnose(ctx, t, number)
		}
		f.wake()
		if failures > 0 && sleep(ctx, connectors.Backoff(failures-1)) != nil {
			return
		}
	}
}

func (f *fetcher) assignLeader(ctx context.Context, t *topic, p *feed) {
	p.identity = t.identity()
	if int(p.number) >= len(t.partitions) || t.partitions[p.number].Leader == noLeader {
		f.fail(p, kerr.LeaderNotAvailable)
		return
	}
	f.topic = t
	leader := t.partitions[p.number].Leader
	if leader == p.leader {
		return
	}
	p.leader = leader
	if f.lanes[leader] == nil {
		l := &lane{broker: leader, poked: make(signal, 1)}
		f.lanes[leader] = l
		f.running.Go(func() { f.fetch(ctx, l) })
	}
	f.lanes[leader].join()
}

// diagnose fails a partition whose offset the broker refused, saying why.
func (f *fetcher) diagnose(ctx context.Context, t *topic, number int32) {
	start, err := f.cluster.offset(ctx, t, number, earliest, readCommitted)
	var end int64
	if err == nil {
		end, err = f.cluster.offset(ctx, t, number, latest, readCommitted)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	p := f.feeds[number]
	switch {
	case !p.outOfRange:
		return
	case err != nil:
	case p.offset < start:
		err = errRemoved(f.name, p, start)
	default:
		err = errTruncated(f.name, p, min(end, p.offset))
	}
	f.fail(p, err)
}

// fail takes a partition from its leader, for good unless err may pass.
func (f *fetcher) fail(p *feed, err error) {
	p.leader = noLeader
	err = f.cluster.explain(err, "read", f.name)
	if !connectors.IsOutage(err) {
		p.err = err
		return
	}
	// One failure is a leader that moved or a connection that had gone idle.
	if p.failures++; p.failures > 1 {
		p.outage = err
	}
	f.lost.send()
}

func errReplaced(t *topic, p *feed) error {
	return sqlerr.New(sqlerr.ObjectNotInRequiredState, "Kafka topic %q was deleted and created again after partition %d was read", t.name, p.number).
		WithDetail("Its id was %s and is now %s.", p.identity, t.identity()).
		WithHint("To read the new topic from its start, run ALTER QUERY … RESET TO EARLIEST.")
}

func errRemoved(name string, p *feed, start int64) error {
	return sqlerr.New(sqlerr.ObjectNotInRequiredState, "offsets %d to %d of Kafka topic %q partition %d were removed before they were read", p.offset, start-1, name, p.number).
		WithHint("To go on without them, run ALTER QUERY … RESET TO OFFSET %d PARTITION %d.", start, p.number)
}

func errTruncated(name string, p *feed, end int64) error {
	return sqlerr.New(sqlerr.ObjectNotInRequiredState, "Kafka topic %q partition %d was truncated to offset %d, but has been read up to offset %d", name, p.number, end, p.offset).
		WithDetail("A broker lost records, as in an unclean leader election, or the position was set past the end.").
		WithHint("To go on from there, run ALTER QUERY … RESET TO OFFSET %d PARTITION %d.", end, p.number)
}

func errUnreadable(name string, partition int32, cause error) error {
	return sqlerr.New(sqlerr.DataCorrupted, "cannot read Kafka topic %q partition %d: %v", name, partition, cause).
		WithHint("To skip the batch, run ALTER QUERY … RESET TO OFFSET n PARTITION %d with an offset after it.", partition)
}
