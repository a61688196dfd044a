package exec

import (
	"slices"
	"time"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/state"
	"github.com/chronos-sql/chronos/watermark"
)

const (
	// listEvery is how often a source is asked for its partitions and their ends,
	// and listCarriedEvery how often where its watermark depends on the answer.
	listEvery        = time.Second
	listCarriedEvery = tick
	// confirmationLife is how long a listing's word that a partition is drained holds.
	confirmationLife = 2 * listEvery
)

// listing is a source's partitions at one moment.
type listing struct {
	scan       *scan
	partitions []connectors.Partition
	err        error
	// asked is when the listing was asked for, and carried the writer's watermark just before.
	asked   time.Time
	carried int64
	took    time.Duration
}

func (s *scan) list() listing {
	l := listing{scan: s, asked: time.Now(), carried: batch.NoTime}
	if s.Carried != nil {
		watermark, written := s.Carried()
		if s.written.Store(written); written {
			l.carried = watermark
		}
	}
	l.partitions, l.err = s.Source.Partitions(s.q.ctx)
	l.took = time.Since(l.asked)
	return l
}

// listInBackground sends a listing to a channel that has room for it.
func (s *scan) listInBackground(to chan<- listing) {
	s.q.spawn(func() error {
		to <- s.list()
		return nil
	})
}

// noteOutage shows or clears an outage, and reports whether err is one.
func (s *scan) noteOutage(err error) bool {
	if !connectors.IsOutage(err) {
		s.listingOutage.Store(nil)
		return false
	}
	s.listingOutage.Store(&err)
	return true
}

// progress is the coordinator's view of one scan: it finds new partitions, and moves the watermarks that rows do not.
type progress struct {
	c          *coordinator
	scan       *scan
	tasks      []*sourceTask
	partitions []*partition
	byName     map[string]*partition
	marks      []Mark
	carried    int64
	// from is the scan's part of the checkpoint that the query started from, and resumedAt its watermark.
	from      state.Checkpoint
	resumedAt int64

	// latest is the last listing, which an outage leaves empty. Listing is true while another is under way.
	latest   listing
	listedAt time.Time
	listing  bool

	// settled is how many of its records are known to have passed through every task, and settling will be after this epoch.
	settled, settling int64

	idleness watermark.Idleness
	reports  []watermark.Report
}

func newProgress(c *coordinator, s *scan) *progress {
	p := &progress{c: c, scan: s, byName: map[string]*partition{}, marks: s.Marks, carried: batch.NoTime}
	p.from.Partitions = slices.DeleteFunc(slices.Clone(c.q.config.From.Partitions), func(saved state.Partition) bool { return saved.Scan != s.node })
	p.resumedAt = p.from.Watermark()
	if follower := s.follower(); follower != nil {
		for _, saved := range p.from.Partitions {
			follower.Resume(saved.Name, saved.Position)
		}
	}
	if r := s.Relation; r != nil {
		p.idleness = watermark.Idleness{Timeout: s.idleTimeout(), RunOn: r.AdvanceWhenIdle, Delay: r.Delay}
	}
	return p
}

// begin assigns the partitions of the checkpoint and of the first listing.
func (p *progress) begin(first listing) {
	ends := map[string]int64{}
	for _, listed := range first.partitions {
		ends[listed.Name] = listed.End.Offset
	}
	for _, saved := range p.from.Partitions {
		p.add(saved, ends[saved.Name])
	}
	p.take(first)
	p.listedAt = first.asked
}

func (p *progress) add(saved state.Partition, stop int64) *partition {
	// The query's watermark cannot go back, so a new partition starts at it.
	saved.Watermark = max(saved.Watermark, p.resumedAt)
	added := newPartition(saved)
	added.stop, added.owner = stop, p.tasks[len(p.partitions)%len(p.tasks)]
	p.partitions, p.byName[saved.Name] = append(p.partitions, added), added
	all, marks := p.partitions, p.marks
	p.scan.partitions.Store(&all)
	added.owner.post(func() error {
		for _, mark := range marks {
			added.addMark(mark)
		}
		added.reachMarks(added.position.Offset)
		return added.owner.assign(added)
	})
	return added
}

// take learns from a listing that succeeded.
func (p *progress) take(l listing) {
	if p.scan.follower() != nil {
		p.follow(l)
	} else {
		p.learn(l)
	}
}

func (p *progress) learn(l listing) {
	for _, listed := range l.partitions {
		known := p.byName[listed.Name]
		if known == nil {
			known = p.add(state.Partition{Name: listed.Name, Position: listed.Start, Watermark: batch.NoTime, First: listed.Start.Offset}, listed.End.Offset)
		}
		known.end.Store(max(known.end.Load(), listed.End.Offset))
	}
	if l.asked.After(p.latest.asked) {
		p.latest = l
	}
	if l.carried > p.carried {
		p.carried = l.carried
		p.postMark(MarkAt(l.partitions, l.carried))
	}
}

func (p *progress) takeRegular(l listing) error {
	p.listing = false
	if p.scan.noteOutage(l.err) {
		// What the source said before it went silent no longer shows that nothing is unread.
		p.latest = listing{scan: l.scan, asked: l.asked}
		p.observe(p.latest)
		return nil
	}
	if l.err != nil {
		return l.err
	}
	if slices.ContainsFunc(p.tasks, (*sourceTask).stuck) {
		// A later listing will move the watermarks at least as far.
		l.carried = batch.NoTime
		p.take(l)
		return nil
	}
	p.take(l)
	p.judgeIdleness(l)
	p.forgetGone()
	return nil
}

func (p *progress) addMark(mark Mark) {
	p.marks = append(slices.Clip(p.marks), mark)
	p.postMark(mark)
}

func (p *progress) postMark(mark Mark) {
	for _, s := range p.tasks {
		s.post(func() error {
			for _, marked := range s.partitions {
				before := marked.watermark.Load()
				marked.addMark(mark)
				if marked.reachMarks(marked.position.Offset); marked.watermark.Load() != before {
					s.q.progressed.Store(true)
				}
			}
			return s.advance()
		})
	}
}

func (p *progress) tick() {
	if p.scan.bounded() {
		return
	}
	every := listEvery
	if p.scan.follower() != nil {
		every = p.followEvery()
	}
	if p.scan.Carried != nil {
		if watermark, written := p.scan.Carried(); written && watermark > p.carried || written != p.scan.written.Load() {
			every = listCarriedEvery
		}
	}
	// A short timeout needs fresher word than the regular listing gives.
	every = min(every, time.Duration(p.idleness.Timeout)*time.Microsecond/4)
	if !p.listing && time.Since(p.listedAt) >= every {
		p.listing, p.listedAt = true, time.Now()
		p.scan.listInBackground(p.c.listings)
	}
	p.observe(p.latest)
}

// ended reports whether every partition has been read to its end.
func (p *progress) ended() bool {
	return p.scan.follower() == nil && !slices.ContainsFunc(p.partitions, func(p *partition) bool { return !p.ended.Load() })
}

// delivered returns how many records the scan has read in this run.
func (p *progress) delivered() (records int64) {
	for _, each := range p.partitions {
		records += each.delivered.Load()
	}
	return records
}

// reached takes a listing, and reports whether all that it had has been read.
func (p *progress) reached(l listing) bool {
	if p.scan.bounded() {
		return p.ended()
	}
	p.take(l)
	return !slices.ContainsFunc(l.partitions, func(listed connectors.Partition) bool {
		end := listed.End.Offset
		if p.scan.written.Load() {
			// The writer's transaction has committed, though the broker may not have said so yet.
			end += listed.Unsettled
		}
		known := p.byName[listed.Name]
		return known.offset.Load() < end && !known.gone.Load() || known.replacedBy(listed)
	})
}

// observe tells the idleness rules how things stand, and returns the watermark for idle partitions.
func (p *progress) observe(l listing) int64 {
	p.reports = p.reports[:0]
	drained := make(map[string]bool, len(l.partitions))
	if time.Since(l.asked) < confirmationLife {
		for _, listed := range l.partitions {
			known := p.byName[listed.Name]
			drained[listed.Name] = known != nil && listed.Unsettled == 0 && known.offset.Load() >= listed.End.Offset
		}
	}
	for _, each := range p.partitions {
		p.reports = append(p.reports, watermark.Report{
			Delivered: each.delivered.Load(), Watermark: each.watermark.Load(),
			// A writer that supplies the watermark has judged idleness already.
			Drained: drained[each.name] && each.outage.Load() == nil && !each.carried.Load() && !p.scan.written.Load(),
		})
	}
	var elsewhere []watermark.Report
	if p.scan.Elsewhere != nil && len(p.partitions) > 0 {
		elsewhere = p.scan.Elsewhere()
	}
	floor := p.idleness.Observe(p.c.q.now(), p.reports, elsewhere...)
	for i, each := range p.partitions {
		each.idle.Store(p.idleness.Idle(i) || each.toldDormant && drained[each.name] || each.gone.Load())
	}
	return floor
}

// judgeIdleness raises the watermarks of the partitions that a listing shows to be idle.
func (p *progress) judgeIdleness(l listing) {
	floor := p.observe(l)
	for i, each := range p.partitions {
		if report := p.reports[i]; p.idleness.Idle(i) && floor > report.Watermark {
			each.owner.post(func() error { return each.owner.raiseIdle(each, report.Delivered, floor, l.asked) })
		}
	}
}
