//go:build integration

package cluster_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/internal/script"
)

var (
	// A script is left out if it uses what a cluster refuses, or depends on when history is compacted,
	// or on offsets: in a topic, the end of each transaction takes one up.
	needsOneMachine = regexp.MustCompile(`(?i)'file'|'postgres'|BACKUP|OR REPLACE|FROM '|compacts|TO OFFSET|\bposition\b`)
	offset          = regexp.MustCompile(`offset \d+`)
)

// TestGolden has a cluster's node give the transcripts that a single server does.
func TestGolden(t *testing.T) {
	const folder = "../../testdata/"
	var topics []string
	for _, topic := range []string{"access", "composition", "emit", "joins", "over", "queries", "rankings", "rejects", "sources", "tables", "time", "windows"} {
		topics = append(topics, folder+topic)
	}
	paths, err := script.FindTests(topics)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		want, err := os.ReadFile(strings.TrimSuffix(path, ".sql") + ".out")
		if err != nil {
			t.Fatal(err)
		}
		if needsOneMachine.Match(want) {
			continue
		}
		t.Run(strings.TrimPrefix(path, folder), func(t *testing.T) {
			s := newSite(t)
			got, err := script.Transcribe(s.ctx, path, func(c *engine.Config) { c.Kafka, c.Cluster = s.brokers, s.config().Cluster })
			s.must(err)
			if changes := diff.Diff("alone", offset.ReplaceAll(want, nil), "cluster", offset.ReplaceAll([]byte(got), nil)); changes != nil {
				t.Errorf("%s", changes)
			}
		})
	}
}
