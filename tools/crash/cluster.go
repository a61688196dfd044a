package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/chronos-sql/chronos/internal/integration/rig"
)

const clusterSize = 3

// clusterSinks names, by query, where a cluster writes it. Each pair has a shard for each partition, so not all are run.
var clusterSinks = map[string][]*sink{
	"copies": {kafkaSink, nativeSink}, "counts": {kafkaSink}, "hops": {postgresSink}, "via_topic": {nativeSink}, "via_native": {kafkaSink},
	"closed_sessions": {kafkaSink}, "live_sessions": {nativeSink}, "totals": {postgresSink}, "pairs": {kafkaSink},
}

// startNode starts a node, which becomes the one that the trial talks to.
func (t *trial) startNode(number int, flags ...string) error {
	err := t.startIn(t.nodeFolder(number), append(flags, "--cluster", t.name, "--cluster-secret", t.secret, "--standbys", "1")...)
	t.nodes[number] = t.server
	return err
}

func (t *trial) nodeFolder(number int) string {
	return filepath.Join(t.folder, fmt.Sprint("node", number))
}

// upset takes a cluster from one node to three, kills, wipes and freezes them, and leaves two.
func (t *trial) upset(ctx context.Context) error {
	if err := t.awaitNodes(ctx, 0, 1); err != nil {
		return err
	}
	for number := 1; number < clusterSize; number++ {
		if err := t.startNode(number); err != nil {
			return err
		}
	}
	for _, step := range []struct {
		done string
		do   func(context.Context) error
	}{
		{"went from 1 node to 3", func(ctx context.Context) error { return t.awaitNodes(ctx, 0, clusterSize) }},
		{"replaced a node, and its data directory", t.measureFailover},
		{"froze a node until it had lost its shards, and thawed it", t.freeze},
		{fmt.Sprintf("killed nodes %d times in all", t.kills), t.killNodes},
		{"went from 3 nodes to 2", t.shrink},
	} {
		if err := step.do(ctx); err != nil {
			return fmt.Errorf("before it %s: %w", step.done, err)
		}
		fmt.Fprintln(t.out, step.done)
	}
	return nil
}

// awaitNodes waits until a node sees every shard running, on that many nodes in all, and with a standby if there can be one.
func (t *trial) awaitNodes(ctx context.Context, asked, nodes int) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := t.nodes[asked].Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	// The balancer has done when no node has over one shard more than another.
	question := fmt.Sprintf(`SELECT count(*) = %d AND max(shards) - min(shards) <= 1 AND sum(shards) = (SELECT count(*) FROM chronos.shards)
		AND (%d = 1 OR (SELECT count(*) = count(standbys) FROM chronos.shards)) FROM chronos.nodes`, nodes, nodes)
	for {
		answer, err := rig.Rows(ctx, conn, question)
		if err != nil || answer[0] == "t" {
			return err
		}
		time.Sleep(200 * time.Millisecond)
	}
}

// measureFailover kills a node, and times how long it takes for a session to close that was open then. That
// takes every shard of the query, and a consumer outside sees it. The node comes back with no data.
func (t *trial) measureFailover(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	q := queries[slices.IndexFunc(queries, func(q *query) bool { return q.name == "closed_sessions" })]
	consumer, err := rig.NewKafka(t.kafka, kgo.ConsumeTopics(t.target(q, kafkaSink)), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	if err != nil {
		return err
	}
	defer consumer.Close()
	awaitPast := func(millis int64) error {
		for {
			fetches := consumer.PollFetches(ctx)
			if err := fetches.Err(); err != nil || slices.ContainsFunc(fetches.Records(), func(r *kgo.Record) bool { return r.Timestamp.UnixMilli() > millis }) {
				return err
			}
		}
	}
	if err := awaitPast(t.eventTime.Load()); err != nil {
		return err
	}
	const victim = 1
	killed := time.Now()
	if err := cmp.Or(t.nodes[victim].Kill(), awaitPast(t.eventTime.Load())); err != nil {
		return err
	}
	t.failover = time.Since(killed)
	fmt.Fprintf(t.out, "output resumed %s after a kill\n", t.failover.Round(100*time.Millisecond))
	return cmp.Or(os.RemoveAll(t.nodeFolder(victim)), t.startNode(victim), t.awaitNodes(ctx, victim, clusterSize))
}

func (t *trial) freeze(ctx context.Context) error {
	const victim, witness = 2, 0
	pid := t.nodes[victim].PID()
	if err := syscall.Kill(pid, syscall.SIGSTOP); err != nil {
		return err
	}
	return cmp.Or(t.awaitNodes(ctx, witness, clusterSize-1), syscall.Kill(pid, syscall.SIGCONT), t.awaitNodes(ctx, witness, clusterSize))
}

// killNodes makes the rest of the kills, each while a client inserts through the victim. Most wait for the
// cluster to settle, and the others strike while it is still restoring and moving shards.
func (t *trial) killNodes(ctx context.Context) error {
	random := rand.New(rand.NewPCG(t.seed, 3))
	for kill := 2; kill <= t.kills; kill++ {
		victim := random.IntN(clusterSize)
		t.server = t.nodes[victim]
		if err := t.killAfter(ctx, time.Duration(random.Float64()*float64(longestLife))); err != nil {
			return fmt.Errorf("at kill %d: %w", kill, err)
		}
		var flags []string
		switch kill % 5 {
		case 0:
			if err := os.RemoveAll(t.nodeFolder(victim)); err != nil {
				return err
			}
		case 1:
			flags = []string{"--memory-limit", "128MiB"}
		}
		if err := t.startNode(victim, flags...); err != nil {
			return err
		}
		if kill%3 > 0 {
			if err := t.awaitNodes(ctx, victim, clusterSize); err != nil {
				return fmt.Errorf("after kill %d: %w", kill, err)
			}
		}
	}
	return t.awaitNodes(ctx, 0, clusterSize)
}

func (t *trial) shrink(ctx context.Context) error {
	leaving := t.nodes[0]
	t.nodes[0], t.server = nil, t.nodes[1]
	return cmp.Or(leaving.Stop(ctx), t.awaitNodes(ctx, 1, clusterSize-1))
}

// compareAlone has a single server answer the same queries from the same topic, and compares the cluster's sinks with that.
func (t *trial) compareAlone(ctx context.Context) (verdicts []verdict, err error) {
	alone := &trial{options: t.options, out: t.out, name: t.name, folder: t.folder, log: t.log}
	alone.cluster = false
	if err := alone.startAndConnect(ctx); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, alone.conn.Close(ctx), alone.server.Stop(ctx)) }()
	statements := []string{t.sourceStatement()}
	for _, q := range queries {
		statements = append(statements, strings.ReplaceAll(t.queryStatement(q, nativeSink), "_copies_kafka", "_copies_native"))
	}
	if err := cmp.Or(alone.execute(ctx, statements...), alone.closeWindows(ctx)); err != nil {
		return nil, err
	}
	for _, q := range queries {
		answer, err := selectRows(ctx, alone.conn, q.columns, t.target(q, nativeSink))
		if err != nil {
			return nil, err
		}
		s := t.sinksOf(q)[0]
		rows, _, err := t.read(ctx, q, s)
		if err != nil {
			return nil, err
		}
		verdicts = append(verdicts, verdict{q.name + " as one node", s.name, compare(rows, answer)})
	}
	return verdicts, nil
}
