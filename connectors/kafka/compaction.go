package kafka

import (
	"context"
	"strings"
)

// Cleanup reports how a topic loses records: by compaction, by deleting the oldest, or both.
func (c *Cluster) Cleanup(ctx context.Context, topic string) (compacts, deletes bool, err error) {
	settings, err := c.settings(ctx, topic)
	policy := settings[cleanupPolicy]
	return strings.Contains(policy, "compact"), policy != "compact", err
}
