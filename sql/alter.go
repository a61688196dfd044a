package sql

import (
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// replacing marks the definition that followed OR REPLACE, which was at pos.
func (p *parser) replacing(pos sqlerr.Pos, s ast.Statement) ast.Statement {
	var ifNotExists bool
	switch tree := s.(type) {
	case *ast.CreateAs:
		tree.Replace, ifNotExists = true, tree.IfNotExists
	case *ast.CreateStream:
		tree.Replace, ifNotExists = true, tree.IfNotExists
	case *ast.CreateTable:
		tree.Replace, ifNotExists = true, tree.IfNotExists
	default:
		p.fail(notSupported("CREATE OR REPLACE of anything but a stream, a table or a view", pos))
	}
	if ifNotExists {
		p.fail(sqlerr.New(sqlerr.SyntaxError, "OR REPLACE and IF NOT EXISTS cannot be given together").At(pos))
	}
	return s
}

// alterRelation reads what follows ALTER STREAM or ALTER TABLE.
func (p *parser) alterRelation(table bool) ast.Statement {
	s := &ast.AddColumns{Table: table, IfExists: p.accept("if exists")}
	if s.Name = p.relationName(); !table && !s.IfExists && p.sees("advance") {
		return p.advanceWatermark(s.Name)
	}
	for more := true; more; more = p.accept(",") {
		p.refuse(refusedAlterations)
		// ksqlDB and PostgreSQL repeat the word, and Flink has a list in parentheses.
		if !p.accept("add") && len(s.Columns) == 0 {
			p.expected("ADD COLUMN, or for a stream ADVANCE WATERMARK")
		}
		if p.sees("columns (") {
			p.advance()
		}
		if p.accept("column"); p.sees("(") {
			p.list(func() { p.addedColumn(s) })
		} else {
			p.addedColumn(s)
		}
	}
	return s
}

var refusedAlterations = []refusal{
	{"drop", "ALTER … DROP"},
	{"rename", "ALTER … RENAME"},
	{"alter", "ALTER … ALTER COLUMN"},
	{"modify", "ALTER … MODIFY"},
	{"set", "ALTER … SET (write CREATE OR REPLACE)"},
	{"add constraint", "ADD CONSTRAINT"},
	{"add primary key", "ADD PRIMARY KEY"},
	{"add watermark for", "ADD WATERMARK (write CREATE OR REPLACE)"},
}

func (p *parser) addedColumn(s *ast.AddColumns) {
	e := &elements{parser: p, table: s.Table}
	added := ast.AddedColumn{IfNotExists: p.accept("if not exists")}
	if added.ColumnDef = e.column(); added.Key || e.key != nil {
		p.fail(notSupported("adding a column to the key", added.Name.Pos))
	}
	e.checkNotNull()
	s.Columns = append(s.Columns, added)
}
