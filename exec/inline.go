package exec

import (
	"context"
	"errors"
	"io"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/state"
)

// Inline is a pull query that runs on its client's goroutine, since starting tasks would cost
// far more than its few rows do. It is not safe for concurrent use.
type Inline struct {
	source connectors.Source
	reader connectors.Reader
	chain  operator.Operator
	// partition is the source's only one.
	partition string
	out       inlineOutlet
	err       error
	working   *state.Account
}

// InlineScan returns the scan of a plan that can run inline, or nil. Such a plan only
// filters, projects and limits, so each batch that it reads gives at most one.
func InlineScan(root *plan.Node) *plan.Scan {
	n := root
	if n.Limit != nil {
		n = n.Input
	}
	for n.Filter != nil || n.Project != nil {
		n = n.Input
	}
	if s := n.Scan; s != nil && !s.Follow && !s.Changelog && s.EventTime == nil && !s.ProcessingTime {
		return s
	}
	return nil
}

// StartInline begins a plan that has an InlineScan, over a bounded source of one partition, which it closes.
// An expression that fails ends it.
func (rt *Runtime) StartInline(ctx context.Context, root *plan.Node, source connectors.Source) (*Inline, error) {
	q := &Inline{source: source, working: rt.sharedPools().working.Open()}
	if err := q.start(ctx, rt, root); err != nil {
		q.Close()
		return nil, err
	}
	return q, nil
}

func (q *Inline) start(ctx context.Context, rt *Runtime, n *plan.Node) error {
	partitions, err := q.source.Partitions(ctx)
	if err != nil {
		return err
	}
	q.partition = partitions[0].Name
	env := &operator.Env{Task: inlineTask{rt}, BatchRows: rt.batchRows(), ForClient: true}
	env.Hold = func(bytes int64, what string) error { return holdIn(q.working, bytes, what) }
	for q.chain = &q.out; n.Scan == nil; n = n.Input {
		if n.Limit != nil {
			q.chain = operator.NewLimit(*n.Limit, q.chain)
		} else if q.chain, err = newStateless(env, n, q.chain); err != nil {
			return err
		}
	}
	if q.reader, err = q.source.NewReader(connectors.ReadOptions{Columns: n.Scan.Read, MaxRows: env.BatchRows, Now: rt.Now}); err != nil {
		return err
	}
	return q.reader.Assign(q.partition, partitions[0].Start)
}

// Poll reads one batch, and returns what comes of it, which may be nil. The rows are
// borrowed until the next call. After the last it gives io.EOF.
func (q *Inline) Poll() (*batch.Batch, error) {
	if q.out.rows = nil; q.err == nil {
		q.err = q.step()
	}
	if q.out.rows != nil {
		return q.out.rows, nil
	}
	return nil, q.err
}

func (q *Inline) step() error {
	chunk, err := q.reader.Read(q.partition)
	if err == nil && chunk.Batch != nil {
		err = q.chain.Push(chunk.Batch)
	}
	if err == nil && chunk.End || errors.Is(err, operator.ErrLimitReached) {
		return io.EOF
	}
	return err
}

// Close frees the source.
func (q *Inline) Close() {
	if q.reader != nil {
		q.reader.Close()
	}
	q.source.Close()
	q.working.Clear()
}

type inlineTask struct{ rt *Runtime }

func (inlineTask) Reject(_ *batch.Batch, _ int32, _ operator.Reason, cause error) error { return cause }

func (t inlineTask) Now() int64 { return t.rt.Now().UnixMicro() }

func (inlineTask) Full() bool { return false }

// inlineOutlet keeps the batch that it was last given, which lasts until the chain is given another.
type inlineOutlet struct{ rows *batch.Batch }

func (o *inlineOutlet) Push(b *batch.Batch) error {
	o.rows = b
	return nil
}

func (*inlineOutlet) Advance(int64) error { return nil }

func (*inlineOutlet) Flush() error { return nil }

func (*inlineOutlet) Barrier(operator.Barrier) error { return nil }
