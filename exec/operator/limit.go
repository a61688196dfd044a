package operator

import (
	"errors"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
)

// ErrLimitReached is how a LIMIT ends its query, which has then succeeded.
var ErrLimitReached = errors.New("the query has given all the rows asked for")

type limit struct {
	Operator
	left plan.Limit
	// inner is true in a subquery, where reaching the limit does not end the query.
	inner bool
	out   batch.Batch
}

// NewLimit returns an operator that passes on a range of its rows.
func NewLimit(l plan.Limit, next Operator) Operator { return &limit{Operator: next, left: l} }

// NewInnerLimit is NewLimit for a subquery.
func NewInnerLimit(l plan.Limit, next Operator) Operator {
	return &limit{Operator: next, left: l, inner: true}
}

func (l *limit) Push(b *batch.Batch) error {
	skipped := min(l.left.Offset, int64(len(b.Sel)))
	l.left.Offset -= skipped
	l.out = *b
	l.out.Sel = b.Sel[skipped:]
	if l.left.Count >= 0 {
		l.out.Sel = l.out.Sel[:min(l.left.Count, int64(len(l.out.Sel)))]
		l.left.Count -= int64(len(l.out.Sel))
	}
	if len(l.out.Sel) > 0 {
		if err := l.Operator.Push(&l.out); err != nil {
			return err
		}
	}
	return l.reached()
}

// Flush ends a LIMIT 0 that no row reaches.
func (l *limit) Flush() error {
	if err := l.Operator.Flush(); err != nil {
		return err
	}
	return l.reached()
}

func (l *limit) reached() error {
	if l.left.Count == 0 && !l.inner {
		return ErrLimitReached
	}
	return nil
}
