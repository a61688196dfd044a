package sql

import (
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/window"
)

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
		if taken[name.Text] = true; p.sees("(") {
			p.unsupported("a list of columns in WITH (name them with AS)")
		}
		p.expect("as")
		p.accept("materialized", "not materialized")
		list = append(list, ast.CommonTable{Name: name, Query: p.subquery()})
	}
	return list
}

func (p *parser) subquery() *ast.Select {
	if p.nesting == MaxNesting {
		p.fail(sqlerr.New(sqlerr.StatementTooComplex, "subqueries are nested more than %d levels deep", MaxNesting).At(p.here()))
	}
	if p.expect("("); p.err != nil {
		return nil
	}
	p.nesting++
	query := p.query()
	p.nesting--
	p.expect(")")
	return query
}

func (d *queryDesugarer) from(sqlerr.Pos) {
	d.refuse([]refusal{{"lateral", "LATERAL"}})
	d.emit(piece{carrier: leafCarrier, source: d.token})
	from := &ast.From{}
	switch {
	case d.accept("table ("):
		d.windowFunction(from)
		d.expect(")")
	case d.token.isName() && d.peek().key == "(":
		d.windowFunction(from)
	default:
		d.relationOrSubquery(from)
	}
	if !d.sees("tumbling (") && !d.sees("hopping (") && !d.sees("session (") {
		from.Alias = d.alias()
	}
	if d.sees(",") {
		d.unsupported("JOIN")
	}
	d.query.From = from
}

func (p *parser) relationOrSubquery(from *ast.From) {
	if p.sees("(") {
		from.Query = p.subquery()
	} else {
		from.Relation = p.relationName()
	}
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
		p.fail(notSupported("this table function", p.here()).WithHint("The table functions are TUMBLE, HOP, CUMULATE and SESSION."))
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
		advance := p.duration()
		f.Window.Advance = &advance
	case "offset":
		offset := p.signedDuration()
		f.Window.Offset = &offset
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
