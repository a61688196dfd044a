package kafka

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/chronos-sql/chronos/connectors/registry"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/window"
)

// FuzzRowDecoder checks that a record is either bad or gives valid rows, whatever its framing, window or change event.
func FuzzRowDecoder(f *testing.F) {
	const frame, bounds = "\x00\x00\x00\x00\x01", "\x00\x00\x00\x00\x00\x00\x00\x02\x00\x00\x00\x00\x00\x00\x00\x01"
	f.Add([]byte("1"+bounds), []byte("1.5"))
	f.Add([]byte(`{"k":1}`), []byte(`{"op":"u","before":{"k":1},"after":{"k":2,"v":"1.5"}}`))
	f.Add([]byte(frame), []byte(frame+"\x02\x02\x02\x02\x7b\x02\x04\x02\x02\x7b\x02u"))

	fake := srfake.New()
	f.Cleanup(fake.Close)
	fake.SeedSchema("t-value", 1, 1, sr.Schema{Schema: `{"type":"record","name":"E","fields":[
		{"name":"before","type":["null",{"type":"record","name":"V","fields":[{"name":"k","type":"int"},
			{"name":"v","type":{"type":"record","name":"D","fields":[{"name":"scale","type":"int"},{"name":"value","type":"bytes"}]}}]}]},
		{"name":"after","type":["null","V"]},{"name":"op","type":"string"}]}`})
	client, err := registry.New(registry.Options{URL: fake.URL()})
	check(f, err)
	woken := make(signal, 1)
	schemas := client.Watch(woken.send)
	for _, err = schemas.Schema(1); errors.As(err, new(*registry.Pending)); _, err = schemas.Schema(1) {
		<-woken
	}
	check(f, err)
	// Records of any other schema now wait.
	client.Close()

	var decoders []*rowDecoder
	for _, formats := range [][2]plan.Format{{plan.Delimited, plan.Delimited}, {plan.JSON, plan.DebeziumJSON}, {plan.Avro, plan.DebeziumAvro}} {
		r := &plan.Relation{
			Kind: plan.Table, Key: []int{0}, Columns: []plan.Column{column("k", types.Int), column("v", types.Double)},
			Connector: plan.Connector{Kafka: &plan.KafkaOptions{KeyFormat: formats[0], ValueFormat: formats[1]}},
		}
		wanted := []int{0, 1}
		if !formats[1].IsDebezium() {
			r.Columns = append(r.Columns, column("start", types.Timestamp), column("end", types.Timestamp))
			r.Window, r.Key, wanted = &window.Spec{Kind: window.Session}, []int{0, 2, 3}, []int{0, 1, 2, 3}
		}
		d, err := newRowDecoder(r, wanted, schemas)
		check(f, err)
		decoders = append(decoders, d)
	}
	f.Fuzz(func(t *testing.T, key, value []byte) {
		for _, d := range decoders {
			for _, r := range []record{{key: key, value: value}, {key: key}} {
				d.start("0", 1)
				pending := d.add(&r)
				b, bad := d.finish()
				if b == nil {
					continue
				}
				if pending != nil || len(bad) > 0 || len(b.Sel) == 2 && (!b.Valueless.Has(0) || b.Valueless.Has(1)) {
					t.Fatalf("got rows %v, with %v and %v", b.Sel, pending, bad)
				}
				if d.changes != nil && b.Cols[0].Nulls.Has(0) || d.changes == nil && b.Cols[2].Ints[0] > b.Cols[3].Ints[0] {
					t.Fatal("got a change with no key, or a window that ends before it starts")
				}
			}
		}
	})
}
