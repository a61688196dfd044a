package expr

import (
	"strings"
	"time"

	"github.com/chronos-sql/chronos/exec/expr/internal/regex"
	"github.com/chronos-sql/chronos/exec/expr/internal/timeformat"
	"github.com/chronos-sql/chronos/planner/plan"
)

// memos holds what a call has compiled from its arguments.
type memos struct {
	regex        memo[*regex.Regex]
	replacement  memo[replacement]
	layout       memo[*timeformat.Layout]
	numberLayout memo[numberLayout]
	zones        [2]memo[*time.Location]
	jsonPath     memo[[]jsonStep]
}

// memo remembers what the last text compiled to, so that a constant is compiled once.
type memo[T any] struct {
	source string
	filled bool
	value  T
	err    error
}

func (m *memo[T]) get(source string, compile func(string) (T, error)) (T, error) {
	if !m.filled || source != m.source {
		m.source, m.filled = strings.Clone(source), true
		m.value, m.err = compile(m.source)
	}
	return m.value, m.err
}

// checker is the type of function.check.
type checker = func(args []*plan.Expr) error

// compiles checks an argument, if the call has it and it is a constant.
func compiles[T any](arg int, compile func(string) (T, error)) checker {
	return func(args []*plan.Expr) (err error) {
		if source, ok := constantText(args, arg); ok {
			_, err = compile(source)
		}
		return err
	}
}

func constantText(args []*plan.Expr, arg int) (string, bool) {
	if arg >= len(args) {
		return "", false
	}
	v, ok := literal(args[arg])
	return v.Str, ok
}

func allChecks(checks ...checker) checker {
	return func(args []*plan.Expr) error {
		for _, check := range checks {
			if err := check(args); err != nil {
				return err
			}
		}
		return nil
	}
}
