package engine

import (
	"cmp"
	"context"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/datagen"
	"github.com/chronos-sql/chronos/connectors/file"
	"github.com/chronos-sql/chronos/connectors/fixed"
	"github.com/chronos-sql/chronos/connectors/kafka"
	"github.com/chronos-sql/chronos/connectors/postgres"
	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/internal/pgcatalog"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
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

// isStoredTable reports whether a relation is a table whose rows are kept in the data directory.
func (e *Engine) isStoredTable(r *plan.Relation) bool {
	return r.Kind == plan.Table && (r.Derived && r.Connector.Kind != plan.Blackhole || e.connector(r) == plan.Native)
}

// hasSink reports whether what queries write to a relation leaves the data directory.
func (e *Engine) hasSink(r *plan.Relation) bool {
	kind := e.connector(r)
	return kind != plan.Native && kind != plan.Blackhole && !e.config.PlanOnly
}

func (e *Engine) cluster() (*kafka.Cluster, error) {
	if e.kafka == nil {
		return nil, sqlerr.New(sqlerr.ObjectNotInRequiredState, "no Kafka cluster is configured").
			WithHint("Start chronos-sqld with --kafka HOST:PORT, or name one made by CREATE CONNECTION.")
	}
	return e.kafka, nil
}

// openSource returns the rows of a scan. r is nil if there is no FROM, and feed is 0 unless the scan has one of its own.
func (e *Engine) openSource(r *catalog.Relation, scan *plan.Scan, feed uint64) (connectors.Source, error) {
	switch {
	case r == nil:
		return (&fixed.Rows{Values: [][]types.Value{{}}}).Source(), nil
	case r.Kind == plan.View:
		rows, err := e.view(r.Name)
		return rows.Source(), err
	case feed != 0 || readsFeed(r, scan):
		return e.logSource(cmp.Or(feed, r.Feed), r)
	case e.isStoredTable(&r.Relation):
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
		cluster, err := e.clusterOf(r.Connector)
		if err != nil {
			return nil, err
		}
		return cluster.NewSource(&r.Relation)
	case plan.File:
		return file.NewSource(&r.Relation, e.config.Files, scan.Follow)
	case plan.Datagen:
		return datagen.NewSource(&r.Relation, e.config.Now)
	default:
		return e.logSource(r.ID, r)
	}
}

// readsFeed reports whether a scan reads the log in which a table keeps its changes.
func readsFeed(r *catalog.Relation, scan *plan.Scan) bool {
	return r.Feed != 0 && (scan.Changelog || scan.Follow && r.Derived)
}

func (e *Engine) logSource(id uint64, r *catalog.Relation) (connectors.Source, error) {
	if r.Topic != nil {
		return e.node.Rows(r), nil
	}
	log, err := e.store.Log(id, r.Types())
	if err != nil {
		return nil, err
	}
	return log.Source(), nil
}

// withPartitions lists a relation's partitions, and passes them to use while its source is open.
func (e *Engine) withPartitions(ctx context.Context, r *catalog.Relation, use func(connectors.Source, []connectors.Partition) error) error {
	if e.config.PlanOnly && r.Connector.Kind == plan.File {
		return nil
	}
	source, err := e.openSource(r, &plan.Scan{Follow: true, Changelog: true}, 0)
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

func (e *Engine) openSink(r *plan.Relation, writer string) (connectors.Sink, error) {
	switch r.Connector.Kind {
	case plan.File:
		return file.NewSink(r, writer, e.config.Files)
	case plan.Postgres:
		if named := e.catalog.Load().Connection(r.Connector.Connection); named != nil {
			return postgres.NewSinkWith(e.settingsOf(named), r, writer)
		}
		return postgres.NewSink(r, writer)
	}
	cluster, err := e.clusterOf(r.Connector)
	if err != nil {
		return nil, err
	}
	return cluster.NewSink(r, writer)
}

// reading returns the part of a run's configuration that concerns its sources, which it opens.
// A transient query has only a name and a plan, and only it has a client, who may read PostgreSQL's catalogs.
// The caller holds Engine.opening.
func (e *Engine) reading(snapshot *catalog.Snapshot, q *catalog.Query, client *Session) (exec.Config, error) {
	config := exec.Config{ID: q.ID, Name: q.Name, Root: q.Root, Inputs: map[int]exec.Input{}}
	if q.After != nil {
		var err error
		if config.Root, err = planner.After(q.Root, *q.After); err != nil {
			return config, err
		}
	}
	if client == nil {
		name := q.Name
		config.Warn = func(warning *sqlerr.Error) {
			e.config.Log.Warn("doubtful input", "query", name, "warning", warning.Message, "hint", warning.Hint)
		}
		if err := e.link(q.Root); err != nil {
			return config, err
		}
	}
	sources := q.Root.Relations()
	config.ReadsRejects = func() bool { return e.catalog.Load().derivesFromRejects(sources) }
	if e.node != nil {
		config.DivertRejects = e.node.SetAside
	}
	var described *pgcatalog.Catalog
	for n := range q.Root.All {
		if n.Scan == nil {
			continue
		}
		if pgcatalog.Relation(n.Scan.Relation) != nil {
			if described == nil {
				described = client.pgCatalog(snapshot, nil)
			}
			config.Inputs[n.ID] = exec.Input{Source: described.Rows(n.Scan.Relation).Source(), Relation: &snapshot.Find(n.Scan.Relation).Relation, FailOnReject: true}
			continue
		}
		input, err := e.input(snapshot, q, n)
		if err == nil && client != nil {
			input.Source, err = client.withUncommitted(input.Source, snapshot.Find(n.Scan.Relation), n.Scan)
		}
		if err != nil {
			for _, opened := range config.Inputs {
				opened.Source.Close()
			}
			return config, err
		}
		if config.Inputs[n.ID] = input; n.Scan.Follow {
			config.RejectLog = e.rejects
		}
	}
	return config, nil
}

func (e *Engine) input(snapshot *catalog.Snapshot, q *catalog.Query, n *plan.Node) (input exec.Input, err error) {
	scan, r := n.Scan, snapshot.Find(n.Scan.Relation)
	if input.Source, err = e.openSource(r, scan, q.Feeds[n.ID]); err != nil || r == nil {
		input.FailOnReject = true
		return input, err
	}
	input.Relation = &r.Relation
	// A pull query on stored rows is ordinary SQL, where an error is an error.
	input.FailOnReject = r.FailOnError || r.Kind != plan.Stream && !scan.Follow && !scan.Changelog
	if e.adaptInput(&input, r, scan); !scan.Follow {
		return input, nil
	}
	input.Marks = r.Marks
	input.CatchUp = func(ctx context.Context) error { return e.catchUpWriters(ctx, r, q) }
	if owner := snapshot.Query(r.Name); owner != nil && owner.Carries && r.Kind == plan.Stream && e.connector(&r.Relation) == plan.Kafka {
		input.Carried = func() (int64, bool) { return e.publishedWatermark(r.Name) }
	}
	return input, nil
}

// publishedWatermark returns the least watermark that the queries writing a topic
// have published, and whether any query still writes it.
func (e *Engine) publishedWatermark(stream string) (watermark int64, written bool) {
	if e.node != nil {
		return e.committedWatermark(stream)
	}
	watermark = batch.EndOfTime
	for _, q := range e.catalog.Load().writers[route{relation: stream}] {
		if !q.Carries {
			continue
		}
		// One that is being created or terminated has no publisher.
		var p persistent
		if listed := e.persistent(q); listed != nil {
			p = listed.status()
		}
		if p.finished && !q.Owns && p.publisher != nil && p.publisher.Backlog() == 0 {
			continue
		}
		if written = true; p.publisher == nil {
			return batch.NoTime, true
		}
		watermark = min(watermark, p.publisher.Watermark())
	}
	return watermark, written
}
