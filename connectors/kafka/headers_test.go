package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

func TestHeadersFillTheirColumns(t *testing.T) {
	blob := types.Of(types.Bytes)
	all := types.ArrayOf(types.StructOf([]types.Column{{Name: "key", Type: types.Of(types.String)}, {Name: "value", Type: blob}}))
	r := &plan.Relation{
		Connector: plan.Connector{Kafka: &plan.KafkaOptions{ValueFormat: plan.JSON}},
		Columns: []plan.Column{
			{Column: types.Column{Name: "h", Type: all}, Headers: true},
			{Column: types.Column{Name: "n", Type: types.Of(types.Int)}},
			{Column: types.Column{Name: "a", Type: blob}, Headers: true, HeaderName: "a"},
		},
	}
	data := encoded(
		kmsg.Record{Value: []byte(`{"n":1,"a":"QQ=="}`)},
		kmsg.Record{Value: []byte(`{}`), Headers: []kmsg.Header{{Key: "a", Value: []byte{1}}, {Key: "\xff"}, {Key: "a", Value: []byte{0}}}},
		kmsg.Record{Headers: []kmsg.Header{{Key: "a", Value: []byte{}}}},
	)
	d, err := newRowDecoder(r, []int{0, 1, 2}, nil)
	check(t, err)
	d.start("0", 4)
	for records, next := (recordBatch{data: data}), new(record); records.next(next); {
		_ = d.add(next)
	}
	_ = d.add(&record{value: []byte(`{}`), headers: []byte{2, 20}})
	b, bad := d.finish()
	if len(bad) != 1 || len(b.Sel) != 3 {
		t.Fatalf("got rows %v and bad records %v", b.Sel, bad)
	}
	for row, want := range []string{
		`[] NULL`,
		`[{"key":"a","value":"AQ=="},{"key":"�","value":null},{"key":"a","value":"AA=="}] \x00`,
		`[{"key":"a","value":""}] \x`,
	} {
		got := string(types.AppendJSON(nil, b.Cols[0].Get(int32(row)), types.ISOTimes)) + " " + b.Cols[2].Get(int32(row)).String()
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}

	e, err := newRowEncoder(t.Context(), r, nil)
	check(t, err)
	value, err := e.value.Append(nil, pick(nil, b.Cols, e.layout.value), 0)
	if check(t, err); string(value) != `{"n":1}` {
		t.Errorf("the value was written as %s", value)
	}
}
