package engine

import "github.com/chronos-sql/chronos/internal/catalog"

// halted is the queries that a statement has stopped, so as to change something that they use.
type halted map[*persistent]bool

func (h halted) add(p *persistent) {
	p.halt()
	h[p] = true
}

// addFeeders stops the queries that write the feeds of some others.
func (h halted) addFeeders(e *Engine, queries ...*catalog.Query) {
	snapshot := e.catalog.Load().Snapshot
	for _, q := range queries {
		for _, table := range fedScans(snapshot, q) {
			if owner := snapshot.Query(table.Name); owner != nil {
				h.add(e.persistent(owner))
			}
		}
	}
}

// restore starts those that have not failed again, as the catalog then has them.
func (h halted) restore() {
	for p := range h {
		p.restore()
	}
}

// haltFeeders stops the queries that write the feeds of some others, until the function that it returns is called.
func (e *Engine) haltFeeders(queries ...*catalog.Query) (resume func()) {
	h := halted{}
	h.addFeeders(e, queries...)
	return h.restore
}

// whileHalted stops a query, calls change, and starts it again as the catalog then has it. If change fails, it is left as it was.
func (s *Session) whileHalted(q *catalog.Query, change func() error) error {
	p := s.e.persistent(q)
	p.halt()
	if err := change(); err != nil {
		p.restore()
		return err
	}
	p.activate(false)
	return nil
}
