package exec

import (
	"slices"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/state"
)

// step makes one operator for a task, given the one that follows it.
type step func(t *task, next operator.Operator) (operator.Operator, error)

// stage is the part of a plan between exchanges. It reads a scan, or else its inputs:
// by the hash of a key if it has several tasks.
type stage struct {
	tasks  int
	scan   *scan
	inputs []*stage
	// merges is true if its one task takes its input's rows in order of event time.
	merges bool
	steps  []step
	// ordered is true while each task's rows come in order of event time, and that order is promised.
	ordered bool
}

func (s *stage) then(build step) *stage {
	s.steps = append(s.steps, build)
	return s
}

// thenStateful adds a step whose operator keeps state.
func (s *stage) thenStateful(build func(*operator.Env, *plan.Node, operator.Operator) (operator.Stateful, error), n *plan.Node) *stage {
	return s.then(func(t *task, next operator.Operator) (operator.Operator, error) {
		op, err := build(t.env, n, next)
		if err == nil {
			t.stateful = append(t.stateful, op)
		}
		return op, err
	})
}

// gathered returns a stage of one task that has all of s's rows.
func (s *stage) gathered() *stage {
	if s.tasks == 1 {
		return s
	}
	return &stage{tasks: 1, inputs: []*stage{s}, merges: s.ordered}
}

// stager cuts a plan into stages.
type stager struct {
	q           *Query
	partitions  map[*scan]int
	parallelism int
	// keyedTasks is how many tasks an operator with keys gets.
	keyedTasks int
}

// planStages returns the last stage of a query whose scans have that many partitions.
func (q *Query) planStages(partitions map[*scan]int) *stage {
	s := &stager{q: q, partitions: partitions, parallelism: min(max(q.rt.Parallelism, 1), state.KeyGroups), keyedTasks: 1}
	// One partition has one order, which one task at each stage keeps to the end.
	for _, count := range partitions {
		if count > 1 {
			s.keyedTasks = s.parallelism
		}
	}
	root, output := q.config.Root, q.config.Output
	changes := root.Changes
	if output.Results == nil {
		changes = min(changes, plan.Deletes)
	}
	// Rows are settled before they are gathered, which would put a stranger after a Replaced row whose Put was filtered out.
	last := s.add(root, nil).then(func(_ *task, next operator.Operator) (operator.Operator, error) {
		return operator.NewSettle(changes, next), nil
	})
	if output.Results != nil || last.ordered && slices.ContainsFunc(output.Targets, func(t Target) bool { return t.Log != nil }) {
		last = last.gathered()
	}
	// A LIMIT counts the rows that the client gets, so it comes after they are settled.
	return last.then(func(_ *task, next operator.Operator) (operator.Operator, error) {
		if output.Results != nil && changes >= plan.Deletes {
			next = operator.NewNameOps(changes, next)
		}
		if root.Limit != nil {
			next = operator.NewLimit(*root.Limit, next)
		}
		return next, nil
	})
}

// add returns the stage that ends with n. above is the nearest node over it that is not a Project.
func (s *stager) add(n, above *plan.Node) *stage {
	if n.Scan != nil {
		scan := s.q.scans[slices.IndexFunc(s.q.scans, func(scan *scan) bool { return scan.node == n.ID })]
		return &stage{tasks: min(s.parallelism, s.partitions[scan]), scan: scan}
	}
	parent := n
	if n.Project != nil {
		parent = above
	}
	input := s.add(n.Input, parent)
	input.ordered = input.ordered && (n.Filter != nil || n.Project != nil || n.Unnest != nil || n.Limit != nil)
	switch {
	case n.Aggregate != nil:
		return s.addAggregate(n, input)
	case n.Join != nil:
		return s.addJoin(n, input, s.add(n.Right, n))
	case n.Union != nil:
		return addUnion(input, s.add(n.Right, n))
	case n.Rank != nil:
		keyed := s.keyed(len(n.Rank.Keys), input.then(func(t *task, next operator.Operator) (operator.Operator, error) {
			return operator.NewRankSide(t.env, n.Rank, next)
		}))
		keyed.ordered = n.Rank.Until != nil
		return keyed.thenStateful(operator.NewRank, n)
	case n.Over != nil:
		return s.keyed(len(n.Over.Keys), input.then(func(t *task, next operator.Operator) (operator.Operator, error) {
			return operator.NewOverSide(t.env, n.Over, next)
		})).thenStateful(operator.NewOver, n)
	case n.Sort != nil:
		keep := int64(-1)
		if above != nil && above.Limit != nil && above.Limit.Count >= 0 {
			keep = above.Limit.Offset + above.Limit.Count
		}
		return input.gathered().then(func(t *task, next operator.Operator) (operator.Operator, error) {
			return operator.NewSort(t.env, batch.TypesOf(n.Columns), n.Sort.By, keep, next), nil
		})
	case n.Limit != nil && above == nil:
		return input
	case n.Limit != nil:
		return input.gathered().then(func(_ *task, next operator.Operator) (operator.Operator, error) {
			return operator.NewInnerLimit(*n.Limit, next), nil
		})
	}
	return input.then(func(t *task, next operator.Operator) (operator.Operator, error) { return newStateless(t.env, n, next) })
}

func newStateless(env *operator.Env, n *plan.Node, next operator.Operator) (operator.Operator, error) {
	switch {
	case n.Filter != nil:
		return operator.NewFilter(env, n.Filter.Predicate, next)
	case n.Windows != nil:
		return operator.NewWindows(env, *n.Windows, batch.TypesOf(n.Input.Columns), next)
	case n.Unnest != nil:
		return operator.NewUnnest(env, n, next)
	case n.Retime != nil:
		return operator.NewRetime(env, n.Retime, next)
	default:
		return operator.NewProject(env, n.Project.Exprs, next)
	}
}

// keyed returns the stage in which rows with that many key columns meet by key.
func (s *stager) keyed(keys int, inputs ...*stage) *stage {
	tasks := s.keyedTasks
	if keys == 0 {
		tasks = 1
	}
	// One task feeding one other is worth it only to take work off the one that decodes.
	if only := inputs[0]; len(inputs) == 1 && tasks == 1 && only.tasks == 1 && (s.parallelism == 1 || only.scan == nil) {
		return only
	}
	return &stage{tasks: tasks, inputs: inputs}
}

func (s *stager) addAggregate(n *plan.Node, input *stage) *stage {
	input.then(func(t *task, next operator.Operator) (operator.Operator, error) {
		return operator.NewKeyer(t.env, n.Aggregate, input.tasks > 1, next)
	})
	keyed := s.keyed(len(n.Aggregate.Keys), input)
	keyed.ordered = n.Aggregate.Final && n.Aggregate.Window != nil
	return keyed.thenStateful(operator.NewAggregate, n)
}

func (s *stager) addJoin(n *plan.Node, inputs ...*stage) *stage {
	ends := [2]bool{true, true}
	for side, input := range []*plan.Node{n.Input, n.Right} {
		for under := range input.All {
			ends[side] = ends[side] && !slices.ContainsFunc(s.q.scans, func(scan *scan) bool { return scan.node == under.ID && !scan.bounded() })
		}
		inputs[side].then(func(t *task, next operator.Operator) (operator.Operator, error) {
			return operator.NewJoinSide(t.env, n.Join, operator.Side(side), next)
		})
	}
	return s.keyed(len(n.Join.Left.Keys), inputs...).then(func(t *task, next operator.Operator) (operator.Operator, error) {
		join, err := operator.NewJoin(t.env, n, ends, next)
		if err == nil {
			t.stateful, t.right = append(t.stateful, join), join.Right()
		}
		return join, err
	})
}

func addUnion(inputs ...*stage) *stage {
	for _, input := range inputs {
		input.then(func(_ *task, next operator.Operator) (operator.Operator, error) { return operator.NewUnpair(next), nil })
	}
	return &stage{tasks: 1, inputs: inputs}
}

// built is a query's tasks.
type built struct {
	sources   []*sourceTask
	receivers []*receiver
}

// build makes the tasks of a stage and of all before it. They send to the given
// receivers, on their inputs from first on, or if there are none to the query's output.
func (b *built) build(q *Query, s *stage, downstream []*receiver, first int) (err error) {
	var receivers []*receiver
	for n := range s.tasks {
		t := q.newTask(s.scan, state.ShareOf(n, s.tasks))
		if downstream == nil {
			t.chain = newOutlet(t)
		} else {
			t.chain = newSender(t, first+n, downstream)
		}
		for _, build := range slices.Backward(s.steps) {
			if t.chain, err = build(t, t.chain); err != nil {
				return err
			}
		}
		if s.scan == nil {
			receivers = append(receivers, newReceiver(t, s))
		} else {
			b.sources = append(b.sources, newSourceTask(t, s.tasks == 1 && len(q.scans) == 1))
		}
	}
	b.receivers, first = append(b.receivers, receivers...), 0
	for _, input := range s.inputs {
		if err := b.build(q, input, receivers, first); err != nil {
			return err
		}
		first += input.tasks
	}
	return nil
}
