//go:build integration

package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"
)

func TestThousandSubscribersGetEveryChangeWhileOneStalls(t *testing.T) {
	const subscribers, keys, rounds, mostMiB = 1000, 100, 50, 512
	const changes = keys * rounds
	s := newScene(t, "--memory-limit", fmt.Sprint(mostMiB, "MiB"))
	s.run("CREATE STREAM hits (k BIGINT); CREATE TABLE totals AS SELECT k, count(*) AS n FROM hits GROUP BY k")
	subscribe := func(padding int) *pgconn.MultiResultReader {
		return s.connect().PgConn().Exec(s.ctx, fmt.Sprintf("SELECT k, n, repeat('x', %d) FROM totals EMIT CHANGES LIMIT %d", padding, changes))
	}
	// Each round counts every key once more.
	readAll := func(results *pgconn.MultiResultReader) error {
		read := 0
		for results.NextResult() {
			for result := results.ResultReader(); result.NextRow(); read++ {
				if values := result.Values(); string(values[0]) != fmt.Sprint(read%keys) || string(values[1]) != fmt.Sprint(read/keys+1) {
					return fmt.Errorf("change %d gives key %s the count %s", read, values[0], values[1])
				}
			}
		}
		if err := results.Close(); err != nil || read == changes {
			return err
		}
		return fmt.Errorf("a subscriber got %d changes of %d", read, changes)
	}
	// The stalled one's rows come to far more than its socket and its queue hold.
	stalled := subscribe(20_000)
	var readers errgroup.Group
	for range subscribers - 1 {
		results := subscribe(0)
		readers.Go(func() error { return readAll(results) })
	}
	s.await("SELECT count(*) FROM chronos.watermarks WHERE source = 'totals'", fmt.Sprint(subscribers))

	for round := range rounds {
		s.run("INSERT INTO hits VALUES (" + strings.Join(numbers(0, keys), "), (") + ")")
		s.await("SELECT n FROM totals WHERE k = 0", fmt.Sprint(round+1))
	}
	s.must(readers.Wait())
	s.await("SELECT lag > 0 FROM chronos.watermarks WHERE source = 'totals'", "t")
	peak := s.peakMemory()
	if t.Logf("the server's peak was %d MiB", peak); peak > mostMiB {
		t.Fatal("that is over its limit")
	}
	s.must(readAll(stalled))
}
