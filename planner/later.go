package planner

import (
	"cmp"
	"slices"

	"github.com/chronos-sql/chronos/exec/agg"
	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// firstLaterSlot is past any other slot, so that it is known before the aggregates have been counted.
const firstLaterSlot = 1 << 30

var numberType = types.Of(types.BigInt)

// laterCall is a call with OVER, or one that gives many rows. It is computed after any aggregate.
type laterCall struct {
	syntax *ast.Call
	slot   *plan.Expr
	// keys and order are from OVER. With args, they are over the query's slots.
	keys, order, args []*plan.Expr
	method            method

	// aggregate and frame describe a running aggregate, and offset a lag.
	aggregate plan.AggregateCall
	frame     plan.Frame
	offset    int64
	// retimed is true if order is not the rows' event time already.
	retimed bool
	// limit is how many rows of each partition are wanted, or negative for all.
	limit int64
	// bounds are the keys that are a window's start and end, if it is ranked once as that closes.
	bounds []*plan.Expr
	// newest puts later arrivals first, once the keys that mean arrival are gone from order.
	newest bool
	// level counts the explosions that one's array comes from.
	level int
}

// method is the node that computes a laterCall.
type method uint8

const (
	byOver method = iota
	byRank
	byPeers
	byUnnest
)

const (
	rowNumberFunc = "row_number"
	lagFunc       = "lag"
)

var overFunctions = []expr.Doc{
	{
		Name: "dense_rank", Signature: "dense_rank() OVER (…)", Summary: "As rank, but with no gaps after ties. Only in a pull query.",
		Category: "Window functions", Example: "dense_rank() OVER (ORDER BY x) FROM readings → 1; 2; 2; 3",
	},
	{
		Name: lagFunc, Signature: "lag(value [, offset [, default]]) OVER (…)", Summary: "The value of an earlier row of the partition.",
		Category: "Window functions", Example: "lag(x) OVER (ORDER BY ts) FROM readings → NULL; 1; 3; 3",
	},
	{
		Name: "rank", Signature: "rank() OVER (…)", Summary: "The place of the first row that ties with this one. Only in a pull query.",
		Category: "Window functions", Example: "rank() OVER (ORDER BY x) FROM readings → 1; 2; 2; 4",
	},
	{
		Name: rowNumberFunc, Signature: "row_number() OVER (…)", Summary: "The row's place in its partition, from 1.",
		Category: "Window functions", Example: "row_number() OVER (ORDER BY x) FROM readings → 1; 2; 3; 4",
	},
}

// Functions describes every function that a query can call, by kind.
func Functions() map[string][]expr.Doc {
	return map[string][]expr.Doc{"scalar": scalarFunctions(), "aggregate": agg.Functions(), "table": tableFunctions, "window": overFunctions}
}

func isAmong(name string, functions []expr.Doc) bool {
	return slices.ContainsFunc(functions, func(f expr.Doc) bool { return f.Name == name })
}

func explodes(name string) bool { return isAmong(name, tableFunctions) }

func isLaterFunction(name string) bool { return explodes(name) || isAmong(name, overFunctions) }

func (c *laterCall) waits() bool { return c.method == byOver || c.bounds != nil }

func (c *laterCall) operands() []*plan.Expr { return slices.Concat(c.keys, c.order, c.args) }

func usesLater(e *plan.Expr) bool {
	return reads(e, func(leaf *plan.Expr) bool { return leaf.Column >= firstLaterSlot })
}

// laterCall returns the call whose slot e is, or nil.
func (s *scope) laterCall(e *plan.Expr) *laterCall {
	if e.Kind != plan.ColumnRef || e.Column < firstLaterSlot {
		return nil
	}
	return s.later[e.Column-firstLaterSlot]
}

func (s *scope) laterBy(m method) []*laterCall {
	return slices.DeleteFunc(slices.Clone(s.later), func(c *laterCall) bool { return c.method != m })
}

func (s *scope) explodes() bool { return len(s.laterBy(byUnnest)) > 0 }

func (s *scope) firstOver() *laterCall {
	if overs := s.laterBy(byOver); len(overs) > 0 {
		return overs[0]
	}
	return nil
}

// laterSlot binds a call, and returns the slot of its result.
func (b binder) laterSlot(c *ast.Call) (*plan.Expr, error) {
	if b.clause != "SELECT" && b.clause != "ORDER BY" {
		what := "window functions are"
		if c.Over == nil && explodes(c.Name) {
			what = c.Name + " is"
		}
		return nil, sqlerr.New(sqlerr.WindowingError, "%s not allowed in %s", what, b.clause).WithHint("Select it in a subquery, and use its name here.")
	}
	call, bind := &laterCall{syntax: c, limit: -1}, b.bindOver
	if c.Over == nil && explodes(c.Name) {
		bind = b.bindExplosion
	}
	t, err := bind(call)
	if err != nil {
		return nil, err
	}
	call.slot = expr.Column(firstLaterSlot+len(b.later), t)
	b.later = append(b.later, call)
	return call.slot, checkCount(len(b.later), "calls with OVER, or that give many rows", c.Pos)
}

func (b binder) bindExplosion(call *laterCall) (t types.Type, err error) {
	array, err := b.rowsOf(call.syntax)
	if err != nil {
		return t, err
	}
	for _, inner := range b.laterBy(byUnnest) {
		if readsSlot(array, inner.slot.Column) {
			call.level = max(call.level, inner.level+1)
		}
	}
	call.method, call.args = byUnnest, []*plan.Expr{array}
	return array.Type.Elem(), nil
}

// placeLater chooses the node for each call with OVER, now that it is known what rows they see.
func (q *selection) placeLater() error {
	limited := q.limitRanking()
	for _, call := range slices.Concat(q.laterBy(byOver), q.laterBy(byRank)) {
		if call.method == byRank {
			q.placeRanking(call)
		} else if !q.orderByTime(call, true) {
			return at(q.unorderedError(call), call.syntax.Over.Pos)
		}
	}
	if limited != nil && limited.method == byRank {
		q.reader.applied = q.reader.impliedByLimit(q.outputs[q.outputOf(limited.slot)].name.Text, limited.limit)
	}
	return nil
}

// laterOperands returns those of every call, in order.
func (s *scope) laterOperands() (list []*plan.Expr) {
	for _, call := range s.later {
		list = append(list, call.operands()...)
	}
	return list
}

// laterStage adds the nodes of a query's laterCalls.
type laterStage struct {
	*selection
	// record is where the rows' recordColumns are, and operands each call's over the first node.
	record   int
	operands map[*laterCall][]*plan.Expr
	// computed holds what each slot has come to, over the top node.
	computed map[int]*plan.Expr
}

// addLater takes results and laterOperands over the top node, and returns the results over the nodes that it adds.
func (q *selection) addLater(results, operands []*plan.Expr) ([]*plan.Expr, error) {
	if q.later == nil {
		return results, nil
	}
	s := &laterStage{selection: q, record: q.storeRecord(), operands: map[*laterCall][]*plan.Expr{}, computed: map[int]*plan.Expr{}}
	for _, call := range q.later {
		n := len(call.operands())
		s.operands[call], operands = operands[:n], operands[n:]
	}
	s.addPeerRanks()
	if err := cmp.Or(s.addOvers(), s.addRanks()); err != nil {
		return nil, err
	}
	s.addExplosions()
	return mapped(results, s.resolve), nil
}

func (s *laterStage) resolve(e *plan.Expr) *plan.Expr {
	return overRecord(substitute(e, func(c *plan.Expr) *plan.Expr { return cmp.Or(s.computed[c.Column], c) }), s.record)
}

// resolved returns a call's operands over the top node.
func (s *laterStage) resolved(c *laterCall) (keys, order, args []*plan.Expr) {
	all := mapped(s.operands[c], s.resolve)
	k, o := len(c.keys), len(c.keys)+len(c.order)
	return all[:k:k], all[k:o:o], all[o:]
}

// place notes that some calls' results will follow the top node's columns, and returns theirs.
func (s *laterStage) place(calls []*laterCall) (columns []types.Column) {
	for i, c := range calls {
		s.computed[c.slot.Column] = expr.Column(len(s.root.Columns)+i, c.slot.Type)
		columns = append(columns, types.Column{Name: c.syntax.Name, Type: c.slot.Type})
	}
	return columns
}

// addExplosions runs the calls of each level side by side.
func (s *laterStage) addExplosions() {
	for level := 0; ; level++ {
		calls := slices.DeleteFunc(s.laterBy(byUnnest), func(c *laterCall) bool { return c.level != level })
		if len(calls) == 0 {
			return
		}
		arrays := mapped(calls, func(c *laterCall) *plan.Expr { return s.resolve(s.operands[c][0]) })
		s.unnest(&plan.Unnest{Arrays: arrays}, s.place(calls))
	}
}
