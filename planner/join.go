package planner

import (
	"slices"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// joining is one join as it is planned.
type joining struct {
	*selection
	tree  *joinTree
	spec  *plan.Join
	sides [2]*joinSide
	// conditions are over the output. Those that equate keys are not among them.
	conditions []*plan.Expr
	// comparisons are all the conjuncts that compare one side with the other.
	comparisons []comparison
	// keysOfOn counts the keys that ON gives, which come first.
	keysOfOn int
	// keyBounds are the positions of the keys that equate the windows of two windowed keys.
	keyBounds []int
}

// joinSide is an input of a join. Its expressions are over that input.
type joinSide struct {
	input
	plan.JoinSide
	// offset is where its columns start in the output.
	offset int
	// equated are its Keys before they were given one type.
	equated []*plan.Expr
	// held are conditions on it alone, which stay out of a table until it is known not to be looked up by time.
	held []*plan.Expr
	// reach is how long after the time reachFrom a row can be matched, if that is the same for all.
	reach     int64
	reachFrom *plan.Expr
	reaches   bool
	// lateness is its Grace, less any windowSlack.
	lateness int64
}

// comparison is a conjunct with an operand over each side.
type comparison struct {
	operator string
	operands [2]*plan.Expr
}

// buildTree makes the nodes of t, whose rows must satisfy the filters.
func (q *selection) buildTree(t *joinTree, filters []*plan.Expr) (in input, err error) {
	switch {
	case t.sides[left] == nil:
		in = t.input
	case t.unnest != nil:
		in, filters, err = q.buildLateral(t, filters)
	default:
		j := &joining{selection: q, tree: t, spec: &plan.Join{Final: !q.push}}
		if filters, err = j.buildSides(filters); err == nil {
			in, err = j.build()
		}
	}
	if err != nil {
		return in, at(err, t.syntax.Pos)
	}
	if in.filterRows(filters); t.record > 0 {
		in.keepRecord()
	}
	return in, nil
}

// sideOf returns the one side that e reads, or -1.
func (j *joining) sideOf(e *plan.Expr) int {
	width := j.sides[right].offset
	switch {
	case readsOnly(e, func(column int) bool { return column < width }):
		return left
	case readsOnly(e, func(column int) bool { return column >= width }):
		return right
	}
	return -1
}

// buildSides gives each side the conditions that it can apply itself, and returns the filters that must stay above the join.
func (j *joining) buildSides(filters []*plan.Expr) (above []*plan.Expr, err error) {
	t := j.tree
	j.sides = [2]*joinSide{{}, {offset: len(t.sides[left].columns)}}
	j.sides[left].Preserved, j.sides[right].Preserved = t.syntax.Join.KeepsLeft, t.syntax.Join.KeepsRight
	var pushed [2][]*plan.Expr
	on := slices.Clip(t.on)
	for _, e := range filters {
		switch side := j.sideOf(e); {
		case !j.isOuter() && isRepeatable(e):
			on = append(on, e)
		case side >= 0 && !j.sides[1-side].Preserved && !staysAbove(e):
			pushed[side] = append(pushed[side], e)
		default:
			above = append(above, e)
		}
	}
	for i, e := range on {
		if side := j.sideOf(e); side >= 0 && !j.sides[side].Preserved && !staysAbove(e) {
			pushed[side] = append(pushed[side], e)
		} else if err := j.addCondition(e); err != nil {
			return nil, err
		}
		if i < len(t.on) {
			j.keysOfOn = len(j.sides[left].equated)
		}
	}
	for i, s := range j.sides {
		own := shiftAll(pushed[i], -s.offset)
		if t.sides[i].versioned && j.push {
			s.held, own = own, nil
		}
		if s.input, err = j.buildTree(t.sides[i], own); err != nil {
			return nil, err
		}
	}
	return above, j.equateKeyWindows()
}

func (j *joining) isOuter() bool { return j.sides[left].Preserved || j.sides[right].Preserved }

// addCondition makes keys of an equality between the sides, and keeps anything else.
func (j *joining) addCondition(e *plan.Expr) error {
	c := comparison{operator: e.Func}
	if mirrored[e.Func] == "" || j.sideOf(e.Args[0]) < 0 || j.sideOf(e.Args[0])+j.sideOf(e.Args[1]) != left+right {
		j.conditions = append(j.conditions, e)
		return nil
	}
	if c.operands = [2]*plan.Expr(e.Args); j.sideOf(e.Args[0]) == right {
		c.operator, c.operands = mirrored[e.Func], [2]*plan.Expr{e.Args[1], e.Args[0]}
	}
	c.operands[right] = shift(c.operands[right], -j.sides[right].offset)
	if j.comparisons = append(j.comparisons, c); c.operator != "=" {
		j.conditions = append(j.conditions, e)
		return nil
	}
	keys, err := alike(c.operands[:])
	if err != nil {
		return err
	}
	for i, s := range j.sides {
		s.Keys, s.equated = append(s.Keys, keys[i]), append(s.equated, uncast(c.operands[i]))
	}
	return nil
}

// uncast looks through a conversion that keeps distinct values apart.
func uncast(e *plan.Expr) *plan.Expr {
	if e.Func != castFunc || len(e.Args) != 1 {
		return e
	}
	from, to := e.Args[0].Type, e.Type
	whole := from.Kind == types.Int || from.Kind == types.BigInt
	if whole && (to.Kind == types.BigInt || to.Kind == types.Decimal) || from.Kind == types.Int && to.Kind == types.Double ||
		from.Kind == types.Decimal && to.Kind == types.Decimal && to.Scale >= from.Scale {
		return e.Args[0]
	}
	return e
}

const castFunc = "cast"

// isMatchedOnce reports whether the join's keys include the whole of the side's own.
func (s *joinSide) isMatchedOnce() bool {
	return s.unique && !slices.ContainsFunc(s.wholeKey(), func(e *plan.Expr) bool { return indexOfExpr(s.equated, e) < 0 })
}

func (j *joining) build() (input, error) {
	within := j.tree.syntax.Join.Within
	for _, s := range j.sides {
		if within != nil && (!s.timed || s.versioned || s.changing()) {
			return input{}, needsStreams(within)
		}
	}
	switch {
	case j.looksUp(right):
		return j.buildLookup(right)
	case j.tree.asOf != nil:
		return input{}, misplacedAsOf(j.tree.syntax.Join.Right)
	case j.looksUp(left):
		return j.buildLookup(left)
	}
	changes := plan.Appends
	for _, s := range j.sides {
		if s.filterRows(s.held); s.changing() {
			changes = plan.Deletes
			needOldRows(s.root)
		}
	}
	if j.push && changes == plan.Appends {
		if err := j.boundByTime(); err != nil {
			return input{}, err
		}
		if j.isOuter() && !j.isBounded() {
			changes = plan.Deletes
		}
	}
	in := j.output(j.node(j.sides[left], j.sides[right], j.conditions, changes))
	if changes == plan.Appends {
		in.chronology = j.pairedTimes()
	}
	var err error
	in.identity, err = j.pairedKeys(&in)
	return in, err
}

// node makes the Join, with each column named after its relation.
func (j *joining) node(first, second *joinSide, conditions []*plan.Expr, changes plan.Changes) *plan.Node {
	j.spec.Left, j.spec.Right, j.spec.Condition = first.JoinSide, second.JoinSide, conjunction(conditions)
	columns := j.qualifiedColumns()
	return &plan.Node{
		Join: j.spec, Input: first.root, Right: second.root, Changes: changes,
		Columns: slices.Concat(columns[first.offset:][:len(first.columns)], columns[second.offset:][:len(second.columns)]),
	}
}

func (j *joining) qualifiedColumns() []types.Column {
	columns := slices.Concat(j.sides[left].columns, j.sides[right].columns)
	for _, p := range j.tree.parts {
		end := p.first + len(p.relation.Columns)
		if p.record > 0 {
			end += len(recordColumns)
		}
		for i := p.first; i < end && p.alias != ""; i++ {
			columns[i].Name = p.alias + "." + columns[i].Name
		}
	}
	return columns
}

func (j *joining) output(root *plan.Node) input {
	first, second := j.sides[left], j.sides[right]
	return input{root: root, columns: slices.Concat(first.columns, second.columns), sources: slices.Concat(first.sources, second.sources)}
}
