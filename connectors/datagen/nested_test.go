package datagen

import (
	"slices"
	"testing"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

func TestNestedValuesVaryAndResume(t *testing.T) {
	item := types.StructOf([]types.Column{{Name: "id", Type: types.Of(types.Int)}, {Name: "tags", Type: types.ArrayOf(types.Of(types.String))}})
	typ := types.MapOf(types.Of(types.String), item)
	r := relation(plan.DatagenOptions{Rate: 1, Rows: 40, Start: start})
	r.Columns = append(r.Columns, plan.Column{Column: types.Column{Name: "items", Type: typ}})
	all := values(t, r, "items", 0, 64)
	if resumed := values(t, r, "items", 13, 5); !slices.Equal(resumed, all[13:]) {
		t.Errorf("got %v, want %v", resumed, all[13:])
	}
	for _, text := range all {
		if v, err := types.Parse(typ, text); err != nil || v.String() != text {
			t.Errorf("%s reads back as %s, %v", text, v, err)
		}
	}
	if distinct := slices.Compact(slices.Sorted(slices.Values(all))); len(distinct) < len(all)/2 {
		t.Errorf("there are only %v", distinct)
	}
}
