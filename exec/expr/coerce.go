package expr

import (
	"slices"
	"strconv"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// Each kind widens implicitly to those after it on its ladder.
var (
	numberLadder = []types.Kind{types.Int, types.BigInt, types.Decimal, types.Double}
	momentLadder = []types.Kind{types.Date, types.Timestamp}
)

// widening returns the number of steps up from one kind to another, if there is a way.
func widening(from, to types.Kind) (steps int, ok bool) {
	for _, ladder := range [...][]types.Kind{numberLadder, momentLadder} {
		if low, high := slices.Index(ladder, from), slices.Index(ladder, to); 0 <= low && low < high {
			return high - low, true
		}
	}
	return 0, from == to
}

// promote converts args in place for a kernel that reads the given kind.
// Decimals keep their own scales, and an INTEGER is held as a BIGINT already.
func promote(args []*plan.Expr, kind types.Kind) (err error) {
	for i, arg := range args {
		if arg.Type.Kind == types.Int && kind == types.BigInt {
			continue
		}
		if args[i], err = Cast(arg, types.Of(kind)); err != nil {
			return err
		}
	}
	return nil
}

// commonKind returns the kind to which all of args widen. Literals alone are strings.
func commonKind(args []*plan.Expr) (types.Kind, error) {
	common := types.Unknown
	for _, arg := range args {
		kind := arg.Type.Kind
		if _, wider := widening(common, kind); wider || common == types.Unknown {
			common = kind
		} else if _, narrower := widening(kind, common); !narrower && kind != types.Unknown {
			return 0, sqlerr.New(sqlerr.DatatypeMismatch, "types %s and %s cannot be matched", types.Of(common), types.Of(kind)).
				WithHint("%s", castHint(args))
		}
	}
	if common == types.Unknown {
		return types.String, nil
	}
	return common, nil
}

// unify converts args in place to one type that holds them all.
func unify(args []*plan.Expr) (types.Type, error) {
	if slices.ContainsFunc(args, isNested) {
		return unifyNested(args)
	}
	kind, err := commonKind(args)
	common := types.Type{Kind: kind, Domain: commonDomain(args)}
	if err == nil {
		err = promote(args, kind)
	}
	if err != nil {
		return types.Type{}, err
	}
	if kind == types.Decimal {
		common = unionType(args)
	}
	for i, arg := range args {
		if args[i], err = Cast(arg, common); err != nil {
			return types.Type{}, err
		}
	}
	return common, nil
}

// commonDomain returns the Domain of all those args that have a type, if they have the same.
func commonDomain(args []*plan.Expr) (common types.Domain) {
	for _, arg := range args {
		if t := arg.Type; t.Kind != types.Unknown {
			if t.Domain == 0 || common != 0 && common != t.Domain {
				return 0
			}
			common = t.Domain
		}
	}
	return common
}

// resolveComparison converts args in place so that they can be compared.
func resolveComparison(args []*plan.Expr) (types.Type, error) {
	kind, err := commonKind(args)
	if err != nil {
		return types.Type{}, errNoMatch
	}
	if slices.ContainsFunc(args, isNested) {
		_, err := unifyNested(args)
		return types.Of(types.Bool), err
	}
	if kind == types.BigInt {
		for i, arg := range args {
			args[i] = asEpochMillis(arg)
		}
	}
	return types.Of(types.Bool), promote(args, kind)
}

// asEpochMillis turns a literal that is a timestamp into milliseconds, for
// ksqlDB's WINDOWSTART >= '2026-01-01T00:00:00'. It returns anything else as it is.
func asEpochMillis(e *plan.Expr) *plan.Expr {
	if v, ok := literal(e); ok && v.Type.Kind == types.Unknown {
		if micros, err := types.ParseTimestamp(v.Str); err == nil {
			return Const(types.IntValue(types.BigInt, epochMillis(micros)))
		}
	}
	return e
}

// resolveConditions requires each of args to be a BOOLEAN.
func resolveConditions(args []*plan.Expr) (types.Type, error) {
	for _, arg := range args {
		if kind := arg.Type.Kind; kind != types.Bool && kind != types.Unknown {
			return types.Type{}, sqlerr.New(sqlerr.DatatypeMismatch, "a condition must be type BOOLEAN, not type %s", arg.Type).
				WithHint("Compare it with a value, as in x <> 0.")
		}
	}
	return types.Of(types.Bool), promote(args, types.Bool)
}

// decimalFor chooses the type of e as a DECIMAL whose digits were not given.
func decimalFor(e *plan.Expr) (types.Type, error) {
	v, known := literal(e)
	switch kind := e.Type.Kind; {
	case kind == types.Decimal:
		return e.Type, nil
	case known && (kind == types.Unknown || kind == types.String):
		return types.DecimalTypeOf(v.Str)
	case known && (kind == types.Int || kind == types.BigInt):
		return types.DecimalTypeOf(strconv.FormatInt(v.Int, 10))
	case e.Kind == plan.Constant && !known:
		return types.DecimalOf(1, 0), nil // a NULL must not widen what it meets
	case kind == types.Int:
		return types.DecimalOf(10, 0), nil
	case kind == types.BigInt:
		return types.DecimalOf(19, 0), nil
	default:
		return types.DecimalOf(types.MaxPrecision, 12), nil
	}
}
