package auth

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// Nothing connects to these: they only name clients.
const here, there = "127.0.0.1:1", "192.0.2.1:1"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantCode(t *testing.T, err error, code sqlerr.Code) {
	t.Helper()
	if err == nil || sqlerr.From(err).Code != code {
		t.Errorf("got %v, want SQLSTATE %s", err, code)
	}
}

type verifiers map[string]string

func (v verifiers) Verifier(user string) string { return v[user] }

func (verifiers) Secret() string { return "secret" }

func (v verifiers) with(t testing.TB, user, password string) verifiers {
	var err error
	v[user], err = NewVerifier(password)
	must(t, err)
	return v
}

// The tests of pauses run on synctest's clock, so their times are exact.
func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

func TestPasswords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		users := verifiers{}.with(t, "ann", "I\u00ADX").with(t, "bob", "bell\a")
		gate := NewGate(users, nil)
		check := func(user, password string) error { return gate.CheckPassword(t.Context(), here, user, password) }
		must(t, check("ann", "IX"))
		must(t, check("ann", "\u2168"))
		must(t, check("bob", "bell\a"))
		wantCode(t, check("bob", "IX"), sqlerr.InvalidPassword)
		wantCode(t, check("nobody", ""), sqlerr.InvalidPassword)
		wantCode(t, check("ann", users["ann"]), sqlerr.InvalidPassword)

		// What has been accepted before is not accepted for ever.
		users.with(t, "ann", "new")
		wantCode(t, check("ann", "\u2168"), sqlerr.InvalidPassword)
		must(t, check("ann", "new"))
		delete(users, "ann")
		wantCode(t, check("ann", "new"), sqlerr.InvalidPassword)
	})
}

func TestFailuresSlowOnlyTheirOwnClientAndName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate := NewGate(verifiers{}.with(t, "ann", "a").with(t, "bob", "b"), nil)
		takes := func(want time.Duration, ctx context.Context, client, user, password string) {
			t.Helper()
			if got := timed(func() { _ = gate.CheckPassword(ctx, client, user, password) }); got != want {
				t.Errorf("%s from %s took %v, want %v", user, client, got, want)
			}
		}
		for _, user := range []string{"nobody", "ann"} {
			for _, pause := range []time.Duration{firstPause, 2 * firstPause, longestPause, longestPause} {
				takes(pause, t.Context(), there, user, "wrong")
			}
		}
		takes(0, t.Context(), there, "ann", "a")

		// A guesser who hangs up leaves the pause to the next attempt, even a right one.
		impatient, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		takes(time.Millisecond, impatient, there, "ann", "wrong")
		takes(0, t.Context(), here, "ann", "a")
		takes(0, t.Context(), there, "bob", "b")
		takes(longestPause-time.Millisecond, t.Context(), "192.0.2.1:2", "ann", "a")

		time.Sleep(forgetAfter + time.Second)
		takes(firstPause, t.Context(), there, "ann", "wrong")
	})
}

func TestParallelGuessesTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		throttle := newThrottle()
		var judged, refused atomic.Int64
		var guessers sync.WaitGroup
		for range maxWaiting + 5 {
			guessers.Go(func() {
				if _, err := throttle.attempt(t.Context(), Network(there), "ann", func() bool { return judged.Add(1) < 0 }); err != nil {
					refused.Add(1)
				}
			})
			synctest.Wait()
		}
		if judged.Load() != 1 || refused.Load() != 5 {
			t.Errorf("%d were judged at once, and %d refused", judged.Load(), refused.Load())
		}
		if got, want := timed(guessers.Wait), 3*firstPause+(maxWaiting-2)*longestPause; got != want {
			t.Errorf("they took %v, want %v", got, want)
		}
	})
}

func TestGuessesAtManyNamesTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		throttle := newThrottle()
		var judged atomic.Int64
		var guessers sync.WaitGroup
		logIn := func(client, user string) time.Duration {
			return timed(func() {
				_, err := throttle.attempt(t.Context(), Network(client), user, func() bool { return true })
				must(t, err)
			})
		}
		logIn(there, "ann")
		for i := range 100 {
			guessers.Go(func() {
				_, _ = throttle.attempt(t.Context(), Network(there), fmt.Sprint(i), func() bool { return judged.Add(1) < 0 })
			})
			synctest.Wait()
		}
		if judged.Load() != maxNames+1 {
			t.Errorf("%d were judged at once", judged.Load())
		}
		if known, elsewhere := logIn(there, "ann"), logIn(here, "bob"); known+elsewhere != 0 {
			t.Errorf("a user known there waited %v, and one elsewhere %v", known, elsewhere)
		}
		guessers.Wait()
		time.Sleep(forgetAfter + time.Second)
		if got := throttle.charged(source{Network(there), 1}); got.name == anyName {
			t.Error("the client's failures are never forgotten")
		}
	})
}

func TestThrottleForgetsTheOldestWhenFull(t *testing.T) {
	throttle := newThrottle()
	for name := range uint64(maxRecords + 10) {
		r, err := throttle.enter(source{name: name})
		must(t, err)
		throttle.fail(r)
		throttle.leave(r)
	}
	if len(throttle.records) != maxRecords || throttle.records[source{name: 9}] != nil || throttle.records[source{name: 10}] == nil {
		t.Errorf("%d records are kept, or not the newest", len(throttle.records))
	}
}

func TestUnknownUsersGetASteadyChallenge(t *testing.T) {
	users := verifiers{}.with(t, "ann", "a")
	factors := func(user string) string {
		challenge, err := NewGate(users, nil).Begin(here, user, nil).Challenge(mechanism, "n,,n=,r=abc")
		must(t, err)
		_, rest, _ := strings.Cut(challenge, ",")
		return rest
	}
	if x := factors("x"); x != factors("x") || x == factors("y") || len(x) != len(factors("ann")) {
		t.Errorf("x gets %s, then %s; y gets %s, and ann %s", x, factors("x"), factors("y"), factors("ann"))
	}
}

func TestChannelBindingCannotBeTalkedDown(t *testing.T) {
	gate := NewGate(verifiers{}, nil)
	for _, c := range []struct {
		binding      []byte
		chosen, flag string
		want         sqlerr.Code
	}{
		{[]byte("hash"), mechanism, "y", sqlerr.InvalidAuthorization},
		{[]byte("hash"), boundMechanism, "n", sqlerr.ProtocolViolation},
		{[]byte("hash"), mechanism, "p=tls-server-end-point", sqlerr.ProtocolViolation},
		{nil, boundMechanism, "p=tls-server-end-point", sqlerr.ProtocolViolation},
	} {
		_, err := gate.Begin(here, "ann", c.binding).Challenge(c.chosen, c.flag+",,n=,r=abc")
		wantCode(t, err, c.want)
	}
}

func TestClientAddresses(t *testing.T) {
	for client, local := range map[string]bool{here: true, "[::1]:1": true, "[::ffff:127.0.0.9]:1": true, there: false, "[2001:db8::1]:1": false, "": false} {
		if err := CheckTransport(client, false); (err == nil) != local {
			t.Errorf("%q without TLS: %v", client, err)
		}
		must(t, CheckTransport(client, true))
	}
	if got := Network("[2001:db8::5]:1"); got != netip.MustParsePrefix("2001:db8::/64") {
		t.Errorf("an IPv6 client counts as %v", got)
	}
}

func FuzzAsVerifier(f *testing.F) {
	verifier := verifiers{}.with(f, "ann", "a")["ann"]
	for _, text := range []string{verifier, "plain", verifier[:40], strings.Replace(verifier, "4096", "999999999", 1), fmt.Sprintf("md5%032d", 0)} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		stored, err := AsVerifier(text)
		if keys, ok := parseVerifier(stored); err == nil && (!ok || stored != text && !matches(keys, text)) {
			t.Errorf("%q is stored as %q", text, stored)
		}
	})
}

func BenchmarkCheckPassword(b *testing.B) {
	gate := NewGate(verifiers{}.with(b, "ann", "a"), nil)
	for b.Loop() {
		must(b, gate.CheckPassword(b.Context(), here, "ann", "a"))
	}
}
