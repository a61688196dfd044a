package simulation

import (
	"bytes"
	"encoding/binary"
	"runtime"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/chronos-sql/chronos/storage"
)

// view is one way in which a user sees the result.
type view struct {
	name string
	rows []row
	// complete is true if it has every change and not just their outcome, and ordered if it has them in the query's order.
	complete, ordered bool
	retractions       bool
	// missed is how far the wall clock had moved before its query began.
	missed int64
}

// check compares all that can be seen with the model. Settled is true once every window has closed.
func (r *run) check(settled bool) {
	if c := r.cursor; c != nil {
		r.checkView(view{"the push query", c.rows, true, true, r.last().firing == retracting, c.began - startOfClock}, settled)
		r.checkRejects(c.name, r.lastAccount())
	}
	if r.link != "" {
		link := r.reference.first
		rows := r.query("SELECT * FROM " + linkName)
		r.expectSame("the first query", link.query, byGroup(rows, link.identity()), byGroup(shown(link.changes, false), link.identity()), false)
		r.checkAccount(linkName, r.firstAccount(), len(rows))
	}
	if r.relays {
		r.checkAccount(relayName, r.inputAccount(), len(r.reference.accepted))
	}
	if r.persistent {
		r.checkPersistent(settled)
	}
}

func (r *run) checkPersistent(settled bool) {
	var emitted []row
	if r.sink == files {
		emitted = r.readSink()
		r.checkView(view{name: "the sink", rows: emitted, complete: true, ordered: true}, settled)
	} else if !r.resultIsTable() {
		emitted = r.query("SELECT * FROM " + resultName)
		r.checkView(view{name: "the stream", rows: emitted, complete: true, ordered: r.sink == native}, settled)
	}
	if r.resultIsTable() {
		r.checkTable(settled)
	}
	out := len(emitted)
	if r.sink != files && r.resultIsTable() {
		out = uncounted
	}
	r.checkAccount(resultName, r.lastAccount(), out)
}

func (r *run) checkTable(settled bool) {
	q, rows := r.last(), r.query("SELECT * FROM "+resultName)
	r.checkView(view{name: "the table", rows: rows}, settled)
	if c := r.subscriber; c != nil {
		r.expectSame("the subscriber, against the table", q, r.folded(view{name: "the subscriber", rows: c.rows}), byGroup(rows, q.identity()), true)
	}
}

func (r *run) folded(v view) results {
	if r.last().firing == discarding {
		return byGroup(v.rows, r.last().identity())
	}
	table, err := r.last().fold(v.rows, v.retractions)
	if err != nil {
		r.fail("%s: %v", v.name, err)
	}
	return table
}

// checkView makes the strongest check that the dialect allows.
func (r *run) checkView(v view, settled bool) {
	q, expected := r.last(), shown(r.reference.first.last().changes, v.retractions)
	got, want := r.folded(v), r.folded(view{name: "the model", rows: expected, retractions: v.retractions})
	for i := 1; q.final && v.ordered && i < len(v.rows); i++ {
		if before, after := v.rows[i-1][endColumn], v.rows[i][endColumn]; after.number < before.number {
			r.fail("%s has the window that ends at %s after the one that ends at %s", v.name, after, before)
		}
	}
	// Until a trigger has fired for every group, what is still pending depends on the order of rows.
	sawLastTick := startOfClock+v.missed < r.clock.Load()
	emittedAll := q.trigger == nil || settled && (q.window.kind != unwindowed || r.source == files || sawLastTick && q.trigger.holds(isPeriodic))
	switch {
	case r.hasOneSequence(v):
		if v.complete && v.ordered {
			got, want = byGroup(v.rows, q.identity()), byGroup(expected, q.identity())
		} else if q.firing == discarding {
			r.expectSameTotals(v, got, want)
			return
		}
		r.expectSame(v.name, q, got, want, true)
	case !emittedAll:
	case r.sessionsMayDiffer():
		if q.having == nil && (settled || !q.final) {
			r.expectSameTotals(v, got, want)
		}
	case q.firing != discarding:
		r.expectSame(v.name, q, got, want, false)
	case q.having == nil:
		r.expectSameTotals(v, got, want)
	}
}

// hasOneSequence reports whether the dialect fixes each group's every change.
func (r *run) hasOneSequence(v view) bool {
	q := r.last()
	// The dialect does not say how the parts of a session that is cut share its pending rows.
	cutsPending := q.window.maxDuration > 0 && q.trigger != nil
	return r.partitions == 1 && len(r.queries) == 1 && !r.relays && !cutsPending && (v.missed == 0 || !q.trigger.mentions(isPeriodic))
}

// sessionsMayDiffer reports whether the order of fetching can decide which session a row joins.
func (r *run) sessionsMayDiffer() bool {
	return r.partitions > 1 && r.queries[0].window.kind == session && r.reference.first.disordered
}

func (r *run) expectSame(name string, q *query, got, want results, kinds bool) {
	if diff := q.diff(got, want, kinds); diff != "" {
		r.fail("%s: %s", name, diff)
	}
}

func (r *run) expectSameTotals(v view, got, want results) {
	gotTotals, wantTotals := r.last().totals(got), r.last().totals(want)
	for _, totals := range []map[string]float64{gotTotals, wantTotals} {
		for name := range totals {
			if gotTotals[name] != wantTotals[name] {
				r.fail("%s counts %v rows for %s, want %v", v.name, gotTotals[name], name, wantTotals[name])
			}
		}
	}
}

func (r *run) checkBatchAnswer() {
	q := r.last().inBatch()
	rows := r.query(r.nestedSQL(func(_ *query, source string) string { return q.batchSQL(source) }))
	got := byGroup(rows, q.identity())
	r.expectSame("the batch answer", q, got, byGroup(shown(r.reference.batchAnswer(), false), q.identity()), false)
	if last := r.last(); r.orderly && !r.drops && last.firing != discarding && last.window.kind != unwindowed {
		streamed := r.folded(view{name: "the model", rows: shown(r.reference.first.last().changes, false)})
		r.expectSame("the batch answer, against the streamed one", q, got, streamed, false)
	}
}

// checkStateIsGone looks in the closed data directory. A query that still runs may keep its watermark, and its groups if it has no window.
func (r *run) checkStateIsGone() {
	db, err := storage.Open(dataDir, storage.Options{FS: r.disk.memory})
	r.must(err)
	defer func() { r.must(db.Close()) }()
	it, err := db.NewIter(&pebble.IterOptions{})
	r.must(err)
	defer func() { r.must(it.Close()) }()
	ended := r.drops || r.link == "" && (!r.persistent || r.source == files && !r.relays)
	for ok := it.First(); ok; ok = it.Next() {
		switch key := it.Key(); key[0] {
		case storage.StatePrefix:
			_, query := binary.Uvarint(key[1:])
			_, operator := binary.Uvarint(key[1+query:])
			if isWatermark := bytes.HasPrefix(key[1+query+operator:], []byte("w")); ended || !isWatermark && r.last().window.kind != unwindowed {
				r.fail("operator state is left behind: %q", key)
			}
		case storage.SpoolPrefix, storage.IntentPrefix:
			r.fail("part of a commit is left behind: %q", key)
		case storage.CheckpointPrefix:
			if r.drops {
				r.fail("a checkpoint is left behind: %q", key)
			}
		}
	}
}

func (r *run) checkGoroutines(before int) {
	for runtime.NumGoroutine() > before {
		select {
		case <-r.ctx.Done():
			r.fail("goroutines are left behind:\n%s", stacks())
		case <-time.After(time.Millisecond):
		}
	}
}
