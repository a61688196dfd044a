package native

import (
	"bytes"
	"encoding/json"
	"math"

	"github.com/cockroachdb/pebble/v2"

	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/storage"
)

// A commit too large for one batch stages all its rows, and writes an intent
// with the caller's batch: from then on it has happened. Each later batch moves
// some staged blocks to their log and table and deletes them, so whatever is
// still staged after a crash is exactly what remains to do.

// route is a Delivery as an intent stores it.
type route struct {
	Spools    []uint64
	Log       *logSchema   `json:",omitempty"`
	Table     *tableSchema `json:",omitempty"`
	Writer    uint64
	Watermark int64
}

type logSchema struct {
	ID      uint64
	Columns []types.Type
}

func (c *commit) writeInSteps(b *pebble.Batch, deliveries []Delivery) error {
	routes := make([]route, len(deliveries))
	for i, d := range deliveries {
		r := route{Writer: d.Writer, Watermark: d.Watermark}
		if d.Log != nil {
			r.Log = &logSchema{d.Log.id, d.Log.types()}
		}
		if d.Table != nil {
			r.Table = new(d.Table.schema)
			r.Table.Columns = d.Table.types()
		}
		for _, spool := range d.Spools {
			if err := spool.stage(); err != nil {
				return err
			}
			if spool.id != 0 {
				r.Spools = append(r.Spools, spool.id)
			}
		}
		routes[i] = r
	}
	key := numbered(storage.IntentPrefix, c.store.serial.Add(1))
	w := c.newWrite()
	defer w.batch.Close()
	if err := w.setIntent(key, routes); err != nil {
		return err
	}
	if err := w.commit(b); err != nil {
		return err
	}
	err := c.carryOut(key, routes, deliveries)
	for _, d := range deliveries {
		for _, spool := range d.Spools {
			spool.reset() // The staged rows are the intent's now, and no Discard may delete them.
		}
	}
	return err
}

func (w *write) setIntent(key []byte, routes []route) error {
	if len(routes) == 0 {
		return w.batch.Delete(key, nil)
	}
	value, err := json.Marshal(routes)
	if err != nil {
		return err
	}
	return w.batch.Set(key, value, nil)
}

// carryOut applies the stored intent, whose routes lead to the deliveries' logs and tables.
func (c *commit) carryOut(key []byte, routes []route, deliveries []Delivery) error {
	c.unfinished = true
	for i, d := range deliveries {
		for _, id := range routes[i].Spools {
			staged := numbered(storage.SpoolPrefix, id)
			for from := []byte(staged); from != nil; {
				var err error
				if from, err = c.moveSome(d, from, staged.end()); err != nil {
					return err
				}
			}
		}
		if err := c.endRoute(d, key, routes[i+1:]); err != nil {
			return err
		}
	}
	c.unfinished = false
	return nil
}

// moveSome delivers one batch's worth of staged blocks, and returns the key of the next, or nil.
func (c *commit) moveSome(d Delivery, from, upper []byte) (next []byte, err error) {
	w := c.newWrite()
	defer w.batch.Close()
	room := c.store.limits.batchBytes
	if err := scan(c.store.db, from, upper, func(key, value []byte) (bool, error) {
		if room <= 0 {
			next = bytes.Clone(key)
			return false, nil
		}
		staged, err := decodeStaged(value)
		if err != nil {
			return false, err
		}
		room -= int64(len(staged.data))
		if d.Table != nil {
			staged.data = bytes.Clone(staged.data)
			room -= int64(len(staged.data)) + staged.rows*foldOverhead
		}
		if err := w.deliver(d, []block{staged}); err != nil {
			return false, err
		}
		return true, w.batch.DeleteSized(key, uint32(len(value)), nil)
	}); err != nil {
		return nil, err
	}
	if err := w.complete(math.MaxInt64); err != nil {
		return nil, err
	}
	return next, w.commit(nil)
}

// endRoute records a delivery's watermark and leaves the intent with the remaining routes.
func (c *commit) endRoute(d Delivery, key []byte, remaining []route) error {
	w := c.newWrite()
	defer w.batch.Close()
	w.advance(d)
	if err := w.setIntent(key, remaining); err != nil {
		return err
	}
	if err := w.complete(math.MaxInt64); err != nil {
		return err
	}
	return w.commit(nil)
}

// resumeIntents carries out the intents that a crash left. No two share a log or table.
func (s *Store) resumeIntents() error {
	intents := map[string][]route{}
	keys := keyspace{storage.IntentPrefix}
	if err := scan(s.db, keys, keys.end(), func(key, value []byte) (bool, error) {
		var routes []route
		if json.Unmarshal(value, &routes) != nil {
			return false, errMalformed
		}
		intents[string(key)] = routes
		return true, nil
	}); err != nil {
		return err
	}
	for key, routes := range intents {
		if err := s.resume([]byte(key), routes); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) resume(key []byte, routes []route) (err error) {
	deliveries := make([]Delivery, len(routes))
	for i, r := range routes {
		d := Delivery{Writer: r.Writer, Watermark: r.Watermark}
		if r.Log != nil {
			if d.Log, err = s.Log(r.Log.ID, r.Log.Columns); err != nil {
				return err
			}
		}
		if r.Table != nil {
			d.Table = s.table(*r.Table)
		}
		deliveries[i] = d
	}
	c, err := s.begin(deliveries)
	if err != nil {
		return err
	}
	return c.finish(c.carryOut(key, routes, deliveries))
}
