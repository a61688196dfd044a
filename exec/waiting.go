package exec

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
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
func (s *stall) check(p *progress, caughtUp bool) {
	q := p.c.q
	if q.persistent() || q.config.Notify == nil {
		return
	}
	least, now := batch.EndOfTime, q.now()
	for _, each := range p.partitions {
		least = min(least, each.watermark.Load())
	}
	if s.toldAt == nil || least != s.watermark {
		s.watermark, s.since = least, now
	}
	if s.toldAt == nil {
		s.toldAt, s.toldOf = map[string]int64{}, map[string]int64{}
	}
	if now-s.since < min(stallAfter.Microseconds(), p.idleness.Timeout/2) || !caughtUp {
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
	if awaits == batch.EndOfTime || len(stats.Partitions) == 0 || q.scan.ProcessingTime {
		return nil, ""
	}
	byWatermark := func(a, b PartitionStats) int { return cmp.Compare(a.Watermark, b.Watermark) }
	slowest := slices.MinFunc(stats.Partitions, byWatermark)
	if at := slices.IndexFunc(stats.Partitions, func(p PartitionStats) bool { return p.Blocking }); at >= 0 {
		slowest = stats.Partitions[at]
	}
	if slowest.Watermark >= awaits {
		return nil, ""
	}
	r, name := q.config.Relation, sql.QuoteIdentifier(q.sourceName())
	needed := types.IntValue(types.Timestamp, awaits)
	stands := "has had no record yet"
	if slowest.Watermark != batch.NoTime {
		stands = fmt.Sprintf("is at %s", types.IntValue(types.Timestamp, slowest.Watermark))
	}
	notice := sqlerr.New(sqlerr.Success, "waiting for the watermark to reach %s: %s %s", needed, q.describePartition(slowest.Name), stands)
	byHand := fmt.Sprintf("ALTER STREAM %s ADVANCE WATERMARK TO '%s'", name, needed)
	allIdle := !slices.ContainsFunc(stats.Partitions, func(p PartitionStats) bool { return !p.Idle })
	timeout := types.IntValue(types.Interval, cmp.Or(r.IdleTimeout, plan.DefaultIdleTimeout))
	switch {
	case stats.Outage != nil:
		return notice.WithDetail("The source cannot be read: %v", stats.Outage).WithHint("Reading resumes by itself."), "outage"
	case q.written.Load() || (*q.partitions.Load())[0].carried.Load():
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
