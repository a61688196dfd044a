package expr

import (
	"cmp"
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// reference evaluates one row in the plainest way, with exact fractions. It
// shares no arithmetic with the kernels. After a failure its values mean nothing.
type reference struct {
	row    []types.Value
	failed error
}

var boolType = types.Of(types.Bool)

func truth(b bool) types.Value { return types.IntValue(types.Bool, bit(b)) }

func is(v types.Value, b bool) bool { return !v.Null && v.Int == bit(b) }

func (r *reference) eval(e *plan.Expr) types.Value {
	switch e.Kind {
	case plan.ColumnRef:
		return r.row[e.Column]
	case plan.Constant:
		return *e.Value
	}
	result := types.NullOf(e.Type)
	switch e.Func {
	case "and", "or":
		decisive := e.Func == "or"
		result = truth(!decisive)
		for _, arg := range e.Args {
			if v := r.eval(arg); is(v, decisive) {
				return v
			} else if v.Null {
				result = v
			}
		}
	case "case":
		args := e.Args
		for ; len(args) > 1; args = args[2:] {
			if is(r.eval(args[0]), true) {
				return r.eval(args[1])
			}
		}
		if len(args) == 1 {
			return r.eval(args[0])
		}
	case "coalesce":
		for i := 0; i < len(e.Args) && result.Null; i++ {
			result = r.eval(e.Args[i])
		}
	case "in":
		return r.in(e.Args)
	default:
		var args []types.Value
		for _, arg := range e.Args {
			args = append(args, r.eval(arg))
		}
		return r.call(e.Func, e.Type, args)
	}
	return result
}

// in tries the constants before it evaluates any other item.
func (r *reference) in(args []*plan.Expr) types.Value {
	x, result := r.eval(args[0]), truth(false)
	for _, constants := range []bool{true, false} {
		for _, item := range args[1:] {
			if (item.Kind == plan.Constant) != constants {
				continue
			}
			if v := r.eval(item); v.Null || x.Null {
				result = types.NullOf(boolType)
			} else if order(x, v) == 0 {
				return truth(true)
			}
		}
	}
	return result
}

func (r *reference) call(name string, t types.Type, args []types.Value) types.Value {
	a, b, null := args[0], args[len(args)-1], types.NullOf(t)
	switch name {
	case "is null":
		return truth(a.Null)
	case "is true", "is false":
		return truth(is(a, name == "is true"))
	case "is distinct from":
		return truth(a.Null != b.Null || !a.Null && order(a, b) != 0)
	case "nullif":
		if !a.Null && !b.Null && order(a, b) == 0 {
			return null
		}
		return a
	case "greatest", "least":
		if a.Null || !b.Null && order(b, a) == map[string]int{"greatest": 1, "least": -1}[name] {
			return b
		}
		return a
	case "concat":
		return types.StringValue(a.Str + b.Str)
	}
	if a.Null || b.Null {
		return null
	}
	switch name {
	case "=", "<>", "<", "<=", ">", ">=":
		return truth(strings.Contains(name, string("<=>"[order(a, b)+1])))
	case "not":
		return truth(a.Int == 0)
	case "||":
		return types.StringValue(a.Str + b.Str)
	case "upper":
		return types.StringValue(strings.ToUpper(a.Str))
	case "like":
		return truth(naiveLike([]rune(a.Str), []rune(b.Str)))
	case "ilike":
		return truth(naiveLike([]rune(strings.ToLower(a.Str)), []rune(strings.ToLower(b.Str))))
	case castFunc:
		if t.Kind == types.Double {
			f, _ := exact(a).Float64()
			return types.Value{Type: t, Float: f}
		}
		return r.fit(exact(a), t)
	}
	if t.Kind == types.Double {
		x, y := a.Float, b.Float
		return types.Value{Type: t, Float: map[string]float64{"+": x + y, "-": x - y, "*": x * y, "/": x / y, "%": math.Mod(x, y), "abs": math.Abs(x)}[name]}
	}
	return r.arithmetic(name, t, exact(a), exact(b))
}

func (r *reference) arithmetic(name string, t types.Type, x, y *big.Rat) types.Value {
	switch name {
	case "abs":
		return r.fit(x.Abs(x), t)
	case "+":
		return r.fit(x.Add(x, y), t)
	case "-":
		return r.fit(x.Sub(x, y), t)
	case "*":
		return r.fit(x.Mul(x, y), t)
	}
	if y.Sign() == 0 {
		r.failed = types.ErrDivisionByZero
		return types.NullOf(t)
	}
	quotient := new(big.Rat).Quo(x, y)
	whole := new(big.Rat).SetInt(new(big.Int).Quo(quotient.Num(), quotient.Denom()))
	switch {
	case name == "%":
		return r.fit(x.Sub(x, whole.Mul(whole, y)), t)
	case t.Kind == types.Decimal:
		return r.fit(quotient, t)
	default:
		return r.fit(whole, t)
	}
}

// fit rounds x into an integer or decimal type.
func (r *reference) fit(x *big.Rat, t types.Type) types.Value {
	digits := strings.Replace(x.FloatString(int(t.Scale)), ".", "", 1)
	v := types.Value{Type: t}
	var err error
	switch {
	case t.Kind != types.Decimal:
		v.Int, err = strconv.ParseInt(digits, 10, map[types.Kind]int{types.Int: 32, types.BigInt: 64}[t.Kind])
	case len(strings.TrimLeft(digits, "-0")) > int(t.Precision):
		err = errors.New("too many digits")
	default:
		n, _ := new(big.Int).SetString(digits, 10)
		v.Decimal, _ = types.Int128FromBig(n)
	}
	if err != nil {
		r.failed = err
	}
	return v
}

func exact(v types.Value) *big.Rat {
	if v.Type.Kind != types.Decimal {
		return big.NewRat(v.Int, 1)
	}
	return new(big.Rat).SetFrac(v.Decimal.Big(), new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(v.Type.Scale)), nil))
}

func order(a, b types.Value) int {
	switch a.Type.Layout() {
	case types.Floats:
		return cmp.Compare(-b.Float, -a.Float) // cmp puts NaN lowest
	case types.Strings:
		return strings.Compare(a.Str, b.Str)
	default:
		return exact(a).Cmp(exact(b))
	}
}

// naiveLike backtracks. A backslash is never last in its patterns.
func naiveLike(s, pattern []rune) bool {
	switch {
	case len(pattern) == 0:
		return len(s) == 0
	case pattern[0] == '%':
		return naiveLike(s, pattern[1:]) || len(s) > 0 && naiveLike(s[1:], pattern)
	case len(s) == 0:
		return false
	case pattern[0] == '\\':
		return s[0] == pattern[1] && naiveLike(s[1:], pattern[2:])
	default:
		return (pattern[0] == '_' || pattern[0] == s[0]) && naiveLike(s[1:], pattern[1:])
	}
}
