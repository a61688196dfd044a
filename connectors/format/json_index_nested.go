package format

import (
	"math"

	"github.com/chronos-sql/chronos/connectors/format/internal/bind"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

// walk turns the tokens of an indexed value, which are valid, into the elements of an array, map or struct
// in one pass. It declines whatever is wrong or rare, which leaves that to nestedReader.
type walk struct {
	*group
	values *valueReader
	sorter types.MapSorter
	// at is the next token, and encoded what has been made of those before it.
	at      uint16
	encoded []byte
}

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
		if field != 0 {
			found, w.at, w.encoded = true, w.index.fields[field-1]+valueToken, w.encoded[:0]
		}
		switch {
		case field == 0 || w.token() == 'n':
			v.Nulls.Add(first + int32(row))
		case w.members(t):
			v.Strings[first+int32(row)] = v.Arena.Copy(batch.View(w.encoded))
		default:
			w.declined.add(row)
		}
	}
	clear(fields)
	w.group = nil
	return found
}

func (w *walk) token() byte { return w.index.tokens[w.at] }

// spanned returns the text of the tokens from one up to the next one.
func (w *walk) spanned(from uint16) span {
	return span{w.index.places[from], w.index.places[w.at-1] + 1}
}

// members encodes what is within an array or object.
func (w *walk) members(t *walkedType) bool {
	opening, start := w.token(), len(w.encoded)
	if opening != '{' && opening != '[' || (opening == '[') != (t.kind == types.Array) {
		return false
	}
	clear(t.extents)
	// Each closing bracket is two after its opening one.
	if w.index.tokens[w.at+1] == opening+2 {
		w.at++
	}
	for position := 0; w.token() != opening+2; position++ {
		var ok bool
		switch w.at++; t.kind {
		case types.Array:
			ok = w.element(t.members[0])
		case types.Map:
			ok = w.element(t.members[0])
			w.at++
			ok = ok && w.element(t.members[1])
		default:
			ok = w.field(t, position)
		}
		if !ok || len(w.encoded) > types.MaxNestedBytes {
			return false
		}
	}
	switch w.at++; t.kind {
	case types.Map:
		w.encoded = w.sorter.Sort(w.encoded, start)
	case types.Struct:
		w.arrange(t.extents, start)
	}
	return len(w.encoded) <= types.MaxNestedBytes
}

// field encodes or skips the field at some position in an object.
func (w *walk) field(t *walkedType, position int) bool {
	name := w.text[w.index.places[w.at] : w.index.places[w.at+1]+1]
	w.at += valueToken - nameToken
	if position == len(t.order) {
		t.order = append(t.order, memberName{})
	}
	expected := &t.order[position]
	if expected.text != string(name) {
		*expected = t.lookup(name, w.values)
	}
	member := expected.member
	if member == skipField {
		w.skip()
		return true
	}
	if member == ambiguous || t.extents[member].end != 0 {
		return false
	}
	start := len(w.encoded)
	ok := w.element(t.members[member])
	t.extents[member] = extent{start, len(w.encoded)}
	return ok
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
func (w *walk) arrange(extents []extent, start int) {
	for len(extents) > 0 && extents[0].start == start && extents[0].end != 0 {
		start, extents = extents[0].end, extents[1:]
	}
	end := len(w.encoded)
	for _, e := range extents {
		if e.end == 0 {
			w.encoded = append(w.encoded, types.NullElement...)
		} else {
			w.encoded = append(w.encoded, w.encoded[e.start:e.end]...)
		}
	}
	if start < end {
		w.encoded = append(w.encoded[:start], w.encoded[end:]...)
	}
}

// element encodes any value.
func (w *walk) element(t *walkedType) bool {
	from, first := w.at, w.token()
	if first == 'n' {
		w.at, w.encoded = w.at+uint16(len("null")), append(w.encoded, types.NullElement...)
		return true
	}
	if t.one == nil {
		w.encoded = types.OpenElement(w.encoded)
		ok := w.members(t)
		w.encoded = types.CloseElement(w.encoded)
		return ok
	}
	w.skip()
	s := w.spanned(from)
	var whole int64
	var double float64
	switch {
	case t.kind == types.String && w.index.tokens[w.at-1] == '"':
		w.encoded = types.AppendStringElement(w.encoded, batch.View(w.text[s.start+1:s.end-1]))
	case t.kind == types.Int && w.readLongWhole(s, &whole, math.MaxInt32), t.kind == types.BigInt && w.readLongWhole(s, &whole, math.MaxInt64):
		w.encoded = types.AppendIntElement(w.encoded, whole)
	case t.kind == types.Double && w.readLongDouble(s, &double):
		w.encoded = types.AppendFloatElement(w.encoded, double)
	default:
		if t.one.Arena.Reset(); w.values.set(t.one, 0, w.text[s.start:s.end]) != nil {
			return false
		}
		w.encoded = batch.AppendElement(w.encoded, t.one, 0)
	}
	return true
}

// skip passes over a value.
func (w *walk) skip() {
	at, tokens := w.at, &w.index.tokens
	switch tokenKinds[tokens[at]] {
	case quoteKind:
		at += 2
	case openKind:
		at = w.index.closers[at] + 1
	default:
		for at++; tokenKinds[tokens[at]] == atomKind; {
			at++
		}
	}
	w.at = at
}
