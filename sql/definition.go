package sql

import (
	"strings"

	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// streamOrTable reads either word and reports whether it was TABLE.
func (p *parser) streamOrTable(verb string) bool {
	if !p.sees("stream") && !p.sees("table") {
		if otherObjects[p.token.key] {
			p.fail(notSupported(verb+" "+strings.ToUpper(p.token.key), p.here()).WithHint("The objects here are STREAM and TABLE."))
		}
		p.expected("STREAM or TABLE")
	}
	return p.advance().key == "table"
}

var otherObjects = wordSet(`connector database function index materialized role schema sink source
	temp temporary type user view`)

func (p *parser) create() ast.Statement {
	table := p.streamOrTable("CREATE")
	ifNotExists := p.accept("if not exists")
	name := p.relationName()
	if !p.sees("(") {
		with := p.properties()
		if !p.accept("as") {
			p.expected("a list of columns, or AS SELECT")
		}
		return &ast.CreateAs{Table: table, Name: name, IfNotExists: ifNotExists, With: with, Query: p.query()}
	}
	if table {
		p.fail(notSupported("CREATE TABLE with a list of columns", p.here()).
			WithHint("Declare the input with CREATE STREAM, and aggregate it with CREATE TABLE … AS SELECT."))
	}
	s := &ast.CreateStream{Name: name, IfNotExists: ifNotExists}
	p.list(func() {
		switch {
		case !p.sees("watermark for"):
			s.Columns = append(s.Columns, p.columnDef())
		case s.Watermark == nil:
			s.Watermark = p.watermark()
		default:
			p.fail(sqlerr.New(sqlerr.InvalidDefinition, "a stream has only one WATERMARK").At(p.here()))
		}
	})
	s.With = p.properties()
	return s
}

var refusedColumnOptions = []refusal{
	{"primary key", "PRIMARY KEY on a stream (write KEY)"},
	{"not null", "NOT NULL"},
	{"default", "DEFAULT"},
	{"header", "a HEADER column"},
	{"headers", "a HEADERS column"},
	{"metadata", "a METADATA column"},
}

func (p *parser) columnDef() ast.ColumnDef {
	if p.sees("primary key") {
		p.refuse(refusedColumnOptions)
	}
	column := ast.ColumnDef{Name: p.name()}
	if column.ProcessingTime = p.accept("as proctime ( )"); column.ProcessingTime {
		return column
	}
	if p.sees("as") {
		p.unsupported("a computed column other than PROCTIME()")
	}
	column.Type = p.typeName()
	column.Key = p.accept("key")
	p.refuse(refusedColumnOptions)
	return column
}

func (p *parser) watermark() *ast.Watermark {
	p.expect("watermark for")
	w := &ast.Watermark{Column: p.name()}
	p.expect("as")
	base := p.name()
	if p.accept("-") {
		w.Delay = p.duration()
	}
	if base.Text != w.Column.Text || !p.sees(",") && !p.sees(")") && p.token.kind != endToken {
		p.fail(sqlerr.New(sqlerr.InvalidDefinition, "a watermark must be its own column, less an optional delay").At(base.Pos).
			WithHint("Write WATERMARK FOR %[1]s AS %[1]s - INTERVAL '5' SECOND.", QuoteIdentifier(w.Column.Text)))
	}
	return w
}

func (p *parser) properties() (list []ast.Property) {
	if !p.accept("with") {
		return nil
	}
	p.list(func() {
		if !p.token.isName() && p.token.kind != stringToken {
			p.expected("a property's name")
		}
		property := ast.Property{Name: ast.Name{Text: p.token.text, Pos: p.here()}}
		p.advance()
		// What follows may be a secret, so the error does not quote it.
		if !p.accept("=") {
			p.fail(sqlerr.New(sqlerr.SyntaxError, `syntax error: "=" must follow a property's name`).At(p.here()))
		}
		property.ValuePos, property.Value = p.here(), p.optionValue()
		list = append(list, property)
	})
	return list
}

func (p *parser) drop() ast.Statement {
	if p.accept("backup") {
		p.expect("schedule")
		return &ast.DropBackupSchedule{}
	}
	s := &ast.Drop{Table: p.streamOrTable("DROP"), IfExists: p.accept("if exists"), Name: p.relationName()}
	p.refuse([]refusal{{"cascade", "DROP … CASCADE"}, {"delete topic", "DROP … DELETE TOPIC"}})
	return s
}
