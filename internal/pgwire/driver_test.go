package pgwire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

var execModes = []string{"cache_statement", "cache_describe", "describe_exec", "exec", "simple_protocol"}

type everyType struct {
	Bool      bool
	Int       int32
	BigInt    int64
	Double    float64
	Decimal   pgtype.Numeric
	String    string
	Bytes     []byte
	Date      pgtype.Date
	Time      pgtype.Time
	Timestamp time.Time
	Null      *int64
}

func TestEveryTypeInEveryExecMode(t *testing.T) {
	f := newFixture(t)
	f.exec(f.connect(""), `CREATE STREAM s (mode VARCHAR, a BOOLEAN, b INT, c BIGINT, d DOUBLE, e DECIMAL(30,5),
		f VARCHAR, g BYTES, h DATE, i TIME, j TIMESTAMP, k BIGINT)`)
	want := everyType{
		Bool: true, Int: math.MinInt32, BigInt: math.MaxInt64, Double: -1.5e-300, String: "it's 日本\n", Bytes: []byte{0, '\\', 255},
		Date:      pgtype.Date{Time: time.Date(1969, 7, 20, 0, 0, 0, 0, time.UTC), Valid: true},
		Time:      pgtype.Time{Microseconds: 86_399_999_999, Valid: true},
		Timestamp: time.Date(1999, 12, 31, 23, 59, 59, 123456000, time.UTC),
	}
	must(t, want.Decimal.Scan("-1234567890123456789012345.00067"))
	for _, mode := range execModes {
		c := f.connect("default_query_exec_mode=" + mode)
		f.exec(c, "INSERT INTO s VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)", mode, want.Bool, want.Int,
			want.BigInt, want.Double, want.Decimal, want.String, want.Bytes, want.Date, want.Time, want.Timestamp, want.Null)
		rows, _ := c.Query(f.ctx, "SELECT a, b, c, d, e, f, g, h, i, j, k FROM s WHERE mode = $1 AND e < $2 AND j = $3", mode, 0.5, want.Timestamp)
		got, err := pgx.CollectExactlyOneRow(rows, pgx.RowToStructByPos[everyType])
		if got.Timestamp = got.Timestamp.UTC(); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v\nwant %+v", mode, got, err, want)
		}
		var span time.Duration
		if err := c.QueryRow(f.ctx, "SELECT $1::interval", -49*time.Hour-time.Microsecond).Scan(&span); err != nil || span != -49*time.Hour-time.Microsecond {
			t.Errorf("%s: got %v, %v", mode, span, err)
		}
	}
}

func TestColumnsAreDescribed(t *testing.T) {
	f := newFixture(t)
	d, err := f.connect("").Prepare(f.ctx, "", "SELECT $1::decimal(10,2), $2::timestamp")
	must(t, err)
	if d.Fields[0].TypeModifier != 655366 || d.Fields[1].DataTypeOID != pgtype.TimestamptzOID ||
		!reflect.DeepEqual(d.ParamOIDs, []uint32{pgtype.NumericOID, pgtype.TimestamptzOID}) {
		t.Errorf("got %+v", d)
	}
}

func TestErrorPositionCountsCharacters(t *testing.T) {
	f := newFixture(t)
	c := f.withStream(0)
	_, simple := c.Exec(f.ctx, "SELECT '日本'; SELECT nope FROM s")
	_, extended := c.Prepare(f.ctx, "", "/* 日本語です */  SELECT nope FROM s")
	for _, err := range []error{simple, extended} {
		if e := wantCode(t, err, sqlerr.UndefinedColumn); e.Position != 21 {
			t.Errorf("the position is %d", e.Position)
		}
	}
}

func TestChangedResultTypeIsRefusedOnce(t *testing.T) {
	f := newFixture(t)
	c := f.withStream(1)
	var value string
	must(t, c.QueryRow(f.ctx, "SELECT n FROM s").Scan(&value))
	f.exec(c, "DROP STREAM s; CREATE STREAM s (n VARCHAR); INSERT INTO s VALUES ('new')")
	wantCode(t, c.QueryRow(f.ctx, "SELECT n FROM s").Scan(&value), sqlerr.FeatureNotSupported)
	if err := c.QueryRow(f.ctx, "SELECT n FROM s").Scan(&value); err != nil || value != "new" {
		t.Errorf("got %q, %v", value, err)
	}
}

func TestRowsArriveLive(t *testing.T) {
	f := newFixture(t)
	writer := f.withStream(0)
	for i, mode := range execModes {
		c := f.connect("default_query_exec_mode=" + mode)
		// In some modes, Query itself waits for the first row.
		f.exec(writer, "INSERT INTO s VALUES ($1)", 10*i)
		rows, err := c.Query(f.ctx, "SELECT n FROM s WHERE n >= $1 EMIT CHANGES", 10*i)
		must(t, err)
		for want := 10 * i; want < 10*i+3; want++ {
			if got := -1; !rows.Next() || rows.Scan(&got) != nil || got != want {
				t.Fatalf("%s: got %d, %v, want %d", mode, got, rows.Err(), want)
			}
			f.exec(writer, "INSERT INTO s VALUES ($1)", want+1)
		}
		must(t, c.PgConn().CancelRequest(f.ctx))
		rows.Close()
		wantCode(t, rows.Err(), sqlerr.QueryCanceled)
		f.exec(c, "SELECT 1")
	}
}

func TestCopy(t *testing.T) {
	f := newFixture(t)
	c := f.connect("")
	f.exec(c, "CREATE STREAM s (n INT, word VARCHAR)")
	copyIn := func(data io.Reader) (pgconn.CommandTag, error) {
		return c.PgConn().CopyFrom(f.ctx, data, "COPY s FROM STDIN")
	}
	_, err := copyIn(strings.NewReader("one\ta\n" + strings.Repeat("1\ta\n", 100_000)))
	wantCode(t, err, sqlerr.InvalidText)
	_, err = copyIn(io.MultiReader(strings.NewReader("9\tabandoned\n"), iotest.ErrReader(errors.New("lost"))))
	wantCode(t, err, sqlerr.QueryCanceled)
	tag, err := copyIn(iotest.OneByteReader(strings.NewReader("1\ta,b\n2\t\\N\n\\.\n")))
	if err != nil || tag.String() != "COPY 2" {
		t.Fatalf("got %q, %v", tag, err)
	}
	var out bytes.Buffer
	tag, err = c.PgConn().CopyTo(f.ctx, &out, "COPY (SELECT * FROM s) TO STDOUT (FORMAT csv, HEADER)")
	if err != nil || tag.String() != "COPY 2" || out.String() != "n,word\n1,\"a,b\"\n2,\n" {
		t.Errorf("got %q, %q, %v", out.String(), tag, err)
	}
}

func BenchmarkRowsToPgx(b *testing.B) {
	const count = 1_000_000
	f := newFixture(b)
	c := f.connect("")
	f.exec(c, "CREATE STREAM s (n BIGINT, word VARCHAR, price DECIMAL(10,2), ts TIMESTAMP)")
	data := strings.Repeat("1234567\tpending\t199.99\t2026-01-02 03:04:05.678\n", count)
	_, err := c.PgConn().CopyFrom(f.ctx, strings.NewReader(data), "COPY s FROM STDIN")
	must(b, err)
	for name, mode := range map[string]pgx.QueryExecMode{"binary": pgx.QueryExecModeCacheStatement, "text": pgx.QueryExecModeExec} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				rows, _ := c.Query(f.ctx, "SELECT * FROM s", mode)
				seen := 0
				for rows.Next() {
					seen++
				}
				if seen != count {
					b.Fatalf("got %d rows, %v", seen, rows.Err())
				}
			}
			b.ReportMetric(float64(b.N)*count/b.Elapsed().Seconds(), "rows/s")
		})
	}
}

func BenchmarkKeyLookup(b *testing.B) {
	const keys = 100_000
	f := newFixture(b)
	c := f.connect("")
	f.exec(c, "CREATE TABLE t (k BIGINT PRIMARY KEY, name VARCHAR, v DOUBLE)")
	var lines []byte
	for k := range keys {
		lines = fmt.Appendf(lines, "%d,name-%[1]d,%[1]d.5\n", k)
	}
	_, err := c.PgConn().CopyFrom(b.Context(), bytes.NewReader(lines), "COPY t FROM STDIN (FORMAT csv)")
	must(b, err)
	b.ReportAllocs()
	for k := 0; b.Loop(); k = (k + 7919) % keys {
		var name string
		var v float64
		must(b, c.QueryRow(b.Context(), "SELECT name, v FROM t WHERE k = $1", k).Scan(&name, &v))
	}
}

func TestParametersFillATablesKey(t *testing.T) {
	f := newFixture(t)
	c := f.connect("")
	f.exec(c, "CREATE TABLE t (id INTEGER PRIMARY KEY, name VARCHAR)")
	f.exec(c, "INSERT INTO t VALUES ($1, $2)", 1, "one")
	_, err := c.Exec(f.ctx, "INSERT INTO t VALUES ($1, $2)", nil, "none")
	wantCode(t, err, sqlerr.NotNullViolation)
}
