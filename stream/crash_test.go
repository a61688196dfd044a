package stream

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/chronos-sql/chronos/storage/crashtest"
)

const crashKeys = 400

// workload is the records of some partitions.
type workload struct {
	partitions [][]event
}

func newWorkload(partitions int) (w workload) {
	random := rand.New(rand.NewPCG(1, 2))
	for p := range partitions {
		var events []event
		for i := range 6000 / partitions {
			events = append(events, event{fmt.Sprint("key", random.IntN(crashKeys)), int64(i/10 - random.IntN(3)), p*10_000 + i})
		}
		w.partitions = append(w.partitions, events)
	}
	return w
}

// gated is a run's view of a workload: records up to sure are there at once, and those up to maybe once rest is closed.
type gated struct {
	workload
	sure, maybe int64
	rest        chan struct{}
}

func (g *gated) Partitions(context.Context) (list []Partition, _ error) {
	for p := range g.partitions {
		list = append(list, Partition{Name: strconv.Itoa(p), End: g.sure})
	}
	return list, nil
}

func (g *gated) Read(ctx context.Context, partition string, next int64, emit func(event, int64) error) error {
	p, _ := strconv.Atoi(partition)
	for ; next < int64(len(g.partitions[p])); next++ {
		if next >= g.maybe {
			<-ctx.Done()
		}
		if next >= g.sure {
			select {
			case <-g.rest:
			case <-ctx.Done():
			}
		}
		if err := emit(g.partitions[p][next], next+1); err != nil {
			return err
		}
	}
	return nil
}

// database is what a transactional sink writes to. It outlives crashes, and takes writes only from the run that is alive.
type database struct {
	mu       sync.Mutex
	lines    []string
	position int64
	alive    *connection
	calls    int
}

type connection struct{ *database }

var errGone = errors.New("the process has crashed")

func (c *connection) Recover(context.Context) (int64, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.alive != c {
		return 0, errGone
	}
	return c.position, nil
}

// Publish fails now and then, both before it has committed and after.
func (c *connection) Publish(_ context.Context, from, to int64, lines []string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch c.calls++; {
	case c.alive != c:
		return errGone
	case from != c.position || int64(len(lines)) != to-from:
		return fmt.Errorf("given %d records from %d to %d at position %d", len(lines), from, to, c.position)
	case c.calls%7 == 3:
		return Outage(errors.New("the request was lost"))
	}
	if c.lines, c.position = append(c.lines, lines...), to; c.calls%7 == 5 {
		return Outage(errors.New("the reply was lost"))
	}
	return nil
}

// ledgerPipeline uses every kind of state, timers that set timers, a broadcast and a window. Only if
// inOrder does its output show how timers and records fall among each other.
func ledgerPipeline(source Source[event], sink Sink[string], inOrder bool) *Pipeline {
	p := NewPipeline("ledger")
	p.OnError = Fail
	keyed := KeyBy(From(p, "events", source).Timestamps(event.time, 3*time.Second, IdleTimeout(time.Hour)), event.key)
	total, seen, recent := NewValueState[int](keyed, "total"), NewListState[int](keyed, "seen"), NewMapState[int64, int](keyed, "recent", TTL(time.Hour))
	factors := Broadcast(keyed, "factors", FromSlice(p, []int{2, 3, 5, 7}), func(n int) (int, bool) { return n % 4, true })
	lines := Process(keyed, func(c *Context[string, string], e event) error {
		end := e.time().Truncate(20 * time.Second).Add(20 * time.Second)
		factor, _ := factors.Get(c, e.ID%4)
		sum, _ := recent.Get(c, end.Unix())
		recent.Set(c, end.Unix(), sum+1+e.ID*factor)
		if c.SetTimer(EventTime, end); inOrder {
			seen.Append(c, e.ID)
		}
		return nil
	}, func(c *Context[string, string], timer Timer) error {
		sum, found := recent.Get(c, timer.Time.Unix())
		before, _ := total.Get(c)
		c.Emit(fmt.Sprint(c.Key(), " ", timer.Time.Unix(), before+sum, slices.Collect(seen.All(c))))
		total.Set(c, before+sum)
		recent.Delete(c, timer.Time.Unix())
		if seen.Clear(c); found {
			c.SetTimer(EventTime, timer.Time.Add(20*time.Second))
		}
		return nil
	})
	counts := Aggregate(KeyBy(lines, func(line string) byte { return line[3] }).Window(Sliding(time.Minute, 20*time.Second)), func(n int, _ string) int { return n + 1 }, nil)
	lines.Union(Map(counts, func(r Result[byte, int]) string { return fmt.Sprint(r) })).To("database", sink)
	return p
}

// runLedger returns the sink's lines once the workload has ended, after so many crashes.
func runLedger(t *testing.T, w workload, crashes int, configs ...Config) []string {
	random, fs, db := rand.New(rand.NewPCG(3, uint64(crashes))), crashtest.New(), new(database)
	size := int64(len(w.partitions[0]))
	db.alive = &connection{db}
	for run := 0; ; run++ {
		source := &gated{workload: w, sure: size * int64(run+1) / int64(crashes+1), rest: make(chan struct{})}
		source.maybe = source.sure + size/int64(2*crashes+2)
		e := openOn(t, fs, configs[run%len(configs)], 16+random.IntN(100))
		job, err := e.Start(t.Context(), ledgerPipeline(source, db.alive, len(w.partitions) == 1))
		if err != nil {
			t.Fatal(err)
		}
		if run == crashes {
			if err := errors.Join(job.Wait(), e.Close()); err != nil {
				t.Fatal(err)
			}
			return slices.Sorted(slices.Values(db.lines))
		}
		if err := job.Flush(t.Context()); err != nil {
			t.Fatal(err)
		}
		// The crash comes while more records are under way, and perhaps their commit or its publication.
		read := job.Stats().In
		close(source.rest)
		for deadline := time.Now().Add(time.Minute); job.Stats().In == read && time.Now().Before(deadline); {
			time.Sleep(time.Millisecond)
		}
		time.Sleep(time.Duration(random.IntN(120)) * time.Millisecond)
		db.mu.Lock()
		db.alive, fs = &connection{db}, fs.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50, RNG: random})
		db.mu.Unlock()
		if err := e.Close(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestCrashesChangeNoOutput(t *testing.T) {
	for _, partitions := range []int{1, 3} {
		w := newWorkload(partitions)
		want := runLedger(t, w, 0, Config{Parallelism: 1})
		if len(want) < 3000 {
			t.Fatalf("only %d lines", len(want))
		}
		for name, configs := range map[string][]Config{
			"alike":    {{Parallelism: 2}},
			"rescaled": {{Parallelism: 4}, {Parallelism: 1}, {Parallelism: 3}},
			"spilling": {{Parallelism: 2, MemoryLimit: 200 << 10}, {Parallelism: 3, MemoryLimit: 300 << 10}},
		} {
			t.Run(fmt.Sprintf("%d partitions %s", partitions, name), func(t *testing.T) {
				t.Parallel()
				got := runLedger(t, w, 6, configs...)
				for i := range min(len(got), len(want)) {
					if got[i] != want[i] {
						t.Fatalf("line %d is %q, and with no crash %q", i, got[i], want[i])
					}
				}
				if len(got) != len(want) {
					t.Errorf("%d lines, and with no crash %d", len(got), len(want))
				}
			})
		}
	}
}
