package format

import (
	"math"

	"github.com/chronos-sql/chronos/connectors/format/internal/bind"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

// walk turns the tokens of an indexed value, which are valid, into the elements of an array, map or struct
// in one pass. It declines whatever is wrong or rare, which leaves that to nestedReader.
//
// Each step appends to dst what starts at a token, and returns the token after that, or stuck.
type walk struct {
	*group
	values *valueReader
	sorter types.MapSorter
	// encoded is memory for one value.
	encoded []byte
}

// stuck is no value's end, being the first token of a group.
const stuck = 0

// walkedType is what a walk knows of a type.
type walkedType struct {
	// one holds a scalar on its way to being an element.
	one     *batch.Vector
	kind    types.Kind
	members []*walkedType

	// For a struct, known holds the member that each name has stood for, and order the names of the last object.
	names nameIndex
	known map[string]memberName
	order []memberName
	// extents holds where each member of the current object is in what is encoded.
	extents []extent
}

// memberName is a name as it is written, and a position among the members, skipField or ambiguous.
type memberName struct {
	text   string
	member int
}

const ambiguous = -2

type extent struct{ start, end int }

func newWalkedType(t types.Type) *walkedType {
	if !t.Nested() {
		return &walkedType{kind: t.Kind, one: bind.Row(t)[0]}
	}
	fields := t.Fields()
	w := &walkedType{kind: t.Kind, names: newNameIndex(fields), known: map[string]memberName{}, extents: make([]extent, len(fields))}
	for _, field := range fields {
		w.members = append(w.members, newWalkedType(field.Type))
	}
	return w
}

// readColumn stores a field of each row, which it clears, and reports whether there was any.
func (w *walk) readColumn(g *group, t *walkedType, fields []uint16, v *batch.Vector, first int32) (found bool) {
	w.group = g
	for row, field := range fields {
		if found = found || field != 0; field == 0 {
			v.Nulls.Add(first + int32(row))
		} else if at := g.index.fields[field-1] + valueToken; g.index.tokens[at] == 'n' {
			v.Nulls.Add(first + int32(row))
		} else if w.encoded, at = w.members(w.encoded[:0], at, t); at == stuck {
			g.declined.add(row)
		} else {
			v.Strings[first+int32(row)] = v.Arena.Copy(batch.View(w.encoded))
		}
	}
	clear(fields)
	w.group = nil
	return found
}

// members encodes what is within an array or object.
func (w *walk) members(dst []byte, at uint16, t *walkedType) ([]byte, uint16) {
	tokens, start := &w.index.tokens, len(dst)
	opening := byte('{')
	if t.kind == types.Array {
		opening = '['
	}
	if tokens[at] != opening {
		return dst, stuck
	}
	if t.kind == types.Struct {
		clear(t.extents)
	}
	// Each closing bracket is two after its opening one.
	if tokens[at+1] == opening+2 {
		at++
	}
	for position := 0; tokens[at] != opening+2; position++ {
		switch at++; t.kind {
		case types.Array:
			dst, at = w.element(dst, at, t.members[0])
		case types.Map:
			if dst, at = w.element(dst, at, t.members[0]); at != stuck {
				dst, at = w.element(dst, at+1, t.members[1])
			}
		default:
			dst, at = w.field(dst, at, t, position)
		}
		if at == stuck || len(dst) > types.MaxNestedBytes {
			return dst, stuck
		}
	}
	switch t.kind {
	case types.Map:
		dst = w.sorter.Sort(dst, start)
	case types.Struct:
		dst = t.arrange(dst, start)
	}
	if len(dst) > types.MaxNestedBytes {
		return dst, stuck
	}
	return dst, at + 1
}

// field encodes or skips the field at some position in an object.
func (w *walk) field(dst []byte, at uint16, t *walkedType, position int) ([]byte, uint16) {
	name := w.text[w.index.places[at] : w.index.places[at+1]+1]
	at += valueToken - nameToken
	if position == len(t.order) {
		t.order = append(t.order, memberName{})
	}
	expected := &t.order[position]
	if expected.text != string(name) {
		*expected = t.lookup(name, w.values)
	}
	member, start := expected.member, len(dst)
	if member == skipField {
		return dst, w.index.skip(at)
	}
	if member == ambiguous || t.extents[member].end != 0 {
		return dst, stuck
	}
	dst, at = w.element(dst, at, t.members[member])
	t.extents[member] = extent{start, len(dst)}
	return dst, at
}

func (t *walkedType) lookup(quoted []byte, values *valueReader) memberName {
	name, ok := t.known[string(quoted)]
	if ok {
		return name
	}
	name = memberName{string(quoted), skipField}
	if members := t.names.lookup(values.unquote(quoted)); len(members) == 1 {
		name.member = members[0]
	} else if len(members) > 1 {
		name.member = ambiguous
	}
	if len(t.known) < maxNames && len(quoted) <= maxPrefixBytes {
		t.known[name.text] = name
	}
	return name
}

// arrange puts the members of the struct that was encoded from start on in their order, with nulls for those that it lacks.
func (t *walkedType) arrange(dst []byte, start int) []byte {
	extents := t.extents
	for len(extents) > 0 && extents[0].start == start && extents[0].end != 0 {
		start, extents = extents[0].end, extents[1:]
	}
	end := len(dst)
	for _, e := range extents {
		if e.end == 0 {
			dst = append(dst, types.NullElement...)
		} else {
			dst = append(dst, dst[e.start:e.end]...)
		}
	}
	if start < end {
		dst = append(dst[:start], dst[end:]...)
	}
	return dst
}

// element encodes any value.
func (w *walk) element(dst []byte, at uint16, t *walkedType) ([]byte, uint16) {
	x := &w.index
	switch first := x.tokens[at]; {
	case first == 'n':
		return append(dst, types.NullElement...), at + uint16(len("null"))
	case t.one == nil:
		dst, at = w.members(types.OpenElement(dst), at, t)
		return types.CloseElement(dst), at
	case t.kind == types.String && first == '"' && x.tokens[at+1] == '"':
		return types.AppendStringElement(dst, batch.View(w.text[x.places[at]+1:x.places[at+1]])), at + 2
	case t.kind == types.Bool && first == 't':
		return types.AppendIntElement(dst, 1), at + uint16(len("true"))
	case t.kind == types.Bool && first == 'f':
		return types.AppendIntElement(dst, 0), at + uint16(len("false"))
	}
	end := x.skip(at)
	s := span{x.places[at], x.places[end-1] + 1}
	var whole int64
	var double float64
	switch {
	case t.kind == types.Int && w.readLongWhole(s, &whole, math.MaxInt32), t.kind == types.BigInt && w.readLongWhole(s, &whole, math.MaxInt64):
		return types.AppendIntElement(dst, whole), end
	case t.kind == types.Double && w.readLongDouble(s, &double):
		return types.AppendFloatElement(dst, double), end
	}
	if t.one.Arena.Reset(); w.values.set(t.one, 0, w.text[s.start:s.end]) != nil {
		return dst, stuck
	}
	return batch.AppendElement(dst, t.one, 0), end
}

// skip returns the token after a value.
func (x *jsonIndex) skip(at uint16) uint16 {
	switch tokenKinds[x.tokens[at]] {
	case quoteKind:
		return at + 2
	case openKind:
		return x.closer(at) + 1
	}
	for at++; tokenKinds[x.tokens[at]] == atomKind; {
		at++
	}
	return at
}
