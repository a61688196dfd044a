package sql

import (
	"strings"

	"github.com/chronos-sql/chronos/sql/ast"
)

func (p *parser) prepare() ast.Statement {
	s := &ast.Prepare{Name: p.name()}
	if p.sees("(") {
		p.list(func() { s.Types = append(s.Types, p.typeName()) })
	}
	p.expect("as")
	first := p.token
	switch {
	case p.accept("insert"):
		s.Statement = p.insert()
	case p.accept("update"):
		s.Statement = p.update()
	case p.accept("delete"):
		s.Statement = p.delete()
	default:
		s.Statement = p.query()
	}
	if _, persistent := s.Statement.(*ast.InsertQuery); persistent {
		p.fail(notSupported("preparing INSERT … SELECT", p.pos(first.start)))
	}
	return s
}

func (p *parser) execute() ast.Statement {
	s := &ast.Execute{Name: p.name()}
	if values := (&desugarer{parser: p}); p.sees("(") {
		p.list(func() { s.Args = append(s.Args, values.value()) })
	}
	return s
}

func (p *parser) deallocate() ast.Statement {
	p.accept("prepare")
	return &ast.Deallocate{Name: p.nameOrAll()}
}

func (p *parser) discard() ast.Statement {
	what := p.token.key
	switch {
	case p.accept("plans", "sequences"):
		return &ast.Forget{Tag: "DISCARD " + strings.ToUpper(what)}
	case p.accept("temp", "temporary"):
		return &ast.Forget{Tag: "DISCARD TEMP"}
	}
	p.expect("all")
	return &ast.DiscardAll{}
}

func (p *parser) unlisten() ast.Statement {
	if !p.accept("*") {
		p.name()
	}
	return &ast.Forget{Tag: "UNLISTEN"}
}
