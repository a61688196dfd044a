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
		return fmt.Sprintf("cast(%s as %s)", render(e.Value), renderType(e.Type))
	case *ast.Array:
		return "array[" + strings.Join(renderAll(e.Elements), ", ") + "]"
	case *ast.Map:
		return fmt.Sprint("map", renderAll(e.Keys), renderAll(e.Values))
	case *ast.Struct:
		return fmt.Sprint("struct", texts(e.Names), renderAll(e.Values))
	case *ast.Field:
		return render(e.Value) + "->" + e.Name.Text
	case *ast.AllFields:
		return render(e.Value) + "->*"
	case *ast.Subscript:
		return render(e.Value) + "[" + render(e.Index) + "]"
	case *ast.Subquery:
		return [...]string{"", "exists", "array", "any", "all"}[e.Kind] + "(select " + render(e.Query.Items[0].Expr) + ")"
	case *ast.Lambda:
		return fmt.Sprint(texts(e.Params), " => ", render(e.Body))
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

func texts(names []ast.Name) (list []string) {
	for _, name := range names {
		list = append(list, name.Text)
	}
	return list
}

func renderType(t ast.Type) string {
	switch {
	case t.Name.Text != "":
		return t.Name.Text
	case t.Key != nil:
		return "map<" + renderType(*t.Key) + ", " + renderType(*t.Elem) + ">"
	case t.Elem != nil:
		return renderType(*t.Elem) + "[]"
	case t.Fields == nil:
		return t.Scalar.String()
	}
	var fields []string
	for _, f := range t.Fields {
		fields = append(fields, f.Name.Text+" "+renderType(f.Type))
	}
	return "struct<" + strings.Join(fields, ", ") + ">"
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
