package simulation

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	inputName  = "events"
	fileSuffix = ".jsonl"
)

// startKafka starts a fake broker with some topics, and returns the function that stops it.
func (r *run) startKafka(topics ...string) (stop func()) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(int32(r.partitions), topics...))
	r.must(err)
	r.brokers = cluster.ListenAddrs()
	r.producer, err = kgo.NewClient(kgo.SeedBrokers(r.brokers...), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))
	r.must(err)
	return func() {
		r.producer.Close()
		cluster.Close()
	}
}

func (r *run) inputSQL() string {
	columns := "ts TIMESTAMP"
	for _, c := range inputColumns {
		columns += ", " + c.name + " " + c.sqlType
	}
	with := fmt.Sprintf("CONNECTOR='%s'", r.source)
	switch r.source {
	case files:
		with += ", PATH='in/*" + fileSuffix + "'"
	case kafka:
		with += fmt.Sprintf(", KAFKA_TOPIC='%s', VALUE_FORMAT='JSON', IDLE_TIMEOUT='%d seconds'", inputName, idleTimeout/second)
	}
	if r.declaresWatermark {
		columns += ", WATERMARK FOR ts AS ts - " + intervalSQL(r.delay)
	} else {
		with += ", TIMESTAMP='ts'"
	}
	return fmt.Sprintf("CREATE STREAM IF NOT EXISTS %s (%s) WITH (%s)", inputName, columns, with)
}

// encode returns a row as JSON, or what is not JSON if it is nil.
func (r *run) encode(values row) []byte {
	if values == nil {
		return []byte(`{"k": "cut sh`)
	}
	fields := map[string]any{}
	for name, v := range values {
		switch {
		case !v.valid:
		case v.isText:
			fields[name] = v.text
		case name == "b":
			fields[name] = v.number == 1
		default:
			fields[name] = json.Number(v.String())
		}
	}
	encoded, err := json.Marshal(fields)
	r.must(err)
	return encoded
}

func (r *run) writeFiles(records []record) {
	contents := make([][]byte, r.partitions)
	for _, each := range records {
		contents[each.partition] = append(append(contents[each.partition], r.encode(each.row)...), '\n')
	}
	r.must(os.Mkdir(filepath.Join(r.folder, "in"), 0o700))
	for p, content := range contents {
		r.must(os.WriteFile(filepath.Join(r.folder, "in", fmt.Sprint(p, fileSuffix)), content, 0o600))
	}
}

func (r *run) produce(records []record) {
	var list []*kgo.Record
	for _, each := range records {
		list = append(list, &kgo.Record{Topic: inputName, Partition: int32(each.partition), Value: r.encode(each.row)})
	}
	r.must(r.producer.ProduceSync(r.ctx, list...).FirstErr())
}

func insertSQL(records []record) string {
	var tuples []string
	for _, each := range records {
		values := []string{"NULL"}
		if t := each.row.time(); t != never {
			values[0] = timestampSQL(t)
		}
		for _, c := range inputColumns {
			if v := each.row[c.name]; v.valid && c.sqlType == "BOOLEAN" {
				values = append(values, fmt.Sprint(v.number == 1))
			} else {
				values = append(values, v.String())
			}
		}
		tuples = append(tuples, "("+strings.Join(values, ", ")+")")
	}
	return fmt.Sprintf("INSERT INTO %s VALUES %s", inputName, strings.Join(tuples, ", "))
}

// insert adds records to the native stream, unless they were stored before a crash.
func (r *run) insert(records []record) {
	before := r.reference.lengths[0]
	switch stored := int(r.query("SELECT count(*) AS n FROM " + inputName)[0]["n"].number); {
	case stored == before+len(records):
	case stored == before && !r.acknowledged:
		r.query(insertSQL(records))
		r.acknowledged = !r.disk.crashed()
	default:
		r.fail("the stream has %d rows, after %d and an INSERT of %d (acknowledged: %t)", stored, before, len(records), r.acknowledged)
	}
}
