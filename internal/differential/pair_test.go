//go:build integration

package differential

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seedCount = flag.Uint64("seeds", 8, "how many seeds to run")
)

const (
	rowsEach     = 24
	mostFailures = 5
	null         = "<null>"
)

// pair is the two systems, holding the same rows in the streams s and u and the table t.
type pair struct {
	t        *testing.T
	chronos  *engine.Session
	postgres *pgconn.PgConn
	failures int
}

func eachSeed(t *testing.T, test func(*pair, *generator)) {
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
			p := connect(t, g)
			p.load(g)
			test(p, g)
		})
	}
}

func connect(t *testing.T, g *generator) *pair {
	url := os.Getenv("CHRONOS_TEST_POSTGRES")
	if url == "" {
		t.Fatal("set CHRONOS_TEST_POSTGRES to the URL that tools/postgres start prints")
	}
	postgres, err := pgconn.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { postgres.Close(context.Background()) })
	if _, err := postgres.Exec(t.Context(), "SET timezone = 'UTC'; SET jit = off").ReadAll(); err != nil {
		t.Fatal(err)
	}
	e, err := engine.Open(engine.Config{
		DataDir: "/data", FS: vfs.NewMem(), MemoryLimit: 1 << 30, Parallelism: 1 + g.IntN(3), BatchRows: pick(g, 0, 5),
	})
	if err != nil {
		t.Fatal(err)
	}
	session := e.NewSession(engine.SessionOptions{})
	t.Cleanup(func() {
		session.Close()
		if err := e.Close(); err != nil {
			t.Error(err)
		}
	})
	return &pair{t: t, chronos: session, postgres: postgres}
}

// columnsOf lists two columns of each kind, as every stored relation has.
func columnsOf(alias string) (columns []column) {
	for _, k := range kinds {
		columns = append(columns, column{fmt.Sprintf("%s.%c1", alias, k), k}, column{fmt.Sprintf("%s.%c2", alias, k), k})
	}
	return columns
}

func (p *pair) load(g *generator) {
	var definitions string
	for _, c := range columnsOf("") {
		definitions += c.name[1:] + " " + typeNames[c.kind] + ", "
	}
	const watermark = "«, WATERMARK FOR arrived AS arrived - INTERVAL '1' SECOND¦»"
	for _, name := range []string{"s", "u", "t"} {
		create := "CREATE «STREAM¦TEMP TABLE» " + name + " (id INTEGER, " + definitions + "arrived TIMESTAMP" + watermark + ")" + failOnError
		if name == "t" {
			create = "CREATE «¦TEMP» TABLE t (id INTEGER PRIMARY KEY, " + definitions + "arrived TIMESTAMP)" + failOnError
		}
		var rows []string
		for id, second := range g.Perm(rowsEach) {
			row := fmt.Sprint("(", id)
			for _, c := range columnsOf("") {
				row += ", " + g.literal(c.kind)
			}
			rows = append(rows, fmt.Sprintf("%s, '2026-01-01 00:00:%02d')", row, second))
		}
		p.mustRun(create)
		p.mustRun("INSERT INTO " + name + " VALUES " + strings.Join(rows, ", "))
	}
	p.mustRun("UPDATE t SET k1 = 2, s1 = NULL WHERE id = 3")
	p.mustRun("DELETE FROM t WHERE id = 5")
	p.mustRun("«FLUSH¦ANALYZE s, u, t»")
}

func (p *pair) mustRun(text string) {
	_, _, ours := p.askChronos(text)
	_, theirs := p.askPostgres(text)
	if err := errors.Join(ours, theirs); err != nil {
		p.t.Fatalf("%.200s: %v", text, err)
	}
}

func (p *pair) askChronos(text string) (rows [][]string, columns []types.Column, err error) {
	ctx, cancel := context.WithTimeout(p.t.Context(), time.Minute)
	defer cancel()
	source, _, err := sql.Next(forChronos(text), 0)
	if err != nil {
		return nil, nil, err
	}
	statement, err := p.chronos.Parse(source)
	if err != nil {
		return nil, nil, err
	}
	result, err := p.chronos.Execute(ctx, statement, nil)
	if err != nil {
		return nil, nil, err
	}
	defer result.Close()
	for result.Columns != nil {
		b, err := result.Next(ctx)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, nil, err
		}
		for _, at := range b.Sel {
			row := slices.Repeat([]string{null}, len(result.Columns))
			for i := range row {
				if v := b.Cols[i].Get(at); !v.Null {
					row[i] = strings.Clone(v.String())
				}
			}
			rows = append(rows, row)
		}
	}
	return rows, result.Columns, nil
}

func (p *pair) askPostgres(text string) (rows [][]string, err error) {
	result := p.postgres.ExecParams(p.t.Context(), forPostgres(text), nil, nil, nil, nil)
	for result.NextRow() {
		row := slices.Repeat([]string{null}, len(result.Values()))
		for i, value := range result.Values() {
			if value != nil {
				row[i] = string(value)
			}
		}
		rows = append(rows, row)
	}
	_, err = result.Close()
	return rows, err
}

type query struct {
	text string
	// ordered is true if the order of the rows is part of the answer.
	ordered bool
}

// compare runs a query on both, and reports whether both failed for its data.
func (p *pair) compare(q query) (failed bool) {
	ours, columns, ourErr := p.askChronos(q.text)
	theirs, theirErr := p.askPostgres(q.text)
	if ourErr == nil && theirErr == nil {
		if difference := differ(ours, theirs, columns, q.ordered); difference != "" {
			p.report(q, difference)
		}
		return false
	}
	// Any other class than a data exception means that the generator wrote nonsense.
	refusal, _ := errors.AsType[*pgconn.PgError](theirErr)
	failed = ourErr != nil && refusal != nil && strings.HasPrefix(refusal.Code, "22") && sameError(string(sqlerr.From(ourErr).Code), refusal.Code)
	if !failed {
		p.report(q, fmt.Sprintf("got error %v, want %v", ourErr, theirErr))
	}
	return failed
}

func (p *pair) report(q query, difference string) {
	p.t.Errorf("%s\n%s", forChronos(q.text), difference)
	if p.failures++; p.failures == mostFailures {
		p.t.FailNow()
	}
}

// differ describes the first difference between two results, if there is one.
func differ(ours, theirs [][]string, columns []types.Column, ordered bool) string {
	if len(ours) != len(theirs) {
		return fmt.Sprintf("got %d rows, want %d", len(ours), len(theirs))
	}
	for _, rows := range [][][]string{ours, theirs} {
		for _, row := range rows {
			for i, c := range columns {
				if c.Type.Kind == types.Decimal {
					row[i] = withoutScale(row[i])
				} else if c.Type.Kind == types.Double && row[i] == "-0" {
					row[i] = "0" // they are equal, so either may stand for a group
				}
			}
		}
		if !ordered {
			slices.SortFunc(rows, slices.Compare)
		}
	}
	for n, row := range ours {
		for i, c := range columns {
			if row[i] != theirs[n][i] && (c.Type.Kind != types.Double || !sameDouble(row[i], theirs[n][i])) {
				return fmt.Sprintf("row %d: got %q, want %q", n, row, theirs[n])
			}
		}
	}
	return ""
}
