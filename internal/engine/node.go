package engine

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/kafka"
	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/internal/cluster"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/watermark"
)

// In a cluster the engine plans and serves clients as ever, but its node replays the
// catalog and runs the shards of persistent queries. A persistent here then has no run of its own.

// join makes the engine a node of its cluster.
func (e *Engine) join() (err error) {
	if e.kafka == nil {
		return sqlerr.New(sqlerr.InvalidParameterValue, "a cluster is run by Kafka, and none is configured").WithHint("Add --kafka HOST:PORT.")
	}
	if e.node, err = cluster.New(e.config.Cluster, host{e}, e.runtime, e.kafka, e.config.Log); err != nil {
		return err
	}
	return e.node.Join()
}

// InCluster reports whether the engine is one node of a cluster.
func (e *Engine) InCluster() bool { return e.node != nil }

// sync has a node catch up with the changes to the catalog that other nodes have acknowledged.
func (e *Engine) sync(ctx context.Context) error {
	if e.node == nil {
		return nil
	}
	return e.node.Sync(ctx)
}

// host is the engine as its node sees it.
type host struct{ e *Engine }

// Adopt does on every node what a statement does to the engine once it has changed the catalog.
func (h host) Adopt(version int64) (*catalog.Snapshot, error) {
	e, before := h.e, h.e.catalog.Load()
	after, err := e.loadCatalog()
	if err != nil {
		return nil, err
	}
	after.Version = version
	e.listPersistents(after)
	e.opening.Lock()
	e.setCatalog(after)
	e.opening.Unlock()
	for _, name := range before.Names() {
		if old, r := before.Find(name), after.Find(name); r == nil || r.ID != old.ID {
			e.cancelReaders(&old.Relation)
		} else {
			e.raiseClients(old, r)
		}
	}
	for _, old := range before.Connections() {
		if !reflect.DeepEqual(after.Connection(old.Name), old) {
			e.links.forget(old.Name)
		}
	}
	return after, nil
}

// listPersistents makes the persistent queries those of a catalog.
func (e *Engine) listPersistents(snapshot *catalog.Snapshot) {
	e.mu.Lock()
	defer e.mu.Unlock()
	before := e.persistents
	e.persistents = map[string]*persistent{}
	for _, q := range snapshot.Queries() {
		p := newPersistent(e, q)
		if old := before[q.Name]; old != nil && old.definition.ID == q.ID {
			p.instruments = old.instruments
		}
		if e.persistents[q.Name] = p; q.Spread.Failed() {
			p.failure = q.Spread.Failure
		}
	}
}

// raiseClients gives the push queries a relation's new marks.
func (e *Engine) raiseClients(old, r *catalog.Relation) {
	for _, mark := range r.Marks {
		if last := len(old.Marks) - 1; last >= 0 && mark.Watermark <= old.Marks[last].Watermark {
			continue
		}
		for _, t := range e.liveTransients() {
			if t.push && slices.Contains(t.sources, r.Name) {
				t.run.Raise(r.Name, mark)
			}
		}
	}
}

func (h host) Configure(q *catalog.Query) (exec.Config, error) {
	e := h.e
	e.opening.RLock()
	defer e.opening.RUnlock()
	snapshot := e.catalog.Load().Snapshot
	if present := snapshot.Query(q.Name); present == nil || present.ID != q.ID {
		return exec.Config{}, exec.ErrStopped
	}
	config, err := e.reading(snapshot, q, nil)
	if p := e.persistent(q); p != nil {
		config.Instruments = p.instruments
	}
	config.Notify = e.notifier(q.Name)
	return config, err
}

func (h host) OpenSink(r *catalog.Relation, writer string) (connectors.Sink, error) {
	return h.e.openSink(&r.Relation, writer)
}

func (h host) Brokers(r *catalog.Relation) (*kafka.Cluster, error) {
	if h.e.connector(&r.Relation) != plan.Kafka {
		return nil, nil
	}
	return h.e.clusterOf(r.Connector)
}

func (h host) FlushClients(ctx context.Context, ofRejects bool) (skipped []string) {
	snapshot := h.e.catalog.Load()
	for _, t := range h.e.liveTransients() {
		// One that fails tells its own client why.
		if t.push && snapshot.DerivesFromRejects(t.sources) == ofRejects && errors.Is(t.flush(ctx), exec.ErrBlocked) {
			skipped = append(skipped, t.name+"@"+h.e.node.Name())
		}
	}
	return skipped
}

func (h host) Clients() (clients []cluster.Client) {
	for _, t := range h.e.liveTransients() {
		if t.push && len(clients) < maxReportedClients {
			clients = append(clients, cluster.Client{Name: t.name, Partitions: t.run.Stats().Partitions})
		}
	}
	return clients
}

// maxReportedClients is how many of a node's push queries the other nodes show in chronos.watermarks.
const maxReportedClients = 100

// readsMirror reports whether a transient query's scan reads a table's present rows, which a node has in a mirror.
func (e *Engine) readsMirror(r *catalog.Relation, scan *plan.Scan) bool {
	return e.node != nil && r != nil && e.isStoredTable(&r.Relation) && !readsFeed(r, scan)
}

// mirror brings the tables that a transient query reads up to date on this node.
func (e *Engine) mirror(ctx context.Context, snapshot *catalog.Snapshot, root *plan.Node) error {
	if e.node == nil {
		return nil
	}
	tables := map[*catalog.Relation]bool{}
	for n := range root.All {
		if n.Scan != nil && e.readsMirror(snapshot.Find(n.Scan.Relation), n.Scan) {
			tables[snapshot.Find(n.Scan.Relation)] = true
		}
	}
	for r := range tables {
		if _, err := e.node.Mirror(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

// refreshMirrors brings up to date those of some relations that this node mirrors.
func (e *Engine) refreshMirrors(ctx context.Context, names ...string) error {
	for i := 0; e.node != nil && i < len(names); i++ {
		if r := e.catalog.Load().Find(names[i]); r != nil && e.node.Mirrored(r) {
			if _, err := e.node.Mirror(ctx, r); err != nil {
				return err
			}
		}
	}
	return nil
}

// adaptInput gives a scan what it needs where its relation is a topic of the cluster's.
func (e *Engine) adaptInput(input *exec.Input, r *catalog.Relation, scan *plan.Scan) {
	rows, ours := input.Source.(*cluster.Rows)
	if !ours {
		return
	}
	input.Legible = rows.Legible
	if scan.Follow && !scan.ProcessingTime && (r.Kind == plan.Stream || r.Derived && r.Changes == plan.Appends) {
		input.Carried = func() (int64, bool) {
			carried, written := e.committedWatermark(r.Name)
			return watermark.Behind(carried, scan.Delay), written
		}
	}
}
