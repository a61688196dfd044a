package native

import (
	"slices"

	"github.com/chronos-sql/chronos/sql/types"
)

// A log or table gains columns at its end by being opened with more. Nothing is rewritten:
// a block or row that was stored with fewer reads as NULL in the rest, and readers that are open go on as they were.

func (l *Log) types() []types.Type { return *l.columns.Load() }

// widen needs Store.mu. A caller with an older definition, whose columns are the leading ones, changes nothing.
func (l *Log) widen(columns []types.Type) {
	if present := l.types(); len(columns) > len(present) || !slices.Equal(columns, present[:len(columns)]) {
		l.columns.Store(&columns)
	}
}

func (t *Table) types() []types.Type { return t.changes.types() }
