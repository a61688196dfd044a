package engine

import (
	"context"
	"reflect"
	"slices"

	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
)

// The shards of a query cannot all switch in one commit, and messages of the old version may be on their
// way to shards of the new. So a cluster replaces a query only where each shard can go on by itself.

// fitToShards refuses any other replacement, and numbers its scans as the shards' checkpoints do.
func (x *replacement) fitToShards(snapshot *catalog.Snapshot) error {
	refuse := func(why string) error {
		return notInCluster("this replacement", why).WithDetail("A cluster replaces a query where all its state and stages stay as they are.").
			WithHint("Create the new version under another name, and DROP the old one once it has caught up.")
	}
	switch x.Way {
	case planner.Rebuild:
		return refuse("the query would have to be rebuilt, since " + x.Why)
	case planner.Restate:
		return refuse("the table's rows would have to be computed again")
	case planner.Unchanged, planner.Keep:
	}
	old, root, layout := x.old.Root, x.Query.Root, x.old.Spread.Layout
	taken := nodesOf(root)
	for id, counterpart := range planner.Counterparts(old, root) {
		if counterpart.Scan != nil && !taken[counterpart.ID] {
			renumber(root, id, counterpart.ID, map[*plan.Node]bool{})
			taken[counterpart.ID] = true
		}
	}
	if !slices.EqualFunc(skeleton(old), skeleton(root), func(a, b *plan.Node) bool {
		return a.Union != nil && b.Union != nil && slices.Equal(a.Columns, b.Columns) || a.Union == nil && a.ID == b.ID
	}) {
		return refuse("it adds or removes a source, an aggregate, a join or a union")
	}
	before, after := exec.TopologyOf(old, layout), exec.TopologyOf(root, layout)
	if !reflect.DeepEqual(before, after) || after.Merges && len(old.Columns) != len(root.Columns) {
		return refuse("its shards would send each other rows of another form")
	}
	x.Query.Feeds = feedsNeeded(snapshot, root)
	feedFromTopics(snapshot, &x.Query)
	return nil
}

func (s *Session) replaceInCluster(ctx context.Context, x *replacement) error {
	if x.old.Writer != "" {
		if err := s.reachSink(ctx, &x.Relation.Relation, newWriterName()); err != nil {
			return err
		}
	}
	return s.revise(ctx, []*catalog.Query{x.old}, func(edit *catalog.Edit, q *catalog.Query) {
		q.SQL, q.Root, q.Feeds, q.Carries = x.Query.SQL, x.Query.Root, x.Query.Feeds, x.Query.Carries
		edit.PutRelation(&x.Relation)
	})
}

// redeclareInCluster stores a declared relation's new definition, by which the shards that read it start again.
func (s *Session) redeclareInCluster(ctx context.Context, r *catalog.Relation) error {
	readers := slices.DeleteFunc(s.basis.Queries(), func(q *catalog.Query) bool { return !q.Reads(r.Name) || q.Spread.Failed() })
	var err error
	if len(readers) == 0 {
		err = s.editCatalog(func(edit *catalog.Edit) { edit.PutRelation(r) })
	} else {
		err = s.revise(ctx, readers, func(edit *catalog.Edit, _ *catalog.Query) { edit.PutRelation(r) })
	}
	if err != nil {
		return err
	}
	return s.e.node.ApplyRetention(ctx, r)
}
