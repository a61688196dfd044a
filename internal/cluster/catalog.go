package cluster

import (
	"context"
	"encoding/binary"
	"errors"

	"github.com/cockroachdb/pebble/v2"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/internal/cluster/seal"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// After the founding, each record of the catalog's topic packs a change: the version that it
// was planned against, as 64 big-endian bits, and then a Pebble batch of the catalog's keys.
const (
	basisBytes = 8
	// anyVersion is the basis of a change that counts whatever came before it.
	anyVersion = -1
)

// ErrStale is the failure of a change that was planned against what another has changed since. It can be planned again.
var ErrStale = sqlerr.New(sqlerr.SerializationFailure, "another node made a change first").WithHint("Run the statement again.")

// replayed is the catalog as far as the node has read it.
type replayed struct {
	*catalog.Snapshot
	place catalogPlace
	// successors holds the version that followed each of those that this process has replayed.
	successors map[int64]int64
}

func (n *Node) catalog() replayed {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.replayed
}

func (n *Node) replayCatalog(ctx context.Context) error {
	topic, db := n.topic(catalogTopic), n.runtime.DB
	box := n.key.Box(topic)
	var place catalogPlace
	// The data directory is ahead if loading what it has is what failed.
	if _, err := load(db, catalogPlaceKey, &place); err != nil {
		return err
	}
	if err := n.adopt(place); err != nil {
		return err
	}
	return n.follow(ctx, topic, 0, place.Offset, func(records []record, reached int64) (bool, error) {
		for _, r := range records {
			if err := n.replay(box, &place, r); err != nil {
				return false, err
			}
		}
		place.Offset = reached
		return true, n.adopt(place)
	})
}

// replay applies a change to the data directory, if it counts.
func (n *Node) replay(box *seal.Box, place *catalogPlace, r record) error {
	change, err := box.Unpack(nil, r.value)
	if err != nil {
		if r.key != foundingKey {
			n.log.Warn("ignoring a record of the catalog's topic", "offset", r.offset, "error", err.Error())
		}
		return nil
	}
	before := place.Version
	if basis := int64(binary.BigEndian.Uint64(change)); basis != before && basis != anyVersion {
		return nil
	}
	b := n.runtime.DB.NewBatch()
	defer b.Close()
	if err := b.SetRepr(change[basisBytes:]); err != nil {
		return err
	}
	place.Offset, place.Version = r.offset+1, r.offset+1
	n.update(func() { n.replayed.successors[before] = place.Version })
	return commitWith(n.runtime.DB, b, catalogPlaceKey, place)
}

// adopt makes what the data directory has the node's catalog.
func (n *Node) adopt(place catalogPlace) (err error) {
	now := n.catalog()
	if now.Snapshot == nil || place.Version != now.Version {
		if now.Snapshot, err = n.host.Adopt(place.Version); err != nil {
			return err
		}
	}
	n.update(func() { n.replayed.Snapshot, n.replayed.place = now.Snapshot, place })
	return nil
}

// syncTimeout outlasts the open transaction of a node that has died.
const syncTimeout = 3 * writeTimeout

var errBehind = &connectors.Outage{Err: sqlerr.New(sqlerr.ConnectionFailure, "this node cannot catch up with the cluster's catalog").WithHint("Its log says why.")}

// Sync returns once the node has every change to the catalog that any node had acknowledged before the call.
func (n *Node) Sync(ctx context.Context) error {
	ends, err := n.kafka.Ends(ctx, n.topic(catalogTopic))
	if err != nil || n.catalog().place.Offset >= ends[0] {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, syncTimeout, errBehind)
	defer cancel()
	return n.await(ctx, func() bool { return n.replayed.place.Offset >= ends[0] })
}

func (n *Node) packChange(basis int64, b *pebble.Batch) []byte {
	return n.key.Box(n.topic(catalogTopic)).Pack(append(binary.BigEndian.AppendUint64(nil, uint64(basis)), b.Repr()...))
}

// Propose changes the catalog, unless it is past the version that the change was planned against, and returns the new one.
func (n *Node) Propose(ctx context.Context, basis int64, b *pebble.Batch) (version int64, err error) {
	if version, err = n.produce(ctx, n.topic(catalogTopic), nil, n.packChange(basis, b)); err != nil {
		return basis, err
	}
	counted := false
	err = n.await(ctx, func() bool {
		counted = n.replayed.successors[basis] == version
		return n.replayed.place.Offset >= version
	})
	if err == nil && !counted {
		return basis, ErrStale
	}
	return version, err
}

// fail stops a query on every node, unless it has been changed since it ran into the error.
func (n *Node) fail(ctx context.Context, q *catalog.Query, cause error) error {
	for {
		now := n.catalog()
		present := now.Query(q.Name)
		if present == nil || present.ID != q.ID || present.Spread.Revision != q.Spread.Revision || present.Spread.Failed() {
			return nil
		}
		edit, failed := now.Edit(n.runtime.DB.NewBatch()), present.Revised()
		failed.Spread.Failure = sqlerr.From(cause)
		edit.PutQuery(failed)
		_, err := n.Propose(ctx, now.Version, edit.Batch)
		if edit.Batch.Close(); err == nil {
			n.log.Error("query failed", "query", q.Name, "error", cause.Error())
		}
		if !errors.Is(err, ErrStale) {
			return err
		}
	}
}
