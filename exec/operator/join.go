package operator

import (
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/watermark"
)

// Side is an input of a join.
type Side byte

// The sides. Each is also the first byte of the orders of its rows.
const (
	Left Side = iota
	Right
)

func (s Side) other() Side { return 1 - s }

// Join is an operator with two inputs. As an Operator it takes the left's rows and
// watermark, and the Flush and Barrier of both.
type Join interface {
	Stateful
	// Right takes the right's Push and Advance.
	Right() Operator
}

// NewJoinSide returns the half of a join that comes before the exchange, for one input.
func NewJoinSide(env *Env, spec *plan.Join, side Side, next Operator) (Operator, error) {
	sides := [2]*plan.JoinSide{&spec.Left, &spec.Right}
	own := sides[side]
	how := packing{keys: own.Keys, tombstones: spec.Temporal && side == Right}
	if !spec.Temporal {
		if how.until, how.grace = own.Until, own.Grace; sides[side.other()].Until != nil {
			how.time = own.Time
		}
	}
	return newPacker(env, how, next)
}

// NewJoin returns the operator for a Join node. ends says which inputs have no
// more rows once their watermark is batch.EndOfTime.
func NewJoin(env *Env, node *plan.Node, ends [2]bool, next Operator) (_ Join, err error) {
	spec, columns := node.Join, batch.TypesOf(node.Columns)
	p := pairing{spec: spec, sides: [2]*plan.JoinSide{&spec.Left, &spec.Right}, leftColumns: len(node.Input.Columns)}
	switch {
	case spec.Condition == nil:
	case spec.Left.Preserved || spec.Right.Preserved:
		p.condition, err = env.compile(spec.Condition)
	default:
		// Nothing depends on which pairs matched, so they are simply filtered.
		next, err = NewFilter(env, spec.Condition, next)
	}
	if err != nil {
		return nil, err
	}
	p.shelved = newShelved(env, node.ID, columns, len(columns), next)
	p.probe = newUnpacker(env, p.scope, columns, len(columns), nil)
	p.out.watermark = watermark.Behind(p.progress.Watermark, spec.Holdback)
	if spec.Temporal {
		j := &temporalJoin{pairing: p}
		for n := range node.Right.All {
			j.declaredTime = j.declaredTime || n.Scan != nil && n.Scan.EventTime != nil
		}
		return j, p.scope.Release()
	}
	return &join{
		pairing: p, ends: ends, watermarks: [2]int64{batch.NoTime, batch.NoTime},
		appends:  spec.Final || spec.Left.Until != nil || spec.Right.Until != nil,
		retracts: [2]bool{node.Input.Changes != plan.Appends, node.Right.Changes != plan.Appends},
	}, p.scope.Release()
}

// rightInput is a join's second input.
type rightInput struct {
	Operator
	push    func(*batch.Batch) error
	advance func(int64) error
}

func (r rightInput) Push(b *batch.Batch) error { return r.push(b) }

func (r rightInput) Advance(watermark int64) error { return r.advance(watermark) }

// pairing is what the kinds of join share: writing pairs, and testing an outer join's condition on them.
type pairing struct {
	shelved
	spec        *plan.Join
	sides       [2]*plan.JoinSide
	leftColumns int

	condition *expr.Program
	probe     *unpacker
	// verdicts holds, in order, whether each pair that was put to the condition matched.
	verdicts []bool
	judged   int
}

// half is one side's row in a pair, or its absence.
type half struct {
	row     string
	time    int64
	present bool
}

var absent = half{time: batch.NoTime}

func (p *pairing) write(to *unpacker, op batch.Op, side Side, own, other half, stamp int64) {
	row := to.add(op, max(own.time, other.time), stamp)
	cols := [2][]*batch.Vector{to.b.Cols[:p.leftColumns], to.b.Cols[p.leftColumns:]}
	own.unpack(cols[side], row)
	other.unpack(cols[side.other()], row)
}

func (h half) unpack(cols []*batch.Vector, row int32) {
	if h.present {
		batch.DecodeRow(h.row, cols, row)
		return
	}
	for _, c := range cols {
		c.Nulls.Add(row)
	}
}

func (p *pairing) emit(op batch.Op, side Side, own, other half, stamp int64) error {
	p.write(p.out, op, side, own, other, stamp)
	return p.out.makeRoom()
}

// propose puts a pair to the condition. Once judge has been called, matched gives the verdicts in order.
func (p *pairing) propose(op batch.Op, side Side, own, other half) error {
	if p.write(p.probe, op, side, own, other, batch.NoTime); p.probe.rows < p.env.BatchRows {
		return nil
	}
	return p.judge()
}

func (p *pairing) judge() error {
	if p.judged > 0 {
		p.verdicts, p.judged = p.verdicts[:0], 0
	}
	if p.probe.rows == 0 {
		return nil
	}
	b, at := p.probe.take(), len(p.verdicts)
	p.verdicts = append(p.verdicts, make([]bool, b.Len)...)
	for _, row := range p.condition.Select(b, b.Sel, &p.probe.failed.Failures) {
		p.verdicts[at+int(row)] = true
	}
	_, err := p.probe.failed.without(b.Sel, b, p.env)
	return err
}

func (p *pairing) matched() bool {
	if p.condition == nil {
		return true
	}
	p.judged++
	return p.verdicts[p.judged-1]
}
