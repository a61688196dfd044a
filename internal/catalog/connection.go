package catalog

import (
	"maps"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/storage"
)

// Connection returns a connection, or nil.
func (s *Snapshot) Connection(name string) *plan.Connection { return s.connections[name] }

// Connections returns the connections, by name.
func (s *Snapshot) Connections() []*plan.Connection {
	return slices.SortedFunc(maps.Values(s.connections), func(a, b *plan.Connection) int { return strings.Compare(a.Name, b.Name) })
}

func connectionKey(name string) []byte {
	return append([]byte{storage.CatalogPrefix, connectionTag}, name...)
}

// PutConnection adds or replaces a connection.
func (e *Edit) PutConnection(c *plan.Connection) {
	e.connections = maps.Clone(e.connections)
	e.connections[c.Name] = c
	put(e, connectionKey(c.Name), c)
}

// DeleteConnection removes a connection.
func (e *Edit) DeleteConnection(name string) {
	e.connections = maps.Clone(e.connections)
	delete(e.connections, name)
	e.Check(e.Batch.Delete(connectionKey(name), nil))
}
