package exec

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

const (
	// stallAfter is how long a watermark stands still, with results behind it, before the client is told why.
	stallAfter = 3 * time.Second
	// stallRepeat is how soon the same reason may be given again.
	stallRepeat = time.Minute
)

// stall notices that a push query has stopped closing windows.
type stall struct {
	watermark, since int64
	// toldAt holds when each reason was last given, and toldOf the watermark then.
	toldAt, toldOf map[string]int64
}

// check tells the client why it waits. CaughtUp is true if the query has read all its input.
func (s *stall) check(q *Query, caughtUp bool) {
	if q.persistent() || q.config.Notify == nil {
		return
	}
	least, now, patience := batch.EndOfTime, q.now(), stallAfter.Microseconds()
	for _, scan := range q.scans {
		for _, p := range *scan.partitions.Load() {
			if scan.timed && scan.Relation != nil {
				least, patience = min(least, p.watermark.Load()), min(patience, scan.idleTimeout()/2)
			}
		}
	}
	if s.toldAt == nil || least != s.watermark {
		s.watermark, s.since = least, now
	}
	if s.toldAt == nil {
		s.toldAt, s.toldOf = map[string]int64{}, map[string]int64{}
	}
	if now-s.since < patience || !caughtUp {
		return
	}
	notice, reason := q.explainWait()
	if at, told := s.toldAt[reason]; notice == nil || told && (s.toldOf[reason] == least || now-at < stallRepeat.Microseconds()) {
		return
	}
	s.toldAt[reason], s.toldOf[reason] = now, least
	q.config.Notify(notice)
}

// Waiting says why the query's next window has not closed, or returns nil if it has none open.
func (q *Query) Waiting() *sqlerr.Error {
	notice, _ := q.explainWait()
	return notice
}

// explainWait returns the notice, and a short name for its reason.
func (q *Query) explainWait() (*sqlerr.Error, string) {
	awaits := batch.EndOfTime
	for _, t := range *q.tasks.Load() {
		awaits = min(awaits, t.awaits.Load())
	}
	stats := q.Stats()
	stats.Partitions = slices.DeleteFunc(stats.Partitions, func(p PartitionStats) bool {
		return p.scan == nil || !p.scan.timed || p.scan.spec.ProcessingTime
	})
	if awaits == batch.EndOfTime || len(stats.Partitions) == 0 {
		return nil, ""
	}
	byWatermark := func(a, b PartitionStats) int { return cmp.Compare(a.Watermark, b.Watermark) }
	slowest := slices.MinFunc(stats.Partitions, byWatermark)
	// Idle partitions follow the others of their own source only.
	stats.Partitions = slices.DeleteFunc(stats.Partitions, func(p PartitionStats) bool { return p.scan != slowest.scan })
	stats.markBlocking()
	if at := slices.IndexFunc(stats.Partitions, func(p PartitionStats) bool { return p.Blocking }); at >= 0 {
		slowest = stats.Partitions[at]
	}
	if slowest.Watermark >= awaits {
		return nil, ""
	}
	scan := slowest.scan
	r, name := scan.Relation, sql.QuoteIdentifier(slowest.Source)
	needed := types.IntValue(types.Timestamp, awaits)
	stands := "has had no record yet"
	if slowest.Watermark != batch.NoTime {
		stands = fmt.Sprintf("is at %s", types.IntValue(types.Timestamp, slowest.Watermark))
	}
	notice := sqlerr.New(sqlerr.Success, "waiting for the watermark to reach %s: %s %s", needed, scan.describePartition(slowest.Name), stands)
	byHand := fmt.Sprintf("ALTER STREAM %s ADVANCE WATERMARK TO '%s'", name, needed)
	allIdle := !slices.ContainsFunc(stats.Partitions, func(p PartitionStats) bool { return !p.Idle })
	timeout := types.IntValue(types.Interval, scan.idleTimeout())
	switch {
	case stats.Outage != nil:
		return notice.WithDetail("The source cannot be read: %v", stats.Outage).WithHint("Reading resumes by itself."), "outage"
	case scan.written.Load() || (*scan.partitions.Load())[0].carried.Load():
		return notice.WithDetail("The query that writes %s supplies its watermark.", name).
			WithHint("See what holds that query back: SELECT * FROM chronos.watermarks WHERE blocking."), "carried"
	case allIdle && r.AdvanceWhenIdle:
		return nil, ""
	case allIdle:
		return notice.WithDetail("Every partition is idle, and only a later record moves the watermark.").
			WithHint("Declare the stream WITH (WHEN_IDLE='advance') to follow the clock, or run %s.", byHand), "idle"
	case r.AdvanceWhenIdle || slices.MaxFunc(stats.Partitions, byWatermark).Watermark >= awaits:
		return notice.WithHint("It stops holding the query back once it has been silent, with nothing unread, for IDLE_TIMEOUT (%s).", timeout),
			"partition " + slowest.Name
	default:
		return notice.WithHint("A record with a later time closes the window. So does %s, or declaring the stream WITH (WHEN_IDLE='advance').", byHand), "quiet"
	}
}
