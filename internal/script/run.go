package script

import (
	"context"
	"fmt"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/engine"
)

// outputBytes is how much output gathers before it is written although more rows are ready.
const outputBytes = 64 << 10

// Run runs scripts in order on one session, stopping at the first error, and then waits
// for every query to commit all input. Push queries end once only this process could feed them.
func Run(ctx context.Context, e *engine.Engine, sources []*Source, format Format, console *Console) error {
	defer console.showProgress(e.Progress)()
	r := runner{session: e.NewSession(sessionOptions(console.Notify, true)), format: format, console: console}
	defer r.session.Close()
	err := each(ctx, r.session, sources, console.Notify, func(s *step, statement *engine.Statement) error {
		tag, err := r.execute(ctx, s, statement)
		if err == nil {
			fmt.Fprintln(console, tag)
		}
		return err
	})
	if err != nil {
		return err
	}
	return r.session.Flush(ctx)
}

// SetAsideMessage tells where to find the records that a run set aside. The data directory is empty if it is gone.
func SetAsideMessage(records int64, dataDir string) string {
	where := "To see which and why, end the script with: FLUSH; SELECT * FROM chronos.rejects;"
	if dataDir != "" {
		where = fmt.Sprintf("To see which and why, run SELECT * FROM chronos.rejects on the data directory %q.", dataDir)
	}
	return count(records, "record") + " set aside. " + where
}

type runner struct {
	session *engine.Session
	format  Format
	console *Console
	pending []byte
}

func (r *runner) execute(ctx context.Context, s *step, statement *engine.Statement) (tag string, err error) {
	if isCopyFrom(statement) {
		rows, err := copyFrom(ctx, r.session, s, statement)
		return fmt.Sprint("COPY ", rows), err
	}
	result, err := executeToPrint(ctx, r.session, statement)
	if err != nil {
		return "", err
	}
	defer result.Close()
	if result.Columns == nil {
		return result.Tag(0), nil
	}
	p, err := newPrinter(r.format, statement, result.Columns, result.Live)
	if err != nil {
		return "", err
	}
	rows, err := r.print(ctx, result, p)
	return result.Tag(rows), err
}

func (r *runner) print(ctx context.Context, result *engine.Result, p printer) (rows int64, err error) {
	r.pending = p.begin(r.pending)
	err = result.Each(ctx, r.flush, func(b *batch.Batch) (err error) {
		rows += int64(len(b.Sel))
		if r.pending, err = p.add(r.pending, b); err != nil || len(r.pending) < outputBytes {
			return err
		}
		return r.flush()
	})
	r.pending = p.end(r.pending, err == nil)
	if flushErr := r.flush(); err == nil {
		err = flushErr
	}
	return rows, err
}

func (r *runner) flush() error {
	if len(r.pending) == 0 {
		return nil
	}
	err := r.console.writeRows(r.pending)
	r.pending = r.pending[:0]
	return err
}
