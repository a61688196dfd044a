package cluster

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/kafka"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/internal/cluster/seal"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/state"
	"github.com/chronos-sql/chronos/storage"
)

// Partition n of a query's changelog holds shard n's epochs. An epoch is a Pebble batch of its
// changes, packed in pieces of one record each, and then a record keyed headKey that packs its head as JSON.
//
// Compaction cannot follow a deletion of a range, so the log is cleaned as a log-structured file system
// is. When it has grown to a few times the state, a sweep has each epoch also write some
// of the state again. Once the sweep has been through every key, the log before its start is trimmed.
const (
	headKey    = "head"
	pieceBytes = 512 << 10

	sweepFactor   = 3
	minSweptLog   = 8 << 20
	minSweepBytes = 256 << 10
)

// head is all of a shard but its operators' state.
type head struct {
	Checkpoint state.Checkpoint
	// Watermark is that of the output, and Shuffled totals the bytes sent to exchanges.
	Watermark, Shuffled int64
	// Starts is that of the last catalog.Spread whose From has been taken.
	Starts int

	// Logged counts the log's bytes since the last sweep began, and Live those that the last whole one wrote.
	Logged, Live int64
	Sweep        *sweep `json:",omitempty"`
	// Needed is the offset from which the log holds all the state.
	Needed int64
}

type sweep struct {
	// From is the offset at which it began, and Next the key that it has come to.
	From  int64
	Next  []byte
	Bytes int64
}

// place is how much of a changelog a node has applied.
type place struct {
	head
	Offset int64
}

// replica is a shard's state in the data directory, for one goroutine at a time.
type replica struct {
	n         *Node
	db        *storage.DB
	id        uint64
	topic     string
	partition int
	box       *seal.Box
	place
}

func (n *Node) newReplica(q *catalog.Query, index int) *replica {
	return &replica{n: n, db: n.runtime.DB, id: q.Spread.Shard(index), topic: q.Spread.Changelog, partition: index, box: n.key.Box(q.Spread.Changelog)}
}

func placeKey(shard uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte{storage.ClusterPrefix, replicaTag}, shard)
}

// keptShards lists the shards that a data directory has state of.
func keptShards(db *storage.DB) (shards []uint64, err error) {
	prefix := []byte{storage.ClusterPrefix, replicaTag}
	it, err := db.NewIter(&pebble.IterOptions{LowerBound: prefix, UpperBound: storage.PrefixEnd(prefix)})
	if err != nil {
		return nil, storage.Corrupt(err)
	}
	for ok := it.First(); ok; ok = it.Next() {
		shards = append(shards, binary.BigEndian.Uint64(it.Key()[len(prefix):]))
	}
	return shards, storage.Corrupt(it.Close())
}

// forget deletes a shard's state from the data directory.
func (n *Node) forget(shard uint64) error {
	b := n.runtime.DB.NewBatch()
	defer b.Close()
	if err := errors.Join(state.DropOperators(b, shard), b.Delete(placeKey(shard), nil)); err != nil {
		return err
	}
	return n.runtime.Store.CommitDeletion(b)
}

// catchUp applies the changelog up to its present end, and then for as long as goOn, which it calls once, says.
func (r *replica) catchUp(ctx context.Context, goOn func() bool) error {
	for {
		end, _, err := r.locate(ctx)
		if err != nil {
			return err
		}
		if err = r.apply(ctx, end, goOn); err == nil || ctx.Err() != nil {
			return err
		}
		// The log may have been trimmed meanwhile.
		if _, lost, again := r.locate(ctx); !lost || again != nil {
			return err
		}
	}
}

// wasOvertaken catches up, and reports whether the changelog had epochs that the replica lacked.
func (r *replica) wasOvertaken(ctx context.Context) bool {
	before := r.Offset
	err := r.catchUp(ctx, func() bool { return false })
	// Without an answer from Kafka, it may have.
	return ctx.Err() != nil || connectors.IsOutage(err) || err == nil && r.Offset != before
}

// locate finds where to read from, and the changelog's end. If the log no longer follows on from what the node has, that is lost.
func (r *replica) locate(ctx context.Context) (end int64, lost bool, err error) {
	partitions, err := r.n.kafka.Records(r.topic).Partitions(ctx)
	if err != nil {
		return 0, false, err
	}
	start, end := partitions[r.partition].Start.Offset, partitions[r.partition].End.Offset
	r.place = place{head: head{Watermark: batch.NoTime}}
	kept, err := load(r.db, placeKey(r.id), &r.place)
	if err != nil || start <= r.Offset && r.Offset <= end {
		return end, false, err
	}
	if r.Offset > end {
		return 0, false, sqlerr.New(sqlerr.DataCorrupted, "Kafka topic %q partition %d has lost committed state: it ends at offset %d, and had reached %d", r.topic, r.partition, end, r.Offset).
			WithHint("DROP the query and create it again.")
	}
	if r.place = (place{head: head{Watermark: batch.NoTime}, Offset: start}); kept {
		err = r.n.forget(r.id)
	}
	return end, true, err
}

func (r *replica) apply(ctx context.Context, end int64, goOn func() bool) error {
	reached := r.Offset >= end
	if reached && !goOn() {
		return nil
	}
	var changes []byte
	return r.n.follow(ctx, r.topic, r.partition, r.Offset, func(records []record, offset int64) (_ bool, err error) {
		for _, record := range records {
			if record.key != headKey {
				changes, err = r.box.Unpack(changes, record.value)
			} else {
				err, changes = r.applyEpoch(changes, record), nil
			}
			if errors.Is(err, seal.ErrForged) {
				err = sqlerr.New(sqlerr.DataCorrupted, "cannot restore state from offset %d of Kafka topic %q: %v", record.offset, r.topic, err)
			}
			if err != nil {
				return false, err
			}
		}
		if reached || offset < end {
			return true, nil
		}
		reached = true
		return goOn(), nil
	})
}

func (r *replica) applyEpoch(changes []byte, last record) error {
	h, err := seal.UnpackJSON[head](r.box, last.value)
	if err != nil {
		return err
	}
	b := r.db.NewBatch()
	defer b.Close()
	if changes != nil {
		if err := b.SetRepr(changes); err != nil {
			return err
		}
	}
	return r.advance(b, place{*h, last.offset + 1})
}

// advance applies the changes of an epoch that Kafka has committed.
func (r *replica) advance(changes *pebble.Batch, to place) error {
	if err := commitWith(r.db, changes, placeKey(r.id), to); err != nil {
		return err
	}
	r.place = to
	return nil
}

// log adds an epoch to a transaction, with its share of a sweep, and returns its last record.
func (r *replica) log(tx *kafka.Transaction, changes *pebble.Batch, next *head) (kafka.Receipt, error) {
	if next.Sweep != nil || next.Logged >= sweepFactor*next.Live+minSweptLog {
		// The old values go first, for the epoch's own to replace.
		swept := r.db.NewBatch()
		defer swept.Close()
		if err := errors.Join(r.sweep(swept, max(changes.Len(), minSweepBytes), next), swept.Apply(changes, nil)); err != nil {
			return kafka.Receipt{}, err
		}
		changes = swept
	}
	if !changes.Empty() {
		for piece := range slices.Chunk(changes.Repr(), pieceBytes) {
			tx.Add(r.topic, r.partition, nil, r.box.Pack(piece), time.Time{})
		}
	}
	next.Logged += int64(changes.Len()) + headBytes(next)
	text, err := json.Marshal(next)
	return tx.Add(r.topic, r.partition, []byte(headKey), r.box.Pack(text), time.Time{}), err
}

// headBytes is about what a head and its transaction's marker take in the log.
func headBytes(h *head) int64 {
	return 512 + 64*int64(len(h.Checkpoint.Partitions)+len(h.Checkpoint.Inboxes))
}

// sweep adds about that many bytes of the committed state to b.
func (r *replica) sweep(b *pebble.Batch, most int, h *head) error {
	lower, upper := state.Bounds(r.id)
	s := sweep{From: r.Offset, Next: lower}
	if h.Sweep != nil {
		s = *h.Sweep
	} else {
		h.Logged = 0
	}
	it, err := r.db.NewIter(&pebble.IterOptions{LowerBound: s.Next, UpperBound: upper})
	if err != nil {
		return storage.Corrupt(err)
	}
	for it.First(); it.Valid() && b.Len() < most && err == nil; it.Next() {
		var value []byte
		if value, err = it.ValueAndErr(); err == nil {
			err = b.Set(it.Key(), value, nil)
		}
	}
	if s.Bytes += int64(b.Len()); it.Valid() {
		s.Next = bytes.Clone(it.Key())
		h.Sweep = &s
	} else {
		h.Sweep, h.Live, h.Needed = nil, s.Bytes, s.From
	}
	return storage.Corrupt(errors.Join(err, it.Close()))
}
