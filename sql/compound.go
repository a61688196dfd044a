package sql

import (
	"cmp"
	"slices"

	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// query reads a SELECT with the WITH before it and the UNIONs after.
func (p *parser) query() *ast.Select {
	with := p.commonTables()
	query := p.unions(p.arm())
	query.With = slices.Concat(with, query.With)
	return query
}

// arm reads an operand of UNION, and reports whether parentheses close it.
func (p *parser) arm() (*ast.Select, bool) {
	switch {
	case p.sees("("):
		return p.subquery(), true
	case p.sees("values"):
		return p.selectAll(p.values()), false
	}
	return p.plainSelect(), false
}

func (p *parser) seesSetOperator() bool {
	return p.sees("union") || p.sees("intersect") || p.sees("except")
}

// unions reads what follows the first arm of a query.
func (p *parser) unions(first *ast.Select, closed bool) *ast.Select {
	if !p.seesSetOperator() {
		if p.refuse(refusedClauses); closed && p.nextClause() != nil {
			return p.selectAll(&ast.From{Pos: first.Pos, Query: first})
		}
		return first
	}
	c := &compound{parser: p, last: first, closed: closed}
	query, isUnion := c.intersections(first), false
	for p.sees("union") || p.sees("except") {
		operator := ast.Union
		if p.sees("except") {
			operator = ast.Except
		}
		all, arm := c.nextArm()
		// A run of UNIONs is one, unless ALL follows one that is not.
		if arm = c.intersections(arm); isUnion && operator == ast.Union && (!all || !query.Distinct) {
			query.From.Union, query.Distinct = append(query.From.Union, arm), !all
		} else {
			query, isUnion = combine(query, operator, all, arm), operator == ast.Union
		}
	}
	whole := p.selectAll(query.From)
	if whole.Distinct = query.Distinct; !c.closed {
		swapEndings(whole, c.last)
	}
	return whole
}

// compound reads the arms of a query with set operators.
type compound struct {
	*parser
	// last is the latest arm, and closed is true if it is in parentheses.
	last   *ast.Select
	closed bool
}

// nextArm reads an operator, whether it says ALL, and the arm after it.
func (c *compound) nextArm() (all bool, arm *ast.Select) {
	if last := c.last; !c.closed && (last.Emit != ast.NoEmit || last.OrderBy != nil || cmp.Or(last.Limit, last.Offset) != nil) {
		c.fail(c.syntaxError(c.token).WithHint("EMIT, ORDER BY and LIMIT come after the last SELECT. For one alone, put it in parentheses."))
	}
	c.advance()
	all = !c.accept("distinct") && c.accept("all")
	c.last, c.closed = c.arm()
	return all, c.last
}

// intersections reads each INTERSECT after an arm, since those bind tightest.
func (c *compound) intersections(query *ast.Select) *ast.Select {
	for c.sees("intersect") {
		all, arm := c.nextArm()
		query = combine(query, ast.Intersect, all, arm)
	}
	return query
}

func combine(first *ast.Select, operator ast.SetOperator, all bool, second *ast.Select) *ast.Select {
	from := &ast.From{Pos: first.Pos, Union: []*ast.Select{first, second}, SetOperator: operator, All: all && operator != ast.Union}
	return &ast.Select{Pos: first.Pos, Distinct: !all && operator == ast.Union, Items: star(first.Pos), From: from}
}

func star(pos sqlerr.Pos) []ast.SelectItem {
	return []ast.SelectItem{{Expr: &ast.Star{At: ast.At{Pos: pos}}}}
}

// swapEndings exchanges the clauses that apply to a whole UNION.
func swapEndings(a, b *ast.Select) {
	a.Emit, a.EmitPos, b.Emit, b.EmitPos = b.Emit, b.EmitPos, a.Emit, a.EmitPos
	a.Trigger, a.Firing, b.Trigger, b.Firing = b.Trigger, b.Firing, a.Trigger, a.Firing
	a.OrderBy, b.OrderBy = b.OrderBy, a.OrderBy
	a.Limit, a.Offset, b.Limit, b.Offset = b.Limit, b.Offset, a.Limit, a.Offset
}

// commonTables reads a WITH clause, if one is next.
func (p *parser) commonTables() (list []ast.CommonTable) {
	if p.sees("with recursive") && !p.sees("with recursive as") {
		p.unsupported("WITH RECURSIVE")
	}
	taken := map[string]bool{}
	for more := p.accept("with"); more; more = p.accept(",") {
		name := p.name()
		if taken[name.Text] {
			p.fail(sqlerr.New(sqlerr.SyntaxError, `WITH query name "%s" specified more than once`, name.Text).At(name.Pos))
		}
		taken[name.Text] = true
		columns := p.optionalColumnList()
		p.expect("as")
		p.accept("materialized", "not materialized")
		list = append(list, ast.CommonTable{Name: name, Columns: columns, Query: p.subquery()})
	}
	return list
}

// nest enters a subquery or a join. The caller leaves it.
func (p *parser) nest() {
	if p.nesting++; p.nesting > MaxNesting {
		p.fail(sqlerr.New(sqlerr.StatementTooComplex, "subqueries and joins are nested more than %d levels deep", MaxNesting).At(p.here()))
	}
}

func (p *parser) subquery() *ast.Select {
	p.nest()
	if p.expect("("); p.err != nil {
		return &ast.Select{}
	}
	query := p.query()
	p.nesting--
	p.expect(")")
	return query
}
