package planner

import (
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// System has the functions of PostgreSQL's catalogs.
type System interface {
	// Routine returns the function that has a name and takes that many arguments, or nil.
	Routine(name string, args int) *plan.Routine
	// Conversion returns the cast between text and a type with a Domain, or between arrays of them.
	Conversion(from, to types.Type) *plan.Routine
}

// catalogPrefix starts the names of the relations that can also be named without it.
const catalogPrefix = "pg_catalog."

func isSystemName(relation string) bool {
	schema, _, qualified := strings.Cut(relation, ".")
	return qualified && sql.IsSystemSchema(schema)
}

var textType = types.Of(types.String)

// routine returns the catalog's function that c calls, or nil.
func (p *Planner) routine(c *ast.Call) *plan.Routine {
	if p.System == nil {
		return nil
	}
	return p.System.Routine(c.Name, len(c.Args))
}

func (p *Planner) bindRoutine(name string, routine *plan.Routine, args []*plan.Expr) (_ *plan.Expr, err error) {
	for i, param := range routine.Params {
		if param.Kind == types.Unknown {
			args[i], err = p.typed(args[i])
		} else {
			args[i], err = p.cast(args[i], param)
		}
		if err != nil {
			return nil, err
		}
	}
	return p.callRoutine(name, routine, args...)
}

func (p *Planner) callRoutine(name string, routine *plan.Routine, args ...*plan.Expr) (*plan.Expr, error) {
	constant := !slices.ContainsFunc(args, func(arg *plan.Expr) bool { return arg.Kind != plan.Constant })
	switch {
	case !constant && routine.AtPlanning:
		return nil, notSupported(0, name+" with arguments that are not constants")
	case !constant && p.stored:
		return nil, notSupported(0, name+" of a column in a persistent query").WithHint("It reads the catalog, as only a client's own query can.")
	}
	call := expr.CallRoutine(name, routine, args...)
	if constant && call.Kind != plan.Constant {
		_, err := expr.Evaluate(call)
		return nil, err
	}
	return call, nil
}

// castByName makes the casts that turn an object's name into its number or back. For any other it returns nil and no error.
func (p *Planner) castByName(e *plan.Expr, to types.Type) (_ *plan.Expr, err error) {
	text := textType
	if to.Kind == types.Array && to.Domain == 0 {
		text = types.ArrayOf(textType)
	}
	switch from := e.Type; {
	case p.System == nil:
		return nil, nil
	case to.HasDomain() && (from == text || from == textType || from.Kind == types.Unknown):
		if e, err = p.cast(e, text); err != nil {
			return nil, err
		}
	case !from.HasDomain() || to != textForm(from):
		return nil, nil
	}
	return p.callRoutine("catalog_cast", p.System.Conversion(e.Type, to), e)
}

// textForm returns the type in which clients are sent a type that has a Domain.
func textForm(t types.Type) types.Type {
	if t.Domain == 0 {
		return types.ArrayOf(textType)
	}
	return textType
}

// spell turns a value that has a Domain into its text, and returns any other as it is.
func (p *Planner) spell(e *plan.Expr) (*plan.Expr, error) {
	if !e.Type.HasDomain() {
		return e, nil
	}
	return p.cast(e, textForm(e.Type))
}

func (q *selection) spellOutputs() (err error) {
	for i := 0; err == nil && i < len(q.outputs); i++ {
		q.outputs[i].expr, err = q.spell(q.outputs[i].expr)
	}
	return err
}

// writingFunctions make text of arguments of any type.
var writingFunctions = []string{"||", "concat", "concat_ws", "format", "array_to_string", "json_build_object"}

func (p *Planner) spellArguments(function string, args []*plan.Expr) (err error) {
	for i := 0; err == nil && i < len(args); i++ {
		// A vector is an array to these.
		if args[i].Type.HasDomain() && args[i].Type.Domain != types.Vector && slices.Contains(writingFunctions, function) {
			args[i], err = p.spell(args[i])
		}
	}
	return err
}

// bareFunctions are called without parentheses. They are not reserved, so a column of the name comes first.
var bareFunctions = map[string]string{
	"user": "current_user", "session_user": "current_user", "current_role": "current_user", "current_catalog": "current_database",
}

// orBareFunction binds a name that is no column as one of the bareFunctions, or else returns the error that it gave.
func (b binder) orBareFunction(c *ast.Column, err error) (*plan.Expr, error) {
	name, found := bareFunctions[strings.ToLower(c.Name)]
	if !found || c.Quoted || c.Relation != "" || sqlerr.From(err).Code != sqlerr.UndefinedColumn {
		return nil, err
	}
	return findSessionFunction(name).value(b)
}
