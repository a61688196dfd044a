package expr

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// function is one entry of the table. It has either overloads, or resolve and build.
type function struct {
	// names begins with the one that plans store, which never changes.
	names []string
	// params and summary document a named function. An operator has notation instead.
	params, summary string
	notation        notation
	// category and example are those of Doc.
	category, example string
	// volatile is true if the same arguments can give different results.
	volatile bool

	overloads []overload

	// resolve serves functions that take any type or any number of arguments.
	// It converts args in place, and returns the result's type.
	resolve func(args []*plan.Expr) (types.Type, error)
	build   builder
	// overMembers stands for build in a function whose last arguments are lambdas.
	overMembers func(call *plan.Expr, lambdas []*lambda) builder
	// minArgs and maxArgs bound what resolve is given.
	minArgs, maxArgs int

	// check, if set, refuses constant arguments on which every row would fail.
	check    func(args []*plan.Expr) error
	fallback fallback
}

// fallback, if it has a value, is what stands for a NULL in an optional argument or, if arg is 0, in the result.
type fallback struct {
	arg   int
	value *types.Value
}

func (f fallback) around(e *plan.Expr) *plan.Expr {
	return folded("coalesce", e.Type, e, Const(*f.value))
}

// overload is a function's form for one list of kinds.
type overload struct {
	params []types.Kind
	result func(args []*plan.Expr) types.Type
	kernel kernel
}

// errNoMatch is how resolve says that the arguments' types do not suit.
var errNoMatch = errors.New("no form of the function takes these types")

// Bind types a call of a function or operator, whose name is in lower case. It
// chooses the overload, adds implicit casts, reads untyped literals as the
// types that they meet, and folds constants.
func Bind(name string, args []*plan.Expr) (*plan.Expr, error) {
	if name == "||" && len(args) == 2 {
		name = arrayOperator(args)
	}
	fn := functionsByName[name]
	if fn == nil {
		return nil, unknownFunction(name, args)
	}
	typed := slices.Clone(args)
	result, err := fn.typeCall(typed)
	if errors.Is(err, errNoMatch) {
		return nil, fn.mismatch(name, args)
	}
	if err == nil {
		err = result.Check()
	}
	if err == nil && fn.check != nil {
		err = fn.check(typed)
	}
	if err != nil {
		return nil, err
	}
	switch f := fn.fallback; {
	case f.value != nil && f.arg == 0:
		return f.around(folded(fn.names[0], result, typed...)), nil
	case f.value != nil && f.arg < len(typed):
		typed[f.arg] = f.around(typed[f.arg])
	}
	return folded(fn.names[0], result, typed...), nil
}

func (fn *function) typeCall(args []*plan.Expr) (types.Type, error) {
	if fn.resolve != nil {
		if len(args) < fn.minArgs || len(args) > fn.maxArgs {
			return types.Type{}, errNoMatch
		}
		return fn.resolve(args)
	}
	o := fn.choose(args)
	if o == nil {
		return types.Type{}, errNoMatch
	}
	for i, kind := range o.params {
		if err := promote(args[i:i+1], kind); err != nil {
			return types.Type{}, err
		}
	}
	return o.result(args), nil
}

// choose returns the first of the overloads that are nearest to args, or nil.
func (fn *function) choose(args []*plan.Expr) (best *overload) {
	least := math.MaxInt
	for i := range fn.overloads {
		if cost, ok := fn.overloads[i].cost(args); ok && cost < least {
			best, least = &fn.overloads[i], cost
		}
	}
	return best
}

// cost measures how far args are from the parameters. Widening counts for most.
// As in PostgreSQL, a literal would rather be of another argument's kind, and
// failing that a string, and failing that a double.
func (o *overload) cost(args []*plan.Expr) (cost int, ok bool) {
	if len(args) != len(o.params) {
		return 0, false
	}
	for i, param := range o.params {
		switch kind := args[i].Type.Kind; {
		case kind != types.Unknown:
			steps, ok := widening(kind, param)
			if !ok {
				return 0, false
			}
			cost += 100 * steps
		case slices.ContainsFunc(args, func(arg *plan.Expr) bool { return arg.Type.Kind == param }):
		case param == types.String:
			cost++
		case param == types.Double:
			cost += 2
		default:
			cost += 3
		}
	}
	return cost, true
}

func unknownFunction(name string, args []*plan.Expr) error {
	err := sqlerr.New(sqlerr.UndefinedFunction, "function %s(%s) does not exist", name, typeList(args))
	var names []string
	for _, doc := range Functions() {
		names = append(names, doc.Name)
	}
	if nearest := Suggest(name, names); nearest != "" {
		return err.WithHint("Did you mean %s?", nearest)
	}
	return err.WithHint("SHOW FUNCTIONS lists the functions.")
}

func (fn *function) mismatch(name string, args []*plan.Expr) error {
	if fn.notation == nil {
		return sqlerr.New(sqlerr.UndefinedFunction, "function %s(%s) does not exist", name, typeList(args)).
			WithHint("Call it as %s(%s). %s", name, fn.params, castHint(args))
	}
	const shown = 8 // an IN list may be very long
	use := fn.notation(strings.ToUpper(name), typeNames(args[:min(len(args), shown)]))
	return sqlerr.New(sqlerr.UndefinedFunction, "operator does not exist: %s", use).WithHint("%s", castHint(args))
}

// castHint suggests how to reconcile the types of args.
func castHint(args []*plan.Expr) string {
	has := func(kinds ...types.Kind) bool {
		return slices.ContainsFunc(args, func(arg *plan.Expr) bool { return slices.Contains(kinds, arg.Type.Kind) })
	}
	if has(types.Timestamp) && has(types.Int, types.BigInt) {
		return "from_unixtime and unix_timestamp convert between TIMESTAMP and milliseconds since 1970. A length of time is written INTERVAL '5 seconds'."
	}
	return "You might need to convert an argument with CAST(x AS type)."
}

func typeNames(args []*plan.Expr) []string {
	names := make([]string, len(args))
	for i, arg := range args {
		names[i] = arg.Type.String()
	}
	return names
}

func typeList(args []*plan.Expr) string { return strings.Join(typeNames(args), ", ") }
