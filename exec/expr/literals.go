package expr

import (
	"slices"
	"strconv"
	"strings"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// coerceLiterals converts, in place, the constants of a list that ksqlDB's laxer rules let it hold and
// PostgreSQL's would refuse: any among text, if that comes first, and among whole numbers, the text of a wider one.
func coerceLiterals(list []*plan.Expr) {
	first := slices.IndexFunc(list, func(e *plan.Expr) bool { return e.Kind != plan.Constant || !e.Value.Null })
	common, err := commonKind(list)
	switch {
	case first < 0:
	case isText(list[first]) && (err != nil || !canPromote(list, common)):
		for i, e := range list {
			if e.Kind == plan.Constant && !e.Type.Nested() {
				list[i] = orItself(e, types.Of(types.String))
			}
		}
	case err == nil && (common == types.Int || common == types.BigInt):
		for i, e := range list {
			if v, ok := literal(e); ok && v.Type.Kind == types.Unknown {
				list[i] = orItself(e, numberTypeOf(v.Str, common))
			}
		}
	}
}

func isText(e *plan.Expr) bool { return e.Type.Kind == types.String || e.Type.Kind == types.Unknown }

func canPromote(list []*plan.Expr, kind types.Kind) bool {
	return slices.ContainsFunc(list, isNested) || promote(slices.Clone(list), kind) == nil
}

// orItself casts a constant if it can. If not, the list's own rules will say why it does not belong.
func orItself(e *plan.Expr, to types.Type) *plan.Expr {
	if cast, err := Cast(e, to); err == nil {
		return cast
	}
	return e
}

// numberTypeOf returns the narrowest type, from least up, that holds the number in some text.
func numberTypeOf(text string, least types.Kind) types.Type {
	if n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64); err == nil && n != int64(int32(n)) {
		return types.Of(types.BigInt)
	} else if t, notNumber := types.DecimalTypeOf(text); err != nil && notNumber == nil {
		return t
	}
	return types.Of(least)
}

// unifyMembers is unify for the members of an array or a map.
func unifyMembers(list []*plan.Expr) (types.Type, error) {
	coerceLiterals(list)
	return unify(list)
}

// resolveIn is resolveComparison for IN and its list.
func resolveIn(args []*plan.Expr) (types.Type, error) {
	coerceLiterals(args)
	return resolveComparison(args)
}
