package cluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"

	"github.com/cockroachdb/pebble/v2"

	"github.com/chronos-sql/chronos/internal/cluster/seal"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/storage"
)

// A node keeps, as JSON,
//
//	k 'c'        its catalogPlace
//	k 's' shard  a replica's place, where the shard's id is 64 bits and big-endian
var catalogPlaceKey = []byte{storage.ClusterPrefix, 'c'}

const replicaTag = 's'

// founding is the catalog topic's first record, as JSON, and the only one in the clear.
type founding struct {
	Format int
	// Salt tells this cluster from an earlier one of its name, and goes into its key.
	Salt []byte
	// Proof is sealed with that key.
	Proof []byte
}

const foundingKey = "founding"

// catalogPlace is which cluster a data directory belongs to, and how much of its catalog it has.
type catalogPlace struct {
	Cluster string
	Salt    []byte
	// Offset is how far the topic has been read, and Version the offset after the last change that counted.
	Offset, Version int64
}

// load reads a key's JSON, and reports whether there was any.
func load[T any](db *storage.DB, key []byte, into *T) (bool, error) {
	value, closer, err := db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, storage.Corrupt(err)
	}
	defer closer.Close()
	return true, json.Unmarshal(value, into)
}

// commitWith applies b together with a key's JSON. It does not sync, since Kafka has all that a node does.
func commitWith[T any](db *storage.DB, b *pebble.Batch, key []byte, value T) error {
	text, err := json.Marshal(value)
	if err = errors.Join(err, db.CheckSpace(2*int64(b.Len())), b.Set(key, text, nil)); err != nil {
		return err
	}
	return b.Commit(pebble.NoSync)
}

// CheckAlone refuses a data directory that belongs to a cluster, and so has only a part of its data.
func CheckAlone(db *storage.DB) error {
	var place catalogPlace
	if found, err := load(db, catalogPlaceKey, &place); !found || err != nil {
		return err
	}
	return sqlerr.New(sqlerr.ObjectNotInRequiredState, "the data directory belongs to a node of cluster %q", place.Cluster).
		WithHint("Start serve with --cluster %s, or choose another --data-dir.", place.Cluster)
}

// identify finds the cluster's key, and checks that the secret and the data directory are the cluster's.
func (n *Node) identify(ctx context.Context) error {
	db, place := n.runtime.DB, &n.replayed.place
	joined, err := load(db, catalogPlaceKey, place)
	if err == nil && !joined {
		err = checkUnused(db)
	}
	if err != nil {
		return err
	}
	if joined && place.Cluster != n.options.Name {
		return CheckAlone(db)
	}
	first, err := n.found(ctx)
	if err != nil {
		return err
	}
	if _, err := n.key.Box(foundingKey).Open(nil, first.Proof); err != nil {
		return sqlerr.New(sqlerr.InvalidPassword, "this node's secret is not that of cluster %q", n.options.Name).
			WithHint("Give every node the same --cluster-secret or, without that, the same CHRONOS_PASSWORD.")
	}
	if joined && !bytes.Equal(place.Salt, first.Salt) {
		return sqlerr.New(sqlerr.ObjectNotInRequiredState, "the data directory belongs to another cluster named %q", n.options.Name).
			WithHint("Check --kafka. If the cluster's topics were deleted, empty the data directory.")
	}
	place.Cluster, place.Salt = n.options.Name, first.Salt
	b := db.NewBatch()
	defer b.Close()
	return errors.Join(commitWith(db, b, catalogPlaceKey, place), n.kafka.CreateOwnTopic(ctx, n.topic(boardTopic), 1, boardSettings), n.kafka.CreateOwnTopic(ctx, n.topic(rejectsTopic), 1, nil))
}

func checkUnused(db *storage.DB) error {
	it, err := db.NewIter(&pebble.IterOptions{LowerBound: []byte{storage.CatalogPrefix}, UpperBound: []byte{storage.CatalogPrefix + 1}})
	if err != nil {
		return storage.Corrupt(err)
	}
	if it.First() {
		err = sqlerr.New(sqlerr.ObjectNotInRequiredState, "the data directory has the definitions of a single server, which a cluster cannot take over").
			WithHint("Give the node a new --data-dir, and create the streams and queries again.")
	}
	return errors.Join(err, it.Close())
}

// found returns the cluster's first record, and sets the key. Of the nodes that find none and write their own, the first wins.
func (n *Node) found(ctx context.Context) (first founding, err error) {
	topic := n.topic(catalogTopic)
	if err := n.kafka.CreateOwnTopic(ctx, topic, 1, nil); err != nil {
		return first, err
	}
	ends, err := n.kafka.Ends(ctx, topic)
	own := founding{Format: storage.FormatVersion, Salt: []byte(rand.Text())}
	if err == nil && ends[0] == 0 {
		err = n.offer(ctx, own)
	}
	if err != nil {
		return first, err
	}
	if err := n.follow(ctx, topic, 0, 0, func(records []record, _ int64) (bool, error) {
		if len(records) > 0 && (records[0].key != foundingKey || json.Unmarshal(records[0].value, &first) != nil) {
			return false, sqlerr.New(sqlerr.DataCorrupted, "Kafka topic %q is not the catalog of a cluster", topic).WithHint("Choose another name for --cluster.")
		}
		return len(records) == 0, nil
	}); err != nil {
		return first, err
	}
	if !bytes.Equal(first.Salt, own.Salt) {
		n.key, err = seal.Derive(n.options.Secret, first.Salt)
	}
	return first, errors.Join(err, storage.CheckVersion("cluster "+n.options.Name, first.Format))
}

func (n *Node) offer(ctx context.Context, own founding) (err error) {
	if n.key, err = seal.Derive(n.options.Secret, own.Salt); err != nil {
		return err
	}
	own.Proof = n.key.Box(foundingKey).Seal(nil, nil)
	text, err := json.Marshal(own)
	if err == nil {
		_, err = n.produce(ctx, n.topic(catalogTopic), []byte(foundingKey), text)
	}
	return err
}
