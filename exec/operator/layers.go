package operator

import (
	"bytes"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/keyindex"
	"github.com/chronos-sql/chronos/state"
)

// A FINAL aggregate needs no result until its window closes. So a group that has spilled is not read
// back for its next row: it starts again from nothing, and is stored as a new layer, under a suffix that
// rises with each eviction and restart. Closing the window merges the layers in one sequential pass.
//
// DISTINCT is the exception, since its summaries count on knowing which members came before.

// foldEvery is about the most layers that a key has. Once a pane has
// spilled that often, each layer takes in the older ones of some key groups.
const foldEvery = 16

// nextLayer starts a layer.
func (ps *panes) nextLayer() {
	if ps.layered {
		ps.progress.Sequence++
		ps.layer = state.AppendTime(nil, ps.progress.Sequence)
	}
}

// fold moves their stored layers into the groups from a number on, which have just been interned, if it is their turn.
func (ps *panes) fold(p *pane, from int32) {
	if p.evictions < foldEvery {
		return
	}
	// The turns are scattered, so that no rhythm of a key's rows can miss them all.
	turn := state.KeyGroup(keyindex.Hash(batch.View(ps.layer))) % foldEvery
	for id := from; int(id) < p.len(); id++ {
		key := p.index.Key(id)
		if state.KeyGroup(keyindex.Hash(key))%foldEvery != turn {
			continue
		}
		p.flags[id] |= folded
		for layer, value := range ps.store.EntriesOf(p.summaries(), key) {
			p.accs.Load(value, id)
			ps.store.Delete(p.summaries(), key, layer)
		}
	}
}

// superseded reports whether a pane's memory has all that a stored entry does.
// It also returns the entry's group in memory, or none.
func (ps *panes) superseded(p *pane, entry state.Entry) (id int32, superseded bool) {
	if p.groups == nil {
		return none, false
	}
	id, found := p.index.Find(entry.Key, keyindex.Hash(entry.Key))
	if !found {
		return none, false
	}
	return id, !ps.layered || p.flags[id]&folded != 0 || bytes.Equal(entry.Suffix, ps.layer)
}

// holdLayers has a client's query answer for the memory of groups whose layers are being merged.
func (ps *panes) holdLayers(merged *groups) error {
	if !ps.layered || !ps.env.ForClient || !merged.accs.Unbounded() {
		return nil
	}
	// Their arrays may double with the next layer.
	return ps.out.holdAtLeast(2*merged.bytes(), "the values of one key")
}

// emitLayers emits a window that is one pane, some of which has spilled.
func (ps *panes) emitLayers(p *pane, w bounds) error {
	var (
		chunk = newGroups(ps.spec.Calls)
		// Each of the chunk's groups in into has its newest layer in memory, at from.
		into, from []int32
		merged     = make([]bool, len(p.flags))
	)
	emit := func() error {
		defer chunk.reset()
		if len(into) > 0 {
			chunk.accs.Merge(into, p.accs, from)
		}
		into, from = into[:0], from[:0]
		return ps.out.addAllFinal(chunk, w)
	}
	for entry := range ps.store.Scan(p.summaries(), ps.store.Share(), nil) {
		inMemory, superseded := ps.superseded(p, entry)
		if superseded {
			continue
		}
		id := int32(chunk.len() - 1)
		if id == none || chunk.index.Key(id) != entry.Key {
			if chunk.len() == ps.env.BatchRows || chunk.accs.Unbounded() && chunk.bytes() > ps.env.Budget.Limit()/16 {
				if err := emit(); err != nil {
					return err
				}
			}
			if id = chunk.internKey(entry.Key); inMemory != none {
				into, from, merged[inMemory] = append(into, id), append(from, inMemory), true
			}
		}
		chunk.accs.Load(entry.Value, id)
		if err := ps.holdLayers(chunk); err != nil {
			return err
		}
	}
	// A scan that failed may have missed layers.
	if err := ps.store.Release(); err != nil {
		return err
	}
	if err := emit(); err != nil || p.groups == nil {
		return err
	}
	for id, done := range merged {
		if !done {
			from = append(from, int32(id))
		}
	}
	return ps.out.addFinal(p.accs, from, func(i int) (string, bounds) { return p.index.Key(from[i]), w })
}
