package pgwire

import (
	"bytes"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

func (f *fixture) numbers(c *pgx.Conn, query string, args ...any) []int64 {
	rows, _ := c.Query(f.ctx, query, args...)
	list, err := pgx.CollectRows(rows, pgx.RowTo[int64])
	must(f, err)
	return list
}

func TestInsertsSentTogetherAreStoredAllOrNone(t *testing.T) {
	f := newFixture(t)
	c := f.connect("")
	f.exec(c, "CREATE STREAM s (n BIGINT)")
	send := func(divisors ...int) error {
		var batch pgx.Batch
		for _, divisor := range divisors {
			batch.Queue("INSERT INTO s VALUES (12 / $1)", divisor)
		}
		return c.SendBatch(f.ctx, &batch).Close()
	}
	wantCode(t, send(1, 0, 2), sqlerr.DivisionByZero)
	must(t, send(3, 4))
	_, err := c.Exec(f.ctx, "INSERT INTO s VALUES (20); SELECT * FROM missing")
	wantCode(t, err, sqlerr.UndefinedTable)
	f.exec(c, "INSERT INTO s VALUES (21); ROLLBACK")
	f.exec(c, "INSERT INTO s VALUES (22); BEGIN; INSERT INTO s VALUES (23); ROLLBACK")
	results, err := c.PgConn().Exec(f.ctx, "INSERT INTO s VALUES (5); SELECT count(*) FROM s; INSERT INTO s VALUES (6)").ReadAll()
	if err != nil || string(results[1].Rows[0][0]) != "3" {
		t.Errorf("a query does not see the insert before it: %v, %v", results, err)
	}
	if got := f.numbers(f.connect(""), "SELECT n FROM s"); !slices.Equal(got, []int64{4, 3, 5, 6}) {
		t.Errorf("stored %v", got)
	}
}

func TestTimeouts(t *testing.T) {
	f := newFixture(t)
	f.exec(f.connect(""), "CREATE STREAM s (n BIGINT)")
	for _, mode := range []string{"cache_statement", "simple_protocol"} {
		c := f.connect("statement_timeout=30&default_query_exec_mode=" + mode)
		rows, _ := c.Query(f.ctx, "SELECT n FROM s EMIT CHANGES")
		rows.Close()
		if e := wantCode(t, rows.Err(), sqlerr.QueryCanceled); !strings.Contains(e.Message, "statement timeout") {
			t.Errorf("%s: got %q", mode, e.Message)
		}
		must(t, c.Ping(f.ctx))
	}
	c := f.connect("idle_in_transaction_session_timeout=10")
	f.exec(c, "BEGIN; INSERT INTO s VALUES (1)")
	_, err := c.PgConn().ReceiveMessage(f.ctx)
	wantCode(t, err, sqlerr.IdleInTransaction)
}

func TestPreparedLookupFollowsParametersAndCatalog(t *testing.T) {
	f := newFixture(t)
	admin := f.connect("")
	f.exec(admin, `CREATE TABLE t (a INT, b VARCHAR, v BIGINT, PRIMARY KEY (a, b));
		INSERT INTO t VALUES (1, 'x', 10), (1, 'y', 11), (2, 'x', 20); CREATE USER u; GRANT SELECT ON t TO u`)
	c := f.connect("")
	f.exec(c, "SET ROLE u")
	const whole, leading = "SELECT v FROM t WHERE b = $1 AND a = $2", "SELECT v FROM t WHERE a = $1 LIMIT 5"
	expect := func(want []int64, query string, args ...any) {
		t.Helper()
		for range 3 {
			if got := f.numbers(c, query, args...); !slices.Equal(got, want) {
				t.Errorf("%s with %v gave %v, not %v", query, args, got, want)
			}
		}
	}
	expect([]int64{11}, whole, "y", 1)
	expect([]int64{20}, whole, "x", 2)
	expect(nil, whole, "x", 3)
	expect(nil, whole, nil, 1)
	expect([]int64{10, 11}, leading, 1)
	expect([]int64{10, 20}, "SELECT v FROM t WHERE b = $1", "x")
	expect(nil, "SELECT v FROM t WHERE a = $1 AND a = $2", 1, 2)
	expect([]int64{2}, "SELECT count(*) FROM t WHERE a = $1", 1)

	f.exec(admin, "DROP TABLE t; CREATE TABLE t (v BIGINT, b VARCHAR, a INT, PRIMARY KEY (b, a)); INSERT INTO t VALUES (7, 'y', 1)")
	_, err := c.Exec(f.ctx, whole, "y", 1)
	wantCode(t, err, sqlerr.InsufficientPrivilege)
	f.exec(admin, "GRANT SELECT ON t TO u")
	expect([]int64{7}, whole, "y", 1)
	expect([]int64{7}, leading, 1)
}

func TestBinaryCopy(t *testing.T) {
	f := newFixture(t)
	c := f.connect("")
	const columns = "(a INT, b BIGINT, c DOUBLE, d VARCHAR, e TIMESTAMP, f DECIMAL(6,2), g ARRAY<INT>, h BYTES, i BOOLEAN)"
	f.exec(c, "CREATE STREAM s "+columns+"; CREATE STREAM again "+columns)
	at := time.Date(1999, 12, 31, 23, 59, 59, 123456000, time.UTC)
	rows := slices.Repeat([][]any{{-1, 1 << 40, 0.5, "日本", at, 12.5, []int{1, 2}, []byte{0, 255}, true}, make([]any, 9)}, 1500)
	names := strings.Split("abcdefghi", "")
	if n, err := c.CopyFrom(f.ctx, pgx.Identifier{"s"}, names, pgx.CopyFromRows(rows)); err != nil || n != 3000 {
		t.Fatalf("copied %d rows: %v", n, err)
	}
	dump := func(relation, format string) []byte {
		var out bytes.Buffer
		_, err := c.PgConn().CopyTo(f.ctx, &out, "COPY "+relation+" TO STDOUT (FORMAT "+format+")")
		must(t, err)
		return out.Bytes()
	}
	want := strings.Repeat("-1,1099511627776,0.5,日本,1999-12-31 23:59:59.123456+00,12.50,\"{1,2}\",\\x00ff,t\n,,,,,,,,\n", 1500)
	if got := string(dump("s", "csv")); got != want {
		t.Fatalf("stored %.200q", got)
	}
	load := func(data []byte) error {
		_, err := c.PgConn().CopyFrom(f.ctx, bytes.NewReader(data), "COPY again FROM STDIN BINARY")
		return err
	}
	empty, whole := dump("again", "binary"), dump("s", "binary")
	wantCode(t, load(whole[:len(whole)-5]), sqlerr.BadCopyFormat)
	wantCode(t, load(append(slices.Clone(whole), 0)), sqlerr.BadCopyFormat)
	wantCode(t, load([]byte(want)), sqlerr.BadCopyFormat)
	wantCode(t, load([]byte(copyHeader+"\x00\x09\x7f\x00\x00\x00")), sqlerr.LimitExceeded)
	wantCode(t, load([]byte(copyHeader+"\x00\x09\x00\x00\x00\x01x")), sqlerr.InvalidBinary)
	must(t, load(empty))
	must(t, load(whole))
	if !bytes.Equal(dump("again", "binary"), whole) {
		t.Error("the rows changed on the way out and in")
	}
}

func TestPreparedLookupSeesEachCommitAndNoLess(t *testing.T) {
	const updates = 200
	f := newFixture(t)
	writer, reader := f.connect(""), f.connect("")
	f.exec(writer, "CREATE TABLE t (k VARCHAR PRIMARY KEY, v BIGINT); INSERT INTO t VALUES ('a', 0)")
	var acknowledged atomic.Int64
	written := make(chan error, 1)
	go func() {
		var err error
		for v := int64(1); v <= updates && err == nil; v++ {
			_, err = writer.Exec(f.ctx, "INSERT INTO t VALUES ('a', $1)", v)
			acknowledged.Store(v)
		}
		written <- err
	}()
	for seen := int64(0); seen < updates; {
		least := max(seen, acknowledged.Load())
		got := f.numbers(reader, "SELECT v FROM t WHERE k = $1", "a")
		if len(got) != 1 || got[0] < least {
			t.Fatalf("found %v after %d", got, least)
		}
		seen = got[0]
	}
	must(t, <-written)
	f.exec(writer, "DELETE FROM t WHERE k = 'a'")
	if got := f.numbers(reader, "SELECT v FROM t WHERE k = $1", "a"); len(got) > 0 {
		t.Errorf("found %v after the deletion", got)
	}
}
