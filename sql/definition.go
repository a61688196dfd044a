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
			p.fail(notSupported(verb+" "+strings.ToUpper(p.token.key), p.here()).WithHint("The objects here are STREAM, TABLE, VIEW and TYPE."))
		}
		p.expected("STREAM, TABLE, VIEW or TYPE")
	}
	return p.advance().key == "table"
}

var otherObjects = wordSet(`connector database function index materialized role schema sink source
	temp temporary user`)

func (p *parser) create() ast.Statement {
	switch {
	case p.accept("view"):
		return p.createView(false)
	case p.accept("or replace view"):
		return p.createView(true)
	case p.sees("materialized view"):
		p.fail(notSupported("CREATE MATERIALIZED VIEW", p.here()).WithHint("CREATE TABLE … AS SELECT keeps a query's result up to date."))
	case p.sees("or replace") && !p.sees("or replace or"):
		pos := p.here()
		p.accept("or replace")
		return p.replacing(pos, p.create())
	case p.accept("type"):
		return p.createType()
	}
	pos := p.here()
	source := (p.sees("source stream") || p.sees("source table")) && p.accept("source")
	switch s := p.createRelation().(type) {
	case *ast.CreateStream:
		s.Source = source
		return s
	case *ast.CreateTable:
		s.Source = source
		return s
	default:
		if source {
			p.fail(sqlerr.New(sqlerr.InvalidDefinition, "a query cannot write to a SOURCE, which is read-only").At(pos).WithHint("Leave SOURCE out."))
		}
		return s
	}
}

func (p *parser) createRelation() ast.Statement {
	if p.sees("source connector") || p.sees("sink connector") {
		p.fail(notSupported("CREATE "+strings.ToUpper(p.token.key)+" CONNECTOR", p.here()).
			WithHint("Run the connector in Kafka Connect, and declare its topic as a stream or table."))
	}
	table := p.streamOrTable("CREATE")
	ifNotExists := p.accept("if not exists")
	name := p.relationName()
	if !p.sees("(") {
		with := p.properties()
		switch {
		case p.accept("as"):
		case with != nil && !p.sees("select") && table:
			return &ast.CreateTable{Name: name, IfNotExists: ifNotExists, With: with}
		case with != nil && !p.sees("select"):
			return &ast.CreateStream{Name: name, IfNotExists: ifNotExists, With: with}
		default:
			p.expected("a list of columns, or AS SELECT")
		}
		return &ast.CreateAs{Table: table, Name: name, IfNotExists: ifNotExists, With: with, Query: p.query()}
	}
	e := &elements{parser: p, table: table}
	p.list(e.element)
	e.checkNotNull()
	if table {
		return &ast.CreateTable{Name: name, IfNotExists: ifNotExists, Columns: e.columns, PrimaryKey: e.key, Watermark: e.time, With: p.properties()}
	}
	return &ast.CreateStream{Name: name, IfNotExists: ifNotExists, Columns: e.columns, Watermark: e.time, With: p.properties()}
}

func (p *parser) createView(replace bool) ast.Statement {
	s := &ast.CreateView{Replace: replace, IfNotExists: !replace && p.accept("if not exists"), Name: p.relationName()}
	if p.sees("(") {
		p.unsupported("a list of columns in CREATE VIEW (name them with AS)")
	}
	p.expect("as")
	start := p.token.start
	s.Query = p.query()
	s.Text = p.variables.Substitute(strings.TrimSpace(p.text[start:p.token.start]))
	return s
}

func (p *parser) createType() ast.Statement {
	s := &ast.CreateType{IfNotExists: p.accept("if not exists")}
	if _, scalar := typeKinds[p.token.key]; scalar || nestedTypes[p.token.key] || refusedTypes[p.token.key] {
		p.fail(sqlerr.New(sqlerr.InvalidDefinition, "%s is the name of a built-in type", strings.ToUpper(p.token.key)).At(p.here()))
	}
	s.Name = p.name()
	p.expect("as")
	s.Type = p.typeName()
	return s
}

// elements collects the list that declares a stream or a table.
type elements struct {
	*parser
	table   bool
	columns []ast.ColumnDef
	time    *ast.Watermark
	key     []ast.Name
	// constrained is true once the key has been given apart from its columns.
	constrained bool
	// notNull holds the columns that say NOT NULL, each with the place of those words.
	notNull []ast.Name
}

func (e *elements) element() {
	switch {
	case e.sees("watermark for"):
		if e.time != nil {
			e.fail(sqlerr.New(sqlerr.InvalidDefinition, "there can be only one WATERMARK").At(e.here()))
		}
		e.time = e.watermark()
	case e.primaryKey(e.key != nil):
		e.list(func() { e.key = append(e.key, e.name()) })
		e.accept("not enforced")
		e.constrained = true
	default:
		e.columns = append(e.columns, e.column())
	}
}

// primaryKey moves past PRIMARY KEY, if it is next.
func (e *elements) primaryKey(again bool) bool {
	switch {
	case !e.sees("primary key"):
	case !e.table:
		e.unsupported("PRIMARY KEY on a stream (write KEY)")
	case again:
		e.fail(sqlerr.New(sqlerr.InvalidDefinition, "a table has only one PRIMARY KEY").At(e.here()))
	}
	return e.accept("primary key")
}

var refusedColumnOptions = []refusal{
	{"default", "DEFAULT"},
	{"metadata", "a METADATA column (select ROWTIME, ROWPARTITION or ROWOFFSET)"},
}

func (e *elements) column() ast.ColumnDef {
	column := ast.ColumnDef{Name: e.name()}
	if column.ProcessingTime = e.accept("as proctime ( )"); column.ProcessingTime {
		return column
	}
	if e.sees("as") {
		e.fail(notSupported("a computed column other than PROCTIME()", e.here()).
			WithHint("Compute it in a view. A TIMESTAMP column reads epoch numbers as it is, in milliseconds or by EPOCH_UNIT."))
	}
	column.Type = e.typeName()
	e.acceptNotNull(column.Name)
	switch {
	case e.primaryKey(e.constrained):
		e.key = append(e.key, column.Name)
		e.accept("not enforced")
	case e.sees("key") && e.table:
		e.unsupported("KEY on a table (write PRIMARY KEY)")
	case e.accept("key"):
		column.Key = true
	case e.accept("headers"):
		column.Headers = true
	case e.accept("header ("):
		if e.token.text == "" {
			e.expected("a header's name")
		}
		column.Headers, column.HeaderName = true, e.stringValue()
		e.expect(")")
	}
	e.acceptNotNull(column.Name)
	e.refuse(refusedColumnOptions)
	return column
}

func (e *elements) acceptNotNull(column ast.Name) {
	if column.Pos = e.here(); e.accept("not null") {
		e.notNull = append(e.notNull, column)
	}
}

// checkNotNull allows NOT NULL only where the primary key says as much.
func (e *elements) checkNotNull() {
	keyed := map[string]bool{}
	for _, name := range e.key {
		keyed[name.Text] = true
	}
	for _, column := range e.notNull {
		if !keyed[column.Text] {
			e.fail(notSupported("NOT NULL outside a primary key", column.Pos).WithHint("Leave it out, and filter with IS NOT NULL."))
			return
		}
	}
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
	var s ast.Statement
	switch {
	case p.accept("view"):
		s = &ast.DropView{IfExists: p.accept("if exists"), Name: p.relationName()}
	case p.accept("connection"):
		s = &ast.DropConnection{IfExists: p.accept("if exists"), Name: p.name()}
	case p.accept("type"):
		s = &ast.DropType{IfExists: p.accept("if exists"), Name: p.name()}
	default:
		s = &ast.Drop{Table: p.streamOrTable("DROP"), IfExists: p.accept("if exists"), Name: p.relationName(), DeleteTopic: p.accept("delete topic")}
	}
	p.refuse([]refusal{{"cascade", "DROP … CASCADE"}})
	return s
}
