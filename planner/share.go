package planner

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// A relation, view or WITH query is planned afresh each time that it is named.
// Afterwards, the scans of one relation are made alike, and alike nodes get one
// id, which has the runtime run them once.

// scanUse is a place where a plan scans a relation.
type scanUse struct {
	at **plan.Node
	// lookedUp is true under the table of a temporal join, which is read ahead of all else.
	lookedUp bool
}

func eachScan(at **plan.Node, lookedUp bool, visit func(scanUse)) {
	switch n := *at; {
	case n == nil:
	case n.Scan != nil:
		visit(scanUse{at, lookedUp})
	default:
		eachScan(&n.Input, lookedUp, visit)
		eachScan(&n.Right, lookedUp || looksUp(n), visit)
	}
}

// alignScans has scans that differ only in their columns all read the same ones.
func alignScans(root **plan.Node) {
	if !scansMany(*root) {
		return
	}
	alike := map[string][]scanUse{}
	eachScan(root, false, func(use scanUse) {
		n := *use.at
		scan := *n.Scan
		scan.Read, scan.EventTime = nil, eventTimeAt(n, func(position int) int { return position })
		key := fmt.Sprint(use.lookedUp, n.Changes, signature(scan))
		alike[key] = append(alike[key], use)
	})
	for _, uses := range alike {
		if len(uses) > 1 {
			readTogether(uses)
		}
	}
}

// eventTimeAt returns a scan's event time over other columns, given where each of the relation's is.
func eventTimeAt(n *plan.Node, place func(position int) int) *plan.Expr {
	if n.Scan.EventTime == nil {
		return nil
	}
	return inline(n.Scan.EventTime, columnsAt(n, place))
}

func columnsAt(n *plan.Node, place func(position int) int) []*plan.Expr {
	columns := make([]*plan.Expr, len(n.Columns))
	for i, position := range n.Scan.Read {
		columns[i] = expr.Column(place(position), n.Columns[i].Type)
	}
	return columns
}

func readTogether(uses []scanUse) {
	var read []int
	var columns []types.Column
	for _, use := range uses {
		for i, position := range (*use.at).Scan.Read {
			if at, found := slices.BinarySearch(read, position); !found {
				read, columns = slices.Insert(read, at, position), slices.Insert(columns, at, (*use.at).Columns[i])
			}
		}
	}
	place := func(position int) int { return slices.Index(read, position) }
	for _, use := range uses {
		n := *use.at
		scan := *n.Scan
		scan.Read, scan.EventTime = read, eventTimeAt(n, place)
		wide := &plan.Node{Scan: &scan, Columns: columns, Changes: n.Changes}
		*use.at = &plan.Node{Project: &plan.Project{Exprs: columnsAt(n, place)}, Input: wide, Columns: n.Columns, Changes: n.Changes}
		if passesAll(*use.at) {
			*use.at = wide
		}
	}
}

// number gives each node an id, the same for those that must give the same rows.
func number(root *plan.Node) {
	ids, many := map[string]int{}, scansMany(root)
	var visit func(n *plan.Node, lookedUp bool) int
	visit = func(n *plan.Node, lookedUp bool) int {
		if n == nil {
			return 0
		}
		if n.ID != 0 {
			return n.ID
		}
		own := *n
		own.ID, own.Input, own.Right = 0, nil, nil
		left, right := visit(n.Input, lookedUp), visit(n.Right, lookedUp || looksUp(n))
		key := fmt.Sprint(len(ids))
		if many && isShareable(n) {
			key = fmt.Sprint(lookedUp, left, right, signature(own))
		}
		if ids[key] == 0 {
			ids[key] = len(ids) + 1
		}
		n.ID = ids[key]
		return n.ID
	}
	visit(root, false)
}

// isShareable is false of a sort, which keeps only what the LIMIT above it needs, and of what draws random values.
func isShareable(n *plan.Node) bool {
	return n.Sort == nil && (n.Filter == nil || !draws(n.Filter.Predicate)) && (n.Project == nil || !slices.ContainsFunc(n.Project.Exprs, draws))
}

// draws reports whether e has a call with no arguments, such as random(). One that always gave the same would have been folded.
func draws(e *plan.Expr) bool {
	return contains(e, func(e *plan.Expr) bool { return e.Kind == plan.Call && len(e.Args) == 0 })
}

func scansMany(root *plan.Node) bool {
	for n := root; n != nil; n = n.Input {
		if n.Right != nil {
			return true
		}
	}
	return false
}

// signature returns text that is equal only for equal parts of plans.
func signature[T plan.Node | plan.Scan | plan.AggregateCall | plan.Expr](part T) string {
	text, _ := json.Marshal(part) // Plans are stored as JSON, so this cannot fail.
	return string(text)
}
