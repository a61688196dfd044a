package simulation

import (
	"cmp"
	"maps"
	"slices"
)

// change is one firing of a group. Before is the row that it withdraws and after the one that it emits. Either may be nil.
type change struct{ before, after row }

// group is a key's rows in one window.
type group struct {
	key  row
	span span
	rows []row
	// counted are the rows in its result: all of them, unless it discards.
	counted []row
	// pending rows have come since it last fired, the first at wall-clock time since.
	pending int
	since   int64
	// ended is true once the watermark has reached its end, and late if a pending row came after that.
	ended, late bool
	// standing holds the rows that it, or the sessions that became it, emitted last.
	standing []row
}

// model evaluates one query a row at a time, keeping every row and computing each result afresh.
type model struct {
	*query
	// next is the model of the query that reads this one, if there is one.
	next *model
	// open holds the groups of each key.
	open           map[string][]*group
	watermark, now int64
	changes        []change
	// disordered is true once a row has counted that was behind its watermark by more than the grace.
	disordered bool
}

func newModel(queries []*query, now int64) *model {
	if len(queries) == 0 {
		return nil
	}
	return &model{query: queries[0], next: newModel(queries[1:], now), open: map[string][]*group{}, watermark: never, now: now}
}

func (m *model) last() *model {
	if m.next == nil {
		return m
	}
	return m.next.last()
}

// take adds a row whose partition has the given watermark, or returns why it is set aside.
func (m *model) take(r row, watermark int64) (reason string) {
	if !m.where.holds(r) {
		return ""
	}
	w := &m.window
	if w.kind != unwindowed && r.time() == never {
		return "decode"
	}
	spans := []span{{r.time(), r.time() + w.gap}}
	if w.kind != session {
		spans = w.holding(r)
	}
	if spans = slices.DeleteFunc(spans, func(s span) bool { return w.reached(watermark, s.end+w.grace) }); len(spans) == 0 {
		return "late"
	}
	if slices.ContainsFunc(m.calls, func(c call) bool { return c.fails(r) }) {
		return "eval"
	}
	m.disordered = m.disordered || r.time() < watermark-w.grace
	key := r.show(m.keys)
	if w.kind == session {
		m.addToSessions(key, r)
		return ""
	}
	for _, s := range spans {
		at := slices.IndexFunc(m.open[key], func(g *group) bool { return g.span == s })
		if at < 0 {
			at, m.open[key] = len(m.open[key]), append(m.open[key], &group{key: r, span: s})
		}
		g := m.open[key][at]
		g.rows, g.counted = append(g.rows, r), append(g.counted, r)
		m.arrive(g)
	}
	return ""
}

// addToSessions cuts all of a key's open rows into sessions again.
func (m *model) addToSessions(key string, r row) {
	old, rows := m.open[key], []row{r}
	for _, g := range old {
		rows = append(rows, g.rows...)
	}
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.time(), b.time()) })
	var sessions []*group
	for _, each := range rows {
		t, last := each.time(), len(sessions)-1
		if last < 0 || t > sessions[last].span.end || m.window.maxDuration > 0 && t-sessions[last].span.start > m.window.maxDuration {
			sessions, last = append(sessions, &group{key: r, span: span{start: t}}), last+1
		}
		sessions[last].rows, sessions[last].span.end = append(sessions[last].rows, each), t+m.window.gap
	}
	m.open[key] = sessions
	for i, g := range sessions {
		if same := slices.IndexFunc(old, func(o *group) bool { return o.span == g.span && len(o.rows) == len(g.rows) }); same >= 0 {
			sessions[i] = old[same]
			continue
		}
		g.counted = []row{r}
		for _, o := range old {
			if g.span.start <= o.span.start && o.span.start <= g.span.end-m.window.gap {
				g.inherit(o)
			}
		}
		if m.firing != discarding {
			g.counted = g.rows
		}
		m.arrive(g)
	}
}

func (g *group) inherit(old *group) {
	if old.pending > 0 && (g.pending == 0 || old.since < g.since) {
		g.since = old.since
	}
	g.pending, g.counted, g.standing = g.pending+old.pending, append(g.counted, old.counted...), append(g.standing, old.standing...)
}

func (m *model) arrive(g *group) {
	if g.pending++; g.pending == 1 {
		g.since = m.now
	}
	g.ended = m.window.reached(m.watermark, g.span.end)
	if g.late = g.ended; m.due(g) {
		m.fire(g)
	}
}

func (m *model) due(g *group) bool {
	return !m.final && (m.trigger == nil || m.trigger.holds(func(t *trigger) bool {
		switch {
		case t.period > 0:
			return g.pending > 0 && m.now/t.period > g.since/t.period
		case t.rows > 0:
			return g.pending >= t.rows
		case t.when != nil:
			return t.when.holds(g.counted)
		}
		return g.ended
	}))
}

func (m *model) fire(g *group) {
	var c change
	if m.having.holds(g.counted) {
		c.after = m.result(g)
	}
	for _, old := range g.standing {
		if m.window.kind != session || old[startColumn] == number(g.span.start) && old[endColumn] == number(g.span.end) {
			c.before = old
		} else {
			m.changes = append(m.changes, change{before: old})
		}
	}
	m.changes = append(m.changes, c)
	g.pending, g.late, g.standing = 0, false, nil
	switch {
	case m.firing == discarding:
		g.counted = nil
	case c.after != nil && m.next != nil:
		m.next.take(c.after, never)
	case c.after != nil:
		g.standing = []row{c.after}
	}
}

func (m *model) result(g *group) row {
	r := row{startColumn: number(g.span.start), endColumn: number(g.span.end), "ts": number(g.span.end - 1)}
	for _, key := range m.keys {
		r[key] = g.key[key]
	}
	for i, c := range m.calls {
		r[m.callName(i)] = c.over(g.counted)
	}
	switch {
	case g.late:
		r[kindColumn] = text("late")
	case g.ended:
		r[kindColumn] = text("on_time")
	default:
		r[kindColumn] = text("early")
	}
	return r
}

// advance moves the query's watermark, which is forever at the end of the input.
func (m *model) advance(watermark int64) {
	if watermark <= m.watermark {
		return
	}
	m.watermark = watermark
	w := &m.window
	if watermark == forever && m.final && w.kind == unwindowed && len(m.keys) == 0 && len(m.open) == 0 {
		m.fire(&group{})
	}
	for _, key := range slices.Sorted(maps.Keys(m.open)) {
		m.open[key] = slices.DeleteFunc(m.open[key], func(g *group) bool {
			if !g.ended && w.reached(watermark, g.span.end) {
				g.ended = true
				// Where emit_kind is shown, reaching the end is a change of its own.
				if m.trigger.mentions(isOnWatermark) && (g.pending > 0 || m.showsKind && m.firing != discarding) && m.due(g) {
					m.fire(g)
				}
			}
			closed := w.reached(watermark, g.span.end+w.grace)
			if closed && g.pending > 0 {
				m.fire(g)
			}
			return closed
		})
		if len(m.open[key]) == 0 {
			delete(m.open, key)
		}
	}
	if m.next != nil {
		m.next.advance(m.heldBack())
	}
}

// heldBack returns the watermark of the query's own rows, whose time is a millisecond before their window's end.
func (m *model) heldBack() int64 {
	switch {
	case m.watermark == forever:
		return forever
	case m.window.kind == session:
		return m.watermark - m.window.grace - 1
	}
	return m.watermark - m.window.grace
}

// tick moves the wall clock.
func (m *model) tick(now int64) {
	m.now = now
	for _, groups := range m.open {
		for _, g := range groups {
			if g.pending > 0 && m.trigger.mentions(isPeriodic) && m.due(g) {
				m.fire(g)
			}
		}
	}
	if m.next != nil {
		m.next.tick(now)
	}
}

// reject is a record that was set aside. Its position counts from 0.
type reject struct {
	partition, position int
	reason              string
}

// reference is the model of a whole workload: its partitions, and the queries that read them.
type reference struct {
	*workload
	first *model
	// By partition: the watermark, and how many records it has had.
	watermarks []int64
	lengths    []int
	// undecodable and refused are the records set aside by whatever reads the input, and by the first query.
	undecodable, refused []reject
	accepted             []row
}

func newReference(w *workload, partitions int) *reference {
	return &reference{
		workload: w, first: newModel(w.queries, startOfClock),
		watermarks: slices.Repeat([]int64{never}, partitions), lengths: make([]int, partitions),
	}
}

func (ref *reference) apply(s step) {
	switch s.kind {
	case deliver:
		for _, r := range s.records {
			ref.read(r)
		}
	case tick:
		ref.first.tick(ref.first.now + s.time)
	case silence:
		ref.first.tick(ref.first.now + idleTimeout)
		ref.raise(slices.Max(ref.watermarks))
	case mark:
		ref.raise(s.time)
	}
}

func (ref *reference) read(r record) {
	p, position := r.partition, ref.lengths[r.partition]
	if ref.lengths[p]++; r.row == nil {
		ref.undecodable = append(ref.undecodable, reject{p, position, "decode"})
		return
	}
	ref.accepted = append(ref.accepted, r.row)
	if reason := ref.first.take(r.row, ref.watermarks[p]); reason != "" {
		ref.refused = append(ref.refused, reject{p, position, reason})
	}
	// A row from the future moves no watermark. None is within a minute of the clock.
	if t := r.row.time(); t != never && t < ref.first.now {
		ref.watermarks[p] = max(ref.watermarks[p], t-ref.delay)
	}
	ref.first.advance(slices.Min(ref.watermarks))
}

func (ref *reference) raise(watermark int64) {
	for p := range ref.watermarks {
		ref.watermarks[p] = max(ref.watermarks[p], watermark)
	}
	ref.first.advance(slices.Min(ref.watermarks))
}

// batchAnswer returns the result over all the rows so far, none of them late.
func (ref *reference) batchAnswer() []change {
	var queries []*query
	for _, q := range ref.queries {
		queries = append(queries, q.inBatch())
	}
	m := newModel(queries, startOfClock)
	for _, r := range ref.accepted {
		m.take(r, never)
	}
	m.advance(forever)
	return m.last().changes
}
