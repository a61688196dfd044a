package engine

import (
	"cmp"
	"slices"

	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner/plan"
)

// lineage is a snapshot of the catalog, with the ways that rows flow between its queries. It never changes.
type lineage struct {
	*catalog.Snapshot
	offline          bool
	aliases          map[route]route
	writers, readers map[route][]*catalog.Query
	// ofRejects holds the queries that rows of the rejects reach.
	ofRejects map[uint64]bool
}

// route is how rows get from writers to readers: by a topic, which relations may share, or else by one relation.
type route struct{ connection, topic, relation string }

func newLineage(snapshot *catalog.Snapshot, offline bool) *lineage {
	l := &lineage{Snapshot: snapshot, offline: offline, writers: map[route][]*catalog.Query{}, readers: map[route][]*catalog.Query{}}
	l.aliases = topicAliases(snapshot)
	for _, q := range snapshot.Queries() {
		for _, out := range l.routesFrom(q) {
			l.writers[out] = append(l.writers[out], q)
		}
		for _, version := range q.Versions() {
			for _, source := range version.Root.Relations() {
				in := l.routeTo(source)
				if readers := l.readers[in]; len(readers) == 0 || readers[len(readers)-1] != version {
					l.readers[in] = append(readers, version)
				}
			}
		}
	}
	l.ofRejects = l.downstream(l.routeTo(rejectsName))
	return l
}

// routeTo returns the route by which a relation's readers get its rows.
func (l *lineage) routeTo(name string) route {
	r := l.Find(name)
	if r == nil || l.offline || r.Connector.Kafka == nil || r.Derived && r.Kind == plan.Table {
		return route{relation: name}
	}
	return l.topicRoute(r.Connector)
}

func (l *lineage) topicRoute(c plan.Connector) route {
	own := route{connection: c.Connection, topic: c.Kafka.Topic}
	return cmp.Or(l.aliases[own], own)
}

// routesFrom returns the routes that a query's output takes.
func (l *lineage) routesFrom(q *catalog.Query) []route {
	routes := []route{{relation: q.Target}}
	if c := l.Find(q.Target).Connector; c.Kafka != nil {
		routes = append(routes, l.topicRoute(c))
	}
	return routes
}

// readersOf returns the queries that read a relation, or another over the same topic. Pending versions are among them.
func (l *lineage) readersOf(name string) []*catalog.Query { return l.readers[l.routeTo(name)] }

// upstream returns the queries whose output reaches some relations, each after those that it reads from.
func (l *lineage) upstream(names ...string) (ordered []*catalog.Query) {
	seen := map[uint64]bool{}
	var visit func(names []string)
	visit = func(names []string) {
		for _, name := range names {
			for _, q := range l.writers[l.routeTo(name)] {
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

// downstream returns the ids of the queries that rows on some routes reach.
func (l *lineage) downstream(routes ...route) map[uint64]bool {
	reached := map[uint64]bool{}
	for ; len(routes) > 0; routes = routes[1:] {
		for _, q := range l.readers[routes[0]] {
			if !reached[q.ID] {
				reached[q.ID] = true
				routes = append(routes, l.routesFrom(q)...)
			}
		}
	}
	return reached
}

// derivesFrom reports whether rows of one relation reach any of some others, or it is one of them.
func (l *lineage) derivesFrom(names []string, origin string) bool {
	return slices.Contains(names, origin) || slices.ContainsFunc(l.upstream(names...), func(q *catalog.Query) bool { return q.Reads(origin) })
}

// derivesFromRejects is derivesFrom for the rejects, without the search.
func (l *lineage) derivesFromRejects(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return name == rejectsName || slices.ContainsFunc(l.writers[l.routeTo(name)], func(q *catalog.Query) bool { return l.ofRejects[q.ID] })
	})
}

// feeders returns the queries that must be flushed before a reader of some relations has seen all its input.
func (l *lineage) feeders(names []string) []*catalog.Query {
	if l.derivesFromRejects(names) {
		names = append(l.targets(false), names...)
	}
	return l.upstream(names...)
}

// targets returns what persistent queries write, of those that do or do not derive from the rejects.
func (l *lineage) targets(ofRejects bool) (names []string) {
	for _, q := range l.Queries() {
		if l.ofRejects[q.ID] == ofRejects {
			names = append(names, q.Target)
		}
	}
	return names
}

// closedInput reports whether only statements in this process, or bounded sources, can add to some relations.
func (e *Engine) closedInput(names []string) bool {
	snapshot := e.catalog.Load()
	open := func(name string) bool {
		r := snapshot.Find(name)
		if r == nil || r.Derived {
			return false
		}
		kind := e.connector(&r.Relation)
		return kind == plan.Kafka || kind == plan.Datagen && r.Connector.Datagen.Rows == 0 ||
			kind == plan.File && r.Connector.File.Follow && !e.config.Offline
	}
	return !slices.ContainsFunc(names, open) &&
		!slices.ContainsFunc(snapshot.feeders(names), func(q *catalog.Query) bool { return slices.ContainsFunc(q.Sources(), open) })
}
