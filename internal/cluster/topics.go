package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/sql/types"
)

// A cluster's topics are _chronos.NAME.catalog, .board and .rejects, and those of its
// relations and queries, _chronos.NAME.kind-version-random. One of those is made before
// the change that names it, which was planned against that version of the catalog. So once
// the catalog is past the version, a topic that it does not name is known to be garbage.
const (
	catalogTopic = "catalog"
	boardTopic   = "board"
	rejectsTopic = "rejects"
)

var madeTopic = regexp.MustCompile(`^[a-z]+-(\d+)-[a-z0-9]+$`)

func (n *Node) topic(suffix string) string { return "_chronos." + n.options.Name + "." + suffix }

func millis(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }

// A node that starts reads the whole board, so compaction is to keep it short.
var boardSettings = map[string]string{
	"cleanup.policy": "compact", "segment.bytes": strconv.Itoa(8 << 20), "segment.ms": millis(10 * time.Minute), "delete.retention.ms": millis(time.Minute),
}

// tableSettings returns those of a keyed relation's topic. A query that follows the table sees every change unless
// it is an hour behind, and every deletion unless it is a year behind. Joins read the
// versions of a declared table, so those are all kept, or at least for as long as its RETENTION says.
func tableSettings(r *catalog.Relation) map[string]string {
	policy, lag := "compact,delete", time.Hour.Milliseconds()
	if !r.Derived {
		if lag = max(lag, r.Retention/types.Millisecond); r.Retention == 0 {
			policy = "delete"
		}
	}
	return map[string]string{"cleanup.policy": policy, "min.compaction.lag.ms": strconv.FormatInt(lag, 10), "delete.retention.ms": millis(365 * 24 * time.Hour)}
}

// ApplyRetention has a table's topic keep as much history as its definition now says.
func (n *Node) ApplyRetention(ctx context.Context, r *catalog.Relation) error {
	if r.Topic == nil || !isKeyed(&r.Relation) {
		return nil
	}
	return n.kafka.ConfigureOwnTopic(ctx, r.Topic.Name, tableSettings(r))
}

// makeTopic makes a topic for a change to the catalog that is planned against a version.
func (n *Node) makeTopic(ctx context.Context, kind string, version int64, partitions int, settings map[string]string) (string, error) {
	name := n.topic(fmt.Sprintf("%s-%d-%s", kind, version, strings.ToLower(rand.Text()[:8])))
	return name, n.kafka.CreateOwnTopic(ctx, name, partitions, settings)
}

// MakeRows gives a relation that is being defined against a version of the catalog a topic for its rows.
func (n *Node) MakeRows(ctx context.Context, version int64, r *catalog.Relation, partitions int) error {
	var settings map[string]string
	if isKeyed(&r.Relation) {
		settings = tableSettings(r)
	}
	name, err := n.makeTopic(ctx, "rows", version, partitions, settings)
	r.Topic = &catalog.Topic{Name: name, Partitions: partitions}
	return err
}

// Rejects returns the topic of the rows that queries have set aside.
func (n *Node) Rejects() *catalog.Topic {
	return &catalog.Topic{Name: n.topic(rejectsTopic), Partitions: 1}
}

// RejectsEnd returns the position that the next row to be set aside will have at least.
func (n *Node) RejectsEnd(ctx context.Context) (int64, error) {
	ends, err := n.kafka.Ends(ctx, n.topic(rejectsTopic))
	if err != nil {
		return 0, err
	}
	return ends[0], nil
}

// DeleteUnusedTopics deletes the topics of what has been dropped, and of changes that never counted.
func (n *Node) DeleteUnusedTopics(ctx context.Context) error {
	topics, err := n.kafka.Topics(ctx)
	now := n.catalog()
	used := map[string]bool{}
	for _, name := range now.Names() {
		if topic := now.Find(name).Topic; topic != nil {
			used[topic.Name] = true
		}
	}
	for _, q := range now.Queries() {
		used[q.Spread.Changelog], used[q.Spread.Exchanges], used[q.Spread.Outbox] = true, true, true
	}
	for _, t := range topics {
		suffix, ours := strings.CutPrefix(t.Name, n.topic(""))
		if made := madeTopic.FindStringSubmatch(suffix); ours && made != nil && !used[t.Name] {
			if version, unread := strconv.ParseInt(made[1], 10, 64); unread == nil && version < now.Version {
				err = errors.Join(err, n.kafka.DeleteOwnTopic(ctx, t.Name))
			}
		}
	}
	return err
}
