package expr

import (
	"slices"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

const (
	transformFunc = "transform"
	filterFunc    = "filter"
	reduceFunc    = "reduce"
)

// Lambda is an argument that cannot be typed until its parameters are.
type Lambda struct {
	Params int
	// Bind types the body, in which the parameters stand for the given expressions. It may be called again.
	Bind func(params []*plan.Expr) (*plan.Expr, error)
}

// BindLambdas types a call whose arguments are args and then lambdas, within
// other lambdas that have outerParams parameters in all.
func BindLambdas(name string, args []*plan.Expr, lambdas []Lambda, outerParams int) (*plan.Expr, error) {
	fn := functionsByName[name]
	if fn == nil || fn.overMembers == nil {
		return nil, sqlerr.New(sqlerr.UndefinedFunction, "%s does not take a lambda", name).WithHint("Only transform, filter and reduce do.")
	}
	misuse := sqlerr.New(sqlerr.UndefinedFunction, "function %s(%s) does not take these lambdas", name, typeList(args)).
		WithHint("Call it as %s(%s).", name, fn.params)
	reducing := name == reduceFunc
	if len(args) != 1+int(bit(reducing)) || args[0].Type.Kind != types.Array && args[0].Type.Kind != types.Map {
		return nil, misuse
	}
	members, wanted := memberTypes(args[0].Type), 1
	if name == transformFunc {
		wanted = len(members)
	}
	if len(lambdas) != wanted || slices.ContainsFunc(lambdas, func(l Lambda) bool { return l.Params != len(members)+len(args)-1 }) {
		return nil, misuse
	}
	if reducing {
		return bindReduce(args[0], args[1], lambdas[0], outerParams)
	}
	params, args := variables(outerParams, members), slices.Clone(args)
	for _, l := range lambdas {
		body, err := l.Bind(params)
		if err != nil {
			return nil, err
		}
		bodies := []*plan.Expr{body}
		if name == filterFunc {
			_, err = resolveConditions(bodies)
		} else {
			err = convert(bodies, settled(body.Type))
		}
		if err != nil {
			return nil, err
		}
		args = append(args, lambdaOf(params, bodies[0]))
	}
	return Bind(name, args)
}

// bindReduce gives the state the type of the first value or, if that cannot hold the lambda's result, a wider one.
func bindReduce(collection, first *plan.Expr, l Lambda, outerParams int) (*plan.Expr, error) {
	var params []*plan.Expr
	bind := func(state types.Type) (*plan.Expr, error) {
		params = variables(outerParams, append([]types.Type{state}, memberTypes(collection.Type)...))
		return l.Bind(params)
	}
	state := settled(first.Type)
	body, err := bind(state)
	if err != nil {
		return nil, err
	}
	wider, err := commonType(state, unsettled(body))
	if wider = settled(wider); wider.Kind == types.Decimal {
		wider.Precision = types.MaxPrecision // A sum gains digits at each step.
	}
	if err == nil && wider != state {
		body, err = bind(wider)
	}
	if err == nil && wider.Kind == types.Decimal && body.Type.Scale > wider.Scale {
		// So does a product after the point, where no scale would be enough.
		const ample = 12
		wider.Scale = max(wider.Scale, ample)
		body, err = bind(wider)
	}
	if err == nil {
		body, err = Assign(body, wider)
	}
	if err == nil {
		first, err = Cast(first, wider)
	}
	if err != nil {
		return nil, err
	}
	return Bind(reduceFunc, []*plan.Expr{collection, first, lambdaOf(params, body)})
}

// resolveLambdaCall types a call that BindLambdas has checked.
func resolveLambdaCall(result func(args []*plan.Expr) types.Type) func([]*plan.Expr) (types.Type, error) {
	return func(args []*plan.Expr) (types.Type, error) {
		if args[len(args)-1].Kind != plan.Lambda {
			return types.Type{}, errNoMatch
		}
		return result(args), nil
	}
}

func transformedType(args []*plan.Expr) types.Type {
	return mapMembers(args[0].Type, func(i int, _ types.Type) types.Type { return args[1+i].Type })
}

func reducedType(args []*plan.Expr) types.Type { return args[1].Type }

func variable(number int, t types.Type) *plan.Expr {
	return &plan.Expr{Kind: plan.Variable, Type: t, Column: number}
}

func variables(first int, list []types.Type) []*plan.Expr {
	params := make([]*plan.Expr, len(list))
	for i, t := range list {
		params[i] = variable(first+i, t)
	}
	return params
}

func lambdaOf(params []*plan.Expr, body *plan.Expr) *plan.Expr {
	return &plan.Expr{Kind: plan.Lambda, Type: body.Type, Args: append(slices.Clone(params), body)}
}

// lambda is a compiled body. Its input is a batch with a row for each use of
// it, whose columns are the parameters and then what it reads of the outer row.
type lambda struct {
	body     node
	outer    []node
	gathered []*batch.Vector
	// captured is what outer gave for the present batch.
	captured []*batch.Vector
	in       batch.Batch
	frame    frame
	failures Failures
}

func compileLambda(e *plan.Expr) (*lambda, error) {
	params := e.Args[:len(e.Args)-1]
	var outer []*plan.Expr
	// bound lists the variables of lambdas within this one, which hide its own.
	var flatten func(e *plan.Expr, bound []*plan.Expr) *plan.Expr
	flatten = func(e *plan.Expr, bound []*plan.Expr) *plan.Expr {
		same := func(other *plan.Expr) bool { return Equal(e, other) }
		switch {
		case e.Kind == plan.Constant, e.Kind == plan.Variable && slices.ContainsFunc(bound, same):
			return e
		case e.Kind == plan.Lambda:
			bound = slices.Concat(bound, e.Args[:len(e.Args)-1])
		case e.Kind != plan.Call:
			if i := slices.IndexFunc(params, same); i >= 0 {
				return Column(i, e.Type)
			}
			if !slices.ContainsFunc(outer, same) {
				outer = append(outer, e)
			}
			return Column(len(params)+slices.IndexFunc(outer, same), e.Type)
		}
		copied := *e
		copied.Args = make([]*plan.Expr, len(e.Args))
		for i, arg := range e.Args {
			copied.Args[i] = flatten(arg, bound)
		}
		return &copied
	}
	body, err := compile(flatten(e.Args[len(params)], nil))
	if err != nil {
		return nil, err
	}
	l := &lambda{body: body}
	for _, read := range outer {
		l.gathered = append(l.gathered, batch.NewVector(read.Type))
	}
	l.outer, err = compileAll(outer)
	return l, err
}

// capture reads what the body needs of the outer rows. It comes before eval for each batch.
func (l *lambda) capture(c *operands) {
	l.captured = l.captured[:0]
	for _, read := range l.outer {
		l.captured = append(l.captured, read(c.frame, c.rows))
	}
}

// eval computes the body for each row of params, whose outer rows are owners. A failure is its owner's.
func (l *lambda) eval(c *operands, params []*batch.Vector, owners []int32) *batch.Vector {
	for i, v := range l.gathered {
		v.Gather(l.captured[i], owners)
	}
	l.in.Cols, l.in.Len = append(append(l.in.Cols[:0], params...), l.gathered...), len(owners)
	l.failures.Reset()
	l.frame.in, l.frame.report, l.frame.now, l.frame.time = &l.in, &l.failures, c.frame.now, c.frame.time
	l.frame.hold = c.frame.hold
	l.frame.failed.Reset()
	result := l.body(&l.frame, batch.All(len(owners)))
	for _, failure := range l.failures.List {
		c.fail(owners[failure.Row], failure.Err)
	}
	return result
}

// compileLambdaCall compiles the arguments of a call, and then its kernel from those that are lambdas.
func compileLambdaCall(call *plan.Expr, fn *function) (node, error) {
	first := slices.IndexFunc(call.Args, func(arg *plan.Expr) bool { return arg.Kind == plan.Lambda })
	args, err := compileAll(call.Args[:first])
	lambdas := make([]*lambda, len(call.Args)-first)
	for i := 0; err == nil && i < len(lambdas); i++ {
		lambdas[i], err = compileLambda(call.Args[first+i])
	}
	if err != nil {
		return nil, err
	}
	return fn.overMembers(call, lambdas)(call, args), nil
}
