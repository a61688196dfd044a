//go:build integration

package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"maps"
	random "math/rand/v2"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantFinal(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil || connectors.IsOutage(err) {
		t.Fatalf("got %v, want a final error", err)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error()+sqlerr.From(err).Hint, part) {
			t.Fatalf("%q lacks %q", err, part)
		}
	}
}

func wantOutage(t testing.TB, err error) {
	t.Helper()
	if !connectors.IsOutage(err) {
		t.Fatalf("got %v, want an outage", err)
	}
}

// fixture is a schema of its own, and a relation whose sink is its table t.
type fixture struct {
	testing.TB
	ctx      context.Context
	conn     *pgx.Conn
	schema   string
	relation *plan.Relation
}

// abn is the columns of most tests. The second has a name that needs quoting.
var abn = []types.Column{{Name: "a", Type: types.Of(types.String)}, {Name: `B "%s"`, Type: types.Of(types.BigInt)}, {Name: "n", Type: types.Of(types.Int)}}

func newFixture(t testing.TB, kind plan.RelationKind, key []int, columns ...types.Column) *fixture {
	address := os.Getenv("CHRONOS_TEST_POSTGRES")
	if address == "" {
		t.Fatal("CHRONOS_TEST_POSTGRES is not set: use the URL that tools/postgres start prints")
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	conn, err := pgx.Connect(ctx, address)
	check(t, err)
	f := &fixture{TB: t, ctx: ctx, conn: conn, schema: "test_" + strings.ToLower(rand.Text())}
	f.relation = relationOn(address, f.schema+".t", kind, key, columns...)
	f.exec("CREATE SCHEMA " + f.schema + "; SET search_path = " + f.schema + "; SET timezone = 'UTC'")
	t.Cleanup(func() {
		f.exec("DROP SCHEMA " + f.schema + " CASCADE")
		conn.Close(ctx)
		cancel()
	})
	return f
}

func (f *fixture) exec(sql string) {
	f.Helper()
	_, err := f.conn.Exec(f.ctx, sql)
	check(f, err)
}

func (f *fixture) query(sql string) []string {
	f.Helper()
	rows, _ := f.conn.Query(f.ctx, sql)
	got, err := pgx.CollectRows(rows, pgx.RowTo[string])
	check(f, err)
	return got
}

func (f *fixture) wantRows(want ...string) {
	f.Helper()
	got := f.query("SELECT t::text FROM t")
	slices.Sort(got)
	if want = slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		f.Fatalf("got  %q\nwant %q", got, want)
	}
}

func (f *fixture) until(sql string) {
	for len(f.query(sql)) == 0 {
		time.Sleep(5 * time.Millisecond)
	}
}

func (f *fixture) newSink() *sink {
	s, err := NewSink(f.relation, "w")
	check(f, err)
	f.Cleanup(s.Close)
	return s.(*sink)
}

func (f *fixture) recovered(position int64) *sink {
	f.Helper()
	s := f.newSink()
	if got, err := s.Recover(f.ctx); err != nil || got != position {
		f.Fatalf("recovered %d, %v, want %d", got, err, position)
	}
	return s
}

func (f *fixture) recoverError() error {
	_, err := f.newSink().Recover(f.ctx)
	return err
}

// rows parses rows of comma-separated values, where an empty one is NULL and a leading ! deletes.
func (f *fixture) rows(from int64, lines ...string) iter.Seq2[*batch.Batch, error] {
	var batches []*batch.Batch
	for part := range slices.Chunk(lines, batch.DefaultRows) {
		b := batch.New(f.relation.Types())
		for _, line := range part {
			line, deleted := strings.CutPrefix(line, "!")
			var values []types.Value
			for i, text := range strings.Split(line, ",") {
				value, err := types.NullOf(b.Cols[i].Type), error(nil)
				if text != "" && value.Type.Kind == types.String {
					value = types.StringValue(text)
				} else if text != "" {
					value, err = types.Parse(value.Type, text)
				}
				check(f, err)
				values = append(values, value)
			}
			b.AppendValues(values...)
			b.Ops, b.Origin.Positions = append(b.Ops, batch.Put), append(b.Origin.Positions, from)
			if deleted {
				b.Ops[b.Len-1] = batch.Delete
			}
			from++
		}
		batches = append(batches, b)
	}
	return func(yield func(*batch.Batch, error) bool) {
		for _, b := range batches {
			if !yield(b, nil) {
				return
			}
		}
	}
}

func (f *fixture) publish(s *sink, lines ...string) error {
	return s.Publish(f.ctx, s.position, s.position+int64(len(lines)), f.rows(s.position, lines...))
}

func TestEveryType(t *testing.T) {
	var columns []types.Column
	for i, typ := range []types.Type{
		types.Of(types.Bool), types.Of(types.Int), types.Of(types.BigInt), types.Of(types.Double), types.DecimalOf(38, 0), types.DecimalOf(38, 37),
		types.DecimalOf(10, 2), types.Of(types.String), types.Of(types.Bytes), types.Of(types.Date), types.Of(types.Time), types.Of(types.Timestamp), types.Of(types.Interval),
	} {
		columns = append(columns, types.Column{Name: fmt.Sprint("c", i), Type: typ})
	}
	nines := strings.Repeat("9", 37)
	lines := []string{
		`t,-2147483648,9223372036854775807,NaN,-9` + nines + `,9.` + nines + `,0.05,é,\x00ff,0001-01-01,23:59:59.999999,9999-12-31 23:59:59.999999+00,-01:02:03.5`,
		`f,1,-1,-1.5,10000,-0.0000000000000000000000000000000000001,0.00,x,\x,2026-01-01,00:00:00,1969-12-31 23:59:59+00,100:00:00`,
		",,,,,,,,,,,,",
	}
	for _, kind := range []plan.RelationKind{plan.Stream, plan.Table} {
		f := newFixture(t, kind, []int{0, 1, 2, 3, 4, 7, 8, 9, 10, 11, 12}, columns...)
		check(t, f.publish(f.recovered(0), lines...))
		var want []string
		for _, line := range lines {
			want = append(want, f.query("SELECT $$(" + strings.ReplaceAll(line, `\`, `\\`) + ")$$::t::text")[0])
		}
		f.wantRows(want...)
		f.recovered(3)
	}
}

func TestTableFollowsAModel(t *testing.T) {
	for _, key := range [][]int{nil, {0}, {1, 0}, {0, 1, 2}} {
		for _, version := range []int{14_00_00, 15_00_00} {
			f := newFixture(t, plan.Table, key, abn...)
			f.exec(f.newSink().table.definition(version))
			s, model, dice := f.recovered(0), map[string]string{}, random.New(random.NewPCG(1, uint64(version)))
			for range 30 {
				var lines []string
				for range dice.IntN(12) {
					var values []string
					for range abn {
						values = append(values, []string{"", "1", "2"}[dice.IntN(3)])
					}
					id, line := "", strings.Join(values, ",")
					for _, position := range key {
						id += values[position] + ","
					}
					if model[id] = "(" + line + ")"; dice.IntN(3) == 0 {
						delete(model, id)
						line = "!" + line
					}
					lines = append(lines, line)
				}
				check(t, f.publish(s, lines...))
				f.wantRows(slices.Collect(maps.Values(model))...)
			}
			if _, err := f.conn.Exec(f.ctx, "INSERT INTO t VALUES (NULL), (NULL)"); !hasCode(err, "23505") {
				t.Fatalf("key %v, version %d: got %v, want NULL keys to be unique", key, version, err)
			}
		}
	}
}

func TestChangesFindRowsByIndex(t *testing.T) {
	f := newFixture(t, plan.Table, []int{0, 1}, abn...)
	s := f.recovered(0)
	f.exec("INSERT INTO t SELECT nullif(i % 3, 0), i, 0 FROM generate_series(1, 30000) i")
	changes, err := gather(f.relation, f.rows(0, ",3,1", "1,,1", ",,1", "1,1,1", "!,6,0", "!2,2,0"))
	check(t, err)
	check(t, s.transact(f.ctx, func() error {
		touched := func() (n int) {
			check(t, s.conn.QueryRow(f.ctx, "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE schemaname = $1 AND relname = 't'", f.schema).Scan(&n))
			return n
		}
		before := touched()
		check(t, s.apply(f.ctx, changes))
		if n := touched() - before; n == 0 || n > 2*len(changes) {
			t.Errorf("%d changes read %d rows", len(changes), n)
		}
		return nil
	}))
}

func TestRefusedRowsPublishNothing(t *testing.T) {
	for _, kind := range []plan.RelationKind{plan.Stream, plan.Table} {
		f := newFixture(t, kind, []int{0, 1}, abn...)
		f.recovered(0)
		f.exec("ALTER TABLE t ADD CHECK (n >= 0); CREATE INDEX ON t (a)")
		var incompressible strings.Builder
		for range 400 {
			incompressible.WriteString(rand.Text())
		}
		for bad, want := range map[string]string{"a\x00,1,1": "NUL", "a,1,-1": "check constraint", incompressible.String() + ",1,1": "index row"} {
			lines := make([]string, 3000)
			for i := range lines {
				lines[i] = fmt.Sprintf("x,%d,1", i)
			}
			lines[1234], lines[2345] = bad, "b"+bad
			err := f.publish(f.recovered(0), lines...)
			wantFinal(t, err, want)
			if refused, ok := errors.AsType[*connectors.RowError](err); !ok || refused.Position != 1234 {
				t.Fatalf("got %#v, want a RowError at 1234", err)
			}
			f.wantRows()
		}
	}
}

func TestExistingTable(t *testing.T) {
	f := newFixture(t, plan.Table, []int{0}, abn...)
	f.exec("CREATE TABLE t (id serial, extra int NOT NULL, n text, a varchar(5))")
	wantFinal(t, f.recoverError(), `"B ""%s""" bigint is missing`, `"n" is text, not integer`, `"extra" needs a value`)
	f.exec(`ALTER TABLE t DROP extra, ALTER n TYPE int USING 0, ADD "B ""%s""" bigint`)
	wantFinal(t, f.recoverError(), "no unique index", "CREATE UNIQUE INDEX")
	f.exec("ALTER TABLE t ADD UNIQUE (a)")
	s := f.recovered(0)
	check(t, f.publish(s, "a,1,2", ",1,2"))
	check(t, f.publish(s, "a,3,4", ",3,4"))
	f.wantRows("(1,4,a,3)", "(2,4,,3)")
	wantFinal(t, f.publish(s, "too long,1,1"), "too long for type")
}

func TestSinksCreateTablesTogether(t *testing.T) {
	f := newFixture(t, plan.Table, []int{0}, abn...)
	var group sync.WaitGroup
	for range 6 {
		s := f.newSink()
		group.Go(func() {
			if _, err := s.Recover(f.ctx); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
}

func TestLiveTwinIsFinal(t *testing.T) {
	f := newFixture(t, plan.Stream, nil, abn...)
	first := f.recovered(0)
	check(t, f.publish(first, "a,1,1"))
	second := f.recovered(1)
	wantFinal(t, f.publish(first, "twin,1,1"), "another instance")
	check(t, f.publish(second, "a,1,1"))
	wantFinal(t, second.Publish(f.ctx, 1, 2, f.rows(1, "again,1,1")), "position 1")
	f.wantRows("(a,1,1)", "(a,1,1)")
}

func TestRecoverWaitsForAKilledClientsCommit(t *testing.T) {
	f := newFixture(t, plan.Stream, nil, abn...)
	killed := f.recovered(0)
	f.exec(`CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(TG_RELID::bigint); RETURN NULL; END';
		CREATE CONSTRAINT TRIGGER stall AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION stall();
		SELECT pg_advisory_lock('t'::regclass::bigint)`)
	pid, socket := killed.conn.PgConn().PID(), killed.conn.PgConn().Conn()
	// pgx follows a broken connection with a request to cancel, which a killed process cannot send.
	killed.conn.PgConn().SecretKey()[0]++
	published := make(chan error)
	go func() { published <- f.publish(killed, "a,1,1") }()
	f.until(fmt.Sprintf("SELECT '' FROM pg_locks WHERE pid = %d AND NOT granted", pid))
	check(t, socket.Close())
	wantOutage(t, <-published)

	next, recovered := f.newSink(), make(chan error)
	go func() {
		_, err := next.Recover(f.ctx)
		recovered <- err
	}()
	f.until(fmt.Sprintf("SELECT '' FROM pg_stat_activity WHERE %d = ANY (pg_blocking_pids(pid))", pid))
	f.exec("SELECT pg_advisory_unlock_all()")
	if err := <-recovered; err != nil || next.position != 1 {
		t.Fatalf("recovered %d, %v, want 1", next.position, err)
	}
	f.wantRows("(a,1,1)")
}

func TestOutages(t *testing.T) {
	f := newFixture(t, plan.Stream, nil, abn...)
	s := f.recovered(0)
	pid := s.conn.PgConn().PID()
	f.exec(fmt.Sprintf("SELECT pg_terminate_backend(%d)", pid))
	f.until(fmt.Sprintf("SELECT '' WHERE NOT EXISTS (SELECT FROM pg_stat_activity WHERE pid = %d)", pid))
	wantOutage(t, f.publish(s, "a,1,1"))

	f.exec(`CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE USING ERRCODE = NEW.a; END';
		CREATE TRIGGER refuse AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION refuse()`)
	for _, condition := range []string{"disk_full", "deadlock_detected"} {
		wantOutage(t, f.publish(f.recovered(0), condition+",1,1"))
	}
	f.wantRows()
}

func TestCredentialsAndPrivileges(t *testing.T) {
	f := newFixture(t, plan.Stream, nil, abn...)
	f.recovered(0)
	role, password := f.schema, rand.Text()
	f.exec("CREATE ROLE " + role + " LOGIN PASSWORD '" + password + "'; GRANT USAGE ON SCHEMA " + f.schema + " TO " + role)
	t.Cleanup(func() { f.exec("DROP OWNED BY " + role + "; DROP ROLE " + role) })
	address, err := url.Parse(f.relation.Connector.Postgres.URL)
	check(t, err)
	logIn := func(password string) {
		address.User = url.UserPassword(role, password)
		f.relation.Connector.Postgres.URL = address.String()
	}

	logIn("wrong" + password)
	err = f.recoverError()
	wantFinal(t, err, "authentication failed")
	if strings.Contains(fmt.Sprintf("%+v", *sqlerr.From(err)), password) {
		t.Fatalf("%v shows the password", err)
	}
	logIn(password)
	wantFinal(t, f.recoverError(), "permission denied")
	f.exec("GRANT SELECT, INSERT, UPDATE ON t, chronos_commits TO " + role)
	check(t, f.publish(f.recovered(0), "a,1,1"))
	f.exec("ALTER ROLE " + role + " CONNECTION LIMIT 0")
	wantOutage(t, f.recoverError())
}

func BenchmarkPublish(b *testing.B) {
	const rows = 100_000
	for _, kind := range []plan.RelationKind{plan.Stream, plan.Table} {
		b.Run(string(kind), func(b *testing.B) {
			f := newFixture(b, kind, []int{0, 1}, abn...)
			lines := make([]string, rows)
			for i := range lines {
				lines[i] = fmt.Sprintf("key,%d,1", i)
			}
			s, batches := f.recovered(0), f.rows(0, lines...)
			b.ReportAllocs()
			for b.Loop() {
				check(b, s.Publish(f.ctx, s.position, s.position+rows, batches))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/rows, "ns/row")
		})
	}
}
