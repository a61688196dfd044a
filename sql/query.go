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
		{"having", 4, 4, true, (*queryDesugarer).condition},
		{"emit", 5, 6, false, (*queryDesugarer).emitMode},
		{"order by", 5, 5, true, (*queryDesugarer).orderBy},
		{"limit", 6, 6, false, (*queryDesugarer).limit},
		{"offset", 6, 6, false, (*queryDesugarer).offset},
	}
}

var refusedClauses = []refusal{
	{"join", "JOIN"}, {"inner", "JOIN"}, {"left", "JOIN"}, {"right", "JOIN"}, {"full", "JOIN"},
	{"cross", "JOIN"}, {"natural", "JOIN"},
	{"union", "UNION"}, {"intersect", "INTERSECT"}, {"except", "EXCEPT"},
	{"partition by", "PARTITION BY"}, {"into", "SELECT INTO"}, {"match_recognize", "MATCH_RECOGNIZE"},
	{"fetch first", "FETCH FIRST (write LIMIT)"}, {"fetch next", "FETCH NEXT (write LIMIT)"},
	{"for update", "FOR UPDATE"}, {"for system_time", "FOR SYSTEM_TIME"},
}

// queryDesugarer also fills in the parts of the tree that bypass the skeleton.
type queryDesugarer struct {
	desugarer
	query *ast.Select
}

func (p *parser) query() *ast.Select {
	parentheses := 0
	for p.accept("(") {
		parentheses++
	}
	with := p.commonTables()
	p.refuse(refusedStatements)
	d := &queryDesugarer{desugarer{parser: p}, &ast.Select{Pos: p.here(), With: with}}
	if !d.pass("select") {
		p.expected("SELECT")
	}
	d.selectList()
	d.laterClauses()
	if p.err == nil {
		d.convert(d.query)
	}
	for ; parentheses > 0 && p.err == nil; parentheses-- {
		p.expect(")")
		p.refuse(refusedClauses)
	}
	return d.query
}

func (d *queryDesugarer) selectList() {
	if d.sees("distinct on (") {
		d.unsupported("DISTINCT ON")
	}
	d.query.Distinct = !d.accept("all") && d.accept("distinct")
	for more := true; more; more = d.pass(",") {
		d.expression()
		d.query.Items = append(d.query.Items, ast.SelectItem{Alias: d.alias()})
	}
}

func (d *queryDesugarer) alias() ast.Name {
	if d.accept("as") {
		return d.label()
	}
	d.refuse(refusedClauses)
	if !d.token.isName() || reserved[d.token.key] || d.nextClause() != nil {
		return ast.Name{}
	}
	return d.label()
}

func (d *queryDesugarer) nextClause() *clause {
	for _, c := range clauses() {
		if d.sees(c.phrase) {
			return &c
		}
	}
	return nil
}

func (d *queryDesugarer) laterClauses() {
	var seen []string
	for rank := 0; d.err == nil; {
		d.refuse(refusedClauses)
		c, source := d.nextClause(), d.token
		if c == nil {
			d.checkEnd()
			return
		}
		if c.latest < rank || slices.Contains(seen, c.phrase) {
			d.fail(d.syntaxError(source).
				WithHint("Each clause comes once, in this order: FROM, WINDOW, WHERE, GROUP BY, HAVING, EMIT, ORDER BY, LIMIT."))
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
	for more := true; more; more = d.pass(",") {
		d.expression()
	}
}

func (d *queryDesugarer) orderBy(sqlerr.Pos) {
	for more := true; more; more = d.pass(",") {
		d.expression()
		descending := !d.accept("asc") && d.accept("desc")
		nullsFirst := d.accept("nulls first") || !d.accept("nulls last") && descending
		d.query.OrderBy = append(d.query.OrderBy, ast.OrderItem{Descending: descending, NullsFirst: nullsFirst})
	}
}

func (d *queryDesugarer) limit(sqlerr.Pos) {
	if !d.accept("all") {
		d.query.Limit = (&desugarer{parser: d.parser}).value()
	}
	if d.sees(",") {
		d.fail(d.syntaxError(d.token).WithHint("Use separate LIMIT and OFFSET clauses."))
	}
}

func (d *queryDesugarer) offset(sqlerr.Pos) {
	d.query.Offset = (&desugarer{parser: d.parser}).value()
	d.accept("rows", "row")
}
