package sql

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	tidb "github.com/pingcap/tidb/pkg/parser"
	mysql "github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/opcode"
	_ "github.com/pingcap/tidb/pkg/parser/test_driver" // The parser will not start without a driver for literals.

	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

var tidbParsers = sync.Pool{New: func() any { return tidb.New() }}

// convert has TiDB parse the skeleton, and fills in the expressions of s from the result.
func (d *desugarer) convert(s *ast.Select) {
	var skeleton strings.Builder
	for _, p := range d.pieces {
		skeleton.WriteString(p.carrier)
		skeleton.WriteByte('\n')
	}
	grammar := tidbParsers.Get().(*tidb.Parser)
	// A parser writes to the last tree that it made, so it is held until that has been read.
	defer tidbParsers.Put(grammar)
	statement, err := grammar.ParseOneStmt(skeleton.String(), "", "")
	if err != nil {
		d.fail(d.misplaced(d.culprit(err)))
		return
	}
	c := converter{desugarer: d}
	c.query(statement.(*mysql.SelectStmt), s)
	d.height += c.deepest
}

// culprit returns the piece at which TiDB gave up, from the line that it names.
func (d *desugarer) culprit(err error) piece {
	var line int
	if _, err := fmt.Sscanf(err.Error(), "line %d", &line); err != nil || line > len(d.pieces) {
		return piece{source: d.token}
	}
	return d.pieces[line-1]
}

var predicateCarriers = wordSet("not in between = <> < <= > >= " + distinctCarrier + " " + likeCarrier)

// misplaced is the error for a piece that the grammar does not allow where it is. PostgreSQL
// allows a few predicates as bare operands that MySQL does not, as in a = NOT b.
func (d *desugarer) misplaced(p piece) *sqlerr.Error {
	err := d.syntaxError(p.source)
	if predicateCarriers[p.carrier] || p.carrier == testCarrier {
		return err.WithHint("A condition that is the operand of another operator needs parentheses.")
	}
	return err
}

// converter walks TiDB's tree in source order, so the next piece with a node's
// carrier is the one that the node was made from.
type converter struct {
	*desugarer
	cursor int
	// depth is that of the node being converted, and deepest the most that it has been.
	depth, deepest int
}

func (c *converter) take(carrier string) piece {
	for c.cursor < len(c.pieces) {
		c.cursor++
		if p := c.pieces[c.cursor-1]; p.carrier == carrier {
			return p
		}
	}
	return piece{}
}

// reject fails at the next piece with a carrier, which stands where only MySQL allows it.
func (c *converter) reject(carrier string) { c.fail(c.misplaced(c.take(carrier))) }

func (c *converter) query(from *mysql.SelectStmt, s *ast.Select) {
	s.Items = append(s.Items, make([]ast.SelectItem, len(from.Fields.Fields)-len(s.Items))...)
	for i, field := range from.Fields.Fields {
		s.Items[i].Expr = c.expr(field.Expr)
	}
	if from.From != nil {
		c.take(leafCarrier)
	}
	s.Where = c.expr(from.Where)
	if from.GroupBy != nil {
		for _, item := range from.GroupBy.Items {
			s.GroupBy = append(s.GroupBy, c.expr(item.Expr))
		}
	}
	if from.Having != nil {
		s.Having = c.expr(from.Having.Expr)
	}
	if from.OrderBy != nil {
		for i, item := range from.OrderBy.Items {
			s.OrderBy[i].Expr = c.expr(item.Expr)
		}
	}
}

func (c *converter) exprs(nodes []mysql.ExprNode) []ast.Expr {
	list := make([]ast.Expr, len(nodes))
	for i, node := range nodes {
		list[i] = c.expr(node)
	}
	return list
}

// descend enters a level of nesting, unless there has been an error. The caller leaves it.
func (c *converter) descend() bool {
	c.depth++
	if c.deepest = max(c.deepest, c.depth); c.depth+c.height > MaxDepth {
		c.fail(tooDeep(c.pos(c.take(leafCarrier).source.start)))
	}
	return c.err == nil
}

func (c *converter) ascend() { c.depth-- }

func (c *converter) expr(node mysql.ExprNode) ast.Expr {
	defer c.ascend()
	if !c.descend() {
		return nil
	}
	switch n := lowerDistinct(node).(type) {
	case nil:
		return nil
	case *mysql.ColumnNameExpr:
		return c.take(leafCarrier).expr
	case *mysql.ParenthesesExpr:
		return c.expr(n.Expr)
	case *mysql.UnaryOperationExpr:
		op := c.take(carriers[n.Op])
		if n.Op == opcode.Minus {
			return negate(c.expr(n.V), c.pos(op.source.start))
		}
		return c.operator(op, c.expr(n.V))
	case *mysql.BinaryOperationExpr:
		return c.binary(n)
	case *mysql.IsNullExpr:
		value := c.operandBefore(n.Expr, testCarrier, opcode.NullEQ)
		return c.operator(c.take(testCarrier), value)
	case *mysql.PatternInExpr:
		value := c.operandBefore(n.Expr, "in", opcode.Or)
		return c.operator(c.take("in"), append([]ast.Expr{value}, c.exprs(n.List)...)...)
	case *mysql.BetweenExpr:
		return c.between(n)
	case *mysql.SetCollationExpr:
		value := c.expr(n.Expr)
		return applyPostfix(c.take(postfixCarrier).expr, value)
	case *mysql.FuncCallExpr:
		return c.call(n)
	case *mysql.CaseExpr:
		return c.caseExpr(n)
	case *mysql.RowExpr:
		c.fail(notSupported("a row constructor", c.pos(c.take(leafCarrier).source.start)))
	default:
		c.reject(leafCarrier)
	}
	return nil
}

var carriers = map[opcode.Op]string{
	opcode.Plus: "+", opcode.Minus: "-", opcode.Mul: "*", opcode.Div: "/", opcode.Mod: "%", opcode.Xor: "^",
	opcode.EQ: "=", opcode.NE: "<>", opcode.LT: "<", opcode.LE: "<=", opcode.GT: ">", opcode.GE: ">=",
	opcode.LogicAnd: "and", opcode.LogicOr: "or", opcode.Not: "not",
	opcode.LeftShift: concatCarrier, opcode.And: escapeCarrier, opcode.Or: likeCarrier, opcode.NullEQ: distinctCarrier,
}

var comparisons = []opcode.Op{opcode.EQ, opcode.NE, opcode.LT, opcode.LE, opcode.GT, opcode.GE}

// asBinary returns node if it is one of the given operations, outside parentheses.
func asBinary(node mysql.ExprNode, ops ...opcode.Op) *mysql.BinaryOperationExpr {
	if n, ok := node.(*mysql.BinaryOperationExpr); ok && slices.Contains(ops, n.Op) {
		return n
	}
	return nil
}

// operandBefore converts the left operand of an operator that does not associate with the given ones.
func (c *converter) operandBefore(node mysql.ExprNode, carrier string, peers ...opcode.Op) ast.Expr {
	operand := c.expr(node)
	if asBinary(node, peers...) != nil || asBinary(lowerDistinct(node), peers...) != nil {
		c.reject(carrier)
	}
	return operand
}

// lowerDistinct turns (a <=> b) = c into a <=> (b = c), since IS DISTINCT FROM
// binds looser than a comparison and its carrier does not.
func lowerDistinct(node mysql.ExprNode) mysql.ExprNode {
	if n := asBinary(node, comparisons...); n != nil {
		if distinct := asBinary(n.L, opcode.NullEQ); distinct != nil {
			comparison := &mysql.BinaryOperationExpr{Op: n.Op, L: distinct.R, R: n.R}
			return &mysql.BinaryOperationExpr{Op: opcode.NullEQ, L: distinct.L, R: comparison}
		}
	}
	return node
}

func (c *converter) operator(op piece, args ...ast.Expr) ast.Expr {
	at := ast.At{Pos: c.pos(op.source.start)}
	e := &ast.Operator{At: at, Name: op.name, Args: args}
	if op.negated {
		return &ast.Operator{At: at, Name: "not", Args: []ast.Expr{e}}
	}
	return e
}

// negate makes a sign part of its number, so that the least integer of a type has that type.
func negate(e ast.Expr, pos sqlerr.Pos) ast.Expr {
	if l, ok := e.(*ast.Literal); ok && l.Kind == ast.Number && l.Text[0] != '-' {
		return &ast.Literal{At: ast.At{Pos: pos}, Kind: ast.Number, Text: "-" + l.Text}
	}
	return &ast.Operator{At: ast.At{Pos: pos}, Name: "-", Args: []ast.Expr{e}}
}

func (c *converter) binary(n *mysql.BinaryOperationExpr) ast.Expr {
	carrier := carriers[n.Op]
	var peers []opcode.Op
	switch n.Op {
	case opcode.LogicAnd, opcode.LogicOr:
		return c.chain(n)
	case opcode.And:
		c.expr(n.L)
		c.reject(escapeCarrier)
	case opcode.Or:
		if escaped := asBinary(n.R, opcode.And); escaped != nil {
			value := c.operandBefore(n.L, carrier, n.Op)
			return c.operator(c.take(carrier), value, c.expr(escaped.L), c.expr(escaped.R))
		}
		peers = []opcode.Op{n.Op}
	case opcode.NullEQ:
		peers = []opcode.Op{n.Op}
	case opcode.EQ, opcode.NE, opcode.LT, opcode.LE, opcode.GT, opcode.GE:
		peers = comparisons
	}
	left := c.operandBefore(n.L, carrier, peers...)
	op, right := c.take(carrier), c.expr(n.R)
	if call, ok := right.(*ast.Call); ok && (call.Name == anyName || call.Name == allName) {
		return c.quantified(op, left, call)
	}
	return c.operator(op, left, right)
}

// chain flattens a run of ANDs or of ORs without recursing down it.
func (c *converter) chain(n *mysql.BinaryOperationExpr) ast.Expr {
	var rest []mysql.ExprNode
	first := mysql.ExprNode(n)
	for link := n; link != nil; link = asBinary(first, n.Op) {
		first, rest = link.L, append(rest, link.R)
	}
	slices.Reverse(rest)
	args := []ast.Expr{c.expr(first)}
	return c.operator(c.take(carriers[n.Op]), append(args, c.exprs(rest)...)...)
}

func (c *converter) between(n *mysql.BetweenExpr) ast.Expr {
	value := c.operandBefore(n.Expr, "between", opcode.Or)
	op := c.take("between")
	bound := func(node mysql.ExprNode) ast.Expr {
		if like := asBinary(node, opcode.Or); like != nil {
			c.expr(like.L)
			c.reject(likeCarrier)
		}
		return c.expr(node)
	}
	low := bound(n.Left)
	// MySQL would take the IN or BETWEEN that follows for part of the upper bound.
	switch high := n.Right.(type) {
	case *mysql.PatternInExpr:
		c.expr(high.Expr)
		c.reject("in")
	case *mysql.BetweenExpr:
		c.expr(high.Expr)
		c.reject("between")
	}
	return c.operator(op, value, low, bound(n.Right))
}

func (c *converter) call(n *mysql.FuncCallExpr) ast.Expr {
	opening := c.take(callCarrier)
	args := c.exprs(n.Args)
	switch e := opening.expr.(type) {
	case *ast.Cast:
		e.Value = args[0]
	case *ast.Call:
		e.Args = args
		if opening.filtered {
			e.Args, e.Filter = args[:len(args)-1], args[len(args)-1]
		}
		if opening.ordered {
			c.orderedSet(e, opening.descending)
		}
	}
	return opening.expr
}

// orderedSet turns the fraction and the sort key into the arguments of a plain aggregate.
func (c *converter) orderedSet(call *ast.Call, descending bool) {
	if len(call.Args) != 2 {
		c.fail(sqlerr.New(sqlerr.UndefinedFunction, "%s takes only a fraction before WITHIN GROUP", call.Name).At(call.Pos))
	}
	if slices.Reverse(call.Args); descending {
		call.Args = append(call.Args, &ast.Literal{At: call.At, Kind: ast.Bool, Text: "true"})
	}
}

func (c *converter) caseExpr(n *mysql.CaseExpr) ast.Expr {
	e := &ast.Case{At: ast.At{Pos: c.pos(c.take("case").source.start)}, Operand: c.expr(n.Value)}
	for _, w := range n.WhenClauses {
		e.Branches = append(e.Branches, ast.Branch{When: c.expr(w.Expr), Then: c.expr(w.Result)})
	}
	e.Else = c.expr(n.ElseClause)
	return e
}
