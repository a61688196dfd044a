// Package lineage says how rows flow between the persistent queries of a catalog: who writes
// what another reads, whether by one relation or by a topic that several share. It is pure.
package lineage

import (
	"cmp"
	"slices"

	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner/plan"
)

// Graph is a snapshot of the catalog, with the ways that rows flow between its queries. It never changes, so it is safe for concurrent use.
type Graph struct {
	*catalog.Snapshot
	offline          bool
	aliases          map[route]route
	writers, readers map[route][]*catalog.Query
	// ofRejects holds the queries that rows of the rejects reach.
	ofRejects map[uint64]bool
}

// route is how rows get from writers to readers: by a topic, which relations may share, or else by one relation.
type route struct{ connection, topic, relation string }

// New returns the graph of a catalog. If offline, relations over one topic share nothing.
func New(snapshot *catalog.Snapshot, offline bool) *Graph {
	g := &Graph{Snapshot: snapshot, offline: offline, writers: map[route][]*catalog.Query{}, readers: map[route][]*catalog.Query{}}
	g.aliases = topicAliases(snapshot)
	for _, q := range snapshot.Queries() {
		for _, out := range g.routesFrom(q) {
			g.writers[out] = append(g.writers[out], q)
		}
		for _, version := range q.Versions() {
			for _, source := range version.Root.Relations() {
				in := g.routeTo(source)
				if readers := g.readers[in]; len(readers) == 0 || readers[len(readers)-1] != version {
					g.readers[in] = append(readers, version)
				}
			}
		}
	}
	g.ofRejects = g.reached(g.routeTo(catalog.RejectsName))
	return g
}

// ReadersOf returns the queries that read a relation, or another over the same topic. Pending versions are among them.
func (g *Graph) ReadersOf(name string) []*catalog.Query { return g.readers[g.routeTo(name)] }

// Upstream returns the queries whose output reaches some relations, each after those that it reads from.
func (g *Graph) Upstream(names ...string) (ordered []*catalog.Query) {
	seen := map[uint64]bool{}
	var visit func(names []string)
	visit = func(names []string) {
		for _, name := range names {
			for _, q := range g.writers[g.routeTo(name)] {
				if !seen[q.ID] {
					seen[q.ID] = true
					visit(q.Sources())
					ordered = append(ordered, q)
				}
			}
		}
	}
	visit(names)
	return ordered
}

// DerivesFrom reports whether rows of one relation reach any of some others, or it is one of them.
func (g *Graph) DerivesFrom(names []string, origin string) bool {
	return slices.Contains(names, origin) || slices.ContainsFunc(g.Upstream(names...), func(q *catalog.Query) bool { return q.Reads(origin) })
}

// DerivesFromRejects is DerivesFrom for the rejects, without the search.
func (g *Graph) DerivesFromRejects(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return name == catalog.RejectsName || slices.ContainsFunc(g.writers[g.routeTo(name)], func(q *catalog.Query) bool { return g.ofRejects[q.ID] })
	})
}

// Feeders returns the queries that must be flushed before a reader of some relations has seen all its input.
func (g *Graph) Feeders(names []string) []*catalog.Query {
	if g.DerivesFromRejects(names) {
		names = append(g.Targets(false), names...)
	}
	return g.Upstream(names...)
}

// Targets returns what persistent queries write, of those that do or do not derive from the rejects.
func (g *Graph) Targets(ofRejects bool) (names []string) {
	for _, q := range g.Queries() {
		if g.ofRejects[q.ID] == ofRejects {
			names = append(names, q.Target)
		}
	}
	return names
}

// Follows reports whether a node reads a relation as rows that only append.
func Follows(n *plan.Node, relation string) bool {
	return n.Scan != nil && n.Scan.Relation == relation && !n.Scan.Changelog
}

// FollowersOf returns the queries that rely on a relation only to append.
func (g *Graph) FollowersOf(name string) []*catalog.Query {
	return slices.DeleteFunc(slices.Clone(g.ReadersOf(name)), func(q *catalog.Query) bool {
		return !slices.ContainsFunc(slices.Collect(q.Root.All), func(n *plan.Node) bool { return Follows(n, name) })
	})
}

// OnlyUpserting returns the queries, downstream of a table, with a version that was planned never to delete a row.
func (g *Graph) OnlyUpserting(table string) (queries []*catalog.Query) {
	for tables := []string{table}; len(tables) > 0; tables = tables[1:] {
		for _, version := range g.ReadersOf(tables[0]) {
			if q := g.Query(version.Name); version.Root.Changes == plan.Upserts && !slices.Contains(queries, q) {
				queries, tables = append(queries, q), append(tables, q.Target)
			}
		}
	}
	return queries
}

// WritersOf returns the queries whose target is a relation.
func (g *Graph) WritersOf(name string) []*catalog.Query { return g.writers[route{relation: name}] }

// Downstream returns the ids of the queries that the output of one reaches.
func (g *Graph) Downstream(q *catalog.Query) map[uint64]bool { return g.reached(g.routesFrom(q)...) }

// SameTopic reports whether two connectors lead to one Kafka topic.
func (g *Graph) SameTopic(a, b plan.Connector) bool {
	return a.Kafka != nil && b.Kafka != nil && g.topicRoute(a) == g.topicRoute(b)
}

// ReadsTopic reports whether a relation's readers get its rows from the Kafka topic that a connector leads to.
func (g *Graph) ReadsTopic(name string, c plan.Connector) bool {
	return c.Kafka != nil && g.routeTo(name) == g.topicRoute(c)
}

// routeTo returns the route by which a relation's readers get its rows.
func (g *Graph) routeTo(name string) route {
	r := g.Find(name)
	if r == nil || g.offline || r.Connector.Kafka == nil || r.Derived && r.Kind == plan.Table {
		return route{relation: name}
	}
	return g.topicRoute(r.Connector)
}

func (g *Graph) topicRoute(c plan.Connector) route {
	own := route{connection: c.Connection, topic: c.Kafka.Topic}
	return cmp.Or(g.aliases[own], own)
}

// routesFrom returns the routes that a query's output takes.
func (g *Graph) routesFrom(q *catalog.Query) []route {
	routes := []route{{relation: q.Target}}
	if c := g.Find(q.Target).Connector; c.Kafka != nil {
		routes = append(routes, g.topicRoute(c))
	}
	return routes
}

// reached returns the ids of the queries that rows on some routes reach.
func (g *Graph) reached(routes ...route) map[uint64]bool {
	ids := map[uint64]bool{}
	for ; len(routes) > 0; routes = routes[1:] {
		for _, q := range g.readers[routes[0]] {
			if !ids[q.ID] {
				ids[q.ID] = true
				routes = append(routes, g.routesFrom(q)...)
			}
		}
	}
	return ids
}

// topicAliases maps the route of each topic that is known through several connections to one of them.
func topicAliases(snapshot *catalog.Snapshot) map[route]route {
	aliases, byID := map[route]route{}, map[string]route{}
	for _, name := range snapshot.Names() {
		c := snapshot.Find(name).Connector
		if c.Kafka == nil || c.Kafka.TopicID == "" {
			continue
		}
		own := route{connection: c.Connection, topic: c.Kafka.Topic}
		byID[c.Kafka.TopicID] = cmp.Or(byID[c.Kafka.TopicID], aliases[own], own)
		aliases[own] = byID[c.Kafka.TopicID]
	}
	return aliases
}
