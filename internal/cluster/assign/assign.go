// Package assign decides which node runs each shard, and which keep a copy of its state. It is pure.
//
// It spreads each query's shards evenly, and all of them together, and moves as few as that takes.
// A shard never waits for state to be copied while some node has it: it stays there, its next
// owner follows it meanwhile, and it moves at the first round after that one has caught up.
package assign

import (
	"cmp"
	"slices"
)

// Copy is how much of a shard's state a node has.
type Copy uint8

// The copies, from worst to best.
const (
	None Copy = iota
	// Kept is on the node's disk, but may be far behind.
	Kept
	// Warm is kept up to date.
	Warm
	Owned
)

// Copies is what one node has, by shard.
type Copies map[uint64]Copy

// Share is what one node is to do.
type Share struct {
	Owns    []uint64 `json:",omitempty"`
	Follows []uint64 `json:",omitempty"`
}

// Balance returns each node's share of the shards of some queries, with that many standbys for each where there are nodes enough.
func Balance(queries [][]uint64, nodes []Copies, standbys int) []Share {
	b := balancer{nodes: nodes, holder: map[uint64]int{}, target: map[uint64]int{}, total: make([]int, len(nodes))}
	if len(nodes) == 0 {
		return nil
	}
	for _, shards := range queries {
		b.loads = append(b.loads, make([]int, len(nodes)))
		b.place(shards, b.loads[len(b.loads)-1], true)
	}
	for q, shards := range queries {
		b.place(shards, b.loads[q], false)
	}
	for q, shards := range queries {
		for from, to := b.extremes(b.loads[q]); b.loads[q][from]-b.loads[q][to] > 1; from, to = b.extremes(b.loads[q]) {
			shard, _ := b.cheapest(shards, from, to)
			b.move(b.loads[q], shard, to)
		}
	}
	for from, to := b.extremes(b.total); b.total[from]-b.total[to] > 1; from, to = b.extremes(b.total) {
		b.moveAny(queries, from, to)
	}
	return b.shares(slices.Concat(queries...), standbys)
}

type balancer struct {
	nodes []Copies
	// holder is the node with the best copy of each shard that has any, and target the one that should own it.
	holder, target map[uint64]int
	// loads counts each node's targets by query, and total over them all.
	loads [][]int
	total []int
}

// best returns the first node that no other comes before.
func (b *balancer) best(compare func(x, y int) int) (best int) {
	for node := range b.nodes {
		if compare(node, best) < 0 {
			best = node
		}
	}
	return best
}

// place gives a first target to the shards that some node has a copy of, or to the others.
func (b *balancer) place(shards []uint64, load []int, held bool) {
	for _, shard := range shards {
		node := b.best(func(x, y int) int {
			return cmp.Or(cmp.Compare(b.nodes[y][shard], b.nodes[x][shard]), load[x]-load[y], b.total[x]-b.total[y])
		})
		if b.nodes[node][shard] > None == held {
			b.holder[shard], b.target[shard] = node, node
			load[node]++
			b.total[node]++
		}
	}
}

// extremes returns the nodes with the most and the least of a load.
func (b *balancer) extremes(load []int) (most, least int) {
	lighter := func(x, y int) int { return cmp.Or(load[x]-load[y], b.total[x]-b.total[y]) }
	return b.best(func(x, y int) int { return lighter(y, x) }), b.best(lighter)
}

// cheapest returns the one of a node's shards that loses least by going to another, and how much that is.
func (b *balancer) cheapest(shards []uint64, from, to int) (cheapest uint64, loss int) {
	loss = int(Owned) + 1
	for _, shard := range shards {
		if own := int(b.nodes[from][shard]) - int(b.nodes[to][shard]); b.target[shard] == from && own <= loss {
			cheapest, loss = shard, own
		}
	}
	return cheapest, loss
}

func (b *balancer) move(load []int, shard uint64, to int) {
	from := b.target[shard]
	b.target[shard] = to
	load[from], b.total[from] = load[from]-1, b.total[from]-1
	load[to], b.total[to] = load[to]+1, b.total[to]+1
}

// moveAny moves a shard of a query that stays as evenly spread. There is one, since from has more in all.
func (b *balancer) moveAny(queries [][]uint64, from, to int) {
	chosen, chosenOf, least := uint64(0), 0, int(Owned)+1
	for q, shards := range queries {
		if shard, loss := b.cheapest(shards, from, to); b.loads[q][from] > b.loads[q][to] && loss < least {
			chosen, chosenOf, least = shard, q, loss
		}
	}
	b.move(b.loads[chosenOf], chosen, to)
}

func (b *balancer) shares(shards []uint64, standbys int) []Share {
	shares := make([]Share, len(b.nodes))
	for _, shard := range shards {
		owner, target := b.holder[shard], b.target[shard]
		if b.nodes[target][shard] >= min(b.nodes[owner][shard], Warm) {
			owner = target
		}
		shares[owner].Owns = append(shares[owner].Owns, shard)
		var others []int
		for node := range b.nodes {
			if node != owner && node != target {
				others = append(others, node)
			}
		}
		slices.SortStableFunc(others, func(x, y int) int {
			return cmp.Or(cmp.Compare(b.nodes[y][shard], b.nodes[x][shard]), len(shares[x].Follows)-len(shares[y].Follows))
		})
		followers := others[:min(standbys, len(others))]
		if target != owner {
			followers = append(followers, target)
		}
		for _, node := range followers {
			shares[node].Follows = append(shares[node].Follows, shard)
		}
	}
	return shares
}
