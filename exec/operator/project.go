package operator

import (
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
)

type filter struct {
	Operator
	env       *Env
	predicate *expr.Program
	failed    failures
	valued    []int32
	out       batch.Batch
}

// NewFilter returns an operator that keeps the rows of which predicate is true.
func NewFilter(env *Env, predicate *plan.Expr, next Operator) (Operator, error) {
	program, err := env.compile(predicate)
	return &filter{Operator: next, env: env, predicate: program}, err
}

func (f *filter) Push(b *batch.Batch) error {
	rows := f.predicate.Select(b, b.Valueless.Without(b.Sel, &f.valued), &f.failed.Failures)
	rows, err := f.failed.without(rows, b, f.env)
	if err != nil || len(rows) == 0 {
		return err
	}
	f.out = *b
	f.out.Sel = rows
	return f.Operator.Push(&f.out)
}

// evaluator computes a list of expressions.
type evaluator struct {
	programs []*expr.Program
	results  []*batch.Vector
	failed   failures
}

func newEvaluator(env *Env, exprs []*plan.Expr) (*evaluator, error) {
	e := &evaluator{programs: make([]*expr.Program, len(exprs)), results: make([]*batch.Vector, len(exprs))}
	for i, x := range exprs {
		var err error
		if e.programs[i], err = env.compile(x); err != nil {
			return nil, err
		}
	}
	return e, nil
}

// evaluate fills e.results, and returns the rows on which nothing failed.
func (e *evaluator) evaluate(b *batch.Batch, rows []int32, task Task) ([]int32, error) {
	for i, program := range e.programs {
		e.results[i] = program.Eval(b, rows, &e.failed.Failures)
	}
	return e.failed.without(rows, b, task)
}

type project struct {
	Operator
	env   *Env
	exprs *evaluator
	out   batch.Batch
}

// NewProject returns an operator that computes a column for each expression.
func NewProject(env *Env, exprs []*plan.Expr, next Operator) (Operator, error) {
	e, err := newEvaluator(env, exprs)
	return &project{Operator: next, env: env, exprs: e}, err
}

func (p *project) Push(b *batch.Batch) error {
	rows, err := p.exprs.evaluate(b, b.Sel, p.env)
	if err != nil || len(rows) == 0 {
		return err
	}
	p.out = *b
	p.out.Cols, p.out.Sel = p.exprs.results, rows
	return p.Operator.Push(&p.out)
}

type retime struct {
	Operator
	env   *Env
	time  *evaluator
	times []int64
	out   batch.Batch
}

// NewRetime returns an operator that gives rows another event time.
func NewRetime(env *Env, time *plan.Expr, next Operator) (Operator, error) {
	e, err := newEvaluator(env, []*plan.Expr{time})
	return &retime{Operator: next, env: env, time: e}, err
}

func (r *retime) Push(b *batch.Batch) error {
	rows, err := r.time.evaluate(b, b.Sel, r.env)
	if err != nil || len(rows) == 0 {
		return err
	}
	r.times = batch.Resize(r.times, b.Len)
	SetTimes(r.times, r.time.results[0], rows)
	r.out = *b
	r.out.Sel, r.out.Time = rows, r.times
	return r.Operator.Push(&r.out)
}

// SetTimes copies timestamps to event times, where null is batch.NoTime.
func SetTimes(times []int64, from *batch.Vector, rows []int32) {
	copy(times, from.Ints)
	for i := 0; from.Nulls.Any() && i < len(rows); i++ {
		if from.Nulls.Has(rows[i]) {
			times[rows[i]] = batch.NoTime
		}
	}
}
