package stream

import (
	"errors"

	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/planner/plan"
)

// compiler turns the nodes that a pipeline's sinks need into a plan.
type compiler struct {
	*engine.Builder
	engine  *engine.Engine
	readers map[*node]int
	planned map[*node]*plan.Node
}

// compile returns the union of the sinks, none of which passes a row on.
func (p *Pipeline) compile(e *engine.Engine, b *engine.Builder) (root *plan.Node, err error) {
	if len(p.sinks) == 0 {
		return nil, errors.New("it has no sink, so there is nothing to run")
	}
	c := &compiler{Builder: b, engine: e, readers: map[*node]int{}, planned: map[*node]*plan.Node{}}
	for _, sink := range p.sinks {
		c.countReaders(sink)
	}
	sinks, err := c.planAll(p.sinks)
	if err != nil {
		return nil, err
	}
	if b.Retire(p.retired...); p.OnError == Fail {
		b.FailOnReject()
	}
	return c.gather(sinks), nil
}

// gather returns the union of nodes that have the same columns.
func (c *compiler) gather(nodes []*plan.Node) *plan.Node {
	if half := len(nodes) / 2; half > 0 {
		return c.Add(&plan.Node{Union: &struct{}{}, Input: c.gather(nodes[:half]), Right: c.gather(nodes[half:])}, exec.Step{})
	}
	return nodes[0]
}

func (c *compiler) countReaders(n *node) {
	for _, input := range n.inputs {
		if c.readers[input]++; c.readers[input] == 1 {
			c.countReaders(input)
		}
	}
}

func (c *compiler) planAll(nodes []*node) (list []*plan.Node, err error) {
	for _, n := range nodes {
		if c.planned[n] == nil {
			if c.planned[n], err = c.planOnce(n); err != nil {
				return nil, err
			}
		}
		list = append(list, c.planned[n])
	}
	return list, nil
}

func (c *compiler) planOnce(n *node) (*plan.Node, error) {
	if n.timing != nil || n.source != nil {
		return c.planSource(n)
	}
	inputs, err := c.planAll(n.inputs)
	switch {
	case err != nil:
		return nil, err
	case n.local != nil:
		return c.then(inputs[0], n.factory(n.local)), nil
	default:
		return n.plan(c, inputs)
	}
}

// then returns a step that runs wherever its input's rows are.
func (c *compiler) then(input *plan.Node, factory exec.Factory) *plan.Node {
	return c.Add(&plan.Node{Step: &plan.Step{}, Input: input}, exec.Step{New: factory})
}

func (n *node) factory(build func(step) operator.Operator) exec.Factory {
	return func(site *exec.Site, next operator.Operator) (operator.Operator, error) {
		return build(step{Operator: next, site: site, node: n}), nil
	}
}

// planSource plans a source and, if last gives records their times, the steps up
// to it. Those run before the scan has a watermark, so that each partition has its own.
func (c *compiler) planSource(last *node) (*plan.Node, error) {
	var steps []exec.Factory
	n := last
	for ; n.source == nil; n = n.inputs[0] {
		if n.local == nil || n != last && n.timing != nil || c.readers[n.inputs[0]] > 1 {
			return nil, last.blame(errors.New("timestamps are given once, with only Map, Filter and FlatMap between them and their source, and no other reader of those steps"))
		}
		steps = append(steps, n.factory(n.local))
	}
	chain := func(site *exec.Site, next operator.Operator) (_ operator.Operator, err error) {
		for i := 0; err == nil && i < len(steps); i++ {
			next, err = steps[i](site, next)
		}
		return next, err
	}
	var timed *engine.Timing
	if last.timing != nil {
		timed = new(*last.timing)
		timed.Timer = chain
	}
	from, err := n.source.open(c)
	if err != nil {
		return nil, n.blame(err)
	}
	from.Part = n.name
	scan, err := c.Read(from, timed)
	if err != nil {
		return nil, n.blame(err)
	}
	if n.source.decode != nil {
		decode, err := n.source.decode(scan.Columns)
		if err != nil {
			return nil, n.blame(err)
		}
		steps = append(steps, n.factory(decode))
	}
	if timed != nil {
		return scan, nil
	}
	return c.then(scan, chain), nil
}
