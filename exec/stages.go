package exec

import (
	"slices"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/state"
)

// routing is how an exchange shares rows among the tasks after it.
type routing uint8

const (
	byKey   routing = iota // by the hash of an aggregate's key
	anyWay                 // to one task, as they come
	inOrder                // to one task, merged by event time
)

// step makes one operator for a task, given the one that follows it.
type step func(t *task, next operator.Operator) (operator.Operator, error)

// stage is the part of a plan between two exchanges.
type stage struct {
	tasks int
	// input is how rows reach the stage, unless it is the first.
	input routing
	steps []step
}

// stager cuts a plan into stages.
type stager struct {
	stages []*stage
	// keyedTasks is how many tasks an aggregate gets.
	keyedTasks int
	// pipeline is true where even one task before and one after an exchange are worth having.
	pipeline bool
	// ordered is true while each task's rows come in order of event time, and that order is promised.
	ordered bool
}

// planStages returns the stages of a query whose source has that many partitions.
func (q *Query) planStages(partitions int) []*stage {
	parallelism := min(max(q.rt.Parallelism, 1), state.KeyGroups)
	s := &stager{stages: []*stage{{tasks: min(parallelism, partitions)}}, keyedTasks: parallelism, pipeline: parallelism > 1}
	if partitions == 1 {
		// One partition has one order, which one task at each stage keeps to the end.
		s.keyedTasks = 1
	}
	s.add(q.config.Root, nil)

	root, output := q.config.Root, q.config.Output
	changes := root.Changes
	if output.Results == nil {
		changes = min(changes, plan.Deletes)
	}
	// Rows are settled before they are gathered, which would put a stranger after a Replaced row whose Put was filtered out.
	s.step(func(_ *task, next operator.Operator) (operator.Operator, error) {
		return operator.NewSettle(changes, next), nil
	})
	if output.Results != nil || s.ordered && slices.ContainsFunc(output.Targets, func(t Target) bool { return t.Log != nil }) {
		s.gather()
	}
	// A LIMIT counts the rows that the client gets, so it comes after they are settled.
	s.step(func(_ *task, next operator.Operator) (operator.Operator, error) {
		if output.Results != nil && changes >= plan.Deletes {
			next = operator.NewNameOps(changes, next)
		}
		if root.Limit != nil {
			next = operator.NewLimit(*root.Limit, next)
		}
		return next, nil
	})
	return s.stages
}

func (s *stager) last() *stage { return s.stages[len(s.stages)-1] }

func (s *stager) step(build step) { s.last().steps = append(s.last().steps, build) }

// gather brings all rows to one task.
func (s *stager) gather() {
	if s.last().tasks == 1 {
		return
	}
	input := anyWay
	if s.ordered {
		input = inOrder
	}
	s.stages = append(s.stages, &stage{tasks: 1, input: input})
}

// add adds the steps of n and all below it. above is the nearest node over it that is not a Project.
func (s *stager) add(n, above *plan.Node) {
	if n.Scan != nil {
		return
	}
	if n.Project != nil {
		s.add(n.Input, above)
	} else {
		s.add(n.Input, n)
	}
	switch {
	case n.Filter != nil:
		s.step(func(t *task, next operator.Operator) (operator.Operator, error) {
			return operator.NewFilter(t.env, n.Filter.Predicate, next)
		})
	case n.Project != nil:
		s.step(func(t *task, next operator.Operator) (operator.Operator, error) {
			return operator.NewProject(t.env, n.Project.Exprs, next)
		})
	case n.Windows != nil:
		s.ordered = false
		s.step(func(t *task, next operator.Operator) (operator.Operator, error) {
			return operator.NewWindows(t.env, *n.Windows, batch.TypesOf(n.Input.Columns), next)
		})
	case n.Aggregate != nil:
		s.addAggregate(n)
	case n.Sort != nil:
		s.ordered = false
		s.gather()
		keep := int64(-1)
		if above != nil && above.Limit != nil && above.Limit.Count >= 0 {
			keep = above.Limit.Offset + above.Limit.Count
		}
		s.step(func(t *task, next operator.Operator) (operator.Operator, error) {
			return operator.NewSort(t.env, batch.TypesOf(n.Columns), n.Sort.By, keep, next), nil
		})
	}
}

func (s *stager) addAggregate(n *plan.Node) {
	tasks, before := s.keyedTasks, s.last().tasks
	if len(n.Aggregate.Keys) == 0 {
		tasks = 1
	}
	s.step(func(t *task, next operator.Operator) (operator.Operator, error) {
		return operator.NewKeyer(t.env, n.Aggregate, before > 1, next)
	})
	if tasks > 1 || before > 1 || s.pipeline && len(s.stages) == 1 {
		s.stages = append(s.stages, &stage{tasks: tasks, input: byKey})
	}
	s.step(func(t *task, next operator.Operator) (operator.Operator, error) {
		aggregate, err := operator.NewAggregate(t.env, n, next)
		if err == nil {
			t.stateful = append(t.stateful, aggregate)
		}
		return aggregate, err
	})
	s.ordered = n.Aggregate.Final && n.Aggregate.Window != nil
}

// buildTasks makes every stage's tasks, and joins them with exchanges.
func (q *Query) buildTasks(stages []*stage) (sources []*sourceTask, receivers []*receiver, err error) {
	var downstream []*receiver
	for i, stage := range slices.Backward(stages) {
		var built []*receiver
		for n := range stage.tasks {
			t := q.newTask(state.ShareOf(n, stage.tasks))
			if downstream == nil {
				t.chain = newOutlet(t)
			} else {
				t.chain = newSender(t, n, downstream)
			}
			for _, build := range slices.Backward(stage.steps) {
				if t.chain, err = build(t, t.chain); err != nil {
					return nil, nil, err
				}
			}
			if i > 0 {
				built = append(built, newReceiver(t, stages[i-1].tasks, stage.input == inOrder))
			} else {
				sources = append(sources, newSourceTask(t, stage.tasks == 1))
			}
		}
		downstream, receivers = built, append(receivers, built...)
	}
	return sources, receivers, nil
}

// aggregates returns a plan's aggregates, from the one nearest the source.
func aggregates(n *plan.Node) (list []*plan.Aggregate) {
	for ; n != nil; n = n.Input {
		if n.Aggregate != nil {
			list = append(list, n.Aggregate)
		}
	}
	slices.Reverse(list)
	return list
}
