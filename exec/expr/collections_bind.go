package expr

import (
	"slices"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// resolver is the type of function.resolve.
type resolver = func(args []*plan.Expr) (types.Type, error)

// collection checks that args[0] is an array or a map, as kind says. A literal is read as one of VARCHARs.
func collection(args []*plan.Expr, kind types.Kind) error {
	text := types.Of(types.String)
	switch args[0].Type.Kind {
	case kind:
		return nil
	case types.Unknown:
		if kind == types.Map {
			return convert(args[:1], types.MapOf(text, text))
		}
		return convert(args[:1], types.ArrayOf(text))
	}
	return errNoMatch
}

// onCollection resolves a function of an array or map, and then of scalars of the given kinds.
func onCollection(kind types.Kind, result func([]*plan.Expr) types.Type, rest ...types.Kind) resolver {
	return func(args []*plan.Expr) (types.Type, error) {
		err := collection(args, kind)
		for i := 1; err == nil && i < len(args); i++ {
			err = expect(args[i:i+1], rest[i-1])
		}
		if err != nil {
			return types.Type{}, err
		}
		return result(args), nil
	}
}

// onAlike resolves a function of arrays or maps that take one type, which is its result's.
func onAlike(kind types.Kind) resolver {
	return func(args []*plan.Expr) (types.Type, error) {
		if !slices.ContainsFunc(args, isNested) {
			if err := collection(args, kind); err != nil {
				return types.Type{}, err
			}
		}
		t, err := unifyNested(args)
		if err == nil && t.Kind != kind {
			err = errNoMatch
		}
		return t, err
	}
}

// onElement resolves a function of an array, at the given position, and a value like its elements.
func onElement(array int, result func([]*plan.Expr) types.Type) resolver {
	return func(args []*plan.Expr) (types.Type, error) {
		value := 1 - array
		t, err := commonType(unsettled(args[array]), types.ArrayOf(unsettled(args[value])))
		if err != nil {
			return t, errNoMatch
		}
		t = settled(t)
		if err = convert(args[array:array+1], t); err == nil {
			err = convert(args[value:value+1], t.Elem())
		}
		if err != nil {
			return t, err
		}
		return result(args[array:]), nil
	}
}

func elementType(args []*plan.Expr) types.Type { return args[0].Type.Elem() }

func arrayOfSame(args []*plan.Expr) types.Type { return types.ArrayOf(args[0].Type) }

func arrayOfKeys(args []*plan.Expr) types.Type { return types.ArrayOf(args[0].Type.Key()) }

func arrayOfValues(args []*plan.Expr) types.Type { return types.ArrayOf(elementType(args)) }

func arrayOfEntries(args []*plan.Expr) types.Type {
	return types.ArrayOf(types.StructOf([]types.Column{{Name: "k", Type: args[0].Type.Key()}, {Name: "v", Type: elementType(args)}}))
}

// arrayOperator returns the function that || stands for, which is itself unless it has an array.
func arrayOperator(args []*plan.Expr) string {
	a, b := args[0].Type, args[1].Type
	switch {
	case a.Kind == types.Array && b.Kind != types.Unknown && (b.Kind != types.Array || b.Depth() < a.Depth()):
		return "array_append"
	case b.Kind == types.Array && a.Kind != types.Unknown && (a.Kind != types.Array || a.Depth() < b.Depth()):
		return "array_prepend"
	case a.Kind == types.Array || b.Kind == types.Array:
		return "array_concat"
	}
	return "||"
}

func resolveCardinality(args []*plan.Expr) (types.Type, error) {
	if args[0].Type.Kind == types.Map {
		return types.Of(types.Int), nil
	}
	return types.Of(types.Int), collection(args, types.Array)
}

func resolveAsMap(args []*plan.Expr) (types.Type, error) {
	for i := range args {
		if err := collection(args[i:], types.Array); err != nil {
			return types.Type{}, err
		}
	}
	return types.MapOf(args[0].Type.Elem(), args[1].Type.Elem()), nil
}

func resolveSeries(args []*plan.Expr) (types.Type, error) {
	kind := types.Int
	if slices.ContainsFunc(args, func(arg *plan.Expr) bool { return arg.Type.Kind != types.Int }) {
		kind = types.BigInt
	}
	return types.ArrayOf(types.Of(kind)), expect(args, kind)
}
