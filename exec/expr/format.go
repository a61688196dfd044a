package expr

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// Format writes e much as SQL would, for people to read. Columns names its input.
func Format(e *plan.Expr, columns []types.Column) string {
	switch e.Kind {
	case plan.ColumnRef:
		if e.Column < len(columns) && columns[e.Column].Name != "" {
			return columns[e.Column].Name
		}
		return "#" + strconv.Itoa(e.Column)
	case plan.Constant:
		return formatValue(*e.Value)
	case plan.RowTime:
		return "event_time"
	case plan.Clock:
		return "proctime()"
	case plan.RowPosition:
		return "position"
	case plan.RowPartition:
		return "partition"
	case plan.Parameter:
		return "outer" + strconv.Itoa(e.Column+1)
	case plan.Variable:
		return "x" + strconv.Itoa(e.Column+1)
	}
	write := notationOf(e)
	args := make([]string, len(e.Args))
	for i, arg := range e.Args {
		if args[i] = Format(arg, columns); write != nil && notationOf(arg) != nil && !bindsTightly(arg) {
			args[i] = "(" + args[i] + ")"
		}
	}
	switch e.Func {
	case structFunc:
		for i, field := range e.Type.Fields() {
			args[i] = field.Name + " := " + args[i]
		}
	case fieldFunc:
		args[1] = e.Args[0].Type.Fields()[e.Args[1].Value.Int].Name
	}
	switch last := len(args) - 1; {
	case e.Kind == plan.Lambda:
		return "(" + strings.Join(args[:last], ", ") + ") => " + args[last]
	case write != nil:
		return write(strings.ToUpper(e.Func), args)
	case e.Func == castFunc:
		return "CAST(" + args[0] + " AS " + e.Type.String() + ")"
	default:
		return e.Func + "(" + strings.Join(args, ", ") + ")"
	}
}

func formatValue(v types.Value) string {
	switch kind := v.Type.Kind; {
	case v.Null, isInteger(kind), kind == types.Decimal, kind == types.Double && math.Abs(v.Float) <= math.MaxFloat64:
		return v.String()
	case kind == types.Bool:
		return strconv.FormatBool(v.Int != 0)
	case kind == types.String, kind == types.Unknown:
		return "'" + strings.ReplaceAll(v.Str, "'", "''") + "'"
	default:
		return v.Type.String() + " '" + strings.ReplaceAll(v.String(), "'", "''") + "'"
	}
}

// notation writes an operator around its arguments.
type notation func(operator string, args []string) string

func notationOf(e *plan.Expr) notation {
	if fn := functionsByName[e.Func]; fn != nil {
		return fn.notation
	}
	return nil
}

// infix goes between two arguments, or before one.
func infix(operator string, args []string) string {
	if len(args) == 1 {
		return operator + " " + args[0]
	}
	return chain(operator, args)
}

func chain(operator string, args []string) string { return strings.Join(args, " "+operator+" ") }

func postfix(operator string, args []string) string { return strings.Join(args, ", ") + " " + operator }

func inList(operator string, args []string) string {
	first := min(len(args), 1)
	return postfix(operator, args[:first]) + " (" + strings.Join(args[first:], ", ") + ")"
}

func withEscape(operator string, args []string) string {
	if len(args) == 3 {
		return chain(operator, args[:2]) + " ESCAPE " + args[2]
	}
	return chain(operator, args)
}

func branches(operator string, args []string) string {
	words := []string{operator}
	for ; len(args) > 1; args = args[2:] {
		words = append(words, "WHEN", args[0], "THEN", args[1])
	}
	if len(args) == 1 {
		words = append(words, "ELSE", args[0])
	}
	return strings.Join(append(words, "END"), " ")
}

func bindsTightly(e *plan.Expr) bool {
	return slices.Contains([]string{ArrayFunc, MapFunc, structFunc, fieldFunc, SubscriptFunc}, e.Func)
}

func arrayNotation(_ string, args []string) string { return "ARRAY[" + strings.Join(args, ", ") + "]" }

func mapNotation(_ string, args []string) string {
	var entries []string
	for entry := range slices.Chunk(args, 2) {
		entries = append(entries, strings.Join(entry, " := "))
	}
	return "MAP(" + strings.Join(entries, ", ") + ")"
}

func structNotation(_ string, args []string) string {
	return "STRUCT(" + strings.Join(args, ", ") + ")"
}

func fieldNotation(operator string, args []string) string { return strings.Join(args, operator) }

func subscriptNotation(_ string, args []string) string {
	first := min(len(args), 1)
	return strings.Join(args[:first], "") + "[" + strings.Join(args[first:], ", ") + "]"
}
