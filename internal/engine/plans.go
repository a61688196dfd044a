package engine

import "github.com/chronos-sql/chronos/planner/plan"

func keepsState(root *plan.Node) bool {
	for n := range root.All {
		if holdsState(n) {
			return true
		}
	}
	return false
}

func holdsState(n *plan.Node) bool {
	return n.Aggregate != nil || n.Join != nil || n.Rank != nil || n.Over != nil
}

func nodesOf(root *plan.Node) map[int]bool {
	ids := map[int]bool{}
	for n := range root.All {
		ids[n.ID] = true
	}
	return ids
}

// keepsEventTime reports whether the rows that a plan inserts have, for the
// target's readers, the event time that they had for the plan.
func keepsEventTime(n *plan.Node, target *plan.Relation) bool {
	if target.TimeColumn == "" {
		return true
	}
	column := 0
	for target.Columns[column].Name != target.TimeColumn {
		column++
	}
	for ; n.Project != nil || n.Filter != nil; n = n.Input {
		if n.Filter != nil {
			continue
		}
		e := n.Project.Exprs[column]
		if e.Kind != plan.ColumnRef {
			return e.Kind == plan.RowTime
		}
		column = e.Column
	}
	if n.Scan == nil || n.Scan.EventTime == nil {
		return false
	}
	// Event time is one column, perhaps converted.
	source := n.Scan.EventTime
	for len(source.Args) == 1 {
		source = source.Args[0]
	}
	return source.Kind == plan.ColumnRef && source.Column == column
}

// skeleton returns the nodes at which a plan's stages begin.
func skeleton(root *plan.Node) (nodes []*plan.Node) {
	for n := range root.All {
		if n.Scan != nil || n.Union != nil || holdsState(n) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

func renumber(n *plan.Node, from, to int, seen map[*plan.Node]bool) {
	if n == nil || seen[n] {
		return
	}
	if seen[n] = true; n.ID == from {
		n.ID = to
	}
	renumber(n.Input, from, to, seen)
	renumber(n.Right, from, to, seen)
}
