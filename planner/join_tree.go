package planner

import (
	"cmp"
	"slices"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// The sides of a join, as indexes.
const (
	left = iota
	right
)

const maxJoinColumns = 10 * MaxColumns

// joinTree is a FROM clause whose names are bound. Only its leaves have nodes:
// what kind each join is depends on the conditions that WHERE gives it.
type joinTree struct {
	input
	syntax *ast.From
	// sides is empty for a leaf. With unnest there is only a left.
	sides  [2]*joinTree
	unnest *plan.Unnest
	on     []*plan.Expr
	// asOf is the time at which the right is read, over the left.
	asOf *plan.Expr
}

// bindJoins binds a FROM clause that has joins, and WHERE with it.
func (q *selection) bindJoins(from *ast.From) error {
	tree, err := q.bindTree(q.inJoinOrder(from))
	if err != nil {
		return err
	}
	q.input = tree.input
	where, err := q.bindWhere()
	if err != nil {
		return err
	}
	q.input, err = q.buildTree(tree, where)
	q.parts, q.star = tree.parts, tree.star
	return err
}

// over returns a binder for a clause that reads some of the query's inputs.
func (q *selection) over(in input, clause string) binder {
	return binder{Planner: q.Planner, scope: &scope{input: in, query: q, push: q.push, places: q.places}, clause: clause}
}

func misplacedAsOf(from *ast.From) error {
	return notSupported(from.AsOf.Position(), "FOR SYSTEM_TIME AS OF here").
		WithHint("It goes after a table that a stream is joined to, with JOIN or LEFT JOIN, on the whole of the table's key.")
}

func (q *selection) bindTree(from *ast.From) (t *joinTree, err error) {
	j := from.Join
	if j.Left.AsOf != nil {
		return nil, misplacedAsOf(j.Left)
	}
	// A padded row waits for the watermark as a FINAL window does.
	defer func(outer bool) { q.underFinal = outer }(q.underFinal)
	q.underFinal = q.underFinal || j.KeepsLeft || j.KeepsRight

	t = &joinTree{syntax: from}
	if t.sides[left], err = q.bindSide(j.Left); err != nil {
		return nil, err
	}
	var added input
	if j.Right.Unnest != nil || j.Right.Lateral {
		if t.unnest, added, err = q.bindLateral(j, t.sides[left].input); err != nil {
			return nil, err
		}
	}
	if t.unnest != nil && !q.push && choosesPadding(j) {
		t.syntax = withConditionInside(from)
		if t.unnest, added, err = q.bindLateral(t.syntax.Join, t.sides[left].input); err != nil {
			return nil, err
		}
	}
	if t.unnest == nil {
		if t.sides[right], err = q.bindSide(j.Right); err != nil {
			return nil, err
		}
		added, q.joins = t.sides[right].input, true
	}
	if err := t.combineNames(added); err != nil {
		return nil, err
	}
	return t, q.bindJoinConditions(t)
}

// bindSide binds an input of a join, which ends in its recordColumns.
func (q *selection) bindSide(from *ast.From) (*joinTree, error) {
	if from.Join != nil {
		t, err := q.bindTree(from)
		if err == nil {
			t.record, t.columns = len(t.columns), slices.Concat(t.columns, recordColumns)
		}
		return t, err
	}
	leaf := from
	if from.Function != nil {
		windowed := *from
		windowed.AsOf, windowed.Columns = nil, nil
		leaf = &ast.From{Pos: from.Pos, Alias: ast.Name{Text: aliasOf(from)}, Columns: from.Columns, Query: &ast.Select{
			Pos: from.Pos, Items: []ast.SelectItem{{Expr: &ast.Star{At: ast.At{Pos: from.Pos}}}}, From: &windowed,
		}}
	}
	in, err := q.bindInput(leaf)
	if err != nil {
		return nil, err
	}
	in.keepRecord()
	return &joinTree{input: in, syntax: from}, nil
}

// combineNames puts the columns of the right after those of the left.
func (t *joinTree) combineNames(added input) error {
	first := t.sides[left]
	width := len(first.columns)
	t.columns, t.parts = slices.Concat(first.columns, added.columns), slices.Clone(first.parts)
	if len(t.columns) > maxJoinColumns {
		return sqlerr.New(sqlerr.LimitExceeded, "joins can have at most %d columns", maxJoinColumns).At(t.syntax.Pos)
	}
	for _, p := range added.parts {
		if p.alias != "" && slices.ContainsFunc(t.parts, func(other part) bool { return other.alias == p.alias }) {
			return sqlerr.New(sqlerr.DuplicateAlias, `table name "%s" specified more than once`, p.alias).At(t.syntax.Join.Right.Pos).
				WithHint("Give each its own name with AS.")
		}
		if p.first += width; p.record > 0 {
			p.record += width
		}
		t.parts = append(t.parts, p)
	}
	stars := [2][]starColumn{slices.Clone(first.star), mapped(added.star, func(c starColumn) starColumn {
		return starColumn{c.alias, c.name, shift(c.expr, width)}
	})}
	for _, name := range t.syntax.Join.Using {
		if err := t.mergeColumn(name, &stars); err != nil {
			return at(err, name.Pos)
		}
	}
	t.star = slices.Concat(t.star, stars[left], stars[right])
	return nil
}

// mergeColumn takes a column in USING from both sides, and makes one of them.
func (t *joinTree) mergeColumn(name ast.Name, stars *[2][]starColumn) error {
	var pair []*plan.Expr
	named := func(c starColumn) bool { return c.name == name.Text }
	for side, which := range []string{"left", "right"} {
		i := slices.IndexFunc(stars[side], named)
		if i < 0 {
			return sqlerr.New(sqlerr.UndefinedColumn, `column "%s" specified in USING clause does not exist in %s table`, name.Text, which)
		}
		pair, stars[side] = append(pair, stars[side][i].expr), slices.Delete(stars[side], i, i+1)
		if slices.ContainsFunc(stars[side], named) {
			return sqlerr.New(sqlerr.AmbiguousColumn, `common column name "%s" appears more than once in %s table`, name.Text, which)
		}
	}
	equal, err := expr.Bind("=", pair)
	if err != nil {
		return err
	}
	merged, err := expr.Bind("coalesce", pair)
	switch j := t.syntax.Join; {
	case err != nil:
	case !j.KeepsRight:
		merged, err = expr.Cast(pair[left], merged.Type)
	case !j.KeepsLeft:
		merged, err = expr.Cast(pair[right], merged.Type)
	}
	t.on, t.star = append(t.on, equal), append(t.star, starColumn{name: name.Text, expr: merged})
	return err
}

func (q *selection) bindJoinConditions(t *joinTree) (err error) {
	j := t.syntax.Join
	if j.On != nil {
		on, err := q.over(t.input, "ON").predicate(j.On)
		if err != nil {
			return err
		}
		t.on = slices.DeleteFunc(conjunctsOf(on), func(e *plan.Expr) bool { return e.Kind == plan.Constant && !e.Value.Null && e.Value.Int != 0 })
		if reads(on, func(leaf *plan.Expr) bool { return leaf.Kind == plan.RowTime }) {
			return ambiguous(&ast.Column{At: ast.At{Pos: j.On.Position()}, Name: rowTimeName})
		}
	}
	if j.Right.AsOf != nil {
		if t.asOf, err = q.over(t.sides[left].input, "FOR SYSTEM_TIME AS OF").bind(j.Right.AsOf); err != nil {
			return err
		}
	}
	switch {
	case j.Within == nil:
		return nil
	case t.unnest != nil:
		return needsStreams(j.Within)
	}
	return t.bindWithin(j.Within)
}

func needsStreams(w *ast.Within) error {
	return sqlerr.New(sqlerr.InvalidDefinition, "WITHIN is only for joining two streams").At(w.Before.Pos).
		WithHint("Leave it out: a table's rows hold until they change.")
}

// bindWithin writes WITHIN as conditions on the rows' times.
func (t *joinTree) bindWithin(w *ast.Within) error {
	if err := cmp.Or(checkLength(&w.Before, "WITHIN", 0), checkLength(&w.After, "WITHIN", 0), checkLength(w.Grace, "GRACE PERIOD", 0)); err != nil {
		return err
	}
	own, other := t.sides[left].recordTime(), shift(t.sides[right].recordTime(), len(t.sides[left].columns))
	for _, bound := range []struct {
		operator string
		before   int64
	}{{">=", w.Before.Micros}, {"<=", -w.After.Micros}} {
		limit, err := earlier(own, bound.before)
		if err == nil {
			limit, err = expr.Bind(bound.operator, []*plan.Expr{other, limit})
		}
		if err != nil {
			return err
		}
		t.on = append(t.on, limit)
	}
	return nil
}
