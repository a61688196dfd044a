package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/chronos-sql/chronos/connectors/fixed"
	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// analyze gives a plan with what each of its operators has done.
func (s *Session) analyze(ctx context.Context, c *call, tree *ast.Explain) (*Result, error) {
	if tree.Statement != nil {
		return s.analyzeSelect(ctx, c, tree.Statement.(*ast.Select))
	}
	if c.snapshot.Query(tree.Query.Text) == nil {
		for _, t := range s.e.liveTransients() {
			if t.push && t.planned != nil && t.name == tree.Query.Text {
				return analysis(t.planned, t.run.Instruments(), "Rows: "+describeCounts(t.run.Stats())), nil
			}
		}
	}
	_, q, err := c.storedPlan(tree.Query)
	if err != nil {
		return nil, err
	}
	found, err := s.e.statuses(func(name string) bool { return name == tree.Query.Text })
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, sqlerr.New(sqlerr.ObjectNotInRequiredState, "query %q is being created or removed", tree.Query.Text).At(tree.Query.Pos)
	}
	status := found[0]
	totals := []string{
		fmt.Sprintf("Query %s is %s, with %s of state", status.Name, status.State, describeBytes(status.StateBytes)),
		"Rows since it was created: " + describeCounts(status.Stats),
	}
	if seconds, bytes := status.Instruments.Checkpoints(); seconds.Count > 0 {
		count := float64(seconds.Count)
		totals = append(totals, fmt.Sprintf("Checkpoints: %d, of %s and %s on average",
			seconds.Count, describeTime(time.Duration(seconds.Sum/count*float64(time.Second))), describeBytes(int64(bytes.Sum/count))))
	}
	return analysis(q, status.Instruments, totals...), nil
}

// analyzeSelect runs a query to its end, and drops its rows.
func (s *Session) analyzeSelect(ctx context.Context, c *call, tree *ast.Select) (*Result, error) {
	q, err := c.planner.Query(tree)
	if err != nil {
		return nil, err
	}
	if !c.rights.reads(q.Root.Relations()...) {
		return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied: EXPLAIN ANALYZE would count the rows that a view hides").
			WithHint("It needs SELECT on all that the view reads. EXPLAIN alone does not.")
	}
	began := time.Now()
	t, err := s.startTransient(ctx, c.snapshot, q, "")
	if err != nil {
		return nil, err
	}
	r := s.resultOf(t)
	defer r.Close()
	if t.live && !limited(q) {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "EXPLAIN ANALYZE would wait for ever for this query to end").
			WithHint("Add a LIMIT, leave out EMIT, or give the name of a query that is running.")
	}
	if err := r.Discard(ctx); err != nil {
		return nil, err
	}
	return analysis(q, t.run.Instruments(), "Rows: "+describeCounts(t.run.Stats()), "Execution time: "+describeTime(time.Since(began))), nil
}

func analysis(q *planner.Query, instruments *exec.Instruments, totals ...string) *Result {
	profile := instruments.Profile(q.Root)
	lines := planner.ExplainWith(q, func(n *plan.Node) []string {
		return slices.Concat(describeWork("actual", profile[exec.Place{Node: n.ID}]), describeWork("before the exchange", profile[exec.Place{Node: n.ID, Part: exec.Keying}]))
	})
	if len(profile) == 0 {
		lines = append(lines, "It has not run since the server started")
	}
	lines = append(lines, "Exchanges and output: "+describeTime(sumOf(profile[exec.Place{Part: exec.Passing}]).Time), "Back-pressure: "+describeTime(instruments.BackPressure()))
	rows := &fixed.Rows{Columns: planColumns}
	for _, line := range append(lines, totals...) {
		rows.Add(text(line))
	}
	return rowsResult("EXPLAIN", rows)
}

func sumOf(tasks []exec.Work) (sum exec.Work) {
	for _, w := range tasks {
		sum = exec.Work{RowsIn: sum.RowsIn + w.RowsIn, RowsOut: sum.RowsOut + w.RowsOut, Time: sum.Time + w.Time, Memory: sum.Memory + w.Memory, PeakMemory: sum.PeakMemory + w.PeakMemory}
	}
	return sum
}

func describeWork(label string, tasks []exec.Work) []string {
	if len(tasks) == 0 {
		return nil
	}
	sum := sumOf(tasks)
	total := fmt.Sprintf("%s: rows in %d, rows out %d, time %s", label, sum.RowsIn, sum.RowsOut, describeTime(sum.Time))
	if sum.PeakMemory > 0 {
		total += fmt.Sprintf(", state %s (peak %s)", describeBytes(sum.Memory), describeBytes(sum.PeakMemory))
	}
	if len(tasks) == 1 || sum.RowsIn == 0 {
		return []string{total}
	}
	var rows []int64
	var times []time.Duration
	for _, w := range tasks {
		rows, times = append(rows, w.RowsIn), append(times, w.Time)
	}
	skew := float64(slices.Max(rows)) * float64(len(tasks)) / float64(sum.RowsIn)
	return []string{total, fmt.Sprintf("  %d tasks: skew %.2f, rows in %d to %d, time %s to %s",
		len(tasks), skew, slices.Min(rows), slices.Max(rows), describeTime(slices.Min(times)), describeTime(slices.Max(times)))}
}

func describeCounts(stats exec.Stats) string {
	return fmt.Sprintf("%d in, %d out, %d set aside", stats.Counts.In, stats.Counts.Out, stats.Counts.Rejected)
}

func describeTime(d time.Duration) string { return fmt.Sprintf("%.3f ms", d.Seconds()*1000) }

func describeBytes(n int64) string {
	if n < 1<<20 {
		return fmt.Sprintf("%.1f KiB", float64(n)/(1<<10))
	}
	return fmt.Sprintf("%.1f MiB", float64(n)/(1<<20))
}
