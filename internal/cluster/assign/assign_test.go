package assign_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/chronos-sql/chronos/internal/cluster/assign"
)

// obey returns what nodes have once they have acted on their shares, and their standbys have caught up.
func obey(nodes []assign.Copies, shares []assign.Share) {
	for i, copies := range nodes {
		for shard := range copies {
			copies[shard] = assign.Kept
		}
		for _, shard := range shares[i].Owns {
			copies[shard] = assign.Owned
		}
		for _, shard := range shares[i].Follows {
			copies[shard] = assign.Warm
		}
	}
}

func checkRound(t *rapid.T, shards []uint64, nodes []assign.Copies, shares []assign.Share, standbys int) {
	for _, shard := range shards {
		owners, followers, best := 0, 0, assign.None
		for _, copies := range nodes {
			best = max(best, copies[shard])
		}
		for i, share := range shares {
			if slices.Contains(share.Owns, shard) {
				if owners++; nodes[i][shard] < min(best, assign.Warm) {
					t.Fatalf("shard %d went to a node that must restore it", shard)
				}
			} else if slices.Contains(share.Follows, shard) {
				followers++
			}
		}
		if owners != 1 || followers < min(standbys, len(nodes)-1) {
			t.Fatalf("shard %d has %d owners and %d standbys", shard, owners, followers)
		}
	}
}

func checkEven(t *rapid.T, shards []uint64, shares []assign.Share) {
	loads := make([]int, len(shares))
	for i, share := range shares {
		for _, shard := range share.Owns {
			if slices.Contains(shards, shard) {
				loads[i]++
			}
		}
	}
	if slices.Max(loads)-slices.Min(loads) > 1 {
		t.Fatalf("shards %v are spread as %v", shards, loads)
	}
}

// TestSettlesEvenly has nodes and queries come and go, and lets the rounds run their course after each change.
func TestSettlesEvenly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		standbys, nodes, next := rapid.IntRange(0, 2).Draw(t, "standbys"), []assign.Copies{{}}, uint64(0)
		var queries [][]uint64
		for range 12 {
			switch change := rapid.IntRange(0, 2).Draw(t, "change"); {
			case change == 0:
				shards := make([]uint64, rapid.IntRange(1, 8).Draw(t, "shards"))
				for i := range shards {
					shards[i], next = next, next+1
				}
				queries = append(queries, shards)
			case change == 1 || len(nodes) == 1:
				nodes = slices.Insert(nodes, rapid.IntRange(0, len(nodes)).Draw(t, "new"), assign.Copies{})
			default:
				gone := rapid.IntRange(0, len(nodes)-1).Draw(t, "gone")
				nodes = slices.Delete(nodes, gone, gone+1)
			}
			all := slices.Concat(queries...)
			var shares []assign.Share
			for range 5 {
				shares = assign.Balance(queries, nodes, standbys)
				checkRound(t, all, nodes, shares, standbys)
				obey(nodes, shares)
			}
			for _, shards := range append(slices.Clip(queries), all) {
				checkEven(t, shards, shares)
			}
			for i, again := range assign.Balance(queries, nodes, standbys) {
				if !slices.Equal(again.Owns, shares[i].Owns) {
					t.Fatalf("a round with no change took node %d from %v to %v", i, shares[i].Owns, again.Owns)
				}
			}
		}
	})
}
