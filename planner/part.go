package planner

import (
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// part is one relation among those that a query reads.
type part struct {
	alias    string
	relation *plan.Relation
	// scan is nil unless the relation is stored.
	scan *plan.Scan
	// first is where its columns start, and record where its recordColumns do, or 0 if it has none.
	first, record int
}

func (p *part) isSystem() bool {
	return p.scan != nil && isSystemName(p.relation.Name)
}

// isCalled takes the name of a system relation that has no alias with or without its schema.
func (p *part) isCalled(name string) bool {
	_, bare, _ := strings.Cut(p.relation.Name, ".")
	namesIt := func(name string) bool { return name == p.relation.Name || strings.EqualFold(name, bare) }
	return name == p.alias || p.isSystem() && namesIt(p.alias) && namesIt(name)
}

func (p *part) columnAt(i int) *plan.Expr { return expr.Column(p.first+i, p.relation.Columns[i].Type) }

func (p *part) star(now *plan.Expr) (list []starColumn) {
	for _, i := range p.relation.Listed() {
		if c := p.relation.Columns[i]; !c.Hidden {
			list = append(list, starColumn{p.alias, c.Name, p.columnAt(i)})
		}
	}
	if name := p.relation.ClockColumn; name != "" {
		list = append(list, starColumn{p.alias, name, now})
	}
	return list
}

func (p *part) mayName(c plan.Column) bool { return !c.Hidden || p.scan != nil && !c.Dropped }

// find returns the real columns of a name. Those of the system can be named in either case.
func (p *part) find(name string) (found []*plan.Expr) {
	if p.isSystem() {
		name = strings.ToLower(name)
	}
	for i, c := range p.relation.Columns {
		if c.Name == name && p.mayName(c) {
			found = append(found, p.columnAt(i))
		}
	}
	return found
}

var recordNames = map[string]plan.ExprKind{rowTimeName: plan.RowTime, rowPartitionName: plan.RowPartition, rowOffsetName: plan.RowPosition}

// pseudoColumn returns nil if the relation has none of that name.
func (p *part) pseudoColumn(b binder, c *ast.Column) (*plan.Expr, error) {
	r, name := p.relation, strings.ToLower(c.Name)
	kind, ofRecord := recordNames[name]
	switch {
	case c.Name == r.ClockColumn:
		return b.now(), nil
	case isWindowColumn(name) && r.Window != nil:
		bounds := r.Key[len(r.GroupKey()):]
		return windowColumn(name, r.Window, b.placed(p.columnAt(bounds[0]), c.Pos), b.placed(p.columnAt(bounds[1]), c.Pos))
	case !ofRecord || r.Kind == plan.View || kind != plan.RowTime && p.scan == nil:
		return nil, nil
	}
	e := recordLeaf(kind)
	if p.record > 0 {
		e = overRecord(e, p.record)
	}
	switch e = b.placed(e, c.Pos); {
	case kind == plan.RowTime:
		return epochMillis(e)
	// A file has a name and no number.
	case kind == plan.RowPartition && r.Connector.Kind != plan.File:
		return expr.Cast(e, types.Of(types.Int))
	}
	return e, nil
}

// renamed gives the first columns of a relation the names in AS t(x, y).
func renamed(r *plan.Relation, names []ast.Name) (*plan.Relation, error) {
	if len(names) == 0 {
		return r, nil
	}
	copied := *r
	copied.Columns = slices.Clone(r.Columns)
	for _, i := range r.Listed() {
		if c := &copied.Columns[i]; len(names) > 0 && !c.Hidden {
			if c.Name == r.TimeColumn {
				copied.TimeColumn = names[0].Text
			}
			c.Name, names = names[0].Text, names[1:]
		}
	}
	if len(names) > 0 {
		return nil, sqlerr.New(sqlerr.InvalidColumnReference, `"%s" has fewer columns than are named here`, r.Name).At(names[0].Pos)
	}
	return &copied, nil
}
