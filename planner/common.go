package planner

import (
	"slices"
	"strconv"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// commonRows is the parts of a plan whose readers must all get the very same rows, even
// of a LIMIT or of random(). While the plan is rewritten it has to be a tree, so each
// reader has a Scan in the part's place. The parts are kept by the name that those scan.
type commonRows map[string]*plan.Node

// share takes a part out of the plan, and returns what makes a reader of it.
func (c commonRows) share(part *plan.Node) func() *plan.Node {
	name := "\x00" + strconv.Itoa(len(c)) // No relation's name has that byte.
	c[name] = part
	columns := part.Columns
	return func() *plan.Node { return &plan.Node{Scan: &plan.Scan{Relation: name}, Columns: columns} }
}

// readers yields where a tree reads a part, and the part's name.
func (c commonRows) readers(tree **plan.Node, visit func(at **plan.Node, name string)) {
	eachScan(tree, false, func(use scanUse) {
		if name := (*use.at).Scan.Relation; c[name] != nil {
			visit(use.at, name)
		}
	})
}

// inOrder returns the names of the parts that root needs, each after all those that read it.
func (c commonRows) inOrder(root *plan.Node) (names []string) {
	seen := map[string]bool{}
	var visit func(tree *plan.Node)
	visit = func(tree *plan.Node) {
		c.readers(&tree, func(_ **plan.Node, name string) {
			if !seen[name] {
				seen[name] = true
				visit(c[name])
				names = append(names, name)
			}
		})
	}
	visit(root)
	slices.Reverse(names)
	return names
}

// prune follows the pruning of root. It leaves each part with the columns that any reader needs, and returns them all under root as one tree.
func (c commonRows) prune(root *plan.Node, names []string) *plan.Node {
	needed := map[string][]bool{}
	for _, name := range names {
		needed[name] = make([]bool, len(c[name].Columns))
	}
	note := func(at **plan.Node, name string) {
		for _, column := range (*at).Scan.Read {
			needed[name][column] = true
		}
	}
	c.readers(&root, note)
	for _, name := range names {
		part := c[name]
		pruneExactly(&part, needed[name])
		c.readers(&part, note)
		root = &plan.Node{Input: root, Right: part, Columns: []types.Column{}}
	}
	return root
}

// link takes apart what prune returned, once its scans are aligned, and puts each part where it is read.
func (c commonRows) link(forest *plan.Node, names []string) *plan.Node {
	var places []**plan.Node
	c.readers(&forest, func(at **plan.Node, _ string) { places = append(places, at) })
	parts := map[string]**plan.Node{}
	for _, name := range slices.Backward(names) {
		parts[name], forest = &forest.Right, forest.Input
	}
	for _, at := range places {
		// A part may itself be no more than a reader of another.
		for (*at).Scan != nil && parts[(*at).Scan.Relation] != nil {
			*at = *parts[(*at).Scan.Relation]
		}
	}
	return forest
}
