package state

import (
	"strconv"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/chronos-sql/chronos/exec/keyindex"
	"github.com/chronos-sql/chronos/window"
)

func TestFilterPassesStoredKeysAndFewOthers(t *testing.T) {
	const tasks, memory = 3, 64 << 10
	db, budget := open(t, "data", vfs.NewMem()), NewBudget(1<<30)
	var scopes []*Scope
	for task := range tasks {
		scopes = append(scopes, NewScope(db, 1, 1, ShareOf(task, tasks)))
	}
	locate := func(n int) (*Scope, Space, string) {
		key := strconv.Itoa(n)
		return scopes[Owner(keyindex.Hash(key), tasks)], Space{window.Span{First: int64(n % 3), Last: 200}, byte(n % 2)}, key
	}
	stored := 0
	// spill stores more keys, and returns how many of 1,000 absent ones then get past the filters.
	spill := func(more int) (passed int) {
		for ; more > 0; more, stored = more-1, stored+1 {
			s, space, key := locate(stored)
			s.Put(space, key, nil, nil)
		}
		commit(t, db, budget, scopes...)
		for _, s := range scopes {
			check(t, s.Evicted(memory))
		}
		for n := range stored + 1000 {
			s, space, key := locate(n)
			if _, found := s.Get(space, key, nil); found != (n < stored) {
				t.Fatalf("of %d keys, number %d is found: %v", stored, n, found)
			}
			if n >= stored && !s.filter.lacks(space.Span, keyindex.Hash(key)) {
				passed++
			}
		}
		for _, s := range scopes {
			check(t, s.Release())
		}
		return passed
	}
	if first, second := spill(10_000), spill(10_000); first > 20 || second > 50 {
		t.Errorf("%d and then %d absent keys passed", first, second)
	}
	if passed := spill(40_000); passed != 1000 || scopes[0].FilterBytes() != 0 {
		t.Errorf("a spent filter is kept, in %d bytes", scopes[0].FilterBytes())
	}
	for n := range 6 * tasks {
		_, space, _ := locate(n)
		scopes[n/6].DeleteSpace(space)
	}
	stored = 0
	if passed := min(spill(100), spill(100), spill(100)); passed > 20 {
		t.Errorf("%d absent keys pass after the state has shrunk", passed)
	}
	check(t, scopes[0].Evicted(0))
	if scopes[0].FilterBytes() != 0 {
		t.Error("an operator with nothing else to free keeps its filter")
	}
}
