package engine

import (
	"errors"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/fixed"
	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/lineage"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// rowFilter decides who sees a row of a system relation, from the text in one column.
type rowFilter struct {
	column string
	shows  func(r rights, value string, position int64) bool
}

// rowFilterOf returns the filter of a relation, or nil.
func rowFilterOf(relation string) *rowFilter {
	switch relation {
	case rejectsName:
		return &rowFilter{"source", rights.seesReject}
	case queriesName:
		return &rowFilter{"name", func(r rights, name string, _ int64) bool { return r.seesQuery(name) }}
	case watermarksName:
		return &rowFilter{"source", func(r rights, source string, _ int64) bool { return r.reads(source) }}
	}
	return nil
}

// seesReject reports whether the user may read all that a reject came from: past a join, that is every source of its query.
func (r rights) seesReject(sources string, position int64) bool {
	names := strings.Split(sources, ", ")
	if r.snapshot.Find(sources) != nil {
		// One name may look like a list.
		names = append(names, sources)
	}
	return sources != "" && !slices.ContainsFunc(names, func(name string) bool {
		return name != "" && (!r.reads(name) || position < r.snapshot.Find(name).FirstReject)
	})
}

// seesQuery reports whether the user may read all that a persistent query reads and writes, which its text and its errors can quote.
func (r rights) seesQuery(name string) bool {
	q := r.snapshot.Query(name)
	if r.admin() || q == nil {
		return r.admin()
	}
	sources := q.Sources()
	if q.Abandoned != nil {
		sources = append(sources, q.Abandoned.Sources...)
	}
	return r.reads(q.Target) && r.reads(sources...) && !slices.Contains(sources, rejectsName)
}

// hideListed removes from a listing, whose first column is a name, what is not the user's to see.
func (r rights) hideListed(rows *fixed.Rows, what ast.Listing) {
	var sees func(name string) bool
	switch what {
	case ast.Streams, ast.Tables, ast.Views:
		sees = r.sees
	case ast.Queries:
		sees = r.seesQuery
	default:
		return
	}
	rows.Values = slices.DeleteFunc(rows.Values, func(row []types.Value) bool { return !sees(row[0].Str) })
}

// confine has a run show its user only their own rows of system relations, and no notice of a source that they read only through a view.
func (s *Session) confine(config *exec.Config) {
	e, who := s.e, s.who
	now := func() rights { return who.rights(e.catalog.Load().Snapshot) }
	for id, input := range config.Inputs {
		if input.Relation == nil {
			continue
		}
		if filter := rowFilterOf(input.Relation.Name); filter != nil {
			column := slices.IndexFunc(input.Relation.Columns, func(c plan.Column) bool { return c.Name == filter.column })
			input.Source = filteredSource{input.Source, filter, column, now}
			config.Inputs[id] = input
		}
	}
	notify, root := config.Notify, config.Root
	config.Notify = func(notice *sqlerr.Error) {
		if !now().reads(root.Relations()...) {
			notice = sqlerr.New(notice.Code, "a notice about the source of a view is hidden").WithHint("It needs SELECT on that source.")
		}
		notify(notice)
	}
}

// filteredSource drops rows before any expression can see them. It asks for the user's rights anew with each chunk.
type filteredSource struct {
	connectors.Source
	filter *rowFilter
	column int
	rights func() rights
}

func (s filteredSource) NewReader(options connectors.ReadOptions) (connectors.Reader, error) {
	r := &filteredReader{source: s, wanted: len(options.Columns), at: slices.Index(options.Columns, s.column)}
	if r.at < 0 {
		r.at, options.Columns = r.wanted, append(slices.Clip(options.Columns), s.column)
	}
	var err error
	if r.Reader, err = s.Source.NewReader(options); err != nil {
		return nil, err
	}
	return r, nil
}

type filteredReader struct {
	connectors.Reader
	source filteredSource
	// wanted is how many columns the query reads, and at where the filter's is: among them or just after.
	wanted, at int
	shown      batch.Batch
}

func (r *filteredReader) Read(partition string) (connectors.Chunk, error) {
	chunk, err := r.Reader.Read(partition)
	all := chunk.Batch
	if err != nil || all == nil {
		return chunk, err
	}
	user, sel := r.source.rights(), r.shown.Sel[:0]
	for _, row := range all.Sel {
		var position int64
		if len(all.Origin.Positions) > 0 {
			position = all.Origin.Positions[row]
		}
		if user.admin() || r.source.filter.shows(user, all.Cols[r.at].Get(row).Str, position) {
			sel = append(sel, row)
		}
	}
	r.shown = *all
	r.shown.Cols, r.shown.Sel = all.Cols[:r.wanted], sel
	chunk.Batch = &r.shown
	return chunk, nil
}

// hideFailure words the failure of a query for a user who may not see it.
func hideFailure(seen bool, err error) error {
	if err == nil || seen {
		return err
	}
	return sqlerr.New(sqlerr.ObjectNotInRequiredState, "a query has failed, so FLUSH could not wait for it").WithHint("An administrator can see why in chronos.queries.")
}

// hideValue rewords an error that may quote what a plan has read, for a user who reads some of that only through a view.
func (p permit) hideValue(latest *lineage.Graph, root *plan.Node, err error) error {
	const dataException = "22"
	failure, worded := errors.AsType[*sqlerr.Error](err)
	if !worded || !strings.HasPrefix(string(failure.Code), dataException) || failure.Code == sqlerr.DivisionByZero ||
		p.who.rights(latest.Snapshot).reads(root.Relations()...) {
		return err
	}
	return sqlerr.New(failure.Code, "a value is invalid or out of range, and is hidden since it may be from the source of a view").
		WithHint("A user with SELECT on that source is shown it.")
}
