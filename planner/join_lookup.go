package planner

import (
	"slices"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// looksUp reports whether one side is a table in which each row of a stream on the other finds at most one row.
func (j *joining) looksUp(side int) bool {
	table, stream := j.sides[side], j.sides[1-side]
	return table.versioned && !table.Preserved && table.isMatchedOnce() && stream.timed && !stream.versioned && !stream.changing()
}

// buildLookup joins a stream to a table: to the version at each row's time or, in a pull query, to the present one.
func (j *joining) buildLookup(side int) (in input, err error) {
	table, stream := j.sides[side], j.sides[1-side]
	// A pair would otherwise take the later of its rows' times.
	restoresTime := !j.push
	if j.spec.Temporal = j.push; j.push {
		if !stream.hasWatermark() {
			stream.Grace = defaultChangesLife
		}
		if restoresTime, err = j.timeAsOf(stream); err != nil {
			return in, err
		}
		needOldRows(table.root)
	}
	identity := j.lookupKeys(stream)
	conditions, err := j.narrowKeys(table, stream)
	if err != nil {
		return in, err
	}
	// The stream comes first in the node, wherever it was written.
	place := func(c *plan.Expr) *plan.Expr {
		if c.Column >= stream.offset && c.Column < stream.offset+len(stream.columns) {
			return expr.Column(c.Column-stream.offset, c.Type)
		}
		return expr.Column(c.Column-table.offset+len(stream.columns), c.Type)
	}
	placed := func(e *plan.Expr) *plan.Expr { return substitute(e, place) }
	in = j.output(j.node(stream, table, mapped(slices.Concat(conditions, shiftAll(table.held, table.offset)), placed), plan.Appends))
	if restoresTime {
		in.retime(stream.recordTime())
	}
	if side == left {
		in.add(plan.Node{Project: &plan.Project{Exprs: mapped(references(in.columns), placed)}, Columns: j.qualifiedColumns()})
	}
	in.identity, in.chronology = identity, stream.shiftedTimes()
	return in, nil
}

// narrowKeys leaves the table's key alone as the join's, and returns the conditions with the other equalities among them.
func (j *joining) narrowKeys(table, stream *joinSide) ([]*plan.Expr, error) {
	conditions := slices.Clip(j.conditions)
	kept := mapped(table.wholeKey(), func(e *plan.Expr) int { return indexOfExpr(table.equated, e) })
	for i := range table.Keys {
		if !slices.Contains(kept, i) {
			equal, err := expr.Bind("=", []*plan.Expr{shift(stream.Keys[i], stream.offset), shift(table.Keys[i], table.offset)})
			if err != nil {
				return nil, err
			}
			conditions = append(conditions, equal)
		}
	}
	for _, s := range j.sides {
		s.Keys = mapped(kept, func(i int) *plan.Expr { return s.Keys[i] })
	}
	return conditions, nil
}

// timeAsOf gives a stream's rows the time in FOR SYSTEM_TIME AS OF, and reports whether that is not their own.
func (j *joining) timeAsOf(stream *joinSide) (bool, error) {
	asOf, timing := j.tree.asOf, byRetime
	switch {
	case asOf == nil:
		return false, nil
	case j.isClock(asOf):
		stream.Grace = 0
	default:
		timing = stream.timingOf(asOf, true)
	}
	switch timing {
	case already:
		return false, nil
	case never:
		return false, sqlerr.New(sqlerr.InvalidColumnReference, "FOR SYSTEM_TIME AS OF takes the stream's event time, or PROCTIME()").
			At(j.tree.syntax.Join.Right.AsOf.Position()).WithHint("Leave it out: a stream meets a table's rows as of its event time anyway.")
	}
	time, err := asTimestamp(asOf)
	if err == nil {
		stream.retime(time)
	}
	return true, err
}

// shiftedTimes returns the side's chronology over the join's output.
func (s *joinSide) shiftedTimes() chronology {
	c := s.chronology
	c.roles = mapped(s.roles, func(r role) role { return role{shift(r.expr, s.offset), r.holds} })
	c.offer = func(e *plan.Expr, rescan bool) timing {
		if own, ok := s.own(e); ok {
			return s.timingOf(own, rescan)
		}
		return never
	}
	return c
}

// own returns an expression over the join's output as one over the side, if it reads nothing else.
func (s *joinSide) own(e *plan.Expr) (*plan.Expr, bool) {
	ok := readsOnly(e, func(column int) bool { return column >= s.offset && column < s.offset+len(s.columns) })
	return shift(e, -s.offset), ok
}
