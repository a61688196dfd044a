package planner

import (
	"cmp"
	"slices"

	"github.com/chronos-sql/chronos/sql/ast"
)

// Joins run in the order written. But in FROM a, b, c WHERE a.x = c.x AND b.y = c.y that
// would pair every a with every b, so a pull query puts off an input until an equality links it.

// inJoinOrder returns FROM with its lists in such an order, unless SELECT * would show the change.
func (q *selection) inJoinOrder(from *ast.From) *ast.From {
	if q.push || slices.ContainsFunc(q.syntax.Items, isBareStar) {
		return from
	}
	links := map[string][]string{}
	for _, conjunct := range writtenConjuncts(q.syntax.Where) {
		if o, ok := conjunct.(*ast.Operator); ok && o.Name == "=" {
			a, b := q.qualifierOf(o.Args[0], from), q.qualifierOf(o.Args[1], from)
			if a != "" && b != "" {
				links[a], links[b] = append(links[a], b), append(links[b], a)
			}
		}
	}
	return reordered(from, links)
}

func isBareStar(item ast.SelectItem) bool {
	star, ok := item.Expr.(*ast.Star)
	return ok && star.Relation == ""
}

// qualifierOf returns the alias that a column is written with, or else that of a stored relation which has one of its name.
func (q *selection) qualifierOf(e ast.Expr, from *ast.From) string {
	c, isColumn := e.(*ast.Column)
	switch {
	case !isColumn:
	case c.Relation != "":
		return c.Relation
	case from.Join != nil:
		return cmp.Or(q.qualifierOf(c, from.Join.Right), q.qualifierOf(c, from.Join.Left))
	default:
		if r, found := q.Catalog.Relation(from.Relation.Text); found && slices.Contains(columnNames(r), c.Name) {
			return aliasOf(from)
		}
	}
	return ""
}

// reordered follows links, which gives for each alias those that it is equated with.
func reordered(from *ast.From, links map[string][]string) *ast.From {
	var waiting []*ast.From
	for ; isPlainCrossJoin(from.Join); from = from.Join.Left {
		waiting = append(waiting, from)
	}
	slices.Reverse(waiting)
	if from.Join != nil {
		from = withLeft(from, reordered(from.Join.Left, links))
	}
	for len(waiting) > 0 {
		joined := aliasesIn(from)
		next := max(0, slices.IndexFunc(waiting, func(candidate *ast.From) bool {
			return slices.ContainsFunc(aliasesIn(candidate.Join.Right), func(alias string) bool {
				return slices.ContainsFunc(links[alias], func(other string) bool { return slices.Contains(joined, other) })
			})
		}))
		from = withLeft(waiting[next], from)
		waiting = slices.Delete(waiting, next, next+1)
	}
	return from
}

// isPlainCrossJoin reports whether a join's right could as well be joined sooner or later.
func isPlainCrossJoin(j *ast.Join) bool {
	return j != nil && j.On == nil && j.Using == nil && j.Within == nil && !j.KeepsLeft && !j.KeepsRight &&
		j.Right.Unnest == nil && !j.Right.Lateral && j.Right.AsOf == nil
}

func withLeft(from, left *ast.From) *ast.From {
	copied, join := *from, *from.Join
	copied.Join, join.Left = &join, left
	return &copied
}

func aliasesIn(from *ast.From) []string {
	if from.Join == nil {
		return []string{aliasOf(from)}
	}
	return append(aliasesIn(from.Join.Left), aliasesIn(from.Join.Right)...)
}
