package sql

import (
	"strings"

	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/types"
)

// The calls that carry ANY and ALL of an array, and the name of each element of it. No user can write them.
const (
	anyName     = "ANY"
	allName     = "ALL"
	elementName = "\x00element"
)

var orderings, matchers = wordSet("= <> < <= > >="), wordSet("like ilike ~ ~*")

// quantifier starts the array of ANY or ALL.
func (d *desugarer) quantifier() {
	source, name := d.token, anyName
	if d.sees("all") {
		name = allName
	}
	if before := d.pieces[len(d.pieces)-1].name; !orderings[before] && !matchers[before] {
		d.fail(d.syntaxError(source).WithHint("%s follows a comparison, as in x = ANY(array).", strings.ToUpper(source.key)))
	}
	d.emitOpening(piece{carrier: callCarrier, source: source, expr: &ast.Call{At: ast.At{Pos: d.here()}, Name: name}})
	d.advance()
	d.advance()
}

// quantified makes a test of membership. For any comparison but = ANY and <> ALL, it is among the results for each element.
func (c *converter) quantified(op piece, value ast.Expr, call *ast.Call) ast.Expr {
	if len(call.Args) != 1 {
		c.fail(c.syntaxError(op.source).WithHint("%s takes one array, as in %[1]s(ARRAY[1, 2]).", call.Name))
		return nil
	}
	array, membership := call.Args[0], piece{source: op.source, name: "= any", negated: call.Name == allName}
	deciding, direct := "true", "="
	if call.Name == allName {
		deciding, direct = "false", "<>"
	}
	if op.name != direct {
		if isUntyped(array) && matchers[op.name] {
			array = &ast.Cast{At: call.At, Value: array, Type: ast.Type{Elem: &ast.Type{Scalar: types.Of(types.String)}}}
		}
		compare := &ast.Lambda{At: call.At, Params: []ast.Name{{Text: elementName}}, Body: c.operator(op, value, &ast.Column{At: call.At, Name: elementName})}
		value, array = &ast.Literal{At: call.At, Kind: ast.Bool, Text: deciding}, &ast.Call{At: call.At, Name: "transform", Args: []ast.Expr{array, compare}}
	}
	return c.operator(membership, value, array)
}

func isUntyped(e ast.Expr) bool {
	switch e.(type) {
	case *ast.Literal, *ast.Param:
		return true
	}
	return false
}
