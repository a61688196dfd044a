package engine

import (
	"strings"

	"github.com/chronos-sql/chronos/connectors/fixed"
	"github.com/chronos-sql/chronos/sql/types"
)

// The system relations that only a cluster has.
const (
	nodesName  = "chronos.nodes"
	shardsName = "chronos.shards"
)

var (
	nodeColumns  = []types.Column{textColumn("name"), column("connected", types.Bool), column("shards", types.BigInt), column("standbys", types.BigInt)}
	shardColumns = []types.Column{
		textColumn("query"), column("shard", types.BigInt), textColumn("node"), textColumn("standbys"),
		column("rows_in", types.BigInt), column("rows_out", types.BigInt), column("state_bytes", types.BigInt), column("shuffled_bytes", types.BigInt),
	}
)

func (e *Engine) listShards() *fixed.Rows {
	rows := &fixed.Rows{Columns: shardColumns}
	for _, q := range e.catalog.Load().Queries() {
		for index, s := range e.node.Shards(q) {
			rows.Add(text(q.Name), bigint(int64(index)), optionalText(s.Node), optionalText(strings.Join(s.Standbys, ", ")),
				bigint(s.Counts.In), bigint(s.Counts.Out), bigint(s.StateBytes), bigint(s.ShuffledBytes))
		}
	}
	return rows
}

func (e *Engine) listNodes() *fixed.Rows {
	owned, followed := map[string]int64{}, map[string]int64{}
	for _, q := range e.catalog.Load().Queries() {
		for _, s := range e.node.Shards(q) {
			owned[s.Node]++
			for _, name := range s.Standbys {
				followed[name]++
			}
		}
	}
	rows := &fixed.Rows{Columns: nodeColumns}
	for _, name := range e.node.Nodes() {
		rows.Add(text(name), boolean(name == e.node.Name()), bigint(owned[name]), bigint(followed[name]))
	}
	return rows
}
