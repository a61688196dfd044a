package exec

import (
	"slices"
	"time"

	"github.com/chronos-sql/chronos/connectors"
)

// follower returns the scan's source if its partitions come and go, or else nil.
// One task reads them all, so that there is one watermark for each new partition to start from.
func (s *scan) follower() connectors.Follower {
	follower, _ := s.Source.(connectors.Follower)
	return follower
}

// followEvery is how often to list a follower, which is how its reader learns of new records.
func (p *progress) followEvery() time.Duration {
	const idleShare = 20
	return min(max(p.latest.took*idleShare, tick/2), listEvery)
}

// follow learns from a follower's listing. Its task takes all the news at once, since
// to read one partition while another still seemed dormant could make that one's rows late.
func (p *progress) follow(l listing) {
	s := p.tasks[0]
	s.holdOrders(true)
	defer s.holdOrders(false)
	p.learn(l)
	latest := l.asked.Equal(p.latest.asked)
	var changed []connectors.Partition
	var partitions []*partition
	for _, listed := range l.partitions {
		if known := p.byName[listed.Name]; listed.End.Offset > known.toldEnd || latest && listed.Dormant != known.toldDormant {
			known.toldEnd, known.toldDormant = max(known.toldEnd, listed.End.Offset), listed.Dormant
			changed, partitions = append(changed, listed), append(partitions, known)
		}
	}
	if changed == nil {
		return
	}
	s.post(func() error {
		for i, each := range partitions {
			each.dormantAt = never
			if changed[i].Dormant {
				each.dormantAt = changed[i].End.Offset
			}
			each.raise(s.announced)
			s.holding.add(each)
			s.setReady(each, true)
		}
		return nil
	})
}

// forgetGone drops the partitions that have gone, but keeps one to carry the watermark.
func (p *progress) forgetGone() {
	var names []string
	dropped := map[*partition]bool{}
	for _, each := range p.partitions {
		if each.gone.Load() && len(names) < len(p.partitions)-1 {
			names, dropped[each] = append(names, each.name), true
			delete(p.byName, each.name)
		}
	}
	if names == nil {
		return
	}
	isDropped := func(each *partition) bool { return dropped[each] }
	p.idleness.Forget(func(i int) bool { return dropped[p.partitions[i]] })
	remaining, s := slices.DeleteFunc(slices.Clone(p.partitions), isDropped), p.tasks[0]
	p.partitions = remaining
	p.scan.partitions.Store(&remaining)
	p.scan.follower().Forget(names)
	s.post(func() error {
		s.partitions = slices.DeleteFunc(s.partitions, isDropped)
		s.q.progressed.Store(true)
		return nil
	})
}
