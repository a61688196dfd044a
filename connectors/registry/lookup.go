package registry

import (
	"maps"
	"time"

	"github.com/chronos-sql/chronos/connectors"
)

const (
	// lookupsPerSecond spares the registry a flood of records whose ids are garbage.
	lookupsPerSecond = 200
	// maxLookups bounds the answers that are remembered.
	maxLookups = 4096
)

// lookup is what is known of one id.
type lookup struct {
	schema *Schema
	// err is the outcome of the attempt that began at asked.
	err      error
	asked    time.Time
	failures int
	// waiters is not nil while an attempt, or the pause after one, is under way.
	waiters map[*Watcher]struct{}
}

// Pending is the error of a schema that has yet to be fetched.
type Pending struct {
	// Outage is why the last attempt failed, if there has been one.
	Outage error
}

func (*Pending) Error() string { return "the schema has yet to be fetched" }

// Watcher finds schemas for one goroutine that must not wait on the network.
type Watcher struct {
	client *Client
	wake   func()
	// Received is when the record being read came. The registry's word that an id is
	// unknown counts only if it is later, since the id may have been given out meanwhile.
	Received time.Time
}

// Watch returns a watcher. It calls wake, which must not block, when a Pending schema is worth asking for again.
func (c *Client) Watch(wake func()) *Watcher { return &Watcher{client: c, wake: wake} }

// Schema returns at once a schema, a *Pending, or the reason that there is no such schema.
func (w *Watcher) Schema(id int32) (*Schema, error) {
	c := w.client
	c.mu.Lock()
	defer c.mu.Unlock()
	l := c.lookups[id]
	if l == nil {
		if len(c.lookups) >= maxLookups {
			maps.DeleteFunc(c.lookups, func(_ int32, l *lookup) bool { return l.waiters == nil })
		}
		l = &lookup{}
		c.lookups[id] = l
	}
	pending := &Pending{}
	switch {
	case l.schema != nil:
		return l.schema, nil
	case l.failures > 0:
		pending.Outage = l.err
	case l.err != nil && !l.asked.Before(w.Received):
		return nil, l.err
	}
	if l.waiters == nil {
		l.waiters = map[*Watcher]struct{}{}
		go c.attempt(id, l)
	}
	l.waiters[w] = struct{}{}
	return nil, pending
}

// Forget has a schema fetched again when it is next asked for, since it may have been mended by then.
func (w *Watcher) Forget(id int32) {
	w.client.mu.Lock()
	defer w.client.mu.Unlock()
	delete(w.client.lookups, id)
}

// attempt asks once. The next attempt is for a waiter to start, so none outlasts the readers that need it.
func (c *Client) attempt(id int32, l *lookup) {
	if c.limiter.Wait(c.ctx) != nil {
		return
	}
	asked := time.Now()
	schema, err := c.ByID(c.ctx, id)
	if c.ctx.Err() != nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	l.schema, l.err, l.asked = schema, err, asked
	l.wake()
	if !connectors.IsOutage(err) {
		l.failures, l.waiters = 0, nil
		return
	}
	time.AfterFunc(connectors.Backoff(l.failures), func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		l.wake()
		l.waiters = nil
	})
	l.failures++
}

func (l *lookup) wake() {
	for w := range l.waiters {
		w.wake()
	}
}
