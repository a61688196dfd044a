package datagen

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

const start = 1767225600 * types.Second

// relation has one column of each type, named for its kind.
func relation(options plan.DatagenOptions) *plan.Relation {
	r := &plan.Relation{Name: "g", Connector: plan.Connector{Kind: plan.Datagen, Datagen: &options}}
	for i, name := range strings.Fields("bool int bigint double decimal string bytes date time timestamp interval") {
		t := types.Of(types.Bool + types.Kind(i))
		if t.Kind == types.Decimal {
			t = types.DecimalOf(3, 2)
		}
		r.Columns = append(r.Columns, plan.Column{Column: types.Column{Name: name, Type: t}})
	}
	return r
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// values returns the text of one column of a bounded relation, from an offset on.
func values(t *testing.T, r *plan.Relation, name string, from int64, maxRows int) (list []string) {
	s, err := NewSource(r, time.Now)
	must(t, err)
	at := slices.IndexFunc(r.Columns, func(c plan.Column) bool { return c.Name == name })
	reader, err := s.NewReader(connectors.ReadOptions{Columns: []int{at}, MaxRows: maxRows})
	must(t, err)
	defer reader.Close()
	must(t, reader.Assign(partitionName, connectors.Position{Offset: from}))
	for chunk := (connectors.Chunk{}); !chunk.End; {
		chunk, err = reader.Read(partitionName)
		must(t, err)
		for _, row := range chunk.Batch.Sel {
			list = append(list, chunk.Batch.Cols[0].Get(row).String())
		}
	}
	return list
}

func TestRowsDependOnlyOnSeedAndNumber(t *testing.T) {
	r := relation(plan.DatagenOptions{Rate: 7, Rows: 100, Seed: 1, Start: start})
	reseeded := relation(plan.DatagenOptions{Rate: 7, Rows: 100, Seed: 2, Start: start})
	for _, c := range r.Columns {
		whole := values(t, r, c.Name, 0, batch.DefaultRows)
		if part := values(t, r, c.Name, 13, 3); len(whole) != 100 || !slices.Equal(whole[13:], part) {
			t.Errorf("%s: %q from row 13, but %q from row 0", c.Name, part, whole)
		}
		isTime := c.Type.Kind >= types.Date && c.Type.Kind <= types.Timestamp
		if same := slices.Equal(whole, values(t, reseeded, c.Name, 0, 50)); same != isTime {
			t.Errorf("%s: the same under another seed = %t", c.Name, same)
		}
		for _, text := range whole {
			_, err := types.Parse(c.Type, text)
			must(t, err)
		}
	}
}

func TestTimes(t *testing.T) {
	for name, want := range map[string]string{
		"timestamp": "[1969-12-31 23:59:59.5+00 1969-12-31 23:59:59.833333+00 1970-01-01 00:00:00.166666+00]",
		"bigint":    "[-500 -167 166]",
		"string":    "[1969-12-31T23:59:59.5Z 1969-12-31T23:59:59.833333Z 1970-01-01T00:00:00.166666Z]",
		"date":      "[1969-12-31 1969-12-31 1970-01-01]",
		"time":      "[23:59:59.5 23:59:59.833333 00:00:00.166666]",
	} {
		r := relation(plan.DatagenOptions{Rate: 3, Rows: 3, Start: -types.Second / 2})
		r.TimeColumn = name
		if got := fmt.Sprint(values(t, r, name, 0, 2)); got != want {
			t.Errorf("%s = %s, want %s", name, got, want)
		}
	}
}

func TestSpecs(t *testing.T) {
	for _, c := range []struct{ column, spec, want string }{
		{"string", "a, b,c..d", "a b c..d"},
		{"string", "8..10", "10 8 9"},
		{"int", "-1..1", "-1 0 1"},
		{"bigint", "5", "5"},
		{"double", "1.5..1.5", "1.5"},
		{"decimal", "0.99..1.01", "0.99 1.00 1.01"},
		{"date", "2026-01-31..2026-02-01", "2026-01-31 2026-02-01"},
		{"bool", "true,false", "f t"},
	} {
		r := relation(plan.DatagenOptions{Rate: 1, Rows: 200, Fields: map[string]string{c.column: c.spec}})
		if got := slices.Compact(slices.Sorted(slices.Values(values(t, r, c.column, 0, 64)))); strings.Join(got, " ") != c.want {
			t.Errorf("%s '%s' gives %q, want %s", c.column, c.spec, got, c.want)
		}
	}
	for name, want := range map[string]string{"int": "[2147483647 0]", "string": "[2147483647 2147483648]", "double": "[2147483647 2147483648]"} {
		r := relation(plan.DatagenOptions{Rate: 1000, Rows: math.MaxInt32 + 2, Fields: map[string]string{name: "sequence"}})
		if got := fmt.Sprint(values(t, r, name, math.MaxInt32, 64)); got != want {
			t.Errorf("a sequence of %s = %s, want %s", name, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	field := func(name, spec string) plan.DatagenOptions {
		return plan.DatagenOptions{Rate: 1, Fields: map[string]string{name: spec}}
	}
	cases := map[string]plan.DatagenOptions{
		"no such column":        field("other", "1"),
		`column "int": 'x'`:     field("int", "x"),
		"a value is missing":    field("int", "1.."),
		"ends before it starts": field("decimal", "2..1"),
		"too wide":              field("double", "0..Infinity"),
		"a sequence is":         field("bool", "sequence"),
		"the event time":        field("timestamp", "2026-01-01"),
		"the rate":              {},
		"do not fit":            {Rate: 1, Rows: math.MaxInt64},
	}
	for want, options := range cases {
		r := relation(options)
		r.TimeColumn = "timestamp"
		if _, err := NewSource(r, time.Now); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestFollowsTheClock(t *testing.T) {
	now := start
	s, err := NewSource(relation(plan.DatagenOptions{Rate: 3, Start: start}), func() time.Time { return time.UnixMicro(now) })
	must(t, err)
	woken := make(chan struct{}, 100)
	reader, err := s.NewReader(connectors.ReadOptions{MaxRows: 100, Wake: func() { woken <- struct{}{} }})
	must(t, err)
	defer reader.Close()
	must(t, reader.Assign(partitionName, connectors.Position{}))
	for _, step := range []struct{ elapsed, rows int64 }{{-1, 0}, {0, 1}, {333_332, 1}, {333_333, 2}, {2 * types.Second, 7}} {
		now = start + step.elapsed
		chunk, err := reader.Read(partitionName)
		must(t, err)
		partitions, err := s.Partitions(t.Context())
		must(t, err)
		if chunk.End || chunk.Next.Offset != step.rows || partitions[0].End.Offset != step.rows {
			t.Errorf("after %d µs: read to %+v of %+v, want %d rows", step.elapsed, chunk, partitions, step.rows)
		}
		select {
		case <-woken:
		case <-time.After(time.Minute):
			t.Fatal("the reader was not woken")
		}
	}
	for micros, want := range map[int64]int64{math.MinInt64: 0, start: 0, start + 333_333: 1, start + 333_334: 2, math.MaxInt64: 7} {
		if got, err := s.(connectors.Seeker).PositionAt(t.Context(), partitionName, micros); err != nil || got.Offset != want {
			t.Errorf("position at %d = %+v, %v; want %d", micros, got, err, want)
		}
	}
}

// BenchmarkGenerate reports the time for a batch of an integer, a double, a string and a timestamp.
func BenchmarkGenerate(b *testing.B) {
	s, err := NewSource(relation(plan.DatagenOptions{Rate: 1e6, Rows: 1e15}), time.Now)
	must(b, err)
	reader, err := s.NewReader(connectors.ReadOptions{Columns: []int{1, 3, 5, 9}, MaxRows: batch.DefaultRows})
	must(b, err)
	must(b, reader.Assign(partitionName, connectors.Position{}))
	b.ReportAllocs()
	for b.Loop() {
		_, err := reader.Read(partitionName)
		must(b, err)
	}
}
