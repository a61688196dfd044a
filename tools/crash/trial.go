package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/chronos-sql/chronos/internal/integration/rig"
)

const (
	// longestLife is the most time that a server gets between being ready and being killed.
	longestLife = 3 * time.Second
	// patience bounds each step that could hang.
	patience = 5 * time.Minute
)

// trial is one run of the load and the kills.
type trial struct {
	options
	out io.Writer
	// name is the source topic's, and starts those of all other topics and tables.
	name   string
	folder string
	log    *os.File

	broker   *rig.Kafka
	database *pgx.Conn
	// server is the latest to have been started, and conn a connection to one that will not be killed.
	server *rig.Server
	conn   *pgx.Conn
	// These are for a cluster, whose nodes are nil while they are not running.
	nodes    [clusterSize]*rig.Server
	secret   string
	failover time.Duration

	// eventTime is how far the load has come, in epoch milliseconds.
	eventTime atomic.Int64
	events    []event
	// acknowledged says of each INSERT whether the server confirmed it. The others may or may not have happened.
	acknowledged []bool
}

func newTrial(ctx context.Context, o options, out io.Writer) (t *trial, err error) {
	t = &trial{options: o, out: out, name: rig.UniqueName("crash"), secret: rig.UniqueName("secret")}
	if t.database, err = pgx.Connect(ctx, o.postgres); err != nil {
		return nil, err
	}
	if t.broker, err = rig.NewKafka(o.kafka); err == nil {
		t.folder, err = os.MkdirTemp("", "chronos-crash-")
	}
	if err == nil {
		t.log, err = os.Create(filepath.Join(t.folder, "server.log"))
	}
	if err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

func (t *trial) close() {
	for _, server := range t.servers() {
		_ = server.Kill() // If it ended by itself, that has been reported.
	}
	if t.broker != nil {
		t.broker.Close()
	}
	t.database.Close(context.Background())
	t.log.Close()
}

func (t *trial) servers() []*rig.Server {
	servers := []*rig.Server{t.server}
	if t.cluster {
		servers = slices.Clone(t.nodes[:])
	}
	return slices.DeleteFunc(servers, func(s *rig.Server) bool { return s == nil })
}

// erase removes the topics, tables and files.
func (t *trial) erase(ctx context.Context) error {
	tables := []string{t.notesCopy()}
	for _, q := range queries {
		tables = append(tables, t.target(q, postgresSink))
	}
	var stopErr error
	for _, server := range t.servers() {
		stopErr = errors.Join(stopErr, server.Stop(ctx))
	}
	_, tablesErr := t.database.Exec(ctx, "DROP TABLE IF EXISTS "+strings.Join(tables, ", "))
	return errors.Join(stopErr, t.broker.DeleteTopics(ctx, t.name), t.broker.DeleteCluster(ctx, t.name), tablesErr, os.RemoveAll(t.folder))
}

// target names the relation that a query writes to a sink, and its topic, table or folder.
func (t *trial) target(q *query, s *sink) string { return t.name + "_" + q.name + "_" + s.name }

func (t *trial) notesCopy() string { return t.name + "_notes" }

func (t *trial) filesFolder() string { return filepath.Join(t.folder, "files") }

// run defines the queries, kills the server under load, and leaves one running that has flushed everything.
func (t *trial) run(ctx context.Context) (err error) {
	if t.program == "" {
		if t.program, err = rig.Build(ctx, t.folder); err != nil {
			return err
		}
	}
	if err := t.define(ctx); err != nil {
		return err
	}
	began, killed, produced := time.Now(), make(chan struct{}), make(chan error)
	go func() {
		var err error
		t.events, err = t.produce(ctx, killed)
		produced <- err
	}()
	if t.cluster {
		err = t.upset(ctx)
	} else {
		err = t.killRepeatedly(ctx)
	}
	close(killed)
	if err := cmp.Or(err, <-produced); err != nil {
		return err
	}
	fmt.Fprintf(t.out, "%d records produced and %d INSERTs sent in %s\n", len(t.events), len(t.acknowledged), time.Since(began).Round(time.Second))
	return t.finish(ctx)
}

func (t *trial) start(flags ...string) error {
	if t.cluster {
		return t.startNode(0, flags...)
	}
	return t.startIn(filepath.Join(t.folder, "data"), flags...)
}

func (t *trial) startIn(dataDir string, flags ...string) (err error) {
	fmt.Fprintln(t.log, "starting in", dataDir, "with", flags)
	t.server, err = rig.Serve(t.program, t.log,
		append(flags, "--data-dir", dataDir, "--file-root", t.filesFolder(), "--kafka", t.kafka)...)
	return err
}

func (t *trial) startAndConnect(ctx context.Context) (err error) {
	if err = t.start(); err == nil {
		t.conn, err = t.server.Connect(ctx)
	}
	return err
}

func (t *trial) define(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := cmp.Or(os.Mkdir(t.filesFolder(), 0o700), t.broker.CreateTopic(ctx, t.name, partitions, nil)); err != nil {
		return err
	}
	if err := t.startAndConnect(ctx); err != nil {
		return err
	}
	defer t.conn.Close(ctx)
	statements := []string{
		t.sourceStatement(), "CREATE STREAM notes (number BIGINT, part BIGINT)",
		fmt.Sprintf("CREATE STREAM %s WITH (%s) AS SELECT number, part FROM notes", t.notesCopy(), postgresSink.with(t, t.notesCopy())),
	}
	for _, q := range queries {
		for _, s := range t.sinksOf(q) {
			statements = append(statements, t.queryStatement(q, s))
		}
	}
	return t.execute(ctx, statements...)
}

func (t *trial) sinksOf(q *query) []*sink {
	if t.cluster {
		return clusterSinks[q.name]
	}
	return sinks
}

func (t *trial) sourceStatement() string {
	// No partition may count as idle, since a window that closed early would rightly differ from the batch answer.
	return fmt.Sprintf(`CREATE STREAM events (who BIGINT KEY, id BIGINT, item INT, amount INT, ts TIMESTAMP,
		WATERMARK FOR ts AS ts - INTERVAL '%d' SECOND)
		WITH (KAFKA_TOPIC='%s', VALUE_FORMAT='JSON', IDLE_TIMEOUT='24 hours')`, disorder/1000, t.name)
}

func (t *trial) queryStatement(q *query, s *sink) string {
	kind, name := "STREAM", t.target(q, s)
	if q.table {
		kind = "TABLE"
	}
	return fmt.Sprintf("CREATE %s %s WITH (%s) AS %s", kind, name, s.with(t, name), strings.ReplaceAll(q.sql, "#", t.name))
}

func (t *trial) execute(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := rig.Rows(ctx, t.conn, statement); err != nil {
			return fmt.Errorf("%.60s: %w", strings.Join(strings.Fields(statement), " "), err)
		}
	}
	return nil
}

// closeWindows closes every window, and waits for every sink.
func (t *trial) closeWindows(ctx context.Context) error {
	return t.execute(ctx, "ALTER STREAM events ADVANCE WATERMARK TO "+rig.Quote(time.Now().UTC().Format(time.RFC3339)), "FLUSH")
}

// killRepeatedly kills the running server, and then each one that it starts but the last.
func (t *trial) killRepeatedly(ctx context.Context) error {
	random := rand.New(rand.NewPCG(t.seed, 2))
	// startUp is how long the last server that got so far took to be ready.
	startUp, unready := 100*time.Millisecond, 0
	for kill := range t.kills {
		flags := []string{"--parallelism", fmt.Sprint(1 + random.IntN(4))}
		if kill%3 == 1 {
			flags = append(flags, "--memory-limit", "64MiB")
		}
		early, fraction, began := kill%4 == 2, random.Float64(), time.Now()
		if kill > 0 {
			if err := t.start(flags...); err != nil {
				return err
			}
		}
		life := time.Duration(fraction * 1.5 * float64(startUp))
		if !early {
			ready, cancel := context.WithTimeout(ctx, patience)
			_, err := t.server.Address(ready)
			if cancel(); err != nil {
				return err
			}
			if life = time.Duration(fraction * float64(longestLife)); kill > 0 {
				startUp = time.Since(began)
			}
		}
		sent := len(t.acknowledged)
		if err := t.killAfter(ctx, life); err != nil {
			return fmt.Errorf("before kill %d: %w", kill+1, err)
		}
		if len(t.acknowledged) == sent {
			unready++
		}
		if (kill+1)%10 == 0 || kill+1 == t.kills {
			fmt.Fprintf(t.out, "%d kills, %d of them before a client could log in\n", kill+1, unready)
		}
	}
	return nil
}

func (t *trial) killAfter(ctx context.Context, life time.Duration) error {
	inserted := make(chan error)
	go func() { inserted <- t.insertUntilKilled(ctx, t.server) }()
	select {
	case <-time.After(life):
	case <-ctx.Done():
	}
	return cmp.Or(t.server.Kill(), <-inserted, ctx.Err())
}

// refusal returns err if it is the server's answer, and nil if it only shows that the server has gone.
func refusal(err error) error {
	if _, answered := errors.AsType[*pgconn.PgError](err); answered {
		return err
	}
	return nil
}

// finish starts the last server, unless a cluster has some left, and has it complete every sink.
func (t *trial) finish(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if t.cluster {
		t.conn, err = t.server.Connect(ctx)
	} else {
		err = t.startAndConnect(ctx)
	}
	if err != nil {
		return err
	}
	// This shows that the killed servers did the work, and not this one.
	read, err := rig.Rows(ctx, t.conn, "SELECT min(rows_in) FROM chronos.queries WHERE source = 'events'")
	if err != nil {
		return err
	}
	fmt.Fprintf(t.out, "the slowest query had read %s of the records before the end\n", read[0])
	if err := t.closeWindows(ctx); err != nil {
		return err
	}
	wrong, err := rig.Rows(ctx, t.conn, fmt.Sprintf(`SELECT name, state, error, rows_in, rows_rejected FROM chronos.queries
		WHERE state <> 'running' OR rows_rejected > 0 OR source = 'events' AND rows_in <> %d`, len(t.events)))
	if len(wrong) > 0 {
		return fmt.Errorf("these queries stopped, set records aside or miscounted them:\n%s", strings.Join(wrong, "\n"))
	}
	return err
}
