// Package auth decides who is at the other end of a connection: it makes and checks SCRAM
// verifiers, slows failed logins, and provides the server's TLS certificate.
//
// Every protocol shares one Gate, so that failures count across them. A user who does not
// exist fails as a wrong password does, in the same time. All but an Exchange is safe for concurrent use.
package auth

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"log/slog"
	"net/netip"
	"sync"

	"github.com/xdg-go/scram"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const keyBytes = sha256.Size

// Users is who may log in.
type Users interface {
	// Verifier returns what checks a user's password, or "" if nobody may log in by that name.
	Verifier(user string) string
	// Secret returns text that clients cannot guess, and that a restart does not change.
	Secret() string
}

// Gate checks logins.
type Gate struct {
	users    Users
	log      *slog.Logger
	throttle *throttle

	// accepted holds, by user, a hash under key of the verifier and password that last matched.
	accepted sync.Map
	key      string
}

// NewGate returns a gate that reports failed logins to log, which may be nil.
func NewGate(users Users, log *slog.Logger) *Gate {
	return &Gate{users: users, log: cmp.Or(log, slog.New(slog.DiscardHandler)), throttle: newThrottle(), key: rand.Text()}
}

// CheckPassword returns nil if a plain password is the user's. It is cheap for one that has
// matched before. client is the peer's host:port. After failures it waits, unless ctx ends.
func (g *Gate) CheckPassword(ctx context.Context, client, user, password string) error {
	return g.judge(ctx, client, user, func() bool {
		verifier := g.users.Verifier(user)
		seal := sign(g.key, verifier+"\x00"+password)
		if last, ok := g.accepted.Load(user); ok && verifier != "" && hmac.Equal(last.([]byte), seal) {
			return true
		}
		right := matches(g.credentials(user, verifier), password)
		if right {
			g.accepted.Store(user, seal)
		}
		return right
	})
}

// judge decides a login when the throttle lets it.
func (g *Gate) judge(ctx context.Context, client, user string, right func() bool) error {
	passed, err := g.throttle.attempt(ctx, Network(client), user, right)
	if passed || err != nil {
		return err
	}
	// The name is left out, since people type passwords there.
	g.log.Warn("password authentication failed", "client", client)
	return sqlerr.New(sqlerr.InvalidPassword, "password authentication failed for user %q", user)
}

// credentials returns a verifier's keys. For none, it makes up some that no password fits, with a salt that stays the same.
func (g *Gate) credentials(user, verifier string) scram.StoredCredentials {
	salt := sign(g.users.Secret(), user)[:saltBytes]
	if keys, ok := parseVerifier(verifier); ok {
		return keys
	}
	unknown := sign(g.key, rand.Text())
	return scram.StoredCredentials{KeyFactors: scram.KeyFactors{Salt: string(salt), Iters: Iterations}, StoredKey: unknown, ServerKey: unknown}
}

func sign(key, text string) []byte {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

func host(client string) netip.Addr {
	address, _ := netip.ParseAddrPort(client) // What is not an address is not loopback either.
	return address.Addr().Unmap()
}

// Network returns the addresses that count as one client. One IPv6 host has a whole /64 to choose from.
func Network(client string) netip.Prefix {
	address := host(client)
	prefix, _ := address.Prefix(min(address.BitLen(), 64)) // The length is in range.
	return prefix
}

// CheckTransport refuses a client, given as host:port, that is on another machine and has no TLS.
func CheckTransport(client string, encrypted bool) error {
	if encrypted || host(client).IsLoopback() {
		return nil
	}
	return sqlerr.New(sqlerr.InvalidAuthorization, "connections from other machines must use TLS").
		WithHint("Connect with sslmode=require or, over HTTP, to an https:// address.")
}
