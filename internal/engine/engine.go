// Package engine runs statements: it owns the catalog, sessions and the life of queries.
//
// An Engine is safe for concurrent use. A Session, with its Results, belongs to
// one goroutine. Statements that change definitions take turns, as do those that change users and grants,
// and each is one atomic, durable write. All others read a snapshot of the catalog, and wait at most for one write that deletes.
//
// Locks are taken in the order ddl or granting, tableWrites, opening, editing, mu. Only ddl and tableWrites are held
// while Kafka or a sink is waited for, and a statement that waits for them can be cancelled.
//
// The files, by what they are for:
//
//   - The engine: engine opens and closes it, edit commits changes to the catalog, relations says where
//     each is kept, sources opens them, and retention expires their rows. Status and usage report on it.
//   - Sessions: session, settings*, variables, prepare, cursor and transaction hold their state, and
//     login, users, grants and access* say what they may do.
//   - Statements: statement parses and classifies one, execute sends it to its code, and result is its outcome.
//     Startup runs one once for a data directory, and check only plans it.
//   - Reading: select starts a transient query, or else a lookup*, which needs no goroutine.
//   - Writing: insert and update gather rows in writes, which commits them. Uncommitted shows a transaction its own.
//   - Defining: create, drop, views, types, connections* and backup.
//   - Persistent queries: persistent* runs one, and feed gives it a table's changes. Control, reset and watermarks
//     steer it, halt stops it for a change, and flush waits for it. Replace* is CREATE OR REPLACE and ALTER … ADD COLUMN.
//   - Reports: show, describe, explain*, topics, system and pgcatalog.
//   - Node* is what differs in a cluster, and pipeline* runs the plans of Go programs.
//   - Lock, plans and rows are small helpers.
package engine

import (
	"cmp"
	"context"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/chronos-sql/chronos/connectors/connection"
	"github.com/chronos-sql/chronos/connectors/file"
	"github.com/chronos-sql/chronos/connectors/kafka"
	"github.com/chronos-sql/chronos/connectors/native"
	"github.com/chronos-sql/chronos/connectors/registry"
	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/internal/cluster"
	"github.com/chronos-sql/chronos/internal/lineage"
	"github.com/chronos-sql/chronos/internal/pgcatalog"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/state"
	"github.com/chronos-sql/chronos/storage"
)

// Config configures an Engine.
type Config struct {
	DataDir string
	// FS holds DataDir. Nil is the real file system.
	FS vfs.FS
	// Temporary says that DataDir is deleted after Close, so that nothing in it need be synced.
	Temporary bool
	// Kafka lists brokers as host:port. With none, Kafka-backed statements are refused.
	Kafka []string
	// KafkaSettings, if it names brokers, takes the place of Kafka.
	KafkaSettings connection.Settings
	// Secrets is what connections may read, DataDir aside.
	Secrets connection.Secrets
	// Registry is the Schema Registry of those brokers, or nil. The engine closes it.
	Registry *registry.Client
	// Cluster, if it has a name, makes the engine one of that cluster's nodes.
	Cluster cluster.Options
	// Files is where the file connector may read and write, DataDir aside.
	Files file.Root
	// Backups, if set, confines the folders that BACKUP may write to. DataDir never is one.
	Backups *file.Root
	// Registered holds the functions that the embedding program adds to SQL.
	Registered planner.Registered
	// MemoryLimit is the bytes that the whole process should stay within. It is required.
	MemoryLimit int64
	// Parallelism is the most tasks in a stage of a query, by default one for each core.
	Parallelism int
	// BatchRows is the most rows in a batch. Zero suits all but tests.
	BatchRows int
	// Now is the wall clock. Nil is time.Now.
	Now func() time.Time
	// Offline keeps Kafka-backed relations, and what would go to PostgreSQL or files, in native storage.
	Offline bool
	// PlanOnly, with Offline, runs no query and opens no source or sink. It is for Session.Check.
	PlanOnly bool
	// InTurns has queries read their inputs one at a time, so that tests get the rows of a join in one order.
	InTurns bool
	// Log takes failures in the background. Nil is slog's default.
	Log *slog.Logger
	// Notify takes the rate-limited notices of persistent queries, on any goroutine. It must not block.
	Notify  func(query string, notice *sqlerr.Error)
	Version string
}

// The memory limit is shared out so. The rest is for epochs being committed, queues, and the garbage collector.
const (
	stateShare       = 3
	storageShare     = 6
	maxStorageMemory = 1 << 30
)

// Engine is an open data directory with its queries running.
type Engine struct {
	config  Config
	db      *storage.DB
	store   *native.Store
	rejects *native.Log
	runtime *exec.Runtime
	// kafka is the default cluster, if there is one.
	kafka *kafka.Cluster
	links links
	// node is nil unless the engine is part of a cluster.
	node *cluster.Node

	// ddl is held while definitions, or whether a persistent query runs, change, and granting while users or
	// grants do. So shutting someone out never waits for a broker. Editing is held while either commits its change.
	ddl, granting lock
	editing       sync.Mutex
	catalog       atomic.Pointer[lineage.Graph]
	// opening is read-locked from when a statement loads the catalog to open storage until its run,
	// if it has one, is listed. Whoever then write-locks it finds every run that an older catalog led to.
	opening sync.RWMutex

	// tableWrites is held while rows are committed to a declared table, and from when an UPDATE or DELETE reads them.
	tableWrites lock

	logins logins

	mu          sync.Mutex
	persistents map[string]*persistent
	transients  map[*transient]struct{}
	pipelines   []*Pipeline
	// ended totals the runs that have ended since Open.
	ended       state.Counts
	transientID int
	backupError error

	stop       context.CancelFunc
	background sync.WaitGroup
}

// Open opens a data directory, creating it if need be, and resumes its persistent queries.
func Open(config Config) (*Engine, error) {
	if config.Now == nil {
		config.Now = time.Now
	}
	config.Log = cmp.Or(config.Log, slog.Default())
	db, err := storage.Open(config.DataDir, storage.Options{
		FS: config.FS, Temporary: config.Temporary, Memory: min(config.MemoryLimit/storageShare, maxStorageMemory), Log: config.Log,
	})
	if err != nil {
		return nil, err
	}
	if config.FS == nil {
		config.Files = config.Files.Excluding(config.DataDir)
		config.Secrets.Files = config.Secrets.Files.Excluding(config.DataDir)
	}
	e := &Engine{
		config: config, db: db, ddl: newLock(), granting: newLock(), tableWrites: newLock(), logins: logins{lives: map[uint64]life{}},
		persistents: map[string]*persistent{}, transients: map[*transient]struct{}{},
	}
	if err := e.load(); err != nil {
		_ = db.Close() // The first error is the cause.
		return nil, err
	}
	e.openDefaults()
	e.runtime = &exec.Runtime{
		DB: db, Store: e.store, Budget: state.NewBudget(config.MemoryLimit / stateShare), Now: config.Now,
		Parallelism: cmp.Or(config.Parallelism, runtime.GOMAXPROCS(0)), BatchRows: config.BatchRows, InTurns: config.InTurns,
	}
	var ctx context.Context
	if ctx, e.stop = context.WithCancel(context.Background()); config.Cluster.Name != "" {
		err = e.join()
	} else if err = cluster.CheckAlone(db); err == nil {
		e.resume(ctx)
	}
	if err != nil {
		_ = e.Close() // The first error is the cause.
		return nil, err
	}
	return e, nil
}

// resume starts the persistent queries and the chores of an engine that runs alone.
func (e *Engine) resume(ctx context.Context) {
	// Readers of a topic look for its writer as they start, so all are listed first.
	queries := e.catalog.Load().Queries()
	for _, q := range queries {
		e.persistents[q.Name] = newPersistent(e, q)
	}
	// A replacement that is ready must not switch until all have started.
	_ = e.ddl.acquire(context.Background()) // It cannot be cancelled.
	for _, q := range queries {
		e.persistent(q).activate(false)
	}
	e.ddl.release()
	e.every(ctx, expireEvery, e.expireInBackground)
	e.every(ctx, scheduleEvery, e.backUpIfDue)
}

func (e *Engine) load() (err error) {
	if e.store, err = native.Open(e.db); err != nil {
		return err
	}
	if e.rejects, err = e.store.Log(rejectsID, batch.TypesOf(exec.RejectColumns)); err != nil {
		return err
	}
	if err := state.DropTransient(e.db); err != nil {
		return err
	}
	snapshot, err := e.loadCatalog()
	if err == nil {
		e.setCatalog(snapshot)
	}
	return err
}

func (e *Engine) loadCatalog() (*catalog.Snapshot, error) {
	snapshot, err := catalog.Load(e.db, e.systemRelations()...)
	if err == nil {
		snapshot.Unlisted = pgcatalog.Relation
	}
	return snapshot, err
}

func (e *Engine) setCatalog(snapshot *catalog.Snapshot) {
	e.catalog.Store(lineage.New(snapshot, e.config.Offline))
	e.enforce()
}

// every runs a chore in the background until ctx ends.
func (e *Engine) every(ctx context.Context, period time.Duration, chore func(context.Context)) {
	e.background.Go(func() {
		ticker := time.NewTicker(period)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
				chore(ctx)
			}
		}
	})
}

// Close commits what persistent queries have processed, gives their sinks a few
// seconds to take it, and closes the data directory. No window closes.
func (e *Engine) Close() error {
	e.stop()
	e.background.Wait()
	_ = e.ddl.acquire(context.Background()) // It cannot be cancelled.
	defer e.ddl.release()
	for _, t := range e.liveTransients() {
		t.run.Cancel(sqlerr.New(sqlerr.AdminShutdown, "the server is shutting down"))
	}
	if e.node != nil {
		e.node.Close()
	}
	var stopping sync.WaitGroup
	for _, p := range e.livePersistents() {
		stopping.Go(func() {
			p.halt()
			_ = p.drain() // What the sink has not taken stays in the outbox for the next start.
			p.closePublisher()
		})
	}
	stopping.Wait()
	e.links.close()
	return e.db.Close()
}
