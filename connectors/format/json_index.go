package format

import (
	"bytes"

	"github.com/chronos-sql/chronos/exec/batch"
)

// jsonIndex finds the fields of a group of JSON objects. It has no branch for each token,
// so it takes as long whatever order and spacing they have. Each step goes over the whole group:
//
//  1. squeeze checks the strings, and keeps only the tokens: the quotes, and what is outside them and is not space.
//  2. classify marks the kinds of token, and checkGrammar that each stands where it may.
//  3. listFields notes where the fields start, and matchNames which of them each column takes.
//
// Squeezing makes the group read as the inside of one object. A record's closing brace
// is dropped and its opening one becomes a recordToken, which stands for a comma.
type jsonIndex struct {
	// places holds where each token is in the group's text.
	places [1<<16 + blockBytes]uint16
	tokens [1<<16 + 2*blockBytes]byte
	blocks [1 << 16 / blockBytes]classes
	// separators marks the commas and recordTokens that are in no inner value, and fields lists them.
	separators [1 << 16 / blockBytes]uint64
	fields     [1 << 16]uint16
}

// Two tokens are written as spaces, so that no text can pass for them.
const (
	recordToken = '\n'
	// roughQuote closes a string that has an escape, or is not ASCII.
	roughQuote = '\t'
)

// A field's tokens are its separator, the two quotes of its name, a colon and its value.
const nameToken, valueToken = 1, 4

// indexGroup is decodeGroup for records of any layout.
func (d *objectDecoder) indexGroup(g *group, records [][]byte, into []*batch.Vector, first int32) int {
	if !canIndex || len(d.names.columns) < len(d.columns) {
		return g.declineAll(len(records))
	}
	x := &g.index
	rows, size := squeeze(g, records)
	if rows == 0 {
		return 0
	}
	// One more separator ends the last field, and the rest of its block is made harmless.
	x.tokens[size] = recordToken
	*(*[blockBytes]byte)(x.tokens[size+1:]) = filler
	blocks := size/blockBytes + 1
	classify(x, blocks)
	if !x.checkGrammar(size) {
		return g.declineAll(rows)
	}
	if d.fields == nil {
		d.fields = newFieldTable(d.columns, &d.values)
	}
	d.matchFields(g, listFields(x, blocks)-1)
	d.scanner.serial++
	for column, v := range into {
		var found bool
		if fields := d.fields.choose(column, rows); v.Type.Nested() {
			found = d.fields.walk.readColumn(g, d.fields.nested[column], fields, v, first)
		} else {
			found = x.findValues(fields, g.spans[:rows])
			d.readColumn(g, g.spans[:rows], records, v, first)
		}
		if found {
			d.scanner.filled[column] = d.scanner.serial
		}
	}
	return rows
}

var filler = [blockBytes]byte(bytes.Repeat([]byte{':'}, blockBytes))

// findValues turns a field of each row, which it clears, into its value, and reports whether there was any.
func (x *jsonIndex) findValues(fields []uint16, values []span) bool {
	var all uint16
	for row, field := range fields {
		var s span
		if all |= field; field != 0 {
			last := x.fields[field] - 1
			if s = (span{x.places[x.fields[field-1]+valueToken], x.places[last] + 1}); x.tokens[last] == '"' {
				s.start, s.end = s.start+1, s.end-1
			}
		}
		fields[row], values[row] = 0, s
	}
	return all != 0
}
