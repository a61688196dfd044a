package format

import (
	"github.com/chronos-sql/chronos/exec/batch"
)

// seeker decodes objects whose fields come in no steady order. It checks a whole record, and then
// goes straight to the fields that are wanted. Like the scanner, whose buffer and tallies it shares, it declines whatever is wrong or rare.
type seeker struct {
	scanner *scanner
	grammar grammar
	// slots is a hash table of places in known, plus one.
	slots [1 << slotBits]uint16
	known []fieldName
	names batch.Arena
}

const (
	slotBits = 13
	// The seeker knows at most maxNames before it starts again.
	maxNames = 2048
	// ambiguous is in place of the column of a name that only jx can settle.
	ambiguous = -2
)

// fieldName is a name as it is written, quotes and all, and the column that it fills, skipField or ambiguous.
type fieldName struct {
	words  [prefixWords]uint64
	text   string
	column int
}

// leadingBytes has, for each length, the masks that keep that many bytes of a window.
var leadingBytes = func() (masks [padding + 1][prefixWords]uint64) {
	for length := range masks {
		for i := range length {
			masks[length][i/8] |= 0xff << (i % 8 * 8)
		}
	}
	return masks
}()

// decode decodes a record, or returns false and leaves anything in the row.
func (k *seeker) decode(record []byte, into []*batch.Vector, row int32) bool {
	s := k.scanner
	if len(s.buffer) < len(record)+classifyReach {
		s.buffer = make([]byte, 2*len(record)+classifyReach)
	}
	p := s.pad(record)
	clear(s.buffer[len(record):][:classifyReach])
	s.serial++
	if !k.grammar.check(p, len(record)) {
		return false
	}
	for quotes := k.grammar.quotes; len(quotes) >= 2; quotes = quotes[2:] {
		start, end := int(quotes[0]), int(quotes[1])+1
		column := k.columnOf(p, record, start, end)
		if column == skipField {
			continue
		}
		if column == ambiguous || s.filled[column] == s.serial {
			return false
		}
		s.filled[column] = s.serial
		start = p.skipSpace(p.skipSpace(end) + 1)
		if end = p.skipValue(start); end == invalid || s.values.set(into[column], row, record[start:end]) != nil {
			return false
		}
	}
	for column, v := range into {
		if s.filled[column] != s.serial {
			v.Nulls.Add(row)
		}
	}
	return true
}

// columnOf returns what to do with the field whose quoted name lies from start up to end.
func (k *seeker) columnOf(p padded, record []byte, start, end int) int {
	masks := &leadingBytes[min(end-start, padding)]
	w0, w1, w2 := p.word(start)&masks[0], p.word(start+8)&masks[1], p.word(start+16)&masks[2]
	last := p.word(max(end-8, start)) & masks[0]
	slot := (w0*0x9e3779b97f4a7c15 + w1*0xc2b2ae3d27d4eb4f + w2*0x165667b19e3779f9 + last*0x27d4eb2f165667c5) >> (64 - slotBits)
	for probes := 0; k.slots[slot] != 0; slot = (slot + 1) % (1 << slotBits) {
		name := &k.known[k.slots[slot]-1]
		if (name.words[0]^w0)|(name.words[1]^w1)|(name.words[2]^w2) == 0 && (end-start <= padding || name.text == string(record[start:end])) {
			return name.column
		}
		// Names that differ only in their middles share a hash.
		if probes++; probes > maxProbes {
			return k.lookUp(record[start:end])
		}
	}
	column := k.lookUp(record[start:end])
	switch {
	case len(k.known) == maxNames:
		clear(k.slots[:])
		k.known = k.known[:0]
		k.names.Reset()
	case end-start <= maxPrefixBytes:
		k.known = append(k.known, fieldName{[...]uint64{w0, w1, w2}, k.names.Copy(batch.View(record[start:end])), column})
		k.slots[slot] = uint16(len(k.known))
	}
	return column
}

const maxProbes = 16

func (k *seeker) lookUp(quoted []byte) int {
	text, err := k.scanner.values.unquote(quoted)
	switch columns := k.scanner.names.lookup(text); {
	case err != nil || len(columns) > 1:
		return ambiguous
	case len(columns) == 1:
		return columns[0]
	}
	return skipField
}
