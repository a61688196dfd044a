package agg

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/sql/types"
)

const modelGroups = 4

// model is a set of every call on one type, with the rows that each group should stand for.
type model struct {
	*testing.T
	*rand.Rand
	usages []usage
	set    *Set
	rows   [modelGroups][]record
}

func eachModel(t *testing.T, test func(m *model)) {
	for _, arg := range argTypes {
		for seed := range uint64(3) {
			t.Run(fmt.Sprint(arg, "/", seed), func(t *testing.T) {
				m := &model{T: t, Rand: rand.New(rand.NewPCG(seed, uint64(arg.Kind))), usages: usagesOf(arg)}
				m.set = m.newSet()
				test(m)
			})
		}
	}
}

func (m *model) newSet() *Set {
	s := NewSet(bindAll(m, m.usages...))
	s.Grow(modelGroups)
	return s
}

func (m *model) add() {
	records := randomRecords(m.Rand, m.usages[0].arg, modelGroups)
	feed(m, m.set, records...)
	for _, r := range records {
		m.rows[r.group] = append(m.rows[r.group], r)
	}
}

func (m *model) check(s *Set, group int32) {
	m.Helper()
	for i, got := range results(m, s, group) {
		u := m.usages[i]
		if want := u.reference(s.calls[i].Type, m.rows[group]); !agrees(got, want, u.tolerance()) {
			m.Fatalf("%v = %v, want %v, of %v", u, got, want, m.rows[group])
		}
	}
}

func TestMergingAndLoadingEqualAdding(t *testing.T) {
	eachModel(t, func(m *model) {
		for range 30 {
			a, b := m.Int32N(modelGroups), m.Int32N(modelGroups)
			step := m.IntN(6)
			switch {
			case len(m.rows[a])+len(m.rows[b]) > 120:
				m.set.Empty([]int32{a})
				m.rows[a] = nil
			case step == 0:
				// The second pair must see what the first did.
				m.set.Merge([]int32{a, b}, m.set, []int32{b, a})
				m.rows[a] = slices.Concat(m.rows[a], m.rows[b])
				m.rows[b] = slices.Concat(m.rows[b], m.rows[a])
			case step == 1:
				other := m.newSet()
				other.Merge([]int32{0}, m.set, []int32{b})
				m.set.Merge([]int32{a}, other, []int32{0})
				other.Merge([]int32{0}, m.set, []int32{a})
				other.Reset()
				m.rows[a] = slices.Concat(m.rows[a], m.rows[b])
			case step == 2:
				saved := m.set.Save(nil, b)
				m.set.Load(saved, a)
				clear(saved)
				m.rows[a] = slices.Concat(m.rows[a], m.rows[b])
			default:
				m.add()
			}
			m.check(m.set, a)
		}
		m.set.Reset()
		m.set.Grow(modelGroups)
		m.rows = [modelGroups][]record{}
		m.check(m.set, 0)
		m.add()
		m.check(m.set, 1)
	})
}

func TestCheckpointsRestoreEveryGroup(t *testing.T) {
	eachModel(t, func(m *model) {
		var summaries [modelGroups][]byte
		stored := [modelGroups]map[string]bool{{}, {}, {}, {}}
		for range 5 {
			m.add()
			for group := range int32(modelGroups) {
				summaries[group] = m.set.Checkpoint(nil, group, func(member []byte) {
					if stored[group][string(member)] {
						m.Fatalf("member %x was reported twice", member)
					}
					stored[group][string(member)] = true
				})
			}
			if m.IntN(3) > 0 {
				m.set = m.newSet()
				m.set.LookUpMembers(func(group int32, member []byte) bool { return stored[group][string(member)] })
				for group, summary := range summaries {
					m.set.Restore(summary, int32(group))
					clear(summary)
				}
			}
			m.check(m.set, m.Int32N(modelGroups))
			if unsaved := m.set.UnsavedMemberBytes(1); unsaved != 0 {
				m.Fatalf("%d bytes are unsaved just after a checkpoint", unsaved)
			}
		}
		m.add()
		whole := m.newSet()
		whole.Merge(batch.All(modelGroups), m.set, batch.All(modelGroups))
		for group := range int32(modelGroups) {
			for member := range stored[group] {
				whole.LoadMember([]byte(member), group)
			}
			m.check(whole, group)
		}
		if whole.MarkSaved(); whole.UnsavedMemberBytes(1) != 0 {
			m.Fatal("bytes are unsaved after MarkSaved")
		}
	})
}

func TestResultAfterEveryRow(t *testing.T) {
	eachModel(t, func(m *model) {
		for _, r := range randomRecords(m.Rand, m.usages[0].arg, 1) {
			feed(m, m.set, r)
			m.rows[0] = append(m.rows[0], r)
			m.check(m.set, 0)
		}
	})
}

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second frees the pool of drafts, which no Set owns
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestBytesIsNearTheMemoryHeld(t *testing.T) {
	for _, u := range []usage{
		{name: "median", arg: double}, {name: "percentile_disc", arg: varchar}, {name: "approx_percentile", arg: double},
		{name: "count_distinct", arg: bigint}, {name: "count", arg: varchar, distinct: true}, {name: "variance", arg: double},
		{name: "latest", arg: varchar}, {name: "latest_by_offset", arg: varchar}, {name: "max", arg: varchar},
		{name: "max", arg: varchar, retracting: true}, {name: "variance", arg: double, retracting: true}, {name: "collect_list", arg: varchar},
	} {
		r := rand.New(rand.NewPCG(1, 2))
		records := make([]record, 60_000)
		for i := range records {
			records[i] = record{group: r.Int32N(1 + r.Int32N(30_000)*int32(i%2)), value: randomValue(r, u.arg, 1<<40)}
		}
		before := liveBytes()
		s := NewSet(bindAll(t, u))
		feed(t, s, records...)
		results(t, s, 0)
		if held, told := liveBytes()-before, s.Bytes(); told < held*3/4 || told > held*5/4 {
			t.Errorf("%v reports %d bytes and holds %d", u, told, held)
		}
		runtime.KeepAlive(records)
	}
}

func TestOneHugeGroupCountsInFullTowardsACheckpoint(t *testing.T) {
	s := NewSet(bindAll(t, usage{name: "median", arg: double}))
	s.Grow(10_000)
	feed(t, s, doubles(10_000, func(i int) float64 { return float64(i) })...)
	for _, next := range []types.Value{doubleValue(1), types.NullOf(double)} {
		feed(t, s, record{value: next})
		told := s.SummaryBytes() + s.UnsavedMemberBytes(0)
		if size := int64(len(s.Checkpoint(nil, 0, nil))); told < size || told > 2*size {
			t.Errorf("after adding %v, %d bytes were foretold and %d written", next, told, size)
		}
	}
}

func TestUnbounded(t *testing.T) {
	for _, u := range usagesOf(double) {
		call := bindAll(t, u)
		want := call[0].Distinct || slices.Contains([]string{
			"median", "percentile_cont", "percentile_disc", "array_agg", "collect_list", "collect_set", "histogram", "topk", "topkdistinct",
		}, u.name)
		if got := NewSet(call).Unbounded(); got != want {
			t.Errorf("%v: Unbounded() = %t", u, got)
		}
	}
}

// Later releases must read these bytes.
func TestStoredFormsDoNotChange(t *testing.T) {
	for name, want := range map[string]string{
		"count":             "04",
		"sum":               "040000000000805840",
		"min":               "0100000000000000c0",
		"variance":          "040000000000804840000000000052b440",
		"median":            "04000000000000594000000000000000c0",
		"approx_percentile": "0400000000000000c00000000000005940c380080290841002",
		"count_distinct":    "04b79d55c8925216562022a201c0d39bff",
		"latest":            "010e0000000000005940",
		"latest_by_offset":  "02f191dbabdcb98ddf8301080a00000000000000c0",
	} {
		s := NewSet(bindAll(t, usage{name: name, arg: double}))
		feed(t, s, record{0, doubleValue(100), 7, "p", 3}, record{0, doubleValue(-2), 5, "p", 4})
		if got := hex.EncodeToString(s.Save(nil, 0)); got != want {
			t.Errorf("%s is stored as %s, want %s", name, got, want)
		}
	}
}

func doubles(n int, value func(i int) float64) []record {
	records := make([]record, n)
	for i := range records {
		records[i].value = doubleValue(value(i))
	}
	return records
}

// BenchmarkRow times one row of a group of up to a million, with one result at the end or one after each row.
func BenchmarkRow(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 2))
	records := doubles(batch.MaxRows, func(int) float64 { return r.ExpFloat64() })
	for _, name := range []string{"sum", "variance", "median", "approx_percentile", "count_distinct", "latest", "latest_by_offset"} {
		for _, every := range []int{batch.MaxRows, 1} {
			b.Run(fmt.Sprint(name, "/", every), func(b *testing.B) {
				s := NewSet(bindAll(b, usage{name: name, arg: double, quantile: quantile{fraction: 0.95}}))
				in, groups, args := arguments(b, s.calls, records)
				out, failed := outputs(s), &expr.Failures{}
				b.ResetTimer()
				for done := 0; done < b.N; done += every {
					if done%(1<<20) == 0 {
						s.Reset()
						s.Grow(1)
					}
					s.Add(groups[:every], in.Sel[done%in.Len:][:every], args)
					s.Result(groups[:1], batch.All(1), out, failed)
				}
			})
		}
	}
}
