package sql

import (
	"slices"

	"github.com/chronos-sql/chronos/sql/ast"
)

var subqueryWords = map[string]ast.SubqueryKind{
	"exists": ast.Exists, "array": ast.ArrayOf, "any": ast.AnyRow, "some": ast.AnyRow, "all": ast.AllRows,
}

// subqueryOperand desugars a query within an expression as a leaf, if one is next.
func (d *desugarer) subqueryOperand() bool {
	source, e := d.token, &ast.Subquery{At: ast.At{Pos: d.here()}}
	kind, worded := subqueryWords[source.key]
	ahead := d.lexer
	if worded && ahead.next().key != "(" || !worded && source.key != "(" || !opensQuery(ahead) {
		return false
	}
	if worded {
		d.advance()
	}
	if kind == ast.Exists {
		d.existsAt = d.peek().start
	}
	e.Kind, e.Query = kind, d.subquery()
	leaf := piece{carrier: leafCarrier, source: source, expr: e}
	if worded || d.pieces[len(d.pieces)-1].carrier != "in" {
		d.emit(leaf)
		return true
	}
	e.Kind = ast.AnyRow
	d.emit(piece{carrier: "(", source: source})
	d.emit(leaf)
	d.emit(piece{carrier: ")", source: source})
	return true
}

var followsQuery = wordSet(") union intersect except order limit offset")

// opensQuery reports whether the parenthesis that ahead has just read holds a query. One
// that starts with another parenthesis may instead hold an expression, as in ((SELECT 1) + 2).
func opensQuery(ahead lexer) bool {
	leading, t := 0, ahead.next()
	for ; t.key == "(" && leading < MaxNesting; t = ahead.next() {
		leading++
	}
	if after := ahead; t.key != "select" && t.key != "with" && (t.key != "values" || after.next().key != "(") {
		return false
	}
	for depth := leading; leading > 0 && t.kind != endToken; t = ahead.next() {
		switch t.key {
		case "(":
			depth++
		case ")":
			if depth--; depth < leading {
				if after := ahead; !followsQuery[after.next().key] {
					return false
				}
				leading--
			}
		}
	}
	return true
}

// tableFunction reads a call in FROM, other than of a window function.
func (p *parser) tableFunction() *ast.Unnest {
	pos := p.here()
	call, _ := (&desugarer{parser: p}).embeddedUntil(func() bool { return true }).(*ast.Call)
	if call == nil {
		p.fail(notSupported("this expression in FROM", pos))
		return nil
	}
	unnest := &ast.Unnest{Call: call, Ordinality: p.accept("with ordinality")}
	if call.Name == "unnest" && len(call.Args) > 0 && !call.Distinct && call.Filter == nil && call.Over == nil && call.OrderBy == nil {
		unnest.Call, unnest.Arrays = nil, call.Args
	}
	return unnest
}

// seesTableFunction reports whether a call is next, perhaps with a schema, that is not of a window function.
func (p *parser) seesTableFunction() bool {
	if _, windowed := windowFunctions[p.token.key]; windowed || !p.token.isName() || p.sees("table") {
		return false
	}
	ahead := p.lexer
	after := ahead.next().key
	if after == "." && ahead.next().isName() {
		after = ahead.next().key
	}
	return after == "("
}

// afterComma gives a comma its right side. If that has a function or a LATERAL subquery, which can read
// what is before the comma, the comma goes under its joins, provided that they mean the same there.
func afterComma(comma, right *ast.From) *ast.From {
	first, lateral := &right, false
	for j := right.Join; j != nil && !j.KeepsRight && j.Using == nil; j = j.Left.Join {
		first, lateral = &j.Left, lateral || j.Right.Unnest != nil || j.Right.Lateral
	}
	if !lateral {
		first = &right
	}
	comma.Join.Right, *first = *first, comma
	return right
}

func (p *parser) seesAlias() bool {
	ahead := *p
	return !slices.ContainsFunc(notAliases, p.sees) && ahead.alias().Text != ""
}

// orderItems reads the keys that follow ORDER BY within a call.
func (d *desugarer) orderItems() (list []ast.OrderItem) {
	for more := true; more; more = d.accept(",") {
		list = append(list, d.direction(d.embedded()))
	}
	return list
}
