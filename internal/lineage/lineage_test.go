package lineage

import (
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/storage"
)

// graphOf defines a stream for each name, over the topic that follows any @, and a query for each "target<source".
func graphOf(t *testing.T, offline bool, streams, queries string) *Graph {
	db, err := storage.Open("data", storage.Options{FS: vfs.NewMem()})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	empty, err := catalog.Load(db)
	if err != nil {
		t.Fatal(err)
	}
	edit := empty.Edit(db.NewBatch())
	defer edit.Batch.Close()
	for stream := range strings.FieldsSeq(streams) {
		name, topic, _ := strings.Cut(stream, "@")
		r := plan.Relation{ID: edit.NewID(), Name: name, Kind: plan.Stream}
		if topic != "" {
			r.Connector = plan.Connector{Kind: plan.Kafka, Kafka: &plan.KafkaOptions{Topic: topic}}
		}
		edit.PutRelation(&catalog.Relation{Relation: r})
	}
	for query := range strings.FieldsSeq(queries) {
		target, source, _ := strings.Cut(query, "<")
		edit.PutQuery(&catalog.Query{ID: edit.NewID(), Name: target, Target: target, Root: &plan.Node{Scan: &plan.Scan{Relation: source}}})
	}
	return New(edit.Snapshot, offline)
}

func TestRowsFlowThroughASharedTopicUnlessOffline(t *testing.T) {
	for offline, want := range map[bool]string{false: "out last", true: "last"} {
		g := graphOf(t, offline, "first out@shared in@shared last", "last<in out<first")
		var names []string
		for _, q := range g.Upstream("last") {
			names = append(names, q.Name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("offline %v: upstream is %q, want %q", offline, got, want)
		}
		if g.DerivesFrom([]string{"last"}, "first") == offline || g.Downstream(g.Query("out"))[g.Query("last").ID] == offline {
			t.Errorf("offline %v: wrong about whether the first stream reaches the last", offline)
		}
	}
}

func TestWhatDerivesFromTheRejectsIsFedByEveryQuery(t *testing.T) {
	g := graphOf(t, false, "a b bad worse", "b<a bad<"+catalog.RejectsName+" worse<bad")
	if got := g.Targets(true); !slices.Equal(got, []string{"bad", "worse"}) {
		t.Errorf("the rejects reach %q", got)
	}
	if all, own := g.Feeders([]string{"worse"}), g.Feeders([]string{"b"}); len(all) != 3 || len(own) != 1 {
		t.Errorf("got %d and %d feeders, want 3 and 1", len(all), len(own))
	}
}
