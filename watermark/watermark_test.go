package watermark

import (
	"slices"
	"testing"

	"github.com/chronos-sql/chronos/exec/batch"
)

const (
	second = 1_000_000
	hour   = 3600 * second
	none   = batch.NoTime
	// today is the wall clock when a test starts.
	today = 1000 * hour
)

func TestStamp(t *testing.T) {
	for _, c := range []struct {
		name        string
		from, delay int64
		times       []int64
		// want is the stamps, and then the watermark after them.
		want []int64
	}{
		{"a row does not see its own time", none, 0, []int64{1, 25, 2}, []int64{none, 1, 25, 25}},
		{"delay", none, 5, []int64{-3, 20, 18}, []int64{none, -8, 15, 15}},
		{"never back", 30, 5, []int64{10}, []int64{30, 30}},
		{"no time", none, 5, []int64{none, 7, none}, []int64{none, none, 2, 2}},
		{"tomorrow", none, 0, []int64{today - 2, today + 24*hour, today - 1}, []int64{none, today - 2, today - 2, today - 1}},
		{"a minute ahead", 0, 5, []int64{today + FutureTolerance + 1, today + FutureTolerance}, []int64{0, 0, today - 5}},
		{"after the end", batch.EndOfTime, 5, []int64{1}, []int64{batch.EndOfTime, batch.EndOfTime}},
	} {
		for size := 1; size <= len(c.times); size++ {
			stamps, watermark := make([]int64, len(c.times)), c.from
			for rows := range slices.Chunk(batch.All(len(c.times)), size) {
				watermark = Stamp(watermark, c.delay, today, c.times, rows, stamps)
			}
			if stamps = append(stamps, watermark); !slices.Equal(stamps, c.want) {
				t.Errorf("%s, %d rows at a time: got %v, want %v", c.name, size, stamps, c.want)
			}
		}
	}
}

func TestStampIgnoresRowsOutsideTheSelection(t *testing.T) {
	if got := Stamp(none, 0, today, []int64{1, 99, 2}, []int32{0, 2}, make([]int64, 3)); got != 2 {
		t.Errorf("got %d", got)
	}
}

func TestBehind(t *testing.T) {
	for watermark, want := range map[int64]int64{none: none, batch.EndOfTime: batch.EndOfTime, 3: -2} {
		if got := Behind(watermark, 5); got != want {
			t.Errorf("Behind(%d, 5) = %d, want %d", watermark, got, want)
		}
	}
}
