package exec

import (
	"slices"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/state"
)

// wiring is a query's tasks, and how its stages lead to one another.
type wiring struct {
	sources   []*sourceTask
	receivers []*receiver
	inboxes   []*inbox

	// homes lists the stages that have tasks of their own.
	homes []*stage
	// tasksOf has nil for another shard's task.
	tasksOf     map[*stage][]*task
	receiversOf map[*stage][]*receiver
	visited     map[*stage]bool
	consumers   map[*stage]*stage
	// junctions holds where two branches of the task being wired meet again.
	junctions map[*stage]*junction
}

// wire makes the tasks of a query's last stage and all before it, and their chains of operators.
func (q *Query) wire(last *stage) (*wiring, error) {
	w := &wiring{tasksOf: map[*stage][]*task{}, receiversOf: map[*stage][]*receiver{}, consumers: map[*stage]*stage{}, visited: map[*stage]bool{}}
	numberExchanges(last)
	w.addTasks(q, last)
	q.sourceTasks = len(w.sources)
	for _, s := range w.homes {
		for index, t := range w.tasksOf[s] {
			if t == nil {
				continue
			}
			w.junctions = map[*stage]*junction{}
			var err error
			if t.chain, err = w.chain(s, t, index); err != nil {
				return nil, err
			}
			for i := 0; !q.persistent() && i < len(t.stateful); i++ {
				t.stateful[i].Scope().Limit(q.hold)
			}
		}
	}
	return w, nil
}

func (w *wiring) addTasks(q *Query, s *stage) {
	if s == nil || w.visited[s] {
		return
	}
	w.visited[s] = true
	w.addTasks(q, s.trunk)
	if s.host == nil {
		w.addHome(q, s)
	}
	for _, input := range s.inputs {
		w.consumers[input] = s
		w.addTasks(q, input)
	}
}

// addHome makes the tasks of a stage that has its own.
func (w *wiring) addHome(q *Query, s *stage) {
	w.homes = append(w.homes, s)
	for n := range s.tasks {
		if q.spread() && n != q.config.Shard.Index {
			w.tasksOf[s] = append(w.tasksOf[s], nil)
			continue
		}
		t := q.newTask(s.scan, state.ShareOf(n, s.tasks))
		t.index = n
		w.tasksOf[s] = append(w.tasksOf[s], t)
		if s.scan != nil {
			w.sources = append(w.sources, newSourceTask(t, s.tasks == 1 && len(q.scans) == 1))
			continue
		}
		r := newReceiver(t, s)
		if q.spread() {
			w.inboxes = append(w.inboxes, newInbox(r, s, n))
			continue
		}
		w.receivers, w.receiversOf[s] = append(w.receivers, r), append(w.receiversOf[s], r)
	}
}

// chain returns the operators that take a stage's input, for the task of that index.
func (w *wiring) chain(s *stage, t *task, index int) (operator.Operator, error) {
	next, err := w.after(s, t, index)
	if err != nil {
		return nil, err
	}
	next = t.metered(next, passing)
	for i, build := range slices.Backward(s.steps) {
		if next, err = build(t, t.paced(next)); err != nil {
			return nil, err
		}
		op := t.metered(next, s.places[i])
		for next = op; len(t.holders) < len(t.stateful); {
			t.holders = append(t.holders, op.meter)
		}
	}
	return next, nil
}

// after returns what takes a stage's output.
func (w *wiring) after(s *stage, t *task, index int) (operator.Operator, error) {
	consumer := w.consumers[s]
	switch {
	case len(s.branches) > 0:
		var branches tee
		for _, branch := range s.branches {
			next, err := w.chain(branch, t, index)
			if err != nil {
				return nil, err
			}
			branches = append(branches, next)
		}
		return branches, nil
	case consumer == nil:
		return newOutlet(t), nil
	case consumer.host == nil:
		if s != consumer.inputs[0] {
			index += consumer.inputs[0].tasks
		}
		if t.q.spread() {
			return newShipper(t, index, consumer), nil
		}
		return newSender(t, index, w.receiversOf[consumer]), nil
	case w.junctions[consumer] == nil:
		next, err := w.chain(consumer, t, index)
		if err != nil {
			return nil, err
		}
		w.junctions[consumer] = newJunction(next, consumer.joins)
	}
	return junctionInput{w.junctions[consumer], slices.Index(consumer.inputs, s)}, nil
}

// tee passes everything to several operators in turn.
type tee []operator.Operator

func (t tee) each(do func(operator.Operator) error) error {
	for _, next := range t {
		if err := do(next); err != nil {
			return err
		}
	}
	return nil
}

func (t tee) Push(b *batch.Batch) error {
	return t.each(func(next operator.Operator) error { return next.Push(b) })
}

func (t tee) Advance(watermark int64) error {
	return t.each(func(next operator.Operator) error { return next.Advance(watermark) })
}

func (t tee) Flush() error { return t.each(operator.Operator.Flush) }

func (t tee) Barrier(b operator.Barrier) error {
	return t.each(func(next operator.Operator) error { return next.Barrier(b) })
}

// junction does a receiver's job for two inputs that are in its own task.
type junction struct {
	ports      [2]operator.Operator
	joins      bool
	watermarks [2]int64
	// halfway is true once one input has had a barrier that the other is about to.
	halfway bool
	// Both inputs get each Advance and Flush of their task, so a chain of junctions could double them at every one.
	// The first's are passed on only if it has brought something since its last.
	owesAdvance, owesFlush bool
}

func newJunction(next operator.Operator, joins bool) *junction {
	j := &junction{ports: [2]operator.Operator{next, next}, joins: joins, watermarks: [2]int64{batch.NoTime, batch.NoTime}}
	if joins {
		j.ports[1] = next.(twoSided).Right()
	}
	return j
}

type junctionInput struct {
	*junction
	side int
}

func (j junctionInput) Push(b *batch.Batch) error {
	if j.side == 0 {
		j.owesAdvance, j.owesFlush = true, true
	}
	return j.ports[j.side].Push(b)
}

func (j junctionInput) Advance(watermark int64) error {
	if j.side == 0 {
		if watermark == j.watermarks[0] && !j.owesAdvance {
			return nil
		}
		j.owesAdvance, j.owesFlush = false, true
	}
	if j.watermarks[j.side] = watermark; !j.joins {
		watermark = min(j.watermarks[0], j.watermarks[1])
	}
	return j.ports[j.side].Advance(watermark)
}

func (j junctionInput) Flush() error {
	if j.side == 0 && !j.owesFlush {
		return nil
	}
	j.owesFlush = false
	return j.ports[0].Flush()
}

func (j junctionInput) Barrier(b operator.Barrier) error {
	if j.halfway = !j.halfway; j.halfway {
		return nil
	}
	return j.ports[0].Barrier(b)
}
