package catalog

import (
	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/state"
)

// Topic is where a cluster keeps the rows of a relation that one node would keep in its data directory.
type Topic struct {
	Name       string
	Partitions int
}

// Spread is how a cluster runs a query.
type Spread struct {
	exec.Layout
	// FirstShard is the id that names the first shard's state. The others' follow.
	FirstShard uint64
	// These are topics. A query with no exchange between shards lacks the second, and one with no sink outside Kafka the third.
	Changelog string
	Exchanges string `json:",omitempty"`
	Outbox    string `json:",omitempty"`

	// From is where some partitions were last told to start, and Starts counts those times.
	// Unless it Rewinds, a partition that is further on already stays there.
	From    []state.Partition `json:",omitempty"`
	Starts  int
	Rewinds bool `json:",omitempty"`
	// Revision counts the changes that make shards start again.
	Revision int `json:",omitempty"`
	// Failure is what stopped the query, on any node.
	Failure *sqlerr.Error `json:",omitempty"`
}

// Failed reports whether the query has failed.
func (s *Spread) Failed() bool { return s.Failure != nil }

// Shard returns the id of a shard.
func (s *Spread) Shard(index int) uint64 { return s.FirstShard + uint64(index) }

// Revised returns a copy of a query that a cluster runs, whose shards will start again.
func (q *Query) Revised() *Query {
	revised, spread := *q, *q.Spread
	spread.Revision++
	revised.Spread = &spread
	return &revised
}

// HasGiven reports whether an id had been given out by the time of the snapshot.
func (s *Snapshot) HasGiven(id uint64) bool { return id < s.nextID }
