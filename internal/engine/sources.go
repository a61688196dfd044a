package engine

import (
	"cmp"
	"context"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/datagen"
	"github.com/chronos-sql/chronos/connectors/file"
	"github.com/chronos-sql/chronos/connectors/fixed"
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

// wholeHistory is the scan by which a relation's partitions are listed.
var wholeHistory = &plan.Scan{Follow: true, Changelog: true}

// withPartitions lists a relation's partitions, and passes them to use while its source is open.
func (e *Engine) withPartitions(ctx context.Context, r *catalog.Relation, use func(connectors.Source, []connectors.Partition) error) error {
	if e.config.PlanOnly && r.Connector.Kind == plan.File {
		return nil
	}
	source, err := e.openSource(r, wholeHistory, 0)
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
		if err := e.config.Registered.Link(q.Root); err != nil {
			return config, err
		}
	}
	sources := q.Root.Relations()
	config.ReadsRejects = func() bool { return e.catalog.Load().DerivesFromRejects(sources) }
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

// readWhole passes visit all that a log or table of that many columns has now, and closes it.
func (e *Engine) readWhole(ctx context.Context, source connectors.Source, columns int, visit func(*batch.Batch) error) error {
	defer source.Close()
	partitions, err := source.Partitions(ctx)
	if err != nil {
		return err
	}
	options := connectors.ReadOptions{MaxRows: batch.DefaultRows, Wake: func() {}, Now: e.config.Now}
	for position := range columns {
		options.Columns = append(options.Columns, position)
	}
	reader, err := source.NewReader(options)
	if err != nil {
		return err
	}
	defer reader.Close()
	only := partitions[0]
	err = reader.Assign(only.Name, only.Start)
	for chunk := (connectors.Chunk{Next: only.Start}); err == nil && chunk.Next.Offset < only.End.Offset; {
		if chunk, err = reader.Read(only.Name); err == nil && chunk.Batch != nil {
			err = cmp.Or(visit(chunk.Batch), context.Cause(ctx))
		}
	}
	return err
}

// openIfPresent opens a relation, which may be nil, unless it has been dropped since the scan was planned.
func (e *Engine) openIfPresent(r *catalog.Relation, scan *plan.Scan) (connectors.Source, error) {
	if r == nil {
		return e.openSource(nil, scan, 0)
	}
	return whilePresent(e, &r.Relation, func(*catalog.Relation) (connectors.Source, error) { return e.openSource(r, scan, 0) })
}

// whilePresent passes open a relation as it now is, or fails if it has been dropped. Storage that was opened during its drop would come back to life.
func whilePresent[T any](e *Engine, r *plan.Relation, open func(*catalog.Relation) (T, error)) (opened T, _ error) {
	e.opening.RLock()
	defer e.opening.RUnlock()
	present, err := e.present(r)
	if err != nil {
		return opened, err
	}
	return open(present)
}
