package format

import "github.com/chronos-sql/chronos/sql/types"

const (
	slotBits = 13
	// A fieldTable knows at most maxNames before it starts again.
	maxNames = 2048
)

// fieldTable matches the fields of a group with columns, by the names that it has met.
type fieldTable struct {
	// slots is a hash table of places in names, which count from 1.
	slots [1 << slotBits]uint16
	// names holds each as it is written, from its opening quote and padded with zeros, and lanes where its fields go.
	names [][blockBytes]byte
	lanes []uint32
	// chosen has lanes of groupRows, in which each row has the number of its last field of some name, or 0. The first
	// lane is for names that are not wanted. Then each column has one for exactly its name, and one for it in another case.
	chosen []uint16
	// loose is true of the columns whose second lane has ever been used.
	loose []bool
	// nested holds the type of each column that has members, for walk.
	nested []*walkedType
	walk   walk
}

func newFieldTable(columns []types.Column, values *valueReader) *fieldTable {
	t := &fieldTable{
		names: make([][blockBytes]byte, 1), lanes: make([]uint32, 1), chosen: make([]uint16, (1+2*len(columns))*groupRows),
		loose: make([]bool, len(columns)), nested: make([]*walkedType, len(columns)), walk: walk{values: values},
	}
	for i, c := range columns {
		if c.Type.Nested() {
			t.nested[i] = newWalkedType(c.Type)
		}
	}
	return t
}

// matchFields puts each of a group's fields in its lane, and learns the names that are new.
func (d *objectDecoder) matchFields(g *group, count int) {
	t, x := d.fields, &g.index
	for field, row := 0, -1; field < count; field++ {
		var slot int
		if field, row, slot = matchNames(g, t, field, count, row); field == count {
			return
		}
		quote := x.fields[field] + nameToken
		name := g.text[x.places[quote] : x.places[quote+1]+1]
		lane := d.laneOf(name)
		t.chosen[lane+row] = uint16(field + 1)
		if len(t.names) > maxNames {
			clear(t.slots[:])
			t.names, t.lanes = t.names[:1], t.lanes[:1]
		} else if name = name[:len(name)-1]; len(name) <= blockBytes {
			t.slots[slot] = uint16(len(t.names))
			t.names, t.lanes = append(t.names, [blockBytes]byte{}), append(t.lanes, uint32(lane))
			copy(t.names[len(t.names)-1][:], name)
		}
	}
}

// laneOf returns where in chosen the lane for a quoted name starts.
func (d *objectDecoder) laneOf(quoted []byte) int {
	name := d.values.unquote(quoted)
	columns := d.names.lookup(name)
	if len(columns) == 0 {
		return 0
	}
	column := columns[0]
	if d.columns[column].Name == string(name) {
		return (1 + 2*column) * groupRows
	}
	d.fields.loose[column] = true
	return (2 + 2*column) * groupRows
}

// choose returns the field that a column takes in each row. The caller clears them.
func (t *fieldTable) choose(column, rows int) []uint16 {
	lanes := t.chosen[(1+2*column)*groupRows:]
	exact, other := lanes[:rows], lanes[groupRows:][:rows]
	if t.loose[column] {
		for row, field := range exact {
			if field == 0 {
				exact[row] = other[row]
			}
		}
		clear(other)
	}
	return exact
}
