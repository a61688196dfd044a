package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/chronos-sql/chronos/connectors/connection"
	"github.com/chronos-sql/chronos/connectors/kafka"
	"github.com/chronos-sql/chronos/connectors/registry"
	"github.com/chronos-sql/chronos/connectors/serde"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// link names the connections through which a relation is reached. No name is the default.
type link struct{ connection, registry string }

func linkOf(snapshot *catalog.Snapshot, c plan.Connector) link {
	l := link{connection: c.Connection, registry: c.Registry}
	if named := snapshot.Connection(c.Connection); named != nil {
		l.registry = cmp.Or(l.registry, named.Properties[connection.SchemaRegistry].Text)
	}
	if l.registry == plan.DefaultConnection {
		l.registry = ""
	}
	return l
}

func (l link) uses(name string) bool { return l.connection == name || l.registry == name }

// links holds the clusters and registries that have been reached through connections.
type links struct {
	mu       sync.Mutex
	clusters map[link]*kafka.Cluster
	// closers are those of the default cluster and registry. A connection's registry keeps nothing open.
	closers []func()
}

// forget has the next user of a connection read its definition again. Push queries may go on using the old one.
func (l *links) forget(name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for through, cluster := range l.clusters {
		if through.uses(name) {
			cluster.Retire()
			delete(l.clusters, through)
		}
	}
}

func (l *links) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, cluster := range l.clusters {
		cluster.Close()
	}
	for _, release := range l.closers {
		release()
	}
}

// openDefaults prepares the cluster and the registry that the configuration gives.
func (e *Engine) openDefaults() {
	e.links.clusters = map[link]*kafka.Cluster{}
	if !e.config.KafkaSettings.Has(connection.BootstrapServers) {
		e.config.KafkaSettings = connection.Unsecured(e.config.Kafka)
	}
	if len(e.config.KafkaSettings.Brokers()) > 0 {
		e.kafka = kafka.NewClusterWith(e.config.KafkaSettings)
		e.kafka.Registry, e.links.closers = e.config.Registry, append(e.links.closers, e.kafka.Close)
	}
	if e.config.Registry != nil {
		e.links.closers = append(e.links.closers, e.config.Registry.Close)
	}
}

func (e *Engine) settingsOf(c *plan.Connection) connection.Settings {
	return connection.Settings{Connection: *c, Secrets: e.config.Secrets}
}

// clusterOf returns the cluster that a Kafka connector leads to, with its registry.
func (e *Engine) clusterOf(c plan.Connector) (_ *kafka.Cluster, err error) {
	e.links.mu.Lock()
	defer e.links.mu.Unlock()
	snapshot := e.catalog.Load().Snapshot
	l := linkOf(snapshot, c)
	switch {
	case l.connection == "" && e.kafka == nil:
		return nil, sqlerr.New(sqlerr.ObjectNotInRequiredState, "no Kafka cluster is configured").
			WithHint("Start chronos-sqld with --kafka HOST:PORT, or name one made by CREATE CONNECTION.")
	case l == link{}:
		return e.kafka, nil
	}
	if known := e.links.clusters[l]; known != nil {
		return known, nil
	}
	for _, name := range []string{l.connection, l.registry} {
		if name != "" && snapshot.Connection(name) == nil {
			return nil, errNoConnection(ast.Name{Text: name})
		}
	}
	settings, schemas := e.config.KafkaSettings, e.config.Registry
	if l.connection != "" {
		settings = e.settingsOf(snapshot.Connection(l.connection))
	}
	if l.registry != "" {
		if schemas, err = registry.NewWith(e.settingsOf(snapshot.Connection(l.registry))); err != nil {
			return nil, err
		}
	}
	cluster := kafka.NewClusterWith(settings)
	cluster.Registry, e.links.clusters[l] = schemas, cluster
	return cluster, nil
}

// topicOf returns the topic of a relation, which may be nil, as a model for another. It is nil if there is none.
func (e *Engine) topicOf(r *plan.Relation) (*kafka.Model, error) {
	if r == nil || r.Connector.Kafka == nil {
		return nil, nil
	}
	cluster, err := e.clusterOf(r.Connector)
	return &kafka.Model{Cluster: cluster, Topic: r.Connector.Kafka.Topic}, err
}

// checkNoEcho refuses a query that would write a topic that it reads through another connection.
func checkNoEcho(target *plan.Relation, sources []*plan.Relation) error {
	if o := target.Connector.Kafka; o != nil && o.TopicID != "" && slices.ContainsFunc(sources, func(source *plan.Relation) bool {
		return source.Connector.Kafka != nil && source.Connector.Kafka.TopicID == o.TopicID
	}) {
		return sqlerr.New(sqlerr.InvalidDefinition, "the query would read its own output without end").
			WithDetail("Both connections lead to the same topic %q.", o.Topic).WithHint("Write to another topic.")
	}
	return nil
}

// schemaTypes returns a planner's way to the Schema Registry. Offline, it finds nothing.
func (e *Engine) schemaTypes(ctx context.Context) planner.SchemaTypes {
	return func(r *plan.Relation, encoding plan.Encoding) (types.Type, error) {
		if e.config.Offline {
			return types.Type{}, nil
		}
		cluster, err := e.clusterOf(r.Connector)
		if err != nil {
			return types.Type{}, err
		}
		return serde.Type(ctx, cluster.Registry, encoding)
	}
}
