package auth

import (
	"container/list"
	"context"
	"hash/maphash"
	"net/netip"
	"sync"
	"time"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const (
	// The pause after a failure starts at firstPause, and doubles with each further one up to longestPause.
	firstPause   = 250 * time.Millisecond
	longestPause = time.Second
	// forgetAfter is how long a client must go without failing to start afresh.
	forgetAfter = time.Minute
	// maxWaiting bounds the attempts that wait out one pause, and maxRecords the clients and names remembered.
	maxWaiting = 20
	maxRecords = 50_000
	// maxNames is at how many names a client may fail before all that are new to it take turns together.
	maxNames = 10
)

var errTooManyAttempts = sqlerr.New(sqlerr.TooManyConnections, "too many failed logins from this address").WithHint("Try again in a few seconds.")

// throttle has the attempts of one client at one name take turns, with a pause after each that fails.
//
// The pause comes before the next verdict, whether that is yes or no, so neither more connections nor
// hanging up learns one sooner. A success does not shorten later pauses, or a busy user would clear
// the way for a guesser at the same address. No other client is held up, nor any other name until the
// client has failed at maxNames. Then those by which it has never logged in count as one.
type throttle struct {
	seed maphash.Seed

	mu      sync.Mutex
	records map[source]*record
	// idle holds the records that no attempt is using, least recently used first.
	idle list.List
	// admitted holds the sources that have logged in.
	admitted map[source]bool
	sprays   map[netip.Prefix]spray
}

// spray is a client's run of failures: at how many names, and when the last was.
type spray struct {
	names int
	last  time.Time
}

// anyName is the name of the record that a client's many names share.
const anyName = 0

type source struct {
	client netip.Prefix
	name   uint64
}

type record struct {
	source
	// turn is full while an attempt waits out the pause or is judged.
	turn chan struct{}

	// The rest is guarded by throttle.mu.
	attempts int
	place    *list.Element
	pause    time.Duration
	until    time.Time
}

func newThrottle() *throttle {
	return &throttle{seed: maphash.MakeSeed(), records: map[source]*record{}, admitted: map[source]bool{}, sprays: map[netip.Prefix]spray{}}
}

// attempt returns what right does, once it is the attempt's turn. A failure also waits out its own pause.
func (t *throttle) attempt(ctx context.Context, client netip.Prefix, user string, right func() bool) (bool, error) {
	own := source{client, maphash.String(t.seed, user)}
	r, err := t.enter(t.charged(own))
	if err != nil {
		return false, err
	}
	defer t.leave(r)
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return false, context.Cause(ctx)
	}
	// Only the holder of the turn changes until.
	if err := sleepUntil(ctx, r.until); err != nil {
		return false, err
	}
	if right() {
		t.admit(own)
		return true, nil
	}
	t.fail(r)
	_ = sleepUntil(ctx, r.until) // The verdict stands, and the next attempt waits out the rest.
	return false, nil
}

// charged returns whose turn an attempt must wait for.
func (t *throttle) charged(s source) source {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sprayOf(s.client).names >= maxNames && !t.admitted[s] {
		s.name = anyName
	}
	return s
}

// sprayOf needs mu.
func (t *throttle) sprayOf(client netip.Prefix) spray {
	if s, found := t.sprays[client]; found && time.Since(s.last) <= forgetAfter {
		return s
	}
	return spray{}
}

func (t *throttle) admit(s source) {
	t.mu.Lock()
	defer t.mu.Unlock()
	remember(t.admitted, s, true)
}

// remember keeps a map within maxRecords by forgetting any other entry.
func remember[K comparable, V any](m map[K]V, key K, value V) {
	if m[key] = value; len(m) <= maxRecords {
		return
	}
	for other := range m {
		if other != key {
			delete(m, other)
			return
		}
	}
}

func (t *throttle) enter(s source) (*record, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.records[s]
	switch {
	case r == nil:
		if oldest := t.idle.Front(); len(t.records) >= maxRecords && oldest != nil {
			delete(t.records, t.idle.Remove(oldest).(*record).source)
		}
		r = &record{source: s, turn: make(chan struct{}, 1)}
		t.records[s] = r
	case r.attempts == 0:
		t.idle.Remove(r.place)
	case r.attempts >= maxWaiting && time.Now().Before(r.until):
		return nil, errTooManyAttempts
	}
	r.attempts++
	return r, nil
}

func (t *throttle) fail(r *record) {
	t.mu.Lock()
	defer t.mu.Unlock()
	names := t.sprayOf(r.client).names
	if r.forgotten() {
		r.pause = 0
		names++
	}
	remember(t.sprays, r.client, spray{names, time.Now()})
	r.pause = min(max(2*r.pause, firstPause), longestPause)
	r.until = time.Now().Add(r.pause)
}

func (t *throttle) leave(r *record) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r.attempts--; r.attempts > 0 {
		return
	}
	if r.forgotten() {
		delete(t.records, r.source)
	} else {
		r.place = t.idle.PushBack(r)
	}
}

func (r *record) forgotten() bool { return time.Since(r.until) > forgetAfter }

func sleepUntil(ctx context.Context, end time.Time) error {
	wait := time.Until(end)
	if wait <= 0 {
		return nil
	}
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
