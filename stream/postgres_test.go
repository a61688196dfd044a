//go:build integration

package stream_test

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/chronos-sql/chronos/stream"
)

func TestToPostgres(t *testing.T) {
	url, table := os.Getenv("CHRONOS_TEST_POSTGRES"), "stream_"+strings.ToLower(rand.Text())
	if url == "" {
		t.Fatal("CHRONOS_TEST_POSTGRES is not set")
	}
	client, err := pgx.Connect(t.Context(), url)
	check(t, err)
	defer client.Close(t.Context())
	p := stream.NewPipeline("export")
	stream.FromSlice(p, []Sale{{"a", 1, second(0)}, {"b", 2, second(1)}}).ToPostgres(url, table)
	check(t, p.Run(t.Context()))

	var sales string
	check(t, client.QueryRow(t.Context(), "SELECT string_agg(shop || cents, ' ' ORDER BY at) FROM "+table).Scan(&sales))
	_, err = client.Exec(t.Context(), "DROP TABLE "+table)
	check(t, err)
	equal(t, []string{sales}, "a1 b2")
}
