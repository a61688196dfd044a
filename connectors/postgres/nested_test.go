//go:build integration

package postgres

import (
	"testing"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

func TestNestedColumns(t *testing.T) {
	text := types.Of(types.String)
	columns := []types.Column{
		{Name: "tags", Type: types.ArrayOf(text)},
		{Name: "place", Type: types.StructOf([]types.Column{{Name: "city", Type: text}})},
		{Name: "prices", Type: types.ArrayOf(types.DecimalOf(4, 2))},
		{Name: "days", Type: types.ArrayOf(types.Of(types.Date))},
	}
	for _, kind := range []plan.RelationKind{plan.Stream, plan.Table} {
		f := newFixture(t, kind, []int{0, 1}, columns...)
		publish := func(s *sink, op batch.Op, texts ...string) error {
			values := make([]types.Value, len(columns))
			for i, c := range columns {
				if values[i] = types.NullOf(c.Type); texts[i] != "" {
					var err error
					values[i], err = types.Parse(c.Type, texts[i])
					check(t, err)
				}
			}
			b := batch.New(f.relation.Types())
			b.AppendValues(values...)
			b.Ops, b.Origin.Positions = []batch.Op{op}, []int64{s.position}
			return s.Publish(f.ctx, s.position, s.position+1, func(yield func(*batch.Batch, error) bool) { yield(b, nil) })
		}
		const first, second = `("{""a b"",NULL}","{""city"": ""é""}",{1.50},{2026-01-01})`, `({},,{},)`
		check(t, publish(f.recovered(0), batch.Put, `{"a b",NULL}`, `(é)`, `{1.5}`, `{2026-01-01}`))
		s := f.recovered(1)
		check(t, publish(s, batch.Put, `{}`, "", `{}`, ""))
		f.wantRows(first, second)
		if kind == plan.Table {
			check(t, publish(s, batch.Delete, `{"a b",NULL}`, `(é)`, "", ""))
			check(t, publish(s, batch.Put, `{}`, "", `{2}`, ""))
			f.wantRows(`({},,{2.00},)`)
		}
		wantFinal(t, publish(s, batch.Put, `{}`, `{"city": "\u0000"}`, "", ""), `"place" holds a NUL`)
	}
}
