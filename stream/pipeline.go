package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/planner/plan"
)

// ErrorPolicy says what becomes of a record that is late, cannot be decoded, or makes a function panic or return an error.
type ErrorPolicy uint8

const (
	// SetAside puts the record in chronos.rejects, logs a rate-limited warning, and goes on.
	// What the function emitted for it is dropped, and its changes to keyed state and timers are undone.
	SetAside ErrorPolicy = iota
	// Fail ends the pipeline at its last checkpoint. If a step is the cause, the error is a [*RecordError].
	Fail
)

// Pipeline describes sources, steps and sinks, which are checkpointed together. It may be run many times.
type Pipeline struct {
	// OnError is SetAside by default.
	OnError ErrorPolicy

	name    string
	sinks   []*node
	retired []string
	// named counts the nodes that have been given each default name.
	named map[string]int
	// err is the first mistake in building it.
	err error
}

// NewPipeline returns an empty pipeline. Its name finds its state in a data directory, and is its name in chronos.queries.
func NewPipeline(name string) *Pipeline {
	p := &Pipeline{name: name, named: map[string]int{}}
	if name == "" {
		p.err = errors.New("a pipeline needs a name")
	}
	return p
}

// Retire drops the state of sources, steps or sinks that an earlier version of the pipeline had. Without it, such a pipeline is refused.
func (p *Pipeline) Retire(names ...string) { p.retired = append(p.retired, names...) }

// Run is [Engine.Run] on an engine of its own, with the default [Config], so nothing outlasts the call.
func (p *Pipeline) Run(ctx context.Context) error {
	e, err := Open(Config{})
	if err != nil {
		return err
	}
	return cmp.Or(e.Run(ctx, p), e.Close())
}

// node is a source, a step or a sink. One of source, local and plan is set, and timing may go with local.
type node struct {
	p      *Pipeline
	name   string
	inputs []*node
	// owner is the step that users know this one as a part of, or else nil.
	owner *node

	source *origin
	// local makes the operator of a step that keeps nothing, and runs wherever its records are.
	local  func(step) operator.Operator
	timing *engine.Timing
	plan   func(c *compiler, inputs []*plan.Node) (*plan.Node, error)

	// sides is not nil for a step that can have side outputs, and holds those that are read.
	sides map[*sideID]bool
}

// add returns a new node, whose name is numbered if it is not the first of that name.
func (p *Pipeline) add(name string, inputs ...*node) *node {
	if p.named[name]++; p.named[name] > 1 {
		name = fmt.Sprintf("%s-%d", name, p.named[name])
	}
	n := &node{p: p, name: name, inputs: inputs}
	for _, input := range inputs {
		if input.p != p {
			n.check(fmt.Errorf("it reads a stream of pipeline %q", input.p.name))
		}
	}
	return n
}

// then returns a local step that reads n.
func (n *node) then(name string, local func(step) operator.Operator) *node {
	next := n.p.add(name, n)
	next.local = local
	return next
}

// known returns the step that users know n as.
func (n *node) known() *node { return cmp.Or(n.owner, n) }

// check notes a mistake in building n, if err is one, and reports whether there has been none at all.
func (n *node) check(err error) bool {
	if err != nil && n.p.err == nil {
		n.p.err = n.blame(err)
	}
	return n.p.err == nil
}

func (n *node) blame(err error) error { return fmt.Errorf("step %q: %w", n.known().name, err) }

// Stream is the records that a source or step gives, each with an event time. Any number of steps and sinks may read it, and each gets them all.
type Stream[T any] struct{ n *node }

// Named names the source or step that gives the stream, and returns the stream. The name appears in errors, and
// finds the step's state. The default is its kind and a number, such as window-2, which changes if another is added before it.
func (s Stream[T]) Named(name string) Stream[T] {
	s.n.known().name = name
	return s
}
