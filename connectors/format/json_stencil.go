package format

import (
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

// stencil reads groups of records that differ only in their values, which are words, plain strings and numbers
// with no exponent. It takes one field of every record before the next, so that no record waits on its last step.
type stencil struct {
	// steps is a layout that the scanner has followed, ending with the closing brace. It is empty until one is learned.
	steps []stencilStep
	// values holds the spans of each column, and absent the columns that no step fills.
	values [][groupRows]span
	absent []bool
	// idle is for how many more groups the stencil is not to be tried.
	idle int
	// failed is true if it gave up on the last group.
	failed bool
}

type stencilStep struct {
	prefix [32]byte
	size   int
	column int
}

const (
	// The stencil gives up on a group in which more than one record in misfitShare does not fit, and
	// after two such in a row, on the next idleGroups.
	misfitShare = 6
	idleGroups  = 256
)

func (d *objectDecoder) decodeGroup(g *group, records [][]byte, into []*batch.Vector, first int32) int {
	s := &d.stencil
	if s.idle > 0 {
		s.idle--
		return d.indexGroup(g, records, into, first)
	}
	if len(s.steps) == 0 {
		if !d.scanner.scan(records[0], into, first) {
			s.rest()
			return 0
		}
		s.learn(&d.scanner.layout)
		return 1
	}
	rows := g.load(records)
	if rows == 0 {
		return 0
	}
	if s.lay(g, records[:rows])*misfitShare > rows {
		if s.failed {
			s.rest()
		}
		s.failed, g.declined = true, rowSet{}
		return d.indexGroup(g, records, into, first)
	}
	s.failed = false
	d.scanner.serial++
	for column, v := range into {
		if !s.absent[column] {
			d.scanner.filled[column] = d.scanner.serial
		}
		d.readColumn(g, s.values[column][:rows], records, v, first)
	}
	return rows
}

// rest forgets the layout, and leaves the next groups to the index.
func (s *stencil) rest() { s.steps, s.idle = s.steps[:0], idleGroups }

// learn takes the layout of the record that was last scanned.
func (s *stencil) learn(l *layout) {
	s.values, s.absent = batch.Resize(s.values, len(l.columns)), batch.Resize(s.absent, len(l.columns))
	for column := range s.absent {
		s.absent[column] = true
	}
	for at := l.start.next; ; at = at.next {
		step := stencilStep{size: len(at.prefix), column: at.column}
		if copy(step.prefix[:], at.prefix) < step.size {
			s.rest()
			return
		}
		if s.steps = append(s.steps, step); at.column == endRecord {
			break
		}
		if at.column != skipField {
			s.absent[at.column] = false
		}
	}
	for column, absent := range s.absent {
		if absent {
			clear(s.values[column][:])
		}
	}
}

// lay finds the values of the records that fit, and declines and counts the others.
func (s *stencil) lay(g *group, records [][]byte) (misfits int) {
	for i := range s.steps {
		step, values := &s.steps[i], &g.spans
		if step.column >= 0 {
			values = &s.values[step.column]
		}
		stepOverField(g, step, len(records), values)
	}
	return g.declineUnfinished(records, 0)
}

// readColumn stores the values of a group's rows. A span is empty where there is no field. It leaves
// out the quotes of a string that is ASCII and has no escapes, and is the whole of any other value.
func (d *objectDecoder) readColumn(g *group, values []span, records [][]byte, v *batch.Vector, first int32) {
	g.rare = rowSet{}
	if v.Type.Kind == types.String {
		g.readPlainStrings(values, records, v.Strings[first:])
	} else {
		g.readCommon(d.values.spelling.commonKind(v.Type.Kind), values, v, first)
	}
	for row := range g.rare.all {
		s := values[row]
		if g.text[s.start-1] == '"' {
			s.start, s.end = s.start-1, s.end+1
		}
		if s.start == s.end || g.text[s.start] == 'n' {
			v.Nulls.Add(first + int32(row))
		} else if d.values.set(v, first+int32(row), g.inRecord(s, row, records[row])) != nil {
			g.declined.add(row)
		}
	}
}

func (g *group) readPlainStrings(values []span, records [][]byte, into []string) {
	records, into = records[:len(values)], into[:len(values)]
	for row, s := range values {
		if g.text[s.start-1] == '"' {
			into[row] = batch.View(g.inRecord(s, row, records[row]))
		} else {
			g.rare.add(row)
		}
	}
}
