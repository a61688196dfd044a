package exec

import (
	"math"
	"sync/atomic"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/state"
)

// partition is a query's progress through one partition of its source.
type partition struct {
	name  string
	owner *sourceTask
	// identity is that of the position that the run started from.
	identity string
	first    int64

	// These belong to the owner. Serial counts the partitions that it was assigned before.
	serial   int
	position connectors.Position
	// stop is the offset at which a query that does not follow its source ends.
	stop int64
	// ready is false from when a read finds nothing until the reader wakes the task.
	ready bool
	// marks are waiting to be reached, in order.
	marks []offsetMark
	// lead holds the watermark after each of the last few chunks, of which chunks have been read.
	lead   [leadChunks]int64
	chunks int
	// own is the watermark that the rows alone give, for when a writer stops supplying one.
	own int64
	// dormantAt is the offset from which it holds no watermark back.
	dormantAt int64

	// The owner publishes these. Delivered counts records, good or bad.
	offset, watermark, delivered atomic.Int64
	ended, gone, carried         atomic.Bool
	outage                       atomic.Pointer[error]

	// The coordinator publishes these.
	// Cleared is the offset up to which a scan that waits its turn may read.
	end, cleared atomic.Int64
	idle         atomic.Bool

	// The coordinator keeps what it last told a follower's task.
	toldEnd     int64
	toldDormant bool
}

// never is an offset that is not reached.
const never = math.MaxInt64

func (p *partition) dormant() bool { return p.position.Offset >= p.dormantAt || p.gone.Load() }

// readable reports whether a read may find something.
func (p *partition) readable() bool { return p.ready && !p.ended.Load() && !p.gone.Load() }

type offsetMark struct{ offset, watermark int64 }

// leadChunks is how many chunks a partition may be ahead of another however much time
// they span. With fewer, tasks would spend their time waiting for each other.
const leadChunks = 32

// noteChunk records that a chunk has been read.
func (p *partition) noteChunk() {
	p.lead[p.chunks%leadChunks] = p.watermark.Load()
	p.chunks++
}

// trailingWatermark returns the watermark as it was leadChunks ago.
func (p *partition) trailingWatermark() int64 {
	if p.chunks < leadChunks {
		return batch.NoTime
	}
	return p.lead[p.chunks%leadChunks]
}

// maxMarks bounds the marks that a partition far behind keeps. Dropping one only delays a watermark.
const maxMarks = 256

func newPartition(saved state.Partition) *partition {
	p := &partition{name: saved.Name, identity: saved.Position.Identity, first: saved.First, position: saved.Position, own: batch.NoTime, dormantAt: never}
	p.offset.Store(saved.Position.Offset)
	p.watermark.Store(saved.Watermark)
	p.ended.Store(saved.Ended)
	return p
}

func (p *partition) checkpoint() state.Partition {
	return state.Partition{Scan: p.owner.scan.node, Name: p.name, Position: p.position, Watermark: p.watermark.Load(), Ended: p.ended.Load(), First: p.first}
}

// raise moves the watermark up, and reports whether it moved.
func (p *partition) raise(watermark int64) bool {
	if watermark <= p.watermark.Load() {
		return false
	}
	p.watermark.Store(watermark)
	p.owner.highest = max(p.owner.highest, watermark)
	return true
}

func (p *partition) addMark(mark Mark) {
	next := offsetMark{mark.Offsets[p.name], mark.Watermark}
	if last := len(p.marks) - 1; last >= 0 && (p.marks[last].offset == next.offset || last+1 >= maxMarks) {
		next.watermark = max(next.watermark, p.marks[last].watermark)
		p.marks = p.marks[:last]
	}
	p.marks = append(p.marks, next)
}

// reachMarks applies the marks at or before an offset.
func (p *partition) reachMarks(offset int64) {
	for ; len(p.marks) > 0 && p.marks[0].offset <= offset; p.marks = p.marks[1:] {
		p.raise(p.marks[0].watermark)
	}
}

// replacedBy reports whether a listing shows another partition under this one's name. Its reader is then about to fail.
func (p *partition) replacedBy(listed connectors.Partition) bool {
	return p.identity != "" && p.identity != listed.End.Identity
}

// behind reports whether the partition is known to have records that can be read.
func (p *partition) behind() bool {
	return !p.ended.Load() && p.offset.Load() < p.end.Load() && p.outage.Load() == nil
}
