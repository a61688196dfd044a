package planner

import (
	"fmt"
	"slices"

	"github.com/chronos-sql/chronos/planner/plan"
)

// Retire returns a derived relation as it is once the columns that its next version lacks have been renamed or dropped.
// What it cannot retire it leaves for Conform to refuse. With appendOnly, the rows already written stay.
func Retire(old, next *plan.Relation, oldRoot, nextRoot *plan.Node, appendOnly bool) *plan.Relation {
	k := old.Connector.Kafka
	if !canLoseColumns(old) {
		return old
	}
	r, t := *old, newTracer()
	r.Columns = slices.Clone(old.Columns)
	for i, was := range old.Columns {
		namesake, inKey := slices.Index(columnNames(next), was.Name), slices.Contains(old.Key, i)
		if was.Dropped || namesake >= 0 && (appendOnly || next.Columns[namesake].Type == was.Type) || inKey && k != nil {
			continue
		}
		heir := -1
		for at, c := range next.Columns {
			if heir < 0 && c.Type == was.Type && !slices.Contains(columnNames(&r), c.Name) && t.column(oldRoot, i) == t.column(nextRoot, at) {
				heir = at
			}
		}
		// A table's topic must be sent its rows under the new name, so there a column goes and another comes.
		switch {
		case heir >= 0 && (k == nil || appendOnly):
			r.Columns[i].Name = next.Columns[heir].Name
		case !inKey:
			r.Columns[i] = plan.Column{Column: was.Column, Hidden: true, Dropped: true}
			r.Columns[i].Name = fmt.Sprintf("(dropped %d)", i+1)
		}
	}
	return &r
}

// canLoseColumns reports whether a relation's rows are ours alone, or are in records whose fields are known by name.
func canLoseColumns(r *plan.Relation) bool {
	if k := r.Connector.Kafka; k != nil {
		return !k.ValueOptions.Unwrapped && slices.Contains([]plan.Format{plan.JSON, plan.JSONSchema, plan.Avro}, k.ValueFormat)
	}
	return r.Connector.Kind == plan.Native || r.Connector.Kind == plan.Blackhole
}
