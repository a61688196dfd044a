//go:build integration

package sql

import (
	"errors"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// shapes lists, for each type, expressions of that type. Nothing is put in
// parentheses, so what a nested shape means is up to precedence.
var shapes = map[string][]string{
	"NUM": {"NUM + NUM", "NUM - NUM", "NUM * NUM", "NUM / NUM", "NUM % NUM", "NUM ^ NUM", "- NUM", "( NUM )",
		"NUM ::int", "length( STR )", "case when BOOL then NUM else NUM end"},
	"STR": {"STR || STR", "STR || NUM", "NUM || STR", "STR || BOOL", "NUM ::varchar", "( STR )"},
	"BOOL": {"BOOL and BOOL", "BOOL or BOOL", "not BOOL", "( BOOL )", "NUM < NUM", "BOOL = BOOL", "BOOL <> BOOL", "STR >= STR",
		"NUM is null", "BOOL is not null", "BOOL is true", "BOOL is not false", "BOOL is unknown",
		"BOOL is distinct from BOOL", "NUM is not distinct from NUM", "NUM between NUM and NUM",
		"BOOL not between BOOL and BOOL", "NUM in ( NUM , NUM )", "BOOL not in ( BOOL )",
		"STR like STR", "STR not ilike STR escape STR"},
}

var leaves = map[string][]string{"NUM": {"m", "n"}, "STR": {"s", "t"}, "BOOL": {"p", "q"}}

func generate(random *rand.Rand, kind string, depth int) string {
	if depth == 0 || random.IntN(4) == 0 {
		return leaves[kind][random.IntN(2)]
	}
	words := strings.Fields(shapes[kind][random.IntN(len(shapes[kind]))])
	for i, word := range words {
		if shapes[word] != nil {
			words[i] = generate(random, word, depth-1)
		}
	}
	return strings.Join(words, " ")
}

// TestPrecedenceMatchesPostgres has PostgreSQL plan each expression as written and
// as we parenthesize it. It must give both the same plan or the same error.
// We may ask for parentheses where it does not, but never read an expression differently.
func TestPrecedenceMatchesPostgres(t *testing.T) {
	url := os.Getenv("CHRONOS_TEST_POSTGRES")
	if url == "" {
		t.Fatal("set CHRONOS_TEST_POSTGRES to the URL of a PostgreSQL server")
	}
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	if _, err := conn.Exec(t.Context(), "create temp table v (m numeric, n numeric, s text, t text, p bool, q bool)"); err != nil {
		t.Fatal(err)
	}
	reading := func(expression string) (text string, valid bool) {
		err := conn.QueryRow(t.Context(), "explain (verbose, costs off, format yaml) select "+expression+" from v",
			pgx.QueryExecModeSimpleProtocol).Scan(&text)
		if refused, ok := errors.AsType[*pgconn.PgError](err); ok {
			return refused.Code, false
		} else if err != nil {
			t.Fatal(err)
		}
		return text, true
	}

	const trials = 5000
	random, compared := rand.New(rand.NewPCG(1, 2)), 0
	for range trials {
		expression := generate(random, "BOOL", 1+random.IntN(3))
		want, valid := reading(expression)
		s, err := parse("select " + expression)
		if err != nil {
			if valid && !strings.Contains(sqlerr.From(err).Hint, "needs parentheses") {
				t.Errorf("%s: PostgreSQL accepts it, but: %v", expression, err)
			}
			continue
		}
		ours := render(s.(*ast.Select).Items[0].Expr)
		if got, _ := reading(ours); got != want {
			t.Errorf("%s\nread as %s\n got %s\nwant %s", expression, ours, got, want)
		}
		if valid {
			compared++
		}
	}
	if compared < trials*4/5 {
		t.Errorf("only %d of %d expressions were valid", compared, trials)
	}
}
