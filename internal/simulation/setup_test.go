package simulation

import "slices"

// The connectors that a setup may use.
const (
	native = "native"
	files  = "file"
	kafka  = "kafka"
)

// idleTimeout is longer than all of a script's ticks together, so only a silence makes a partition idle.
const idleTimeout = day

// tinyMemory holds a few dozen groups.
const tinyMemory = 48 << 10

// setup is one way to run a workload.
type setup struct {
	source     string
	partitions int
	// sink is where the last query writes, and link where the one before it does. With no link they are one statement.
	sink, link string
	// relays puts a query that only copies between the input and the rest.
	relays bool
	// asTable and linkAsTable store a result that only appends as a table.
	asTable, linkAsTable bool
	// persistent runs the workload as a persistent query, and push through a cursor. At least one is true.
	persistent, push bool

	batchRows, parallelism int
	memoryLimit            int64
	// Each step is followed by a restart, or has the disk fill up, one time in so many. Zero means never.
	restartOdds, fullDiskOdds int
	// crashes lists how many writes to the file system come before each crash.
	crashes []int
	// hasTTL gives state a time to live that is longer than the run.
	hasTTL bool
	// drops ends the run by dropping everything, with windows still open.
	drops bool
}

func newSetup(d dice, w *workload, source string) *setup {
	if w.needsEnd() {
		source = files
	}
	s := &setup{
		source: source, partitions: 1, sink: pick(d, native, files), asTable: d.oneIn(2), persistent: !d.oneIn(4),
		batchRows: pick(d, 1, 3, 16, 0, 0), parallelism: pick(d, 1, 2, 3, 5),
		memoryLimit: pick[int64](d, 12<<10, tinyMemory, 300<<10, 256<<20, 256<<20), drops: d.oneIn(8),
	}
	s.push = !s.persistent || d.oneIn(2)
	if source != native {
		s.partitions = pick(d, 1, 2, 3, 5)
	}
	if len(w.queries) > 1 && !d.oneIn(3) {
		s.link, s.linkAsTable = native, d.oneIn(3)
	}
	// Which rows are late after a relay depends on when it commits, unless none can be.
	s.relays = w.orderly && d.oneIn(3)
	if !s.persistent {
		return s
	}
	s.restartOdds, s.fullDiskOdds = pick(d, 0, 0, 3), pick(d, 0, 0, 0, 0, 8)
	s.hasTTL = w.last().window.kind == unwindowed && !w.last().appends() && d.oneIn(2)
	for range pick(d, 0, 0, 2, 5) {
		s.crashes = append(s.crashes, d.IntN(pick(d, 10, 40, 150)))
	}
	// A topic cannot be put back as it was at a crash, which the engine outlives here.
	if source == kafka && len(s.crashes) == 0 && w.last().appends() && d.oneIn(2) {
		s.sink, s.asTable = kafka, false
	}
	if source == kafka && len(s.crashes) == 0 && s.link != "" && d.oneIn(2) {
		s.link, s.linkAsTable = kafka, false
	}
	return s
}

type stepKind int

const (
	// deliver adds records to the source.
	deliver stepKind = iota
	// tick moves the wall clock by a length of time.
	tick
	// silence moves the wall clock until every partition is idle.
	silence
	// mark sets the watermark by hand.
	mark
)

// step is something that happens to a source or the clock. A FLUSH follows each.
type step struct {
	kind    stepKind
	records []record
	time    int64
}

type record struct {
	row       row
	partition int
}

// script spreads a workload's rows over partitions and steps. Some partitions get their rows a few steps after the rest.
func (s *setup) script(d dice, w *workload) (steps []step) {
	const longestLag = 2
	rounds := int(d.between(1, 6))
	if s.source == files {
		rounds = 1
	}
	lags, deliveries := make([]int, s.partitions), make([][]record, rounds+longestLag)
	for p := 1; p < s.partitions && s.source != files; p++ {
		lags[p] = d.IntN(longestLag + 1)
	}
	p, stickiness := 0, pick(d, 1, 1, 30)
	for i, r := range w.rows {
		if d.oneIn(stickiness) {
			p = d.IntN(s.partitions)
		}
		if round := i*rounds/len(w.rows) + lags[p]; r != nil || s.source != native {
			deliveries[round] = append(deliveries[round], record{r, p})
		}
	}
	if s.source == files {
		return []step{{kind: deliver, records: deliveries[0]}}
	}
	for _, records := range slices.DeleteFunc(deliveries, func(records []record) bool { return records == nil }) {
		steps = append(steps, step{kind: deliver, records: records})
		if (s.hasTTL || w.last().trigger.mentions(isPeriodic)) && !d.oneIn(3) {
			steps = append(steps, step{kind: tick, time: d.between(1, 6*second)})
		}
		switch t := records[len(records)-1].row.time(); {
		case w.orderly || !d.oneIn(4):
		case s.partitions > 1 && !s.hasTTL && d.oneIn(2):
			steps = append(steps, step{kind: silence})
		case t != never && t < startOfClock:
			steps = append(steps, step{kind: mark, time: t + d.between(-3, 6)*w.unit})
		}
	}
	if s.drops {
		return steps
	}
	return append(steps, step{kind: mark, time: afterAll}, step{kind: tick, time: slices.Max(periods)})
}
