package rig

import (
	"context"
	"slices"
	"strings"
)

// DeleteCluster removes the topics that a Chronos cluster keeps for itself.
func (k *Kafka) DeleteCluster(ctx context.Context, name string) error {
	topics, err := k.Admin.ListTopics(ctx)
	if err != nil {
		return err
	}
	_, err = k.Admin.DeleteTopics(ctx, slices.DeleteFunc(topics.Names(), func(topic string) bool { return !strings.HasPrefix(topic, "_chronos."+name+".") })...)
	return err
}
