package watermark

import "github.com/chronos-sql/chronos/exec/batch"

// Report is what is known of one partition at one moment.
type Report struct {
	Watermark int64
	// Delivered grows whenever the partition delivers a record.
	Delivered int64
	// Drained is true if the source has just confirmed that nothing is unread or on its way.
	Drained bool
}

// Idleness decides which of a query's partitions are idle, and how far their
// watermarks may rise without rows.
//
// An idle partition follows the watermark that the others had one timeout ago,
// not their present one, so a burst that reaches them first makes none of its rows late.
type Idleness struct {
	// Timeout is how long a drained partition must have been silent.
	Timeout int64
	// RunOn lets the watermark follow the clock once every partition is idle, up to Delay behind it.
	RunOn bool
	Delay int64

	partitions, elsewhere []history
}

type history struct {
	delivered int64
	// heardAt is when the partition last delivered, and earned its watermark then.
	heardAt, earned int64
	// past samples the watermark, oldest first, back to one timeout ago.
	past []sample
	idle bool
}

type sample struct{ at, watermark int64 }

// samplesPerTimeout bounds a history's length, and so how much longer than the timeout a partition may trail.
const samplesPerTimeout = 100

// Observe takes a report for each partition, in a fixed order with new ones
// last, and returns the watermark to which the idle ones may rise. The partitions
// that others read count as much, and are listed apart so that either list can grow.
func (i *Idleness) Observe(now int64, reports []Report, elsewhere ...Report) int64 {
	others, highest, earned, heardAt := batch.EndOfTime, batch.NoTime, batch.NoTime, batch.NoTime
	anyActive := false
	observe := func(histories *[]history, p int, report Report) {
		if p == len(*histories) {
			*histories = append(*histories, history{delivered: -1})
		}
		h := &(*histories)[p]
		if report.Delivered != h.delivered {
			h.delivered, h.heardAt, h.earned = report.Delivered, now, report.Watermark
		}
		h.record(now, report.Watermark, i.Timeout)
		h.idle = report.Drained && now-h.heardAt >= i.Timeout
		if !h.idle {
			anyActive, others = true, min(others, h.watermarkAt(now-i.Timeout))
		}
		highest, earned, heardAt = max(highest, report.Watermark), max(earned, h.earned), max(heardAt, h.heardAt)
	}
	for p, report := range reports {
		observe(&i.partitions, p, report)
	}
	for p, report := range elsewhere {
		observe(&i.elsewhere, p, report)
	}
	switch {
	case anyActive:
		return others
	case i.RunOn && earned != batch.NoTime:
		return max(highest, min(earned+(now-heardAt), now-i.Delay))
	default:
		return highest
	}
}

// Idle reports whether partition p was idle at the last Observe.
func (i *Idleness) Idle(p int) bool { return p < len(i.partitions) && i.partitions[p].idle }

func (h *history) record(now, watermark, timeout int64) {
	step := max(timeout/samplesPerTimeout, 1)
	switch last := len(h.past) - 1; {
	case last >= 0 && h.past[last].watermark == watermark:
	case last >= 0 && h.past[last].at/step == now/step:
		h.past[last] = sample{now, watermark}
	default:
		h.past = append(h.past, sample{now, watermark})
	}
	for len(h.past) > 1 && h.past[1].at <= now-timeout {
		h.past = h.past[1:]
	}
}

// watermarkAt answers for the time one timeout before the last record.
func (h *history) watermarkAt(t int64) int64 {
	if h.past[0].at > t {
		return batch.NoTime
	}
	return h.past[0].watermark
}
