package connectors

import (
	"context"
	"time"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// Source is a relation's rows, in partitions. It is safe for concurrent use.
type Source interface {
	// Partitions lists the partitions as they are now, in a stable order. Only a Follower may have none.
	// It makes one attempt, and returns an Outage if that may succeed later.
	Partitions(ctx context.Context) ([]Partition, error)
	// Bounded reports whether every partition ends by itself.
	Bounded() bool
	// NewReader returns a reader with no partitions. Each task has its own.
	NewReader(options ReadOptions) (Reader, error)
	// Close frees the source once its readers are closed.
	Close()
}

// Partition is one ordered sequence of records.
type Partition struct {
	Name string
	// Start is the earliest position that can be read, and End the one after the
	// last record that exists now. Reading brings Chunk.Next's offset to End's or past it.
	Start, End Position
	// Unsettled counts the offsets past End that are written but wait on an open transaction.
	Unsettled int64
	// Dormant is true if no more is expected after End, so that no watermark need wait for it.
	Dormant bool
}

// Position is a place between two records. It is stored in checkpoints.
type Position struct {
	Offset int64
	// Line counts the lines before Offset, where offsets are bytes.
	Line int64 `json:",omitempty"`
	// Identity tells this partition from another that later takes its name.
	Identity string `json:",omitempty"`
	// File is set where Offset only measures progress: in a file that is compressed, transcoded or followed.
	File FilePosition `json:",omitzero"`
}

// FilePosition is a place in a file's text.
type FilePosition struct {
	// Text is the offset, in bytes of UTF-8.
	Text int64 `json:",omitempty"`
	// The rest is for a followed file. Drained is true if all that the mark covers has been read.
	FileMark
	Drained bool `json:",omitempty"`
	// Past is how many of its bytes are still to be passed over, for a query that starts at the latest record.
	Past int64 `json:",omitempty"`
}

// FileMark tells a file from others, wherever it is moved or copied to.
type FileMark struct {
	Path           string `json:",omitempty"`
	Inode          uint64 `json:",omitempty"`
	Size, Modified int64  `json:",omitempty"`
	Compressed     bool   `json:",omitempty"`
	// Head is a hash of the first HeadBytes once decompressed, and Tail of the last few bytes as they are.
	HeadBytes  int    `json:",omitempty"`
	Head, Tail uint64 `json:",omitempty"`
}

// ReadOptions says what a reader delivers.
type ReadOptions struct {
	// Columns lists the positions of the relation's columns to decode, in the order wanted.
	Columns []int
	// MaxRows is the most records in a chunk.
	MaxRows int
	// Spare is how many more goroutines the reader has cores for.
	Spare int
	// Wake is called, from any goroutine, when Read may have something new. It never blocks.
	Wake func()
	// Now is the clock for records with no time of their own.
	Now func() time.Time
}

// Reader reads some partitions of a source, for one goroutine.
type Reader interface {
	// Assign adds a partition to read from a position, without waiting on the network.
	Assign(partition string, from Position) error
	// Read returns what is ready in a partition, and never waits for more. A
	// partition that is not being read takes bounded memory and starves no other.
	//
	// An error is final. A reader that cannot go on from its position, because
	// records were removed or the partition was replaced, fails and says so.
	Read(partition string) (Chunk, error)
	Close()
}

// Chunk is consecutive records of one partition. It is borrowed until the reader's next Read.
type Chunk struct {
	// Batch is nil if there are no rows. Time holds each record's own time, and Origin is set.
	// The runtime may change Time and Watermarks.
	Batch *batch.Batch
	// Bad lists the records that could not be decoded. They are not in Batch.Sel.
	Bad []BadRecord
	// Next is the position after the chunk. It is always set, and can advance with no rows.
	Next Position
	// Carried is true if the writer supplies the watermark. Watermark then held before these rows.
	Carried   bool
	Watermark int64
	// End is true once the partition has nothing after Next, and never will.
	End bool
	// Stay asks for this partition to be read next too, since to leave it now would cost time or order.
	Stay bool
	// Outage is why nothing can be read for now. The reader retries by itself.
	Outage error
	// Notices are for the user: what was odd about the input, though it could be read.
	Notices []*sqlerr.Error
}

// BadRecord is a record that could not be decoded.
type BadRecord struct {
	// Position is as in batch.Origin.
	Position int64
	Record   []byte
	Err      error
}

// Follower is an endless source whose partitions come and go. Its reader never wakes a task, and has
// only what listings have shown. A partition that ends has gone, which closes no window.
type Follower interface {
	// Resume tells of a partition in the checkpoint, before the first listing.
	Resume(partition string, from Position)
	// Forget leaves partitions that have ended out of later listings.
	Forget(partitions []string)
}

// Seeker is a source whose records can be found by offset and time.
type Seeker interface {
	// PositionAt returns the position of a partition's first record whose own time
	// is at least the given microsecond, or else the partition's end.
	PositionAt(ctx context.Context, partition string, micros int64) (Position, error)
}

// Acknowledger is a source that shows outside tools how far a query has read.
type Acknowledger interface {
	// Acknowledge records committed positions. Recovery never relies on them.
	Acknowledge(ctx context.Context, query string, positions map[string]Position) error
}

// Outage marks a failure of another system that is worth retrying.
type Outage struct{ Err error }

func (o *Outage) Error() string { return o.Err.Error() }

func (o *Outage) Unwrap() error { return o.Err }
