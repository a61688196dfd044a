package state

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/storage"
)

// Checkpoint is how far a query had come at the end of an epoch. It is stored
// as JSON. The zero value is a query that will start at the earliest records.
type Checkpoint struct {
	Partitions []Partition
	// Inboxes is set for one of several shards.
	Inboxes []Inbox `json:",omitempty"`
	Counts  Counts
	// Emitted is the watermark of the query's output. It is nil if some rows before that were still to be given.
	Emitted *int64 `json:",omitempty"`
	// Finished is true once a bounded input has been read to its end.
	Finished bool `json:",omitempty"`
}

// Watermark returns the least of the partitions' watermarks.
func (c *Checkpoint) Watermark() int64 {
	if len(c.Partitions) == 0 {
		return batch.NoTime
	}
	return slices.MinFunc(c.Partitions, func(a, b Partition) int { return cmp.Compare(a.Watermark, b.Watermark) }).Watermark
}

// Partition is a query's progress through one partition of a source.
type Partition struct {
	// Scan is the id of the plan node that reads it.
	Scan      int
	Name      string
	Position  connectors.Position
	Watermark int64
	Ended     bool `json:",omitempty"`
	// First is the offset at which the query began to read it.
	First int64 `json:",omitempty"`
}

// Inbox is a shard's progress through one partition of its query's exchanges.
type Inbox struct {
	Partition int
	// Position is that of the next message, of which Taken rows have been.
	Position connectors.Position
	Taken    int `json:",omitempty"`
	// Watermarks holds each sender's.
	Watermarks []int64
}

// StandsAt reports whether two checkpoints are at the same place in every input.
func (c *Checkpoint) StandsAt(other *Checkpoint) bool {
	return slices.Equal(c.Partitions, other.Partitions) &&
		slices.EqualFunc(c.Inboxes, other.Inboxes, func(a, b Inbox) bool { return a.Position == b.Position && a.Taken == b.Taken })
}

// Counts totals a query's rows and its committed epochs.
type Counts struct{ In, Out, Rejected, Epochs int64 }

// Plus returns the sum of two totals.
func (c Counts) Plus(other Counts) Counts {
	return Counts{c.In + other.In, c.Out + other.Out, c.Rejected + other.Rejected, c.Epochs + other.Epochs}
}

func checkpointKey(query uint64) []byte {
	return binary.AppendUvarint([]byte{storage.CheckpointPrefix}, query)
}

// Save adds the checkpoint to b.
func (c *Checkpoint) Save(b *pebble.Batch, query uint64) error {
	value, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return b.Set(checkpointKey(query), value, nil)
}

// LoadCheckpoint returns a query's last checkpoint, or the zero value if it has none.
func LoadCheckpoint(db *storage.DB, query uint64) (Checkpoint, error) {
	var c Checkpoint
	value, closer, err := db.Get(checkpointKey(query))
	if errors.Is(err, pebble.ErrNotFound) {
		return c, nil
	}
	if err != nil {
		return c, storage.Corrupt(err)
	}
	defer closer.Close()
	if err := json.Unmarshal(value, &c); err != nil {
		return c, sqlerr.New(sqlerr.DataCorrupted, "a query's checkpoint is corrupt: %v", err)
	}
	return c, nil
}

// DropQuery adds to b the deletion of a query's checkpoint and operator state.
func DropQuery(b *pebble.Batch, query uint64) error {
	return errors.Join(b.Delete(checkpointKey(query), nil), DropOperators(b, query))
}
