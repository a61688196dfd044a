package stream

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/operator"
)

// RecordError is the failure of a step on one record.
type RecordError struct {
	Step string
	// Record is the record, or the timer, as %+v prints it.
	Record string
	// Partition and Position say where the record was read. They are not set once it has left the task that read it.
	Partition string
	Position  int64
	// Err is what the function returned, or a [*PanicError].
	Err error
}

func (e *RecordError) Error() string {
	var place string
	if e.Partition != "" {
		place = fmt.Sprintf(" (position %d of partition %s)", e.Position, e.Partition)
	}
	return fmt.Sprintf("step %q failed on %.200s%s: %v", e.Step, e.Record, place, e.Err)
}

func (e *RecordError) Unwrap() error { return e.Err }

// PanicError is a panic in one of the program's functions.
type PanicError struct {
	Value any
	// File and Line are where it was raised.
	File string
	Line int
}

func (e *PanicError) Error() string {
	return fmt.Sprintf("panic at %s:%d: %v", filepath.Base(e.File), e.Line, e.Value)
}

// Unwrap returns the value, if that is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// catch, when it is deferred, turns a panic into an error.
func catch(err *error) {
	value := recover()
	if value == nil {
		return
	}
	var callers [16]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])])
	frame, more := frames.Next()
	for more && (strings.HasPrefix(frame.Function, "runtime.") || strings.HasPrefix(frame.Function, "internal/runtime/")) {
		frame, more = frames.Next()
	}
	*err = &PanicError{Value: value, File: frame.File, Line: frame.Line}
}

// try calls one of the program's functions.
func try(call func() error) (err error) {
	defer catch(&err)
	return call()
}

// fatal is an error that no record is to blame for, so that it ends the pipeline under any policy.
type fatal struct{ error }

func asFatal(err error) error {
	if err == nil {
		return nil
	}
	return fatal{err}
}

// untimely is the error of a record that counts in no window.
type untimely struct {
	error
	reason operator.Reason
}

// values is what Batch.Values points to between two steps. List is indexed by row.
type values[T any] struct {
	list []T
	// side is nil for a step's main output.
	side *sideID
}

func valuesOf[T any](b *batch.Batch) []T { return b.Values.(*values[T]).list }

// step is what every operator of a pipeline has. Whatever it has no opinion on passes to the next.
type step struct {
	operator.Operator
	site *exec.Site
	node *node
	// spared holds the rows of the last batch on which nothing failed, if anything did.
	spared []int32
}

// each calls do for every row of b, and returns those for which it neither failed nor panicked. List holds their records.
func each[T any](s *step, b *batch.Batch, list []T, do func(row int32) error) ([]int32, error) {
	done, err := tryEach(b.Sel, do)
	if err == nil {
		return b.Sel, nil
	}
	s.spared = s.spared[:0]
	for rest := b.Sel; ; done, err = tryEach(rest, do) {
		if s.spared = append(s.spared, rest[:done]...); err == nil {
			return s.spared, nil
		}
		if err := s.reject(b, rest[done], fmt.Sprintf("%+v", list[rest[done]]), err); err != nil {
			return nil, err
		}
		rest = rest[done+1:]
	}
}

// tryEach stops at the first row that fails, and returns how many came before it.
func tryEach(rows []int32, do func(row int32) error) (done int, err error) {
	defer catch(&err)
	for ; done < len(rows); done++ {
		if err = do(rows[done]); err != nil {
			break
		}
	}
	return done, err
}

// reject applies the error policy to a record. B is nil if it is no row of a batch.
func (s *step) reject(b *batch.Batch, row int32, record string, cause error) error {
	if f, is := errors.AsType[fatal](cause); is {
		return f.error
	}
	failure := &RecordError{Step: s.node.known().name, Record: record, Err: cause}
	origin := batch.Origin{Records: [][]byte{[]byte(record)}}
	if b != nil && len(b.Origin.Positions) > 0 {
		failure.Partition, failure.Position = b.Origin.Partition, b.Origin.Positions[row]
		origin.Partition, origin.Positions = failure.Partition, []int64{failure.Position}
	}
	if s.node.p.OnError == Fail {
		return failure
	}
	if b != nil && len(b.Origin.Records) > 0 {
		origin.Records[0] = b.Origin.Records[row]
	}
	reason := operator.Eval
	if late, is := errors.AsType[untimely](cause); is {
		reason = late.reason
	}
	return s.site.Reject(&batch.Batch{Len: 1, Origin: origin}, 0, reason, failure)
}

// pass pushes some rows of a batch, which it changes, if there are any.
func (s *step) pass(b *batch.Batch, rows []int32) error {
	if b.Sel = rows; len(rows) == 0 {
		return nil
	}
	return s.Push(b)
}

// pusher is an operator whose only opinion is on rows.
type pusher struct {
	operator.Operator
	push func(b *batch.Batch) error
}

func (p *pusher) Push(b *batch.Batch) error { return p.push(b) }

// onRows returns the operator that gives a step's rows to push. That may change the batch's fields, but not what they point to.
func (s *step) onRows(push func(b *batch.Batch) error) operator.Operator {
	own := new(batch.Batch)
	return &pusher{s.Operator, func(b *batch.Batch) error {
		*own = *b
		return push(own)
	}}
}
