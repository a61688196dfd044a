package sql

import (
	"fmt"
	"strings"

	"github.com/chronos-sql/chronos/sql/ast"
)

// render writes an expression as PostgreSQL would read it, with every operation in parentheses.
func render(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Literal:
		switch e.Kind {
		case ast.Null:
			return "null"
		case ast.String:
			return "'" + strings.ReplaceAll(e.Text, "'", "''") + "'"
		}
		if e.Text[0] == '-' {
			return "(" + e.Text + ")"
		}
		return e.Text
	case *ast.Param:
		return fmt.Sprintf("$%d", e.Number)
	case *ast.Column:
		return strings.TrimPrefix(e.Relation+"."+e.Name, ".")
	case *ast.Star:
		return strings.TrimPrefix(e.Relation+".*", ".")
	case *ast.Cast:
		return fmt.Sprintf("cast(%s as %s)", render(e.Value), e.Type)
	case *ast.Operator:
		return "(" + renderOperator(e.Name, renderAll(e.Args)) + ")"
	case *ast.Call:
		text := strings.Join(renderAll(e.Args), ", ")
		if e.Distinct {
			text = "distinct " + text
		}
		if e.Filter != nil {
			text += ") filter (where " + render(e.Filter)
		}
		return e.Name + "(" + text + ")"
	case *ast.Case:
		text := "case"
		if e.Operand != nil {
			text += " " + render(e.Operand)
		}
		for _, b := range e.Branches {
			text += " when " + render(b.When) + " then " + render(b.Then)
		}
		if e.Else != nil {
			text += " else " + render(e.Else)
		}
		return text + " end"
	}
	panic(fmt.Sprintf("the tree holds a %T", e))
}

func renderAll(list []ast.Expr) []string {
	texts := make([]string, len(list))
	for i, e := range list {
		texts[i] = render(e)
	}
	return texts
}

func renderOperator(name string, args []string) string {
	switch {
	case name == "in":
		return args[0] + " in (" + strings.Join(args[1:], ", ") + ")"
	case name == "between":
		return args[0] + " between " + args[1] + " and " + args[2]
	case strings.HasSuffix(name, "like") && len(args) == 3:
		return args[0] + " " + name + " " + args[1] + " escape " + args[2]
	case len(args) > 1:
		return strings.Join(args, " "+name+" ")
	case strings.HasPrefix(name, "is "):
		return args[0] + " " + name
	}
	return name + " " + args[0]
}
