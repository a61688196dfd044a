// Package cluster makes a server one node of several that share their queries, with
// Kafka as the distributed engine. Nodes never talk to one another, only to Kafka:
//
//   - The catalog is a topic that every node replays. A change names the version that it
//     was planned against, and counts only if no other came first, so there is no leader.
//   - A query is a fixed number of shards. A consumer group says who runs each.
//   - One transaction commits a shard's epoch: its state and positions to a changelog,
//     its messages for other shards, its output and its rejects. Its transactional id fences
//     every earlier owner, so safety never depends on the group. Pebble caches the changelog.
//   - The board is a compacted topic on which shards report how far they have come, and
//     FLUSH asks them to go further. Watermarks cross from query to query by it.
//   - Native streams and tables are topics. A node mirrors the tables that it is asked about.
//
// Every record of these topics is sealed with keys derived from the cluster's secret.
// A Node is safe for concurrent use.
package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/kafka"
	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/internal/cluster/seal"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/state"
)

// Options says which cluster to join, and how.
type Options struct {
	// Name is the cluster's, and Secret what all its nodes know.
	Name, Secret string
	// Standbys is how many other nodes keep each shard's state up to date. The most that any node asks for counts.
	Standbys int
	// Shards is the most that a query created on this node gets. Zero is two for each node, and at least six.
	Shards int
}

// Host is the engine that a node is part of.
type Host interface {
	// Adopt loads the catalog from the data directory, which has just come to a version.
	Adopt(version int64) (*catalog.Snapshot, error)
	// Configure returns what any run of a query needs, with its sources open.
	Configure(q *catalog.Query) (exec.Config, error)
	// OpenSink returns the sink of a relation that is outside Kafka.
	OpenSink(r *catalog.Relation, writer string) (connectors.Sink, error)
	// Brokers returns the Kafka cluster of the topic that a user has given a relation, or nil if it has none.
	Brokers(r *catalog.Relation) (*kafka.Cluster, error)
	// FlushClients flushes the push queries that do, or do not, read rejects, and returns those that are blocked.
	FlushClients(ctx context.Context, ofRejects bool) (skipped []string)
	// Clients returns the progress of the push queries.
	Clients() []Client
}

// Node is this process's part in a cluster.
type Node struct {
	options Options
	name    string
	host    Host
	runtime *exec.Runtime
	kafka   *kafka.Cluster
	log     *slog.Logger
	key     seal.Key
	// producer writes outside transactions.
	producer *kgo.Client
	group    *group
	writers  writers

	ctx        context.Context
	stop       context.CancelFunc
	background sync.WaitGroup

	// mu guards the rest, and changed is closed and replaced whenever any of it changes.
	mu       sync.Mutex
	changed  chan struct{}
	replayed replayed
	board    board
	plan     *assignment
	workers  map[uint64]*worker
	mirrors  map[uint64]*mirror
}

// joinTimeout is how long a node that is starting waits for Kafka.
const joinTimeout = time.Minute

var validName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// New returns a node that has yet to Join.
func New(options Options, host Host, runtime *exec.Runtime, brokers *kafka.Cluster, log *slog.Logger) (*Node, error) {
	switch {
	case len(options.Name) > 100 || !validName.MatchString(options.Name):
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%q cannot name a cluster", options.Name).
			WithHint("Use up to 100 letters, digits, hyphens and underscores.")
	case options.Secret == "":
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "a node cannot join cluster %q without its secret", options.Name).
			WithHint("Set --cluster-secret, CHRONOS_CLUSTER_SECRET or CHRONOS_PASSWORD, the same on every node.")
	case options.Shards > state.KeyGroups:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "a query can have at most %d shards", state.KeyGroups)
	}
	machine, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	n := &Node{
		options: options, name: machine + "-" + strings.ToLower(rand.Text()[:6]), host: host, runtime: runtime, kafka: brokers, log: log,
		changed: make(chan struct{}), replayed: replayed{successors: map[int64]int64{}},
		board: newBoard(), workers: map[uint64]*worker{}, mirrors: map[uint64]*mirror{},
	}
	if n.producer, err = brokers.NewClient(
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0), kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.ProducerBatchMaxBytes(kafka.MaxOwnRecordBytes),
	); err != nil {
		return nil, err
	}
	n.ctx, n.stop = context.WithCancel(context.Background())
	return n, nil
}

// Join founds the cluster if it is new, replays its catalog, and starts taking a share of its work. Close the node even if it fails.
func (n *Node) Join() error {
	ctx, cancel := context.WithTimeout(n.ctx, joinTimeout)
	defer cancel()
	for failures := 0; ; failures++ {
		err := n.identify(ctx)
		if err == nil {
			break
		}
		if !connectors.IsOutage(err) || sleep(ctx, connectors.Backoff(failures)) != nil {
			return err
		}
		if failures == 0 {
			n.log.Warn("waiting for Kafka", "error", err.Error())
		}
	}
	if err := errors.Join(n.forgetMirrors(), n.adopt(n.replayed.place)); err != nil {
		return err
	}
	n.keep("replay the catalog", n.replayCatalog)
	n.keep("read the board", n.readBoard)
	if err := errors.Join(n.Sync(n.ctx), n.syncBoard(n.ctx)); err != nil {
		return err
	}
	group, err := joinGroup(n)
	if err != nil {
		return err
	}
	n.group = group
	n.background.Go(n.employ)
	n.keep("follow the cluster's requests", n.serveClients)
	n.background.Go(n.tidyRegularly)
	n.log.Info("joined cluster", "cluster", n.options.Name, "node", n.name)
	return nil
}

// Close commits and gives up the node's shards, and leaves the cluster, whose other nodes take over at once.
func (n *Node) Close() {
	n.stop()
	n.background.Wait()
	if n.group != nil {
		n.group.client.Close()
	}
	n.writers.close()
	n.producer.Close()
}

// keep runs a duty in the background, again whenever it fails, until the node closes.
func (n *Node) keep(duty string, run func(context.Context) error) {
	n.background.Go(func() {
		n.retry(n.ctx, run, func(err error) { n.log.Warn("cannot "+duty+"; retrying", "error", err.Error()) })
	})
}

// retry calls run until ctx ends, and tell at the first of each series of failures.
func (n *Node) retry(ctx context.Context, run func(context.Context) error, tell func(error)) {
	const recovered = 30 * time.Second
	for failures := 0; ; failures++ {
		began := time.Now()
		err := run(ctx)
		if time.Since(began) > recovered {
			failures = 0
		}
		if failures == 0 && ctx.Err() == nil {
			tell(err)
		}
		if sleep(ctx, connectors.Backoff(failures)) != nil {
			return
		}
	}
}

// update makes a change under the lock, and tells all who wait.
func (n *Node) update(change func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	change()
	close(n.changed)
	n.changed = make(chan struct{})
}

// await returns once a condition, which it tests under the lock, holds.
func (n *Node) await(ctx context.Context, holds func() bool) error {
	for {
		n.mu.Lock()
		held, changed := holds(), n.changed
		n.mu.Unlock()
		if held {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-n.ctx.Done():
			return errClosed
		}
	}
}

var errClosed = sqlerr.New(sqlerr.AdminShutdown, "the server is shutting down")

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return ctx.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// signal wakes a goroutine, now or when it next waits.
type signal chan struct{}

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// produceTimeout is how long Kafka may take over a record.
const produceTimeout = 20 * time.Second

// produce appends a record to a topic of one partition, and returns the offset after it.
func (n *Node) produce(ctx context.Context, topic string, key, value []byte) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, produceTimeout)
	defer cancel()
	type outcome struct {
		end int64
		err error
	}
	// A record that has been sent cannot be called back, so the wait for it is apart.
	done := make(chan outcome, 1)
	n.producer.Produce(ctx, &kgo.Record{Topic: topic, Key: key, Value: value}, func(r *kgo.Record, err error) { done <- outcome{r.Offset + 1, err} })
	select {
	case o := <-done:
		return o.end, n.kafka.Explain(o.err, "write to", topic)
	case <-ctx.Done():
		return 0, n.kafka.Explain(ctx.Err(), "write to", topic)
	}
}
