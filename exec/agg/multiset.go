package agg

import (
	"encoding/binary"
	"math/rand/v2"
	"unsafe"
)

// multiset holds values in order, each with a count. It is a treap in one
// slice, so a change or a search by rank costs a logarithm and seldom allocates.
// It is stored as the number of different values and, ascending, each and its count.
type multiset[T any] struct {
	nodes []node[T]
	// root and free number nodes from 1, and 0 is none. Free nodes are chained through their first child.
	root, free int32
	// different counts the nodes in use, and pointedTo the bytes that their values point to.
	different, pointedTo int
}

type node[T any] struct {
	value T
	// weight is the total count of the subtree.
	count, weight int64
	// child holds the lesser values, then the greater.
	child    [2]int32
	priority uint32
}

func (m *multiset[T]) node(at int32) *node[T] { return &m.nodes[at-1] }

func (m *multiset[T]) weight(at int32) int64 {
	if at == 0 {
		return 0
	}
	return m.node(at).weight
}

func (m *multiset[T]) len() int64 { return m.weight(m.root) }

func (m *multiset[T]) heap() int { return cap(m.nodes)*int(unsafe.Sizeof(node[T]{})) + m.pointedTo }

// change adds n copies of a value or, if n is negative, removes as many of them as there are.
// It reports whether the value came or went.
func (m *multiset[T]) change(l *layout[T], value T, n int64) bool {
	before := m.different
	if m.root = m.changeBelow(l, m.root, value, n); m.root == 0 {
		*m = multiset[T]{}
	} else if len(m.nodes) > 4*m.different+16 {
		old := *m
		m.nodes, m.free = make([]node[T], 0, 2*m.different), 0
		m.root = m.copyBelow(&old, old.root)
	}
	return m.different != before
}

// copyBelow copies a subtree of another multiset, leaving its free nodes behind.
func (m *multiset[T]) copyBelow(from *multiset[T], at int32) int32 {
	if at == 0 {
		return 0
	}
	n := *from.node(at)
	n.child = [2]int32{m.copyBelow(from, n.child[0]), m.copyBelow(from, n.child[1])}
	m.nodes = append(m.nodes, n)
	return int32(len(m.nodes))
}

// changeBelow returns the new top of the subtree.
func (m *multiset[T]) changeBelow(l *layout[T], at int32, value T, n int64) int32 {
	if at == 0 {
		if n <= 0 {
			return 0
		}
		return m.allocate(l, value, n)
	}
	side := 0
	switch here := m.node(at); {
	case l.less(here.value, value):
		side = 1
	case l.less(value, here.value):
	case here.count+n > 0:
		here.count, here.weight = here.count+n, here.weight+n
		return at
	default:
		top := m.join(here.child[0], here.child[1])
		m.different, m.pointedTo = m.different-1, m.pointedTo-l.heapOf(here.value)
		*here, m.free = node[T]{child: [2]int32{m.free}}, at
		return top
	}
	below := m.changeBelow(l, m.node(at).child[side], value, n)
	if below != 0 && m.node(below).priority > m.node(at).priority {
		return m.link(below, 1-side, m.link(at, side, m.node(below).child[1-side]))
	}
	return m.link(at, side, below)
}

func (m *multiset[T]) allocate(l *layout[T], value T, count int64) int32 {
	if m.free == 0 {
		m.nodes = append(m.nodes, node[T]{})
		m.free = int32(len(m.nodes))
	}
	at := m.free
	m.free = m.node(at).child[0]
	*m.node(at) = node[T]{value: l.own(value), count: count, weight: count, priority: rand.Uint32()}
	m.different, m.pointedTo = m.different+1, m.pointedTo+l.heapOf(value)
	return at
}

// link sets one child of a node, and returns the node.
func (m *multiset[T]) link(at int32, side int, child int32) int32 {
	n := m.node(at)
	n.child[side] = child
	n.weight = n.count + m.weight(n.child[0]) + m.weight(n.child[1])
	return at
}

func (m *multiset[T]) join(low, high int32) int32 {
	switch {
	case low == 0 || high == 0:
		return low + high
	case m.node(low).priority > m.node(high).priority:
		return m.link(low, 1, m.join(m.node(low).child[1], high))
	default:
		return m.link(high, 0, m.join(low, m.node(high).child[0]))
	}
}

// at returns the value at a rank, counted from 1 at one end.
func (m *multiset[T]) at(rank int64, from direction) T {
	near := from.nth(0, 2)
	for n := m.node(m.root); ; {
		switch before := m.weight(n.child[near]); {
		case rank <= before:
			n = m.node(n.child[near])
		case rank <= before+n.count:
			return n.value
		default:
			rank -= before + n.count
			n = m.node(n.child[1-near])
		}
	}
}

// find returns the kept value that is neither less nor greater than the one given, or nil.
func (m *multiset[T]) find(l *layout[T], value T) *T {
	for at := m.root; at != 0; {
		switch n := m.node(at); {
		case l.less(value, n.value):
			at = n.child[0]
		case l.less(n.value, value):
			at = n.child[1]
		default:
			return &n.value
		}
	}
	return nil
}

// countWhile returns how many values pass a test that holds up to some point in their order.
func (m *multiset[T]) countWhile(test func(T) bool) (count int64) {
	for at := m.root; at != 0; {
		n := m.node(at)
		if at = n.child[0]; test(n.value) {
			count += m.weight(at) + n.count
			at = n.child[1]
		}
	}
	return count
}

// each visits the values and their counts in ascending order, until visit returns false.
func (m *multiset[T]) each(visit func(value T, count int64) bool) { m.walk(m.root, visit) }

func (m *multiset[T]) walk(at int32, visit func(T, int64) bool) bool {
	if at == 0 {
		return true
	}
	n := m.node(at)
	return m.walk(n.child[0], visit) && visit(n.value, n.count) && m.walk(n.child[1], visit)
}

func (l layout[T]) saveMultiset(dst []byte, m multiset[T]) []byte {
	dst = binary.AppendVarint(dst, int64(m.different))
	m.each(func(value T, count int64) bool {
		dst = binary.AppendVarint(l.save(dst, value), count)
		return true
	})
	return dst
}

func (l layout[T]) loadMultiset(src []byte) (m multiset[T], rest []byte) {
	l.own = itself[T]
	different, rest := loadVarint(src)
	m.nodes = make([]node[T], 0, different)
	for range different {
		var value T
		var count int64
		value, rest = l.load(rest)
		count, rest = loadVarint(rest)
		m.change(&l, value, count)
	}
	return m, rest
}
