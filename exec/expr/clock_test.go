package expr

import (
	"testing"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

func TestClockIsReadOnceForEachBatch(t *testing.T) {
	now := &plan.Expr{Kind: plan.Clock, Type: types.Of(types.Timestamp)}
	var ticks int64
	program, err := Compile(bind(t, "case", bind(t, "=", now, now), now), func() int64 { ticks++; return ticks })
	if err != nil {
		t.Fatal(err)
	}
	var row batch.Batch
	row.AppendValues()
	for want := int64(1); want <= 2; want++ {
		if got := program.Eval(&row, row.Sel, &Failures{}).Get(0); got.Null || got.Int != want {
			t.Errorf("got %v at tick %d", got, want)
		}
	}
}
