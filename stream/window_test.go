package stream

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"pgregory.net/rapid"

	"github.com/chronos-sql/chronos/internal/engine"
)

type event struct {
	Key    string
	Second int64
	ID     int
}

func (e event) time() time.Time { return time.Unix(e.Second, 0) }

func (e event) key() string { return e.Key }

// openOn opens an engine whose data directory is in memory.
func openOn(t interface{ Fatal(...any) }, fs vfs.FS, config Config, batchRows int) *Engine {
	config.DataDir, config.Log = "data", slog.New(slog.DiscardHandler)
	e, err := open(config, engine.Config{FS: fs, BatchRows: batchRows})
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// windowCase is some windows, with lengths in seconds or records, and a trigger that takes an action at every so many records.
type windowCase struct {
	Kind                           string
	Size, Step, Lateness, Disorder int64
	Every                          int64
	Action                         Action
}

func (c windowCase) windows() Windows {
	seconds := func(n int64) time.Duration { return time.Duration(n) * time.Second }
	switch c.Kind {
	case "sliding":
		return Sliding(seconds(c.Size), seconds(c.Step)).AllowLateness(seconds(c.Lateness))
	case "session":
		return Session(seconds(c.Size)).AllowLateness(seconds(c.Lateness))
	case "count":
		return SlidingCount(int(c.Size), int(c.Step))
	default:
		return Global()
	}
}

func (c windowCase) onRecord(count int64, ended bool) Action {
	switch {
	case c.Every > 0 && count%c.Every == 0:
		return c.Action
	case ended:
		return Fire
	default:
		return Continue
	}
}

func describe(key string, start, end int64, firing Firing, ids []int) string {
	return fmt.Sprintf("%s [%d,%d) %s %v", key, start, end, firing, slices.Sorted(slices.Values(ids)))
}

// naive keeps every open window in a list.
type naive struct {
	windowCase
	open      []*naiveWindow
	watermark int64
	counts    map[string]int64
	out       []string
}

type naiveWindow struct {
	key        string
	start, end int64
	ids        []int
	ended      bool
}

const never = 1 << 40

func (n *naive) endsAt(w *naiveWindow) int64 {
	return map[string]int64{"sliding": w.end, "session": w.end + 1, "count": never, "global": never}[n.Kind]
}

func (n *naive) act(w *naiveWindow, action Action, firing Firing) {
	start, end := w.start, w.end
	if n.Kind == "count" || n.Kind == "global" {
		start, end = time.Time{}.Unix(), time.Time{}.Unix()
	}
	if action&Fire != 0 && len(w.ids) > 0 {
		n.out = append(n.out, describe(w.key, start, end, firing, w.ids))
	}
	if action&Purge != 0 {
		w.ids = nil
	}
}

func (n *naive) advance(to int64) {
	n.watermark = max(n.watermark, to)
	n.open = slices.DeleteFunc(n.open, func(w *naiveWindow) bool {
		if !w.ended && n.endsAt(w) <= to {
			w.ended = true
			n.act(w, Fire, OnTime)
		}
		return n.endsAt(w)+n.Lateness <= to
	})
}

func (n *naive) windowsOf(e event) (list []*naiveWindow) {
	at := e.Second
	switch n.Kind {
	case "global":
		return []*naiveWindow{{key: e.Key}}
	case "session":
		return []*naiveWindow{{key: e.Key, start: at, end: at + n.Size}}
	case "count":
		at = n.counts[e.Key]
		n.counts[e.Key]++
	}
	for start := at - n.Size + 1; start <= at; start++ {
		if start%n.Step == 0 && (n.Kind != "count" || start >= 0) {
			list = append(list, &naiveWindow{key: e.Key, start: start, end: start + n.Size})
		}
	}
	return list
}

func (n *naive) add(e event) {
	windows := slices.DeleteFunc(n.windowsOf(e), func(w *naiveWindow) bool { return n.endsAt(w)+n.Lateness <= n.watermark })
	if len(windows) == 0 {
		n.out = append(n.out, fmt.Sprint("late ", e.ID))
	}
	for _, w := range windows {
		own := *w
		n.open = slices.DeleteFunc(n.open, func(other *naiveWindow) bool {
			same := other.key == w.key && (other.start == own.start || n.Kind == "session" && other.start <= own.end && own.start <= other.end)
			if same {
				w.start, w.end, w.ids = min(w.start, other.start), max(w.end, other.end), append(w.ids, other.ids...)
			}
			return same
		})
		w.ids, w.ended = append(w.ids, e.ID), n.endsAt(w) <= n.watermark
		n.act(w, n.onRecord(int64(len(w.ids)), w.ended), map[bool]Firing{false: Early, true: Late}[w.ended])
		if n.Kind == "count" && w.end == n.counts[e.Key] {
			n.act(w, Fire, OnTime)
		} else {
			n.open = append(n.open, w)
		}
	}
	n.advance(e.Second - n.Disorder)
}

func (c windowCase) expected(events []event) []string {
	n := &naive{windowCase: c, watermark: -never, counts: map[string]int64{}}
	for _, e := range events {
		n.add(e)
	}
	n.advance(2 * never)
	return n.out
}

// build returns the windows' firings and late records, as the naive ones are described.
func (c windowCase) build(s Stream[event], function string) Stream[string] {
	late := NewSide[event]()
	w := KeyBy(s.Timestamps(event.time, time.Duration(c.Disorder)*time.Second), event.key).Window(c.windows()).LateTo(late)
	if c.Every > 0 {
		w = w.Trigger(Trigger[event]{OnRecord: func(t *TriggerContext, _ event) Action { return c.onRecord(t.Count, t.Ended) }})
	}
	var results Stream[string]
	var lost Stream[event]
	if function == "apply" {
		results = Apply(w, func(r Result[string, []event], emit func(string)) error {
			var ids []int
			for _, e := range r.Value {
				ids = append(ids, e.ID)
			}
			emit(describe(r.Key, r.Start.Unix(), r.End.Unix(), r.Firing, ids))
			return nil
		})
		lost = SideOutput(results, late)
	} else {
		// A map is changed in place, so a result that shared it would show.
		sets := Aggregate(w, func(set map[int]bool, e event) map[int]bool {
			if set == nil {
				set = map[int]bool{}
			}
			set[e.ID] = true
			return set
		}, func(a, b map[int]bool) map[int]bool {
			maps.Copy(a, b)
			return a
		})
		results = Map(sets, func(r Result[string, map[int]bool]) string {
			return describe(r.Key, r.Start.Unix(), r.End.Unix(), r.Firing, slices.Collect(maps.Keys(r.Value)))
		})
		lost = SideOutput(sets, late)
	}
	return results.Union(Map(lost, func(e event) string { return fmt.Sprint("late ", e.ID) }))
}

func drawCase(t *rapid.T) (c windowCase) {
	c.Kind = rapid.SampledFrom([]string{"sliding", "sliding", "session", "session", "count", "global"}).Draw(t, "kind")
	c.Size = rapid.Int64Range(1, 8).Draw(t, "size")
	c.Step, c.Disorder = rapid.Int64Range(1, c.Size).Draw(t, "step"), rapid.Int64Range(0, 4).Draw(t, "disorder")
	if c.Kind == "sliding" || c.Kind == "session" {
		c.Lateness = rapid.Int64Range(0, 5).Draw(t, "lateness")
	}
	c.Every, c.Action = rapid.Int64Range(0, 3).Draw(t, "every"), Action(rapid.IntRange(0, 3).Draw(t, "action"))
	return c
}

func drawEvents(t *rapid.T, keys ...string) (events []event) {
	now := int64(-10)
	for id := range rapid.IntRange(0, 80).Draw(t, "events") {
		now += rapid.Int64Range(0, 3).Draw(t, "gap")
		events = append(events, event{rapid.SampledFrom(keys).Draw(t, "key"), now - rapid.Int64Range(0, 12).Draw(t, "delay"), id})
	}
	return events
}

func runCase(t *rapid.T, c windowCase, want []string, partitions ...[]event) {
	// The lesser limit has state evicted at nearly every batch.
	e := openOn(t, vfs.NewMem(), Config{Parallelism: 3, MemoryLimit: rapid.SampledFrom([]int64{0, 3000}).Draw(t, "memory")}, rapid.SampledFrom([]int{1, 7, 1024}).Draw(t, "batch"))
	defer e.Close()
	p := NewPipeline("windows")
	p.OnError = Fail
	var got []string
	c.build(FromSlice(p, partitions...), rapid.SampledFrom([]string{"apply", "aggregate"}).Draw(t, "function")).ForEach(func(line string) error {
		got = append(got, line)
		return nil
	})
	if err := e.Run(t.Context(), p); err != nil {
		t.Fatal(err)
	}
	if slices.Sort(got); !slices.Equal(got, slices.SortedFunc(slices.Values(want), cmp.Compare)) {
		t.Fatalf("%+v of %v:\ngot  %q\nwant %q", c, partitions, got, want)
	}
}

// Keys come and go in thousands, so they are numbered anew while some windows are filed in the cabinet and others are not.
func TestManyKeysAgreeWithNaive(t *testing.T) {
	random, events := rand.New(rand.NewPCG(5, 6)), make([]event, 4000)
	for id := range events {
		events[id] = event{fmt.Sprint(id/4 + random.IntN(40)), int64(id/25) - random.Int64N(4), id}
	}
	for _, c := range []windowCase{{Kind: "sliding", Size: 3, Step: 3, Disorder: 2}, {Kind: "sliding", Size: 4, Step: 2, Disorder: 1, Lateness: 1}} {
		e, p := openOn(t, vfs.NewMem(), Config{}, 2), NewPipeline("many")
		var got []string
		c.build(FromSlice(p, events), "aggregate").ForEach(func(line string) error {
			got = append(got, line)
			return nil
		})
		if err := cmp.Or(e.Run(t.Context(), p), e.Close()); err != nil {
			t.Fatal(err)
		}
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(c.expected(events)))) {
			t.Errorf("%+v differs", c)
		}
	}
}

func TestWindowsAgreeWithNaive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, events := drawCase(t), drawEvents(t, "a", "b", "")
		runCase(t, c, c.expected(events), events)
	})
}

// With no lateness, a partition's windows on a grid do not depend on how far the others have been read.
func TestPartitionsDecideLatenessAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawCase(t)
		if c.Lateness = 0; c.Kind == "session" {
			c.Kind = "sliding"
		}
		first, second := drawEvents(t, "a", "b", "c"), drawEvents(t, "d", "e")
		runCase(t, c, append(c.expected(first), c.expected(second)...), first, second)
	})
}
