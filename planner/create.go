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
	case isSystemName(name.Text):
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
	kind := plan.Stream
	if s.Table {
		kind = plan.Table
	}
	q, err := p.bindSelect(s.Query, kind)
	if err != nil {
		return nil, nil, err
	}
	q.selectKey()
	if err := cmp.Or(q.typeOutputs(), q.nameOutputs()); err != nil {
		return nil, nil, err
	}
	if s.Table {
		if err := q.checkKeyed(); err != nil {
			return nil, nil, err
		}
	}
	r, w := q.result(s.Name.Text, kind), newProperties(s.With, s.Name.Pos)
	q.chooseSink(r, w)
	query, err := q.finish()
	if err == nil && !s.Table {
		alternative := "Write CREATE TABLE instead"
		if !q.isUnique() {
			alternative += ", with GROUP BY or DISTINCT for a key"
		}
		err = q.checkAppends(alternative)
	}
	if err != nil {
		return nil, nil, err
	}
	if r.Changes = query.Root.Changes; s.Table && q.firing() == ast.Discarding {
		r.Changes = plan.Upserts
	}
	if err := q.configureSink(r, w); err != nil {
		return nil, nil, err
	}
	return r, query, nil
}

// checkKeyed refuses a query whose result is not a table.
func (q *selection) checkKeyed() error {
	err := sqlerr.New(sqlerr.InvalidDefinition, "a table needs a key, but nothing identifies this query's rows").At(q.syntax.Pos)
	switch {
	case q.partition != nil:
		return sqlerr.New(sqlerr.InvalidDefinition, "PARTITION BY does not apply to a table").At(q.syntax.PartitionBy[0].Position()).
			WithHint("A table's key comes from its input or from GROUP BY.")
	case q.isUnique() || q.firing() == ast.Discarding && !q.explodes():
		return nil
	case q.changing():
		return err.WithDetail("UNION ALL and EXPLODE give no key, nor does joining a stream to a table on anything but the table's whole key, "+
			"or an outer join of streams with no time bound.").
			WithHint("Add GROUP BY or DISTINCT. %s", appendingHint(q.root))
	}
	return err.WithHint("Write CREATE STREAM instead, or add GROUP BY.")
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
	// A stored column is not given the name of one that the query reads.
	isFree := func(name string) bool {
		return !taken[name] && (!q.persistent || q.depth > 0 || q.find(&ast.Column{Name: name}, q.parts) == nil)
	}
	// next holds, for each stem, the first number that may be free.
	next := map[string]int{}
	for i := range q.outputs {
		o, stem := &q.outputs[i], q.fold("ksql_col")
		if o.ofField {
			stem = o.name.Text
		}
		for ; o.unnamed; next[stem]++ {
			if o.name.Text = stem; next[stem] > 0 || !o.ofField {
				o.name.Text = fmt.Sprint(stem, "_", next[stem])
			}
			o.unnamed = !isFree(o.name.Text)
		}
		taken[o.name.Text] = true
	}
	return nil
}
