package engine

import (
	"context"
	"sync"

	"github.com/chronos-sql/chronos/internal/auth"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// FirstUser is the administrator that every data directory has.
const FirstUser = catalog.FirstUser

var errLoginEnded = sqlerr.New(sqlerr.AdminShutdown, "terminating connection because its user was dropped or may no longer log in")

// logins is what the engine knows of logging in, beyond the catalog.
type logins struct {
	mu sync.Mutex
	// first checks the first user's password until ALTER USER stores another. It belongs to this start, and is not stored.
	first string
	// lives holds, by user, a context that lasts while the user may log in.
	lives map[uint64]life
}

type life struct {
	user *catalog.User
	ctx  context.Context
	end  context.CancelCauseFunc
}

func mayLogIn(u *catalog.User) bool { return u != nil && !u.NoLogin }

// SetFirstPassword gives FirstUser a password for as long as the engine is open.
// One that ALTER USER has stored comes before it, unless override is true, which removes that one.
func (e *Engine) SetFirstPassword(ctx context.Context, password string, override bool) error {
	verifier, err := auth.NewVerifier(password)
	if err != nil {
		return err
	}
	e.logins.mu.Lock()
	e.logins.first = verifier
	e.logins.mu.Unlock()
	if !override || !e.FirstPasswordAltered() {
		return nil
	}
	if err := e.granting.acquire(ctx); err != nil {
		return err
	}
	defer e.granting.release()
	return e.NewSession(SessionOptions{}).pruneCatalog(func(edit *catalog.Edit) {
		u := *edit.User(FirstUser)
		u.Verifier = ""
		edit.PutUser(&u)
	})
}

// FirstPasswordAltered reports whether FirstUser's password is one that ALTER USER stored.
func (e *Engine) FirstPasswordAltered() bool { return e.catalog.Load().User(FirstUser).Verifier != "" }

// Verifier returns what checks a user's password, or "" if nobody may log in by that name.
func (e *Engine) Verifier(user string) string {
	// A node that cannot reach Kafka goes by what it last knew, so that its administrator can still log in.
	_ = e.sync(context.Background())
	u := e.catalog.Load().User(user)
	switch {
	case !mayLogIn(u):
		return ""
	case u.Verifier != "" || user != FirstUser:
		return u.Verifier
	}
	e.logins.mu.Lock()
	defer e.logins.mu.Unlock()
	return e.logins.first
}

// Secret returns text that is particular to the data directory, and that no client is shown.
func (e *Engine) Secret() string { return e.db.ID() }

// Login returns a context that ends, with a cause for the client, when the session's user is dropped or may no longer log in.
func (s *Session) Login() context.Context {
	l := &s.e.logins
	l.mu.Lock()
	defer l.mu.Unlock()
	user := presentUser(s.e.catalog.Load().Snapshot, s.who.login)
	if !mayLogIn(user) {
		ctx, end := context.WithCancelCause(context.Background())
		end(errLoginEnded)
		return ctx
	}
	known, found := l.lives[user.ID]
	if !found {
		known.user = user
		known.ctx, known.end = context.WithCancelCause(context.Background())
		l.lives[user.ID] = known
	}
	return known.ctx
}

func (l *logins) endLapsed(latest *catalog.Snapshot) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for id, known := range l.lives {
		if !mayLogIn(presentUser(latest, known.user)) {
			known.end(errLoginEnded)
			delete(l.lives, id)
		}
	}
}
