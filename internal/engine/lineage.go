package engine

import (
	"slices"

	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner/plan"
)

// writers returns the queries that add to what readers of a relation get.
func (e *Engine) writers(snapshot *catalog.Snapshot, name string) []*catalog.Query {
	r := snapshot.Find(name)
	return slices.DeleteFunc(snapshot.Queries(), func(q *catalog.Query) bool {
		if r == nil || q.Target == name {
			return r == nil
		}
		mine, theirs := r.Connector.Kafka, snapshot.Find(q.Target).Connector.Kafka
		return e.config.Offline || r.Derived && r.Kind == plan.Table || mine == nil || theirs == nil || mine.Topic != theirs.Topic
	})
}

// upstream returns the queries whose output reaches a relation, each after those that it reads from.
func (e *Engine) upstream(snapshot *catalog.Snapshot, names ...string) (ordered []*catalog.Query) {
	seen := map[uint64]bool{}
	var visit func(name string)
	visit = func(name string) {
		for _, q := range e.writers(snapshot, name) {
			if !seen[q.ID] {
				seen[q.ID] = true
				for _, source := range q.Root.Relations() {
					visit(source)
				}
				ordered = append(ordered, q)
			}
		}
	}
	for _, name := range names {
		visit(name)
	}
	return ordered
}

// derivesFrom reports whether rows of one relation reach any of some others, or it is one of them.
func (e *Engine) derivesFrom(snapshot *catalog.Snapshot, names []string, origin string) bool {
	return slices.Contains(names, origin) || slices.ContainsFunc(e.upstream(snapshot, names...), func(q *catalog.Query) bool { return q.Reads(origin) })
}

func (e *Engine) derivesFromRejects(snapshot *catalog.Snapshot, names []string) bool {
	return e.derivesFrom(snapshot, names, rejectsName)
}

// feeders returns the queries that must be flushed before a reader of some relations has seen all its input.
func (e *Engine) feeders(snapshot *catalog.Snapshot, names []string) []*catalog.Query {
	if e.derivesFromRejects(snapshot, names) {
		names = append(e.targets(snapshot, false), names...)
	}
	return e.upstream(snapshot, names...)
}

// targets returns what persistent queries write, of those that do or do not derive from the rejects.
func (e *Engine) targets(snapshot *catalog.Snapshot, ofRejects bool) (names []string) {
	for _, q := range snapshot.Queries() {
		if e.derivesFromRejects(snapshot, q.Root.Relations()) == ofRejects {
			names = append(names, q.Target)
		}
	}
	return names
}

// closedInput reports whether only statements in this process, or bounded sources, can add to some relations.
func (e *Engine) closedInput(snapshot *catalog.Snapshot, names []string) bool {
	open := func(name string) bool {
		r := snapshot.Find(name)
		if r == nil || r.Derived {
			return false
		}
		kind := e.connector(&r.Relation)
		return kind == plan.Kafka || kind == plan.Datagen && r.Connector.Datagen.Rows == 0
	}
	return !slices.ContainsFunc(names, open) &&
		!slices.ContainsFunc(e.feeders(snapshot, names), func(q *catalog.Query) bool { return slices.ContainsFunc(q.Root.Relations(), open) })
}
