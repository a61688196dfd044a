package planner

import (
	"cmp"
	"slices"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// bindArrays binds an unnest over the inputs to its left, and names what it gives.
func (q *selection) bindArrays(from *ast.From, over input) (*plan.Unnest, input, error) {
	function := "unnest"
	arrays, err := q.over(over, function).bindAll(from.Unnest.Arrays)
	if call := from.Unnest.Call; call != nil {
		function, arrays = call.Name, make([]*plan.Expr, 1)
		arrays[0], err = q.over(over, "a function in FROM").rowsOf(call)
		err = at(err, call.Pos)
	}
	if err = cmp.Or(err, checkCount(len(arrays), "columns", from.Pos)); err != nil {
		return nil, input{}, err
	}
	r := &plan.Relation{Name: cmp.Or(from.Alias.Text, function), Kind: plan.View}
	for i, array := range arrays {
		if err := checkArray("unnest", array); err != nil {
			return nil, input{}, at(err, from.Unnest.Arrays[i].Position())
		}
		name := q.fold(function)
		if len(arrays) == 1 {
			name = cmp.Or(from.Alias.Text, name)
		}
		r.Columns = append(r.Columns, plan.Column{Column: types.Column{Name: name, Type: array.Type.Elem()}})
	}
	r.Columns = append(r.Columns, plan.Column{Column: types.Column{Name: q.fold("ordinality"), Type: numberType}, Hidden: !from.Unnest.Ordinality})
	if r, err = renamed(r, from.Columns); err != nil {
		return nil, input{}, err
	}
	alias := from.Alias.Text
	if alias == "" && from.Unnest.Call != nil {
		alias = q.fold(function)
	}
	return &plan.Unnest{Arrays: arrays, Numbered: true}, q.inputOf(nil, r, alias, nil), nil
}

func checkArray(function string, e *plan.Expr) error {
	if e.Type.Kind != types.Array {
		return sqlerr.New(sqlerr.DatatypeMismatch, "%s takes an ARRAY, not type %s", function, e.Type)
	}
	return nil
}

// bindConstantUnnest binds VALUES, or an unnest that reads nothing.
func (q *selection) bindConstantUnnest(from *ast.From) (input, error) {
	row, err := q.oneRow(from.Pos)
	if err != nil {
		return row, err
	}
	unnest, in, err := q.bindArrays(from, row)
	in.root = &plan.Node{Unnest: unnest, Input: row.root, Columns: in.columns}
	return in, err
}

// bindLateral binds an unnest on the right of a join. It returns no Unnest if that is better joined as any other input is.
func (q *selection) bindLateral(j *ast.Join, over input) (*plan.Unnest, input, error) {
	unnest, in, err := q.bindArrays(j.Right, over)
	if err != nil || !q.push && !slices.ContainsFunc(unnest.Arrays, readsRow) {
		return nil, in, err
	}
	unnest.Outer = j.KeepsLeft
	return unnest, in, nil
}

// buildLateral adds an Unnest, and returns the conditions that must stay above it.
func (q *selection) buildLateral(t *joinTree, filters []*plan.Expr) (in input, above []*plan.Expr, err error) {
	if j := t.syntax.Join; j.KeepsRight || j.KeepsLeft && len(t.on) > 0 || j.Right.AsOf != nil {
		return in, nil, notSupported(t.syntax.Pos, "this kind of join to unnest or VALUES").
			WithHint("Write JOIN, CROSS JOIN or LEFT JOIN … ON true. To leave out some elements, call filter on the array.")
	}
	var below []*plan.Expr
	width := len(t.sides[left].columns)
	for _, e := range slices.Concat(t.on, filters) {
		if readsOnly(e, func(column int) bool { return column < width }) {
			below = append(below, e)
		} else {
			above = append(above, e)
		}
	}
	if in, err = q.buildTree(t.sides[left], below); err != nil {
		return in, nil, err
	}
	in.columns = t.columns[:width+len(t.unnest.Arrays)+1]
	in.unnest(t.unnest, in.columns[width:])
	in.record, in.parts, in.versioned, in.keyNotNull = 0, nil, false, false
	before := in.chronology
	in.offer = func(e *plan.Expr, rescan bool) timing {
		if reads(e, func(leaf *plan.Expr) bool { return leaf.Column >= width }) {
			return never
		}
		return before.timingOf(e, rescan)
	}
	if in.unique {
		in.key, in.unordered = append(slices.Clip(in.key), expr.Column(len(in.columns)-1, numberType)), in.changing()
	}
	return in, above, nil
}

// hidesOrdinality reports whether a client is sent the elements of changing arrays without all of the key, which has their places.
func (q *selection) hidesOrdinality() bool {
	if q.persistent || !q.passesRows() || !slices.ContainsFunc(q.key, func(e *plan.Expr) bool { return q.keyOutput(e) < 0 }) {
		return false
	}
	for n := range q.root.All {
		if n.Unnest != nil && n.Changes != plan.Appends {
			return true
		}
	}
	return false
}

// unnest adds the node. An array that shrinks withdraws some rows for good.
func (in *input) unnest(spec *plan.Unnest, added []types.Column) {
	node := plan.Node{Unnest: spec, Columns: slices.Concat(in.root.Columns, added)}
	if in.changing() {
		node.Changes = plan.Deletes
		needOldRows(in.root)
	}
	in.add(node)
}
