package format

import (
	"fmt"
	"testing"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// changeEvent returns an event whose row has the field v. The schema holds that field's attributes, or is empty.
func changeEvent(schema, value string) []byte {
	event := fmt.Sprintf(`{"op":"c","before":null,"after":{"v":%s}}`, value)
	if schema != "" {
		event = fmt.Sprintf(`{"schema":{"fields":[{"field":"after","fields":[{"field":"v",%s}]}]},"payload":%s}`, schema, event)
	}
	return []byte(event)
}

func afterOf(events ChangeEvents) func([]byte, []*batch.Vector, int32) error {
	return func(record []byte, into []*batch.Vector, row int32) error {
		_, err := events.Load(record)
		if err == nil {
			_, err = events.After(into, row)
		}
		return err
	}
}

const (
	microsSchema  = `"name":"io.debezium.time.MicroTimestamp"`
	decimalSchema = `"name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"1"}`
)

var debeziumCases = []struct {
	kind                types.Kind
	options             plan.FormatOptions
	schema, value, want string
}{
	{kind: types.Timestamp, schema: microsSchema, value: "1500", want: "1970-01-01 00:00:00.0015+00"},
	{kind: types.Timestamp, schema: `"name":"io.debezium.time.Timestamp"`, value: "1500", want: "1970-01-01 00:00:01.5+00"},
	{kind: types.Timestamp, schema: `"name":"io.debezium.time.NanoTimestamp"`, value: "-1", want: "1969-12-31 23:59:59.999999+00"},
	{kind: types.Timestamp, schema: microsSchema, value: "9223372036825200000", want: "error: out of range"},
	{kind: types.Timestamp, value: "1500", want: "error: does not say what the number counts"},
	{kind: types.Timestamp, options: plan.FormatOptions{TimeUnit: plan.Microseconds}, value: "1500", want: "1970-01-01 00:00:00.0015+00"},
	{kind: types.Timestamp, value: `"2026-01-02T03:04:05+01:00"`, want: "2026-01-02 02:04:05+00"},
	{kind: types.Time, schema: `"name":"io.debezium.time.MicroTime"`, value: "1000001", want: "00:00:01.000001"},
	{kind: types.Date, value: "2", want: "1970-01-03"},
	{kind: types.Date, schema: microsSchema, value: "2", want: "error: it is a TIMESTAMP"},
	{kind: types.BigInt, schema: microsSchema, value: "1500", want: "1500"},
	{kind: types.Decimal, schema: decimalSchema, value: `"/4U="`, want: "-12.30"},
	{kind: types.Double, schema: decimalSchema, value: `"ew=="`, want: "12.3"},
	{kind: types.String, schema: decimalSchema, value: `"/4U="`, want: "-12.3"},
	{kind: types.Decimal, schema: decimalSchema, value: `12.3`, want: "12.30"},
	{kind: types.Decimal, schema: `"type":"string"`, value: `"1234"`, want: "1234.00"},
	{kind: types.Decimal, value: `{"scale":3,"value":"BM4="}`, want: "1.23"},
	{kind: types.Decimal, value: `"12.5"`, want: "12.50"},
	{kind: types.Decimal, value: `"1234"`, want: "error: whether it is in base64"},
	{kind: types.Decimal, options: plan.FormatOptions{Decimals: plan.StringDecimals}, value: `"1234"`, want: "1234.00"},
	{kind: types.Decimal, options: plan.FormatOptions{Decimals: plan.PreciseDecimals}, value: `"ew=="`, want: "1.23"},
	{kind: types.Decimal, value: `null`, want: "NULL"},
}

func TestDebeziumValues(t *testing.T) {
	for _, c := range debeziumCases {
		columns := []types.Column{column("V", c.kind)}
		decode := afterOf(NewDebeziumJSON(nil, columns, c.options))
		// What an earlier event's schema said must not linger.
		outcome(decode, columns, changeEvent(`"name":"io.debezium.time.Timestamp"`, "1"))
		if got := outcome(decode, columns, changeEvent(c.schema, c.value)); !matches(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestDebeziumKeys(t *testing.T) {
	columns := []types.Column{column("id", types.Int)}
	d := NewDebeziumKeyDecoder(columns, plan.FormatOptions{})
	for record, want := range map[string]string{
		`{"id":1}`: "1", "\t2\n": "2", `{"schema":{},"payload":{"id":3}}`: "3", `{"schema":null,"payload":4}`: "4", `{}`: "NULL", ``: "error: not a JSON object",
	} {
		if got := outcome(d.Decode, columns, []byte(record)); !matches(got, want) {
			t.Errorf("%s: got %s, want %s", record, got, want)
		}
	}
}

// FuzzDebezium checks that no record panics, or changes how the next is read.
func FuzzDebezium(f *testing.F) {
	for _, c := range debeziumCases {
		f.Add(changeEvent(c.schema, c.value), changeEvent(microsSchema, "1"))
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		for _, kind := range []types.Kind{types.Decimal, types.Timestamp, types.String} {
			columns := []types.Column{column("v", kind)}
			outcome(NewDebeziumKeyDecoder(columns, plan.FormatOptions{}).Decode, columns, first)
			used, fresh := afterOf(NewDebeziumJSON(nil, columns, plan.FormatOptions{})), afterOf(NewDebeziumJSON(nil, columns, plan.FormatOptions{}))
			outcome(used, columns, first)
			if got, want := outcome(used, columns, second), outcome(fresh, columns, second); got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	})
}
