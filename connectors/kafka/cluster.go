// Package kafka reads relations from Kafka topics and writes them there,
// exactly once and in ksqlDB's record layout.
//
// A Cluster and its Sources are safe for concurrent use. A Reader or a Sink
// belongs to one goroutine and has connections of its own.
//
// Readers send their own fetch requests through franz-go instead of using its
// consumer, which decompresses a whole response at once, builds a struct for
// every record, and cannot resume a partition during a long poll. Here records
// stay as the broker sent them until Read decodes them into columns. Writers
// likewise build their own batches, since its producer locks, counts and calls back for every record.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/connection"
	"github.com/chronos-sql/chronos/connectors/registry"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const (
	// lookupTimeout is how long a healthy broker may take to answer from memory.
	lookupTimeout = 5 * time.Second
	// writeTimeout is how long it may take over a request that must be replicated.
	writeTimeout = 20 * time.Second
	// linger is how long a retired cluster keeps unused connections. It outlasts any request.
	linger = 3 * writeTimeout
)

// Cluster is a Kafka cluster. It connects when first used.
type Cluster struct {
	// Registry holds the schemas of its topics, or is nil. It is set before first use.
	Registry *registry.Client

	access *access

	mu     sync.Mutex
	closed bool
	shared *kgo.Client
	// idle holds, by topic, the producer that the last Produce left behind.
	idle map[string]idleProducer
	// used is when a client was last lent or returned, and reaper is set once the cluster is retired.
	used   time.Time
	reaper *time.Timer
}

// NewCluster returns the cluster that the brokers at seeds (host:port) belong to, reached with no security.
func NewCluster(seeds []string) *Cluster {
	return NewClusterWith(connection.Unsecured(seeds))
}

// NewClusterWith returns the cluster that a connection reaches.
func NewClusterWith(settings connection.Settings) *Cluster {
	return &Cluster{access: newAccess(settings), idle: map[string]idleProducer{}}
}

// Close frees the cluster's connections. Readers and sinks close their own.
func (c *Cluster) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	c.disconnect()
}

// Retire is Close for a cluster that some may still be using: it frees the connections whenever they go unused.
func (c *Cluster) Retire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reaper = time.AfterFunc(linger, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if time.Since(c.used) >= linger {
			c.disconnect()
		}
	})
}

// noteUse needs the lock, as does disconnect.
func (c *Cluster) noteUse() {
	if c.used = time.Now(); c.reaper != nil {
		c.reaper.Reset(linger)
	}
}

func (c *Cluster) disconnect() {
	if c.shared != nil {
		c.shared.Close()
		c.shared = nil
	}
	for _, p := range c.idle {
		p.close()
	}
	clear(c.idle)
}

// NewClient returns a client with the cluster's brokers and security, which the caller closes.
func (c *Cluster) NewClient(options ...kgo.Opt) (*kgo.Client, error) {
	if len(c.access.Brokers()) == 0 {
		return nil, sqlerr.New(sqlerr.ObjectNotInRequiredState, "no Kafka brokers are configured").
			WithHint("Start Chronos with --kafka HOST:PORT.")
	}
	client, err := kgo.NewClient(slices.Concat(c.access.options, []kgo.Opt{
		kgo.MetadataMinAge(100 * time.Millisecond),
		kgo.RetryBackoffFn(func(tries int) time.Duration { return connectors.Backoff(min(tries, 4)) / 4 }),
		kgo.MaxDecompressBatchBytes(maxInflatedBytes),
		kgo.DisableClientMetrics(),
	}, options)...)
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid Kafka settings: %v", err)
	}
	return client, nil
}

// Ping logs in to a broker.
func (c *Cluster) Ping(ctx context.Context) error {
	_, err := c.brokers(ctx)
	return c.explainAs(err, "cannot connect to Kafka")
}

// brokers returns the cluster's metadata, without its topics.
func (c *Cluster) brokers(ctx context.Context) (*kmsg.MetadataResponse, error) {
	return lookup(ctx, c, brokersRequest().RequestWith)
}

func brokersRequest() *kmsg.MetadataRequest {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{}
	return request
}

// admin returns the client for short requests. It gives up soon, so that its
// callers can show an outage while they retry.
func (c *Cluster) admin() (*kgo.Client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, kgo.ErrClientClosed
	}
	c.noteUse()
	var err error
	if c.shared == nil {
		c.shared, err = c.NewClient(kgo.RetryTimeout(time.Second))
	}
	return c.shared, err
}

// lookup sends a request that changes nothing to any broker that can answer it.
func lookup[Response kmsg.Response](ctx context.Context, c *Cluster, send func(context.Context, kmsg.Requestor) (Response, error)) (Response, error) {
	client, err := c.admin()
	if err != nil {
		var none Response
		return none, err
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	response, err := send(ctx, client)
	if err == nil {
		c.access.proven.Store(true)
	}
	return response, err
}

// explain words a failure to act on a topic, and makes it an Outage unless the
// broker's answer is final. Errors that are worded already pass through.
func (c *Cluster) explain(err error, action, topic string) error {
	return c.explainAs(err, fmt.Sprintf("cannot %s Kafka topic %q", action, topic))
}

func (c *Cluster) explainAs(err error, cannot string) error {
	if _, worded := errors.AsType[*sqlerr.Error](err); worded || err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	a := c.access
	if refusal := a.refusal(err, cannot); refusal != nil {
		return a.setback(refusal)
	}
	refusal, answered := errors.AsType[*kerr.Error](err)
	switch {
	case errors.Is(err, kgo.ErrMaxDecompress):
		return sqlerr.New(sqlerr.LimitExceeded, "%s: %v", cannot, errTooInflated)
	case !answered:
		return &connectors.Outage{Err: sqlerr.New(sqlerr.ConnectionFailure, "%s: no answer from %s: %v", cannot, a.Value(connection.BootstrapServers), err).
			WithHint("Check that Kafka is running, that this address and those that the brokers advertise can be reached, and which security protocol the port expects.")}
	case isPassing(refusal):
		return &connectors.Outage{Err: sqlerr.New(sqlerr.ConnectionFailure, "%s: %v", cannot, err)}
	case strings.HasSuffix(refusal.Message, "AUTHORIZATION_FAILED"):
		return sqlerr.New(sqlerr.InsufficientPrivilege, "%s: %v", cannot, err)
	default:
		return sqlerr.New(sqlerr.IOError, "%s: %v", cannot, err)
	}
}

// isPassing reports whether starting afresh may get past a broker's refusal.
func isPassing(refusal *kerr.Error) bool {
	switch refusal {
	case kerr.UnknownServerError, kerr.BrokerNotAvailable, kerr.ConcurrentTransactions,
		kerr.InvalidProducerIDMapping, kerr.UnknownProducerID, kerr.OutOfOrderSequenceNumber, kerr.DuplicateSequenceNumber,
		kerr.InvalidTxnState, kerr.TransactionAbortable, kerr.OperationNotAttempted:
		return true
	}
	return refusal.Retriable
}

// sleep waits for d, or until ctx is done.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
