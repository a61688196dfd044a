package planner

import (
	"slices"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// bindUnion gives the arms' columns common types and the names of the first's.
func (q *selection) bindUnion(from *ast.From) (input, error) {
	if q.push && from.SetOperator != ast.Union {
		return input{}, notSupported(from.Union[1].Pos, from.SetOperator.String()+" in a push or persistent query").WithHint("Write a join, or use a SELECT without EMIT.")
	}
	var arms []*selection
	for _, s := range from.Union {
		arm := q.subquery(s, q.visibleTables())
		if err := q.countInput(s.Pos); err != nil {
			return input{}, err
		}
		if err := arm.bind(); err != nil {
			return input{}, err
		}
		if arms = append(arms, arm); len(arm.outputs) != len(arms[0].outputs) {
			return input{}, sqlerr.New(sqlerr.SyntaxError, "each %s query must have the same number of columns", from.SetOperator).At(s.Pos).
				WithDetail("This has %d, and the first has %d.", len(arm.outputs), len(arms[0].outputs))
		}
	}
	columns, err := q.unionColumns(from.SetOperator, arms)
	if err != nil {
		return input{}, err
	}
	inputs := make([]input, len(arms))
	for i, arm := range arms {
		if inputs[i], err = q.readArm(arm, columns); err != nil {
			return input{}, err
		}
	}
	r := &plan.Relation{Name: "union", Kind: plan.Stream, Columns: mapped(columns, func(c types.Column) plan.Column { return plan.Column{Column: c} })}
	if from.SetOperator != ast.Union {
		r.Kind = plan.View
		root, err := compareArms(from, inputs[left].root, inputs[right].root)
		in := q.inputOf(root, r, "", nil)
		in.sources = slices.Concat(inputs[left].sources, inputs[right].sources)
		return in, err
	}
	in := q.inputOf(unite(inputs), r, "", nil)
	in.chronology, in.sources = inputs[0].chronology, nil
	for _, arm := range inputs {
		in.sources = append(in.sources, arm.sources...)
		in.keepCommonTimes(&arm)
	}
	if !in.timed {
		r.Kind = plan.View
	}
	if !slices.ContainsFunc(inputs, func(arm input) bool { return !slices.EqualFunc(arm.key, inputs[0].key, expr.Equal) }) {
		in.key = slices.DeleteFunc(slices.Clone(inputs[0].key), func(e *plan.Expr) bool { return e.Column >= len(columns) })
	}
	in.offer = func(e *plan.Expr, rescan bool) (worst timing) {
		for _, arm := range inputs {
			t := arm.timingOf(e, rescan)
			if t == never {
				return never
			}
			worst = max(worst, t)
		}
		return worst
	}
	return in, nil
}

func (q *selection) unionColumns(operator ast.SetOperator, arms []*selection) (columns []types.Column, err error) {
	for i, first := range arms[0].outputs {
		common := first.expr.Type
		for _, arm := range arms[1:] {
			o, before := arm.outputs[i], common
			if common, err = commonType(expr.Column(0, common), o.expr); err != nil {
				return nil, sqlerr.New(sqlerr.DatatypeMismatch, "%s types %s and %s cannot be matched", operator, before, o.expr.Type).At(o.name.Pos)
			}
		}
		if common.Kind == types.Unknown {
			common = types.Of(types.String)
		}
		columns = append(columns, types.Column{Name: first.name.Text, Type: common})
	}
	return columns, nil
}

// readArm builds one arm, with exactly the given columns.
func (q *selection) readArm(arm *selection, columns []types.Column) (in input, err error) {
	for i, c := range columns {
		if o := &arm.outputs[i]; o.expr.Type.Kind == types.Unknown {
			if o.expr, err = q.cast(o.expr, c.Type); err != nil {
				return in, at(err, o.name.Pos)
			}
		}
	}
	if in, err = q.read(arm, "", nil); err != nil {
		return in, err
	}
	values := references(in.columns[:len(columns)])
	for i, c := range columns {
		if values[i], err = expr.Cast(values[i], c.Type); err != nil {
			return in, at(err, arm.outputs[i].name.Pos)
		}
	}
	needOldRows(in.root)
	in.add(plan.Node{Project: &plan.Project{Exprs: values}, Columns: columns})
	return in, nil
}

// unite makes a balanced tree, so that a row passes through few nodes.
func unite(arms []input) *plan.Node {
	if len(arms) == 1 {
		return arms[0].root
	}
	half := (len(arms) + 1) / 2
	n := &plan.Node{Union: &struct{}{}, Input: unite(arms[:half]), Right: unite(arms[half:]), Columns: arms[0].root.Columns}
	if max(n.Input.Changes, n.Right.Changes) != plan.Appends {
		n.Changes = plan.Deletes
	}
	return n
}

// keepCommonTimes forgets what does not hold of another input too.
func (c *chronology) keepCommonTimes(other *input) {
	c.timed, c.watermarked = c.timed && other.timed, c.watermarked && other.watermarked
	c.settled, c.open = c.settled && other.settled, c.open || other.open
	if c.windows != nil && (other.windows == nil || *c.windows != *other.windows) {
		c.windows = nil
	}
	c.roles = slices.DeleteFunc(slices.Clone(c.roles), func(r role) bool {
		return other.roleOf(r.expr) != r.holds || r.holds != plan.EventTime && c.windows == nil
	})
}
