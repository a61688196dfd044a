package operator

import (
	"bytes"
	"slices"

	"github.com/chronos-sql/chronos/exec/agg"
	"github.com/chronos-sql/chronos/exec/keyindex"
	"github.com/chronos-sql/chronos/state"
)

// eachChunk passes all of a closing pane's groups to visit: those in memory, and
// then the rest a few at a time, in a pane that is good for results only.
func (ps *panes) eachChunk(p *pane, visit func(chunk *pane) error) error {
	if p.groups != nil {
		if err := visit(p); err != nil {
			return err
		}
	}
	if !p.partial {
		return nil
	}
	chunk := &pane{span: p.span, ended: p.ended, groups: newGroups(ps.spec.Calls)}
	for entry := range ps.store.Scan(p.summaries(), ps.store.Share(), nil) {
		if _, superseded := ps.superseded(p, entry); superseded {
			continue
		}
		id := chunk.internKey(entry.Key)
		if ps.triggered {
			chunk.firings.grow(chunk.len())
			entry.Value = chunk.firings.load(id, entry.Value)
		}
		chunk.accs.Restore(entry.Value, id)
		if chunk.len() == ps.env.BatchRows {
			if err := visit(chunk); err != nil {
				return err
			}
			chunk.reset()
			chunk.firings = firings{}
		}
	}
	return visit(chunk)
}

// spilledWindows puts together overlapping windows whose panes are not wholly in memory.
type spilledWindows struct {
	panes *panes
	// noRoom is true if bringing panes back has failed since the last eviction.
	noRoom    bool
	restored  *agg.Set
	ids, from []int32
}

// bringBack makes the panes whole in memory if the budget has room, and reports whether they are.
func (s *spilledWindows) bringBack(active []*pane) bool {
	ps := s.panes
	// Other tasks may be doing the same, and the slider needs as much again.
	share := ps.store.Share()
	room := ps.env.Budget.Free() / 4 * int64(share.To-share.From) / state.KeyGroups
	for _, p := range active {
		if !p.partial {
			continue
		}
		if s.noRoom {
			return false
		}
		whole := newGroups(ps.spec.Calls)
		if !s.gather(whole, p, share, s.byKeyGroup(p), func() bool { return whole.bytes() <= room }) {
			s.noRoom = true
			return false
		}
		// The pane takes no more rows, so only what was unsaved still needs saving.
		if len(p.dirty) > 0 {
			ps.save(p)
		}
		ps.unload(p)
		p.groups, p.partial = whole, false
		whole.accs.MarkSaved()
		ps.resident[p] = struct{}{}
		ps.recount(p)
		room -= whole.bytes()
	}
	return true
}

// emit emits a window a few key groups at a time.
func (s *spilledWindows) emit(active []*pane, w bounds) error {
	ps := s.panes
	inMemory := make([][][]int32, len(active))
	for i, p := range active {
		inMemory[i] = s.byKeyGroup(p)
	}
	merged, share := newGroups(ps.spec.Calls), ps.store.Share()
	var refusal error
	fits := func() bool {
		refusal = ps.holdLayers(merged)
		return refusal == nil
	}
	for from, width := share.From, 1; from < share.To; {
		some := state.Share{From: from, To: min(from+width, share.To)}
		merged.reset()
		for i, p := range active {
			if !s.gather(merged, p, some, inMemory[i], fits) {
				return refusal
			}
		}
		if err := ps.store.Release(); err != nil {
			return err
		}
		if err := ps.out.addAllFinal(merged, w); err != nil {
			return err
		}
		if from = some.To; merged.bytes() < ps.env.Budget.Limit()/64 {
			width *= 2
		}
	}
	return nil
}

// byKeyGroup lists a pane's groups in memory by key group, or returns nil if it has none.
func (s *spilledWindows) byKeyGroup(p *pane) [][]int32 {
	if p.groups == nil {
		return nil
	}
	lists := make([][]int32, state.KeyGroups)
	for id := range int32(p.len()) {
		group := state.KeyGroup(keyindex.Hash(p.index.Key(id)))
		lists[group] = append(lists[group], id)
	}
	return lists
}

// gather merges some key groups of a pane into a set of groups, for as long as that fits.
func (s *spilledWindows) gather(into *groups, p *pane, some state.Share, inMemory [][]int32, fits func() bool) bool {
	if p.partial && !s.gatherStored(into, p, some, fits) {
		return false
	}
	if inMemory != nil {
		s.from, s.ids = slices.Concat(inMemory[some.From:some.To]...), s.ids[:0]
		for _, id := range s.from {
			s.ids = append(s.ids, into.internKey(p.index.Key(id)))
		}
		into.accs.Merge(s.ids, p.accs, s.from)
	}
	return !p.partial || fits()
}

func (s *spilledWindows) gatherStored(into *groups, p *pane, some state.Share, fits func() bool) bool {
	if s.restored == nil {
		s.restored = agg.NewSet(s.panes.spec.Calls)
	}
	id, only := []int32{0}, []int32{0}
	for entry := range s.panes.store.Scan(p.summaries(), some, nil) {
		if _, superseded := s.panes.superseded(p, entry); superseded {
			continue
		}
		if id[0] = into.internKey(entry.Key); s.panes.layered {
			into.accs.Load(entry.Value, id[0])
		} else {
			s.restored.Reset()
			s.restored.Grow(1)
			s.restored.Restore(entry.Value, 0)
			into.accs.Merge(id, s.restored, only)
		}
		if !fits() {
			return false
		}
	}
	if !into.accs.HasMembers() {
		return true
	}
	for entry := range s.panes.store.Scan(p.members(), some, nil) {
		if into.accs.LoadMember(entry.Suffix, into.internKey(entry.Key)); !fits() {
			return false
		}
	}
	return true
}

// sweep is a pass over stored groups to find those that a trigger may have made
// due. It goes a little at a time, so that input and barriers keep moving.
type sweep struct {
	// wanted asks for a pass, after any that is under way.
	wanted bool
	// place is where the pass under way goes on from.
	place   []byte
	running bool
}

// sweepStep is how many batches of entries a sweep looks at in one go.
const sweepStep = 16

func (s *sweep) busy() bool { return s.wanted || s.running }

// step passes some more entries to visit.
func (s *sweep) step(k *keyed, space state.Space, visit func(state.Entry)) {
	if !s.running {
		s.running, s.wanted, s.place = true, false, nil
	}
	left := sweepStep * k.env.BatchRows
	for entry := range k.store.Scan(space, k.store.Share(), s.place) {
		if left == 0 {
			s.place = bytes.Clone(entry.Place)
			return
		}
		left--
		visit(entry)
	}
	s.running = false
}
