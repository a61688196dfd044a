package planner

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// Link gives a stored plan the functions that a Go program had registered when it was made.
// It reflects on the plan, so that no kind of node can be overlooked.
func (r Registered) Link(root *plan.Node) error {
	for n := range root.All {
		own := *n
		own.Input, own.Right = nil, nil
		if err := r.linkIn(reflect.ValueOf(own)); err != nil {
			return err
		}
	}
	return nil
}

func (r Registered) linkIn(v reflect.Value) (err error) {
	switch v.Kind() {
	case reflect.Pointer:
		return r.linkIn(v.Elem())
	case reflect.Slice:
		for i := 0; err == nil && i < v.Len(); i++ {
			err = r.linkIn(v.Index(i))
		}
	case reflect.Struct:
		if v.CanAddr() {
			err = r.linkCall(v.Addr().Interface())
		}
		for field, value := range v.Fields() {
			if field.IsExported() && field.Tag.Get("json") != "-" {
				err = cmp.Or(err, r.linkIn(value))
			}
		}
	default:
	}
	return err
}

// linkCall links a part of a plan, if it is a call that has yet to be.
func (r Registered) linkCall(part any) error {
	switch call := part.(type) {
	case *plan.Expr:
		if name, registered := strings.CutPrefix(call.Func, plan.ProgramPrefix); registered && call.Routine == nil {
			routine := r.Scalars[name]
			if routine == nil || routine.Result != call.Type || !takesExactly(routine.Params, call.Args) {
				return unregistered(name, routine != nil)
			}
			call.Routine = routine
		}
	case *plan.AggregateCall:
		if name, registered := strings.CutPrefix(call.Func, plan.ProgramPrefix); registered && call.Fold == nil {
			fold := r.Aggregates[name]
			if fold == nil || fold.Result != call.Type || fold.State != call.State || !takesExactly(fold.Params, call.Args) {
				return unregistered(name, fold != nil)
			}
			call.Fold = fold
		}
	}
	return nil
}

func takesExactly(params []types.Type, args []*plan.Expr) bool {
	return slices.EqualFunc(params, args, func(param types.Type, arg *plan.Expr) bool { return param == arg.Type })
}

func unregistered(name string, changed bool) error {
	problem := "which is not registered"
	if changed {
		problem = "whose arguments, result or accumulator had other types when the query was made"
	}
	return sqlerr.New(sqlerr.UndefinedFunction, "the query calls the Go function %s, %s", name, problem).
		WithHint("Open the data directory from a program that has the function as it was, or drop the query.")
}
