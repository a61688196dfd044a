// Package catalog stores what users have defined: relations, types, connections, persistent queries and the backup schedule.
//
// It is a compacted log of JSON records under the keys
//
//	c 'r' id     a relation
//	c 'q' id     a query
//	c 't' name   a type
//	c 'u' id     a user
//	c 'g' id id  what is granted on a relation to a user
//	c 'k' name   a connection
//	c 'p' name   a Go pipeline, which only its program loads
//	c 'b'        backups
//	c 'n'        the next id
//	c 'o' digest a start-up statement that has run
//
// which Load replays. A Snapshot never changes, so it is safe for concurrent use.
// An Edit makes the next one, and adds the same changes to a batch for the caller to commit.
package catalog

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/storage"
)

const (
	relationTag   = 'r'
	queryTag      = 'q'
	typeTag       = 't'
	userTag       = 'u'
	grantTag      = 'g'
	connectionTag = 'k'
	backupsTag    = 'b'
	nextIDTag     = 'n'
	onceTag       = 'o'
)

// FirstID is the least id that users' objects get. Those below it are for system relations.
const FirstID = 100

// RejectsName is that of the system stream of the records that queries have set aside.
const RejectsName = "chronos.rejects"

// Relation is a stream or table.
type Relation struct {
	plan.Relation
	// Feed is the log in which a declared table, or one that only appends, also keeps its changes, for those who follow it.
	Feed uint64 `json:",omitempty"`
	// Topic is set in a cluster, where it holds the rows and stands for Feed.
	Topic *Topic `json:",omitempty"`
	// Marks are the watermarks that have been set by hand.
	Marks []exec.Mark `json:",omitempty"`
	// FirstReject is where the rejects ended when it was created. Earlier ones that bear its name are another relation's.
	FirstReject int64 `json:",omitempty"`
}

// Query is a persistent query.
type Query struct {
	ID   uint64
	Name string
	// SQL is the text of its SELECT, which holds no secret.
	SQL    string
	Root   *plan.Node
	Target string
	// Feeds holds, by the id of a scan of any other table, the log into which that table's changes are copied for it.
	Feeds map[int]uint64 `json:",omitempty"`
	// Owns is true if the query made its target. Otherwise it inserts into it.
	Owns bool `json:",omitempty"`
	// Carries is true if the target's readers take their watermark from the query.
	Carries bool `json:",omitempty"`
	Paused  bool `json:",omitempty"`
	// Outbox is the log that holds output for a sink, which knows the query as Writer.
	Outbox uint64 `json:",omitempty"`
	Writer string `json:",omitempty"`
	// Skip lists the rows of the outbox that the user has given up on.
	Skip []int64 `json:",omitempty"`
	// Spread is set in a cluster.
	Spread *Spread `json:",omitempty"`
	// Next is its pending replacement, and Abandoned why the last one failed.
	Next      *Replacement `json:",omitempty"`
	Abandoned *Abandoned   `json:",omitempty"`
	// After is the time up to which an earlier version has emitted the windows, and this one therefore does not.
	After *int64 `json:",omitempty"`
}

// Reads reports whether any version of the query scans a relation.
func (q *Query) Reads(relation string) bool { return slices.Contains(q.Sources(), relation) }

// Backups says where and when backups are made.
type Backups struct {
	// URL is where the last backup went, or the schedule's go.
	URL string
	// ScheduleURL, Every (microseconds) and Keep are the schedule, if Every is not 0. Keep 0 keeps all.
	ScheduleURL string `json:",omitempty"`
	Every       int64  `json:",omitempty"`
	Keep        int    `json:",omitempty"`
	// Last is when the schedule last made one, in microseconds.
	Last int64 `json:",omitempty"`
}

// Snapshot is the catalog at one moment.
type Snapshot struct {
	// Version orders the snapshots of a cluster.
	Version int64

	// Unlisted, if set, finds the system relations that Names leaves out.
	Unlisted func(name string) *Relation

	access
	relations   map[string]*Relation
	queries     map[string]*Query
	types       map[string]types.Type
	connections map[string]*plan.Connection
	backups     Backups
	nextID      uint64
}

// Load reads the catalog of a data directory, and adds the given system relations.
func Load(db *storage.DB, system ...*Relation) (_ *Snapshot, err error) {
	s := &Snapshot{relations: map[string]*Relation{}, queries: map[string]*Query{}, types: map[string]types.Type{}, nextID: FirstID}
	s.access = newAccess()
	s.connections = map[string]*plan.Connection{}
	for _, r := range system {
		s.relations[r.Name] = r
	}
	it, err := db.NewIter(&pebble.IterOptions{LowerBound: []byte{storage.CatalogPrefix}, UpperBound: []byte{storage.CatalogPrefix + 1}})
	if err != nil {
		return nil, storage.Corrupt(err)
	}
	defer func() { err = cmp.Or(err, storage.Corrupt(it.Close())) }()
	for ok := it.First(); ok; ok = it.Next() {
		if err := s.replay(it.Key()[1], it.Key()[2:], it.Value()); err != nil {
			return nil, sqlerr.New(sqlerr.DataCorrupted, "catalog record %q is corrupt: %v", it.Key(), err)
		}
	}
	return s, nil
}

func (s *Snapshot) replay(tag byte, name, value []byte) (err error) {
	switch tag {
	case relationTag:
		r := new(Relation)
		err = json.Unmarshal(value, r)
		s.relations[r.Name] = r
	case queryTag:
		q := new(Query)
		err = json.Unmarshal(value, q)
		s.queries[q.Name] = q
	case typeTag:
		var t types.Type
		err = json.Unmarshal(value, &t)
		s.types[string(name)] = t
	case userTag:
		err = s.replayUser(value)
	case grantTag:
		err = s.replayGrant(value)
	case connectionTag:
		c := new(plan.Connection)
		err = json.Unmarshal(value, c)
		s.connections[c.Name] = c
	case backupsTag:
		err = json.Unmarshal(value, &s.backups)
	case nextIDTag:
		err = json.Unmarshal(value, &s.nextID)
	}
	return err
}

// Find returns a relation, or nil.
func (s *Snapshot) Find(name string) *Relation {
	if r := s.relations[name]; r != nil || s.Unlisted == nil {
		return r
	}
	return s.Unlisted(name)
}

// Present returns a relation of an earlier snapshot as it is in this one, or nil if it has been dropped.
func (s *Snapshot) Present(r *plan.Relation) *Relation {
	if present := s.Find(r.Name); present != nil && present.ID == r.ID {
		return present
	}
	return nil
}

// Relation finds a relation for the planner.
func (s *Snapshot) Relation(name string) (*plan.Relation, bool) {
	if r := s.Find(name); r != nil {
		return &r.Relation, true
	}
	return nil, false
}

// Names returns the names of the relations, in order.
func (s *Snapshot) Names() []string { return slices.Sorted(maps.Keys(s.relations)) }

// Type finds a named type.
func (s *Snapshot) Type(name string) (types.Type, bool) {
	t, found := s.types[name]
	return t, found
}

// TypeNames returns the names of the types, in order.
func (s *Snapshot) TypeNames() []string { return slices.Sorted(maps.Keys(s.types)) }

// Query returns a query, or nil.
func (s *Snapshot) Query(name string) *Query { return s.queries[name] }

// Queries returns the queries, oldest first.
func (s *Snapshot) Queries() []*Query {
	return slices.SortedFunc(maps.Values(s.queries), func(a, b *Query) int { return cmp.Compare(a.ID, b.ID) })
}

// Backups returns where and when backups are made.
func (s *Snapshot) Backups() Backups { return s.backups }

// Edit is a change to the catalog that is being put together.
type Edit struct {
	*Snapshot
	Batch *pebble.Batch
	// Err is the first failure to add to Batch.
	Err error
}

// Edit starts a change whose records go into b.
func (s *Snapshot) Edit(b *pebble.Batch) *Edit {
	next := *s
	next.access = s.cloneAccess()
	next.relations, next.queries, next.types = maps.Clone(s.relations), maps.Clone(s.queries), maps.Clone(s.types)
	return &Edit{Snapshot: &next, Batch: b}
}

// Check notes the failure, if any, of another addition to the batch.
func (e *Edit) Check(err error) { e.Err = cmp.Or(e.Err, err) }

func put[T any](e *Edit, key []byte, record T) {
	value, err := json.Marshal(record)
	e.Check(err)
	e.Check(e.Batch.Set(key, value, nil))
}

func idKey(tag byte, id uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte{storage.CatalogPrefix, tag}, id)
}

// NewID returns an id that nothing has had.
func (e *Edit) NewID() uint64 {
	e.nextID++
	put(e, []byte{storage.CatalogPrefix, nextIDTag}, e.nextID)
	return e.nextID - 1
}

// PutRelation adds or replaces a relation.
func (e *Edit) PutRelation(r *Relation) {
	e.relations[r.Name] = r
	put(e, idKey(relationTag, r.ID), r)
}

// DeleteRelation removes a relation, and the grants on it.
func (e *Edit) DeleteRelation(r *Relation) {
	delete(e.relations, r.Name)
	e.deleteGrants(func(key grantKey) bool { return key.relation == r.ID })
	e.Check(e.Batch.Delete(idKey(relationTag, r.ID), nil))
}

// PutQuery adds or replaces a query.
func (e *Edit) PutQuery(q *Query) {
	e.queries[q.Name] = q
	put(e, idKey(queryTag, q.ID), q)
}

// DeleteQuery removes a query.
func (e *Edit) DeleteQuery(q *Query) {
	delete(e.queries, q.Name)
	e.Check(e.Batch.Delete(idKey(queryTag, q.ID), nil))
}

func typeKey(name string) []byte { return append([]byte{storage.CatalogPrefix, typeTag}, name...) }

// PutType names a type.
func (e *Edit) PutType(name string, t types.Type) {
	e.types[name] = t
	put(e, typeKey(name), t)
}

// DeleteType removes a type's name. Columns that were declared with it keep their type.
func (e *Edit) DeleteType(name string) {
	delete(e.types, name)
	e.Check(e.Batch.Delete(typeKey(name), nil))
}

// PutBackups replaces where and when backups are made.
func (e *Edit) PutBackups(b Backups) {
	e.backups = b
	put(e, []byte{storage.CatalogPrefix, backupsTag}, b)
}

func onceKey(digest []byte) []byte { return append([]byte{storage.CatalogPrefix, onceTag}, digest...) }

// HasRun reports whether MarkRun has been committed for a digest.
func HasRun(db *storage.DB, digest []byte) (bool, error) {
	_, closer, err := db.Get(onceKey(digest))
	if errors.Is(err, pebble.ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, storage.Corrupt(err)
	}
	return true, closer.Close()
}

// MarkRun adds to b the fact that a start-up statement has run.
func MarkRun(b *pebble.Batch, digest []byte) error { return b.Set(onceKey(digest), nil, nil) }
