package outbox

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/native"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/storage"
	"github.com/chronos-sql/chronos/storage/crashtest"
)

var (
	columns = []types.Type{types.Of(types.BigInt)}
	quiet   = slog.New(slog.DiscardHandler)
	errDown = &connectors.Outage{Err: errors.New("connection refused")}
)

// memorySink keeps the values that it is given, and holds its writer to the contract.
type memorySink struct {
	mu       sync.Mutex
	position int64
	values   []int64
	sizes    []int64
	down     bool
	closes   int
	// fail says whether a Publish reports an outage, and whether it took effect all the same.
	fail func() (failed, applied bool)
	// refused is a value that gives a RowError, unless it is 0.
	refused   int64
	recovered bool
}

func (s *memorySink) with(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *memorySink) Recover(context.Context) (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.down {
		return 0, errDown
	}
	s.recovered = true
	return s.position, nil
}

func (s *memorySink) Publish(_ context.Context, from, to int64, rows iter.Seq2[*batch.Batch, error]) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.recovered || from != s.position || to <= from {
		return errors.New("the writer broke the contract")
	}
	s.recovered = false
	var values []int64
	for b, err := range rows {
		if err != nil {
			return err
		}
		for _, row := range b.Sel {
			value, position := b.Cols[0].Ints[row], b.Origin.Positions[row]
			if position < from || position >= to {
				return errors.New("a row lies outside its publication")
			}
			if value == s.refused && value != 0 {
				return &connectors.RowError{Position: position, Err: errors.New("too large")}
			}
			values = append(values, value)
		}
	}
	failed, applied := s.down, !s.down
	if s.fail != nil {
		failed, applied = s.fail()
	}
	if applied {
		s.position, s.values, s.sizes = to, append(s.values, values...), append(s.sizes, to-from)
	}
	if failed {
		return errDown
	}
	s.recovered = true
	return nil
}

func (s *memorySink) Close() { s.with(func() { s.closes, s.recovered = s.closes+1, false }) }

func (s *memorySink) want(t *testing.T, values []int64) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.values, values) {
		t.Fatalf("the sink has %v, want %v", s.values, values)
	}
}

type lingerer struct {
	*memorySink
	bytes int64
	wait  time.Duration
}

func (l lingerer) Linger() (int64, time.Duration) { return l.bytes, l.wait }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

func sequence(from, to int64) (values []int64) {
	for value := from; value < to; value++ {
		values = append(values, value)
	}
	return values
}

// process is a data directory with one log, whose rows hold their own offsets and whose watermark is its end.
type process struct {
	t     *testing.T
	disk  *crashtest.FS
	store *native.Store
	log   *native.Log
}

func boot(t *testing.T, disk *crashtest.FS) *process {
	db, err := storage.Open("data", storage.Options{FS: disk, Log: quiet})
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	p := &process{t: t, disk: disk}
	p.store, err = native.Open(db)
	check(t, err)
	p.log, err = p.store.Log(1, columns)
	check(t, err)
	b := db.NewBatch()
	check(t, errors.Join(p.log.AddWriter(b, 1), p.store.Commit(b), b.Close()))
	return p
}

func (p *process) copy() *process { return boot(p.t, p.disk.CrashClone(vfs.CrashCloneCfg{})) }

func (p *process) add(rows int64) (end int64) {
	_, end = p.log.Bounds()
	b := batch.New(columns)
	for _, value := range sequence(end, end+rows) {
		b.AppendValues(types.Value{Int: value})
	}
	spool := p.store.NewSpool(1 << 20)
	check(p.t, spool.Add(b))
	check(p.t, p.store.Commit(nil, native.Delivery{Spools: []*native.Spool{spool}, Log: p.log, Writer: 1, Watermark: end + rows}))
	return end + rows
}

func (p *process) start(sink connectors.Sink, o Options) *Publisher {
	o.Log = quiet
	publisher := Start(p.log, columns, sink, o)
	p.t.Cleanup(publisher.Close)
	return publisher
}

// publish publishes what there is and stops.
func (p *process) publish(sink connectors.Sink, o Options) error {
	publisher := p.start(sink, o)
	defer publisher.Close()
	return publisher.Flush(p.t.Context())
}

func TestEachRowOnceThroughOutagesAndCrashes(t *testing.T) {
	r, faults := rand.New(rand.NewPCG(1, 1)), rand.New(rand.NewPCG(2, 2))
	sink := &memorySink{fail: func() (failed, applied bool) {
		failed = faults.IntN(8) == 0
		return failed, !failed || faults.IntN(2) == 0
	}}
	p := boot(t, crashtest.New())
	var end int64
	for round := range 12 {
		publisher := p.start(sink, Options{})
		for range 5 {
			end = p.add([]int64{1, 10, 1500}[r.IntN(3)])
		}
		if round%2 == 0 {
			check(t, publisher.Flush(t.Context()))
			sink.want(t, sequence(0, end))
		}
		publisher.Close()
		p = p.copy()
	}
	check(t, p.publish(sink, Options{}))
	sink.want(t, sequence(0, end))
	if sink.closes != 13 || p.log.Bytes() != 0 {
		t.Errorf("the sink was closed %d times, and %d bytes were left", sink.closes, p.log.Bytes())
	}
}

func TestAnOutageIsShownAndHoldsTheWatermark(t *testing.T) {
	p, sink := boot(t, crashtest.New()), &memorySink{}
	publisher := p.start(sink, Options{})
	p.add(10)
	check(t, publisher.Flush(t.Context()))
	check(t, p.store.Commit(nil, native.Delivery{Log: p.log, Writer: 1, Watermark: 15}))
	if got := publisher.Watermark(); got != 15 {
		t.Errorf("with no rows waiting the watermark is %d", got)
	}

	sink.with(func() { sink.down = true })
	p.add(10)
	eventually(t, "the outage shows", func() bool { return publisher.Outage() != nil })
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := publisher.Flush(ctx); !errors.Is(err, context.Canceled) || publisher.Watermark() != 15 || publisher.Backlog() == 0 {
		t.Errorf("Flush gave %v, with watermark %d and backlog %d", err, publisher.Watermark(), publisher.Backlog())
	}

	sink.with(func() { sink.down = false })
	check(t, publisher.Flush(t.Context()))
	eventually(t, "the outage clears", func() bool { return publisher.Outage() == nil })
	if publisher.Watermark() != 20 || publisher.Backlog() != 0 {
		t.Errorf("watermark %d and backlog %d", publisher.Watermark(), publisher.Backlog())
	}
}

func TestLingering(t *testing.T) {
	p, sink := boot(t, crashtest.New()), &memorySink{}
	published := func(position int64) func() bool {
		return func() bool { start, _ := p.log.Bounds(); return start == position }
	}
	publisher := p.start(lingerer{sink, 3000, time.Hour}, Options{})
	p.add(1)
	p.add(1)
	check(t, publisher.Flush(t.Context()))
	p.add(1000)
	eventually(t, "enough bytes are published", published(p.add(1000)))
	publisher.Close()

	for range 5 {
		p.add(1000)
	}
	p.start(lingerer{sink, 3000, 5 * time.Millisecond}, Options{})
	eventually(t, "the remainder has waited long enough", published(7002))
	sink.want(t, sequence(0, 7002))
	if want := []int64{2, 2000, 2000, 2000, 1000}; !slices.Equal(sink.sizes, want) {
		t.Errorf("publications had %v rows, want %v", sink.sizes, want)
	}
}

func TestARefusedRowIsFinalUntilSkipped(t *testing.T) {
	p, sink := boot(t, crashtest.New()), &memorySink{refused: 3}
	p.add(5)
	failures := make(chan error, 1)
	flushed := p.start(sink, Options{OnFailure: func(err error) { failures <- err }}).Flush(t.Context())
	refusal, ok := errors.AsType[*connectors.RowError](<-failures)
	if !ok || !errors.Is(flushed, refusal) {
		t.Fatalf("Flush gave %v, and OnFailure %v", flushed, refusal)
	}
	check(t, p.publish(sink, Options{Skip: []int64{refusal.Position, 1}}))
	sink.want(t, []int64{0, 2, 4})
}

func TestASinkThatWentBackIsRefused(t *testing.T) {
	p, sink := boot(t, crashtest.New()), &memorySink{}
	p.add(5)
	check(t, p.publish(sink, Options{}))
	for position, want := range map[int64]string{0: "lost its record", 2: "gone back to position 2"} {
		sink.position = position
		if err := p.publish(sink, Options{AcceptAhead: true}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestARestoredDirectoryDoesNotPublishUnlessTold(t *testing.T) {
	original, sink := boot(t, crashtest.New()), &memorySink{}
	original.add(5)
	check(t, original.publish(sink, Options{}))
	original.add(2)
	restored := original.copy()
	original.add(3)
	check(t, original.publish(sink, Options{}))

	// The restored log outgrows the sink's position before it can reach the sink, and then restarts.
	sink.down = true
	publisher := restored.start(sink, Options{})
	restored.add(5)
	publisher.Close()
	sink.down = false
	for range 2 {
		restored = restored.copy()
		if err := restored.publish(sink, Options{}); !errors.Is(err, ErrSinkAhead) || sqlerr.From(err).Code != sqlerr.ObjectNotInRequiredState {
			t.Fatalf("got %v", err)
		}
	}
	sink.want(t, sequence(0, 10))

	check(t, restored.publish(sink, Options{AcceptAhead: true}))
	restored = restored.copy()
	restored.add(1)
	check(t, restored.publish(sink, Options{}))
	sink.want(t, append(sequence(0, 10), sequence(5, 13)...))
}

// stuckSink publishes nothing until it is cancelled.
type stuckSink struct {
	*memorySink
	entered chan struct{}
}

func (s stuckSink) Publish(ctx context.Context, _, _ int64, _ iter.Seq2[*batch.Batch, error]) error {
	close(s.entered)
	<-ctx.Done()
	return ctx.Err()
}

func TestCloseInterruptsAPublication(t *testing.T) {
	p, sink := boot(t, crashtest.New()), stuckSink{&memorySink{}, make(chan struct{})}
	p.add(1)
	publisher := p.start(sink, Options{OnFailure: func(err error) { t.Errorf("closing was reported as %v", err) }})
	<-sink.entered
	publisher.Close()
	if err := publisher.Flush(t.Context()); err == nil || sink.closes != 1 {
		t.Errorf("Flush gave %v, and the sink was closed %d times", err, sink.closes)
	}
}
