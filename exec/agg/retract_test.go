package agg

import (
	"math"
	"slices"
	"testing"

	"github.com/chronos-sql/chronos/sql/types"
)

func TestRetractingLeavesTheRowsThatRemain(t *testing.T) {
	eachModel(t, func(m *model) {
		m.usages = slices.DeleteFunc(m.usages, func(u usage) bool { return CheckRetractable(bindAll(m, u)[0]) != nil })
		for i := range m.usages {
			m.usages[i].retracting = true
		}
		m.set = m.newSet()
		for range 24 {
			a, b := m.Int32N(modelGroups), m.Int32N(modelGroups)
			switch step := m.IntN(6); {
			case step < 2 || len(m.rows[a])+len(m.rows[b]) > 100:
				rows := m.rows[a]
				m.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
				kept := m.IntN(len(rows) + 1)
				for i := range rows {
					rows[i].group, rows[i].partition = a, ""
				}
				lend(m, m.set, m.set.Retract, rows[kept:])
				m.rows[a] = rows[:kept]
			case step == 2:
				m.set.Merge([]int32{a}, m.set, []int32{b})
				m.rows[a] = slices.Concat(m.rows[a], m.rows[b])
			case step == 3:
				summary := m.set.Checkpoint(nil, a, nil)
				m.set.Empty([]int32{a})
				m.set.Restore(summary, a)
				clear(summary)
			default:
				m.add()
			}
			m.check(m.set, a)
		}
	})
}

func TestWithdrawnValuesLeaveNoTrace(t *testing.T) {
	widest := types.Value{Type: types.DecimalOf(types.MaxPrecision, 0), Decimal: types.PowerOfTen(types.MaxPrecision).Sub(types.Int128From(1))}
	wild := []float64{1e20, math.NaN(), math.Inf(1), math.Inf(-1), math.MaxFloat64, math.MaxFloat64, 5e-324}
	small, passing := doubles(3, func(i int) float64 { return 0.1 * float64(i+1) }), doubles(len(wild), func(i int) float64 { return wild[i] })
	for _, c := range []struct {
		name          string
		kept, passing []record
	}{
		{"sum", small, passing}, {"avg", small, passing}, {"variance", small, passing},
		{"sum", []record{{value: widest}}, slices.Repeat([]record{{value: widest}}, 5)},
	} {
		s := NewSet(bindAll(t, usage{name: c.name, arg: c.kept[0].value.Type, retracting: true}))
		s.Grow(1)
		empty := s.Save(nil, 0)
		feed(t, s, c.kept...)
		want := results(t, s, 0)[0]
		feed(t, s, c.passing...)
		lend(t, s, s.Retract, c.passing)
		if got := results(t, s, 0)[0]; got != want {
			t.Errorf("%s = %v, want %v", c.name, got, want)
		}
		if lend(t, s, s.Retract, c.kept); !slices.Equal(s.Save(nil, 0), empty) {
			t.Errorf("%s is not empty after its last row", c.name)
		}
	}
}
