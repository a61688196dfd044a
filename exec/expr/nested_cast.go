package expr

import (
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

func isNested(e *plan.Expr) bool { return e.Type.Nested() }

// mapMembers returns the nested type t with each member's type changed by f.
func mapMembers(t types.Type, f func(i int, member types.Type) types.Type) types.Type {
	fields := t.Fields()
	for i := range fields {
		fields[i].Type = f(i, fields[i].Type)
	}
	return t.WithFields(fields)
}

// replaceKind returns t with one kind in place of another, at any depth.
func replaceKind(t types.Type, from, to types.Kind) types.Type {
	switch {
	case t.Nested():
		return mapMembers(t, func(_ int, member types.Type) types.Type { return replaceKind(member, from, to) })
	case t.Kind == from:
		return types.Of(to)
	}
	return t
}

// settled makes a VARCHAR of whatever in t nothing has given a type.
func settled(t types.Type) types.Type { return replaceKind(t, types.Unknown, types.String) }

// unsettled returns e's type with Unknown for the members that are constant text. So
// ARRAY[], ARRAY['2026-01-01'] and STRUCT(a := NULL) take the types that they meet, as literals do.
func unsettled(e *plan.Expr) types.Type {
	switch {
	case !e.Type.Nested():
		return e.Type
	case e.Kind == plan.Constant:
		return replaceKind(e.Type, types.String, types.Unknown)
	case e.Func != ArrayFunc && e.Func != MapFunc && e.Func != structFunc:
		return e.Type
	}
	width := len(e.Type.Fields())
	return mapMembers(e.Type, func(i int, member types.Type) types.Type {
		var common types.Type
		for ; i < len(e.Args); i += width {
			t := unsettled(e.Args[i])
			if e.Args[i].Kind == plan.Constant {
				t = replaceKind(t, types.String, types.Unknown)
			}
			var err error
			if common, err = commonType(common, t); err != nil {
				return member
			}
		}
		return common
	})
}

// commonType returns the type that holds the values of two. For structs it has the fields of both.
func commonType(a, b types.Type) (types.Type, error) {
	switch {
	case a == b || b.Kind == types.Unknown:
		return a, nil
	case a.Kind == types.Unknown:
		return b, nil
	case !a.Nested() && !b.Nested():
		return unify([]*plan.Expr{Column(0, a), Column(1, b)})
	case a.Kind != b.Kind:
		return a, sqlerr.New(sqlerr.DatatypeMismatch, "types %s and %s cannot be matched", settled(a), settled(b))
	}
	fields, others := a.Fields(), b.Fields()
	for i, at := range counterparts(b, a) {
		if at < 0 {
			fields = append(fields, others[i])
			continue
		}
		var err error
		if fields[at].Type, err = commonType(fields[at].Type, others[i].Type); err != nil {
			return a, err
		}
	}
	return a.WithFields(fields), nil
}

// counterparts returns, for each of the Fields of t, its position in those of another
// type of its kind, or -1. Structs match by name: exactly, or else in any case.
func counterparts(t, other types.Type) []int {
	fields, others := t.Fields(), other.Fields()
	positions := make([]int, len(fields))
	for i, field := range fields {
		if positions[i] = i; t.Kind != types.Struct {
			continue
		}
		at := types.FindField(others, field.Name)
		if at >= 0 && types.FindField(fields, others[at].Name) != i {
			at = -1 // Another field has the better claim.
		}
		positions[i] = at
	}
	return positions
}

// unifyNested is unify where an argument is nested.
func unifyNested(args []*plan.Expr) (common types.Type, err error) {
	for _, arg := range args {
		if common, err = commonType(common, unsettled(arg)); err != nil {
			return common, err
		}
	}
	common = settled(common)
	if err := common.Check(); err != nil {
		return common, err
	}
	return common, convert(args, common)
}

// convert casts args in place. It refuses a constant that does not fit, as every row would fail on it.
func convert(args []*plan.Expr, to types.Type) (err error) {
	for i, arg := range args {
		if args[i], err = Cast(arg, to); err == nil && arg.Kind == plan.Constant {
			_, err = Evaluate(args[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// expect is promote for arguments that must widen to the kind, or be literals.
func expect(args []*plan.Expr, kind types.Kind) error {
	for _, arg := range args {
		if _, ok := widening(arg.Type.Kind, kind); !ok && arg.Type.Kind != types.Unknown {
			return errNoMatch
		}
	}
	return promote(args, kind)
}

// castable reports whether CAST converts between two types. A struct keeps
// the fields that both have, of which there must be one, and the rest are NULL.
func castable(from, to types.Type) bool {
	if !from.Nested() || from.Kind != to.Kind {
		return castKernel(from.Kind, to.Kind) != nil
	}
	sources, targets, shared := from.Fields(), to.Fields(), 0
	for i, at := range counterparts(from, to) {
		if at >= 0 {
			if shared++; !castable(sources[i].Type, targets[at].Type) {
				return false
			}
		}
	}
	return shared > 0 || len(sources) == 0 || len(targets) == 0
}

// assignable reports whether Assign converts between two types. It drops no field of a struct.
func assignable(from, to types.Type) bool {
	if !from.Nested() || from.Kind != to.Kind {
		return from.Kind == to.Kind || from.Kind == types.Unknown || to.Kind == types.String ||
			from.Kind != types.String && from.Kind != types.Bool && to.Kind != types.Bool && castable(from, to)
	}
	sources, targets := from.Fields(), to.Fields()
	for i, at := range counterparts(from, to) {
		if at < 0 || !assignable(sources[i].Type, targets[at].Type) {
			return false
		}
	}
	return true
}

// compileNestedCast converts the members of an array or map as transform would.
func compileNestedCast(call *plan.Expr) (node, error) {
	if call.Type.Kind == types.Struct {
		return compileStructCast(call)
	}
	transform := &plan.Expr{Kind: plan.Call, Type: call.Type, Func: transformFunc, Args: call.Args[:1:1]}
	params := variables(0, memberTypes(call.Args[0].Type))
	for i, to := range memberTypes(call.Type) {
		transform.Args = append(transform.Args, lambdaOf(params, uncheckedCast(params[i], to)))
	}
	return compile(transform)
}

func memberTypes(t types.Type) []types.Type { return batch.TypesOf(t.Fields()) }

func uncheckedCast(e *plan.Expr, to types.Type) *plan.Expr {
	if e.Type == to {
		return e
	}
	return &plan.Expr{Kind: plan.Call, Type: to, Func: castFunc, Args: []*plan.Expr{e}}
}

// compileStructCast spreads the fields into columns, casts those, and makes a struct of them.
func compileStructCast(call *plan.Expr) (node, error) {
	from := call.Args[0].Type
	sources, targets := memberTypes(from), memberTypes(call.Type)
	rebuilt := &plan.Expr{Kind: plan.Call, Type: call.Type, Func: structFunc}
	for i, at := range counterparts(call.Type, from) {
		field := Const(types.NullOf(targets[i]))
		if at >= 0 {
			field = uncheckedCast(variable(at, sources[at]), targets[i])
		}
		rebuilt.Args = append(rebuilt.Args, field)
	}
	params := batch.New(sources).Cols
	l, err := compileLambda(lambdaOf(variables(0, sources), rebuilt))
	if err != nil {
		return nil, err
	}
	args, err := compileAll(call.Args)
	return strictly(func(c *operands) {
		for _, param := range params {
			param.Reset(len(c.rows))
		}
		for i, row := range c.rows {
			setElements(params, int32(i), c.args[0].Strings[row])
		}
		result := l.eval(c, params, c.rows)
		for i, row := range c.rows {
			c.out.Strings[row] = result.Strings[i]
		}
	})(call, args), err
}

// setElements puts the first elements of a nested value in one row of some columns, and returns the rest.
func setElements(columns []*batch.Vector, row int32, contents string) string {
	for _, column := range columns {
		var e types.Element
		e, contents = types.NextElement(contents)
		column.SetElement(row, e)
	}
	return contents
}

// appendNestedCastText writes [1, 2], {a=1, b=2} or Struct{a=1,b=2}, which leaves out NULL fields.
func appendNestedCastText(dst []byte, v types.Value) []byte {
	kind := v.Type.Kind
	form := nestedCastForms[kind]
	dst = append(dst, form.opening...)
	separator := ""
	for _, m := range v.Members {
		if kind == types.Struct && m.Value.Null {
			continue
		}
		if dst, separator = append(dst, separator...), form.separator; kind != types.Array {
			dst = append(appendCastText(dst, m.Key), '=')
		}
		dst = appendMemberText(dst, m.Value)
	}
	return append(dst, form.closing...)
}

var nestedCastForms = [...]struct{ opening, separator, closing string }{
	types.Array:  {"[", ", ", "]"},
	types.Map:    {"{", ", ", "}"},
	types.Struct: {"Struct{", ",", "}"},
}

func appendMemberText(dst []byte, v types.Value) []byte {
	if v.Null {
		return append(dst, "null"...)
	}
	return appendCastText(dst, v)
}
