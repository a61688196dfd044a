package engine

import (
	"io"

	"github.com/chronos-sql/chronos/connectors/native"
	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/types"
)

// A statement that is run again and again skips more of the work as it proves to be simpler. Its first run is planned as
// any query is. If it is a look-up by its parameters, later runs reuse one plan, and if that only picks columns of one
// row they need no operators or snapshot either. Each shortcut gives way to the last whenever it is unsure.

// reuse spares a prepared look-up its planning, for as long as the catalog and the user stay the same.
type reuse struct {
	// checked is the rights with which the statement last planned without error.
	checked rights
	tried   bool
	lookup  *planner.Lookup
	// finder is set once lookup has run, if it only picks columns of one row.
	finder *finder
}

type finder struct {
	*native.Finder
	// lent is true while a result holds the row that it last found.
	lent bool
}

// planSelect plans a query. If keys is not nil, the plan is one for lookUp.
func (e *Engine) planSelect(c *call, tree *ast.Select) (q *planner.Query, keys []plan.KeyRange, err error) {
	r := &c.reuse
	if r.checked != c.rights || len(c.planner.Params) == 0 {
		if q, err = c.planner.Query(tree); err == nil {
			*r = reuse{checked: c.rights}
		}
		return q, nil, err
	}
	if !r.tried {
		r.tried, r.lookup = true, c.planner.Lookup(tree)
	}
	if r.lookup != nil {
		q, keys = r.lookup.Query, r.lookup.Keys(c.planner.Params)
		if scan := exec.InlineScan(q.Root); scan != nil && e.isLookup(c.snapshot, scan.Relation, keys) {
			return q, keys, e.prepareFinder(c)
		}
	}
	q, err = c.planner.Query(tree)
	return q, nil, err
}

// prepareFinder lets findRow answer from now on, if it can. A node of a cluster must first ask how far its copy has got.
func (e *Engine) prepareFinder(c *call) error {
	r := &c.reuse
	if r.finder != nil || r.lookup.Columns == nil || e.node != nil {
		return nil
	}
	table, err := whilePresent(e, r.lookup.Query.Sources[0], func(present *catalog.Relation) (*native.Table, error) { return e.store.Table(&present.Relation) })
	if err == nil {
		r.finder = &finder{Finder: table.NewFinder(r.lookup.Columns)}
	}
	return err
}

// findRow answers a prepared look-up of one row, or returns nil if the statement must take the usual way.
func (s *Session) findRow(statement *Statement, params []types.Value) (*Result, error) {
	r, f, t := &statement.reuse, statement.reuse.finder, s.transaction
	if f == nil || f.lent || r.checked != s.rights() || t != nil && (t.failed || len(t.writes.streams) > 0) {
		return nil, nil
	}
	keys := r.lookup.Keys(params)
	if keys == nil {
		return nil, nil
	}
	row, sure, err := f.Find(keys[0].Prefix)
	if !sure || err != nil {
		return nil, err
	}
	f.lent = true
	poll := func() (b *batch.Batch, _ error) {
		if b, row = row, nil; b == nil {
			return nil, io.EOF
		}
		return b, nil
	}
	return &Result{Columns: r.lookup.Query.Root.Columns, command: "SELECT", counted: true, poll: poll, close: func() { f.lent = false }}, nil
}
