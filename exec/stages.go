package exec

import (
	"cmp"
	"slices"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/state"
)

// step makes one operator for a task, given the one that follows it.
type step func(t *task, next operator.Operator) (operator.Operator, error)

// stage is the part of a plan between exchanges. It reads a scan, or else its inputs:
// by the hash of a key if it has several tasks. One with a host has no tasks of its own, and runs in the host's.
type stage struct {
	tasks  int
	scan   *scan
	inputs []*stage
	// joins is true if the inputs go to the two sides of a join.
	// LooksUp is true if the second is a table whose rows must come first.
	joins, looksUp bool
	host           *stage
	// firstPartition is where, between shards, its exchange's partitions begin.
	firstPartition int
	// branches each take all its rows, where several nodes read the same one.
	branches []*stage
	// trunk is the stage that it is a branch of.
	trunk *stage
	// merges is true if its one task takes its input's rows in order of event time.
	merges bool
	steps  []step
	// places says of each step where its work is counted.
	places []Place
	// ordered is true while each task's rows come in order of event time, and that order is promised.
	ordered bool
}

// home returns the stage whose tasks run s.
func (s *stage) home() *stage { return cmp.Or(s.host, s) }

func (s *stage) branch() *stage {
	b := &stage{tasks: s.tasks, host: s.home(), trunk: s, ordered: s.ordered}
	s.branches = append(s.branches, b)
	return b
}

// meeting returns a stage for two inputs. If one task has both already, it stays there, and so keeps its order.
func meeting(tasks int, inputs []*stage) *stage {
	s := &stage{tasks: tasks, inputs: inputs}
	if home := inputs[0].home(); tasks == 1 && home.tasks == 1 && home == inputs[1].home() {
		s.host = home
	}
	return s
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
	// uses counts each node's readers, and shared holds the stages of those with several.
	uses   map[int]int
	shared map[int]*stage
}

// planStages returns the last stage of a query whose scans have that many partitions.
func (q *Query) planStages(partitions map[*scan]int) *stage {
	s := &stager{q: q, partitions: partitions, parallelism: min(max(q.rt.Parallelism, 1), state.KeyGroups), keyedTasks: 1}
	s.uses, s.shared = q.config.Root.Uses(), map[int]*stage{}
	shard := q.config.Shard
	if q.spread() {
		s.parallelism, s.partitions = shard.Shards, map[*scan]int{}
		for _, scan := range q.scans {
			s.partitions[scan] = shard.Readers[scan.node]
		}
	}
	// One partition has one order, which one task at each stage keeps to the end.
	for _, count := range s.partitions {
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
	last.labelRest(passing)
	keepsOrder := shard != nil && shard.Ordered || slices.ContainsFunc(output.Targets, func(t Target) bool { return t.Log != nil })
	if output.Results != nil || last.ordered && keepsOrder {
		last = last.gathered()
	}
	// A LIMIT counts the rows that the client gets, so it comes after they are settled.
	last.then(func(_ *task, next operator.Operator) (operator.Operator, error) {
		if output.Results != nil && changes >= plan.Deletes {
			next = operator.NewNameOps(changes, next)
		}
		if root.Limit != nil {
			next = operator.NewLimit(*root.Limit, next)
		}
		return next, nil
	})
	if root.Limit != nil {
		return last.label(root)
	}
	last.labelRest(passing)
	return last
}

// add returns the stage that ends with n. above is the nearest node over it that is not a Project.
func (s *stager) add(n, above *plan.Node) *stage {
	if s.uses[n.ID] < 2 {
		return s.addOnce(n, above).label(n)
	}
	if s.shared[n.ID] == nil {
		s.shared[n.ID] = s.addOnce(n, nil).label(n)
	}
	return s.shared[n.ID].branch()
}

func (s *stager) addOnce(n, above *plan.Node) *stage {
	if n.Scan != nil {
		scan := s.q.scanOf(n)
		return &stage{tasks: min(s.parallelism, s.partitions[scan]), scan: scan}
	}
	parent := n
	if n.Project != nil {
		parent = above
	}
	input := s.add(n.Input, parent)
	input.ordered = input.ordered && (n.Filter != nil || n.Project != nil || n.Unnest != nil || n.Limit != nil)
	switch {
	case n.Step != nil:
		return s.addStep(n, input)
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
	case n == s.q.config.Root && n.Limit != nil:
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
	if len(inputs) == 2 {
		return meeting(tasks, inputs)
	}
	// One task feeding one other is worth it only to take work off the one that decodes.
	if only := inputs[0]; tasks == 1 && only.tasks == 1 && (s.parallelism == 1 || only.scan == nil) {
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
	for side := range inputs {
		inputs[side].then(func(t *task, next operator.Operator) (operator.Operator, error) {
			return operator.NewJoinSide(t.env, n.Join, operator.Side(side), next)
		})
	}
	keyed := s.keyed(len(n.Join.Left.Keys), inputs...)
	keyed.joins, keyed.looksUp = true, n.Join.Temporal
	return keyed.then(func(t *task, next operator.Operator) (operator.Operator, error) {
		join, err := operator.NewJoin(t.env, n, [2]bool{s.ends(n.Input), s.ends(n.Right)}, next)
		if err == nil {
			t.stateful = append(t.stateful, join)
		}
		return join, err
	})
}

// ends reports whether all the scans under a node are bounded.
func (s *stager) ends(n *plan.Node) bool {
	for under := range n.All {
		if under.Scan != nil && !s.q.scanOf(under).bounded() {
			return false
		}
	}
	return true
}

func addUnion(inputs ...*stage) *stage {
	for _, input := range inputs {
		input.then(func(_ *task, next operator.Operator) (operator.Operator, error) { return operator.NewUnpair(next), nil })
	}
	return meeting(1, inputs)
}
