package engine

import (
	"cmp"
	"context"
	"io"
	"iter"
	"slices"

	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// insert stores rows, all or none, or adds them to the open transaction.
func (s *Session) insert(ctx context.Context, w *writes, r *plan.Relation, privilege ast.Privilege, rows iter.Seq2[*batch.Batch, error]) (count int64, err error) {
	if s.transaction == nil {
		defer w.discard()
	}
	if stream, right := w.to(r), (writeRight{s.who, privilege}); !slices.Contains(stream.rests, right) {
		stream.rests = append(stream.rests, right)
	}
	for b, err := range rows {
		if err == nil {
			err = context.Cause(ctx)
		}
		if err == nil {
			err = s.e.addWrites(w, r, b)
		}
		if err != nil {
			s.Fail()
			return 0, err
		}
		count += int64(len(b.Sel))
	}
	if s.transaction != nil {
		return count, nil
	}
	return count, s.commitWrites(ctx, w)
}

func (s *Session) insertValues(ctx context.Context, c *call, tree *ast.InsertValues) (*Result, error) {
	r, batches, err := c.planner.InsertValues(tree)
	if err != nil {
		return nil, err
	}
	count, err := s.insert(ctx, s.openWrites(), r, ast.InsertPrivilege, allOf(batches))
	return done("INSERT 0 %d", count), err
}

func (s *Session) copyTarget(statement *Statement) (*plan.Relation, []int, error) {
	if err := cmp.Or(s.checkTransaction(statement.AST), s.e.sync(context.Background())); err != nil {
		return nil, nil, err
	}
	tree := statement.AST.(*ast.CopyFrom)
	return s.newCall(statement, nil).planner.Target(tree.Target, tree.Columns)
}

// CopyColumns checks the target of an *ast.CopyFrom, and returns how many columns each line has.
func (s *Session) CopyColumns(statement *Statement) (int, error) {
	_, positions, err := s.copyTarget(statement)
	return len(positions), err
}

// CopyFrom runs an *ast.CopyFrom of text, CSV or JSON, storing all of its rows or none.
func (s *Session) CopyFrom(ctx context.Context, statement *Statement, data io.Reader) (rows int64, err error) {
	options := statement.AST.(*ast.CopyFrom).Options
	if options.Binary {
		return 0, sqlerr.New(sqlerr.FeatureNotSupported, "binary COPY needs a driver that sends the rows").WithHint("Use FORMAT text or csv.")
	}
	return s.CopyRows(ctx, statement, data, func(data io.Reader, columns []types.Column) iter.Seq2[*batch.Batch, error] {
		return format.ReadText(data, options, columns, s.notify)
	})
}

// CopyRows is CopyFrom with a reader of the data's format.
func (s *Session) CopyRows(ctx context.Context, statement *Statement, data io.Reader, read func(io.Reader, []types.Column) iter.Seq2[*batch.Batch, error]) (rows int64, err error) {
	r, positions, err := s.copyTarget(statement)
	if err != nil {
		return 0, err
	}
	given := make([]types.Column, len(positions))
	for i, position := range positions {
		given[i] = r.Columns[position].Column
	}
	absent := batch.New(r.Types()).Cols
	return s.insert(ctx, s.openWrites(), r, ast.InsertPrivilege, func(yield func(*batch.Batch, error) bool) {
		for b, err := range read(data, given) {
			if err == nil {
				b = widen(b, positions, absent)
			}
			if !yield(b, err) {
				return
			}
		}
		// A client may still abandon the COPY after an end marker in its data.
		if _, err := io.Copy(io.Discard, data); err != nil {
			yield(nil, err)
		}
	})
}

// widen returns b with its columns at the given positions, and nulls at the others.
func widen(b *batch.Batch, positions []int, absent []*batch.Vector) *batch.Batch {
	wide := *b
	wide.Cols = slices.Clone(absent)
	for i, position := range positions {
		wide.Cols[position] = b.Cols[i]
	}
	for position, c := range wide.Cols {
		if c == absent[position] {
			c.Reset(b.Len)
			for _, row := range b.Sel {
				c.Nulls.Add(row)
			}
		}
	}
	return &wide
}
