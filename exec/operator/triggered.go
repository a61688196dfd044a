package operator

import (
	"cmp"
	"maps"
	"slices"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/state"
)

// triggered is EMIT CHANGES with a trigger, on a grid or with no window. It keeps a pane for each window.
type triggered struct {
	*panes
	fire *firer
	// unended holds the panes by window until that ends.
	unended agenda[*pane]
	// withPending holds the panes that may have pending groups, and sweeping those with a sweep to do.
	withPending, sweeping map[*pane]struct{}
	some, someRows        []int32
}

func newTriggered(ps *panes, fire *firer) *triggered {
	t := &triggered{panes: ps, fire: fire, withPending: map[*pane]struct{}{}, sweeping: map[*pane]struct{}{}}
	for _, p := range ps.bySpan {
		t.withPending[p] = struct{}{}
		// A sweep that a restart cut short starts again.
		if t.track(p); p.ended && fire.byEnd {
			t.wantSweep(p)
		}
	}
	return t
}

// track starts following a pane that is new to this run.
func (t *triggered) track(p *pane) {
	p.ended = p.span.First < t.timeline.firstUnended(t.progress.Watermark)
	if !p.ended {
		t.unended.push(p.span.First, 0, p)
	}
}

func (t *triggered) Push(b *batch.Batch) error {
	now := t.env.Now()
	if err := t.catchUp(now); err != nil {
		return t.finish(err)
	}
	return t.finish(t.split.byWindows(b, t.timeline.windowed, t.generation, t.pairsAtOnce(), func(buckets []bucket, _ int) error {
		for _, bucket := range buckets {
			if err := t.update(b, bucket, now); err != nil {
				return err
			}
		}
		return nil
	}))
}

func (t *triggered) update(b *batch.Batch, bucket bucket, now int64) error {
	p := t.bySpan[bucket.span]
	if p == nil {
		p = t.get(bucket.span)
		t.track(p)
	}
	ids := t.resolve(p, b, bucket.rows)
	defer t.changedGroups(p, ids)
	afterEnd := t.fire.byEnd && p.ended
	eachRow := t.fire.byRows || afterEnd
	for from, to := 0, len(ids); from < len(ids); from = to {
		if eachRow {
			to = from + p.nextRun(ids[from:])
		}
		run, rows := ids[from:to], bucket.rows[from:to]
		if afterEnd && p.sweep.busy() {
			// The sweep has not reached these groups, and their result at the end comes first.
			if err := t.end(p, run, now); err != nil {
				return err
			}
		}
		if t.spec.Retracting {
			t.addOrRetract(p, b, rows, run)
		} else {
			p.add(b, rows, run)
		}
		for i, id := range run {
			p.firings.of[id].arrive(b.Time[rows[i]], now, p.ended)
		}
		if eachRow {
			due := run
			// A row and the one that replaces it are one change.
			if last := len(run) - 1; to < len(ids) && ids[to] == run[last] && b.Op(rows[last]) != batch.Put && b.Op(bucket.rows[to]) == batch.Put {
				due = run[:last]
			}
			if err := t.consider(p, due, onChange, now); err != nil {
				return err
			}
		}
		t.listPending(p, run)
	}
	return nil
}

// addOrRetract applies rows that may be withdrawals. The Puts go first, so that each of those finds its row.
func (t *triggered) addOrRetract(p *pane, b *batch.Batch, rows, ids []int32) {
	for _, withdrawals := range [...]bool{false, true} {
		t.someRows, t.some = t.someRows[:0], t.some[:0]
		for i, row := range rows {
			switch members := &p.firings.of[ids[i]].members; {
			case withdrawals != (b.Op(row) != batch.Put):
				continue
			case !withdrawals:
				*members++
			case *members > 0:
				*members--
			default:
				continue // its group has been forgotten
			}
			t.someRows, t.some = append(t.someRows, row), append(t.some, ids[i])
		}
		if withdrawals {
			p.accs.Retract(t.some, t.someRows, b.Cols[argsColumn:])
		} else {
			p.add(b, t.someRows, t.some)
		}
	}
}

func (t *triggered) listPending(p *pane, ids []int32) {
	had := len(p.pending)
	for _, id := range ids {
		if p.firings.of[id].rows > 0 && p.flags[id]&pending == 0 {
			p.flags[id] |= pending
			p.pending = append(p.pending, id)
		}
	}
	if had == 0 && len(p.pending) > 0 {
		t.withPending[p] = struct{}{}
	}
}

// consider puts distinct groups of a pane to the trigger.
func (t *triggered) consider(p *pane, ids []int32, why occasion, now int64) error {
	w := t.timeline.bounds(p.span.First)
	for chunk := range slices.Chunk(ids, t.env.BatchRows) {
		for _, id := range chunk {
			t.fire.offer(id, p.index.Key(id), w, p.ended)
		}
		fired, err := t.fire.decide(p.accs, &p.firings, why, now)
		if err != nil {
			return err
		}
		if p.flags == nil || len(fired) == 0 {
			continue
		}
		if t.spec.Discarding && p.accs.HasMembers() {
			for _, id := range fired {
				p.flags[id] |= emptied
			}
		}
		t.changedGroups(p, fired)
	}
	return nil
}

// end tells the trigger, once for each group that has had a row, that the window has ended.
func (t *triggered) end(p *pane, ids []int32, now int64) error {
	var first []int32
	for _, id := range ids {
		if f := &p.firings.of[id]; f.begun && !f.ended {
			f.ended, first = true, append(first, id)
		}
	}
	if p.flags != nil && len(first) > 0 {
		t.changedGroups(p, first)
	}
	return t.consider(p, first, onEnd, now)
}

// eachGroup passes all of the groups that a pane has in memory to visit, a few at a time.
func (t *triggered) eachGroup(p *pane, visit func(ids []int32) error) error {
	for from := 0; p.groups != nil && from < p.len(); from += t.env.BatchRows {
		t.some = sequence(t.some, from, min(from+t.env.BatchRows, p.len()))
		if err := visit(t.some); err != nil {
			return err
		}
	}
	return nil
}

func (t *triggered) Advance(watermark int64) error {
	now := t.env.Now()
	if err := t.catchUp(now); err != nil || watermark <= t.progress.Watermark {
		return t.passWatermark(err)
	}
	t.progress.Watermark = watermark
	if err := t.expire(now); err != nil {
		return t.finish(err)
	}
	for first := t.timeline.firstUnended(watermark); len(t.unended) > 0 && t.unended[0].at < first; {
		p := t.unended.pop().value
		if t.bySpan[p.span] != p {
			continue
		}
		var err error
		switch p.ended = true; {
		case !t.timeline.windowed:
			// The input has ended. Its stream may yet get another writer, so the groups stay.
			err = t.close(p, now)
		case t.fire.byEnd:
			t.wantSweep(p)
			err = t.eachGroup(p, func(ids []int32) error { return t.end(p, ids, now) })
		}
		if err != nil {
			return t.finish(err)
		}
	}
	return t.passWatermark(t.continueSweeps(now))
}

// expire closes and drops the panes that are no longer needed.
func (t *triggered) expire(now int64) error {
	for last := t.firstKept() - 1; t.waiting.due(last); {
		p := t.waiting.pop().value
		p.ended = t.timeline.windowed
		if err := t.close(p, now); err != nil {
			return err
		}
		delete(t.withPending, p)
		delete(t.sweeping, p)
		t.drop(p)
	}
	return nil
}

// close emits all that a pane has pending.
func (t *triggered) close(p *pane, now int64) error {
	if !t.fire.byEnd && len(p.pending) == 0 && !p.storedPending && !p.sweep.busy() {
		return nil
	}
	return t.eachChunk(p, func(chunk *pane) error {
		return t.eachGroup(chunk, func(ids []int32) error {
			if t.fire.byEnd && p.ended {
				if err := t.end(chunk, ids, now); err != nil {
					return err
				}
			}
			return t.consider(chunk, ids, onClose, now)
		})
	})
}

// catchUp does what the passing of wall-clock time calls for.
func (t *triggered) catchUp(now int64) error {
	if err := t.expire(now); err != nil {
		return err
	}
	if t.fire.ticked(now) {
		for _, p := range inWindowOrder(t.withPending) {
			if err := t.tick(p, now); err != nil {
				return err
			}
		}
	}
	return t.continueSweeps(now)
}

func (t *triggered) tick(p *pane, now int64) error {
	if p.storedPending {
		t.wantSweep(p)
	}
	if err := t.consider(p, p.pending, onChange, now); err != nil {
		return err
	}
	p.pending = slices.DeleteFunc(p.pending, func(id int32) bool {
		if p.firings.of[id].rows > 0 {
			return false
		}
		p.flags[id] &^= pending
		return true
	})
	if len(p.pending) == 0 {
		delete(t.withPending, p)
	}
	return nil
}

func (t *triggered) wantSweep(p *pane) {
	if p.partial {
		p.sweep.wanted, p.storedPending, t.sweeping[p] = true, false, struct{}{}
	}
}

// continueSweeps brings in some of the stored groups that may be due.
func (t *triggered) continueSweeps(now int64) error {
	if len(t.sweeping) == 0 || t.env.Full() {
		return nil
	}
	for _, p := range inWindowOrder(t.sweeping) {
		var found []int32
		afterEnd := t.fire.byEnd && p.ended
		p.sweep.step(t.keyed, p.summaries(), func(entry state.Entry) {
			// A group that a row has brought in meanwhile may be due too.
			if f, _ := peekFiring(entry.Value); f.rows > 0 || afterEnd && !f.ended {
				found = append(found, t.resolveKey(p, entry.Key))
			}
		})
		if afterEnd {
			if err := t.end(p, found, now); err != nil {
				return err
			}
		}
		if err := t.consider(p, found, onChange, now); err != nil {
			return err
		}
		t.listPending(p, found)
		if t.recount(p); p.sweep.busy() {
			break
		}
		if delete(t.sweeping, p); len(found) > 0 {
			break
		}
	}
	return nil
}

func inWindowOrder(set map[*pane]struct{}) []*pane {
	return slices.SortedFunc(maps.Keys(set), func(a, b *pane) int { return cmp.Compare(a.span.First, b.span.First) })
}

func (t *triggered) Flush() error {
	if err := t.finish(t.catchUp(t.env.Now())); err != nil {
		return err
	}
	return t.Operator.Flush()
}

func (t *triggered) Barrier(b Barrier) error {
	if err := t.finish(t.catchUp(t.env.Now())); err != nil {
		return err
	}
	return t.panes.Barrier(b)
}

func (t *triggered) Usage() Usage {
	usage := t.panes.Usage()
	usage.Busy = len(t.sweeping) > 0
	if t.fire.byEnd && t.timeline.windowed && len(t.unended) > 0 {
		usage.Awaits = t.timeline.grid.End(t.unended[0].at)
	}
	return usage
}
