package planner

import (
	"cmp"
	"slices"

	"github.com/chronos-sql/chronos/exec/agg"
	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/window"
)

// bindOver binds a call with OVER, and returns its type.
func (b binder) bindOver(call *laterCall) (t types.Type, err error) {
	c := call.syntax
	_, byTies := peerNumberings[c.Name]
	switch {
	case c.Over == nil:
		return t, sqlerr.New(sqlerr.WrongObjectType, "window function %s requires an OVER clause", c.Name)
	case c.OrderBy != nil:
		return t, notSupported(c.Pos, "ORDER BY in the arguments of a call with OVER")
	case byTies && b.push:
		return t, notSupported(c.Pos, c.Name+" in a push or persistent query").WithHint("Use row_number, or a SELECT without EMIT.")
	case !b.isAggregate(c.Name) && !isAmong(c.Name, overFunctions):
		return t, notSupported(c.Pos, c.Name+" with OVER").WithHint("OVER goes with row_number, rank, dense_rank, lag and the aggregate functions.")
	case !b.isAggregate(c.Name) && (c.Distinct || c.Filter != nil):
		return t, sqlerr.New(sqlerr.WrongObjectType, "%s takes neither DISTINCT nor FILTER", c.Name)
	}
	b.clause = "a window function"
	if call.keys, err = b.bindTyped(c.Over.PartitionBy); err != nil {
		return t, err
	}
	if call.order, err = b.bindTyped(mapped(c.Over.OrderBy, func(item ast.OrderItem) ast.Expr { return item.Expr })); err != nil {
		return t, err
	}
	if !isStarCall(c) {
		if call.args, err = b.bindAll(c.Args); err != nil {
			return t, err
		}
	}
	switch {
	case c.Name == lagFunc:
		return b.bindLag(call)
	case b.isAggregate(c.Name):
		return b.bindRunning(call)
	case len(c.Args) > 0:
		return t, sqlerr.New(sqlerr.UndefinedFunction, "%s takes no arguments", c.Name)
	case byTies:
		call.method = byPeers
	default:
		call.method = byRank
	}
	return numberType, nil
}

func (b binder) bindTyped(list []ast.Expr) ([]*plan.Expr, error) {
	bound, err := b.bindAll(list)
	for i := 0; i < len(bound) && err == nil; i++ {
		bound[i], err = b.typed(bound[i])
	}
	return bound, cmp.Or(err, checkCount(len(list), "keys in OVER", 0))
}

// bindLag leaves as arguments the value and, if there is one, the default.
func (b binder) bindLag(call *laterCall) (t types.Type, err error) {
	written := call.syntax.Args
	if len(call.args) < 1 || len(call.args) > 3 {
		return t, sqlerr.New(sqlerr.UndefinedFunction, "lag takes a value, and then perhaps an offset and a default")
	}
	if call.offset = 1; len(written) > 1 {
		if call.offset, err = b.distance(written[1], numberType, "the offset of lag", 1); err != nil {
			return t, err
		}
		call.args = slices.Delete(call.args, 1, 2)
	}
	if t, err = commonType(call.args...); t.Kind == types.Unknown {
		t = types.Of(types.String)
	}
	for i := 0; i < len(call.args) && err == nil; i++ {
		call.args[i], err = b.cast(call.args[i], t)
	}
	return t, err
}

// distance evaluates a number of rows or a length of time.
func (p *Planner) distance(e ast.Expr, t types.Type, what string, least int64) (int64, error) {
	n, err := p.constants(what).evaluate(e, t)
	if _, unbound := e.(*ast.Param); err != nil || n.Null && unbound && len(p.Params) == 0 {
		return least, err
	}
	if n.Null || n.Int < least || n.Int > window.MaxLength {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "%s must be at least %d, and not NULL or too large", what, least).At(e.Position())
	}
	return n.Int, nil
}

func (b binder) bindRunning(call *laterCall) (t types.Type, err error) {
	c := call.syntax
	running, err := b.bindAggregate(c.Name, call.args, c.Distinct)
	if err == nil && c.Filter != nil {
		running, err = b.filtered(running, c.Filter)
	}
	if err != nil {
		return t, err
	}
	call.frame = plan.Frame{ByRows: c.Over.ByRows, Preceding: -1}
	if c.Over.Preceding != nil {
		running = agg.Retracting(running)
		unit := types.Of(types.Interval)
		if c.Over.ByRows {
			unit = numberType
		}
		call.frame.Preceding, err = b.distance(c.Over.Preceding, unit, "a frame's start", 0)
	}
	call.aggregate, call.args = running, running.Args
	return running.Type, cmp.Or(err, checkRetractable(running))
}

// rowsChange reports whether the rows that laterCalls see are updated or deleted.
func (q *selection) rowsChange() bool {
	if q.aggregates() {
		return q.emit == ast.EmitChanges && q.firing() != ast.Discarding
	}
	return q.changing()
}

// orderByTime reports whether an Over can give a call its rows in order, and if so prepares for that.
func (q *selection) orderByTime(call *laterCall, rescan bool) bool {
	items := call.syntax.Over.OrderBy
	switch {
	case len(items) > 1 || len(items) == 1 && items[0].Descending || q.rowsChange():
		return false
	case !q.push && len(items) == 0:
		// All the rows are then peers.
		call.order = []*plan.Expr{expr.Const(types.IntValue(types.Timestamp, 0))}
	case len(items) == 0:
		return false
	}
	e, timing := call.order[0], never
	switch {
	case !q.push && (e.Type.Kind == types.Timestamp || q.role(e) == plan.EventTime):
		timing = byRetime
	case q.role(e) == plan.EventTime && (!q.aggregates() || q.resultWindow() != nil):
		timing = already
	case q.push && q.timed && !q.aggregates() && q.window == nil:
		timing = q.timingOf(e, rescan)
	}
	// After one Over has held rows back for its time, the watermark says nothing of another.
	first := q.firstOver()
	if q.push && first != nil && first != call && !expr.Equal(first.order[0], e) && (q.role(e) != plan.EventTime || q.role(first.order[0]) != plan.EventTime) {
		return false
	}
	call.retimed = timing == byRetime
	return timing != never
}

func (q *selection) unorderedError(call *laterCall) error {
	name := call.syntax.Name
	switch {
	case q.rowsChange():
		return notSupported(0, name+" with OVER on rows that are updated or deleted").WithHint("Use a SELECT without EMIT, or rows that only append.")
	case !q.push:
		return notSupported(0, name+" with OVER in this order").WithHint("Order by one TIMESTAMP, ascending, or by nothing for the whole partition.")
	}
	time := q.timeName()
	if q.resultWindow() != nil {
		time = "window_time"
	}
	return sqlerr.New(sqlerr.WindowingError, "%s with OVER must be ordered by event time alone, ascending", name).
		WithHint("Write ORDER BY %s in every OVER of this query.", time)
}

// closingGrace returns how long a node that waits for the watermark must allow for the query's rows.
func (q *selection) closingGrace() int64 {
	switch w := q.resultWindow(); {
	case w != nil && q.aggregates():
		return windowSlack
	case w != nil:
		return w.Grace + windowSlack
	case q.hasWatermark():
		return 0
	}
	return defaultFinalGrace
}

// addOvers adds one node for each partitioning, order and frame. Only an aggregate cares for the frame.
func (s *laterStage) addOvers() error {
	waiting, grace := s.laterBy(byOver), int64(0)
	if s.push {
		grace = s.closingGrace()
	}
	slices.SortStableFunc(waiting, func(a, b *laterCall) int { return a.overPlace() - b.overPlace() })
	for len(waiting) > 0 {
		first := waiting[0]
		var together, others []*laterCall
		for _, c := range waiting {
			if slices.EqualFunc(c.keys, first.keys, expr.Equal) && expr.Equal(c.order[0], first.order[0]) &&
				(c.aggregate.Func == "" || c.frame == first.frame) {
				together = append(together, c)
			} else {
				others = append(others, c)
			}
		}
		if err := s.addOver(together, grace); err != nil {
			return at(err, first.syntax.Over.Pos)
		}
		waiting, grace = others, 0
	}
	return nil
}

// overPlace orders calls as an Over's output does.
func (c *laterCall) overPlace() int {
	return slices.Index([]string{lagFunc, rowNumberFunc}, c.syntax.Name)
}

func (s *laterStage) addOver(calls []*laterCall, grace int64) error {
	first := calls[0]
	keys, order, _ := s.resolved(first)
	over := &plan.Over{Keys: keys, Frame: first.frame, Grace: grace}
	if first.aggregate.Func == "" {
		over.Frame = plan.Frame{ByRows: true, Preceding: -1}
	}
	for _, c := range calls {
		switch _, _, args := s.resolved(c); c.syntax.Name {
		case rowNumberFunc:
			over.Numbered = true
		case lagFunc:
			args = append(slices.Clip(args), nil)
			over.Lags = append(over.Lags, plan.Lag{Value: args[0], Offset: c.offset, Default: args[1]})
		default:
			running := c.aggregate
			running.Args = args
			over.Calls = append(over.Calls, running)
		}
	}
	if first.retimed {
		time, err := asTimestamp(order[0])
		if err != nil {
			return err
		}
		s.retime(time)
	}
	// Every row_number among them is the one column.
	distinct := min(len(calls), len(over.Calls)+len(over.Lags)+1)
	columns := s.place(calls[:distinct])
	for _, c := range calls[distinct:] {
		s.computed[c.slot.Column] = s.computed[calls[distinct-1].slot.Column]
	}
	if s.add(plan.Node{Over: over, Columns: slices.Concat(s.root.Columns, columns)}); first.retimed {
		s.retime(s.resolve(rowTime()))
	}
	return nil
}
