package exec

import "container/heap"

// ranking finds the partition with the least watermark, or of equals the first assigned, among
// those that qualify. Watermarks only rise, so one is looked at again only when it comes first.
type ranking struct {
	qualifies func(*partition) bool
	entries   []ranked
	members   map[*partition]struct{}
}

type ranked struct {
	*partition
	// rankedAt is the watermark that it has its place for.
	rankedAt int64
}

func newRanking(qualifies func(*partition) bool) ranking {
	return ranking{qualifies: qualifies, members: map[*partition]struct{}{}}
}

// add must be called whenever a partition may have come to qualify.
func (r *ranking) add(p *partition) {
	if _, member := r.members[p]; !member {
		r.members[p], r.entries = struct{}{}, append(r.entries, ranked{p, p.watermark.Load()})
		heap.Fix(r, len(r.entries)-1)
	}
}

// first returns nil if none qualifies.
func (r *ranking) first() *partition {
	for len(r.entries) > 0 {
		switch top := &r.entries[0]; {
		case !r.qualifies(top.partition):
			heap.Pop(r)
		case top.rankedAt == top.watermark.Load():
			return top.partition
		default:
			top.rankedAt = top.watermark.Load()
			heap.Fix(r, 0)
		}
	}
	return nil
}

// firstBut is first without one partition.
func (r *ranking) firstBut(p *partition) *partition {
	if first := r.first(); first != p {
		return first
	}
	heap.Pop(r)
	defer r.add(p)
	return r.first()
}

func (r *ranking) Len() int { return len(r.entries) }

func (r *ranking) Less(i, j int) bool {
	a, b := r.entries[i], r.entries[j]
	return a.rankedAt < b.rankedAt || a.rankedAt == b.rankedAt && a.serial < b.serial
}

func (r *ranking) Swap(i, j int) { r.entries[i], r.entries[j] = r.entries[j], r.entries[i] }

func (r *ranking) Push(p any) {
	r.entries = append(r.entries, ranked{p.(*partition), p.(*partition).watermark.Load()})
}

func (r *ranking) Pop() any {
	last := r.entries[len(r.entries)-1]
	r.entries = r.entries[:len(r.entries)-1]
	delete(r.members, last.partition)
	return last.partition
}
