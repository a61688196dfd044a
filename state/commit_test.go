package state

import (
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/chronos-sql/chronos/storage"
	"github.com/chronos-sql/chronos/window"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string, files vfs.FS) *storage.DB {
	db, err := storage.Open(dir, storage.Options{FS: files, Log: slog.New(slog.DiscardHandler)})
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	return db
}

func commit(t testing.TB, db *storage.DB, budget *Budget, scopes ...*Scope) {
	var changes []*Changes
	for _, s := range scopes {
		if c := s.TakeChanges(); c != nil {
			changes = append(changes, c)
		}
	}
	b := db.NewBatch()
	defer b.Close()
	check(t, Commit(db, budget, changes, b, func() error { return b.Commit(pebble.Sync) }))
}

type place struct {
	space       Space
	key, suffix string
}

// changeAtRandom makes the same change to a scope and to a map. Its strings
// often start one another, end in zeros, and differ only after a word or two.
func changeAtRandom(r *rand.Rand, s *Scope, spaces []Space, model map[place]string) {
	text := func() string {
		return strings.Repeat("\x00", []int{0, 0, 3, 4, 11}[r.IntN(5)]) + string([]byte{byte(r.IntN(3) * 127), byte(r.IntN(4))}[:r.IntN(3)])
	}
	at := place{spaces[r.IntN(len(spaces))], text(), text()}
	switch dice := r.IntN(2000); {
	case dice == 0:
		s.DeleteSpace(at.space)
		maps.DeleteFunc(model, func(p place, _ string) bool { return p.space == at.space })
	case dice < 20:
		s.DeleteKey(at.space, at.key)
		maps.DeleteFunc(model, func(p place, _ string) bool { return p.space == at.space && p.key == at.key })
	case dice < 400:
		s.Delete(at.space, at.key, []byte(at.suffix))
		delete(model, at)
	default:
		model[at] = strings.Repeat(fmt.Sprint(dice), []int{0, 1, 1, 100}[r.IntN(4)])
		s.Put(at.space, at.key, []byte(at.suffix), []byte(model[at]))
	}
}

func TestCommittedChangesMatchAMap(t *testing.T) {
	spaces := []Space{{Section: 's'}, {Section: storage.ItemSection}, {Span: window.Span{First: -5, Last: 300}}}
	for _, limit := range []int64{16 << 10, 256 << 10, 1 << 30} {
		db, r, model := open(t, "data", vfs.NewMem()), rand.New(rand.NewPCG(1, uint64(limit))), map[place]string{}
		scopes := []*Scope{NewScope(db, 1, 1, ShareOf(0, 1)), NewScope(db, 1, 1, ShareOf(0, 1))}
		for epoch := range 30 {
			for _, s := range scopes {
				for range r.IntN(2 << r.IntN(12)) {
					changeAtRandom(r, s, spaces, model)
				}
			}
			commit(t, db, NewBudget(limit), scopes...)
			stored := map[place]string{}
			for _, space := range spaces {
				for entry := range scopes[0].Scan(space, ShareOf(0, 1), nil) {
					stored[place{space, strings.Clone(entry.Key), string(entry.Suffix)}] = string(entry.Value)
				}
			}
			checkLookUps(t, scopes[0], model)
			if check(t, scopes[0].Release()); !maps.Equal(stored, model) {
				t.Fatalf("budget %d, epoch %d: the %d stored entries are not the %d written", limit, epoch, len(stored), len(model))
			}
		}
		if ingested := db.Metrics().Ingest.Count > 0; ingested != (limit < 1<<30) {
			t.Errorf("budget %d: tables were ingested: %v", limit, ingested)
		}
	}
}

// checkLookUps reads each key's entries, together and one by one.
func checkLookUps(t *testing.T, s *Scope, model map[place]string) {
	found, seen := map[place]string{}, map[place]bool{}
	for at, want := range model {
		if got, ok := s.Get(at.space, at.key, []byte(at.suffix)); !ok || string(got) != want {
			t.Fatalf("%v is %q, want %q", at, got, want)
		}
		if _, ok := s.Get(at.space, at.key, []byte("\x00absent")); ok {
			t.Fatalf("an absent suffix of %v was found", at)
		}
		if key := (place{space: at.space, key: at.key}); !seen[key] {
			seen[key] = true
			for suffix, value := range s.EntriesOf(at.space, at.key) {
				found[place{at.space, at.key, string(suffix)}] = string(value)
			}
		}
	}
	if !maps.Equal(found, model) {
		t.Fatalf("the keys have %d entries, want %d", len(found), len(model))
	}
}

func TestAnEpochOfRangeDeletionsAlone(t *testing.T) {
	db, tiny := open(t, "data", vfs.NewMem()), NewBudget(0)
	s := NewScope(db, 1, 1, ShareOf(0, 1))
	s.Put(Space{}, "large", nil, make([]byte, 2*maxChunk))
	s.PutTimer(1, "early")
	s.PutTimer(2, "late")
	commit(t, db, tiny, s)
	if value, _ := s.Get(Space{}, "large", nil); len(value) != 2*maxChunk {
		t.Errorf("the value has %d bytes", len(value))
	}
	check(t, s.Release())
	s.DeleteSpace(Space{})
	s.DeleteTimers(1)
	commit(t, db, tiny, s)
	if spans, timers := s.Spans(), maps.Collect(s.Timers(0)); len(spans) != 0 || len(timers) != 1 {
		t.Errorf("there remain spans %v and %d timers", spans, len(timers))
	}
	check(t, s.Release())
}

// BenchmarkCommit writes and commits one epoch of random keys.
func BenchmarkCommit(b *testing.B) {
	for _, c := range []struct{ entries, valueBytes int }{{50_000, 16}, {1_000_000, 16}, {1_000_000, 200}} {
		b.Run(fmt.Sprintf("%dx%dB", c.entries, c.valueBytes), func(b *testing.B) {
			db, random := open(b, b.TempDir(), nil), rand.NewChaCha8([32]byte{})
			s, entry := NewScope(db, 1, 1, ShareOf(0, 1)), make([]byte, 8+c.valueBytes)
			for epoch := int64(0); b.Loop(); epoch++ {
				space := Space{Span: window.Span{First: epoch, Last: epoch}}
				for range c.entries {
					_, _ = random.Read(entry[:8+c.valueBytes/2]) // It cannot fail.
					s.Put(space, string(entry[:8]), nil, entry[8:])
				}
				commit(b, db, NewBudget(1<<30), s)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*c.entries), "ns/entry")
		})
	}
}
