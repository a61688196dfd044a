package sql

import (
	"slices"
	"strconv"
	"strings"

	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/window"
)

func (d *queryDesugarer) from(sqlerr.Pos) {
	d.emit(piece{carrier: leafCarrier, source: d.token})
	from := d.joins(d.input())
	defer func(outer int) { d.nesting = outer }(d.nesting)
	for d.sees(",") {
		d.nest()
		from = &ast.From{Pos: d.pos(d.advance().start), Join: &ast.Join{Left: from}}
		// An unnest reads what is before the comma, so it is joined to that first.
		if right := d.input(); right.Unnest != nil || right.Lateral {
			from.Join.Right = right
			from = d.joins(from)
		} else {
			from = afterComma(from, d.joins(right))
		}
	}
	d.query.From = from
}

// joins reads the inputs that are joined to a first. MySQL has no FULL JOIN, WITHIN
// or AS OF, so only the conditions go through the skeleton.
func (p *parser) joins(from *ast.From) *ast.From {
	defer func(outer int) { p.nesting = outer }(p.nesting)
	for {
		pos, j := p.here(), &ast.Join{Left: from}
		cross := p.accept("cross join")
		switch {
		case cross, p.accept("join", "inner join"):
		case p.accept("left join", "left outer join"):
			j.KeepsLeft = true
		case p.accept("right join", "right outer join"):
			j.KeepsRight = true
		case p.accept("full join", "full outer join"):
			j.KeepsLeft, j.KeepsRight = true, true
		default:
			return from
		}
		p.nest()
		j.Right = p.input()
		if j.Within = p.within(); !cross {
			p.joinCondition(j)
		}
		from = &ast.From{Pos: pos, Join: j}
	}
}

func (p *parser) joinCondition(j *ast.Join) {
	switch {
	case p.accept("on"):
		j.On = p.scalar()
	case p.accept("using"):
		p.list(func() { j.Using = append(j.Using, p.name()) })
	default:
		p.expected("ON or USING")
	}
	if p.sees("within") {
		p.fail(p.syntaxError(p.token).WithHint("WITHIN comes before ON."))
	}
}

func (p *parser) within() *ast.Within {
	if !p.accept("within") {
		return nil
	}
	w := &ast.Within{}
	if p.accept("(") {
		w.Before = p.duration()
		p.expect(",")
		w.After = p.duration()
		p.expect(")")
	} else {
		w.Before = p.duration()
		w.After = w.Before
	}
	if p.accept("grace period") {
		w.Grace = new(p.duration())
	}
	return w
}

// notAliases are the phrases that can follow an input, or are likely slips for those that can.
var notAliases = []string{
	"join", "inner", "left", "right", "full", "cross", "outer", "on", "using", "within", "tumbling (", "hopping (", "session (",
}

func (p *parser) input() *ast.From {
	from := &ast.From{Pos: p.here()}
	if lateral := p.accept("lateral"); lateral && p.sees("(") && opensQuery(p.lexer) {
		from.Lateral = true
	} else if lateral && !p.seesTableFunction() {
		p.fail(notSupported("LATERAL other than before a function or a subquery", from.Pos))
	}
	switch {
	case from.Lateral:
		from.Query = p.subquery()
	case p.seesTableFunction():
		p.callOrCatalog(from)
	case p.accept("table ("):
		p.windowFunction(from)
		p.expect(")")
	case p.sees("( values"):
		p.advance()
		from = p.values()
		p.expect(")")
	case p.sees("(") && !p.sees("( select") && !p.sees("( with"):
		if from = p.parenthesized(); from.Join != nil && p.seesAlias() {
			from = &ast.From{Pos: from.Pos, Query: &ast.Select{Pos: from.Pos, Items: star(from.Pos), From: from}}
		} else if from.Query == nil || from.Alias.Text != "" {
			return from
		}
	case p.token.isName() && p.peek().key == "(":
		p.windowFunction(from)
	default:
		p.relationOrSubquery(from)
	}
	if p.accept("for system_time as of") {
		from.AsOf = p.scalar()
	}
	if !slices.ContainsFunc(notAliases, p.sees) {
		from.Alias = p.alias()
	}
	if from.Alias.Text != "" {
		names := p.optionalColumnList()
		from.Columns = append(names, from.Columns[min(len(names), len(from.Columns)):]...)
	}
	return from
}

// parenthesized reads joins in parentheses, or a query that itself starts with one.
func (p *parser) parenthesized() *ast.From {
	if p.nest(); !p.accept("(") {
		return &ast.From{}
	}
	from := p.joins(p.input())
	if from.Query != nil && from.Function == nil && from.Alias.Text == "" {
		from.Query = p.unions(from.Query, true)
	}
	p.nesting--
	p.expect(")")
	return from
}

// values reads a list of rows as the unnesting of one array for each column.
func (p *parser) values() *ast.From {
	from := &ast.From{Pos: p.here(), Unnest: &ast.Unnest{}}
	p.expect("values")
	rows := p.rows()
	if p.err != nil {
		return from
	}
	for i := range rows[0] {
		column := &ast.Array{At: ast.At{Pos: rows[0][i].Position()}}
		for _, row := range rows {
			if len(row) != len(rows[0]) {
				p.fail(sqlerr.New(sqlerr.SyntaxError, "VALUES lists must all be the same length").At(row[0].Position()))
				return from
			}
			column.Elements = append(column.Elements, row[i])
		}
		from.Unnest.Arrays = append(from.Unnest.Arrays, column)
		from.Columns = append(from.Columns, ast.Name{Text: foldCase("column"+strconv.Itoa(i+1), p.options.UpperCase), Pos: from.Pos})
	}
	return from
}

func (p *parser) relationOrSubquery(from *ast.From) {
	if p.sees("(") {
		from.Query = p.subquery()
		return
	}
	from.Relation = p.relationName()
	p.noteRead(from.Relation)
}

// windowFunctions gives each function's parameters in order. Only an offset may be left out.
var windowFunctions = map[string]struct {
	kind   window.Kind
	params []string
}{
	"tumble":   {window.Tumbling, []string{"data", "timecol", "size", "offset"}},
	"hop":      {window.Hopping, []string{"data", "timecol", "slide", "size", "offset"}},
	"cumulate": {window.Cumulating, []string{"data", "timecol", "step", "size", "offset"}},
	"session":  {window.Session, []string{"data", "timecol", "gap"}},
}

func (p *parser) windowFunction(from *ast.From) {
	name := p.token.key
	signature, known := windowFunctions[name]
	if !known {
		p.fail(notSupported("this table function", p.here()).WithHint("TABLE(…) goes around TUMBLE, HOP, CUMULATE or SESSION."))
		return
	}
	from.Function = &ast.WindowFunction{Window: ast.Window{Pos: p.here(), Kind: signature.kind}}
	p.advance()
	misuse := func(pos sqlerr.Pos, problem string) {
		usage := strings.Replace(strings.Join(signature.params[2:], ", "), ", offset", " [, offset]", 1)
		p.fail(sqlerr.New(sqlerr.SyntaxError, "%s %s", strings.ToUpper(name), problem).At(pos).
			WithHint("Write %s(TABLE stream, DESCRIPTOR(column), %s), with lengths such as INTERVAL '1' MINUTE.", strings.ToUpper(name), usage))
	}
	missing := slices.Clone(signature.params)
	p.list(func() {
		i, pos := 0, p.here()
		if p.token.isName() && p.peek().key == "=>" {
			i = slices.Index(missing, foldCase(p.advance().text, false))
			p.advance()
		}
		if i < 0 || len(missing) == 0 {
			misuse(pos, "has no such argument, or has it already")
			return
		}
		p.windowArgument(missing[i], from)
		missing = slices.Delete(missing, i, i+1)
	})
	if len(missing) > 0 && missing[0] != "offset" {
		misuse(from.Function.Window.Pos, "lacks its argument "+strings.ToUpper(missing[0]))
	}
}

func (p *parser) windowArgument(param string, from *ast.From) {
	switch f := from.Function; param {
	case "data":
		if !p.sees("(") {
			p.expect("table")
		}
		p.relationOrSubquery(from)
		if f.Window.Kind == window.Session && p.accept("partition by") {
			f.PartitionBy = p.partitionColumns()
		}
	case "timecol":
		p.expect("descriptor (")
		if f.Time.Pos = p.here(); !p.accept("proctime ( )") {
			f.Time = p.name()
		}
		p.expect(")")
	case "slide", "step":
		f.Window.Advance = new(p.duration())
	case "offset":
		f.Window.Offset = new(p.signedDuration())
	default:
		f.Window.Size = p.duration()
	}
}

// partitionColumns reads a list that, without parentheses, ends where the next argument starts.
func (p *parser) partitionColumns() []ast.Name {
	if p.sees("(") {
		return p.optionalColumnList()
	}
	columns := []ast.Name{p.name()}
	for p.sees(",") {
		ahead := p.lexer
		ahead.next()
		if after := ahead.next().key; after == "(" || after == "=>" {
			break
		}
		p.advance()
		columns = append(columns, p.name())
	}
	return columns
}
