package format

import (
	"math/bits"
	"slices"
	"unsafe"
)

// grammar checks that a record is a JSON object, and finds the names of its fields, with no branch
// for each token: it works on the classes of 64 bytes at a time. Marks move to the next byte by a
// shift, and over a run of bytes by an addition, as in Cameron's parallel bit streams; strings are found
// as Langdale and Lemire describe. So it takes as long whatever order and spacing the fields have.
type grammar struct {
	blocks [32]classes
	// quotes holds the places of the two quotes of each name, for the outermost object only.
	quotes []uint32
}

// carries is what each step of the check passes from one block to the next.
type carries struct {
	escaped, inString, u                uint64
	afterOpen, afterComma, afterColon   uint64
	name, afterName, ended, afterValue  uint64
	atom, word                          uint64
	minus, zero, whole, point, fraction uint64
	// open is a stack of bits below a leading 1: 1 for an object and 0 for an array.
	open uint64
}

// next moves each mark on by a byte.
func next(marks uint64, carry *uint64) uint64 {
	moved := marks<<1 | *carry
	*carry = marks >> 63
	return moved
}

// past moves each mark to the first byte from it on that is not in a run.
func past(marks, run uint64, carry *uint64) uint64 {
	var sum uint64
	sum, *carry = bits.Add64(marks, run, *carry)
	return sum &^ run
}

// nextToken moves each mark, none of which is on a space, to the next byte that is not one.
// Adding a mark to itself moves it on, and the carry then runs through the spaces.
func nextToken(marks, space uint64, carry *uint64) uint64 {
	var sum uint64
	sum, *carry = bits.Add64(marks, marks|space, *carry)
	return sum &^ space
}

// prefixParity sets each bit that has an odd number of marks at or before it.
func prefixParity(marks uint64) uint64 {
	marks ^= marks << 1
	marks ^= marks << 2
	marks ^= marks << 4
	marks ^= marks << 8
	marks ^= marks << 16
	return marks ^ marks<<32
}

// check reports whether the first size bytes of p, which zeros follow for classifyReach,
// are one object that is nested less than 64 deep. It leaves UTF-8 to whoever takes a string.
func (g *grammar) check(p padded, size int) bool {
	if p.byteAt(p.skipSpace(0)) != '{' {
		return false
	}
	g.quotes = g.quotes[:0]
	// The record stands where a field's value would.
	c := carries{afterColon: 1, open: outside}
	for at := 0; at < size; {
		blocks := g.blocks[:min((size-at+blockBytes-1)/blockBytes, len(g.blocks))]
		classify(unsafe.Add(p.base, at), blocks)
		if rest := size - at; rest < len(blocks)*blockBytes {
			blocks[len(blocks)-1].space |= ^uint64(0) << (rest % blockBytes)
		}
		for i := range blocks {
			if !g.checkBlock(&blocks[i], &c, p, at, size) {
				return false
			}
			at += blockBytes
		}
	}
	return c.open == outside
}

// The stacks of open brackets outside the record's object, and directly within it.
const outside, outermost = 0b1, 0b11

func (g *grammar) checkBlock(b *classes, c *carries, p padded, at, size int) bool {
	// A run of backslashes escapes every other byte, counting from its start.
	const even = 0x5555555555555555
	backslash := b.backslash &^ c.escaped
	follows := backslash<<1 | c.escaped
	var oddRuns uint64
	oddRuns, c.escaped = bits.Add64(backslash&^even&^follows, backslash, 0)
	escaped := (even ^ oddRuns<<1) & follows
	u := escaped & b.u
	hex := u<<1 | u<<2 | u<<3 | u<<4 | c.u
	c.u = u>>63 | u>>62 | u>>61 | u>>60

	// A string has its opening quote, and not its closing one.
	quote := b.quote &^ escaped
	inString := prefixParity(quote) ^ c.inString
	c.inString = -(inString >> 63)
	wrong := escaped&^(b.escapable|u) | hex&^b.hex | b.control&inString

	bare := ^(inString | quote)
	space, colon, comma, open, closing := b.space&bare, b.colon&bare, b.comma&bare, b.open&bare, b.close&bare
	inObject, onTop := -(c.open & 1), -isOutermost(c.open)
	stack := c.open
	for brackets := open | closing; brackets != 0; brackets &= brackets - 1 {
		i := bits.TrailingZeros64(brackets)
		// Braces have bit 5 set.
		opens, brace := open>>i&1, uint64(p.byteAt(at+i))>>5&1
		wrong |= (opens^1)&(stack^brace) | opens&(stack>>63)
		stack = (stack<<1|brace)&-opens | stack>>1&(opens-1)
		if stack <= outside && p.skipSpace(at+i+1) != size {
			return false
		}
		later := ^uint64(1) << i
		inObject, onTop = inObject&^later|later&-(stack&1), onTop&^later|later&-isOutermost(stack)
	}
	c.open = stack

	// Each kind of token must be just where those before it call for one.
	afterOpen, afterComma := nextToken(open, space, &c.afterOpen), nextToken(comma, space, &c.afterComma)
	item := afterOpen&^closing | afterComma
	name := item & inObject
	nameEnd := past(name, inString, &c.name)
	atom := bare &^ (space | colon | comma | open | closing)
	afterAtom := next(atom, &c.atom)
	atomStart, stringStart := atom&^afterAtom, quote&inString
	wrong |= name&^stringStart | nextToken(nameEnd, space, &c.afterName) ^ colon
	wrong |= (nextToken(colon, space, &c.afterColon) | item&^inObject) ^ (stringStart&^name | atomStart | open)
	afterValue := past(next(quote&^inString&^nameEnd|closing, &c.ended)|afterAtom&^atom, space, &c.afterValue)
	wrong |= afterValue ^ (comma | closing&^afterOpen)

	// An atom is a word or a number.
	word4, word5 := atomStart&b.word4, atomStart&b.word5
	wrong |= (word4<<4 | word5<<5 | c.word) & atom
	c.word = word4>>60 | word5>>59
	whole := atomStart&^(word4|word5|b.minus) | next(atomStart&b.minus, &c.minus)
	afterWhole := past(whole, b.digit, &c.whole)
	fraction := next(afterWhole&b.point, &c.point)
	wrong |= (whole|fraction)&^b.digit | next(whole&b.zero, &c.zero)&b.digit
	for rest := (afterWhole&^b.point | past(fraction, b.digit, &c.fraction)) & atom; rest != 0; rest &= rest - 1 {
		if !p.isExponent(at + bits.TrailingZeros64(rest)) {
			return false
		}
	}

	g.note((name|nameEnd)&onTop, uint32(at))
	return wrong == 0
}

func isOutermost(stack uint64) uint64 {
	if stack == outermost {
		return 1
	}
	return 0
}

// note adds the places of some quotes. It writes eight at a time, since how many there are cannot be predicted.
func (g *grammar) note(quotes uint64, at uint32) {
	start, count := len(g.quotes), bits.OnesCount64(quotes)
	room := slices.Grow(g.quotes, blockBytes)[:start+blockBytes]
	for places := room[start:]; ; places = places[8:] {
		for i := range (*[8]uint32)(places) {
			places[i] = at + uint32(bits.TrailingZeros64(quotes))
			quotes &= quotes - 1
		}
		if quotes == 0 {
			break
		}
	}
	g.quotes = room[:start+count]
}

// isExponent reports whether an exponent stands at a position, and ends its number.
func (p padded) isExponent(i int) bool {
	if p.byteAt(i)|0x20 != 'e' {
		return false
	}
	if i = p.skipExponent(i); i == invalid {
		return false
	}
	c := p.byteAt(p.skipSpace(i))
	return c == ',' || c|0x20 == '}'
}
