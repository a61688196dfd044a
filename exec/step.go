package exec

import (
	"slices"
	"sync"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/state"
)

// Factory makes one task's operator of a program's own, given the one that follows it.
type Factory func(site *Site, next operator.Operator) (operator.Operator, error)

// Step supplies the operators of a plan.Step node.
type Step struct {
	// New makes the node's operator. For a keyed step with a second input, that is an operator.Join.
	New Factory
	// Pack makes the operator that turns Batch.Values into columns. It comes before New's only where rows leave their task.
	Pack Factory
}

// Site is the task in which a supplied operator runs.
type Site struct {
	*operator.Env
	t *task
	// scans are those whose rows reach the operator, other than by a broadcast.
	scans []*scan
	// single is true if they come by one path, with one task at each stage.
	single bool
}

// Keep has the task checkpoint some state, and count its memory.
func (s *Site) Keep(op operator.Stateful) { s.t.stateful = append(s.t.stateful, op) }

// Count adds to the query's total of rows that it has put out.
func (s *Site) Count(rows int) {
	s.t.open.counts.Out += int64(rows)
	s.t.q.rowsOut.Add(int64(rows))
}

// Deliver adds rows to what the open epoch commits to one of Output.Targets.
func (s *Site) Deliver(target int, b *batch.Batch) error {
	for target >= len(s.t.open.output) {
		s.t.open.output = append(s.t.open.output, s.t.newSpool())
	}
	s.Count(len(b.Sel))
	return s.t.open.output[target].Add(b)
}

// InOrder reports whether rows now come in the order of one partition. Each row's own watermark is then the operator's.
func (s *Site) InOrder() bool { return s.single && len(*s.scans[0].partitions.Load()) == 1 }

// Horizon returns the highest watermark that a partition had before it ended in this run, or batch.NoTime.
// Unlike the last that an operator was told of, it does not depend on which partition ended first.
func (s *Site) Horizon() int64 {
	highest := batch.NoTime
	for _, scan := range s.scans {
		highest = max(highest, scan.horizon.raise(batch.NoTime))
	}
	return highest
}

// horizon is the highest finite watermark at which a scan's partitions have ended.
type horizon struct {
	mu  sync.Mutex
	at  int64
	set bool
}

// raise takes in a watermark, and returns the highest so far.
func (h *horizon) raise(watermark int64) int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.set {
		h.at, h.set = batch.NoTime, true
	}
	if watermark != batch.EndOfTime {
		h.at = max(h.at, watermark)
	}
	return h.at
}

// addStep returns the stage that ends with a supplied node.
func (s *stager) addStep(n *plan.Node, input *stage) *stage {
	packed, at := []*stage{input}, input
	switch {
	case n.Step.Keyed && n.Right != nil:
		// One task sends the broadcast, so that all hear it in one order.
		at = s.keyed(1, input, s.add(n.Right, n).gathered().then(func(_ *task, next operator.Operator) (operator.Operator, error) {
			return &replicator{Operator: next, tasks: s.keyedTasks, hashes: batch.NewVector(types.Of(types.BigInt))}, nil
		}))
		at.joins = true
	case n.Step.Keyed && s.keyedTasks > 1:
		at = s.keyed(1, input)
	case n.Right != nil:
		packed = append(packed, s.add(n.Right, n))
		at = meeting(1, packed)
	}
	site := Site{single: s.keyedTasks == 1}
	site.trace(s.q, n, map[int]bool{})
	supply := func(factory Factory) step {
		return func(t *task, next operator.Operator) (operator.Operator, error) {
			return factory(&Site{Env: t.env, t: t, scans: site.scans, single: site.single}, next)
		}
	}
	supplied := s.q.config.Steps[n.ID]
	if at != input && at.host == nil {
		for _, sender := range packed {
			sender.then(supply(supplied.Pack))
		}
	}
	return at.then(supply(supplied.New))
}

// trace finds the scans under a node.
func (s *Site) trace(q *Query, n *plan.Node, seen map[int]bool) {
	for ; n != nil && !seen[n.ID]; n = n.Input {
		if seen[n.ID] = true; n.Scan != nil {
			s.scans = append(s.scans, q.scanOf(n))
		}
		if n.Right != nil && (n.Step == nil || !n.Step.Keyed) {
			s.single = false
			s.trace(q, n.Right, seen)
		}
	}
}

// replicator passes rows on once for each task of the next stage, with a hash that routes them there.
type replicator struct {
	operator.Operator
	tasks  int
	hashes *batch.Vector
}

func (r *replicator) Push(b *batch.Batch) error {
	copied := *b
	copied.Cols = slices.Clone(b.Cols)
	copied.Cols[operator.HashColumn] = r.hashes
	r.hashes.Reset(b.Len)
	for task := range r.tasks {
		for row := range r.hashes.Ints {
			r.hashes.Ints[row] = state.HashIn(state.ShareOf(task, r.tasks))
		}
		if err := r.Operator.Push(&copied); err != nil {
			return err
		}
	}
	return nil
}

// timedRows ends the operators of an Input's Timer: it gives their rows watermarks, and passes them to the task's chain.
type timedRows struct {
	operator.Operator
	clock *rowClock
	// from is the partition being read.
	from *partition
	rows batch.Batch
}

func (t *timedRows) Push(b *batch.Batch) error {
	t.rows = *b
	t.clock.stamp(t.from, &t.rows)
	return t.clock.push(t.from, &t.rows)
}
