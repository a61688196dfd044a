package engine_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/chronos-sql/chronos/connectors/file"
	"github.com/chronos-sql/chronos/internal/engine"
)

func TestTopicsGainColumns(t *testing.T) {
	c := newFormatCase(t)
	c.run(`CREATE STREAM lines (a INT) WITH (KAFKA_TOPIC='t', VALUE_FORMAT='DELIMITED')`)
	c.run(`CREATE STREAM copied WITH (VALUE_FORMAT='AVRO') AS SELECT * FROM lines`)
	c.send("t", null, "1")
	c.run(`FLUSH`)
	c.run(`ALTER STREAM lines ADD COLUMN b VARCHAR`)
	c.send("t", null, "2,x")
	c.run(`FLUSH`)
	c.run(`CREATE OR REPLACE STREAM copied WITH (VALUE_FORMAT='AVRO') AS SELECT b, a FROM lines`)
	c.send("t", null, "3,y")
	c.run(`FLUSH`)
	c.expect(`SELECT * FROM lines`, "1|NULL", "2|x", "3|y")
	c.expect(`SELECT * FROM copied`, "NULL|1", "NULL|2", "y|3")
}

func TestRebuildOverATopicThatWasMadeAgain(t *testing.T) {
	c := newKafkaCase(t, 2)
	const numbering = " AS SELECT k, count(*) OVER (PARTITION BY k ORDER BY ts) AS n"
	c.run("CREATE STREAM numbered WITH (CONNECTOR='native')" + numbering + " FROM events")
	c.produce(0, "old@1", "old@2")
	c.run("ALTER STREAM events ADVANCE WATERMARK TO '1970-01-01 00:00:03'")
	c.run("FLUSH")
	c.run("PAUSE numbered")
	_, err := kadm.NewClient(c.client.Client).DeleteTopic(c.ctx, kafkaTopic)
	c.must(err)
	c.client.PurgeTopicsFromClient(kafkaTopic)
	c.must(c.client.CreateTopic(c.ctx, kafkaTopic, 2, nil))
	c.produce(0, "new@11", "new@12", "new@13")

	const wider = numbering + ", max(ts) OVER (PARTITION BY k ORDER BY ts) AS last FROM events"
	c.expectRefusal("CREATE OR REPLACE STREAM numbered WITH (CONNECTOR='native')"+wider, "deleted and made again")
	c.run("CREATE OR REPLACE STREAM numbered WITH (CONNECTOR='native', MISSING_HISTORY='ignore')" + wider)
	c.run("RESUME numbered")
	c.run("FLUSH")
	c.run("ALTER STREAM events ADVANCE WATERMARK TO '1970-01-01 00:00:20'")
	c.run("FLUSH")
	c.expect("SELECT k, n FROM numbered", "new|1", "new|2", "new|3", "old|1", "old|2")
}

// A small memory limit has the old version commit often, so that it stops with its file partly read.
func TestRebuildTakesOverPartWayThroughAFile(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	c, folder := &kafkaCase{T: t, ctx: ctx}, t.TempDir()
	const rows = 20_000
	var lines []byte
	for i := range rows {
		lines = fmt.Appendf(lines, "{\"id\":%d,\"ts\":%d}\n", i, i)
	}
	c.must(os.WriteFile(filepath.Join(folder, "in.jsonl"), lines, 0o600))
	e, err := engine.Open(engine.Config{DataDir: "data", FS: vfs.NewMem(), Files: file.AnywhereFrom(folder), MemoryLimit: 256 << 10, BatchRows: 100, Log: slog.New(slog.DiscardHandler)})
	c.must(err)
	c.session = e.NewSession(engine.SessionOptions{})
	defer func() {
		c.session.Close()
		c.must(e.Close())
	}()
	c.run("CREATE STREAM s (id INT, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '0' SECOND) WITH (CONNECTOR='file', PATH='in.jsonl', ON_ERROR='fail')")
	const numbering = "CREATE OR REPLACE STREAM numbered AS SELECT id, count(*) OVER (ORDER BY ts) AS n, "
	c.run(numbering + "1 / (id - 19000) AS x FROM s")
	c.expectRefusal("FLUSH", "division by zero")
	c.run(numbering + "max(id) OVER (ORDER BY ts) AS x FROM s")
	c.run("FLUSH")
	c.expect("SELECT count(*), count(DISTINCT id), bool_and(n = id + 1), bool_or(x <> id) FROM numbered", "20000|20000|t|t")
}

func TestTopicsLoseColumns(t *testing.T) {
	c := newFormatCase(t)
	c.run(`CREATE STREAM s (k VARCHAR, v INT) WITH (CONNECTOR='native')`)
	c.run(`INSERT INTO s VALUES ('a', 1)`)
	for _, columns := range []string{"count(*) AS n, max(v) AS top", "count(*) AS seen, max(v) AS top", "count(*) AS seen", "avg(v) AS seen"} {
		c.run(`CREATE OR REPLACE TABLE t WITH (KAFKA_TOPIC='out', VALUE_FORMAT='JSON', PARTITIONS=1) AS SELECT k, ` + columns + ` FROM s GROUP BY k`)
		c.run(`FLUSH`)
	}
	c.expectRecords("out", "a", `{"n":1,"top":1}`, "a", `{"top":1,"seen":1}`, "a", `{"seen":1}`, "a", `{"seen":1.0}`)

	const copied = `CREATE OR REPLACE STREAM copied WITH (KAFKA_TOPIC='copied', VALUE_FORMAT='AVRO', PARTITIONS=1) AS SELECT `
	c.run(copied + `k, v FROM s`)
	c.run(`FLUSH`)
	c.run(copied + `v, -v AS negated FROM s`)
	c.run(`INSERT INTO s VALUES ('b', 2)`)
	c.run(`FLUSH`)
	c.expect(`SELECT * FROM copied`, "1|NULL", "2|-2")
	c.run(`CREATE STREAM same (v INT) WITH (KAFKA_TOPIC='copied', VALUE_FORMAT='AVRO')`)
	c.run(`CREATE STREAM reader WITH (CONNECTOR='native') AS SELECT v FROM same`)
	c.refuses(copied+`-v AS negated FROM s`, "depend on it: reader")
}

func TestRetentionFailsAPendingRebuild(t *testing.T) {
	c := newKafkaCase(t, 2)
	const table = "CREATE OR REPLACE TABLE t WITH (CONNECTOR='native'%s) AS SELECT k, count(*) AS n%s FROM events GROUP BY k"
	c.run(fmt.Sprintf(table, "", ""))
	c.produce(0, "a@1", "a@2", "a@3")
	c.run("FLUSH")
	c.run("PAUSE t")
	c.run(fmt.Sprintf(table, "", ", count(ts) AS timed"))
	var kept kadm.Offsets
	kept.AddOffset(kafkaTopic, 0, 2, -1)
	_, err := kadm.NewClient(c.client.Client).DeleteRecords(c.ctx, kept)
	c.must(err)
	c.run("RESUME t")
	c.expectRefusal("FLUSH", "the old version goes on")
	c.expect("SELECT * FROM t", "a|3")
	c.expectRefusal(fmt.Sprintf(table, "", ", count(ts) AS timed"), "offsets 0 to 1")
	c.run(fmt.Sprintf(table, ", MISSING_HISTORY='ignore'", ", count(ts) AS timed"))
	c.run("FLUSH")
	c.expect("SELECT * FROM t", "a|1|1")
}
