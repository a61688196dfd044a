package planner

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

func checkNewName(name ast.Name) error {
	switch schema, _, qualified := strings.Cut(name.Text, "."); {
	case strings.HasPrefix(name.Text, systemPrefix):
		return sqlerr.New(sqlerr.InsufficientPrivilege, `schema "%s" belongs to the system`, schema).At(name.Pos)
	case qualified:
		return notSupported(name.Pos, "a schema other than public").WithHint("Choose a name without a dot.")
	}
	return nil
}

// CreateAs plans a persistent query and the relation that it writes. The
// query's columns are exactly the relation's, hidden ones included.
func (p *Planner) CreateAs(s *ast.CreateAs) (*plan.Relation, *Query, error) {
	if err := checkNewName(s.Name); err != nil {
		return nil, nil, err
	}
	q, err := p.bindSelect(s.Query, true)
	if err != nil {
		return nil, nil, err
	}
	if err := cmp.Or(q.typeOutputs(), q.nameOutputs()); err != nil {
		return nil, nil, err
	}
	kind := plan.Stream
	if s.Table {
		if kind = plan.Table; !q.aggregates() && q.kind() != plan.Table {
			return nil, nil, sqlerr.New(sqlerr.InvalidDefinition, "a table needs a key, but this query has no GROUP BY or aggregate").
				At(s.Query.Pos).WithHint("Write CREATE STREAM instead.")
		}
	}
	r := q.result(s.Name.Text, kind)
	query, err := q.finish()
	if err == nil && !s.Table {
		err = q.checkAppends("Write CREATE TABLE instead")
	}
	if err != nil {
		return nil, nil, err
	}
	if r.Changes = query.Root.Changes; s.Table && q.firing() == ast.Discarding {
		r.Changes = plan.Upserts
	}
	if err := q.configureSink(r, newProperties(s.With, s.Name.Pos)); err != nil {
		return nil, nil, err
	}
	return r, query, nil
}

// nameOutputs names expressions as ksqlDB does, and refuses two columns of one name.
func (q *selection) nameOutputs() error {
	taken := map[string]bool{}
	for _, o := range q.outputs {
		if o.unnamed {
			continue
		}
		if taken[o.name.Text] {
			return duplicateColumn(o.name).WithHint("Rename one with AS.")
		}
		taken[o.name.Text] = true
	}
	next := 0
	for i := range q.outputs {
		for o := &q.outputs[i]; o.unnamed; next++ {
			o.name.Text = q.fold(fmt.Sprint("ksql_col_", next))
			o.unnamed = taken[o.name.Text]
		}
	}
	return nil
}
