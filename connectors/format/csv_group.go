package format

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

// cellGrid reads groups of delimited records whose cells are plain, or are in quotes and have no escapes.
// Like the stencil, it takes one cell of every record before the next.
type cellGrid struct {
	dialect dialect
	// null is how NULL is written, besides as nothing.
	null string
	// vectors holds, for each cell of a record, a position among the vectors or skipField.
	vectors []int
	// kinds holds, for each cell, the kind as which its commonest values are read.
	kinds []types.Kind
	// set stores any cell, as it is written.
	set func(at int, v *batch.Vector, row int32, cell []byte) error
	// values holds the spans of each vector.
	values [][groupRows]span
}

// cellStep is what bounds a cell.
type cellStep struct {
	// after is the delimiter or, for the last cell, zero. A cell without quotes must not hold special.
	after, delimiter, special, escape byte
	// quote is negative if there is none.
	quote int32
}

func (c *cellGrid) decodeGroup(g *group, records [][]byte, into []*batch.Vector, first int32) int {
	records = records[:g.load(records)]
	if len(records) == 0 {
		return 0
	}
	c.values = batch.Resize(c.values, len(into))
	c.findCells(g, records)
	for at, vector := range c.vectors {
		if vector != skipField {
			c.readCells(g, at, records, into[vector], first)
		}
	}
	return len(records)
}

// findCells sets the spans, which leave out any quotes.
func (c *cellGrid) findCells(g *group, records [][]byte) {
	d := c.dialect
	step := cellStep{after: d.delimiter, delimiter: d.delimiter, special: d.special(), escape: d.escape, quote: cmp.Or(int32(d.quote), -1)}
	for at, vector := range c.vectors {
		values := &g.spans
		if vector != skipField {
			values = &c.values[vector]
		}
		if at == len(c.vectors)-1 {
			step.after = 0
		}
		stepOverCell(g, &step, len(records), values)
	}
	g.declineUnfinished(records, 1)
}

func (c *cellGrid) readCells(g *group, at int, records [][]byte, v *batch.Vector, first int32) {
	values := c.values[c.vectors[at]][:len(records)]
	g.rare = rowSet{}
	switch kind := c.kinds[at]; {
	case kind == types.String:
		c.readStrings(g, values, records, v.Strings[first:])
	case strings.ContainsAny(c.null, "0123456789"):
		g.readCommon(types.Unknown, values, v, first)
	default:
		g.readCommon(kind, values, v, first)
	}
	for row := range g.rare.all {
		if g.declined.has(row) {
			continue
		}
		s := values[row]
		if s.start > g.origins[row] && g.text[s.start-1] != c.dialect.delimiter {
			s.start, s.end = s.start-1, s.end+1
		}
		if c.set(at, v, first+int32(row), g.inRecord(s, row, records[row])) != nil {
			g.declined.add(row)
		}
	}
}

func (c *cellGrid) readStrings(g *group, values []span, records [][]byte, into []string) {
	for row, s := range values {
		if text := batch.View(g.text[s.start:s.end]); text != "" && text != c.null && utf8.ValidString(text) {
			into[row] = batch.View(g.inRecord(s, row, records[row]))
		} else {
			g.rare.add(row)
		}
	}
}
