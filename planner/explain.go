package planner

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/window"
)

// maxRangesShown keeps the plan of a long IN list readable.
const maxRangesShown = 5

var changesNames = map[plan.Changes]string{
	plan.Appends: "appends", plan.Upserts: "upserts", plan.Deletes: "upserts and deletes", plan.Retracts: "inserts and retracts",
	plan.Rewrites: "upserts and deletes of whole rows",
}

// Explain returns a plan as an indented tree, each node above its inputs.
func Explain(q *Query) []string { return ExplainWith(q, func(*plan.Node) []string { return nil }) }

// ExplainWith is Explain with more lines for each node.
func ExplainWith(q *Query, notes func(*plan.Node) []string) []string {
	lines := []string{"Pull query"}
	if q.Push {
		lines[0] = "Push query: " + changesNames[q.Root.Changes]
	}
	e := explainer{lines: lines, q: q, notes: notes, uses: q.Root.Uses(), stages: map[int]int{}, shared: map[int]int{}}
	for n := range q.Root.All {
		if tasksOf(n) != "" {
			e.stages[n.ID] = len(e.stages) + 1
		}
	}
	e.tree(q.Root, "")
	return e.lines
}

// explainer numbers the nodes that begin a stage, and those with several readers.
type explainer struct {
	lines                []string
	q                    *Query
	notes                func(*plan.Node) []string
	uses, stages, shared map[int]int
}

func (e *explainer) tree(n *plan.Node, indent string) {
	if n == nil {
		return
	}
	if shown := e.shared[n.ID]; shown != 0 {
		e.lines = append(e.lines, fmt.Sprintf("%s-> Shared result %d", indent, shown))
		return
	}
	title, details := explainNode(n, e.q)
	if stage := e.stages[n.ID]; stage != 0 {
		details = append(details, fmt.Sprintf("stage %d: %s", stage, tasksOf(n)))
	}
	if e.uses[n.ID] > 1 {
		e.shared[n.ID] = len(e.shared) + 1
		details = append(details, fmt.Sprintf("shared result %d: computed once for %d readers", len(e.shared), e.uses[n.ID]))
	}
	e.lines = append(e.lines, indent+"-> "+title)
	for _, detail := range append(details, e.notes(n)...) {
		e.lines = append(e.lines, indent+"     "+detail)
	}
	e.tree(n.Input, indent+"  ")
	e.tree(n.Right, indent+"  ")
}

// tasksOf says how the stage that begins at n shares out its work, or returns "" if n goes on with its input's.
func tasksOf(n *plan.Node) string {
	var keys []*plan.Expr
	switch {
	case n.Scan != nil && n.Scan.Relation != "":
		return "in parallel by partition"
	case n.Aggregate != nil:
		keys = n.Aggregate.Keys
	case n.Join != nil:
		keys = n.Join.Left.Keys
	case n.Rank != nil:
		keys = n.Rank.Keys
	case n.Over != nil:
		keys = n.Over.Keys
	case n.Union == nil && n.Sort == nil:
		return ""
	}
	if len(keys) == 0 {
		return "one task"
	}
	return "in parallel by key"
}

func explainNode(n *plan.Node, q *Query) (title string, details []string) {
	switch {
	case n.Scan != nil:
		return explainScan(n, q.source(n.Scan.Relation))
	case n.Filter != nil:
		return "Filter " + expr.Format(n.Filter.Predicate, n.Input.Columns), nil
	case n.Project != nil && len(n.Columns) == 0:
		return "Project no columns", nil
	case n.Project != nil:
		return "Project " + join(len(n.Columns), func(i int) string {
			text := expr.Format(n.Project.Exprs[i], n.Input.Columns)
			if name := n.Columns[i].Name; name != text {
				text += " AS " + name
			}
			return text
		}), nil
	case n.Aggregate != nil:
		return explainAggregate(n)
	case n.Windows != nil:
		return "Windows", explainWindow(n.Windows)
	case n.Join != nil:
		return explainJoin(n)
	case n.Union != nil:
		return "Union all", nil
	case n.Rank != nil:
		return explainRank(n)
	case n.Over != nil:
		return explainOver(n)
	case n.Unnest != nil:
		return explainUnnest(n)
	case n.Retime != nil:
		return "Retime by " + expr.Format(n.Retime, n.Columns), nil
	case n.Sort != nil:
		return "Sort " + formatOrder(n.Sort.By, n.Columns), nil
	}
	title = "Limit all"
	if n.Limit.Count >= 0 {
		title = fmt.Sprint("Limit ", n.Limit.Count)
	}
	if n.Limit.Offset > 0 {
		title += fmt.Sprint(" offset ", n.Limit.Offset)
	}
	return title, nil
}

func join(n int, item func(i int) string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = item(i)
	}
	return strings.Join(items, ", ")
}

func formatAll(list []*plan.Expr, columns []types.Column) string {
	return join(len(list), func(i int) string { return expr.Format(list[i], columns) })
}

func formatOrder(order []plan.SortKey, columns []types.Column) string {
	return join(len(order), func(i int) string { return formatSortKey(order[i], columns) })
}

func formatSortKey(key plan.SortKey, columns []types.Column) string {
	text := columns[key.Column].Name
	if key.Descending {
		text += " DESC"
	}
	if key.NullsFirst && !key.Descending {
		text += " NULLS FIRST"
	} else if key.Descending && !key.NullsFirst {
		text += " NULLS LAST"
	}
	return text
}

func formatCall(call plan.AggregateCall, columns []types.Column) string {
	args := formatAll(call.Args, columns)
	if call.Distinct {
		args = "DISTINCT " + args
	} else if args == "" {
		args = "*"
	}
	for _, param := range call.Params {
		args += ", " + expr.Format(expr.Const(param), nil)
	}
	return call.Func + "(" + args + ")"
}

func explainAggregate(n *plan.Node) (title string, details []string) {
	a, input := n.Aggregate, n.Input.Columns
	title = strings.TrimSpace("Aggregate " + join(len(a.Calls), func(i int) string { return formatCall(a.Calls[i], input) }))
	if len(a.Keys) > 0 {
		details = append(details, "group by: "+formatAll(a.Keys, input))
	}
	if a.Window != nil {
		details = append(details, explainWindow(a.Window)...)
	}
	switch {
	case a.TTL > 0:
		details = append(details, "state TTL: "+formatDuration(a.TTL))
	case a.Window != nil:
		details = append(details, "state: each group until its window closes")
	case len(a.Keys) > 0:
		details = append(details, "state: grows with the number of groups")
	}
	if a.Retracting {
		details = append(details, "input: withdraws rows")
	}
	emit := "emit: changes"
	switch {
	case a.Final:
		emit = "emit: final"
	case a.Discarding:
		emit += ", discarding"
	case n.Changes == plan.Retracts:
		emit += ", retracting"
	}
	if details = append(details, emit); a.Trigger != nil {
		details = append(details, "trigger: "+formatTrigger(a.Trigger, n))
	}
	return title, details
}

func formatTrigger(t *window.Trigger, aggregate *plan.Node) string {
	switch t.Kind {
	case window.EveryPeriod:
		return "every " + formatDuration(t.N)
	case window.EveryRows:
		return "every " + counted(t.N, "row")
	case window.When:
		return "when (" + expr.Format(aggregate.Aggregate.Conditions[t.N], aggregate.Columns) + ")"
	case window.OnWatermark:
		return "on watermark"
	}
	parts := make([]string, len(t.Of))
	for i := range t.Of {
		if parts[i] = formatTrigger(&t.Of[i], aggregate); len(t.Of[i].Of) > 0 {
			parts[i] = "(" + parts[i] + ")"
		}
	}
	if t.Kind == window.AnyOf {
		return strings.Join(parts, " or ")
	}
	return strings.Join(parts, " and ")
}

func explainWindow(w *window.Spec) []string {
	var text string
	switch w.Kind {
	case window.Session:
		text = "session, gap " + formatDuration(w.Gap)
	case window.Hopping:
		text = "hopping, size " + formatDuration(w.Size) + ", advance " + formatDuration(w.Advance)
	case window.Cumulating:
		text = "cumulating, size " + formatDuration(w.Size) + ", step " + formatDuration(w.Advance)
	case window.Tumbling:
		text = "tumbling, size " + formatDuration(w.Size)
	}
	if w.MaxDuration > 0 {
		text += ", max duration " + formatDuration(w.MaxDuration)
	}
	if w.Offset > 0 {
		text += ", offset " + formatDuration(w.Offset)
	}
	if w.Zone != "" {
		text += ", time zone " + w.Zone
	}
	return []string{"window: " + text, "grace: " + formatDuration(w.Grace)}
}

func explainScan(n *plan.Node, r *plan.Relation) (title string, details []string) {
	if r == nil {
		return "One row", nil
	}
	s := n.Scan
	title = fmt.Sprintf("Scan %s %s", r.Kind, r.Name)
	if r.Kind == plan.Stream || isDeclaredTable(r) {
		title += fmt.Sprintf(" (%s)", r.Connector.Kind)
	}
	if s.Changelog {
		title += " as a changelog"
	}
	read := "none"
	if len(n.Columns) > 0 {
		read = join(len(n.Columns), func(i int) string { return n.Columns[i].Name })
	}
	details = []string{"columns: " + read}
	if s.EventTime != nil {
		details = append(details, "event time: "+expr.Format(s.EventTime, n.Columns))
	}
	if s.ProcessingTime {
		details = append(details, "event time: the wall clock")
	}
	if s.Follow && (r.IdleTimeout > 0 || r.AdvanceWhenIdle) {
		then := "hold"
		if r.AdvanceWhenIdle {
			then = "advance"
		}
		details = append(details, "when idle: "+then+" after "+formatDuration(cmp.Or(r.IdleTimeout, plan.DefaultIdleTimeout)))
	}
	if s.Follow && s.Delay > 0 {
		details = append(details, "watermark delay: "+formatDuration(s.Delay))
	}
	for _, keys := range s.Keys[:min(len(s.Keys), maxRangesShown)] {
		details = append(details, "key look-up: "+formatKeyRange(keys, r))
	}
	if more := len(s.Keys) - maxRangesShown; more > 0 {
		details = append(details, fmt.Sprintf("key look-up: %d more", more))
	}
	return title, details
}

func formatKeyRange(keys plan.KeyRange, r *plan.Relation) string {
	var terms []string
	term := func(key int, operator string, value *types.Value) {
		if value != nil {
			terms = append(terms, r.Columns[r.Key[key]].Name+operator+expr.Format(expr.Const(*value), nil))
		}
	}
	for i := range keys.Prefix {
		term(i, " = ", &keys.Prefix[i])
	}
	term(len(keys.Prefix), " >= ", keys.Low)
	term(len(keys.Prefix), " <= ", keys.High)
	return strings.Join(terms, " AND ")
}
