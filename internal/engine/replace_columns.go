package engine

import (
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/internal/lineage"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// conform is planner.Conform for a replacement, which may also rename or drop the columns that nothing uses.
func (e *Engine) conform(snapshot *lineage.Graph, x *replacement) (*plan.Relation, []int, error) {
	was := &x.was.Relation
	// Shards would have rows with the old columns on their way.
	if e.node == nil {
		was = planner.Retire(was, &x.Relation.Relation, x.old.Root, x.planned.Root, x.AppendOnly)
	}
	conformed, from, err := planner.Conform(was, &x.Relation.Relation)
	if err != nil {
		return nil, nil, err
	}
	return conformed, from, checkUnused(snapshot, x.was, conformed)
}

// checkUnused refuses a conformed version of a relation that renames or drops a column which is in use.
func checkUnused(snapshot *lineage.Graph, was *catalog.Relation, now *plan.Relation) error {
	for _, position := range retiredIn(was, now) {
		if users := usersOfColumn(snapshot, was, position); len(users) > 0 {
			return sqlerr.New(sqlerr.DependentObjectsExist, "cannot remove, rename or retype column %q of %s %q because others depend on it: %s",
				was.Columns[position].Name, was.Kind, was.Name, strings.Join(users, ", ")).WithHint("Replace or DROP those first.")
		}
	}
	return nil
}

// usersOfColumn names the queries that read or write a column of a derived relation, other than its own, and the views that might.
func usersOfColumn(snapshot *lineage.Graph, r *catalog.Relation, position int) (names []string) {
	reads := func(n *plan.Node) bool {
		if n.Scan == nil {
			return false
		}
		if n.Scan.Relation == r.Name {
			return slices.Contains(n.Scan.Read, position)
		}
		// Another declaration over the same topic finds the field by its name.
		other := snapshot.Find(n.Scan.Relation)
		return other != nil && snapshot.ReadsTopic(other.Name, r.Connector) &&
			slices.ContainsFunc(n.Scan.Read, func(at int) bool { return strings.EqualFold(other.Columns[at].Name, r.Columns[position].Name) })
	}
	var users []*catalog.Query
	for _, q := range snapshot.Queries() {
		for _, version := range q.Versions() {
			if q.Target == r.Name && !q.Owns || slices.ContainsFunc(slices.Collect(version.Root.All), reads) {
				users = append(users, q)
			}
		}
	}
	if len(users) > 0 {
		names = append(names, readerNames(users))
	}
	return append(names, viewsUsing(snapshot.Snapshot, r.Name)...)
}

// retiredIn returns the positions of a relation's columns that a conformed version of it has renamed or dropped.
func retiredIn(was *catalog.Relation, now *plan.Relation) (positions []int) {
	for i, c := range was.Columns {
		if now.Columns[i].Name != c.Name {
			positions = append(positions, i)
		}
	}
	return positions
}

// readyToRetire checks that nothing has come to use the columns that a rebuilt version lacks, and that no row with them waits for the sink.
func (p *persistent) readyToRetire(q *catalog.Query) error {
	snapshot := p.e.catalog.Load()
	was, now := snapshot.Find(q.Target), &q.Next.Relation.Relation
	if q.Next.Reshapes || len(retiredIn(was, now)) == 0 {
		return nil
	}
	if p.drain() != nil {
		return errNotYet
	}
	return checkUnused(snapshot, was, now)
}
