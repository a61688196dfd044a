package pgwire

import (
	"net/netip"
	"slices"
	"sync"

	"github.com/chronos-sql/chronos/internal/auth"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

var errDisplaced = sqlerr.New(sqlerr.TooManyConnections, "too many connections from this address are waiting to log in")

// lobby holds the connections that have yet to log in. They are counted apart from sessions, so that
// a full server can still say that it is full, and still hear a CancelRequest. When the lobby is full, the
// oldest connection of the host that has the most makes way. So silent ones keep nobody out.
type lobby struct {
	size int

	mu      sync.Mutex
	count   int
	waiting map[netip.Prefix][]*conn
}

func (l *lobby) enter(c *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.count == l.size {
		var most []*conn
		for _, list := range l.waiting {
			if len(list) > len(most) {
				most = list
			}
		}
		most[0].hangUp(errDisplaced)
		l.remove(most[0])
	}
	c.host = auth.Network(c.client())
	l.waiting[c.host] = append(l.waiting[c.host], c)
	l.count++
}

func (l *lobby) leave(c *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.remove(c)
}

func (l *lobby) remove(c *conn) {
	list := l.waiting[c.host]
	at := slices.Index(list, c)
	if at < 0 {
		return
	}
	l.count--
	if l.waiting[c.host] = slices.Delete(list, at, at+1); len(list) == 1 {
		delete(l.waiting, c.host)
	}
}
