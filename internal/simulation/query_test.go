package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

type windowKind int

const (
	unwindowed windowKind = iota
	tumbling
	hopping
	cumulating
	session
	// regrouping groups on the bounds of the windows of the query before.
	regrouping
)

// span is a window's start and end.
type span struct{ start, end int64 }

type windowing struct {
	kind                  windowKind
	size, advance, offset int64
	zone                  *time.Location
	gap, maxDuration      int64
	// grace is in force whether or not the SQL states it.
	grace       int64
	statesGrace bool
	// asFunction writes the window as a table function. With perRow, WHERE reads the bounds, so each row needs its own.
	asFunction, perRow bool
}

// bound returns the instant at which the grid's clock has run that long.
func (w *windowing) bound(elapsed int64) int64 {
	shown := time.UnixMilli(elapsed + w.offset).UTC()
	if w.zone == nil {
		return shown.UnixMilli()
	}
	return time.Date(shown.Year(), shown.Month(), shown.Day(), shown.Hour(), 0, 0, 0, w.zone).UnixMilli()
}

// holding returns the windows of a row, by trying all that are near it. It is not for sessions.
func (w *windowing) holding(r row) (spans []span) {
	switch w.kind {
	case unwindowed:
		return []span{{never, forever}}
	case regrouping:
		return []span{{int64(r[startColumn].number), int64(r[endColumn].number)}}
	}
	t, margin := r.time(), w.size+2*w.advance
	if w.zone != nil {
		margin += day
	}
	for n := (t - w.offset - margin) / w.advance; n <= (t-w.offset+margin)/w.advance; n++ {
		start, end := n*w.advance, n*w.advance+w.size
		if w.kind == cumulating {
			start, end = start-(start%w.size+w.size)%w.size, start+w.advance
		}
		if s := (span{w.bound(start), w.bound(end)}); s.start <= t && t < s.end {
			spans = append(spans, s)
		}
	}
	return spans
}

// reached reports whether a watermark has reached a time or, for sessions, passed it.
func (w *windowing) reached(watermark, t int64) bool {
	return watermark > t || watermark == t && w.kind != session
}

func (w *windowing) from(source string, keys []string) string {
	if w.kind == unwindowed || w.kind == regrouping {
		return source
	}
	if !w.asFunction {
		return source + " WINDOW " + w.clause()
	}
	if !strings.HasPrefix(source, "(") {
		source = "TABLE " + source
	}
	name, lengths := "TUMBLE", []int64{w.size}
	switch w.kind {
	case hopping:
		name, lengths = "HOP", []int64{w.advance, w.size}
	case cumulating:
		name, lengths = "CUMULATE", []int64{w.advance, w.size}
	case session:
		if name, lengths = "SESSION", []int64{w.gap}; len(keys) > 0 {
			source += " PARTITION BY (" + strings.Join(keys, ", ") + ")"
		}
	}
	if w.offset != 0 {
		lengths = append(lengths, w.offset)
	}
	arguments := []string{source, "DESCRIPTOR(ts)"}
	for _, length := range lengths {
		arguments = append(arguments, intervalSQL(length))
	}
	return name + "(" + strings.Join(arguments, ", ") + ")"
}

func (w *windowing) clause() string {
	name, options := "TUMBLING", "SIZE "+lengthSQL(w.size)
	switch w.kind {
	case hopping:
		name, options = "HOPPING", options+", ADVANCE BY "+lengthSQL(w.advance)
	case session:
		name, options = "SESSION", lengthSQL(w.gap)
	}
	if w.maxDuration > 0 {
		options += ", MAX DURATION " + lengthSQL(w.maxDuration)
	}
	if w.offset != 0 {
		options += ", OFFSET " + lengthSQL(w.offset)
	}
	if w.zone != nil {
		options += fmt.Sprintf(", TIME ZONE '%s'", w.zone)
	}
	if w.statesGrace {
		options += ", GRACE PERIOD " + lengthSQL(w.grace)
	}
	return name + " (" + options + ")"
}

// The names of the columns that results have beyond their keys and calls.
const (
	startColumn = "ws"
	endColumn   = "we"
	kindColumn  = "emit_kind"
	opColumn    = "_op"
)

// The ways to fire other than the default.
const (
	discarding = "DISCARDING"
	retracting = "RETRACTING"
)

// query is one aggregate.
type query struct {
	window windowing
	where  *comparison
	keys   []string
	calls  []call
	having *condition
	// prefix starts the names of the calls' columns.
	prefix string
	// feeds is true if another query reads this one, and so needs its rows' time.
	feeds bool

	final     bool
	trigger   *trigger
	firing    string
	showsKind bool
}

func (q *query) callName(i int) string { return fmt.Sprint(q.prefix, i) }

func (q *query) appends() bool { return q.final || q.firing == discarding }

// identity returns the columns that tell one group's results from another's.
func (q *query) identity() []string {
	if q.window.kind == unwindowed {
		return q.keys
	}
	return append(slices.Clone(q.keys), startColumn, endColumn)
}

// batchSQL returns the query with no EMIT clause.
func (q *query) batchSQL(source string) string {
	outputs, groups := slices.Clone(q.keys), slices.Clone(q.keys)
	switch q.window.kind {
	case unwindowed:
	case regrouping:
		outputs, groups = q.identity(), q.identity()
	default:
		outputs = append(outputs, "window_start AS "+startColumn, "window_end AS "+endColumn)
		if q.window.asFunction {
			groups = append(groups, "window_start", "window_end")
		}
	}
	if q.feeds {
		outputs = append(outputs, "window_time AS ts")
	}
	for i, c := range q.calls {
		outputs = append(outputs, fmt.Sprintf("%s AS %s", c, q.callName(i)))
	}
	if q.showsKind {
		outputs = append(outputs, kindColumn)
	}
	sql := fmt.Sprintf("SELECT %s FROM %s", strings.Join(outputs, ", "), q.window.from(source, q.keys))
	var filters []string
	if q.where != nil {
		filters = append(filters, q.where.String())
	}
	if q.window.perRow {
		filters = append(filters, "window_start < window_end")
	}
	if len(filters) > 0 {
		sql += " WHERE " + strings.Join(filters, " AND ")
	}
	if len(groups) > 0 {
		sql += " GROUP BY " + strings.Join(groups, ", ")
	}
	if q.having != nil {
		sql += " HAVING " + q.having.String()
	}
	return sql
}

func (q *query) pushSQL(source string) string {
	if q.final {
		return q.batchSQL(source) + " EMIT FINAL"
	}
	sql := q.batchSQL(source) + " EMIT CHANGES"
	if q.trigger != nil {
		sql += " " + q.trigger.String()
	}
	return strings.TrimSpace(sql + " " + q.firing)
}

// inBatch returns the query whose FINAL rows, if no window closes before the end, are q's batch answer.
func (q *query) inBatch() *query {
	plain := *q
	plain.final, plain.trigger, plain.firing, plain.showsKind = true, nil, "", false
	return &plain
}
