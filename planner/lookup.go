package planner

import (
	"slices"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/window"
)

// maxKeyRanges bounds the combinations of IN lists that are looked up one by one.
const maxKeyRanges = 100_000

// constraint is what WHERE requires of one column: to be one of points, if there are
// any, and to lie from low to high. It may be looser than WHERE, but never tighter.
type constraint struct {
	points    []types.Value
	low, high *types.Value
	// startOf is set if the column is the start of these windows.
	startOf *window.Spec
}

// keyRanges returns the parts of a table that can satisfy WHERE, or nil for all of it.
func (q *selection) keyRanges(table part) []plan.KeyRange {
	constraints := map[int]*constraint{}
	for _, column := range table.relation.Key {
		constraints[table.first+column] = &constraint{}
	}
	if spec := table.relation.Window; spec != nil {
		constraints[table.first+table.relation.Key[len(table.relation.GroupKey())]].startOf = spec
	}
	q.constrain(q.syntax.Where, constraints)

	ranges := []plan.KeyRange{{}}
	for _, column := range table.relation.Key {
		c := constraints[table.first+column]
		if len(c.points) == 0 || len(c.points)*len(ranges) > maxKeyRanges {
			for i := range ranges {
				ranges[i].Low, ranges[i].High = c.low, c.high
			}
			break
		}
		var narrowed []plan.KeyRange
		for _, r := range ranges {
			for _, point := range c.points {
				narrowed = append(narrowed, plan.KeyRange{Prefix: append(slices.Clip(r.Prefix), point)})
			}
		}
		ranges = narrowed
	}
	if first := ranges[0]; first.Prefix == nil && first.Low == nil && first.High == nil {
		return nil
	}
	return ranges
}

var mirrored = map[string]string{"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

// constrain notes what each conjunct of a condition says about a key column.
func (q *selection) constrain(condition ast.Expr, constraints map[int]*constraint) {
	o, ok := condition.(*ast.Operator)
	switch {
	case !ok:
	case o.Name == "and":
		for _, conjunct := range o.Args {
			q.constrain(conjunct, constraints)
		}
	case o.Name == "in":
		q.compare(o.Args[0], "=", o.Args[1:], constraints)
	case o.Name == "between":
		q.compare(o.Args[0], ">=", o.Args[1:2], constraints)
		q.compare(o.Args[0], "<=", o.Args[2:], constraints)
	case mirrored[o.Name] != "":
		q.compare(o.Args[0], o.Name, o.Args[1:], constraints)
		q.compare(o.Args[1], mirrored[o.Name], o.Args[:1], constraints)
	}
}

// compare notes that subject, if it is a key column, stands in a relation to one of some operands.
func (q *selection) compare(subject ast.Expr, operator string, operands []ast.Expr, constraints map[int]*constraint) {
	name, ok := subject.(*ast.Column)
	if !ok || q.perRowWindow && isWindowColumn(name.Name) {
		return
	}
	e, err := q.perRow("WHERE").resolve(name)
	if err != nil {
		return
	}
	column, inMillis := e, e.Func == epochMillisFunc
	if inMillis {
		column = e.Args[0]
	}
	c := constraints[column.Column]
	if column.Kind != plan.ColumnRef || c == nil || inMillis && c.startOf == nil {
		return
	}
	values := q.exactValues(operands, e.Type, inMillis)
	if len(values) == 0 {
		return
	}
	// A session starts at a row's own time, which may be anywhere in the millisecond.
	inexact := inMillis && c.startOf.Kind == window.Session
	if operator == "=" && !inexact {
		c.points = values
		return
	}
	low, high := values[0], values[0]
	if inexact {
		low.Int, high.Int = low.Int-(types.Millisecond-1), high.Int+(types.Millisecond-1)
	}
	if len(values) == 1 && operator[0] != '<' {
		c.low = &low
	}
	if len(values) == 1 && operator[0] != '>' {
		c.high = &high
	}
}

// exactValues returns the distinct values that operands have as a t, or nil unless all convert exactly.
func (q *selection) exactValues(operands []ast.Expr, t types.Type, inMillis bool) (values []types.Value) {
	seen := map[types.Value]bool{}
	for _, operand := range operands {
		value, exact := q.exactValue(operand, t)
		if exact && inMillis {
			micros, err := types.TimestampFromMillis(value.Int)
			value, exact = types.IntValue(types.Timestamp, micros), err == nil
		}
		if !exact {
			return nil
		}
		if !seen[value] {
			seen[value], values = true, append(values, value)
		}
	}
	return values
}

func (q *selection) exactValue(operand ast.Expr, t types.Type) (types.Value, bool) {
	original, err := q.constants("WHERE").bind(operand)
	// Many integers equal one double, and the two zeros of a double equal each other.
	if err != nil || original.Type.Kind == types.Double || t.Kind == types.Double || t.Nested() {
		return types.Value{}, false
	}
	// An untyped literal is read as the comparison with the column reads it.
	comparison, err := expr.Bind("=", []*plan.Expr{expr.Column(0, t), original})
	if err != nil {
		return types.Value{}, false
	}
	converted, err := expr.Cast(comparison.Args[1], t)
	if err != nil {
		return types.Value{}, false
	}
	value, err := expr.Evaluate(converted)
	if err != nil || value.Null {
		return value, false
	}
	equal, err := expr.Bind("=", []*plan.Expr{expr.Const(value), original})
	if err != nil {
		return value, false
	}
	same, err := expr.Evaluate(equal)
	return value, err == nil && !same.Null && same.Int != 0
}
