package postgres

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// change is one row to write.
type change struct {
	position int64
	// fields holds a field for every column, or for those of the key if the row is deleted.
	fields string
	shape
}

// shape is what changes must share to go in one statement.
type shape struct {
	deleted bool
	// nullKeys has a bit for each column of the key that is NULL.
	nullKeys uint32
}

// gather encodes a publication, in order. Of a table it keeps each key's last change.
func gather(r *plan.Relation, rows iter.Seq2[*batch.Batch, error]) ([]change, error) {
	var (
		changes       []change
		arena         batch.Arena
		scratch, text []byte
		key           []*batch.Vector
		// latest holds the index in changes of each key.
		latest = map[string]int{}
	)
	for b, err := range rows {
		if err != nil {
			return nil, err
		}
		key = key[:0]
		if r.Kind == plan.Table {
			for _, position := range r.Key {
				key = append(key, b.Cols[position])
			}
		}
		for _, row := range b.Sel {
			c := change{position: b.Origin.Positions[row], shape: shapeOf(key, b.Op(row), row)}
			columns := b.Cols
			if c.deleted {
				columns = key
			}
			if at := slices.IndexFunc(columns, func(v *batch.Vector) bool { return holdsNUL(v.Get(row)) }); at >= 0 {
				if c.deleted {
					continue // No such key can have been stored.
				}
				return nil, &connectors.RowError{Position: c.position, Err: sqlerr.New(sqlerr.InvalidCharacter,
					"column %q holds a NUL character, which PostgreSQL cannot store in text", r.Columns[at].Name)}
			}
			scratch = scratch[:0]
			for _, v := range columns {
				value := v.Get(row)
				if r.Kind == plan.Table {
					value = asMerged(value, &text)
				}
				scratch = appendField(scratch, value)
			}
			c.fields = arena.Copy(batch.View(scratch))
			if r.Kind == plan.Table {
				scratch = batch.AppendKey(scratch[:0], key, row)
				if at, seen := latest[string(scratch)]; seen {
					changes[at] = c
					continue
				}
				latest[arena.Copy(batch.View(scratch))] = len(changes)
			}
			changes = append(changes, c)
		}
	}
	slices.SortFunc(changes, func(a, b change) int { return cmp.Compare(a.position, b.position) })
	return changes, nil
}

func shapeOf(key []*batch.Vector, op batch.Op, row int32) shape {
	s := shape{deleted: op != batch.Put}
	for i, v := range key {
		if v.Nulls.Has(row) {
			s.nullKeys |= 1 << i
		}
	}
	return s
}

func holdsNUL(v types.Value) bool {
	if v.Type.Nested() {
		for _, m := range v.Members {
			if holdsNUL(m.Key) || holdsNUL(m.Value) {
				return true
			}
		}
	}
	return v.Type.Kind == types.String && strings.IndexByte(v.Str, 0) >= 0
}
