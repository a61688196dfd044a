package format

import (
	"encoding/binary"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

const (
	// prefixWords is how much of a prefix is compared as words.
	prefixWords = 3
	// A layout learns at most maxSteps prefixes before it starts again, and none over maxPrefixBytes long.
	maxSteps       = 2048
	maxPrefixBytes = 512
	recentBits     = 9
)

// What a step does in place of filling a column.
const (
	skipField = -1
	endRecord = -2
)

// step is one stretch of a record's layout: the text from the end of one value
// to the start of the next, such as `, "id": `, and where that next value goes.
type step struct {
	words, masks [prefixWords]uint64
	prefix       string
	// next is the step that followed this one last time.
	next *step
	// column is a position among the vectors, skipField or endRecord.
	column int
	kind   types.Kind
	// first is true of a step that opens a record.
	first bool
}

// wordsMatch reports whether the start of the prefix is at position i.
func (s *step) wordsMatch(p padded, i int) bool {
	text := p.window(i)
	return (binary.LittleEndian.Uint64(text[0:])&s.masks[0]^s.words[0])|
		(binary.LittleEndian.Uint64(text[8:])&s.masks[1]^s.words[1])|
		(binary.LittleEndian.Uint64(text[16:])&s.masks[2]^s.words[2]) == 0
}

// restMatches completes wordsMatch.
func (s *step) restMatches(record []byte, i int) bool {
	return len(s.prefix) <= 8*prefixWords || len(record)-i >= len(s.prefix) && string(record[i:i+len(s.prefix)]) == s.prefix
}

// unknownStep matches nothing, as no masked word has a bit outside its mask.
var unknownStep = step{words: [prefixWords]uint64{1}}

// layout predicts each field of a record from the one before it. A field that is
// missing or out of place costs one look-up, and the prediction goes on from there.
type layout struct {
	columns []types.Column
	names   *nameIndex
	values  *valueReader

	// start precedes the first field.
	start step
	known map[string]*step
	// recent is a quicker way to known steps, by a hash of the text that they were last found at.
	recent [1 << recentBits]*step
	// steps and prefixes are reused when the layout starts again.
	steps    []*step
	prefixes batch.Arena
}

func (l *layout) forget() {
	clear(l.known)
	clear(l.recent[:])
	l.prefixes.Reset()
	l.start.next = &unknownStep
}

// follow finds the step at position i, and predicts it after previous from now
// on. It returns nil if the record is not one for the scanner.
func (l *layout) follow(previous *step, p padded, record []byte, i int) *step {
	first := previous == &l.start
	recent := &l.recent[p.word(i)*0x9e3779b97f4a7c15>>(64-recentBits)]
	if s := *recent; s == nil || s.first != first || !s.wordsMatch(p, i) || !s.restMatches(record, i) {
		if s = l.find(first, p, record, i); s == nil {
			return nil
		}
		*recent = s
	}
	previous.next = *recent
	return *recent
}

// find parses the prefix at position i, and returns its step.
func (l *layout) find(first bool, p padded, record []byte, i int) *step {
	var name []byte
	end := p.skipSpace(i)
	switch c := p.byteAt(end); {
	case first && c == '{', !first && c == ',':
		nameStart := p.skipSpace(end + 1)
		if first && p.byteAt(nameStart) == '}' {
			end = nameStart + 1
			break
		}
		var nameEnd int
		if nameEnd, end = p.skipKey(nameStart); end == invalid {
			return nil
		}
		name = record[nameStart:nameEnd]
	case !first && c == '}':
		end++
	default:
		return nil
	}
	if found := l.known[string(record[i:end])]; found != nil {
		return found
	}
	return l.learn(first, record[i:end], name)
}

// learn adds the step that leads to the field with the given quoted name or, if that is nil, to the end.
func (l *layout) learn(first bool, prefix, name []byte) *step {
	if len(l.known) == maxSteps {
		l.forget()
		return nil
	}
	learned := step{next: &unknownStep, column: endRecord, first: first}
	if name != nil {
		columns := l.names.lookup(l.values.unquote(name))
		if len(columns) > 1 {
			return nil
		}
		learned.column = skipField
		if len(columns) == 1 {
			learned.column, learned.kind = columns[0], l.columns[columns[0]].Type.Kind
		}
	}
	if len(prefix) > maxPrefixBytes {
		return nil
	}
	learned.prefix = l.prefixes.Copy(batch.View(prefix))
	var text, mask [8 * prefixWords]byte
	for i := range copy(text[:], prefix) {
		mask[i] = 0xff
	}
	for i := range prefixWords {
		learned.words[i] = binary.LittleEndian.Uint64(text[8*i:])
		learned.masks[i] = binary.LittleEndian.Uint64(mask[8*i:])
	}

	if len(l.known) == len(l.steps) {
		l.steps = append(l.steps, new(step))
	}
	s := l.steps[len(l.known)]
	*s = learned
	l.known[s.prefix] = s
	return s
}
