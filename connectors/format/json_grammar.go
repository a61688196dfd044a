package format

import (
	"math/bits"
	"unsafe"
)

// classes has, for each kind of token, a bit for each token of a block, the first of them lowest.
type classes struct {
	quote, colon, open, close uint64
	// comma includes record, which marks each recordToken.
	comma, record uint64
	// atom marks whatever is none of those, and so should be part of a word or a number.
	atom                      uint64
	digit, zero, minus, point uint64
	// word4 marks the start of true or null, and word5 that of false.
	word4, word5 uint64
	// spaced marks the tokens that do not come right after the one before in the text.
	spaced uint64
}

// carries is what each step of the check passes from one block to the next.
type carries struct {
	quote, opening, name, nameEnd       uint64
	open, comma, colon, ended           uint64
	atom, word                          uint64
	minus, zero, whole, point, fraction uint64
	// stack has a bit for each open bracket, below a leading 1: 1 for an object and 0 for an array.
	stack uint64
}

// outermost is the stack directly within a record.
const outermost = 0b11

// next moves each mark on by a token.
func next(marks uint64, carry *uint64) uint64 {
	moved := marks<<1 | *carry
	*carry = marks >> 63
	return moved
}

// past moves each mark to the first token from it on that is not in a run.
func past(marks, run uint64, carry *uint64) uint64 {
	var sum uint64
	sum, *carry = bits.Add64(marks, run, *carry)
	return sum &^ run
}

// checkGrammar reports whether the tokens up to the separator at last are fields, nested less than 64 deep, and
// marks their separators. Marks move by shifts and additions, as in Cameron's parallel bit streams.
func (x *jsonIndex) checkGrammar(last int) bool {
	// The first separator stands where one would after a value, and for the brace that opens every record.
	c := carries{ended: 1, stack: outermost}
	var wrong uint64
	for at := 0; at <= last; at += blockBytes {
		if wrong != 0 {
			return false
		}
		b := &x.blocks[at/blockBytes]
		inObject, onTop := -(c.stack & 1), -isOutermost(c.stack)
		if b.open|b.close != 0 {
			var paired bool
			if inObject, onTop, paired = x.followBrackets(b.open|b.close, at, &c.stack); !paired {
				return false
			}
		}
		x.separators[at/blockBytes] = b.comma & onTop
		wrong = b.record &^ onTop

		// No string follows another, so the first quote of a run opens one, and the second closes it.
		opening := b.quote &^ next(b.quote, &c.quote)
		closing := next(opening, &c.opening)
		wrong |= b.quote ^ (opening | closing)

		// Each kind of token must be just where those before it call for one.
		afterOpen := next(b.open, &c.open)
		item := afterOpen&^b.close | next(b.comma, &c.comma)
		name := item & inObject
		nameEnd := next(name, &c.name)
		wrong |= name&^opening | next(nameEnd, &c.nameEnd) ^ b.colon
		afterAtom := next(b.atom, &c.atom)
		atomStart := b.atom &^ afterAtom
		wrong |= (next(b.colon, &c.colon) | item&^name) ^ (opening&^name | atomStart | b.open)
		wrong |= (next(closing&^nameEnd|b.close, &c.ended) | afterAtom&^b.atom) ^ (b.comma | b.close&^afterOpen)

		// An atom has no space in it, and is a word or a number.
		word4, word5 := atomStart&b.word4, atomStart&b.word5
		wrong |= (word4<<4 | word5<<5 | c.word | afterAtom&b.spaced) & b.atom
		c.word = word4>>60 | word5>>59
		whole := atomStart&^(word4|word5|b.minus) | next(atomStart&b.minus, &c.minus)
		afterWhole := past(whole, b.digit, &c.whole)
		fraction := next(afterWhole&b.point, &c.point)
		wrong |= (whole|fraction)&^b.digit | next(whole&b.zero, &c.zero)&b.digit
		if rest := (afterWhole&^b.point | past(fraction, b.digit, &c.fraction)) & b.atom; rest != 0 {
			wrong |= x.notExponents(rest, at)
		}
	}
	return wrong<<(blockBytes-1-last%blockBytes) == 0
}

// followBrackets marks the tokens of a block that are directly within an object, and those that are
// directly within a record. It reports whether the brackets pair up, and are not nested too deep.
func (x *jsonIndex) followBrackets(brackets uint64, at int, carry *uint64) (inObject, onTop uint64, paired bool) {
	stack, tokens := *carry, (*[blockBytes]byte)(x.tokens[at:])
	// First the brackets that lead into such a stretch are marked. Any fault sets the top bit of wrong.
	var wrong uint64
	for rest := brackets; rest != 0; rest &= rest - 1 {
		i, bit := bits.TrailingZeros64(rest)%blockBytes, rest&-rest
		// Opening brackets have bit 1 set, and braces bit 5.
		token := uint64(tokens[i])
		brace := token >> 5 & 1
		pushed, mismatch := stack<<1|brace, (stack^brace)<<63
		if stack >>= 1; token&2 != 0 {
			stack, mismatch = pushed, 0
		}
		wrong |= mismatch | (stack - outermost)
		inObject |= bit & -(stack & 1)
		onTop |= bit & -isOutermost(stack)
	}
	// An addition runs each mark up to the next bracket.
	between := ^brackets
	inObject = (inObject<<1 | *carry&1 + between) ^ between
	onTop = (onTop<<1 | isOutermost(*carry) + between) ^ between
	*carry = stack
	return inObject, onTop, wrong>>63 == 0
}

// closer returns the token that closes a bracket, once the grammar has been checked.
func (x *jsonIndex) closer(opener uint16) uint16 {
	depth, from := uint64(0), ^uint64(0)<<(opener%blockBytes)
	for block := opener / blockBytes; ; block, from = block+1, ^uint64(0) {
		b := &x.blocks[block]
		for rest := (b.open | b.close) & from; rest != 0; rest &= rest - 1 {
			i := uint16(bits.TrailingZeros64(rest)) % blockBytes
			if depth += b.open>>i&1*2 - 1; depth == 0 {
				return block*blockBytes + i
			}
		}
	}
}

func isOutermost(stack uint64) uint64 {
	if stack == outermost {
		return 1
	}
	return 0
}

// notExponents returns the marks at which there is no exponent that ends its number.
func (x *jsonIndex) notExponents(marks uint64, at int) (wrong uint64) {
	p := padded{unsafe.Pointer(&x.tokens)}
	for ; marks != 0; marks &= marks - 1 {
		i := at + bits.TrailingZeros64(marks)
		end := p.skipExponent(i)
		if p.byteAt(i)|0x20 != 'e' || end == invalid || tokenKinds[p.byteAt(end)] == atomKind {
			wrong |= marks & -marks
		}
	}
	return wrong
}

type tokenKind byte

const (
	atomKind tokenKind = iota
	quoteKind
	openKind
	// endKind is what can follow a name or a value.
	endKind
)

var tokenKinds = [256]tokenKind{
	'"': quoteKind, roughQuote: quoteKind, '{': openKind, '[': openKind,
	':': endKind, ',': endKind, recordToken: endKind, '}': endKind, ']': endKind,
}
