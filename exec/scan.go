package exec

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// scan is one of a query's inputs as it is read.
type scan struct {
	spec *plan.Scan
	Input
	q    *Query
	node int
	// turn orders scans: one reads a record only once those of earlier turns have been read
	// to where they ended when that record was already there. Turn 0 waits for none.
	turn int
	// drift is how far a partition may run ahead of another with records to read, or 0 for any distance.
	drift int64
	// timed is false if nothing depends on the scan's watermark.
	timed bool

	partitions    atomic.Pointer[[]*partition]
	listingOutage atomic.Pointer[error]
	// written is true while a query that writes the source supplies its watermark.
	written  atomic.Bool
	recaller recaller
	// unitsChecked is true from the first row.
	unitsChecked atomic.Bool
	horizon      horizon
}

// findScans lists the scans under n, given what the nodes above it ask of them.
func (q *Query) findScans(n *plan.Node, above scanRole, seen map[visit]bool) {
	if seen[visit{n, above}] {
		return
	}
	seen[visit{n, above}] = true
	left, right := above, above
	switch {
	case n.Scan != nil:
		s := q.scanOf(n)
		if s == nil {
			s = &scan{spec: n.Scan, Input: q.config.Inputs[n.ID], q: q, node: n.ID, timed: !above.lookedUp}
			s.partitions.Store(new([]*partition))
			s.written.Store(s.Carried != nil)
			q.scans = append(q.scans, s)
		}
		if s.timed && s.spec.Follow {
			s.drift = max(s.drift, above.drift)
		}
		if s.timed && above.looksUp {
			s.turn = 1
		}
		return
	case n.Step != nil && n.Step.Keyed:
		left.drift, left.looksUp, right.lookedUp = rowDrift, above.looksUp || n.Right != nil, true
	case n.Join != nil && n.Join.Temporal:
		left.looksUp, right.lookedUp = true, true
	case n.Join != nil && (n.Join.Left.Until != nil || n.Join.Right.Until != nil), n.Over != nil, n.Rank != nil && n.Rank.Until != nil:
		left.drift, right.drift = rowDrift, rowDrift
	case n.Aggregate != nil && n.Aggregate.Window != nil:
		left.drift = max(n.Aggregate.Window.Size/2, n.Aggregate.Window.Gap, time.Second.Microseconds())
	}
	if q.findScans(n.Input, left, seen); n.Right != nil {
		q.findScans(n.Right, right, seen)
	}
}

func (q *Query) scanOf(n *plan.Node) *scan {
	if at := slices.IndexFunc(q.scans, func(s *scan) bool { return s.node == n.ID }); at >= 0 {
		return q.scans[at]
	}
	return nil
}

// scanRole is what the nodes above a scan ask of it.
type scanRole struct {
	drift int64
	// looksUp is true for a stream whose rows are joined to a table, and lookedUp for that table.
	looksUp, lookedUp bool
}

// visit is a node in one role. The paths to a node that has several readers can be very many.
type visit struct {
	node *plan.Node
	role scanRole
}

// rowDrift is the drift under an operator that holds rows until the watermark passes them.
const rowDrift = 10_000_000

// assignTurns has a pull query, and any under Runtime.InTurns, read its inputs
// one at a time. A join then has all of its right side before its left, so it
// need not keep both, and rows come in one order.
func (q *Query) assignTurns() {
	if !q.rt.InTurns && slices.ContainsFunc(q.scans, func(s *scan) bool { return s.spec.Follow }) {
		return
	}
	order := q.appendInTurn(nil, q.config.Root, map[int]bool{})
	slices.SortStableFunc(order, func(a, b *scan) int { return cmp.Compare(a.turn, b.turn) })
	for turn, s := range order {
		s.turn, s.drift = turn, 0
	}
}

func (q *Query) appendInTurn(order []*scan, n *plan.Node, seen map[int]bool) []*scan {
	if n == nil || seen[n.ID] {
		return order
	}
	switch seen[n.ID] = true; {
	case n.Join != nil:
		return q.appendInTurn(q.appendInTurn(order, n.Right, seen), n.Input, seen)
	case n.Scan == nil:
		return q.appendInTurn(q.appendInTurn(order, n.Input, seen), n.Right, seen)
	default:
		return append(order, q.scanOf(n))
	}
}

// bounded reports whether the scan ends by itself.
func (s *scan) bounded() bool { return !s.spec.Follow || s.Source.Bounded() }

// stopsAtPresentEnd reports whether the scan ends where its source did when it began.
func (s *scan) stopsAtPresentEnd() bool { return !s.spec.Follow && !s.Source.Bounded() }

func (s *scan) idleTimeout() int64 { return cmp.Or(s.Relation.IdleTimeout, plan.DefaultIdleTimeout) }

func (s *scan) notify(notice *sqlerr.Error) {
	if s.q.config.Notify != nil {
		s.q.config.Notify(notice)
	} else if s.q.config.Warn != nil && notice.Code != sqlerr.Success {
		s.q.config.Warn(notice)
	}
}

func (s *scan) describePartition(name string) string {
	if s.Relation != nil && s.Relation.Connector.Kind == plan.File {
		return "file " + name
	}
	return fmt.Sprintf("partition %s of %s", name, s.spec.Relation)
}
