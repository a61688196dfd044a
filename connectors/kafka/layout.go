package kafka

import (
	"encoding/binary"
	"slices"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/window"
)

// layout says where a relation's columns lie in a record. Consumers and later
// releases depend on it, so it never changes. It is ksqlDB's:
//
//   - The key is a stream's KEY columns or a table's group columns, in the key
//     format. A stream with none, or whose only one is NULL, has a null key.
//   - A window's start follows, as big-endian 64-bit epoch milliseconds. For a
//     session, the time of its last row comes before that in the same form.
//   - The value is every other visible column but those of headers, and is null
//     for a deletion or for a NULL in the KAFKA format.
//
// A compacted topic refuses null keys. So where a table would have one, it has
// the text null in the JSON format, and otherwise the five bytes FF 'N' 'U' 'L'
// 'L', which are no number and no UTF-8. A BYTES key of just those is refused.
type layout struct {
	relation   *plan.Relation
	key, value []int
	nullKey    string
}

func layoutOf(r *plan.Relation) layout {
	l := layout{relation: r, key: r.GroupKey(), nullKey: "\xffNULL"}
	for i, c := range r.Columns {
		if !c.Hidden && !c.Headers && !slices.Contains(l.key, i) {
			l.value = append(l.value, i)
		}
	}
	if r.Connector.Kafka.KeyFormat == plan.JSON {
		l.nullKey = "null"
	}
	return l
}

func (l *layout) columns(positions []int) []types.Column {
	columns := make([]types.Column, len(positions))
	for i, position := range positions {
		columns[i] = l.relation.Columns[position].Column
	}
	return columns
}

// windowBytes returns the length of what appendWindow appends.
func (l *layout) windowBytes() int {
	switch spec := l.relation.Window; {
	case spec == nil:
		return 0
	case spec.Kind == window.Session:
		return 16
	default:
		return 8
	}
}

func (l *layout) appendWindow(key []byte, b *batch.Batch, row int32) []byte {
	spec := l.relation.Window
	if spec == nil {
		return key
	}
	bounds := l.relation.Key[len(l.key):]
	if spec.Kind == window.Session {
		key = binary.BigEndian.AppendUint64(key, uint64(types.FloorDiv(b.Cols[bounds[1]].Ints[row]-spec.Gap, types.Millisecond)))
	}
	return binary.BigEndian.AppendUint64(key, uint64(types.FloorDiv(b.Cols[bounds[0]].Ints[row], types.Millisecond)))
}

// pick returns the vectors at some positions, in dst's memory.
func pick(dst, vectors []*batch.Vector, positions []int) []*batch.Vector {
	dst = dst[:0]
	for _, position := range positions {
		dst = append(dst, vectors[position])
	}
	return dst
}
