package operator

import (
	"github.com/chronos-sql/chronos/window"
)

// An unwindowed aggregate with a TTL fills one pane for each TTL of wall-clock
// time. A row carries its group over from the pane before, and older panes are
// dropped whole. So a group is kept for between one and two TTLs after its last
// row, and forgetting needs no scan.

// currentGeneration returns the window number under which unwindowed rows are kept.
func (ps *panes) currentGeneration() int64 {
	if ps.spec.TTL > 0 {
		ps.generation = max(ps.generation, ps.env.Now()/ps.spec.TTL)
	}
	return ps.generation
}

// firstKept returns the earliest window whose pane is still needed.
func (ps *panes) firstKept() int64 {
	if ps.timeline.windowed {
		return ps.timeline.firstOpen(ps.progress.Watermark)
	}
	return ps.currentGeneration() - 1
}

// previousGeneration returns the pane from which p inherits groups, if any.
func (ps *panes) previousGeneration(p *pane) *pane {
	if ps.spec.TTL == 0 || p.span.First != ps.generation {
		return nil
	}
	return ps.bySpan[window.Span{First: ps.generation - 1, Last: ps.generation - 1}]
}

// inherit moves a new group's state over from the previous generation.
func (ps *panes) inherit(p *pane, id int32, previous *pane) {
	key := p.index.Key(id)
	if previous.groups == nil || !previous.has(key) {
		if !previous.partial {
			return
		}
		if _, stored := ps.store.Get(previous.summaries(), key, nil); !stored {
			return
		}
	}
	from := ps.resolveKey(previous, key)
	p.accs.Merge([]int32{id}, previous.accs, []int32{from})
	if previous.partial && p.accs.HasMembers() && previous.flags[from]&emptied == 0 {
		for member := range ps.store.EntriesOf(previous.members(), key) {
			p.accs.LoadMember(member, id)
		}
	}
	if ps.triggered {
		p.firings.take(id, &previous.firings, from)
		ps.changedGroups(previous, []int32{from})
	}
	ps.recount(previous)
}
