package engine_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

func TestDelimitedIsInherited(t *testing.T) {
	c := newFormatCase(t)
	c.run(`CREATE STREAM s (a INT KEY, b VARCHAR KEY, d DECIMAL(4,2), name VARCHAR, day DATE)
		WITH (KAFKA_TOPIC='t', FORMAT='DELIMITED', VALUE_DELIMITER='TAB')`)
	c.run(`CREATE STREAM o AS SELECT * FROM s`)
	c.send("t", `"1",x`, "-.5\t\"a\tb\"\t2", null, "\t\t", "1,x", "1\t2", "2,y", null)
	c.expectRecords("o", "1,x", "\"-0.50\"\t\"a\tb\"\t2", null, "\t\t", "2,y", null)
	c.expectRejects("2 delimited fields, not 3")
}

func TestSingleValues(t *testing.T) {
	c := newFormatCase(t)
	c.run(`SET 'ksql.persistence.default.format.key' = 'json'`)
	c.run(`CREATE STREAM s (n INT) WITH (KAFKA_TOPIC='t', KEY_FORMAT='NONE', WRAP_SINGLE_VALUE=false)`)
	c.run(`CREATE STREAM wrapped AS SELECT n, n + 1 AS m FROM s PARTITION BY n`)
	c.run(`CREATE STREAM raw WITH (VALUE_FORMAT='KAFKA') AS SELECT nullif(n, 2) AS n FROM s`)
	c.run(`SET 'ksql.persistence.wrap.single.values' = 'false'`)
	c.run(`CREATE STREAM bare AS SELECT nullif(n, 2) AS n FROM s`)
	c.send("t", "ignored", "1", null, "2")
	c.expectRecords("wrapped", "1", `{"m":2}`, "2", `{"m":3}`)
	c.expectRecords("raw", null, "\x00\x00\x00\x01", null, null)
	c.expectRecords("bare", null, "1", null, null)
}

func TestNullKeysOfSeveralColumns(t *testing.T) {
	c := newFormatCase(t)
	c.run(`CREATE STREAM s (a INT KEY, b INT KEY, v INT) WITH (KAFKA_TOPIC='t', FORMAT='JSON')`)
	c.run(`CREATE STREAM passed AS SELECT * FROM s`)
	c.run(`CREATE STREAM made AS SELECT * FROM s PARTITION BY b, a`)
	c.send("t", null, `{"v":1}`)
	c.expectRecords("passed", null, `{"v":1}`)
	c.expectRecords("made", `{"b":null,"a":null}`, `{"v":1}`)
}

// windowed returns a key followed by times in milliseconds.
func windowed(key string, times ...uint64) string {
	data := []byte(key)
	for _, millis := range times {
		data = binary.BigEndian.AppendUint64(data, millis)
	}
	return string(data)
}

func TestWindowedStreams(t *testing.T) {
	c := newFormatCase(t)
	c.run(`CREATE STREAM l (k VARCHAR KEY, a INT) WITH (KAFKA_TOPIC='t', WINDOW_TYPE='Session')`)
	c.run(`CREATE STREAM r (k VARCHAR KEY, b INT) WITH (KAFKA_TOPIC='u', PARTITIONS=1, WINDOW_TYPE='Session')`)
	c.run(`CREATE STREAM kept AS SELECT * FROM l WHERE WINDOWEND > 5`)
	c.run(`CREATE STREAM rekeyed AS SELECT a, WINDOWSTART AS s FROM l PARTITION BY a`)
	c.run(`CREATE STREAM joined AS SELECT l.k, a, b FROM l JOIN r WITHIN 1 HOUR ON l.k = r.k`)
	c.run(`CREATE STREAM merged (k VARCHAR KEY, a INT) WITH (KAFKA_TOPIC='merged', PARTITIONS=1, WINDOW_TYPE='Session')`)
	c.run(`INSERT INTO merged SELECT * FROM kept`)
	c.send("t", windowed("x", 5, 2), `{"a":1}`, windowed("x", 7, 2), `{"a":2}`)
	c.send("u", windowed("x", 7, 2), `{"b":3}`, "short", `{}`)
	c.expectRecords("kept", windowed("x", 7, 2), `{"a":2}`)
	c.expectRecords("merged", windowed("x", 7, 2), `{"a":2}`)
	c.expectRecords("rekeyed", "\x00\x00\x00\x01", `{"s":2}`, "\x00\x00\x00\x02", `{"s":2}`)
	c.expectRecords("joined", windowed("x", 7, 2), `{"a":2,"b":3}`)
	c.expect(`SELECT * FROM kept`, "x|2|2|7")
	c.expectRejects("too short to end in a window")
}

func TestWindowedTableIsReadBack(t *testing.T) {
	c := newFormatCase(t)
	c.run(`CREATE STREAM s (k VARCHAR KEY, ts BIGINT) WITH (KAFKA_TOPIC='t', TIMESTAMP='ts')`)
	c.run(`CREATE TABLE counts AS SELECT k, count(*) AS n FROM s WINDOW TUMBLING (SIZE 1 SECOND) GROUP BY k`)
	c.run(`CREATE TABLE back (k VARCHAR PRIMARY KEY, n BIGINT) WITH (KAFKA_TOPIC='counts', WINDOW_TYPE='TUMBLING', WINDOW_SIZE='1 SECOND')`)
	c.send("t", "x", `{"ts":100}`, "x", `{"ts":200}`, "x", `{"ts":1100}`)
	c.run(`FLUSH`)
	c.expect(`SELECT * FROM back`, "x|1|1000|2000", "x|2|0|1000")
	c.run(`CREATE TABLE doubled AS SELECT k, n * 2 AS m FROM back WHERE WINDOWSTART > 0`)
	c.run(`CREATE TABLE paired AS SELECT b.k, n, m FROM back b JOIN doubled d ON b.k = d.k`)
	c.expectRecords("doubled", windowed("x", 1000), `{"m":2}`)
	c.expectRecords("paired", windowed("x", 1000), `{"n":1,"m":2}`)
	c.expect(`SELECT k, m, window_end FROM doubled WHERE k = 'x' AND WINDOWSTART = 1000`, "x|2|1970-01-01 00:00:02+00")
}

func TestDebeziumJSON(t *testing.T) {
	c := newFormatCase(t)
	c.run(`CREATE TABLE people (id INT PRIMARY KEY, name VARCHAR) WITH (KAFKA_TOPIC='t', 'format'='debezium-json')`)
	c.run(`CREATE TABLE copied AS SELECT * FROM people`)
	c.send("t",
		`{"id":1}`, `{"op":"r","before":null,"after":{"id":1,"name":"a"}}`,
		null, `{"schema":{},"payload":{"op":"c","after":{"id":2,"name":"b"}}}`,
		`{"id":1}`, `{"op":"u","before":{"id":1,"name":"a"},"after":{"id":1,"name":"c"}}`,
		null, `{"op":"u","before":{"id":2,"name":"b"},"after":{"id":3,"name":"b"}}`,
		null, `{"op":"t"}`,
		null, null,
		`{"id":4}`, `{"op":"c","after":{"id":4}}`,
		`{"schema":{},"payload":{"id":4}}`, null,
		null, `{"op":"d","before":{"id":1,"name":null}}`,
		null, `{"id":5}`,
		null, `{"op":"u","after":{"id":3,"name":"__debezium_unavailable_value"}}`,
		null, `{"op":"d"}`,
	)
	c.expectRecords("copied", "1", `{"name":"a"}`, "2", `{"name":"b"}`, "1", `{"name":"c"}`,
		"2", null, "3", `{"name":"b"}`, "4", `{"name":null}`, "4", null, "1", null)
	c.expectRejects("truncate", "not a Debezium change event", `left column "name" out`, "row to delete")
	c.expect(`SELECT * FROM people`, "3|b")
	c.expect(`SELECT count(*) FROM people`, "1")
	c.refuses(`INSERT INTO people VALUES (1, 'a')`, "cannot be written")
}

func TestEpochSecondsAsEventTimeAreSetAside(t *testing.T) {
	c := newFormatCase(t)
	const declare = `CREATE OR REPLACE STREAM s (n INT, ts TIMESTAMP, born TIMESTAMP) WITH (KAFKA_TOPIC='t', TIMESTAMP='ts'%s)`
	c.run(fmt.Sprintf(declare, ""))
	c.run(`CREATE STREAM copied WITH (CONNECTOR='native') AS SELECT n, ts, born FROM s`)
	c.send("t",
		null, `{"n":1,"ts":1767225600}`, null, `{"n":`, null, `{"n":2,"ts":1.7672256e9}`,
		null, `{"n":3,"ts":5000,"born":1767225600}`, null, `{"n":4,"ts":"1970-01-21T10:53:45.6Z"}`, null, `{"n":5,"ts":1767225600000}`,
	)
	c.expectRejects("1767225600 looks like seconds", "invalid JSON", "EPOCH_UNIT")
	c.expect(`SELECT n, unix_timestamp(born) FROM copied WHERE born IS NOT NULL`, "3|1767225600")
	c.expect(`SELECT n FROM copied`, "3", "4", "5")
	c.run(fmt.Sprintf(declare, ", EPOCH_UNIT='milliseconds'"))
	c.expect(`SELECT unix_timestamp(ts) FROM s WHERE n = 1`, "1767225600")
	c.run(fmt.Sprintf(declare, ", EPOCH_UNIT='seconds'"))
	c.expect(`SELECT n, unix_timestamp(ts) FROM s WHERE n < 3`, "1|1767225600000", "2|1767225600000")
}

func TestEpochUnitOfATopic(t *testing.T) {
	for _, test := range []struct{ with, written, read string }{
		{`EPOCH_UNIT='seconds'`, `{"n":1,"ts":1767225601}`, "00:00:01"},
		{`EPOCH_UNIT='microseconds', VALUE_FORMAT='DELIMITED'`, `1,1767225601250001`, "00:00:01.250001"},
		{`EPOCH_UNIT='nanoseconds', VALUE_FORMAT='JSON_SR'`, "\x00\x00\x00\x00\x01" + `{"n":1,"ts":1767225601250001000}`, "00:00:01.250001"},
	} {
		t.Run(test.with, func(t *testing.T) {
			c := newFormatCase(t)
			c.run(`CREATE STREAM s (n INT, ts TIMESTAMP) WITH (KAFKA_TOPIC='t', ` + test.with + `)`)
			c.run(`INSERT INTO s VALUES (1, '2026-01-01 00:00:01.250001')`)
			c.expectRecords("t", null, test.written)
			c.run(`INSERT INTO s VALUES (2, NULL)`)
			c.expect(`SELECT n, coalesce(ts::TIME::TEXT, 'none') FROM s`, "1|"+test.read, "2|none")
		})
	}
}

func TestEpochSecondsInATopicGetAWarning(t *testing.T) {
	c := newFormatCase(t)
	c.run(`CREATE STREAM typed (ts TIMESTAMP) WITH (KAFKA_TOPIC='t')`)
	c.run(`CREATE STREAM stamped (ts BIGINT) WITH (KAFKA_TOPIC='t', TIMESTAMP='ts')`)
	c.send("t", null, `{"ts":1767225600}`)
	var notice sqlerr.Error
	c.session.Close()
	c.session = c.engine.NewSession(engine.SessionOptions{Notify: func(n *sqlerr.Error) { notice = *n }})
	for query, want := range map[string]string{`SELECT ts FROM typed`: `value of "ts"`, `SELECT ts, ROWTIME FROM stamped`: "event time"} {
		if c.run(query); !strings.Contains(notice.Message, want) || !strings.Contains(notice.Hint, "EPOCH_UNIT='seconds'") {
			t.Errorf("%s: got %q, %q", query, notice.Message, notice.Hint)
		}
	}
}
