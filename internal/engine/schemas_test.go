package engine_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
)

func avroRecord(fields string) sr.Schema {
	return sr.Schema{Schema: `{"type":"record","name":"R","fields":[` + fields + `]}`}
}

func TestEveryFormatRoundTrips(t *testing.T) {
	for _, format := range []string{"AVRO", "PROTOBUF", "PROTOBUF_NOSR", "JSON_SR", "JSON"} {
		t.Run(format, func(t *testing.T) {
			c := newFormatCase(t)
			c.run(fmt.Sprintf(`CREATE STREAM s (k INT KEY, d DECIMAL(4,2), p STRUCT<tags ARRAY<VARCHAR>>, day DATE) WITH (KAFKA_TOPIC='t', FORMAT='%s')`, format))
			c.run(`CREATE STREAM o AS SELECT * FROM s PARTITION BY k, day`)
			c.run(`INSERT INTO s VALUES (1, 2.5, STRUCT(tags := ARRAY['x']), '2026-01-02')`)
			c.run(`FLUSH`)
			c.expect(`SELECT k, d, p->tags[1], day FROM o`, "1|2.50|x|2026-01-02")
		})
	}
}

func TestColumnsAreInferredAndSchemasEvolve(t *testing.T) {
	c := newFormatCase(t)
	key := c.register("t-key", sr.Schema{Schema: `"string"`})
	old := c.register("t-value", avroRecord(`{"name":"userId","type":"int"},{"name":"gone","type":"int"}`))
	c.register("place", sr.Schema{Schema: `{"type":"record","name":"Place","fields":[{"name":"Zip","type":"int"}]}`})
	latest := avroRecord(`{"name":"home","type":["null","Place"],"default":null},{"name":"userId","type":"long"}`)
	latest.References = []sr.SchemaReference{{Name: "Place", Subject: "place", Version: 1}}
	c.send("t", key+"\x02a", old+"\x02\x12", key+"\x02b", c.register("t-value", latest)+"\x02\x06\x04")

	c.run(`CREATE TABLE whole WITH (KAFKA_TOPIC='t', FORMAT='AVRO')`)
	c.expect(`SELECT rowkey, userid, home->zip FROM whole`, "a|1|NULL", "b|2|3")
	c.run(`CREATE STREAM by_id (k VARCHAR KEY) WITH (KAFKA_TOPIC='t', FORMAT='AVRO', VALUE_SCHEMA_ID=2)`)
	c.expect(`SELECT k, "userId", gone FROM by_id`, "a|1|9", "b|2|NULL")

	// The topic's own schemas are used, and none is added.
	c.run(`INSERT INTO whole (rowkey, userid) VALUES ('c', 5)`)
	c.expect(`SELECT userid FROM whole WHERE rowkey = 'c'`, "5")
	if _, added := c.registry.GetSchema("t-value", 3); added {
		t.Error("INSERT registered a schema")
	}
	c.refuses(`CREATE STREAM x WITH (KAFKA_TOPIC='t', VALUE_FORMAT='PROTOBUF')`, "is AVRO, but VALUE_FORMAT is 'PROTOBUF'")
	c.refuses(`CREATE STREAM x WITH (KAFKA_TOPIC='u', VALUE_FORMAT='AVRO')`, `subject "u-value"`)
	c.refuses(`CREATE STREAM x (userid INT KEY) WITH (KAFKA_TOPIC='t', VALUE_FORMAT='AVRO')`, "under another name")
}

func TestProtobufMessageIsChosenByName(t *testing.T) {
	c := newFormatCase(t)
	frame := c.register("t-value", sr.Schema{Type: sr.TypeProtobuf, Schema: `syntax = "proto3"; message A { string a = 1; } message B { int32 n = 1; }`})
	c.run(`CREATE STREAM s WITH (KAFKA_TOPIC='t', VALUE_FORMAT='PROTOBUF', VALUE_SCHEMA_FULL_NAME='B')`)
	c.run(`INSERT INTO s VALUES (7)`)
	c.expectRecords("t", null, frame+"\x02\x02\x08\x07")
	c.expect(`SELECT n FROM s`, "7")
}

func TestRegistryOutageLosesNothing(t *testing.T) {
	c := newFormatCase(t)
	first, second := c.register("a", avroRecord(`{"name":"n","type":"int"}`)), c.register("b", avroRecord(`{"name":"n","type":"long"}`))
	c.run(`CREATE STREAM s (n INT) WITH (KAFKA_TOPIC='t', VALUE_FORMAT='AVRO')`)
	c.run(`CREATE STREAM o WITH (CONNECTOR='native') AS SELECT n FROM s`)
	c.send("t", null, first+"\x02")
	c.run(`FLUSH`)

	c.registry.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	c.send("t", null, first+"\x04", null, second+"\x06", null, "\x00\x00\x00\x01\x00\x02", null, `{"n":1}`, null, first+"\x08")
	c.run(`CREATE STREAM written AS SELECT n FROM s`)
	c.await(`SELECT state, rows_in, rows_rejected FROM chronos.queries WHERE name = 'o' AND error LIKE '%Schema Registry%503%'`, "running|2|0")

	c.registry.ClearInterceptors()
	c.run(`FLUSH`)
	c.expect(`SELECT n FROM o`, "1", "2", "3", "4")
	c.expect(`SELECT n FROM written`, "1", "2", "3", "4")
	c.expect(`SELECT position, substring(detail, 1, 40) FROM chronos.rejects WHERE query = 'o'`,
		"3|the Schema Registry has no schema of id ", "4|it does not start with a zero byte and a")
}

func TestIncompatibleSchemaFailsCreate(t *testing.T) {
	c := newFormatCase(t)
	c.run(`CREATE STREAM s (n INT) WITH (KAFKA_TOPIC='t', VALUE_FORMAT='AVRO')`)
	c.register("o-value", avroRecord(`{"name":"other","type":"string"}`))
	c.registry.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPost {
			http.Error(w, `{"error_code":409,"message":"Schema being registered is incompatible"}`, http.StatusConflict)
		}
		return r.Method == http.MethodPost
	})
	c.refuses(`CREATE STREAM o AS SELECT n FROM s`, `incompatible with the earlier schemas of subject "o-value"`)
	c.refuses(`CREATE STREAM o WITH (VALUE_SCHEMA_ID=1) AS SELECT n FROM s`, "schema 1")
	c.refuses(`CREATE STREAM o WITH (VALUE_SCHEMA_ID=9) AS SELECT n FROM s`, "no schema of id 9")
	c.expect(`SELECT name FROM chronos.queries`)
}

func TestDebeziumAvro(t *testing.T) {
	c := newFormatCase(t)
	key := c.register("t-key", avroRecord(`{"name":"id","type":"int"}`))
	event := c.register("t-value", avroRecord(strings.Join([]string{
		`{"name":"before","type":["null",{"type":"record","name":"Value","fields":[{"name":"id","type":"int"}`,
		`{"name":"at","type":{"type":"long","connect.name":"io.debezium.time.MicroTimestamp"}}`,
		`{"name":"zoned","type":{"type":"string","connect.name":"io.debezium.time.ZonedTimestamp"}}`,
		`{"name":"price","type":{"type":"record","name":"D","fields":[{"name":"scale","type":"int"},{"name":"value","type":"bytes"}]}}]}]}`,
		`{"name":"after","type":["null","Value"]},{"name":"op","type":"string"}`,
	}, ",")))
	const absent, rest = "\x00", "\x0a\x142026-01-02\x02\x02\x7b"
	row := func(zigzagID string) string { return "\x02" + zigzagID + rest }
	c.send("t",
		key+"\x02", event+absent+row("\x02")+"\x02r",
		key+"\x04", event+absent+row("\x04")+"\x02c",
		key+"\x06", event+absent+row("\x06")+"\x02c",
		null, event+row("\x04")+row("\x08")+"\x02u",
		null, event+row("\x02")+absent+"\x02d",
		key+"\x06", null,
	)
	c.run(`CREATE TABLE inferred WITH (KAFKA_TOPIC='t', VALUE_FORMAT='DEBEZIUM_AVRO')`)
	c.expect(`SELECT id, "at" FROM inferred`, "4|1970-01-01 00:00:00.000005+00")
	c.run(`CREATE TABLE declared (id BIGINT PRIMARY KEY, zoned TIMESTAMP, price DECIMAL(5,2)) WITH (KAFKA_TOPIC='t', VALUE_FORMAT='DEBEZIUM_AVRO')`)
	c.expect(`SELECT * FROM declared`, "4|2026-01-02 00:00:00+00|12.30")
}

func TestUnusableSchemaStopsTheQuery(t *testing.T) {
	dangling := avroRecord(`{"name":"n","type":"int"}`)
	dangling.References = []sr.SchemaReference{{Name: "Place", Subject: "place", Version: 1}}
	for want, schema := range map[string]sr.Schema{"invalid Avro schema": avroRecord(`{"name":"n","type":"int128"}`), `subject "place"`: dangling} {
		t.Run(want, func(t *testing.T) {
			c := newFormatCase(t)
			good := c.register("a", avroRecord(`{"name":"n","type":"int"}`))
			c.answer("/schemas/ids/9", schema)
			c.run(`CREATE STREAM s (n INT) WITH (KAFKA_TOPIC='t', VALUE_FORMAT='AVRO')`)
			c.run(`CREATE STREAM o WITH (CONNECTOR='native') AS SELECT n FROM s`)
			c.send("t", null, good+"\x02")
			c.run(`FLUSH`)
			c.send("t", null, "\x00\x00\x00\x00\x09\x04", null, good+"\x06")
			c.await(`SELECT state, rows_rejected FROM chronos.queries WHERE error LIKE '%offset 1 of%`+want+`%'`, "failed|0")

			c.registry.ClearInterceptors()
			c.answer("/schemas/ids/9", avroRecord(`{"name":"n","type":"long"}`))
			c.run(`RESUME o`)
			c.expectRejects()
			c.expect(`SELECT n FROM o`, "1", "2", "3")
		})
	}
}

func TestJSONIsReadWhateverItsSchemaSays(t *testing.T) {
	c := newFormatCase(t)
	c.answer("/schemas/ids/9", sr.Schema{Type: sr.TypeJSON, Schema: `{"properties":{"n":{"$ref":"https://example.com/n.json"}}}`})
	c.run(`CREATE STREAM s (n INT) WITH (KAFKA_TOPIC='t', VALUE_FORMAT='JSON_SR')`)
	c.send("t", null, "\x00\x00\x00\x00\x09"+`{"n":1}`)
	c.expect(`SELECT n FROM s`, "1")
}

func TestJSONSchemaValuesAmongBadRecords(t *testing.T) {
	c := newFormatCase(t)
	c.answer("/schemas/ids/8", sr.Schema{Type: sr.TypeJSON, Schema: `{}`})
	c.answer("/schemas/ids/9", sr.Schema{Type: sr.TypeJSON, Schema: `{"type":"object"}`})
	c.run(`CREATE STREAM s (n INT) WITH (KAFKA_TOPIC='t', VALUE_FORMAT='JSON_SR')`)
	c.run(`CREATE STREAM o WITH (CONNECTOR='native') AS SELECT n FROM s`)
	const first, second, unknown = "\x00\x00\x00\x00\x08", "\x00\x00\x00\x00\x09", "\x00\x00\x00\x01\x00"
	c.send("t", null, first+`{"n":1}`, null, `{"n":9}`, null, first+`{"n":2}`, null, second+`{"m":0, "n":3}`,
		null, second, null, unknown+`{"n":9}`, null, first+`{"n":true}`, null, second+`{"n":4}`)
	c.expectRejects("does not start with a zero byte", "not a JSON object", "no schema of id", "cannot read true")
	c.expect(`SELECT n FROM o`, "1", "2", "3", "4")
}
