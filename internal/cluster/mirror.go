package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/native"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/storage"
)

// mirrorBytes is how much a mirror that is behind gathers for one commit.
const mirrorBytes = 8 << 20

// mirror keeps a table in the data directory up to date with its topic, from when the node is first
// asked about it. Queries then read it as they would on one node. Node.mu guards all but its relation.
type mirror struct {
	relation *catalog.Relation
	stop     context.CancelFunc
	done     chan struct{}

	// reached holds how far each partition has been applied, and changes the offset after the last row of any.
	reached map[string]connectors.Position
	changes int64
	failure error
}

// Mirror returns once the data directory has all that a table has now. It returns a
// number that changes whenever a declared table does.
func (n *Node) Mirror(ctx context.Context, r *catalog.Relation) (changes int64, err error) {
	m, err := n.mirrorOf(r)
	if err != nil {
		return 0, err
	}
	ends, err := n.kafka.Ends(ctx, r.Topic.Name)
	if err != nil {
		return 0, err
	}
	if failure := n.await(ctx, func() bool {
		changes, err = m.changes, m.failure
		for partition, end := range ends {
			if reached, started := m.reached[strconv.Itoa(partition)]; !started || reached.Offset < end {
				return err != nil
			}
		}
		return true
	}); failure != nil {
		return 0, failure
	}
	return changes, err
}

// Mirrored reports whether the node mirrors a relation.
func (n *Node) Mirrored(r *catalog.Relation) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.mirrors[r.ID] != nil
}

func (n *Node) mirrorOf(r *catalog.Relation) (*mirror, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.ctx.Err() != nil {
		return nil, errClosed
	}
	if n.mirrors[r.ID] == nil {
		ctx, stop := context.WithCancel(n.ctx)
		m := &mirror{relation: r, stop: stop, done: make(chan struct{})}
		n.mirrors[r.ID] = m
		n.background.Go(func() {
			defer close(m.done)
			n.retry(ctx, func(ctx context.Context) error { return n.reflect(ctx, m) }, func(error) {})
			n.update(func() { m.failure = sqlerr.New(sqlerr.UndefinedTable, "table %q was dropped", r.Name) })
		})
	}
	return n.mirrors[r.ID], nil
}

// reflect applies a table's topic until something fails. Only what lasts is shown to those who wait.
func (n *Node) reflect(ctx context.Context, m *mirror) error {
	err := n.applyChanges(ctx, m)
	if ctx.Err() == nil && !connectors.IsOutage(err) {
		n.update(func() { m.failure = err })
	}
	return err
}

func (n *Node) applyChanges(ctx context.Context, m *mirror) error {
	if err := n.Sync(ctx); err != nil {
		return err
	}
	relation := m.relation
	if present := n.catalog().Present(&relation.Relation); present != nil {
		relation = present
	}
	source := n.Rows(relation)
	from, err := n.resume(ctx, m, source)
	if err != nil {
		return err
	}
	table, err := n.runtime.Store.Table(&relation.Relation)
	if err != nil {
		return err
	}
	c, err := n.newCursor(source, len(relation.Columns), from)
	if err != nil {
		return err
	}
	defer c.close()
	g := gatherer{cursor: c, keyed: isKeyed(&relation.Relation), spool: n.runtime.Store.NewSpool(2 * mirrorBytes), reached: maps.Clone(from)}
	defer g.spool.Discard()
	for {
		n.update(func() { m.reached, m.changes, m.failure = maps.Clone(g.reached), max(m.changes, g.changes), nil })
		err := g.gather(ctx)
		if c.reader.(*rowReader).rows.outgrown {
			return errOutgrown
		}
		if err == nil && g.spool.Rows() > 0 {
			err = n.runtime.Store.Commit(nil, native.Delivery{Spools: []*native.Spool{g.spool}, Table: table})
		}
		// The topic may still have windows that have expired.
		if err == nil {
			err = n.expireMirror(n.catalog().Snapshot, relation)
		}
		if err != nil {
			return err
		}
	}
}

// errOutgrown has a mirror go on from its last commit with the columns that its table has gained.
var errOutgrown = &connectors.Outage{Err: errors.New("the table has new columns")}

// resume returns where a mirror goes on from. What has been trimmed had expired.
func (n *Node) resume(ctx context.Context, m *mirror, source connectors.Source) (map[string]connectors.Position, error) {
	partitions, err := source.Partitions(ctx)
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	reached := m.reached
	n.mu.Unlock()
	from := map[string]connectors.Position{}
	for _, p := range partitions {
		from[p.Name] = connectors.Position{Offset: max(p.Start.Offset, reached[p.Name].Offset)}
	}
	return from, nil
}

// dropMirrors deletes the mirrors of tables that have been dropped.
func (n *Node) dropMirrors() error {
	n.mu.Lock()
	mirrors, snapshot := slices.Collect(maps.Values(n.mirrors)), n.replayed.Snapshot
	n.mu.Unlock()
	for _, m := range mirrors {
		// The relation may be newer than the snapshot, which the host adopts first.
		if snapshot.Present(&m.relation.Relation) != nil || !snapshot.HasGiven(m.relation.ID) {
			continue
		}
		m.stop()
		<-m.done
		b := n.runtime.DB.NewBatch()
		err := n.runtime.Store.Drop(b, m.relation.ID)
		if err == nil {
			err = n.runtime.Store.CommitDeletion(b)
		}
		if b.Close(); err != nil {
			return err
		}
		n.update(func() { delete(n.mirrors, m.relation.ID) })
	}
	return nil
}

// forgetMirrors deletes those that an earlier process left, since it stored no note of how far they had come.
func (n *Node) forgetMirrors() error {
	b := n.runtime.DB.NewBatch()
	defer b.Close()
	if err := b.DeleteRange([]byte{storage.RelationPrefix}, []byte{storage.RelationPrefix + 1}, nil); err != nil {
		return err
	}
	return n.runtime.Store.CommitDeletion(b)
}
