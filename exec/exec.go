// Package exec runs plans.
//
// A plan is cut into stages at exchanges. Each stage runs as tasks: goroutines
// that drive a chain of operators and share nothing mutable. Rows, watermarks
// and barriers travel between them in order, on bounded queues, so a slow stage
// slows the source. Every sender sends its watermark to every receiver, after
// its rows, and a receiver takes the least.
//
// One more goroutine coordinates each query. It cuts the stream into epochs with
// barriers, and commits each epoch as one value: changes of state, input
// positions, watermarks, output and the rows set aside. Tasks go on with the next
// epoch meanwhile. A query that stops for any reason resumes from its last commit.
//
// In a cluster a query is several such runs, its shards. They differ only in how an
// exchange carries its messages and in who makes an epoch durable: see Shard.
//
// Runtime, Query and Results are safe for concurrent use.
package exec

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/native"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/state"
	"github.com/chronos-sql/chronos/storage"
	"github.com/chronos-sql/chronos/watermark"
)

// Runtime is what all queries share.
type Runtime struct {
	DB     *storage.DB
	Store  *native.Store
	Budget *state.Budget
	// Parallelism is the most tasks in a stage.
	Parallelism int
	// BatchRows is the most rows in a batch. Zero means batch.DefaultRows.
	BatchRows int
	// InTurns has every query read its inputs one at a time, so that tests get rows in one order.
	InTurns bool
	// Now is the wall clock of triggers, idleness and arrival times.
	Now func() time.Time

	transients atomic.Uint64
	poolsMade  sync.Once
	pools      pools
}

// Config describes one run of a query.
type Config struct {
	// ID names a persistent query's stored state. Zero makes the query transient:
	// it stores state only to make room in memory, and leaves none behind.
	ID   uint64
	Name string
	Root *plan.Node
	// Inputs has an entry for each scan, by its node's id.
	Inputs map[int]Input
	// Steps has an entry for each plan.Step, by its node's id.
	Steps map[int]Step
	// From is where to start. A partition that it lacks is read from its earliest record.
	From state.Checkpoint

	// Shard is set if the query is part of a cluster.
	Shard *Shard

	Output Output
	// Instruments, if set, go on from what they measured of earlier runs.
	Instruments *Instruments
	// RejectLog, if set, takes the rows set aside. Its columns are RejectColumns.
	RejectLog *native.Log
	// DivertRejects, if set, takes a transient query's rejects in place of RejectLog.
	DivertRejects func([]*native.Spool) error
	// ReadsRejects, if set, reports whether rows of RejectLog now flow to the query. It then
	// only counts what it sets aside, which could otherwise come back for ever.
	ReadsRejects func() bool
	// Notify is told of rows set aside and of what the query waits for. It must not block.
	Notify func(*sqlerr.Error)
	// Warn, if there is no Notify, is told of what seems wrong with a source as a whole, such as a column that it lacks.
	Warn func(*sqlerr.Error)
}

// Input is what one scan reads.
type Input struct {
	// Relation is nil if there is no FROM. The query closes Source.
	Relation *plan.Relation
	Source   connectors.Source
	// Marks are watermarks that were set by hand.
	Marks []Mark
	// Carried, if set, returns the watermark of the query that writes Source,
	// as of what that has published. It replaces the rows' own, until written is false.
	Carried func() (watermark int64, written bool)
	// CatchUp, if set, returns once the queries that write Source have committed all their present input.
	CatchUp func(context.Context) error
	// Elsewhere, if set, reports on the partitions that other shards read, in a fixed order with new ones last.
	Elsewhere func() []watermark.Report
	// Legible, if set, turns a record of our own format into text, for when it is set aside.
	Legible func(record []byte) []byte
	// Timer, if set, makes operators that take each chunk before it has watermarks, and set its rows' times. They
	// get only Push. With Punctuated, they also set Watermarks, to what each row says that the watermark has reached.
	Timer      Factory
	Punctuated bool
	// FailOnReject ends the query at the first row that it would set aside.
	FailOnReject bool
}

// Output is where a query's rows go. With nothing set, they are computed and dropped.
type Output struct {
	// Results hands rows to a client as they come. The query closes it.
	Results *Results
	// Targets take the rows with each commit.
	Targets []Target
	// Leaves makes a query that finishes step down as its logs' writer, instead of ending their time.
	Leaves bool
	// Backlog, if set, returns the bytes of output that a sink has yet to take.
	Backlog func() int64
}

// Target is a log, a table or both.
type Target struct {
	Log   *native.Log
	Table *native.Table
	// Writes is true if the query is a registered writer of Log, which then carries its watermark.
	Writes bool
}

// Mark says that a source's watermark is at least Watermark once each partition
// has been read up to its offset. A partition with none has reached it.
type Mark struct {
	Offsets   map[string]int64
	Watermark int64
}

// MarkAt returns a mark after all that has been written to the partitions.
func MarkAt(partitions []connectors.Partition, watermark int64) Mark {
	mark := Mark{Offsets: make(map[string]int64, len(partitions)), Watermark: watermark}
	for _, p := range partitions {
		mark.Offsets[p.Name] = p.End.Offset + p.Unsettled
	}
	return mark
}

func (rt *Runtime) batchRows() int { return cmp.Or(rt.BatchRows, batch.DefaultRows) }

// An epoch is cut short when it reaches either of these sizes. While it is committed
// its changes of state are held in memory once more, and its output several times over.

func (rt *Runtime) maxUnsavedBytes() int64 { return rt.Budget.Limit() / 2 }

func (rt *Runtime) maxOutputBytes() int64 { return min(rt.Budget.Limit()/8, 32<<20) }
