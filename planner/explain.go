package planner

import (
	"fmt"
	"strings"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/window"
)

// maxRangesShown keeps the plan of a long IN list readable.
const maxRangesShown = 5

var changesNames = map[plan.Changes]string{plan.Appends: "appends", plan.Upserts: "upserts", plan.Deletes: "upserts and deletes"}

// Explain returns a plan as an indented tree, each node above its input.
func Explain(q *Query) []string {
	lines := []string{"Pull query"}
	if q.Push {
		lines[0] = "Push query: " + changesNames[q.Root.Changes]
	}
	indent := ""
	for n := q.Root; n != nil; n = n.Input {
		title, details := explainNode(n, q.Source)
		lines = append(lines, indent+"-> "+title)
		for _, detail := range details {
			lines = append(lines, indent+"     "+detail)
		}
		indent += "  "
	}
	return lines
}

func explainNode(n *plan.Node, source *plan.Relation) (title string, details []string) {
	switch {
	case n.Scan != nil:
		return explainScan(n, source)
	case n.Filter != nil:
		return "Filter " + expr.Format(n.Filter.Predicate, n.Input.Columns), nil
	case n.Project != nil:
		return "Project " + join(len(n.Columns), func(i int) string {
			text := expr.Format(n.Project.Exprs[i], n.Input.Columns)
			if name := n.Columns[i].Name; name != text {
				text += " AS " + name
			}
			return text
		}), nil
	case n.Aggregate != nil:
		return explainAggregate(n.Aggregate, n.Input.Columns)
	case n.Sort != nil:
		return "Sort " + join(len(n.Sort.By), func(i int) string { return formatSortKey(n.Sort.By[i], n.Columns) }), nil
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
	args := join(len(call.Args), func(i int) string { return expr.Format(call.Args[i], columns) })
	if call.Distinct {
		args = "DISTINCT " + args
	} else if args == "" {
		args = "*"
	}
	return call.Func + "(" + args + ")"
}

func explainAggregate(a *plan.Aggregate, input []types.Column) (title string, details []string) {
	title = strings.TrimSpace("Aggregate " + join(len(a.Calls), func(i int) string { return formatCall(a.Calls[i], input) }))
	if len(a.Keys) > 0 {
		details = append(details, "group by: "+join(len(a.Keys), func(i int) string { return expr.Format(a.Keys[i], input) }))
	}
	if w := a.Window; w != nil {
		details = append(details, "window: "+formatWindow(w), "grace: "+formatDuration(w.Grace))
	}
	if a.TTL > 0 {
		details = append(details, "state TTL: "+formatDuration(a.TTL))
	}
	if a.Final {
		return title, append(details, "emit: final")
	}
	return title, append(details, "emit: changes")
}

func formatWindow(w *window.Spec) string {
	switch w.Kind {
	case window.Session:
		return "session, gap " + formatDuration(w.Gap)
	case window.Hopping:
		return "hopping, size " + formatDuration(w.Size) + ", advance " + formatDuration(w.Advance)
	default:
		return "tumbling, size " + formatDuration(w.Size)
	}
}

func explainScan(n *plan.Node, r *plan.Relation) (title string, details []string) {
	if r == nil {
		return "One row", nil
	}
	s := n.Scan
	title = fmt.Sprintf("Scan %s %s", r.Kind, r.Name)
	if r.Kind == plan.Stream {
		title += fmt.Sprintf(" (%s)", r.Connector.Kind)
	}
	read := "none"
	if len(n.Columns) > 0 {
		read = join(len(n.Columns), func(i int) string { return n.Columns[i].Name })
	}
	details = []string{"columns: " + read}
	if s.EventTime != nil {
		details = append(details, "event time: "+expr.Format(s.EventTime, n.Columns))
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
