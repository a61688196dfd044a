package planner

import (
	"slices"

	"github.com/chronos-sql/chronos/exec/agg"
	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
)

// domain is the different tuples of arguments that a subquery is given. Attaching it to a plan
// makes one that gives the rows for all of them, each with its tuple as a new first column.
//
// It is joined in just under the lowest nodes that need it. If that is a filter, the equalities
// there between arguments and columns are the join's keys.
type domain struct {
	rows func() *plan.Node
	// key is the new column.
	key *plan.Expr
	// needs reports whether an expression can be evaluated only with the domain.
	needs func(*plan.Expr) bool
	// gate, if set, is a domain of one tuple if this has any, and otherwise none. What is under no
	// argument's influence but could fail is attached to that, so that it runs only if some row asks.
	gate *domain
}

// newDomain makes a domain of the values of a key. It is guarded if perhaps no row asks for the subquery.
func (x *expander) newDomain(rows *plan.Node, key *plan.Expr, guarded bool) *domain {
	d := &domain{rows: x.common.share(grouping(rows, []*plan.Expr{key})), key: expr.Column(0, key.Type), needs: hasParameter}
	if guarded {
		d.gate = &domain{rows: x.common.share(grouping(d.rows(), []*plan.Expr{trueValue})), key: expr.Column(0, boolType), needs: mayFail}
	}
	return d
}

func (d *domain) isNeededBy(tree *plan.Node) bool { return computesAnywhere(tree, d.needs) }

// over moves e to rows in which the domain's column comes before those that it read.
func (d *domain) over(e *plan.Expr) *plan.Expr { return d.supply(shift(e, 1)) }

// supply has e read its parameters from the first column.
func (d *domain) supply(e *plan.Expr) *plan.Expr {
	if e == nil {
		return nil
	}
	return rewrite(e, func(e *plan.Expr) *plan.Expr {
		if e.Kind != plan.Parameter {
			return nil
		}
		return expr.FieldAt(d.key, e.Column)
	})
}

func (d *domain) before(keys []*plan.Expr) []*plan.Expr { return slices.Insert(keys, 0, d.key) }

// gated prepares a plan that is the same for every tuple.
func (d *domain) gated(n *plan.Node) (*plan.Node, error) {
	if d.gate == nil || !d.gate.isNeededBy(n) {
		return n, nil
	}
	n, err := d.gate.attach(n)
	if err != nil {
		return nil, err
	}
	return projection(n, references(n.Columns)[1:]...), nil
}

func (d *domain) attach(n *plan.Node) (_ *plan.Node, err error) {
	switch {
	case n.Scan != nil && n.Scan.Relation == "":
		return d.rows(), nil
	case !d.isNeededBy(n):
		return d.join(n, nil)
	case n.Filter != nil && !d.isNeededBy(n.Input):
		return d.join(n.Input, conjunctsOf(n.Filter.Predicate))
	case n.Join != nil:
		return d.attachJoin(n)
	}
	if n.Input, err = d.attach(n.Input); err != nil {
		return nil, err
	}
	for _, e := range expressionsOf(n) {
		*e = d.over(*e)
	}
	order := sortKeysOf(n)
	for i := range order {
		order[i].Column++
	}
	n.Columns = slices.Concat(n.Input.Columns[:1], n.Columns)
	switch {
	case n.Project != nil:
		n.Project.Exprs = d.before(n.Project.Exprs)
	case n.Rank != nil:
		n.Rank.Keys = d.before(n.Rank.Keys)
	case n.Over != nil:
		n.Over.Keys = d.before(n.Over.Keys)
	case n.Union != nil:
		n.Right, err = d.attach(n.Right)
	case n.Aggregate != nil:
		if len(n.Aggregate.Keys) == 0 && n.Aggregate.Window == nil {
			err = d.keepEmptyGroups(n)
		}
		n.Aggregate.Keys = d.before(n.Aggregate.Keys)
	}
	return n, err
}

// keepEmptyGroups gives an aggregate one more row for each tuple, which its calls skip: those of no rows have a result too.
func (d *domain) keepEmptyGroups(n *plan.Node) (err error) {
	in := input{root: n.Input}
	record := in.storeRecord()
	n.Input = union(in.root, projection(d.rows(), d.before(nullsFor(in.root.Columns[1:]))...))
	for i, call := range n.Aggregate.Calls {
		call.Args = mapped(call.Args, func(e *plan.Expr) *plan.Expr { return overRecord(e, record) })
		if n.Aggregate.Calls[i], err = agg.Filter(call, expr.Column(record+len(recordKinds), boolType)); err != nil {
			return err
		}
	}
	return nil
}

// join pairs the domain with rows that do not need it, where all the conjuncts hold.
func (d *domain) join(rows *plan.Node, conjuncts []*plan.Expr) (*plan.Node, error) {
	var sides [2]plan.JoinSide
	var ofTuples, ofRows, ofPairs []*plan.Expr
	for i, e := range conjuncts {
		switch operands, err := equatedParameter(e); {
		case err != nil:
			return nil, err
		case !d.needs(e) && (i == len(ofRows) || !mayFail(e)):
			ofRows = append(ofRows, e)
		case !readsRow(e) && !draws(e) && (ofPairs == nil || !mayFail(e)):
			ofTuples = append(ofTuples, d.supply(e))
		case operands[left] != nil:
			sides[left].Keys, sides[right].Keys = append(sides[left].Keys, d.supply(operands[left])), append(sides[right].Keys, operands[right])
		default:
			ofPairs = append(ofPairs, d.over(e))
		}
	}
	rows, err := d.gated(filtering(rows, ofRows...))
	if err != nil {
		return nil, err
	}
	return filtering(pairing(filtering(d.rows(), ofTuples...), rows, sides), ofPairs...), nil
}

// staysAbove reports whether a condition should be applied after a join although one side could apply it. On
// that side alone, it would pair every row with every tuple; the other side may have an equality that narrows them.
func staysAbove(condition *plan.Expr) bool {
	if !hasParameter(condition) {
		return false
	}
	keys, _ := equatedParameter(condition) // An error is met again when the keys are wanted.
	return keys[left] == nil || hasSubquery(condition)
}

// equatedParameter returns the keys that an equality makes: one over parameters, and one over columns. Otherwise they are nil.
func equatedParameter(e *plan.Expr) (keys [2]*plan.Expr, err error) {
	nullsMatch := e.Func == "not" && e.Args[0].Func == "is distinct from"
	if nullsMatch {
		e = e.Args[0]
	} else if e.Func != "=" {
		return keys, nil
	}
	outer, own := e.Args[0], e.Args[1]
	if hasParameter(own) {
		outer, own = own, outer
	}
	if !hasParameter(outer) || readsRow(outer) || hasParameter(own) || draws(e) {
		return keys, nil
	}
	keys, err = alike([]*plan.Expr{outer, own})
	for i := 0; i < len(keys) && nullsMatch && err == nil; i++ {
		keys[i], err = tuple(keys[i])
	}
	return keys, err
}

// attachJoin attaches to the sides that need the domain or whose rows are preserved, and pairs only rows of the same tuple.
func (d *domain) attachJoin(n *plan.Node) (_ *plan.Node, err error) {
	j, width := n.Join, len(n.Input.Columns)
	if condition := j.Condition; condition != nil && !j.Left.Preserved && !j.Right.Preserved {
		j.Condition = nil
		return d.attach(filtering(n, condition))
	}
	sides, inputs := [2]*plan.JoinSide{&j.Left, &j.Right}, [2]**plan.Node{&n.Input, &n.Right}
	var added [2]int
	for i, side := range sides {
		if !side.Preserved && !d.isNeededBy(*inputs[i]) && !slices.ContainsFunc(side.Keys, d.needs) {
			*inputs[i], err = d.gated(*inputs[i])
		} else {
			*inputs[i], err = d.attach(*inputs[i])
			added[i], side.Keys = 1, mapped(side.Keys, d.over)
		}
		if err != nil {
			return nil, err
		}
	}
	if added[left]+added[right] == 2 {
		j.Left.Keys, j.Right.Keys = d.before(j.Left.Keys), d.before(j.Right.Keys)
	}
	n.Columns = slices.Concat(n.Input.Columns, n.Right.Columns)
	all, key := references(n.Columns), d.key
	switch second := expr.Column(len(n.Input.Columns), key.Type); {
	case j.Left.Preserved && j.Right.Preserved:
		key = callOf("coalesce", key.Type, key, second)
	case j.Right.Preserved || added[left] == 0:
		key = second
	}
	columns := slices.Concat([]*plan.Expr{key}, all[added[left]:][:width], all[len(n.Input.Columns)+added[right]:])
	j.Condition = inline(d.over(j.Condition), columns)
	return projection(n, columns...), nil
}
