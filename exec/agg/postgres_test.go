//go:build integration

package agg

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/chronos-sql/chronos/sql/types"
)

// inPostgres returns the call on a column x as PostgreSQL writes it, or "" if it is not compared.
func (u usage) inPostgres() string {
	x := "x"
	if u.distinct {
		x = "DISTINCT x"
	}
	switch {
	case u.name == "stddev_sample":
		return ""
	case strings.HasPrefix(u.name, "var_") || strings.HasPrefix(u.name, "stddev_"):
		// Its NUMERIC results may have fewer digits than a double.
		return fmt.Sprintf("%s(%s::float8)", u.name, x)
	case u.distinct || !strings.HasPrefix(u.name, "percentile_"):
		return ""
	case u.descending:
		x += " DESC"
	}
	return fmt.Sprintf("%s(%v) WITHIN GROUP (ORDER BY %s)", u.name, u.fraction, x)
}

func TestPercentilesAndVarianceMatchPostgres(t *testing.T) {
	url := os.Getenv("CHRONOS_TEST_POSTGRES")
	if url == "" {
		t.Fatal("set CHRONOS_TEST_POSTGRES to the URL that tools/postgres start prints")
	}
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	r := rand.New(rand.NewPCG(9, 10))
	for _, c := range []struct {
		arg  types.Type
		name string
	}{{bigint, "int8"}, {double, "float8"}, {types.DecimalOf(12, 2), "numeric(12,2)"}, {interval, "interval"}, {varchar, `text COLLATE "C"`}} {
		for round := range 60 {
			records, texts := make([]record, 1+r.IntN(1+round*round/8)), []string{}
			for i := range records {
				if records[i].value = randomValue(r, c.arg, 1000); !records[i].value.Null {
					texts = append(texts, records[i].value.String())
				}
			}
			for _, u := range usagesOf(c.arg) {
				if u.inPostgres() == "" {
					continue
				}
				var text *string
				query := fmt.Sprintf("SELECT (%s)::text FROM (SELECT unnest($1::text[])::%s AS x) AS v", u.inPostgres(), c.name)
				if err := conn.QueryRow(t.Context(), query, texts).Scan(&text); err != nil {
					t.Fatal(query, err)
				}
				got := aggregate(t, u, records...)
				want := types.NullOf(got.Type)
				if text != nil {
					if want, err = types.Parse(got.Type, *text); err != nil {
						t.Fatal(err)
					}
				}
				tolerance := u.tolerance()
				if strings.HasPrefix(u.name, "percentile_") {
					tolerance = 0
				}
				if !agrees(got, want, tolerance) {
					t.Fatalf("%v = %v, but PostgreSQL gives %v, of %v", u, got, want, texts)
				}
			}
		}
	}
}
