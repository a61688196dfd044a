package operator

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestScheduleAgreesWithAStableSort(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, disorder := range []int64{1, 3, 50, 5000} {
		var s schedule
		var want []timed[int32]
		item := int32(0)
		for now := range int64(3000) {
			for range r.IntN(5) {
				at := now + 100*r.Int64N(3) + r.Int64N(disorder)
				s.push(at, item)
				want, item = append(want, timed[int32]{value: item, at: at}), item+1
			}
			if r.IntN(10) > 0 {
				continue
			}
			slices.SortStableFunc(want, func(a, b timed[int32]) int { return cmp.Compare(a.at, b.at) })
			for s.due(now) {
				for _, got := range s.take(make([]timed[int32], 7), now) {
					if got.at != want[0].at || got.value != want[0].value || got.at > now {
						t.Fatalf("at %d got %v, want %v", now, got, want[0])
					}
					want = want[1:]
				}
			}
			if s.len != len(want) || len(want) > 0 && (want[0].at <= now || s.next() != want[0].at) {
				t.Fatalf("at %d, %d are left from %d on, want %d", now, s.len, s.next(), len(want))
			}
		}
	}
}
