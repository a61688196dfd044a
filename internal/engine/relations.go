package engine

import "github.com/chronos-sql/chronos/planner/plan"

// Relation returns the definition of a relation, which the caller must not change.
func (e *Engine) Relation(name string) (*plan.Relation, bool) {
	return e.catalog.Load().Relation(name)
}
