package exec

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// RejectColumns describes the rows that have been set aside. Record is the record as
// text. Where its bytes are not text, raw has them and record shows what it can.
var RejectColumns = []types.Column{
	{Name: "query", Type: types.Of(types.String)},
	{Name: "source", Type: types.Of(types.String)},
	{Name: "partition", Type: types.Of(types.String)},
	{Name: "position", Type: types.Of(types.BigInt)},
	{Name: "reason", Type: types.Of(types.String)},
	{Name: "detail", Type: types.Of(types.String)},
	{Name: "record", Type: types.Of(types.String)},
	{Name: "raw", Type: types.Of(types.Bytes)},
}

// maxRejectedBytes keeps a rejected record small enough to be written to a topic.
const maxRejectedBytes = 128 << 10

// reject is a record that is set aside. A result row has no partition or position.
type reject struct {
	partition string
	position  int64
	record    []byte
	reason    operator.Reason
	cause     error
}

// Reject sets aside a row of a batch.
func (t *task) Reject(b *batch.Batch, row int32, reason operator.Reason, cause error) error {
	r := reject{reason: reason, cause: cause}
	if len(b.Origin.Positions) > 0 {
		r.partition, r.position = b.Origin.Partition, b.Origin.Positions[row]
	}
	if len(b.Origin.Records) > 0 {
		r.record = t.legible(b.Origin.Records[row])
	} else if t.readsStream() && r.partition != "" {
		r.record = t.scan.recall(r.partition, r.position)
	}
	if len(b.Origin.Records) == 0 && r.record == nil {
		values := make([]string, len(b.Cols))
		for i, c := range b.Cols {
			values[i] = c.Get(row).String()
		}
		r.record = fmt.Appendf(nil, "(%s)", strings.Join(values, ", "))
	}
	return t.setAside(r)
}

// legible returns a record in a form that its user can read.
func (t *task) legible(record []byte) []byte {
	if t.scan != nil && t.scan.Legible != nil {
		return t.scan.Legible(record)
	}
	return record
}

func (t *task) readsStream() bool {
	return t.scan != nil && t.scan.Relation != nil && t.scan.Relation.Kind == plan.Stream
}

// origins returns the scans that the task's rows may come from.
func (t *task) origins() []*scan {
	if t.scan != nil {
		return []*scan{t.scan}
	}
	return t.q.scans
}

func (t *task) failsOnReject() bool {
	return slices.ContainsFunc(t.origins(), func(s *scan) bool { return s.FailOnReject })
}

func (t *task) sourceName() string {
	var names []string
	for _, s := range t.origins() {
		if !slices.Contains(names, s.spec.Relation) {
			names = append(names, s.spec.Relation)
		}
	}
	return strings.Join(names, ", ")
}

func (t *task) setAside(r reject) error {
	q := t.q
	if t.failsOnReject() {
		cause := sqlerr.From(r.cause)
		if t.readsStream() && r.partition != "" {
			cause.Message = t.describePlace(r) + ": " + cause.Message
		}
		return cause
	}
	t.open.counts.Rejected++
	total := q.rejected.Add(1)
	if q.config.Notify != nil && q.notices.allow(total, q.now()) {
		q.config.Notify(t.describeReject(r, total))
	}
	if q.config.RejectLog == nil || q.config.ReadsRejects != nil && q.config.ReadsRejects() {
		return nil
	}
	if t.open.rejects == nil {
		t.open.rejects = t.newSpool()
	}
	if t.rejectRow == nil {
		t.rejectRow = batch.New(batch.TypesOf(RejectColumns))
	}
	partition, position := types.NullOf(types.Of(types.String)), types.NullOf(types.Of(types.BigInt))
	if r.partition != "" {
		partition, position = types.StringValue(r.partition), types.IntValue(types.BigInt, r.position)
	}
	record := batch.View(r.record[:min(len(r.record), maxRejectedBytes)])
	text := asText(record)
	t.rejectRow.Reset(0)
	t.rejectRow.AppendValues(types.StringValue(q.config.Name), types.StringValue(t.sourceName()), partition, position,
		types.StringValue(string(r.reason)), types.StringValue(asText(r.cause.Error())), types.StringValue(text),
		types.Value{Type: types.Of(types.Bytes), Str: record, Null: text == record})
	t.rejectRow.Time[0] = q.now()
	return t.open.rejects.Add(t.rejectRow)
}

// asText replaces the bytes that PostgreSQL's clients cannot take as text.
func asText(s string) string {
	const replacement = string(utf8.RuneError)
	return strings.ReplaceAll(strings.ToValidUTF8(s, replacement), "\x00", replacement)
}

func (t *task) describePlace(r reject) string {
	switch {
	case r.partition == "" && len(t.q.scans) > 1:
		return "a row"
	case r.partition == "":
		return "a result row"
	case t.scan.Relation.Connector.Kind == plan.File:
		return fmt.Sprintf("line %d of %s", r.position, t.scan.describePartition(r.partition))
	default:
		return fmt.Sprintf("offset %d in %s", r.position, t.scan.describePartition(r.partition))
	}
}

func (t *task) describeReject(r reject, total int64) *sqlerr.Error {
	cause := sqlerr.From(r.cause)
	notice := sqlerr.New(sqlerr.Warning, "set aside %s (%s): %s", t.describePlace(r), r.reason, asText(cause.Message))
	notice.Hint = cause.Hint
	if total >= FirstNotices {
		notice.Detail = fmt.Sprintf("That makes %d. Not all of them get a notice.", total)
	}
	return notice
}

const (
	// FirstNotices is how many of a query's rejects each get a notice.
	FirstNotices   = 3
	noticeInterval = 10 * time.Second
)

// noticeLimiter lets the first few rejects be reported, and then one now and again.
type noticeLimiter struct {
	mu   sync.Mutex
	last int64
}

func (l *noticeLimiter) allow(total, now int64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if total > FirstNotices && now-l.last < noticeInterval.Microseconds() {
		return false
	}
	l.last = now
	return true
}
