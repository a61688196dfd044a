package planner

import (
	"cmp"
	"strings"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

func (q *selection) bindOutputs() error {
	for _, item := range q.syntax.Items {
		var err error
		if star, ok := item.Expr.(*ast.Star); ok && item.Alias.Text == "" {
			err = q.expand(star)
		} else if all, ok := item.Expr.(*ast.AllFields); ok && item.Alias.Text == "" {
			err = q.expandFields(all)
		} else {
			err = q.bindOutput(item)
		}
		if err = cmp.Or(err, checkCount(len(q.outputs), "outputs", item.Expr.Position())); err != nil {
			return err
		}
	}
	return nil
}

func (q *selection) expand(star *ast.Star) error {
	parts, err := q.partsCalled(star.Relation, star.Pos)
	if err != nil {
		return err
	}
	if parts == nil {
		return sqlerr.New(sqlerr.SyntaxError, "SELECT * needs a FROM clause").At(star.Pos)
	}
	add := func(name string, e *plan.Expr) {
		q.outputs = append(q.outputs, output{name: ast.Name{Text: name, Pos: star.Pos}, expr: e})
	}
	columns := q.star
	if star.Relation != "" {
		columns = parts[0].star(q.perRow("SELECT").now())
	}
	for _, c := range columns {
		if !q.perRowWindow || !isWindowColumn(c.name) {
			add(q.prefixed(c.alias, c.name), q.placed(c.expr, star.Pos))
		}
	}
	if !q.perRowWindow {
		return q.expandKeyWindows(parts, star.Pos)
	}
	for _, name := range timestampWindowColumns {
		e, err := q.windowColumn(name, star.Pos)
		if err != nil {
			return err
		}
		add(q.fold(name), e)
	}
	return nil
}

// prefixed names a column of a join as ksqlDB does, where the query makes a relation.
func (q *selection) prefixed(alias, name string) string {
	if q.persistent && q.depth == 0 && q.joins && alias != "" {
		return alias + "_" + name
	}
	return name
}

// isShared reports whether more than one input has a column of some name.
func (q *selection) isShared(name string) bool {
	_, everywhere := recordNames[strings.ToLower(name)]
	return everywhere || len(q.find(&ast.Column{Name: name}, q.parts)) > 1
}

func (q *selection) expandFields(all *ast.AllFields) error {
	value, err := q.perGroup("SELECT").bind(all.Value)
	if err != nil {
		return err
	}
	if value.Type.Kind != types.Struct {
		return sqlerr.New(sqlerr.DatatypeMismatch, "->* needs a STRUCT, not type %s", value.Type).At(all.Pos)
	}
	for _, f := range value.Type.Fields() {
		name := ast.Name{Text: f.Name, Pos: all.Pos}
		if err := q.bindOutput(ast.SelectItem{Expr: &ast.Field{At: all.At, Value: all.Value, Name: name}, Alias: name}); err != nil {
			return err
		}
	}
	return nil
}

func (q *selection) bindOutput(item ast.SelectItem) error {
	e, err := q.perGroup("SELECT").bind(item.Expr)
	o := output{name: item.Alias, expr: e}
	if o.name.Text == "" {
		o.name = ast.Name{Text: cmp.Or(impliedName(item.Expr), kindName(item.Expr)), Pos: item.Expr.Position()}
		switch written := item.Expr.(type) {
		case *ast.Column:
			if q.joins && q.isShared(written.Name) {
				o.name.Text = q.prefixed(written.Relation, written.Name)
			}
		case *ast.Field:
			o.unnamed, o.ofField = true, true
		default:
			o.unnamed = true
		}
	}
	q.outputs = append(q.outputs, o)
	return err
}

// impliedName and, failing it, kindName name an output as PostgreSQL does.
func impliedName(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Column:
		return e.Name
	case *ast.Call:
		return e.Name
	case *ast.Subquery:
		return subqueryName(e)
	case *ast.Field:
		return e.Name.Text
	case *ast.Subscript:
		return impliedName(e.Value)
	case *ast.Cast:
		return impliedName(e.Value)
	case *ast.Case:
		return impliedName(e.Else)
	}
	return ""
}

var postgresTypeNames = map[types.Kind]string{
	types.Bool: "bool", types.Int: "int4", types.BigInt: "int8", types.Double: "float8", types.Decimal: "numeric",
	types.Bytes: "bytea",
}

func kindName(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Cast:
		if t := e.Type.Scalar; t.Kind != types.Unknown {
			return cmp.Or(postgresTypeNames[t.Kind], strings.ToLower(t.String()))
		} else if name := cmp.Or(e.Type.Elem, &e.Type).Name.Text; name != "" {
			return name
		}
	case *ast.Array:
		return "array"
	case *ast.Case:
		return "case"
	}
	return "?column?"
}
