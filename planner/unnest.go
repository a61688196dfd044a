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

// bindArrays binds a function or a LATERAL subquery over the inputs to its left, and names what it gives.
func (q *selection) bindArrays(from *ast.From, over input) (*plan.Unnest, input, error) {
	bind := q.functionArrays
	if from.Lateral {
		bind = q.lateralArrays
	}
	arrays, names, err := bind(from, over)
	if err = cmp.Or(err, checkCount(len(arrays), "columns", from.Pos)); err != nil {
		return nil, input{}, err
	}
	alias := from.Alias.Text
	if alias == "" && !from.Lateral && from.Unnest.Call != nil {
		alias = names[0]
	}
	r := &plan.Relation{Name: cmp.Or(alias, "unnest"), Kind: plan.View}
	for i, array := range arrays {
		r.Columns = append(r.Columns, plan.Column{Column: types.Column{Name: names[i], Type: array.Type.Elem()}})
	}
	r.Columns = append(r.Columns, plan.Column{Column: types.Column{Name: q.fold("ordinality"), Type: numberType}, Hidden: from.Lateral || !from.Unnest.Ordinality})
	if r, err = renamed(r, from.Columns); err != nil {
		return nil, input{}, err
	}
	return &plan.Unnest{Arrays: arrays, Numbered: true}, q.inputOf(nil, r, alias, nil), nil
}

// functionArrays returns the array of each column of a function in FROM, and the columns' names.
func (q *selection) functionArrays(from *ast.From, over input) (arrays []*plan.Expr, names []string, err error) {
	if call := from.Unnest.Call; call != nil {
		array, err := q.over(over, "a function in FROM").rowsOf(call)
		return []*plan.Expr{array}, []string{cmp.Or(from.Alias.Text, q.fold(call.Name))}, at(err, call.Pos)
	}
	if arrays, err = q.over(over, "unnest").bindAll(from.Unnest.Arrays); err != nil {
		return nil, nil, err
	}
	for i, array := range arrays {
		if err := checkArray("unnest", array); err != nil {
			return nil, nil, at(err, from.Unnest.Arrays[i].Position())
		}
		names = append(names, q.fold("unnest"))
	}
	if len(arrays) == 1 {
		names[0] = cmp.Or(from.Alias.Text, names[0])
	}
	return arrays, names, nil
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

// choosesPadding reports whether a LEFT JOIN has a condition, other than true, that decides which rows are padded.
func choosesPadding(j *ast.Join) bool {
	l, isLiteral := j.On.(*ast.Literal)
	return j.KeepsLeft && !j.KeepsRight && j.On != nil && j.Right.AsOf == nil && (!isLiteral || l.Text != "true")
}

// withConditionInside turns JOIN r ON condition into JOIN LATERAL (SELECT * FROM r WHERE condition) r.
func withConditionInside(from *ast.From) *ast.From {
	j, r := *from.Join, from.Join.Right
	all := []ast.SelectItem{{Expr: &ast.Star{At: ast.At{Pos: r.Pos}}}}
	j.On, j.Right = nil, &ast.From{Pos: r.Pos, Alias: r.Alias, Lateral: true, Query: &ast.Select{Pos: r.Pos, Items: all, From: r, Where: j.On}}
	return &ast.From{Pos: from.Pos, Join: &j}
}

// buildLateral adds an Unnest, and returns the conditions that must stay above it.
func (q *selection) buildLateral(t *joinTree, filters []*plan.Expr) (in input, above []*plan.Expr, err error) {
	if j := t.syntax.Join; j.KeepsRight || j.KeepsLeft && len(t.on) > 0 || j.Right.AsOf != nil {
		return in, nil, notSupported(t.syntax.Pos, "this kind of join to a function, LATERAL or VALUES").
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
