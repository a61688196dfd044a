package sql

import (
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// clause desugars one clause of a query from just after its phrase. What the
// MySQL grammar lacks goes straight into the tree instead of the skeleton.
type clause struct {
	phrase string
	// Clauses come in order of rank. One whose rank is a range may come anywhere in it.
	earliest, latest int
	// carried is true if the phrase is part of the skeleton.
	carried bool
	body    func(*queryDesugarer, sqlerr.Pos)
}

func clauses() []clause {
	return []clause{
		{"from", 1, 1, true, (*queryDesugarer).from},
		{"window", 2, 2, false, (*queryDesugarer).window},
		{"where", 2, 2, true, (*queryDesugarer).condition},
		{"group by", 3, 3, true, (*queryDesugarer).groupBy},
		{"partition by", 3, 3, false, (*queryDesugarer).partitionBy},
		{"having", 4, 4, true, (*queryDesugarer).condition},
		{"emit", 5, 6, false, (*queryDesugarer).emitMode},
		{"order by", 5, 5, true, (*queryDesugarer).orderBy},
		{"limit", 6, 6, false, (*queryDesugarer).limit},
		{"offset", 6, 6, false, (*queryDesugarer).offset},
	}
}

var refusedClauses = []refusal{
	{"natural", "NATURAL JOIN (write USING)"},
	{"into", "SELECT INTO"}, {"match_recognize", "MATCH_RECOGNIZE"}, {"qualify", "QUALIFY (filter a subquery)"},
	{"fetch first", "FETCH FIRST (write LIMIT)"}, {"fetch next", "FETCH NEXT (write LIMIT)"},
	{"for update", "FOR UPDATE"},
}

// queryDesugarer also fills in the parts of the tree that bypass the skeleton.
type queryDesugarer struct {
	desugarer
	query *ast.Select
}

// emitRank is that of the first clause which can follow a UNION.
const emitRank = 5

func (p *parser) plainSelect() *ast.Select {
	p.refuse(refusedStatements)
	d := &queryDesugarer{desugarer{parser: p}, &ast.Select{Pos: p.here()}}
	inExists := p.existsAt > 0 && p.existsAt == p.token.start
	if !d.pass("select") {
		p.expected("SELECT")
	}
	if inExists && p.sees("from") {
		d.emit(piece{carrier: leafCarrier, source: p.token, expr: &ast.Literal{At: ast.At{Pos: p.here()}, Kind: ast.Null}})
	} else {
		d.selectList()
	}
	return d.finish(0)
}

// selectAll makes a SELECT * whose other clauses, if they are next, are those that can follow a UNION.
func (p *parser) selectAll(from *ast.From) *ast.Select {
	d := &queryDesugarer{desugarer{parser: p}, &ast.Select{Pos: from.Pos, From: from}}
	d.emit(piece{carrier: "select", source: p.token})
	d.emit(piece{carrier: leafCarrier, source: p.token, expr: &ast.Star{At: ast.At{Pos: from.Pos}}})
	return d.finish(emitRank)
}

// finish reads the clauses from a rank on.
func (d *queryDesugarer) finish(rank int) *ast.Select {
	if d.laterClauses(rank); d.err == nil {
		d.convert(d.query)
	}
	return d.query
}

func (d *queryDesugarer) selectList() {
	if d.accept("distinct on (") {
		d.query.DistinctOn = d.embeddedList()
		d.expect(")")
	} else {
		d.query.Distinct = !d.accept("all") && d.accept("distinct")
	}
	for more := true; more; more = d.pass(",") {
		d.expression()
		d.query.Items = append(d.query.Items, ast.SelectItem{Alias: d.alias()})
	}
}

func (p *parser) alias() ast.Name {
	if p.accept("as") {
		return p.label()
	}
	p.refuse(refusedClauses)
	if !p.token.isName() || reserved[p.token.key] || p.nextClause() != nil || p.seesSetOperator() {
		return ast.Name{}
	}
	return p.label()
}

func (p *parser) nextClause() *clause {
	for _, c := range clauses() {
		if p.sees(c.phrase) {
			return &c
		}
	}
	return nil
}

func (d *queryDesugarer) laterClauses(rank int) {
	var seen []string
	for d.err == nil {
		d.refuse(refusedClauses)
		c, source := d.nextClause(), d.token
		if c == nil {
			d.checkEnd()
			return
		}
		if c.latest < rank || slices.Contains(seen, c.phrase) {
			d.fail(d.syntaxError(source).
				WithHint("Each clause comes once, in this order: FROM, WINDOW, WHERE, GROUP BY or PARTITION BY, HAVING, EMIT, ORDER BY, LIMIT."))
		}
		rank, seen = max(rank, c.earliest), append(seen, c.phrase)
		if d.accept(c.phrase); c.carried {
			d.emit(piece{carrier: c.phrase, source: source})
		}
		c.body(d, d.pos(source.start))
	}
}

// checkEnd explains the likely slips that leave a token after the last clause.
func (d *queryDesugarer) checkEnd() {
	switch {
	case d.accept("group", "order"):
		d.expected("BY")
	case d.sees("select"):
		d.fail(d.syntaxError(d.token).WithHint("Is a semicolon missing before this?"))
	case d.sees("tumbling"), d.sees("hopping"), d.sees("session"):
		d.fail(d.syntaxError(d.token).WithHint("Write WINDOW %s (…) after FROM.", strings.ToUpper(d.token.key)))
	}
}

func (d *queryDesugarer) condition(sqlerr.Pos) { d.expression() }

func (d *queryDesugarer) groupBy(sqlerr.Pos) {
	d.keyList(func() {
		for more := true; more; more = d.pass(",") {
			d.expression()
		}
	})
}

// keyList has read parse the keys of GROUP BY or PARTITION BY, which may be in parentheses together.
func (p *parser) keyList(read func()) {
	enclosed := false
	for ahead, depth := p.lexer, 1; p.sees("(") && !p.sees("( select") && !p.sees("( with") && depth > 0 && !enclosed; {
		switch t := ahead.next(); {
		case t.key == "(" || t.key == "[":
			depth++
		case t.key == ")" || t.key == "]" || t.kind == endToken:
			depth--
		case t.key == "," && depth == 1:
			enclosed = p.accept("(")
		}
	}
	if read(); enclosed {
		p.expect(")")
	}
}

func (d *queryDesugarer) orderBy(sqlerr.Pos) {
	for more := true; more; more = d.pass(",") {
		d.expression()
		d.query.OrderBy = append(d.query.OrderBy, d.direction(nil))
	}
}

// direction reads what follows a key of ORDER BY.
func (p *parser) direction(key ast.Expr) ast.OrderItem {
	descending := !p.accept("asc") && p.accept("desc")
	return ast.OrderItem{Expr: key, Descending: descending, NullsFirst: p.accept("nulls first") || !p.accept("nulls last") && descending}
}

func (d *queryDesugarer) partitionBy(sqlerr.Pos) {
	d.keyList(func() { d.query.PartitionBy = d.embeddedList() })
}

func (d *queryDesugarer) limit(sqlerr.Pos) {
	if !d.accept("all") {
		d.query.Limit = d.scalar()
	}
	if d.sees(",") {
		d.fail(d.syntaxError(d.token).WithHint("Use separate LIMIT and OFFSET clauses."))
	}
}

func (d *queryDesugarer) offset(sqlerr.Pos) {
	d.query.Offset = d.scalar()
	d.accept("rows", "row")
}
