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

// unions reads what follows the first arm of a query.
func (p *parser) unions(first *ast.Select, closed bool) *ast.Select {
	if !p.sees("union") {
		if p.refuse(refusedClauses); closed && p.nextClause() != nil {
			return p.selectAll(&ast.From{Pos: first.Pos, Query: first})
		}
		return first
	}
	from, last, distinct := &ast.From{Pos: first.Pos, Union: []*ast.Select{first}}, first, false
	for p.sees("union") {
		if !closed && (last.Emit != ast.NoEmit || last.OrderBy != nil || cmp.Or(last.Limit, last.Offset) != nil) {
			p.fail(p.syntaxError(p.token).WithHint("EMIT, ORDER BY and LIMIT come after the last SELECT. For one alone, put it in parentheses."))
		}
		p.advance()
		all := !p.accept("distinct") && p.accept("all")
		if distinct && all {
			from = &ast.From{Pos: first.Pos, Union: []*ast.Select{{Pos: first.Pos, Distinct: true, Items: star(first.Pos), From: from}}}
		}
		last, closed = p.arm()
		from.Union, distinct = append(from.Union, last), !all
	}
	whole := p.selectAll(from)
	if whole.Distinct = distinct; !closed {
		swapEndings(whole, last)
	}
	return whole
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
