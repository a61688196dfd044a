//go:build integration

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/chronos-sql/chronos/internal/integration/rig"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestKillsLoseNothingAndDamageIsFound(t *testing.T) {
	o := options{kafka: os.Getenv("CHRONOS_TEST_KAFKA"), postgres: os.Getenv("CHRONOS_TEST_POSTGRES"), kills: 8, rate: 1000, seed: 1}
	if o.kafka == "" || o.postgres == "" {
		t.Fatal("set CHRONOS_TEST_KAFKA and CHRONOS_TEST_POSTGRES to what tools/kafka start and tools/postgres start print")
	}
	ctx := t.Context()
	trial, err := newTrial(ctx, o, t.Output())
	must(t, err)
	defer trial.close()
	t.Log("the server's log is in", trial.folder, "until the test passes")
	must(t, trial.run(ctx))
	must(t, trial.judge(ctx))

	copies, counts := queries[0], queries[1]
	var last *kgo.Record
	must(t, trial.broker.EachCommitted(ctx, trial.target(counts, kafkaSink), func(record *kgo.Record) error {
		last = &kgo.Record{Topic: record.Topic, Partition: record.Partition, Key: record.Key, Value: record.Value}
		return nil
	}))
	must(t, trial.broker.ProduceSync(ctx, last).FirstErr())
	_, err = trial.database.Exec(ctx, fmt.Sprintf("DELETE FROM %s WHERE id = (SELECT min(id) FROM %[1]s)", trial.target(copies, postgresSink)))
	must(t, err)
	must(t, os.WriteFile(filepath.Join(trial.filesFolder(), trial.target(copies, fileSink), "stray.jsonl"), []byte(`{"who":1,"id":-1,"doubled":2}`), 0o600))
	_, err = rig.Rows(ctx, trial.conn, "INSERT INTO notes VALUES (-1, 0); FLUSH")
	must(t, err)

	verdicts, err := trial.check(ctx)
	must(t, err)
	var found []string
	for _, v := range verdicts {
		if v.expected == 0 {
			t.Errorf("nothing was expected of %s in %s", v.query, v.sink)
		}
		if v.missing+v.extra > 0 {
			found = append(found, fmt.Sprintf("%s in %s: -%d +%d", v.query, v.sink, v.missing, v.extra))
		}
	}
	want := []string{
		"inserts in native: -0 +1", "inserts in postgres: -0 +1",
		"copies in postgres: -1 +0", "copies in files: -0 +1", "counts history in kafka: -0 +1",
	}
	if !slices.Equal(found, want) {
		t.Fatalf("found %q, want %q", found, want)
	}
	if err := trial.judge(ctx); !errors.Is(err, errDiffers) {
		t.Fatalf("the damaged sinks were judged %v", err)
	}
	must(t, trial.erase(ctx))
}

// TestClusterLosesNothing leaves the time of a failover unjudged, since that depends on the machine.
func TestClusterLosesNothing(t *testing.T) {
	o := options{kafka: os.Getenv("CHRONOS_TEST_KAFKA"), postgres: os.Getenv("CHRONOS_TEST_POSTGRES"), kills: 2, rate: 300, seed: 1, cluster: true}
	must(t, run(t.Context(), o, t.Output()))
}
