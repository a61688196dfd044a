package engine

import (
	"strings"

	"github.com/chronos-sql/chronos/connectors/fixed"
	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// The system relations. The rejects' id is stored.
const (
	rejectsID      = 1
	rejectsName    = catalog.RejectsName
	queriesName    = "chronos.queries"
	watermarksName = "chronos.watermarks"
)

var (
	queryColumns = []types.Column{
		textColumn("name"), textColumn("state"), textColumn("error"),
		column("rows_in", types.BigInt), column("rows_out", types.BigInt), column("rows_rejected", types.BigInt),
		column("state_bytes", types.BigInt), column("backlog_bytes", types.BigInt), column("checkpoints", types.BigInt),
		textColumn("source"), textColumn("target"), textColumn("sql"),
		textColumn("replacement"), column("replacement_rows_in", types.BigInt),
	}
	watermarkColumns = []types.Column{
		textColumn("query"), textColumn("source"), textColumn("partition"), column("watermark", types.Timestamp),
		column("lag", types.BigInt), column("idle", types.Bool), column("blocking", types.Bool), column("position", types.BigInt),
	}
)

func (e *Engine) systemRelations() []*catalog.Relation {
	relation := func(id uint64, name string, kind plan.RelationKind, columns []types.Column) *catalog.Relation {
		r := &catalog.Relation{Relation: plan.Relation{ID: id, Name: name, Kind: kind, Connector: plan.Connector{Kind: plan.Native}}}
		for _, c := range columns {
			r.Columns = append(r.Columns, plan.Column{Column: c})
		}
		return r
	}
	relations := []*catalog.Relation{
		relation(rejectsID, rejectsName, plan.Stream, exec.RejectColumns),
		relation(0, queriesName, plan.View, queryColumns),
		relation(0, watermarksName, plan.View, watermarkColumns),
	}
	if e.node == nil {
		return relations
	}
	relations[0].Topic = e.node.Rejects()
	return append(relations, relation(0, nodesName, plan.View, nodeColumns), relation(0, shardsName, plan.View, shardColumns))
}

func (e *Engine) view(name string) (*fixed.Rows, error) {
	switch name {
	case queriesName:
		rows := &fixed.Rows{Columns: queryColumns}
		return rows, e.listQueries(rows)
	case nodesName:
		return e.listNodes(), nil
	case shardsName:
		return e.listShards(), nil
	}
	rows := &fixed.Rows{Columns: watermarkColumns}
	return rows, e.listWatermarks(rows)
}

func (e *Engine) listQueries(rows *fixed.Rows) error {
	all, err := e.statuses(func(string) bool { return true })
	for _, q := range all {
		counts, replayed := q.Stats.Counts, bigint(q.ReplacementRows)
		replayed.Null = q.Replacement == ""
		rows.Add(text(q.Name), text(q.State), errorText(q.Trouble), bigint(counts.In), bigint(counts.Out), bigint(counts.Rejected),
			bigint(q.StateBytes), bigint(q.BacklogBytes), bigint(counts.Epochs), optionalText(strings.Join(q.Sources, ", ")), text(q.Target), text(q.SQL),
			optionalText(q.Replacement), replayed)
	}
	return err
}

func (e *Engine) listWatermarks(rows *fixed.Rows) error {
	for _, r := range e.readers() {
		stats, err := e.stats(r.run, r.definition)
		if err != nil {
			return err
		}
		addWatermarks(rows, r.name, stats.Partitions, r.run != nil || e.node != nil && !r.definition.Paused && r.definition.Spread.Failure == nil)
	}
	if e.node != nil {
		for _, client := range e.node.Clients() {
			addWatermarks(rows, client.Name, client.Partitions, true)
		}
	}
	return nil
}

// addWatermarks lists a query's partitions. Only one that is reading knows its lag.
func addWatermarks(rows *fixed.Rows, query string, partitions []exec.PartitionStats, reading bool) {
	for _, p := range partitions {
		watermark, lag := timestamp(p.Watermark), bigint(p.End-p.Offset)
		watermark.Null = p.Watermark == batch.NoTime || p.Watermark == batch.EndOfTime
		lag.Null = !reading && p.Watermark != batch.EndOfTime
		rows.Add(text(query), text(p.Source), text(p.Name), watermark, lag, boolean(p.Idle), boolean(p.Blocking), bigint(p.Offset))
	}
}
