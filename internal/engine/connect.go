package engine

import (
	"context"
	"slices"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/datagen"
	"github.com/chronos-sql/chronos/connectors/file"
	"github.com/chronos-sql/chronos/connectors/fixed"
	"github.com/chronos-sql/chronos/connectors/kafka"
	"github.com/chronos-sql/chronos/connectors/postgres"
	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/state"
)

// connector returns what serves a relation, which offline may not be what it names.
func (e *Engine) connector(r *plan.Relation) plan.ConnectorKind {
	if e.config.Offline && r.Connector.Kind == plan.Kafka {
		return plan.Native
	}
	return r.Connector.Kind
}

// isLog reports whether a relation is a stream kept in the data directory.
func (e *Engine) isLog(r *plan.Relation) bool {
	return r.Kind == plan.Stream && e.connector(r) == plan.Native
}

// isStoredTable reports whether a relation is a table that can be pulled from.
func isStoredTable(r *plan.Relation) bool {
	return r.Kind == plan.Table && r.Connector.Kind != plan.Blackhole
}

// hasSink reports whether what queries write to a relation leaves the data directory.
func (e *Engine) hasSink(r *plan.Relation) bool {
	kind := e.connector(r)
	return kind != plan.Native && kind != plan.Blackhole
}

func (e *Engine) cluster() (*kafka.Cluster, error) {
	if e.kafka == nil {
		return nil, sqlerr.New(sqlerr.ObjectNotInRequiredState, "no Kafka cluster is configured").
			WithHint("Start chronos-sqld with --kafka HOST:PORT.")
	}
	return e.kafka, nil
}

// openSource returns the rows of a scan. r is nil if there is no FROM.
func (e *Engine) openSource(r *catalog.Relation, scan *plan.Scan) (connectors.Source, error) {
	switch {
	case r == nil:
		return (&fixed.Rows{Values: [][]types.Value{{}}}).Source(), nil
	case r.Kind == plan.View:
		rows, err := e.view(r.Name)
		return rows.Source(), err
	case r.Kind == plan.Table && scan.Follow && r.Feed != 0:
		return e.logSource(r.Feed, r)
	case r.Kind == plan.Table:
		table, err := e.store.Table(&r.Relation)
		if err != nil {
			return nil, err
		}
		if scan.Follow {
			return table.Subscribe(), nil
		}
		return table.Snapshot(scan.Keys), nil
	}
	switch e.connector(&r.Relation) {
	case plan.Kafka:
		cluster, err := e.cluster()
		if err != nil {
			return nil, err
		}
		return cluster.NewSource(&r.Relation)
	case plan.File:
		return file.NewSource(&r.Relation, e.config.Files)
	case plan.Datagen:
		return datagen.NewSource(&r.Relation, e.config.Now)
	default:
		return e.logSource(r.ID, r)
	}
}

func (e *Engine) logSource(id uint64, r *catalog.Relation) (connectors.Source, error) {
	log, err := e.store.Log(id, r.Types())
	if err != nil {
		return nil, err
	}
	return log.Source(), nil
}

// withPartitions lists a relation's partitions, and passes them to use while its source is open.
func (e *Engine) withPartitions(ctx context.Context, r *catalog.Relation, use func(connectors.Source, []connectors.Partition) error) error {
	source, err := e.openSource(r, &plan.Scan{Follow: true})
	if err != nil {
		return err
	}
	defer source.Close()
	partitions, err := source.Partitions(ctx)
	if err != nil {
		return err
	}
	return use(source, partitions)
}

// presentEnd returns a checkpoint after all that a stream has now.
func (e *Engine) presentEnd(ctx context.Context, r *catalog.Relation) (end state.Checkpoint, err error) {
	err = e.withPartitions(ctx, r, func(source connectors.Source, partitions []connectors.Partition) error {
		// A bounded source has no later records, so its latest would be nothing at all.
		for i := 0; !source.Bounded() && i < len(partitions); i++ {
			end.Partitions = append(end.Partitions, state.Partition{Name: partitions[i].Name, Position: partitions[i].End, Watermark: batch.NoTime})
		}
		return nil
	})
	return end, err
}

func (e *Engine) openSink(r *plan.Relation, writer string) (connectors.Sink, error) {
	switch r.Connector.Kind {
	case plan.File:
		return file.NewSink(r, writer, e.config.Files)
	case plan.Postgres:
		return postgres.NewSink(r, writer)
	}
	cluster, err := e.cluster()
	if err != nil {
		return nil, err
	}
	return cluster.NewSink(r, writer)
}

// reading returns the part of a run's configuration that concerns its source, which it opens.
func (e *Engine) reading(snapshot *catalog.Snapshot, name string, root *plan.Node) (config exec.Config, err error) {
	scan := root.Leaf().Scan
	r := snapshot.Find(scan.Relation)
	config = exec.Config{Name: name, Root: root, FailOnReject: true}
	if config.Source, err = e.openSource(r, scan); err != nil || r == nil {
		return config, err
	}
	config.Relation = &r.Relation
	// A pull query on stored rows is ordinary SQL, where an error is an error.
	config.FailOnReject = r.FailOnError || r.Kind != plan.Stream && !scan.Follow
	if !scan.Follow {
		return config, nil
	}
	config.Marks = r.Marks
	// A query that set aside its own rejects would feed itself for ever.
	if !e.derivesFromRejects(snapshot, r.Name) {
		config.RejectLog = e.rejects
	}
	if owner := snapshot.Query(r.Name); owner != nil && owner.Carries && r.Kind == plan.Stream && e.connector(&r.Relation) == plan.Kafka {
		config.Carried = func() (int64, bool) { return e.publishedWatermark(r.Name) }
	}
	return config, nil
}

// publishedWatermark returns the least watermark that the queries writing a topic
// have published, and whether any query still writes it.
func (e *Engine) publishedWatermark(stream string) (watermark int64, written bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	watermark = batch.EndOfTime
	for _, p := range e.persistents {
		left := p.finished && !p.definition.Owns && p.publisher != nil && p.publisher.Backlog() == 0
		if p.definition.Target != stream || !p.definition.Carries || left {
			continue
		}
		if written = true; p.publisher == nil {
			return batch.NoTime, true
		}
		watermark = min(watermark, p.publisher.Watermark())
	}
	return watermark, written
}

// writers returns the queries that add to what readers of a relation get.
func (e *Engine) writers(snapshot *catalog.Snapshot, name string) []*catalog.Query {
	r := snapshot.Find(name)
	return slices.DeleteFunc(snapshot.Queries(), func(q *catalog.Query) bool {
		if r == nil || q.Target == name {
			return r == nil
		}
		mine, theirs := r.Connector.Kafka, snapshot.Find(q.Target).Connector.Kafka
		return e.config.Offline || r.Kind != plan.Stream || mine == nil || theirs == nil || mine.Topic != theirs.Topic
	})
}

// upstream returns the queries whose output reaches a relation, each after those that it reads from.
func (e *Engine) upstream(snapshot *catalog.Snapshot, names ...string) (ordered []*catalog.Query) {
	seen := map[uint64]bool{}
	var visit func(name string)
	visit = func(name string) {
		for _, q := range e.writers(snapshot, name) {
			if !seen[q.ID] {
				seen[q.ID] = true
				visit(q.Source)
				ordered = append(ordered, q)
			}
		}
	}
	for _, name := range names {
		visit(name)
	}
	return ordered
}

// derivesFrom reports whether rows of one relation reach another, or they are the same.
func (e *Engine) derivesFrom(snapshot *catalog.Snapshot, name, origin string) bool {
	return name == origin || slices.ContainsFunc(e.upstream(snapshot, name), func(q *catalog.Query) bool { return q.Source == origin })
}

func (e *Engine) derivesFromRejects(snapshot *catalog.Snapshot, name string) bool {
	return e.derivesFrom(snapshot, name, rejectsName)
}

// feeders returns the queries that must be flushed before a reader of a relation has seen all its input.
func (e *Engine) feeders(snapshot *catalog.Snapshot, name string) []*catalog.Query {
	if !e.derivesFromRejects(snapshot, name) {
		return e.upstream(snapshot, name)
	}
	return e.upstream(snapshot, append(e.targets(snapshot, false), name)...)
}

// targets returns what persistent queries write, of those that do or do not derive from the rejects.
func (e *Engine) targets(snapshot *catalog.Snapshot, ofRejects bool) (names []string) {
	for _, q := range snapshot.Queries() {
		if e.derivesFromRejects(snapshot, q.Source) == ofRejects {
			names = append(names, q.Target)
		}
	}
	return names
}

// closedInput reports whether only statements in this process, or bounded sources, can add to a relation.
func (e *Engine) closedInput(snapshot *catalog.Snapshot, name string) bool {
	closed := func(name string) bool {
		r := snapshot.Find(name)
		if r == nil || r.Derived {
			return true
		}
		kind := e.connector(&r.Relation)
		return kind != plan.Kafka && (kind != plan.Datagen || r.Connector.Datagen.Rows > 0)
	}
	return closed(name) && !slices.ContainsFunc(e.feeders(snapshot, name), func(q *catalog.Query) bool { return !closed(q.Source) })
}
