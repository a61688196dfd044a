// Package watermark is the arithmetic of event-time progress. It is pure, and
// all times are microseconds.
//
// A watermark w says that a partition is not expected to deliver more rows
// with a time before w. It starts at batch.NoTime and never goes back.
package watermark

import "github.com/chronos-sql/chronos/exec/batch"

// FutureTolerance is how far ahead of the clock a row may be and still move a watermark.
const FutureTolerance = 60 * 1_000_000

// Stamp sets stamps[row] to a partition's watermark just before each row, and
// returns its watermark after them: the highest time so far, less delay.
//
// A time ahead of now counts as now, or not at all if it is far ahead, so that
// one wrong clock cannot make every other row late.
func Stamp(watermark, delay, now int64, times []int64, rows []int32, stamps []int64) int64 {
	for _, row := range rows {
		stamps[row] = watermark
		if t := times[row]; t != batch.NoTime && t <= now+FutureTolerance {
			watermark = max(watermark, min(t, now)-delay)
		}
	}
	return watermark
}

// Behind returns watermark less lag. The two infinite watermarks stay as they are.
func Behind(watermark, lag int64) int64 {
	if watermark == batch.NoTime || watermark == batch.EndOfTime {
		return watermark
	}
	return watermark - lag
}
