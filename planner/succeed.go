package planner

import (
	"fmt"
	"slices"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// Way is how a running query gives way to a new plan.
type Way uint8

// The ways.
const (
	Unchanged Way = iota // the plans give the same rows
	Keep                 // the new plan goes on from the old one's state and positions
	Restate              // likewise, once the table's stored rows have been computed anew from themselves
	Rebuild              // the new plan needs state of its own, from the history of its sources
)

// Succession is how a plan takes over from another.
type Succession struct {
	Way Way
	// Why says what calls for a Rebuild.
	Why string
	// Restated holds, for Restate, each column of the new table as computed from a row of the old.
	Restated []*plan.Expr
}

// Succeed decides how next takes over from old. Unless it must Rebuild, it renumbers next: a node
// that has the id of one in old goes on from its state, and all others have ids that old does not use.
// With appendOnly, what old has written stays as it is, and so need not be what next would have written.
func Succeed(old, next *plan.Node, appendOnly bool) Succession {
	orderCallsLike(old, next)
	heirs := alikeNodes(old, next)
	s := Succession{Way: Rebuild}
	switch {
	case heirs[next.ID] == old.ID:
		s.Way = Unchanged
	case appendOnly:
		if s.Why = lacksState(old, next, heirs); s.Why == "" {
			s.Way = Keep
		}
	default:
		if s.Restated = restated(old, next, heirs); s.Restated != nil {
			s.Way = Restate
		} else {
			s.Why = firstChange(next, heirs)
		}
	}
	if s.Way != Rebuild {
		inherit(next, heirs, lastID(old), map[*plan.Node]bool{})
	}
	return s
}

// orderCallsLike has next's topmost aggregate compute its functions in the order of old's, if they are the same ones.
// That order follows the select list, and says nothing of the rows.
func orderCallsLike(old, next *plan.Node) {
	if next.Project == nil {
		return
	}
	above, n := []*plan.Node{next}, next.Input
	for ; n.Filter != nil; n = n.Input {
		above = append(above, n)
	}
	was, a := producer(old).Aggregate, n.Aggregate
	if was == nil || a == nil || len(was.Calls) != len(a.Calls) {
		return
	}
	places, moved := mapped(was.Calls, signature), positions(slices.Repeat([]bool{true}, len(n.Columns)))
	for i, call := range a.Calls {
		at := slices.Index(places, signature(call))
		if at < 0 {
			return
		}
		places[at], moved[len(a.Keys)+i] = "", len(a.Keys)+at
	}
	columns := make([]types.Column, len(n.Columns))
	for i, c := range n.Columns {
		columns[moved[i]] = c
	}
	a.Calls, a.Conditions, n.Columns = was.Calls, renumberAll(a.Conditions, moved), columns
	for _, reader := range above {
		for _, e := range expressionsOf(reader) {
			*e = renumber(*e, moved)
		}
		if reader.Filter != nil {
			reader.Columns = columns
		}
	}
}

// Alike reports whether two plans give the same rows.
func Alike(a, b *plan.Node) bool { return alikeNodes(a, b)[b.ID] == a.ID }

// alikeNodes returns, by the id of each node of next that computes just what one of old does, the id of that one.
func alikeNodes(old, next *plan.Node) map[int]int {
	numbers := map[string]int{}
	ids := map[int]int{}
	for id, kind := range classify(old, numbers) {
		ids[kind] = id
	}
	heirs := map[int]int{}
	for id, kind := range classify(next, numbers) {
		if ids[kind] != 0 {
			heirs[id] = ids[kind]
		}
	}
	return heirs
}

// classify gives each node of a plan a number that depends only on what it and those under it do.
func classify(root *plan.Node, numbers map[string]int) map[int]int {
	kinds, repeats, lookedUp := map[int]int{}, map[string]int{}, LookedUp(root)
	kindOf := func(n *plan.Node) int {
		if n == nil {
			return 0
		}
		return kinds[n.ID]
	}
	for n := range root.All {
		own := *n
		own.ID, own.Input, own.Right, own.Changes = 0, nil, nil, plan.Appends
		own.Columns = mapped(n.Columns, func(c types.Column) types.Column { return types.Column{Type: c.Type} })
		key := fmt.Sprint(lookedUp[n.ID], kindOf(n.Input), kindOf(n.Right), signature(own))
		// Nodes that draw random values are apart, however alike they look.
		repeats[key]++
		if key = fmt.Sprint(repeats[key], " ", key); numbers[key] == 0 {
			numbers[key] = len(numbers) + 1
		}
		kinds[n.ID] = numbers[key]
	}
	return kinds
}

func looksUp(n *plan.Node) bool { return n.Join != nil && n.Join.Temporal }

// LookedUp returns the ids of the nodes that make the tables of temporal joins.
func LookedUp(root *plan.Node) map[int]bool {
	ids := map[int]bool{}
	for n := range root.All {
		if looksUp(n) {
			for under := range n.Right.All {
				ids[under.ID] = true
			}
		}
	}
	return ids
}

func lastID(root *plan.Node) (id int) {
	for n := range root.All {
		id = max(id, n.ID)
	}
	return id
}

func inherit(n *plan.Node, heirs map[int]int, last int, done map[*plan.Node]bool) {
	if n == nil || done[n] {
		return
	}
	done[n] = true
	if id, inherits := heirs[n.ID]; inherits {
		n.ID = id
	} else {
		n.ID += last
	}
	inherit(n.Input, heirs, last, done)
	inherit(n.Right, heirs, last, done)
}

// stateOf names what a node remembers, or is empty.
func stateOf(n *plan.Node) string {
	switch {
	case n.Aggregate != nil:
		return "an aggregate"
	case n.Join != nil:
		return "a join"
	case n.Rank != nil && n.Rank.ByKey:
		return "the copy of a table"
	case n.Rank != nil:
		return "a ranking"
	case n.Over != nil:
		return "an OVER window"
	}
	return ""
}

func changed(n *plan.Node) string { return stateOf(n) + ", or what it reads, has changed" }

func firstChange(next *plan.Node, heirs map[int]int) string {
	for n := range next.All {
		if heirs[n.ID] == 0 && stateOf(n) != "" {
			return changed(n)
		}
	}
	return "the new rows cannot be computed from the stored ones"
}

// lacksState says why next cannot go on from where old is, or is empty. A temporal join remembers
// only its table, so one that has changed reads that again: its nodes are taken out of heirs.
func lacksState(old, next *plan.Node, heirs map[int]int) string {
	for n := range next.All {
		if heirs[n.ID] != 0 || !looksUp(n) {
			continue
		}
		for under := range n.Right.All {
			if delete(heirs, under.ID); under.Scan != nil && !under.Scan.Changelog {
				return changed(n)
			}
		}
	}
	inherited, lookedUp := map[int]bool{}, LookedUp(next)
	for n := range next.All {
		orphaned := func(input *plan.Node) bool { return input != nil && heirs[input.ID] == 0 }
		switch {
		case heirs[n.ID] != 0 && (orphaned(n.Input) || orphaned(n.Right)):
			return "a table is joined both by a step that has changed and by one that has not"
		case heirs[n.ID] == 0 && stateOf(n) != "" && !looksUp(n) && !lookedUp[n.ID]:
			return changed(n)
		}
		inherited[heirs[n.ID]] = true
	}
	lookedUp = LookedUp(old)
	for n := range old.All {
		if !inherited[n.ID] && stateOf(n) != "" && !looksUp(n) && !lookedUp[n.ID] {
			return stateOf(n) + " has gone"
		}
	}
	return ""
}

// restated returns next's columns as computed from old's, if next only drops some, and adds some that old's determine.
func restated(old, next *plan.Node, heirs map[int]int) (columns []*plan.Expr) {
	if old.Project == nil || next.Project == nil || heirs[next.Input.ID] != old.Input.ID {
		return nil
	}
	stored, wanted := old.Project.Exprs, next.Project.Exprs
	if len(wanted) < len(stored) {
		return nil
	}
	columns = references(old.Columns)
	for i, e := range stored {
		// An expression that goes may have failed, and so kept a row from the table.
		mayGo := e.Kind == plan.ColumnRef || indexOfExpr(wanted, e) >= 0
		switch {
		case expr.Equal(wanted[i], e):
		case mayGo && wanted[i].Kind == plan.Constant:
			columns[i] = wanted[i]
		default:
			return nil
		}
	}
	for _, e := range wanted[len(stored):] {
		possible := isRepeatable(e)
		columns = append(columns, rewrite(e, func(part *plan.Expr) *plan.Expr {
			if at := indexOfExpr(stored, part); at >= 0 {
				return expr.Column(at, part.Type)
			}
			possible = possible && part.Kind != plan.ColumnRef
			return nil
		}))
		if !possible {
			return nil
		}
	}
	return columns
}

// Counterparts returns, by the id of each of next's scans of a stream, the scan of old that reads the same, if one does.
func Counterparts(old, next *plan.Node) map[int]*plan.Node {
	scansOf := func(root *plan.Node) map[string][]*plan.Node {
		scans := map[string][]*plan.Node{}
		for n := range root.All {
			if n.Scan != nil && !n.Scan.Changelog {
				scans[n.Scan.Relation] = append(scans[n.Scan.Relation], n)
			}
		}
		return scans
	}
	before, pairs := scansOf(old), map[int]*plan.Node{}
	for relation, scans := range scansOf(next) {
		for i := 0; i < len(scans) && len(before[relation]) > 0; i++ {
			pairs[scans[i].ID] = before[relation][min(i, len(before[relation])-1)]
		}
	}
	return pairs
}

// TimedAlike reports whether two scans of one relation have the same watermark.
func TimedAlike(a, b *plan.Node) bool {
	timing := func(n *plan.Node) string {
		time := eventTimeAt(n, func(position int) int { return position })
		return signature(plan.Scan{EventTime: time, ProcessingTime: n.Scan.ProcessingTime, Delay: n.Scan.Delay})
	}
	return timing(a) == timing(b)
}

// ClosesWindows returns the aggregate whose closed windows are a plan's rows, with their time, or nil.
func ClosesWindows(root *plan.Node) *plan.Aggregate {
	for root.Filter != nil || root.Project != nil || root.Unnest != nil {
		root = root.Input
	}
	if closesWindows(root) {
		return root.Aggregate
	}
	return nil
}

func closesWindows(n *plan.Node) bool {
	return n.Aggregate != nil && n.Aggregate.Final && n.Aggregate.Window != nil
}

// After returns a plan whose topmost final aggregates give only the windows with a time later than some microsecond.
func After(root *plan.Node, time int64) (*plan.Node, error) {
	later, err := expr.Bind(">", []*plan.Expr{rowTime(), expr.Const(types.IntValue(types.Timestamp, time))})
	last, copies := lastID(root), map[int]*plan.Node{}
	var filtered func(n *plan.Node) *plan.Node
	filtered = func(n *plan.Node) *plan.Node {
		switch {
		case n == nil:
			return nil
		case copies[n.ID] != nil:
		case closesWindows(n):
			copies[n.ID] = &plan.Node{ID: last + n.ID, Input: n, Columns: n.Columns, Filter: &plan.Filter{Predicate: later}}
		default:
			copied := *n
			copied.Input, copied.Right = filtered(n.Input), filtered(n.Right)
			copies[n.ID] = &copied
		}
		return copies[n.ID]
	}
	return filtered(root), err
}

// CanHandOver reports whether an append-only result can pass from old to a rebuilt next with no row lost or doubled.
// Closed windows are divided between them by time. Other rows are divided by the input that gave
// them, which holds only if the two plans keep rows back for just as long, and outer joins agree on which have met a match.
func CanHandOver(old, next *plan.Node) bool {
	if ClosesWindows(old) != nil && ClosesWindows(next) != nil {
		return true
	}
	t := newTracer()
	before, repeatable := waitsOf(old, t)
	after, alsoRepeatable := waitsOf(next, t)
	if !repeatable || !alsoRepeatable {
		return false
	}
	if len(before) == 0 || len(after) == 0 {
		return matchAlike(old, next, t)
	}
	pairs := Counterparts(old, next)
	for n := range next.All {
		if was := pairs[n.ID]; was != nil && !TimedAlike(was, n) {
			return false
		}
	}
	return slices.Equal(before, after)
}

// matchAlike reports whether no outer join of one plan would pad a row that the other plan's join has matched.
func matchAlike(old, next *plan.Node, t *tracer) bool {
	joinsOf := func(root *plan.Node) []*plan.Node {
		return slices.DeleteFunc(slices.Collect(root.All), func(n *plan.Node) bool { return n.Join == nil || n.Join.Temporal })
	}
	for _, a := range joinsOf(old) {
		for _, b := range joinsOf(next) {
			left, right := a.Join.Left.Preserved || b.Join.Left.Preserved, a.Join.Right.Preserved || b.Join.Right.Preserved
			if (left || right) && t.matching(a, left, right) != t.matching(b, left, right) {
				return false
			}
		}
	}
	return true
}

// waitsOf describes each way in which a plan keeps rows back until the watermark moves. It is repeatable unless the clock releases any.
func waitsOf(root *plan.Node, t *tracer) (waits []string, repeatable bool) {
	var delays []string
	for n := range root.All {
		switch a, j := n.Aggregate, n.Join; {
		case a != nil && a.Discarding && a.Trigger != nil:
			return nil, false
		case closesWindows(n):
			waits = append(waits, fmt.Sprint(*a.Window))
		case j != nil && !j.Temporal && (j.Left.Preserved || j.Right.Preserved):
			waits = append(waits, fmt.Sprint("join", j.Holdback, j.Left.Grace, j.Right.Grace, t.matching(n, j.Left.Preserved, j.Right.Preserved)))
		case j != nil && j.Holdback != 0:
			delays = append(delays, fmt.Sprint("pairs", j.Holdback))
		case n.Rank != nil && n.Rank.Until != nil:
			waits = append(waits, fmt.Sprint("rank", n.Rank.Grace))
		case n.Over != nil:
			waits = append(waits, fmt.Sprint("over", n.Over.Grace, n.Over.Frame.ByRows))
		}
	}
	if len(waits) == 0 {
		return nil, true
	}
	return append(waits, delays...), true
}
