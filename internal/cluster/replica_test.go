package cluster

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/chronos-sql/chronos/connectors/kafka"
	"github.com/chronos-sql/chronos/connectors/native"
	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/internal/cluster/seal"
	"github.com/chronos-sql/chronos/state"
	"github.com/chronos-sql/chronos/storage"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newTestReplica returns a replica in a new data directory.
func newTestReplica(t *testing.T, brokers *kafka.Cluster, key seal.Key) *replica {
	db, err := storage.Open("data", storage.Options{FS: vfs.NewMem()})
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	store, err := native.Open(db)
	must(t, err)
	n := &Node{kafka: brokers, key: key, runtime: &exec.Runtime{DB: db, Store: store, Now: time.Now}}
	return n.newReplica(&catalog.Query{Spread: &catalog.Spread{FirstShard: catalog.FirstID, Changelog: "changelog"}}, 0)
}

func (r *replica) contents(t *testing.T) map[string]string {
	lower, upper := state.Bounds(r.id)
	it, err := r.db.NewIter(&pebble.IterOptions{LowerBound: lower, UpperBound: upper})
	must(t, err)
	contents := map[string]string{}
	for it.First(); it.Valid(); it.Next() {
		contents[string(it.Key())] = string(it.Value())
	}
	must(t, it.Close())
	return contents
}

// randomChanges overwrites and deletes among a few megabytes of keys, most of which then stay as they are for long.
func randomChanges(t *testing.T, r *replica, random *rand.Rand, keys int) *pebble.Batch {
	prefix, _ := state.Bounds(r.id)
	key := func(n int) []byte { return fmt.Appendf(bytes.Clone(prefix), "%06d", n) }
	b := r.db.NewBatch()
	from := random.IntN(keys)
	must(t, b.DeleteRange(key(from), key(from+20), nil))
	for range 200 {
		must(t, b.Set(key(random.IntN(keys)), bytes.Repeat(fmt.Append(nil, random.Uint32()), 100), nil))
	}
	must(t, b.Delete(key(random.IntN(keys)), nil))
	return b
}

// TestSweptChangelogRestores trims the log as soon as it may, and has replicas that are near, far behind and empty read it.
func TestSweptChangelogRestores(t *testing.T) {
	t.Parallel()
	ctx, random := t.Context(), rand.New(rand.NewPCG(1, 1))
	fake, err := kfake.NewCluster(kfake.NumBrokers(1))
	must(t, err)
	defer fake.Close()
	brokers := kafka.NewCluster(fake.ListenAddrs())
	defer brokers.Close()
	must(t, brokers.CreateOwnTopic(ctx, "changelog", 1, nil))
	key, err := seal.Derive("secret", []byte("sixteen bytes..."))
	must(t, err)
	transactor, err := brokers.Fence(ctx, "owner", time.Minute)
	must(t, err)
	defer transactor.Close()

	owner, near, behind := newTestReplica(t, brokers, key), newTestReplica(t, brokers, key), newTestReplica(t, brokers, key)
	check := func(r *replica) {
		t.Helper()
		must(t, r.catchUp(ctx, func() bool { return false }))
		if got, want := r.contents(t), owner.contents(t); !maps.Equal(got, want) || r.Offset != owner.Offset {
			t.Fatalf("a replica has %d keys at offset %d, and the owner %d at %d", len(got), r.Offset, len(want), owner.Offset)
		}
	}
	sweeps := 0
	for epoch := 0; sweeps < 2; epoch++ {
		keys := 100
		if epoch < 20 || epoch%10 == 0 {
			keys = 3000
		}
		changes, next, needed := randomChanges(t, owner, random, keys), owner.head, owner.Needed
		var last kafka.Receipt
		must(t, transactor.Commit(ctx, func(tx *kafka.Transaction) (err error) {
			last, err = owner.log(tx, changes, &next)
			return err
		}))
		_, _, offset := last.Place()
		must(t, owner.advance(changes, place{next, offset + 1}))
		must(t, changes.Close())
		if next.Needed > needed {
			sweeps++
			must(t, brokers.Trim(ctx, "changelog", map[int]int64{0: next.Needed}))
		}
		if epoch == 5 {
			check(behind)
		}
		if epoch%25 == 0 || next.Sweep != nil && epoch%3 == 0 {
			check(near)
		}
		if epoch > 1000 {
			t.Fatal("the log is never swept")
		}
	}
	// Only a former owner's error is no fault of its query's.
	if owner.wasOvertaken(ctx) || !behind.wasOvertaken(ctx) {
		t.Error("the replica that is behind, and no other, should have been overtaken")
	}
	check(near)
	check(behind)
	check(newTestReplica(t, brokers, key))
}
