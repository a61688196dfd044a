package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chronos-sql/chronos/internal/integration/rig"
)

// workloads keep no output, so that the figures are those of reading, shuffling and keeping state.
var workloads = []struct{ name, statement string }{
	{"windows", `CREATE TABLE measured WITH (CONNECTOR='blackhole') AS
		SELECT who, count(*) AS n, sum(amount) AS total FROM events WINDOW TUMBLING (SIZE 1 MINUTE) GROUP BY who EMIT FINAL`},
	{"changes", `CREATE TABLE measured WITH (CONNECTOR='blackhole') AS
		SELECT who, count(*) AS n, sum(amount) AS total FROM events GROUP BY who EMIT CHANGES`},
	{"join", `CREATE STREAM measured WITH (CONNECTOR='blackhole') AS
		SELECT a.id, b.amount FROM (SELECT * FROM events WHERE id % 2 = 0) a JOIN (SELECT * FROM events WHERE id % 2 = 1) b WITHIN 2 SECONDS ON a.id + 1 = b.id`},
}

// cost is what some events took, or what all have so far.
type cost struct {
	workload, input           string
	events, shuffled, commits int64
	cpu                       time.Duration
}

func (c cost) cpuPerEvent() float64 { return c.cpu.Seconds() / float64(c.events) }

// deployment is the servers being measured: a cluster's nodes, or one alone.
type deployment struct {
	servers   []*rig.Server
	clustered bool
	conn      *pgx.Conn
}

// measure runs every workload on that many nodes or, for none, on a single server.
func measure(ctx context.Context, o options, folder string, backlog, live *load, nodes int) (costs []cost, err error) {
	name := rig.UniqueName("scale")
	d := &deployment{clustered: nodes > 0}
	defer func() {
		for _, server := range d.servers {
			err = errors.Join(err, server.Stop(context.Background()))
		}
		err = errors.Join(err, live.broker.DeleteCluster(context.Background(), name))
	}()
	for node := range max(nodes, 1) {
		flags := []string{"--kafka", o.kafka, "--data-dir", filepath.Join(folder, fmt.Sprint(name, node)), "--memory-limit", "1GiB"}
		if d.clustered {
			flags = append(flags, "--cluster", name, "--cluster-secret", name, "--shards", fmt.Sprint(o.shards))
		}
		server, err := rig.Serve(o.program, io.Discard, flags...)
		if err != nil {
			return nil, err
		}
		d.servers = append(d.servers, server)
	}
	if err := d.connect(ctx); err != nil {
		return nil, err
	}
	defer d.conn.Close(ctx)
	for _, w := range workloads {
		for _, events := range []*load{backlog, live} {
			c, err := d.run(ctx, w.statement, events, events == live)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", w.name, err)
			}
			c.workload = w.name
			costs = append(costs, c)
		}
	}
	return costs, nil
}

// connect waits for every node to be in the cluster.
func (d *deployment) connect(ctx context.Context) (err error) {
	if d.conn, err = d.servers[0].Connect(ctx); err != nil {
		return err
	}
	return rig.Until(ctx, func() bool {
		nodes, _ := rig.Rows(ctx, d.conn, "SELECT name FROM chronos.nodes")
		return !d.clustered || len(nodes) == len(d.servers)
	})
}

// run measures a query from its creation until it has read a backlog or, if live, while new events arrive.
func (d *deployment) run(ctx context.Context, statement string, events *load, live bool) (c cost, err error) {
	input, start, skipped := "backlog", "earliest", 0
	if live {
		input, start, skipped = "live", "latest", events.sent
	}
	var before cost
	if err := d.execute(ctx, fmt.Sprintf(`SET 'auto.offset.reset' = '%s';
		CREATE STREAM events (id BIGINT, who INT, amount INT, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '1' SECOND)
		WITH (KAFKA_TOPIC='%s', VALUE_FORMAT='JSON', IDLE_TIMEOUT='1 day')`, start, events.topic)); err != nil {
		return c, err
	}
	if before.cpu, err = d.cpu(); err == nil {
		err = d.execute(ctx, statement+"; FLUSH")
	}
	if err == nil && live {
		before, err = d.total(ctx)
		err = cmp.Or(err, events.trickle(ctx), d.execute(ctx, "FLUSH"))
	}
	if err != nil {
		return c, err
	}
	after, err := d.total(ctx)
	if want := int64(events.sent - skipped); err != nil || after.events != want {
		return c, cmp.Or(err, fmt.Errorf("it read %d of %d events", after.events, want))
	}
	c = cost{input: input, events: after.events, shuffled: after.shuffled - before.shuffled, commits: after.commits - before.commits, cpu: after.cpu - before.cpu}
	return c, d.execute(ctx, fmt.Sprintf("DROP %s measured; DROP STREAM events", strings.Fields(statement)[1]))
}

func (d *deployment) execute(ctx context.Context, statement string) error {
	_, err := rig.Rows(ctx, d.conn, statement)
	return err
}

func (d *deployment) total(ctx context.Context) (c cost, err error) {
	if c.cpu, err = d.cpu(); err == nil {
		err = d.conn.QueryRow(ctx, "SELECT rows_in, checkpoints FROM chronos.queries").Scan(&c.events, &c.commits)
	}
	if err == nil && d.clustered {
		err = d.conn.QueryRow(ctx, "SELECT sum(shuffled_bytes)::bigint FROM chronos.shards").Scan(&c.shuffled)
	}
	return c, err
}

// cpu returns the user and system time of all the servers so far.
func (d *deployment) cpu() (total time.Duration, err error) {
	for _, server := range d.servers {
		used, err := rig.CPU(server.PID())
		if err != nil {
			return 0, err
		}
		total += used
	}
	return total, nil
}
