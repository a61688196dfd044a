package operator

import (
	"slices"
	"unsafe"

	"github.com/chronos-sql/chronos/exec/agg"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/state"
	"github.com/chronos-sql/chronos/window"
)

// The sections of a pane's stored state.
const (
	summarySection = 's' // by key and layer: the firing, if triggered, then the accumulators' summary
	memberSection  = 'm' // by key and member: nothing
)

// groupFlags is what a pane knows of a group.
type groupFlags uint8

const (
	dirty   groupFlags = 1 << iota // listed in pane.dirty
	pending                        // listed in pane.pending
	inRun                          // in the present run; see nextRun
	emptied                        // its stored members are void
	folded                         // it has taken in its stored layers
)

// pane is the groups of the rows that count in one span of windows. Memory holds
// some or all of them, and is newer than the store for those that it holds.
type pane struct {
	span window.Span
	// groups is nil until the pane has one in memory.
	*groups
	flags   []groupFlags
	firings firings
	dirty   []int32
	pending []int32
	// stored is true once the store has any group, and partial if it may have one that memory lacks.
	stored, partial bool
	// storedPending is true if such a group may have changes to emit.
	storedPending bool
	ended         bool
	// evictions counts how often its groups have been dropped from memory in this run.
	evictions int
	sweep     sweep
	// counted is the pane's part of panes.usage.
	counted struct{ memory, unsaved int64 }
}

func (p *pane) summaries() state.Space { return state.Space{Span: p.span, Section: summarySection} }

func (p *pane) members() state.Space { return state.Space{Span: p.span, Section: memberSection} }

// touch notes that groups have changed.
func (p *pane) touch(ids []int32) {
	for _, id := range ids {
		if p.flags[id]&dirty == 0 {
			p.flags[id] |= dirty
			p.dirty = append(p.dirty, id)
		}
	}
}

// nextRun returns how many of ids come before the first repeat. One call to the
// accumulators can take that many rows and still give a result after each.
func (p *pane) nextRun(ids []int32) int {
	n := 0
	for ; n < len(ids) && p.flags[ids[n]]&inRun == 0; n++ {
		p.flags[ids[n]] |= inRun
	}
	for _, id := range ids[:n] {
		p.flags[id] &^= inRun
	}
	return n
}

// panes is the state of an aggregate whose windows lie on a grid, or that has none.
type panes struct {
	*keyed
	timeline  timeline
	triggered bool
	bySpan    map[window.Span]*pane
	// waiting holds the panes by their first window, until that closes.
	waiting agenda[*pane]
	// resident holds the panes that have groups in memory, and changed those with dirty ones.
	resident, changed map[*pane]struct{}
	spare             spares
	memory, unsaved   int64
	// generation is the pane that an unwindowed aggregate with a TTL is filling.
	generation int64
	// layered is true if groups are stored in layers, and layer is then the suffix of the newest.
	layered bool
	layer   []byte

	split splitter
	ids   []int32
	value []byte
}

func newPanes(base *keyed, triggered bool) (*panes, error) {
	timeline, err := newTimeline(base.spec.Window)
	ps := &panes{
		keyed: base, timeline: timeline, triggered: triggered,
		bySpan: map[window.Span]*pane{}, resident: map[*pane]struct{}{}, changed: map[*pane]struct{}{},
	}
	if ps.layered = base.spec.Final && !slices.ContainsFunc(base.spec.Calls, agg.HasMembers); ps.layered {
		ps.store.DoWithoutFilter()
	}
	// Groups come back as they are needed, so a restart takes no longer with more state.
	for _, span := range ps.store.Spans() {
		p := ps.get(span)
		p.stored, p.partial, p.storedPending = true, true, true
		ps.generation = max(ps.generation, span.Last)
	}
	if len(ps.bySpan) > 0 {
		ps.nextLayer()
	}
	return ps, err
}

// get returns a span's pane, making it if need be.
func (ps *panes) get(span window.Span) *pane {
	p := ps.bySpan[span]
	if p == nil {
		p = &pane{span: span}
		ps.bySpan[span] = p
		ps.waiting.push(span.First, span.Last, p)
	}
	return p
}

// resolve returns the groups of some keyed rows. It is borrowed until the next call.
func (ps *panes) resolve(p *pane, b *batch.Batch, rows []int32) []int32 {
	ps.makeResident(p)
	ps.ids = p.intern(b, rows, ps.ids)
	ps.admit(p)
	return ps.ids
}

// resolveKey returns the group of one key.
func (ps *panes) resolveKey(p *pane, key string) int32 {
	ps.makeResident(p)
	id := p.internKey(key)
	ps.admit(p)
	return id
}

func (ps *panes) makeResident(p *pane) {
	if p.groups != nil {
		return
	}
	p.groups = ps.spare.take(ps.spec.Calls)
	ps.resident[p] = struct{}{}
	p.accs.LookUpMembers(func(id int32, member []byte) bool {
		_, found := ps.store.Get(p.members(), p.index.Key(id), member)
		return found
	})
}

// admit sets up the groups that have just been interned, from the store if it has them.
func (ps *panes) admit(p *pane) {
	known := len(p.flags)
	if known == p.len() {
		return
	}
	p.flags = batch.Resize(p.flags, p.len())
	clear(p.flags[known:])
	if ps.triggered {
		p.firings.grow(p.len())
	}
	if ps.layered {
		ps.fold(p, int32(known))
		return
	}
	previous := ps.previousGeneration(p)
	if !p.partial && previous == nil {
		return
	}
	for id := int32(known); int(id) < p.len(); id++ {
		if !ps.restore(p, id) && previous != nil {
			ps.inherit(p, id, previous)
		}
	}
}

func (ps *panes) restore(p *pane, id int32) bool {
	if !p.partial {
		return false
	}
	value, found := ps.store.Get(p.summaries(), p.index.Key(id), nil)
	if !found {
		return false
	}
	if ps.triggered {
		value = p.firings.load(id, value)
	}
	p.accs.Restore(value, id)
	return true
}

// changedGroups notes that groups have changed, and recounts the pane.
func (ps *panes) changedGroups(p *pane, ids []int32) {
	if len(p.dirty) == 0 {
		ps.changed[p] = struct{}{}
	}
	p.touch(ids)
	ps.recount(p)
}

// entryOverhead is about the bytes that a stored entry takes beyond its key and value.
const entryOverhead = 24

func (ps *panes) recount(p *pane) {
	var memory, unsaved int64
	if p.groups != nil {
		memory = int64(unsafe.Sizeof(*p)) + paneOverhead + p.bytes() + p.firings.bytes() + int64(cap(p.flags)+4*cap(p.dirty)+4*cap(p.pending))
		perEntry := int64(entryOverhead + p.index.KeyBytes()/max(p.len(), 1))
		values := p.accs.UnsavedMemberBytes(perEntry)
		unsaved = int64(len(p.dirty))*(perEntry+p.accs.SummaryBytes()+p.firings.storedBytes()) + values
		if ps.layered {
			// Saving copies the values. Counting that has a group start a new layer once it
			// fills an epoch, where each batch would otherwise have it written whole again.
			memory += values
		}
	}
	ps.memory += memory - p.counted.memory
	ps.unsaved += unsaved - p.counted.unsaved
	p.counted.memory, p.counted.unsaved = memory, unsaved
}

func (ps *panes) Usage() Usage {
	return Usage{Memory: ps.memory + ps.spare.bytes, Unsaved: ps.unsaved + ps.store.ChangedBytes(), Awaits: batch.EndOfTime}
}

// drop forgets a pane that has left waiting.
func (ps *panes) drop(p *pane) {
	if p.stored {
		ps.store.DeleteSpace(p.summaries())
		if slices.ContainsFunc(ps.spec.Calls, agg.HasMembers) {
			ps.store.DeleteSpace(p.members())
		}
	}
	if p.groups != nil {
		ps.spare.give(p.groups)
	}
	ps.unload(p)
	delete(ps.bySpan, p.span)
}

func (ps *panes) unload(p *pane) {
	p.groups, p.flags, p.firings, p.dirty, p.pending = nil, nil, firings{}, nil, nil
	ps.recount(p)
	delete(ps.resident, p)
	delete(ps.changed, p)
}

// Barrier saves the groups that have changed.
func (ps *panes) Barrier(b Barrier) error {
	if b.Save && len(ps.changed) > 0 {
		for p := range ps.changed {
			ps.save(p)
		}
		clear(ps.changed)
	}
	return ps.passBarrier(b, nil)
}

func (ps *panes) save(p *pane) {
	var key string
	putMember := func(member []byte) { ps.store.Put(p.members(), key, member, nil) }
	for _, id := range p.dirty {
		key, ps.value = p.index.Key(id), ps.value[:0]
		if p.flags[id]&emptied != 0 && p.stored {
			ps.store.DeleteKey(p.members(), key)
		}
		if ps.triggered {
			ps.value = p.firings.save(ps.value, id)
		}
		ps.value = p.accs.Checkpoint(ps.value, id, putMember)
		if ps.triggered && ps.isGone(&p.firings.of[id]) && p.firings.of[id].rows == 0 {
			ps.store.Delete(p.summaries(), key, nil)
		} else {
			ps.store.Put(p.summaries(), key, ps.layer, ps.value)
		}
		p.flags[id] &^= dirty | emptied
	}
	p.stored, p.dirty = true, p.dirty[:0]
	ps.recount(p)
}

// Evict drops every group from memory. Those that are still in use soon come back.
func (ps *panes) Evict() {
	for p := range ps.resident {
		p.partial, p.evictions = p.stored, p.evictions+1
		p.storedPending = p.storedPending || len(p.pending) > 0
		ps.unload(p)
	}
	ps.spare, ps.value = spares{}, nil
	ps.nextLayer()
}
