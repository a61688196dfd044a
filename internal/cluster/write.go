package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	mathrand "math/rand/v2"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/kafka"
	"github.com/chronos-sql/chronos/connectors/native"
	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const (
	// writeTimeout is the longest that a client's rows take to commit, and so how long a node that dies meanwhile holds up their readers.
	writeTimeout = 15 * time.Second
	// maxIdleWriters is how many transactors wait for the next insert.
	maxIdleWriters = 8
)

// Write is what a statement or a transaction stores, all of it or none.
type Write struct {
	Rows []RowsFor
	// Marks, if set, are changes to the catalog that count whatever its version.
	Marks *pebble.Batch
	// Check, if set, makes the write exclusive: no other such write, on any node, comes between
	// the call and the commit. An error from it is the write's.
	Check func(context.Context) error
}

// RowsFor is rows for one relation: a spool for one with a topic of the cluster's own, and otherwise batches.
type RowsFor struct {
	Relation *catalog.Relation
	Spool    *native.Spool
	Batches  []*batch.Batch
}

// writers holds the transactors that are not in use, by id. Exclusive writes all have one id,
// so whoever takes it shuts out the rest: that is the cluster's lock, and it needs no lease.
type writers struct {
	mu   sync.Mutex
	idle map[string]*kafka.Transactor
}

// take returns the transactor of an id or, with none given, any other's. It is nil if there is none.
func (w *writers) take(exclusiveID string, exclusive bool) (string, *kafka.Transactor) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for id, t := range w.idle {
		if id == exclusiveID == exclusive {
			delete(w.idle, id)
			return id, t
		}
	}
	if exclusive {
		return exclusiveID, nil
	}
	return exclusiveID + "-" + rand.Text(), nil
}

func (w *writers) give(id string, t *kafka.Transactor) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.idle) >= maxIdleWriters {
		t.Close()
		return
	}
	if w.idle == nil {
		w.idle = map[string]*kafka.Transactor{}
	}
	w.idle[id] = t
}

func (w *writers) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, t := range w.idle {
		t.Close()
	}
	clear(w.idle)
}

// Write commits a write in one Kafka transaction.
func (n *Node) Write(ctx context.Context, w Write) error {
	for failures := 0; ; failures++ {
		first, err := n.tryWrite(ctx, w)
		if err == nil {
			return nil
		}
		// The answer to a commit may have been lost. If the id has been taken since, the broker says only that.
		if committed, unknown := n.hasCommitted(first); committed || unknown != nil {
			return unknown
		}
		if !errors.Is(err, kafka.ErrFenced) {
			return err
		}
		// Nodes that fence each other at once would go on doing so.
		if failures > 0 {
			err = sleep(ctx, mathrand.N(connectors.Backoff(failures-1)))
		}
		if ctx.Err() != nil {
			return errors.Join(err, context.Cause(ctx))
		}
	}
}

// tryWrite also returns one of the records, if all of them reached the broker.
func (n *Node) tryWrite(ctx context.Context, w Write) (first kafka.Receipt, err error) {
	var outputs []*plan.Relation
	for _, rows := range w.Rows {
		if rows.Spool == nil {
			outputs = append(outputs, &rows.Relation.Relation)
		}
	}
	id, t := n.writers.take(n.topic("writes"), w.Check != nil)
	if t != nil && outputs != nil {
		t.Close()
		t = nil
	}
	if t == nil {
		if t, err = n.kafka.Fence(ctx, id, writeTimeout, outputs...); err != nil {
			return first, err
		}
	}
	if w.Check != nil {
		if err := w.Check(ctx); err != nil {
			n.writers.give(id, t)
			return first, err
		}
	}
	var filled *kafka.Transaction
	// A commit that its client cancelled could take effect all the same, or hold up readers until it timed out.
	if err = t.Commit(n.ctx, func(tx *kafka.Transaction) (err error) {
		filled = tx
		first, err = n.fill(tx, w)
		return err
	}); err == nil {
		n.writers.give(id, t)
		return first, nil
	}
	if t.Close(); filled == nil || !filled.Sent() {
		first = kafka.Receipt{}
	}
	return first, err
}

func (n *Node) fill(tx *kafka.Transaction, w Write) (first kafka.Receipt, err error) {
	for _, rows := range w.Rows {
		if rows.Spool != nil {
			writer := n.newRowWriter(rows.Relation)
			err = errors.Join(err, writer.writeAll(tx, []*native.Spool{rows.Spool}))
			first = cmp.Or(first, writer.first)
		}
		for _, b := range rows.Batches {
			err = errors.Join(err, tx.AddRows(&rows.Relation.Relation, b))
		}
	}
	if w.Marks != nil {
		first = tx.Add(n.topic(catalogTopic), 0, nil, n.packChange(anyVersion, w.Marks), time.Time{})
	}
	return first, err
}

// hasCommitted reports whether the transaction that wrote a record, if there was one, did.
func (n *Node) hasCommitted(r kafka.Receipt) (committed bool, err error) {
	if r == (kafka.Receipt{}) {
		return false, nil
	}
	topic, partition, offset := r.Place()
	ctx, cancel := context.WithTimeout(n.ctx, syncTimeout)
	defer cancel()
	if n.follow(ctx, topic, partition, offset, func(records []record, _ int64) (bool, error) {
		committed = len(records) > 0 && records[0].offset == offset
		return false, nil
	}) != nil {
		return false, errUnresolved
	}
	return committed, nil
}

var errUnresolved = sqlerr.New(sqlerr.ResolutionUnknown, "Kafka has not said whether the rows were committed").
	WithHint("Either all of them are stored or none. Look before you write them again.")

func (n *Node) rejectsRelation() *catalog.Relation {
	r := &catalog.Relation{Relation: plan.Relation{Name: rejectsTopic, Kind: plan.Stream}, Topic: n.Rejects()}
	for _, c := range exec.RejectColumns {
		r.Columns = append(r.Columns, plan.Column{Column: c})
	}
	return r
}

// SetAside commits a push query's rejects, and empties their spools.
func (n *Node) SetAside(spools []*native.Spool) error {
	var w Write
	for _, spool := range spools {
		defer spool.Discard()
		w.Rows = append(w.Rows, RowsFor{Relation: n.rejectsRelation(), Spool: spool})
	}
	return n.Write(n.ctx, w)
}
