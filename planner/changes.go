package planner

import (
	"fmt"
	"slices"

	"github.com/chronos-sql/chronos/planner/plan"
)

// needOldRows makes n give the old row before each that replaces it.
func needOldRows(n *plan.Node) {
	switch {
	case n == nil || n.Changes == plan.Appends:
	case n.Aggregate != nil:
		n.Aggregate.EmitReplaced = true
	case n.Rank == nil && n.Join == nil:
		needOldRows(n.Input)
		needOldRows(n.Right)
	}
}

// producer returns the nearest node at or under n that does more than filter and project.
func producer(n *plan.Node) *plan.Node {
	for n.Filter != nil || n.Project != nil || n.Limit != nil {
		n = n.Input
	}
	return n
}

// replacesRows reports whether n can put a row in the place of another, instead of only adding and deleting.
func replacesRows(n *plan.Node) bool {
	if n == nil || n.Changes == plan.Appends {
		return false
	}
	return n.Aggregate != nil || n.Rank != nil || n.Scan != nil || replacesRows(n.Input) || replacesRows(n.Right)
}

// appendingHint says why the rows of n change, and how they might not.
func appendingHint(n *plan.Node) string {
	for _, under := range []*plan.Node{n.Input, n.Right} {
		if under != nil && under.Changes != plan.Appends {
			return appendingHint(under)
		}
	}
	switch {
	case n.Scan != nil:
		return fmt.Sprintf(`The rows of table "%s" change. A stream that is joined to it on its whole key only appends.`, n.Scan.Relation)
	case n.Join != nil:
		return "An outer join withdraws a padded row when its match comes. With WITHIN, or time bounds in ON, it waits instead."
	case n.Rank != nil:
		return "A ranking changes as better rows come. It only appends if it is partitioned by a window's bounds, or keeps the first rows in time."
	}
	return "An aggregate only appends with a WINDOW and EMIT FINAL, or with EMIT CHANGES DISCARDING."
}

// isWithdrawable reports whether each row that a node has to find again, when it is withdrawn, will come with the values that it had.
func isWithdrawable(n *plan.Node, sought bool) bool {
	if n == nil {
		return true
	}
	switch {
	case n.Changes == plan.Appends:
		sought = false
	case n.Aggregate != nil:
		sought = n.Aggregate.Retracting
	case n.Rank != nil:
		sought = n.Rank.Retracting
	case n.Join != nil:
		sought = true
	}
	if sought && slices.ContainsFunc(expressionsOf(n), func(e **plan.Expr) bool { return !isRepeatable(*e) }) {
		return false
	}
	return isWithdrawable(n.Input, sought) && isWithdrawable(n.Right, sought)
}
