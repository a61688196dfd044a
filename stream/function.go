package stream

import (
	"errors"
	"fmt"
	"math/bits"
	"strings"
	"unsafe"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/stream/internal/codec"
	"github.com/chronos-sql/chronos/stream/internal/rowmap"
)

// Function is a Go function that SQL can call, for [Config.Functions].
//
// A persistent query stores only its name. If the engine is opened without it, or with one of other types, that query fails, and says why.
type Function struct {
	name      string
	scalar    *plan.Routine
	aggregate *plan.Fold
	err       error
}

func register(functions []Function) (planner.Registered, error) {
	r := planner.Registered{Scalars: map[string]*plan.Routine{}, Aggregates: map[string]*plan.Fold{}}
	for _, f := range functions {
		name, err := strings.ToLower(f.name), f.err
		switch {
		case name == "":
			err = errors.New("it needs a name")
		case planner.IsBuiltIn(name) || r.Scalars[name] != nil || r.Aggregates[name] != nil:
			err = errors.New("there is one of that name already")
		case f.scalar != nil:
			r.Scalars[name] = f.scalar
		default:
			r.Aggregates[name] = f.aggregate
		}
		if err != nil {
			return r, fmt.Errorf("function %q: %w", f.name, err)
		}
	}
	return r, nil
}

// signature converts the arguments and the result of a function.
type signature[A, R any] struct {
	name   string
	args   *rowmap.Layout[A]
	params []types.Type
	result types.Type
	reader *rowmap.Reader[A]
	writer *rowmap.Writer[R]
}

func newSignature[A, R any](name string) (*signature[A, R], error) {
	args, err := rowmap.For[A]()
	if err != nil {
		return nil, err
	}
	result, err := rowmap.Sole[R]()
	if err != nil {
		return nil, err
	}
	reader, err := args.NewReader(args.Columns())
	return &signature[A, R]{name, args, batch.TypesOf(args.Columns()), result.Columns()[0].Type, reader, result.NewWriter()}, err
}

// call passes do the arguments, unless one is a NULL that its type cannot hold. A failure names them.
func (s *signature[A, R]) call(values []types.Value, do func(A) error) error {
	for i, v := range values {
		if v.Null && !s.args.Nullable(i) {
			return nil
		}
	}
	err := try(func() error {
		var args A
		if err := s.reader.ReadValues(&args, values); err != nil {
			return err
		}
		return do(args)
	})
	if err == nil {
		return nil
	}
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = fmt.Sprintf("%.100s", v)
	}
	return sqlerr.New(sqlerr.DataException, "%s(%s) failed: %v", s.name, strings.Join(texts, ", "), err)
}

// Scalar returns a scalar function. If A is a struct, its fields are the arguments, in order; otherwise it is the only one.
//
// A NULL argument makes the result NULL, unless its type is a pointer. An error or a panic is that of the row, as a division by
// zero would be. f must be safe for concurrent use and give equal results for equal arguments, since constants are computed once.
func Scalar[A, R any](name string, f func(A) (R, error)) Function {
	s, err := newSignature[A, R](name)
	if err != nil {
		return Function{name: name, err: err}
	}
	return Function{name: name, scalar: &plan.Routine{Params: s.params, Result: s.result, TakesNulls: true, Call: func(values []types.Value) (types.Value, error) {
		value := types.NullOf(s.result)
		err := s.call(values, func(args A) error {
			result, err := f(args)
			if err == nil {
				value, err = s.writer.Value(&result, 0)
			}
			return err
		})
		return value, err
	}}}
}

// Aggregator returns an aggregate function, for any window and emit mode over rows that only append. T gives the
// arguments as for [Scalar], and add and merge are as for [Aggregate]. The result of no rows is NULL.
//
// A row is skipped if its first argument is NULL, or another that is not a pointer. A panic
// stays with its group, as an overflow of sum does, and is the error of that group's result row.
func Aggregator[T, A, R any](name string, add func(A, T) A, merge func(A, A) A, result func(A) R) Function {
	s, err := newSignature[T, R](name)
	if err != nil {
		return Function{name: name, err: err}
	}
	stored, err := codec.For[A]()
	if err != nil {
		return Function{name: name, err: err}
	}
	f := &fold[T, A, R]{s, stored, add, merge, result}
	return Function{name: name, aggregate: &plan.Fold{
		Params: s.params, Result: s.result, State: stored.Shape(), New: func() plan.Accumulator { return &accumulator[T, A, R]{fold: f} },
	}}
}

type fold[T, A, R any] struct {
	*signature[T, R]
	stored codec.Codec[A]
	add    func(A, T) A
	merge  func(A, A) A
	finish func(A) R
}

type accumulator[T, A, R any] struct {
	*fold[T, A, R]
	value A
	// inputs counts the rows and accumulators taken in, and size is that of the stored form when it was last a power of two.
	inputs uint64
	size   int
}

func (a *accumulator[T, A, R]) Add(values []types.Value) error {
	return a.call(values, func(args T) error {
		a.value = a.add(a.value, args)
		if a.inputs++; a.stored.Flat() || bits.OnesCount64(a.inputs) != 1 {
			return nil
		}
		saved, err := a.Save(nil)
		a.size = len(saved)
		return err
	})
}

// guard names the function in a failure that no one row is to blame for.
func (a *accumulator[T, A, R]) guard(do func() error) error {
	if err := try(do); err != nil {
		return sqlerr.New(sqlerr.DataException, "%s failed: %v", a.name, err)
	}
	return nil
}

func (a *accumulator[T, A, R]) Save(dst []byte) ([]byte, error) {
	if a.inputs == 0 {
		return dst, nil
	}
	err := a.guard(func() (err error) {
		dst, err = a.stored.NewCoder().AppendFrom(dst, &a.value)
		return err
	})
	return dst, err
}

func (a *accumulator[T, A, R]) Merge(saved []byte) error {
	return a.guard(func() error {
		other, err := a.stored.NewCoder().Decode(saved)
		if err == nil && a.inputs > 0 {
			other = a.merge(a.value, other)
		}
		if a.value, a.inputs = other, a.inputs+1; !a.stored.Flat() {
			a.size += len(saved)
		}
		return err
	})
}

func (a *accumulator[T, A, R]) Result() (types.Value, error) {
	value := types.NullOf(a.result)
	if a.inputs == 0 {
		return value, nil
	}
	err := a.guard(func() (err error) {
		value, err = a.writer.Value(new(a.finish(a.value)), 0)
		return err
	})
	return value, err
}

func (a *accumulator[T, A, R]) Bytes() int { return int(unsafe.Sizeof(*a)) + 2*a.size }
