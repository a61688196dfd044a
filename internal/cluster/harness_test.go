package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/chronos-sql/chronos/internal/cluster"
	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/internal/integration/rig"
	"github.com/chronos-sql/chronos/sql"
)

const (
	clusterName = "test"
	secret      = "the cluster's secret"
)

// site is a fake Kafka, on which a test starts engines.
type site struct {
	*testing.T
	ctx     context.Context
	brokers []string
	kafka   *rig.Kafka
	fake    *kfake.Cluster
}

func newSite(t *testing.T) *site {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	s := &site{T: t, ctx: ctx}
	fake, err := kfake.NewCluster(kfake.NumBrokers(1))
	s.must(err)
	t.Cleanup(fake.Close)
	s.fake, s.brokers = fake, fake.ListenAddrs()
	s.kafka, err = rig.NewKafka(s.brokers[0])
	s.must(err)
	t.Cleanup(s.kafka.Close)
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// config returns that of a node with a new data directory.
func (s *site) config() engine.Config {
	return engine.Config{
		DataDir: "data", FS: vfs.NewMem(), Kafka: s.brokers, MemoryLimit: 64 << 20, Parallelism: 2,
		Cluster: cluster.Options{Name: clusterName, Secret: secret}, Log: slog.New(slog.NewTextHandler(s.Output(), nil)),
	}
}

// node is an engine, in a cluster or not, and a session with it.
type node struct {
	*site
	config  engine.Config
	engine  *engine.Engine
	session *engine.Session
}

func (s *site) start(config engine.Config) *node {
	s.Helper()
	e, err := engine.Open(config)
	s.must(err)
	n := &node{site: s, config: config, engine: e, session: e.NewSession(engine.SessionOptions{})}
	s.Cleanup(n.stop)
	return n
}

func (s *site) join() *node { return s.start(s.config()) }

func (s *site) alone() *node {
	config := s.config()
	config.Cluster = cluster.Options{}
	return s.start(config)
}

func (n *node) stop() {
	if n.engine != nil {
		n.session.Close()
		n.must(n.engine.Close())
		n.engine = nil
	}
}

// try runs a statement in a session, and returns its rows with | between the values.
func try(ctx context.Context, session *engine.Session, text string) (rows []string, err error) {
	source, _, err := sql.Next(text, 0)
	if err != nil {
		return nil, err
	}
	statement, err := session.Parse(source)
	if err != nil {
		return nil, err
	}
	result, err := session.Execute(ctx, statement, nil)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	for {
		b, err := result.Next(ctx)
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if err != nil {
			return rows, err
		}
		for _, row := range b.Sel {
			var values []string
			for _, c := range b.Cols {
				values = append(values, c.Get(row).String())
			}
			rows = append(rows, strings.Join(values, "|"))
		}
	}
}

// run runs statements, and returns the rows of the last.
func (n *node) run(statements ...string) (rows []string) {
	n.Helper()
	for _, text := range statements {
		var err error
		if rows, err = try(n.ctx, n.session, text); err != nil {
			n.Fatalf("%s: %v", text, err)
		}
	}
	return rows
}

// expect checks a statement's rows, in any order.
func (n *node) expect(text string, want ...string) {
	n.Helper()
	if got := n.run(text); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		n.Errorf("%s:\n got %q\nwant %q", text, got, want)
	}
}

// eventually waits until a statement has the given rows.
func (n *node) eventually(text string, want ...string) {
	n.Helper()
	var got []string
	if rig.Until(n.ctx, func() bool { got, _ = try(n.ctx, n.session, text); return slices.Equal(got, want) }) != nil {
		n.Fatalf("%s:\n got %q\nwant %q", text, got, want)
	}
}

func (n *node) refuses(text, because string) {
	n.Helper()
	if _, err := try(n.ctx, n.session, text); err == nil || !strings.Contains(err.Error(), because) {
		n.Errorf("%s: got error %v, want one with %q", text, err, because)
	}
}

func jsonRecord(topic string, partition int, format string, values ...any) *kgo.Record {
	return &kgo.Record{Topic: topic, Partition: int32(partition), Value: fmt.Appendf(nil, format, values...)}
}

func (s *site) produce(records ...*kgo.Record) {
	s.Helper()
	s.must(s.kafka.ProduceSync(s.ctx, records...).FirstErr())
}

// ownTopics lists the cluster's topics, without what all their names start with.
func (s *site) ownTopics() (names []string) {
	topics, err := s.kafka.Admin.ListTopics(s.ctx)
	s.must(err)
	for _, name := range topics.Names() {
		if suffix, ours := strings.CutPrefix(name, "_chronos."+clusterName+"."); ours {
			names = append(names, suffix)
		}
	}
	return names
}
