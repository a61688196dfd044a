package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"

	client "github.com/chronos-sql/chronos/connectors/registry"
	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const memoryLimit = 48 << 20

// trial is one run of a case.
type trial struct {
	*testCase
	definitions []*definition
	broker      *broker
	registry    *registry
	engine      *engine.Engine
	session     *engine.Session
	// relations holds those over Kafka, in order of creation, even if they have been dropped.
	relations []relation

	mu sync.Mutex
	// notices tell of records that were set aside.
	notices []error
}

type relation struct {
	*plan.Relation
	with map[string]string
}

// runCase returns why a case fails, or nil.
func runCase(ctx context.Context, c *testCase, brokers []string) (err error) {
	script, err := c.script()
	if err != nil {
		return err
	}
	t := &trial{testCase: c, definitions: definitionsIn(script), registry: newRegistry()}
	defer t.registry.Close()
	if t.broker, err = openBroker(brokers); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, t.broker.close(context.WithoutCancel(ctx))) }()
	if err := t.prepareTopics(ctx); err != nil {
		return err
	}
	schemas, err := client.New(client.Options{URL: t.registry.URL()})
	if err != nil {
		return err
	}
	t.engine, err = engine.Open(engine.Config{
		DataDir: "data", FS: vfs.NewMem(), MemoryLimit: memoryLimit, Log: slog.New(slog.DiscardHandler), Notify: t.notice,
		Kafka: t.broker.seeds, Registry: schemas,
	})
	if err != nil {
		return err
	}
	t.session = t.engine.NewSession(engine.SessionOptions{})
	err = t.run(ctx, script)
	t.session.Close()
	if err = errors.Join(err, t.engine.Close()); err != nil {
		return errors.Join(err, errors.Join(t.notices...))
	}
	return nil
}

func (t *trial) notice(_ string, notice *sqlerr.Error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.notices = append(t.notices, fmt.Errorf("notice: %w", notice))
}

// prepareTopics makes the topics that the case takes to exist, and registers their schemas.
func (t *trial) prepareTopics(ctx context.Context) error {
	var existing, written []string
	partitions := map[string]int32{}
	for _, given := range t.Topics {
		if err := t.registry.addTopic(given, t.definitions); err != nil {
			return err
		}
		existing, partitions[given.Name] = append(existing, given.Name), given.Partitions
	}
	for _, d := range t.definitions {
		if written = append(written, d.topic()); !d.derived && !slices.Contains(written[:len(written)-1], d.topic()) {
			existing = append(existing, d.topic())
		}
	}
	for _, r := range t.Outputs {
		written = append(written, r.Topic)
	}
	if err := t.broker.reserve(ctx, append(written, existing...)); err != nil {
		return err
	}
	slices.Sort(existing)
	for _, name := range slices.Compact(existing) {
		asked, _ := strconv.ParseInt(stated(t.definitions, name, "PARTITIONS"), 10, 32)
		if err := t.broker.create(ctx, name, cmp.Or(partitions[name], int32(asked), 1)); err != nil {
			return err
		}
	}
	return nil
}

func (t *trial) run(ctx context.Context, script []sql.Statement) error {
	for _, statement := range script {
		if err := t.execute(ctx, statement); err != nil {
			return fmt.Errorf("%w\nin %s", err, strings.Join(strings.Fields(statement.Text), " "))
		}
	}
	var outputs []string
	for _, r := range t.Outputs {
		if !slices.Contains(outputs, r.Topic) {
			outputs = append(outputs, r.Topic)
		}
	}
	steps, err := t.feed(ctx, outputs)
	if err != nil {
		return err
	}
	for _, name := range outputs {
		if err := t.check(ctx, name, steps); err != nil {
			return fmt.Errorf("topic %s: %w", name, err)
		}
	}
	return nil
}

func (t *trial) execute(ctx context.Context, source sql.Statement) error {
	statement, err := t.session.Parse(source)
	if err != nil {
		return err
	}
	result, err := t.session.Execute(ctx, statement, nil)
	if err != nil {
		return err
	}
	result.Close()
	if d := definitionOf(statement.AST); d != nil {
		if r, found := t.engine.Relation(d.name); found && r.Connector.Kafka != nil {
			t.relations = append(t.relations, relation{r, d.with})
		}
	}
	return nil
}

// feed sends each input once the one before has had all its effects. It
// returns where the output topics ended before the first and after each.
func (t *trial) feed(ctx context.Context, outputs []string) (steps []ends, err error) {
	settle := func() error {
		if err := t.session.Flush(ctx); err != nil {
			return err
		}
		step, err := t.broker.ends(ctx, outputs)
		steps = append(steps, step)
		return err
	}
	if err := settle(); err != nil {
		return nil, err
	}
	for i, input := range t.Inputs {
		err := t.send(ctx, input)
		if err == nil {
			err = settle()
		}
		if err != nil {
			return nil, fmt.Errorf("input %d: %w", i+1, err)
		}
	}
	return steps, nil
}

func (t *trial) send(ctx context.Context, input record) error {
	l, err := t.layoutOf(input.Topic)
	if err != nil {
		return err
	}
	encoded, err := l.encode(input)
	if err != nil {
		return err
	}
	return t.broker.client.ProduceSync(ctx, encoded).FirstErr()
}

// check compares what a topic holds with what the case expects of it.
func (t *trial) check(ctx context.Context, topic string, steps []ends) error {
	l, err := t.layoutOf(topic)
	if err != nil {
		return err
	}
	written, err := t.broker.read(ctx, topic, steps[len(steps)-1][topic])
	if err != nil {
		return err
	}
	want := slices.DeleteFunc(slices.Clone(t.Outputs), func(r record) bool { return r.Topic != topic })
	var window *bounds
	if i := slices.IndexFunc(want, func(r record) bool { return r.Window != nil }); i >= 0 {
		window = want[i].Window
	}
	got := make([]output, len(written))
	for i, raw := range written {
		got[i].partition = raw.Partition
		got[i].step = slices.IndexFunc(steps, func(step ends) bool { return raw.Offset < step[topic][raw.Partition] })
		if got[i].record, err = l.decode(raw, window); err != nil {
			return fmt.Errorf("cannot read the record %q => %q: %w", raw.Key, raw.Value, err)
		}
	}
	return comparer{anyScale: textOf(t.Properties[exactNumbers]) == "false"}.topic(want, got)
}
