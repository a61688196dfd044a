package planner

import (
	"cmp"
	"slices"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// CreateView checks a query, and returns the relation that saves it under a name.
func (p *Planner) CreateView(s *ast.CreateView) (*plan.Relation, error) {
	if err := checkNewName(s.Name); err != nil {
		return nil, err
	}
	p.expanding = []string{s.Name.Text}
	q, err := p.bindSelect(s.Query, "")
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(q.typeOutputs(), q.nameOutputs()); err != nil {
		return nil, err
	}
	if limit := cmp.Or(s.Query.Limit, s.Query.Offset); limit != nil && q.push {
		return nil, notSupported(limit.Position(), "LIMIT or OFFSET in a view with EMIT")
	}
	if len(p.paramTypes) > 0 {
		return nil, notSupported(s.Query.Pos, "a parameter in a view")
	}
	r := &plan.Relation{Name: s.Name.Text, Kind: plan.SavedQuery, Definition: s.Text, DefinedInUpperCase: p.UpperCase, Uses: p.uses}
	for _, o := range q.outputs {
		c := plan.Column{}
		c.Name, c.Type = o.name.Text, o.expr.Type
		r.Columns = append(r.Columns, c)
	}
	_, err = q.finish()
	return r, err
}

// expandView has bind read a view's query. Errors point at the view's name, since its text is no part of the statement.
func (p *Planner) expandView(r *plan.Relation, pos sqlerr.Pos, bind func(*ast.Select) error) error {
	parsed, err := sql.Parse(sql.Statement{Text: r.Definition}, sql.Options{UpperCase: r.DefinedInUpperCase})
	if err == nil {
		upperCase := p.UpperCase
		p.expanding, p.UpperCase = append(p.expanding, r.Name), r.DefinedInUpperCase
		err = bind(parsed.(*ast.Select))
		p.expanding, p.UpperCase = p.expanding[:len(p.expanding)-1], upperCase
	}
	if err == nil {
		return nil
	}
	failure := *sqlerr.From(err)
	failure.Pos, failure.Detail = pos, cmp.Or(failure.Detail, `This is in view "`+r.Name+`".`)
	return &failure
}

// use notes that a query names a relation, which must not be a view that is being read or replaced.
func (p *Planner) use(name ast.Name) error {
	if slices.Contains(p.expanding, name.Text) {
		return sqlerr.New(sqlerr.InvalidDefinition, `view "%s" would read itself`, name.Text).At(name.Pos)
	}
	if len(p.expanding) == 1 && !slices.Contains(p.uses, name.Text) {
		p.uses = append(p.uses, name.Text)
	}
	return nil
}
