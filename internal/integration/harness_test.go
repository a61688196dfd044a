//go:build integration

package integration

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/chronos-sql/chronos/internal/integration/rig"
)

var (
	program     string
	kafkaBroker = os.Getenv("CHRONOS_TEST_KAFKA")
	postgresURL = os.Getenv("CHRONOS_TEST_POSTGRES")
)

func TestMain(m *testing.M) {
	if kafkaBroker == "" || postgresURL == "" {
		log.Fatal("set CHRONOS_TEST_KAFKA and CHRONOS_TEST_POSTGRES to what tools/kafka start and tools/postgres start print")
	}
	folder, err := os.MkdirTemp("", "chronos-integration-")
	if err == nil {
		program, err = rig.Build(context.Background(), folder)
	}
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)
	m.Run()
}

// scene is one test's server and Kafka client. In any text that it is given, # stands for a name that no other test has.
type scene struct {
	*testing.T
	ctx     context.Context
	unique  string
	broker  string
	kafka   *rig.Kafka
	dataDir string
	flags   []string
	server  *rig.Server
	conn    *pgx.Conn
}

// prepare returns a scene whose server has yet to be started.
func prepare(t *testing.T) *scene {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	return &scene{T: t, ctx: ctx, unique: rig.UniqueName("test"), broker: kafkaBroker, dataDir: filepath.Join(t.TempDir(), "data")}
}

func newScene(t *testing.T, flags ...string) *scene {
	s := prepare(t)
	s.begin(flags...)
	return s
}

func (s *scene) begin(flags ...string) {
	s.flags, s.kafka = flags, s.newKafka()
	s.Cleanup(s.deleteTopics)
	s.start()
}

func (s *scene) name(text string) string { return strings.ReplaceAll(text, "#", s.unique) }

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scene) serve(log io.Writer) *rig.Server {
	server, err := rig.Serve(program, log, append([]string{"--data-dir", s.dataDir, "--kafka", s.broker}, s.flags...)...)
	s.must(err)
	s.Cleanup(func() { _ = server.Kill() }) // The test may have stopped it.
	return server
}

func (s *scene) start() {
	s.Helper()
	s.server = s.serve(s.Output())
	s.conn = s.connect()
}

// refusesToStart wants another server on the directory to exit with status 1, and an error that has each part.
func (s *scene) refusesToStart(parts ...string) {
	s.Helper()
	var log strings.Builder
	server := s.serve(&log)
	if _, err := server.Address(s.ctx); err == nil || s.ctx.Err() != nil || server.Wait().ExitCode() != 1 {
		s.Fatalf("the server did not exit with status 1: %v", err)
	}
	s.mentions(log.String(), parts...)
}

func (s *scene) connect() *pgx.Conn {
	s.Helper()
	conn, err := s.server.Connect(s.ctx)
	s.must(err)
	s.Cleanup(func() { conn.PgConn().Conn().Close() })
	return conn
}

func (s *scene) killAndRestart() {
	s.Helper()
	s.must(s.server.Kill())
	s.start()
}

// rowsOf runs statements on Chronos or PostgreSQL, and returns their rows.
func (s *scene) rowsOf(conn *pgx.Conn, sql string) []string {
	s.Helper()
	rows, err := rig.Rows(s.ctx, conn, s.name(sql))
	if err != nil {
		s.Fatalf("%.80s: %v", sql, err)
	}
	return rows
}

func (s *scene) run(sql string) []string {
	s.Helper()
	return s.rowsOf(s.conn, sql)
}

// same checks that two lists have the same items, in any order.
func (s *scene) same(what string, got []string, want ...string) {
	s.Helper()
	if !sameItems(got, want) {
		s.Fatalf("%s\ngot  %d: %.1000s\nwant %d: %.1000s", what, len(got), fmt.Sprintf("%q", got), len(want), fmt.Sprintf("%q", want))
	}
}

func sameItems(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

func (s *scene) expect(query string, want ...string) {
	s.Helper()
	s.same(query, s.run(query), want...)
}

// await repeats a query until it gives the rows wanted.
func (s *scene) await(query string, want ...string) {
	s.Helper()
	s.awaitList(query, func() []string { return s.run(query) }, want...)
}

func (s *scene) awaitList(what string, list func() []string, want ...string) {
	s.Helper()
	// Giving up before the scene does leaves time to say what was seen.
	ctx, cancel := context.WithTimeout(s.ctx, time.Minute)
	defer cancel()
	var got []string
	_ = rig.Until(ctx, func() bool { got = list(); return sameItems(got, want) })
	s.same(what, got, want...)
}

func (s *scene) until(what string, condition func() bool) {
	s.Helper()
	if rig.Until(s.ctx, condition) != nil {
		s.Fatalf("gave up waiting until %s", what)
	}
}

func (s *scene) mentions(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, s.name(part)) {
			s.Fatalf("%q lacks %q", text, s.name(part))
		}
	}
}

// refused runs a statement that must fail, with a message that has each part, and returns its SQLSTATE.
func (s *scene) refused(sql string, parts ...string) (code string) {
	s.Helper()
	_, err := rig.Rows(s.ctx, s.conn, s.name(sql))
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		s.Fatalf("%s: got %v, want an error from the server", sql, err)
	}
	s.mentions(refusal.Message, parts...)
	return refusal.Code
}

// awaitTrouble waits until chronos.queries shows a query in a state with an error, which must have each part.
func (s *scene) awaitTrouble(query, state string, parts ...string) {
	s.Helper()
	s.await(fmt.Sprintf("SELECT state FROM chronos.queries WHERE name = '%s' AND error IS NOT NULL", query), state)
	s.mentions(s.run(fmt.Sprintf("SELECT error FROM chronos.queries WHERE name = '%s'", query))[0], parts...)
}

func (s *scene) awaitHealth() {
	s.Helper()
	s.await("SELECT name, state, error FROM chronos.queries WHERE state <> 'running' OR error IS NOT NULL")
}

// database connects to PostgreSQL, where the table #_copy is dropped after the test.
func (s *scene) database() *pgx.Conn {
	s.Helper()
	conn, err := pgx.Connect(s.ctx, postgresURL)
	s.must(err)
	s.Cleanup(func() {
		defer conn.Close(context.Background())
		_, err := conn.Exec(context.Background(), s.name("DROP TABLE IF EXISTS #_copy"))
		s.must(err)
	})
	return conn
}

// numbers returns those from one up to but not including another, as text.
func numbers(from, to int) (list []string) {
	for n := from; n < to; n++ {
		list = append(list, fmt.Sprint(n))
	}
	return list
}
