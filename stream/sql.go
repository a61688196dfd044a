package stream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/stream/internal/rowmap"
)

// Exec runs SQL statements, in one session of the first administrator's, and discards any rows. $1, $2 and so on are args.
// It stops at the first failure. An error from SQL is a [*sqlerr.Error], to errors.As.
func (e *Engine) Exec(ctx context.Context, statements string, args ...any) error {
	return e.runSQL(ctx, statements, args, discard)
}

// Query runs statements as [Engine.Exec] does, and yields the rows of the last. An error comes last.
//
// Every field of T needs a column, and other columns are ignored. A push query, one with EMIT,
// goes on until ctx ends or the loop is left. If it can delete rows, its column _op says upsert or delete.
func Query[T any](ctx context.Context, e *Engine, statements string, args ...any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		layout, err := rowmap.For[T]()
		if err == nil {
			err = e.runSQL(ctx, statements, args, func(ctx context.Context, result *engine.Result) error {
				return yieldRows(ctx, result, layout, yield)
			})
		}
		if err != nil {
			yield(*new(T), err)
		}
	}
}

func yieldRows[T any](ctx context.Context, result *engine.Result, layout *rowmap.Layout[T], yield func(T, error) bool) error {
	if result.Columns == nil {
		return errors.New("the statement returns no rows")
	}
	reader, err := layout.NewReader(result.Columns)
	var records []T
	for err == nil {
		var b *batch.Batch
		if b, err = result.Next(ctx); err != nil {
			break
		}
		records = batch.Resize(records, b.Len)
		firstBad := int32(b.Len)
		reader.Read(records, b.Cols, b.Sel, func(row int32, cause error) {
			if row < firstBad {
				firstBad, err = row, cause
			}
		})
		for _, row := range b.Sel {
			if row < firstBad && !yield(records[row], nil) {
				return nil
			}
		}
	}
	return unlessEOF(err)
}

func unlessEOF(err error) error {
	if err == io.EOF { //nolint:errorlint // A failure that wraps io.EOF is no end of rows.
		return nil
	}
	return err
}

func discard(ctx context.Context, result *engine.Result) error {
	if result.Endless {
		return errors.New("a push query never ends, so range over it with Query")
	}
	return result.Discard(ctx)
}

// runSQL runs statements in a new session, and gives the result of the last to take.
func (e *Engine) runSQL(ctx context.Context, text string, args []any, take func(context.Context, *engine.Result) error) error {
	params, err := paramsOf(args)
	if err != nil {
		return err
	}
	statements, err := sql.Split(text)
	if err != nil {
		return withHint(err)
	}
	session := e.inner.NewSession(engine.SessionOptions{Notify: func(notice *sqlerr.Error) { e.notify("", notice) }})
	defer session.Close()
	for i, statement := range statements {
		use := discard
		if i == len(statements)-1 {
			use = take
		}
		if err := e.execute(ctx, session, statement, params, use); err != nil {
			return withHint(err)
		}
	}
	return nil
}

// execute keeps the engine open only until the statement has started, so that Close never waits for a loop over its rows.
func (e *Engine) execute(ctx context.Context, session *engine.Session, source sql.Statement, params []types.Value, use func(context.Context, *engine.Result) error) error {
	starting, leave, err := e.enter(ctx)
	if err != nil {
		return err
	}
	var result *engine.Result
	statement, err := session.Parse(source)
	if err == nil {
		result, err = session.Execute(starting, statement, params)
	}
	if leave(); err != nil {
		return err
	}
	defer result.Close()
	if err = use(ctx, result); err != nil && e.life.Err() != nil {
		return fmt.Errorf("%w: %w", ErrClosed, err)
	}
	return err
}

func paramsOf(args []any) ([]types.Value, error) {
	params := make([]types.Value, len(args))
	for i, arg := range args {
		var err error
		if params[i], err = rowmap.ValueOf(arg); err != nil {
			return nil, fmt.Errorf("$%d: %w", i+1, err)
		}
		// Like a literal in quotes, text takes its type from its use.
		if params[i].Type.Kind == types.String {
			params[i].Type = types.Type{}
		}
	}
	return params, nil
}
