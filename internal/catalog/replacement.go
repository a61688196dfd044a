package catalog

import "slices"

// Replacement is the next version of a query, which is being built from history while the present one serves.
type Replacement struct {
	// Query has an id, and so state, of its own. It has no sink until it takes over.
	Query Query
	// Relation is what the target will be. Until then its ids name the storage in which the new output waits.
	Relation Relation
	// AppendOnly is true if the rows already written stay as they are.
	AppendOnly bool `json:",omitempty"`
	// Reshapes is true if the new table has other columns or another key, and so takes the old one's place whole.
	Reshapes bool `json:",omitempty"`
}

// Abandoned is a replacement that failed.
type Abandoned struct {
	Cause string
	// Sources names what it read, which Cause may quote.
	Sources []string
}

// Versions returns the query, and then its replacement if one is pending.
func (q *Query) Versions() []*Query {
	if q.Next == nil {
		return []*Query{q}
	}
	return []*Query{q, &q.Next.Query}
}

// Sources returns the names of the relations that any version of the query scans.
func (q *Query) Sources() (names []string) {
	for _, version := range q.Versions() {
		for _, name := range version.Root.Relations() {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// MoveRelation replaces a relation by one with another id, which takes over its grants.
func (e *Edit) MoveRelation(old, r *Relation) {
	for _, g := range e.Grants() {
		if g.Relation == old.ID {
			g.Relation = r.ID
			e.PutGrant(g)
		}
	}
	e.DeleteRelation(old)
	e.PutRelation(r)
}
