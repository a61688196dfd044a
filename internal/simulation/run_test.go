package simulation

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/chronos-sql/chronos/connectors/file"
	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/storage/crashtest"
)

const (
	dataDir    = "/data"
	resultName = "result"
	linkName   = "link"
	relayName  = "relay"
	// patience is how long a run may take before it counts as stuck.
	patience = time.Minute
)

// run is one workload under one setup.
type run struct {
	*workload
	*setup
	t         *testing.T
	ctx       context.Context
	dice      dice
	reference *reference
	// history says what has been done, for the report of a failure.
	history []string
	// statements returns the SQL under test, for the same report.
	statements func() []string

	folder   string
	disk     *disk
	clock    atomic.Int64
	brokers  []string
	producer *kgo.Client
	engine   *engine.Engine
	session  *engine.Session

	// defined is true once the queries have been created for good, and acknowledged once this step's INSERT has.
	defined, acknowledged bool
	// replayable is false once watermarks have moved in a way that a new query would not see again.
	replayable bool
	// cursor runs the workload as a push query, and subscriber follows the result's table. Either may be nil.
	cursor, subscriber *cursor
	cursors            int
	// skipped is set when FLUSH passes over a cursor that has too many unread rows.
	skipped bool
}

// cursor is an open push query and the rows that it has given.
type cursor struct {
	name string
	rows []row
	// began is the wall clock when it was declared.
	began int64
}

// simulate runs a workload, and returns how many of the setup's crashes it ended too soon for.
func simulate(t *testing.T, d dice, w *workload, s *setup) (crashesLeft int) {
	goroutines := runtime.NumGoroutine()
	r := newRun(t, d, w, s)
	crashesLeft = r.play(s.script(d, w))
	r.checkGoroutines(goroutines)
	return crashesLeft
}

func newRun(t *testing.T, d dice, w *workload, s *setup) *run {
	r := newEmptyRun(t, d, s)
	r.workload, r.reference = w, newReference(w, s.partitions)
	r.statements = func() []string { return append(r.definitions(), r.pushSQL()) }
	return r
}

// newEmptyRun returns a run with a disk and a clock, and no workload.
func newEmptyRun(t *testing.T, d dice, s *setup) *run {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	r := &run{setup: s, t: t, ctx: ctx, dice: d, folder: t.TempDir(), replayable: true}
	r.disk = &disk{
		memory: crashtest.New(), sinkFolder: filepath.Join(r.folder, "out"), crashes: slices.Clone(s.crashes),
		dice: dice{rand.New(rand.NewPCG(d.Uint64(), 0))},
	}
	r.must(os.Mkdir(r.disk.sinkFolder, 0o700))
	r.clock.Store(startOfClock)
	return r
}

func (r *run) play(steps []step) (crashesLeft int) {
	switch r.source {
	case kafka:
		defer r.startKafka(inputName)()
	case files:
		r.writeFiles(steps[0].records)
	}
	r.open()
	defer r.close()
	for i, s := range steps {
		r.perform(s)
		if r.reference.apply(s); r.source == files {
			r.reference.raise(forever)
		}
		r.check(r.source == files || i == len(steps)-1 && !r.drops)
		if r.happens(r.restartOdds) {
			r.note("restart")
			r.reopen()
		}
	}
	// One last restart shows that the results were durable, and are not given again.
	if crashesLeft = r.disk.disarm(); r.persistent {
		r.reopen()
		r.flush()
		r.check(r.source == files || !r.drops)
	}
	r.checkBatchAnswer()
	if r.drops {
		r.dropAll()
	}
	r.close()
	r.checkStateIsGone()
	return crashesLeft
}

func (r *run) happens(odds int) bool { return odds > 0 && r.dice.oneIn(odds) }

// perform carries out a step and flushes, again and again until no crash undoes it.
func (r *run) perform(s step) {
	r.note("%s", s)
	r.acknowledged = false
	for again, fills := false, r.happens(r.fullDiskOdds); ; again = true {
		r.define()
		r.declareCursors()
		switch {
		case s.kind == mark:
			r.query(fmt.Sprintf("ALTER STREAM %s ADVANCE WATERMARK TO %s", inputName, timestampSQL(s.time)))
		case s.kind == silence:
			// Each query counts silence from when it last looked and found something new.
			r.flush()
			r.clock.Add(idleTimeout)
			r.replayable = false
		case s.kind == deliver && r.source == native:
			r.insert(s.records)
		case again:
		case s.kind == deliver && r.source == kafka:
			r.produce(s.records)
		case s.kind == tick:
			r.flush() // A new cursor has the earlier steps to catch up with.
			r.clock.Add(s.time)
		}
		if fills && s.kind == deliver {
			r.sufferFullDisk(s.records)
		}
		if !again && s.kind != silence && r.happens(r.restartOdds) {
			r.interrupt()
			continue
		}
		if r.flush(); !r.disk.crashed() {
			return
		}
		r.reopen()
	}
}

// interrupt stops the queries in the middle of their work, and starts them again.
func (r *run) interrupt() {
	if r.dice.oneIn(2) {
		r.note("restart before FLUSH")
		r.reopen()
		return
	}
	r.note("pause")
	r.query("PAUSE ALL")
	for r.query("RESUME ALL"); r.disk.crashed(); r.query("RESUME ALL") {
		r.reopen()
	}
}

// sufferFullDisk fills the disk until a query has failed to commit, or none has anything to.
func (r *run) sufferFullDisk(records []record) {
	r.note("full disk")
	// A push query that cannot store its state or its rejects ends with an error.
	r.query("CLOSE ALL")
	r.cursor, r.subscriber = nil, nil
	ctx, refused := context.WithCancel(r.ctx)
	defer refused()
	defer r.disk.fill(refused)()
	if _, err := r.try(ctx, "FLUSH"); err != nil && !errors.Is(err, context.Canceled) {
		r.fail("FLUSH on a full disk: %s", describe(err))
	}
	if r.source != native {
		return
	}
	if _, err := r.try(r.ctx, insertSQL(records)); err == nil || sqlerr.From(err).Code != sqlerr.DiskFull {
		r.fail("INSERT on a full disk gave %v", err)
	}
}

func (r *run) open() {
	var err error
	r.engine, err = engine.Open(engine.Config{
		DataDir: dataDir, FS: r.disk.fileSystem(), Kafka: r.brokers, Files: file.AnywhereFrom(r.folder),
		MemoryLimit: r.memoryLimit, Parallelism: r.parallelism, BatchRows: r.batchRows,
		Now: func() time.Time { return time.UnixMilli(r.clock.Load()) }, Log: slog.New(slog.DiscardHandler),
	})
	r.must(err)
	r.session = r.engine.NewSession(engine.SessionOptions{Notify: func(notice *sqlerr.Error) {
		r.skipped = r.skipped || strings.HasPrefix(notice.Message, "FLUSH skipped query cursor")
	}})
}

func (r *run) close() {
	if e := r.engine; e != nil {
		r.session.Close()
		r.engine, r.cursor, r.subscriber = nil, nil, nil
		r.must(e.Close())
	}
}

// reopen starts the engine again at another parallelism, from the crash if there has been one.
func (r *run) reopen() {
	r.close()
	if r.disk.crashed() {
		r.note("crash")
		r.must(r.disk.rewind())
	}
	r.parallelism = pick(r.dice, 1, 2, 3, 5)
	r.note("open with parallelism %d", r.parallelism)
	r.open()
}

func kindSQL(table bool) string {
	if table {
		return "TABLE"
	}
	return "STREAM"
}

func (r *run) resultIsTable() bool {
	return !r.last().appends() || r.asTable && r.last().final
}

// firstSource returns what the first query reads.
func (r *run) firstSource() string {
	if r.relays {
		return relayName
	}
	return inputName
}

// nestedSQL returns the workload as one statement, given the SQL of each query.
func (r *run) nestedSQL(of func(q *query, source string) string) string {
	source := r.firstSource()
	if len(r.queries) > 1 {
		source = "(" + r.queries[0].batchSQL(source) + ")"
	}
	return of(r.last(), source)
}

func (r *run) pushSQL() string {
	if r.link != "" {
		return r.last().pushSQL(linkName)
	}
	return r.nestedSQL((*query).pushSQL)
}

func (r *run) definitions() []string {
	create := func(table bool, name, connector, selection string) string {
		with := map[string]string{files: ", PATH='out', FORMAT='JSON'", kafka: ", FORMAT='JSON', PARTITIONS=2"}[connector]
		if name == resultName && r.hasTTL {
			with += ", STATE_TTL='1 hour'"
		}
		return fmt.Sprintf("CREATE %s IF NOT EXISTS %s WITH (CONNECTOR='%s'%s) AS %s", kindSQL(table), name, connector, with, selection)
	}
	list := []string{r.inputSQL()}
	if r.relays {
		list = append(list, create(false, relayName, native, "SELECT * FROM "+inputName))
	}
	if r.link != "" {
		list = append(list, create(r.linkAsTable, linkName, r.link, r.queries[0].pushSQL(r.firstSource())))
	}
	if r.persistent {
		list = append(list, create(r.resultIsTable(), resultName, r.sink, r.pushSQL()))
	}
	return list
}

func (r *run) define() {
	if !r.defined {
		for _, definition := range r.definitions() {
			r.query(definition)
		}
		r.defined = !r.disk.crashed()
	}
}

func (r *run) declareCursors() {
	declare := func(selection string) *cursor {
		r.cursors++
		c := &cursor{name: fmt.Sprint("cursor_", r.cursors), began: r.clock.Load()}
		r.query(fmt.Sprintf("DECLARE %s CURSOR FOR %s", c.name, selection))
		return c
	}
	if r.cursor == nil && r.push && r.replayable {
		r.cursor = declare(r.pushSQL())
	}
	if r.subscriber == nil && r.persistent && r.resultIsTable() && r.dice.oneIn(2) {
		r.subscriber = declare("SELECT * FROM " + resultName + " EMIT CHANGES")
	}
}

func (r *run) dropAll() {
	if r.persistent {
		r.query("DROP " + kindSQL(r.resultIsTable()) + " " + resultName)
	}
	if r.link != "" {
		r.query("DROP " + kindSQL(r.linkAsTable) + " " + linkName)
	}
	r.query("DROP STREAM IF EXISTS " + relayName)
	r.query("DROP STREAM " + inputName)
}

func (s step) String() string {
	switch s.kind {
	case deliver:
		return fmt.Sprintf("deliver %d", len(s.records))
	case tick:
		return fmt.Sprintf("tick %d ms", s.time)
	case mark:
		return fmt.Sprintf("watermark %d", s.time)
	}
	return "silence"
}

func (r *run) note(format string, args ...any) {
	r.history = append(r.history, fmt.Sprintf(format, args...))
}

func (r *run) must(err error) {
	if err != nil {
		r.fail("%s", describe(err))
	}
}

func describe(err error) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return "stuck:\n" + stacks()
	}
	return strings.TrimSpace(err.Error() + "\n" + sqlerr.From(err).Detail)
}

func stacks() string {
	buffer := make([]byte, 1<<20)
	return string(buffer[:runtime.Stack(buffer, true)])
}

func (r *run) fail(format string, args ...any) {
	r.t.Fatalf("%s\n\n%s;\nsetup: %+v\nhistory: %s", fmt.Sprintf(format, args...),
		strings.Join(r.statements(), ";\n"), *r.setup, strings.Join(r.history, "; "))
}
