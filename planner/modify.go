package planner

import (
	"slices"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// Update returns the table to change, and a pull query that gives the whole of each new row.
func (p *Planner) Update(s *ast.Update) (*plan.Relation, *Query, error) {
	r, q, err := p.rowsToModify("UPDATE", s.Target, s.Alias, s.Where)
	if err != nil {
		return nil, nil, err
	}
	assigned := make([]bool, len(r.Columns))
	for _, set := range s.Set {
		i := slices.Index(columnNames(r), set.Column.Text)
		switch {
		case i < 0:
			return nil, nil, undefinedColumn(set.Column, r)
		case assigned[i]:
			return nil, nil, duplicateColumn(set.Column)
		case slices.Contains(r.Key, i):
			return nil, nil, notSupported(set.Column.Pos, "changing a column of the primary key").WithHint("DELETE the row and INSERT a new one.")
		}
		value, err := q.perRow("UPDATE").bind(set.Value)
		if err != nil {
			return nil, nil, err
		}
		assigned[i] = true
		if q.outputs[i].expr, err = p.assign(value, r.Columns[i].Type); err != nil {
			return nil, nil, at(inColumn(err, set.Column.Text), set.Value.Position())
		}
	}
	query, err := q.finish()
	return r, query, err
}

// Delete returns the table to change, and a pull query that gives the whole of each row to remove.
func (p *Planner) Delete(s *ast.Delete) (*plan.Relation, *Query, error) {
	r, q, err := p.rowsToModify("DELETE", s.Target, s.Alias, s.Where)
	if err != nil {
		return nil, nil, err
	}
	query, err := q.finish()
	return r, query, err
}

func (p *Planner) rowsToModify(verb string, target, alias ast.Name, where ast.Expr) (*plan.Relation, *selection, error) {
	r, err := p.relationFor(ast.Privilege(verb), target)
	if err != nil {
		return nil, nil, err
	}
	if !isDeclaredTable(r) || r.Connector.Kind != plan.Native {
		return nil, nil, sqlerr.New(sqlerr.WrongObjectType, `%s does not apply to "%s"`, verb, r.Name).At(target.Pos).
			WithHint("It takes a native table that was declared with its columns. A stream only appends, and other tables follow their source.")
	}
	q, err := p.bindSelect(&ast.Select{
		Pos: target.Pos, Items: []ast.SelectItem{{Expr: &ast.Star{At: ast.At{Pos: target.Pos}}}},
		From: &ast.From{Pos: target.Pos, Relation: target, Alias: alias}, Where: where,
	}, "")
	return r, q, err
}

func isDeclaredTable(r *plan.Relation) bool { return r.Kind == plan.Table && !r.Derived }
