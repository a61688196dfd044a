package main

import (
	"cmp"
	"errors"
	"os"

	"github.com/chronos-sql/chronos/connectors/connection"
	"github.com/chronos-sql/chronos/internal/cluster"
)

type clusterFlags struct {
	Cluster       string `placeholder:"NAME" help:"Share streams, tables and queries with the other servers that give this name and the same --kafka."`
	ClusterSecret string `placeholder:"SECRET" help:"What every node of the cluster must know. It encrypts all that they write to Kafka for one another. Default: $$CHRONOS_PASSWORD."`
	Standbys      uint8  `placeholder:"N" help:"Other nodes that keep each shard's state up to date, so as to take over without restoring it. Default: 0."`
	Shards        uint16 `placeholder:"N" help:"The most shards, and so nodes, for a query created on this node. Default: two for each node, and at least six."`
}

func (f *clusterFlags) clusterOptions() (cluster.Options, error) {
	if f.Cluster == "" && (f.Standbys > 0 || f.Shards > 0) {
		return cluster.Options{}, errors.New("--standbys and --shards are for a cluster: give --cluster NAME too")
	}
	return cluster.Options{Name: f.Cluster, Secret: cmp.Or(f.ClusterSecret, os.Getenv(connection.PasswordVariable)), Standbys: int(f.Standbys), Shards: int(f.Shards)}, nil
}
