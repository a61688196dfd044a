package kafka

import (
	"encoding/binary"
	"slices"

	"github.com/chronos-sql/chronos/connectors/serde"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/window"
)

// layout says where a relation's columns lie in a record. Consumers and later
// releases depend on it, so it never changes. It is ksqlDB's:
//
//   - The key is a stream's KEY columns or a table's group columns, in the key
//     format. A stream with none, or whose only one is NULL, has a null key,
//     as does a row that came with one and keeps it.
//   - A window's start follows, as big-endian 64-bit epoch milliseconds. For a
//     session, the time of its last row comes before that in the same form.
//   - The value is every other visible column but those of headers and of the key's window,
//     and is null for a deletion or for a NULL that is not wrapped.
//
// A compacted topic refuses null keys. So where a table would have one, it has
// the text null in the JSON format, and otherwise the five bytes FF 'N' 'U' 'L'
// 'L', which are no number and no UTF-8. A BYTES key of just those is refused.
type layout struct {
	relation   *plan.Relation
	key, value []int
	nullKey    string
	// stamp is the position of the column that holds a record's timestamp, or -1.
	stamp int
}

func layoutOf(r *plan.Relation) layout {
	l := layout{relation: r, key: r.GroupKey(), value: r.ValueColumns(), nullKey: "\xffNULL"}
	l.stamp = slices.IndexFunc(r.Columns, func(c plan.Column) bool { return c.Stamp })
	if r.Connector.Kafka.KeyFormat == plan.JSON {
		l.nullKey = "null"
	}
	return l
}

func (l *layout) keyPart() serde.Part {
	return serde.Part{Encoding: l.relation.Connector.Kafka.Key(), Columns: l.columns(l.key)}
}

func (l *layout) valuePart() serde.Part {
	part := serde.Part{Encoding: l.relation.Connector.Kafka.Value(), Columns: l.columns(l.value)}
	for _, position := range l.value {
		if l.relation.Columns[position].Added {
			part.Added++
		}
	}
	return part
}

// bounds returns the positions of the window's start and end, if the key has a window.
func (l *layout) bounds() []int { return l.relation.Key[len(l.key):] }

func (l *layout) columns(positions []int) []types.Column {
	columns := make([]types.Column, len(positions))
	for i, position := range positions {
		columns[i] = l.relation.Columns[position].Column
	}
	return columns
}

// timeOf returns the time of a row's record, or batch.NoTime. A deletion has its own time, unless it is of a session that has grown.
func (l *layout) timeOf(b *batch.Batch, row int32) int64 {
	if l.stamp < 0 || b.Cols[l.stamp].Nulls.Has(row) {
		return b.Time[row]
	}
	if spec := l.relation.Window; b.Op(row) != batch.Put && (spec == nil || spec.Kind != window.Session) {
		return max(b.Time[row], b.Cols[l.stamp].Ints[row])
	}
	return b.Cols[l.stamp].Ints[row]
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

func (l *layout) appendWindow(key []byte, b *batch.Batch, row int32) ([]byte, error) {
	spec := l.relation.Window
	if spec == nil {
		return key, nil
	}
	start, end := b.Cols[l.bounds()[0]], b.Cols[l.bounds()[1]]
	if start.Nulls.Has(row) || end.Nulls.Has(row) {
		return key, sqlerr.New(sqlerr.DataException, "the topic's keys have a window, and this row's window_start or window_end is NULL")
	}
	if spec.Kind == window.Session {
		key = binary.BigEndian.AppendUint64(key, uint64(types.FloorDiv(end.Ints[row]-spec.Gap, types.Millisecond)))
	}
	return binary.BigEndian.AppendUint64(key, uint64(types.FloorDiv(start.Ints[row], types.Millisecond))), nil
}

// cutWindow undoes appendWindow, and returns the window's start and end.
func (l *layout) cutWindow(key []byte) (rest []byte, bounds [2]int64, err error) {
	spec, size := l.relation.Window, len(key)-l.windowBytes()
	if size < 0 {
		return nil, bounds, sqlerr.New(sqlerr.InvalidBinary, "it is too short to end in a window")
	}
	start, startErr := types.TimestampFromMillis(int64(binary.BigEndian.Uint64(key[len(key)-8:])))
	last, lastErr := types.TimestampFromMillis(int64(binary.BigEndian.Uint64(key[size:])))
	end := last + spec.Size + spec.Gap
	if startErr != nil || lastErr != nil || end < start || end > types.MaxTimestamp {
		return nil, bounds, sqlerr.New(sqlerr.InvalidBinary, "it does not end in the bounds of a window").WithHint("Check WINDOW_TYPE.")
	}
	return key[:size], [2]int64{start, end}, nil
}

// pick returns the vectors at some positions, in dst's memory.
func pick(dst, vectors []*batch.Vector, positions []int) []*batch.Vector {
	dst = dst[:0]
	for _, position := range positions {
		dst = append(dst, vectors[position])
	}
	return dst
}
