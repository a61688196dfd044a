//go:build linux

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chronos-sql/chronos/bench/internal/calls"
)

func sequence(name string, rows int) string {
	return fmt.Sprintf(`CREATE STREAM %s (k BIGINT, v BIGINT, ts TIMESTAMP, WATERMARK FOR ts AS ts)
		WITH (CONNECTOR='datagen', ROWS=%d, RATE=100000, 'fields.k'='sequence');`, name, rows)
}

// BenchmarkTenMillionGroups keeps ten million groups open at once, in far less memory than they take.
func BenchmarkTenMillionGroups(b *testing.B) {
	for _, c := range []struct{ name, window, emit string }{
		{"final", "WINDOW TUMBLING (SIZE 1 DAY)", "FINAL"},
		{"changes", "", "CHANGES"},
		{"sessions", "WINDOW SESSION (1 DAY)", "FINAL"},
	} {
		b.Run(c.name, func(b *testing.B) {
			script := sequence("g", events) + fmt.Sprintf(`CREATE TABLE result AS SELECT k, count(*) AS n, sum(v) AS total FROM g %s GROUP BY k EMIT %s;
				FLUSH; SELECT count(*), sum(n) FROM result;`, c.window, c.emit)
			run(b, script, "--memory-limit", "256MiB").expect(b, fmt.Sprint(events, ",", events)).report(b, events)
		})
	}
}

// BenchmarkCheckpointCost keeps both cores busy for over a minute on 1.3 million groups, all of
// which keep changing, so that each checkpoint saves about all of them. It compares a persistent
// query with the same push query, which takes no checkpoints.
func BenchmarkCheckpointCost(b *testing.B) {
	const copies = 60
	dir := must(os.MkdirTemp(scratch, "copies"))
	for i := range copies * partitions {
		must(0, os.Link(filepath.Join(callFiles(), fmt.Sprint(i%partitions, ".jsonl")), filepath.Join(dir, fmt.Sprint(i, ".jsonl"))))
	}
	const query = "SELECT account, " + calls.Totals + " FROM calls WINDOW TUMBLING (SIZE 1 DAY) GROUP BY account HAVING count(*) < 0 EMIT FINAL;"
	persistent := calls.InFiles(dir) + intoNothing + " AS " + query

	// A finished query has no state, so its size is taken from another run, once nearly every group has had a row.
	s := serve(b, must(os.MkdirTemp(scratch, "data")), "--file-root", dir)
	s.do(persistent)
	s.awaitRows(copies * events / 2)
	b.ReportMetric(float64(s.stateBytes())/1e6, "state-MB")
	s.Kill()

	without := run(b, calls.InFiles(dir)+query)
	with := run(b, persistent+"FLUSH; SELECT checkpoints FROM chronos.queries;")
	// The last epoch saves no state.
	checkpoints := must(strconv.ParseFloat(strings.Fields(with.Stdout)[1], 64)) - 1
	if checkpoints < 1 {
		b.Fatalf("the query ended after %v, before its first checkpoint", with.Wall)
	}
	with.report(b, copies*events)
	b.ReportMetric(100*(1-without.Wall.Seconds()/with.Wall.Seconds()), "%-throughput-lost")
	b.ReportMetric(100*(with.CPU.Seconds()/without.CPU.Seconds()-1), "%-more-cpu")
	b.ReportMetric(checkpoints, "checkpoints")
}

func (s *server) stateBytes() int64 {
	return s.number("SELECT state_bytes FROM chronos.queries WHERE name = 'result'")
}

func (s *server) rowsIn() int64 {
	return s.number("SELECT rows_in FROM chronos.queries WHERE name = 'result'")
}

func (s *server) awaitRows(rows int64) {
	for deadline := time.Now().Add(10 * time.Minute); s.rowsIn() < rows; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.b.Fatalf("the query has read %d rows of %d", s.rowsIn(), rows)
		}
	}
}

// BenchmarkGigabyteOfState times how soon a query with over 1 GB of state on disk is processing
// again: after a kill just after a commit, after a kill under load, and after a restore.
func BenchmarkGigabyteOfState(b *testing.B) {
	const groups, more = 5_000_000, 2_000_000
	dir := must(os.MkdirTemp(scratch, "state"))
	defer os.RemoveAll(dir)
	data := filepath.Join(dir, "data")
	// Each group holds over 200 bytes that do not compress.
	var products strings.Builder
	for i := range 11 {
		fmt.Fprintf(&products, ", max(v * %d) AS p%d", 1_000_000_007+i*77_777_777, i)
	}
	s := serve(b, data)
	s.do(fmt.Sprintf(`CREATE STREAM g (k BIGINT, v BIGINT) WITH (CONNECTOR='datagen', ROWS=%d, 'fields.k'='sequence', 'fields.v'='1..2000000000');
		CREATE STREAM s (k BIGINT, v BIGINT);
		CREATE TABLE result AS SELECT k, count(*) AS n %s FROM s GROUP BY k HAVING count(*) > 1;
		INSERT INTO s SELECT k, v FROM g;
		FLUSH`, groups, &products))

	var updated int64
	// update shows that three more groups have kept their state, since only a second row passes the HAVING.
	update := func() {
		s.do(fmt.Sprintf("INSERT INTO s VALUES (%d, 1), (%d, 1), (%d, 1); FLUSH", updated, groups/2+updated, groups-1-updated))
		if updated += 3; s.number("SELECT count(*) FROM result") != updated {
			b.Fatal("a group has lost its state, or has had a row twice")
		}
	}
	restart := func(data string, then func()) float64 {
		s.Kill()
		start := time.Now()
		s = serve(b, data)
		then()
		return time.Since(start).Seconds()
	}
	b.ReportMetric(restart(data, update), "restart-s")
	// Memory now holds three groups, so this is the size on disk.
	size := s.stateBytes()
	if size < 1e9 {
		b.Fatalf("the state is only %d bytes", size)
	}
	b.ReportMetric(float64(size)/1e9, "state-GB")

	place, start := "file://"+filepath.Join(dir, "backups"), time.Now()
	s.do("BACKUP TO '" + place + "'")
	b.ReportMetric(time.Since(start).Seconds(), "backup-s")
	s.Kill()
	data = filepath.Join(dir, "restored")
	b.ReportMetric(command(b, "", "restore", place, "--data-dir", data).Wall.Seconds()+restart(data, update), "restore-and-restart-s")

	total := groups + more + updated
	s.do(fmt.Sprintf("INSERT INTO s SELECT k + %d AS k, v FROM g WHERE k < %d", groups, more))
	s.awaitRows(total - more/2)
	// More rows than the queues hold have been read only if the aggregate is taking them.
	b.ReportMetric(restart(data, func() { s.awaitRows(min(s.rowsIn()+100_000, total)) }), "restart-under-load-s")
	if update(); s.rowsIn() != total+3 {
		b.Fatalf("the query has read %d rows of %d", s.rowsIn(), total+3)
	}
	b.ReportMetric(0, "ns/op")
}
