package planner

import (
	"slices"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/window"
)

// input is the rows that a query reads, and what is known of them. Its expressions are over columns.
type input struct {
	// root is the top of the plan so far.
	root    *plan.Node
	columns []types.Column
	sources []source
	// parts are the relations that can be named, and star is what * stands for.
	parts []part
	star  []starColumn
	// record is where the recordColumns start, or 0 if there are none.
	record int

	identity
	chronology
}

// identity is what tells rows apart.
type identity struct {
	// key and bounds together identify a row if unique. Otherwise key is a stream's KEY.
	key, bounds []*plan.Expr
	unique      bool
	keyNotNull  bool
	// keyWindow is set if bounds are those of a window that came in a Kafka key.
	keyWindow *window.Spec
	// same pairs expressions that can stand for each other in a key.
	same [][2]*plan.Expr
	// alike adds to those the pairs that are equal unless an outer join has padded one.
	alike [][2]*plan.Expr
	// unordered is true if the changes to one key can come out of order.
	unordered bool
	// foreign is true of an inner join whose left refers to the right's key, and has another of its own.
	foreign bool
	// versioned is true of a stored table whose rows change, and of a projection or filter of one.
	versioned bool
}

// chronology is what is known of rows' event time.
type chronology struct {
	timed, watermarked bool
	// settled is true if an operator has held the watermark back for all the disorder that there is.
	settled bool
	// windows is set if each row belongs to one of them. They are open if no operator has waited for their end.
	windows *window.Spec
	open    bool
	roles   []role
	// offer, if set, tries to make the watermark apply to something other than the
	// event time. With rescan it may change where a scan takes the time from.
	offer func(e *plan.Expr, rescan bool) timing
}

// source is one scan of a stored relation.
type source struct {
	stored *plan.Relation
	pos    sqlerr.Pos
	scan   *plan.Scan
}

// starColumn is a column that an unqualified name can find. One that USING has merged has no alias.
type starColumn struct {
	alias, name string
	expr        *plan.Expr
}

// inputOf describes rows that have the columns of r, under an alias.
func (q *selection) inputOf(root *plan.Node, r *plan.Relation, alias string, scan *plan.Scan) input {
	in := input{root: root, columns: columnsOf(r), parts: []part{{alias: alias, relation: r, scan: scan}}}
	in.star = in.parts[0].star(q.perRow("").now())
	refs := references(in.columns)
	for _, i := range r.Key {
		in.key = append(in.key, refs[i])
	}
	n := len(r.GroupKey())
	in.key, in.bounds, in.unique = in.key[:n:n], in.key[n:], r.Kind == plan.Table
	in.keyWindow = keyWindowOf(r)
	in.timed, in.watermarked, in.windows = r.Kind == plan.Stream || r.RowWindow != nil, r.HasWatermark, r.RowWindow
	for i, c := range r.Columns {
		if c.Name == r.TimeColumn {
			c.Role = plan.EventTime
		}
		if c.Role != "" {
			in.roles = append(in.roles, role{refs[i], c.Role})
		}
	}
	return in
}

func (in *input) changing() bool { return in.root.Changes != plan.Appends }

func (in *input) wholeKey() []*plan.Expr { return slices.Concat(in.key, in.bounds) }

// add puts a node on top. It changes in at least the ways that its input does.
func (in *input) add(n plan.Node) {
	n.Changes = max(n.Changes, in.root.Changes)
	in.stack(n)
}

// stack puts on top a node that decides for itself how it changes.
func (in *input) stack(n plan.Node) {
	n.Input = in.root
	in.root = &n
}

// extend adds columns to the top node's, and returns where they start.
func (in *input) extend(columns []types.Column, values []*plan.Expr) int {
	old := in.root.Columns
	in.add(plan.Node{Project: &plan.Project{Exprs: append(references(old), values...)}, Columns: slices.Concat(old, columns)})
	return len(old)
}

func (in *input) retime(time *plan.Expr) {
	in.add(plan.Node{Retime: time, Columns: in.root.Columns})
}

// filterRows keeps the rows of which all the conjuncts hold.
func (in *input) filterRows(conjuncts []*plan.Expr) {
	if predicate := conjunction(conjuncts); predicate != nil {
		key := in.wholeKey()
		in.filter(predicate, !reads(predicate, func(leaf *plan.Expr) bool { return indexOfExpr(key, leaf) < 0 }))
	}
}

// filter must withdraw a row that an update takes out of the result, unless the key alone decides.
func (in *input) filter(predicate *plan.Expr, keyDecides bool) {
	node := plan.Node{Filter: &plan.Filter{Predicate: predicate}, Columns: in.root.Columns}
	if in.changing() && !keyDecides {
		node.Changes = plan.Deletes
		needOldRows(in.root)
	}
	in.add(node)
}

// recordColumns hold what a row carries beside its values, through nodes that would lose or change it.
// The last is true, and so tells a row from the padding of an outer join.
var recordColumns = []types.Column{
	{Name: rowTimeName, Type: timestampType}, {Name: rowPartitionName, Type: types.Of(types.String)},
	{Name: rowOffsetName, Type: types.Of(types.BigInt)}, {Name: "present", Type: boolType},
}

var recordKinds = []plan.ExprKind{plan.RowTime, plan.RowPartition, plan.RowPosition}

// recordLeaf returns the expression of one of the recordKinds.
func recordLeaf(kind plan.ExprKind) *plan.Expr {
	return &plan.Expr{Kind: kind, Type: recordColumns[slices.Index(recordKinds, kind)].Type}
}

// storeRecord adds the recordColumns to the top node's, and returns where they start.
func (in *input) storeRecord() int {
	return in.extend(recordColumns, append(mapped(recordKinds, recordLeaf), trueValue))
}

// keepRecord gives the input its recordColumns, unless it has them.
func (in *input) keepRecord() {
	if in.record > 0 {
		return
	}
	in.record, in.columns = in.storeRecord(), slices.Concat(in.columns, recordColumns)
	if in.timed {
		in.roles = append(slices.Clip(in.roles), role{in.recordTime(), plan.EventTime})
	}
	if len(in.parts) == 1 {
		in.parts[0].record = in.record
	}
}

func (in *input) recordTime() *plan.Expr { return expr.Column(in.record, timestampType) }

// overRecord makes e read the recordColumns that start at a position, instead of what its row carries.
func overRecord(e *plan.Expr, record int) *plan.Expr {
	return rewrite(e, func(e *plan.Expr) *plan.Expr {
		if i := slices.Index(recordKinds, e.Kind); i >= 0 {
			return expr.Column(record+i, e.Type)
		}
		return nil
	})
}
