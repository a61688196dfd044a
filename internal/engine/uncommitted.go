package engine

import (
	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/native"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// hasWritten reports whether the session's transaction holds rows for a relation.
func (s *Session) hasWritten(r *plan.Relation) bool {
	return s.transaction != nil && s.transaction.writes.has(r)
}

// withUncommitted returns the source of a client's scan, with the rows that the session's transaction has written
// to r, which may be nil. Where it cannot add them it warns. On an error it closes the source.
func (s *Session) withUncommitted(source connectors.Source, r *catalog.Relation, scan *plan.Scan) (connectors.Source, error) {
	if r == nil || !s.hasWritten(&r.Relation) {
		return source, nil
	}
	if scan.Follow || scan.Changelog || r.Connector.Kind != plan.Native {
		s.notify(sqlerr.New(sqlerr.Warning, "this query does not see the rows that its transaction has written to %q", r.Name).WithHint(commitHint))
		return source, nil
	}
	var spools []*native.Spool
	var size int64
	for _, stream := range s.transaction.writes.streams {
		if stream.relation.ID == r.ID && stream.spool != nil {
			spools, size = append(spools, stream.spool), size+stream.spool.Bytes()
		}
	}
	if most := s.e.config.MemoryLimit / 64; size > most {
		source.Close()
		return nil, sqlerr.New(sqlerr.LimitExceeded, "a transaction cannot read %q once it has written more than %d KiB to it", r.Name, most>>10).
			WithHint("COMMIT first, or raise --memory-limit.")
	}
	return native.Overlay(source, &r.Relation, spools)
}
