package planner

import (
	"fmt"
	"strings"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// formatGrace leaves out any windowSlack, which is not the user's to set.
func formatGrace(micros int64) string { return formatDuration(micros - micros%types.Millisecond) }

var joinNames = map[[2]bool]string{{false, false}: "inner", {true, false}: "left", {false, true}: "right", {true, true}: "full"}

func explainJoin(n *plan.Node) (title string, details []string) {
	j, width := n.Join, len(n.Input.Columns)
	sides, columns := [2]plan.JoinSide{j.Left, j.Right}, [2][]types.Column{n.Columns[:width], n.Columns[width:]}
	title = "Join " + joinNames[[2]bool{j.Left.Preserved, j.Right.Preserved}]
	if len(j.Left.Keys) > 0 {
		details = append(details, "keys: "+join(len(j.Left.Keys), func(i int) string {
			return expr.Format(j.Left.Keys[i], columns[left]) + " = " + expr.Format(j.Right.Keys[i], columns[right])
		}))
	}
	if j.Condition != nil {
		details = append(details, "condition: "+expr.Format(j.Condition, n.Columns))
	}
	switch {
	case j.Temporal:
		return title + ", as of each row's time", append(details, "state: the table's rows, and replaced ones for "+formatGrace(j.Left.Grace))
	case j.Final:
		return title, details
	}
	for i, name := range []string{"left", "right"} {
		state := "grows without bound, since no time limits a match"
		if until := sides[i].Until; until != nil {
			state = "each row until the watermark passes " + expr.Format(until, columns[i])
		} else if []*plan.Node{n.Input, n.Right}[i].Changes != plan.Appends {
			state = "grows with its rows, each kept until it is withdrawn"
		}
		if details = append(details, name+" state: "+state); sides[i].Time != nil {
			details = append(details, name+" grace: "+formatGrace(sides[i].Grace))
		}
	}
	if j.Holdback >= types.Millisecond {
		details = append(details, "holds the watermark back: "+formatGrace(j.Holdback))
	}
	return title, details
}

func explainPartition(keys []*plan.Expr, columns []types.Column) []string {
	if len(keys) == 0 {
		return nil
	}
	return []string{"partition by: " + formatAll(keys, columns)}
}

func explainRank(n *plan.Node) (title string, details []string) {
	r := n.Rank
	rows := "every row"
	if r.Limit >= 0 {
		rows = counted(r.Limit, "row")
	}
	if title = "Rank " + rows; r.Numbered {
		title += ", numbered"
	}
	order := "arrival"
	if r.Newest {
		order += " DESC"
	}
	if len(r.Order) > 0 {
		order = formatOrder(r.Order, n.Columns) + ", " + order
	}
	details = append(explainPartition(r.Keys, n.Columns), "order by: "+order)
	switch {
	case r.Until != nil:
		details = append(details, "state: each partition until the watermark passes "+expr.Format(r.Until, n.Columns), "grace: "+formatGrace(r.Grace))
	case r.Final:
	case r.Retracting:
		details = append(details, "state: grows with its rows, each kept until it is withdrawn")
	case r.Limit < 0:
		details = append(details, "state: grows without bound, since no filter limits the row number")
	case len(r.Keys) > 0:
		details = append(details, "state: grows with the number of partitions")
	}
	if r.Final {
		details = append(details, "emit: final")
	}
	if r.Every > 0 {
		details = append(details, "trigger: every "+formatDuration(r.Every))
	}
	return title, details
}

func explainOver(n *plan.Node) (title string, details []string) {
	o, input := n.Over, n.Input.Columns
	calls := mapped(o.Calls, func(call plan.AggregateCall) string { return formatCall(call, input) })
	for _, lag := range o.Lags {
		calls = append(calls, fmt.Sprintf("lag(%s, %d)", expr.Format(lag.Value, input), lag.Offset))
	}
	if o.Numbered {
		calls = append(calls, "row_number()")
	}
	details = explainPartition(o.Keys, input)
	switch frame := o.Frame; {
	case len(o.Calls) == 0:
	case frame.Preceding < 0:
		details = append(details, "frame: all earlier rows")
	case frame.ByRows:
		details = append(details, "frame: "+counted(frame.Preceding, "row")+" back")
	default:
		details = append(details, "frame: "+formatDuration(frame.Preceding)+" back")
	}
	if len(o.Keys) > 0 {
		details = append(details, "state: grows with the number of partitions")
	}
	return strings.TrimSpace("Over event time " + strings.Join(calls, ", ")), append(details, "grace: "+formatGrace(o.Grace))
}

func explainUnnest(n *plan.Node) (title string, details []string) {
	if title = "Unnest " + formatAll(n.Unnest.Arrays, n.Input.Columns); n.Unnest.Numbered {
		title += ", numbered"
	}
	if n.Unnest.Outer {
		details = append(details, "keeps rows that have no elements")
	}
	return title, details
}
