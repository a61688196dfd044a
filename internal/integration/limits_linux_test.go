//go:build integration

package integration

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/chronos-sql/chronos/internal/integration/rig"
)

const (
	limitMiB = 256
	// A server may pass its limit by a half, and must refuse within the deadline.
	mostMiB      = limitMiB * 3 / 2
	refusalLimit = time.Minute
	mebibyte     = 1 << 20

	tooLarge, tooComplex, outOfMemory, tooManyClients = "54000", "54001", "53200", "53300"
)

// limitCase goes past the limit that a row of the manual states.
type limitCase struct {
	// row starts the manual's row, and stated is part of its limit.
	row, stated string
	name, code  string
	exceed      func(s *scene) error
}

func statement(sql string) func(*scene) error {
	return func(s *scene) error {
		results := s.conn.PgConn().Exec(s.ctx, sql)
		for results.NextResult() {
			for rows := results.ResultReader(); rows.NextRow(); {
				continue
			}
		}
		return results.Close()
	}
}

func nested(open, inner, closing string, depth int) string {
	return strings.Repeat(open, depth) + inner + strings.Repeat(closing, depth)
}

func each(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

// atOnce has many clients do the same. Some may succeed, and the others must fail alike.
func atOnce(clients int, do func(*scene) error) func(*scene) error {
	return func(s *scene) (refusal error) {
		errs := make([]error, clients)
		var all sync.WaitGroup
		for i := range clients {
			own := *s
			own.conn = s.connect()
			all.Go(func() { errs[i] = do(&own) })
		}
		all.Wait()
		for _, err := range errs {
			if err != nil && refusal != nil && codeOf(err) != codeOf(refusal) {
				return fmt.Errorf("both %s and %s", err.Error(), refusal.Error())
			} else if err != nil {
				refusal = err
			}
		}
		return refusal
	}
}

func codeOf(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

// firstError reads messages up to the first error.
func firstError(socket net.Conn) error {
	for wire := pgproto3.NewFrontend(socket, socket); ; {
		message, err := wire.Receive()
		if refusal, ok := message.(*pgproto3.ErrorResponse); ok {
			return pgconn.ErrorResponseToPgError(refusal)
		} else if err != nil {
			return err
		}
	}
}

func (s *scene) dial() net.Conn {
	s.Helper()
	address, err := s.server.Address(s.ctx)
	s.must(err)
	socket, err := net.Dial("tcp", address)
	s.must(err)
	s.Cleanup(func() { socket.Close() })
	s.must(socket.SetDeadline(time.Now().Add(refusalLimit)))
	return socket
}

func (s *scene) write(socket net.Conn, data []byte) net.Conn {
	s.Helper()
	_, err := socket.Write(data)
	s.must(err)
	return socket
}

func queryHeader(length int) []byte {
	return binary.BigEndian.AppendUint32([]byte{'Q'}, uint32(length)+4)
}

func statedLengths(s *scene) error {
	for range 50 {
		s.write(s.connect().PgConn().Conn(), queryHeader(64*mebibyte))
	}
	return firstError(s.write(s.connect().PgConn().Conn(), queryHeader(64*mebibyte+1)))
}

func heldMessages(s *scene) error {
	padding := []byte(strings.Repeat(" ", 20*mebibyte))
	for range 25 {
		s.write(s.write(s.connect().PgConn().Conn(), queryHeader(len(padding)+1)), padding)
	}
	return statement(string(padding))(s)
}

func manyPrepared(s *scene) error {
	pipeline := s.conn.PgConn().StartPipeline(s.ctx)
	for i := range 10_001 {
		pipeline.SendPrepare(fmt.Sprint("s", i), "SELECT 1", nil)
	}
	s.must(pipeline.Sync())
	return pipeline.Close()
}

func manyPortals(s *scene) error {
	conn := s.connect().PgConn()
	conn.Frontend().Send(&pgproto3.Parse{Query: "SELECT 1"})
	for i := range 1001 {
		conn.Frontend().Send(&pgproto3.Bind{DestinationPortal: fmt.Sprint("p", i)})
	}
	s.must(conn.Frontend().Flush())
	return firstError(conn.Conn())
}

func manyClients(s *scene) error {
	s.run("CREATE USER ann PASSWORD 'secret'")
	config := s.conn.Config()
	config.User, config.Password = "ann", "secret"
	for connected := 1; ; connected++ {
		conn, err := pgx.ConnectConfig(s.ctx, config)
		if err != nil {
			if connected != maxConnections-3 || codeOf(err) != tooManyClients {
				return fmt.Errorf("with %d clients: %s", connected, err.Error())
			}
			break
		}
		s.Cleanup(func() { conn.PgConn().Conn().Close() })
	}
	for range 3 {
		s.connect()
	}
	_, err := s.server.Connect(s.ctx)
	return err
}

func silentClients(s *scene) error {
	first := s.dial()
	for range 600 {
		s.dial()
	}
	s.connect()
	return firstError(first)
}

// rejection returns why the one bad record of a source is set aside, as an error whose code is the reason.
func (s *scene) rejection(source, detail string) error {
	s.run("CREATE STREAM kept AS SELECT * FROM " + source + "; FLUSH")
	s.expect("SELECT id FROM kept", "1")
	s.mentions(strings.Join(s.run("SELECT detail FROM chronos.rejects"), ""), detail)
	return &pgconn.PgError{Code: strings.Join(s.run("SELECT reason FROM chronos.rejects"), "")}
}

func fileWith(record, detail string) func(*scene) error {
	return func(s *scene) error {
		s.must(os.WriteFile(filepath.Join(s.flags[1], "in.jsonl"), []byte(record+"\n"+`{"id":1}`+"\n"), 0o600))
		s.run("CREATE STREAM lines (id INTEGER, note VARCHAR) WITH (CONNECTOR='file', PATH='in.jsonl', FORMAT='JSON')")
		return s.rejection("lines", detail)
	}
}

func longCopyRow(s *scene) error {
	_, err := s.conn.PgConn().CopyFrom(s.ctx, io.MultiReader(strings.NewReader("1\t"), strings.NewReader(strings.Repeat("x", 17*mebibyte))), "COPY notes FROM STDIN")
	return err
}

func longKafkaRecord(s *scene) error {
	s.declareEvents(1, neverIdle)
	return statement("INSERT INTO events (k, note) VALUES ('a', repeat('x', 2000000))")(s)
}

const maxConnections = 60

func limitCases() []limitCase {
	const (
		memory, share = "Memory that queries cannot spill", "A third of `--memory-limit`"
		depth, joins  = "Depth of an expression", "Depth of subqueries and joins"
		deep          = 100_000
		// many is twenty million rows.
		many = "(SELECT a * 10000 + b AS n FROM generate_series(1, 2000) a, generate_series(1, 10000) b) t"
		wide = "(SELECT a * 1000 + b AS n, repeat('x', 1000) || b AS note FROM generate_series(1, 1000) a, generate_series(1, 1000) b) t"
	)
	return []limitCase{
		{"A statement, or a protocol message", "64 MiB", "stated lengths", tooLarge, statedLengths},
		{"Long messages of all clients", "72 MiB", "held messages", outOfMemory, heldMessages},
		{"A message before login", "10,000", "start-up message", "08P01", func(s *scene) error { return firstError(s.write(s.dial(), []byte{0, 1, 0, 0})) }},
		{"Tokens in a query", "500,000", "tokens", tooComplex, statement("SELECT 1 IN (1" + strings.Repeat(",1", 300_000) + ")")},
		{depth, "500", "parentheses", tooComplex, statement("SELECT " + nested("(", "1", ")", deep))},
		{depth, "500", "operators", tooComplex, statement("SELECT 1" + strings.Repeat("+1", deep))},
		{depth, "500", "prefixes", tooComplex, statement("SELECT " + strings.Repeat("NOT ", deep) + "true")},
		{depth, "500", "casts and fields", tooComplex, statement("SELECT x" + strings.Repeat("::int[1]->a", deep/2))},
		{depth, "500", "CASE", tooComplex, statement("SELECT " + nested("CASE WHEN true THEN ", "1", " END", deep/2))},
		{depth, "500", "lambdas", tooComplex, statement("EXECUTE p (" + nested("transform(a, x => ", "x", ")", deep/2) + ")")},
		{depth, "500", "arrays", tooComplex, statement("INSERT INTO notes VALUES (" + nested("ARRAY[", "1", "]", deep) + ")")},
		{joins, "100", "subqueries", tooComplex, statement("SELECT " + nested("(SELECT ", "1", ")", deep))},
		{joins, "100", "EXISTS", tooComplex, statement("SELECT " + nested("EXISTS (SELECT 1 WHERE ", "true", ")", deep/2))},
		{joins, "100", "FROM", tooComplex, statement("SELECT * FROM " + nested("(", "notes", ")", deep))},
		{joins, "100", "WITH", tooComplex, statement(nested("WITH w AS (", "SELECT 1", ") SELECT 1", deep/2))},
		{joins, "100", "set operations", tooComplex, statement("SELECT 1" + strings.Repeat(" EXCEPT SELECT 1", deep))},
		{"Depth of arrays, maps and structs", "32", "types", tooComplex, statement("CREATE STREAM deep (a " + nested("ARRAY<", "INT", ">", deep) + ")")},
		{"Depth of a JSON record", "10,000", "JSON", "decode", fileWith(`{"id":2,"note":`+nested("[", "", "]", 2_000_000)+"}", "depth")},
		{"A line of a file", "16 MiB", "line", "decode", fileWith(`{"note":"`+strings.Repeat("x", 17*mebibyte)+`"}`, "16 MiB")},
		{"A row of `COPY", "16 MiB", "COPY", tooLarge, longCopyRow},
		{"A record written to Kafka", "max.message.bytes", "Kafka", tooLarge, longKafkaRecord},
		{"A name |", "255", "name", "42622", statement("SELECT 1 AS " + strings.Repeat("n", 256))},
		{"Columns of a relation", "1,600", "columns", tooLarge, statement("SELECT 1" + strings.Repeat(", 1", 1600))},
		{"Text that a function builds", "64 MiB", "text", tooLarge, statement("SELECT repeat('xx', 40000000)")},
		{"Rows of one `generate_series`", "7,456,540", "series", tooLarge, statement("SELECT count(*) FROM generate_series(1, 7456541)")},
		{"Values that an aggregate collects", "100,000", "array_agg", tooLarge, statement("SELECT array_agg(n) FROM generate_series(0, 100000) n")},
		{"Windows that one row falls in", "100,000", "windows", tooLarge, statement("SELECT count(*) FROM notes WINDOW HOPPING (SIZE 2 DAYS, ADVANCE BY 1 SECOND) GROUP BY id")},

		{memory, share, "a sort", outOfMemory, statement("SELECT n FROM " + many + " ORDER BY -n")},
		{memory, share, "fifty sorts", outOfMemory, atOnce(50, statement("SELECT note FROM "+wide+" ORDER BY -n"))},
		{memory, share, "one join key", outOfMemory, statement("SELECT max(l.note || r.note) FROM notes l JOIN (SELECT n / n + 1 AS id, note FROM " + wide + ") r ON l.id = r.id")},
		{memory, share, "a ranking", outOfMemory, statement("SELECT max(note), max(r) FROM (SELECT note, rank() OVER (ORDER BY n) AS r FROM " + wide + ") ranked")},
		{memory, share, "a percentile", outOfMemory, statement("SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY n * 1.5) FROM " + many)},
		{memory, share, "string_agg", outOfMemory, statement("SELECT length(string_agg(note, '')) FROM " + wide + " GROUP BY n % 100")},
		{memory, share, "a subquery", outOfMemory, statement("SELECT 'x' IN (SELECT note || n FROM " + wide + ")")},
		{memory, share, "long values", outOfMemory, statement("SELECT repeat('x', 10000000 + n) FROM generate_series(1, 1000) n")},
		{memory, share, "many long values", outOfMemory, statement("SELECT 1" + each(100, ", repeat('%d', 10000000)"))},
		{memory, share, "long values pushed", outOfMemory, statement("SELECT repeat(note, 60000000) FROM notes EMIT CHANGES")},
		{memory, share, "fifty series", outOfMemory, atOnce(50, statement("SELECT count(*) FROM generate_series(1, 4000000)"))},
		{memory, share, "a wide row repeated", "", statement("SELECT repeat('x', 2000000), n FROM generate_series(1, 300) n")},

		{"Prepared statements in a session", "10,000", "Parse", tooLarge, manyPrepared},
		{"Prepared statements in a session", "10,000", "PREPARE", tooLarge, statement(each(10_001, "PREPARE p%d AS SELECT 1;"))},
		{"Named portals in a session", "1,000", "portals", tooLarge, manyPortals},
		{"Open cursors in a session", "1,000", "cursors", tooLarge, statement(each(1001, "DECLARE c%d CURSOR FOR SELECT * FROM notes EMIT CHANGES;"))},
		{"Clients logged in", "`--max-connections`", "clients", tooManyClients, manyClients},
		{"Connections not yet logged in", "500", "silent clients", tooManyClients, silentClients},
		{"Time to log in", "30 seconds", "login time", "57014", func(s *scene) error { return firstError(s.dial()) }},
	}
}

// Each case has a server of its own, so that its peak of memory is its own.
func TestLimitsHoldUnderACapOnMemoryAndTime(t *testing.T) {
	for _, c := range limitCases() {
		t.Run(c.name, func(t *testing.T) {
			s := newScene(t, "--file-root", t.TempDir(), "--memory-limit", fmt.Sprint(limitMiB, "MiB"), "--max-connections", fmt.Sprint(maxConnections))
			if !regexp.MustCompile(`(?m)^\| ` + regexp.QuoteMeta(c.row) + ".*" + regexp.QuoteMeta(c.stated)).MatchString(s.read("..", "..", "docs", "limits.md")) {
				t.Errorf("the manual has no row %q that states %q", c.row, c.stated)
			}
			s.run("CREATE STREAM notes (id INTEGER, note VARCHAR); INSERT INTO notes VALUES (2, 'x')")
			var cancel context.CancelFunc
			s.ctx, cancel = context.WithTimeout(s.ctx, refusalLimit)
			defer cancel()
			if err := c.exceed(s); codeOf(err) != c.code || c.code == "" && err != nil {
				t.Errorf("got %.300v, want SQLSTATE %q", err, c.code)
			}
			if peak := s.peakMemory(); peak > mostMiB {
				t.Errorf("the server came to hold %d MiB", peak)
			}
			rows, err := rig.Rows(s.ctx, s.conn, "SELECT note FROM notes ORDER BY id")
			s.must(err)
			s.same("the same session afterwards", rows, "x")
		})
	}
}
