package format

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

// span is where a value lies in a group's text.
type span struct{ start, end uint16 }

func (s span) size() uint { return uint(s.end - s.start) }

// inRecord returns the text of a span as a part of its row's record, which outlasts the group.
func (g *group) inRecord(s span, row int, record []byte) []byte {
	origin := g.origins[uint8(row)]
	return record[s.start-origin : s.end-origin]
}

// readCommon stores the numbers and timestamps that are in the commonest forms, which mean the same
// in every format, in the rows of v from first on. It adds the rows of all other values to g.rare.
func (g *group) readCommon(kind types.Kind, values []span, v *batch.Vector, first int32) {
	switch kind {
	case types.Int:
		g.readWholes(values, v.Ints[first:], math.MaxInt32)
	case types.BigInt:
		g.readWholes(values, v.Ints[first:], math.MaxInt64)
	case types.Double:
		g.readDoubles(values, v.Floats[first:])
	case types.Timestamp:
		g.readTimestamps(values, v.Ints[first:])
	default:
		for row := range values {
			g.rare.add(row)
		}
	}
}

// digitWord returns from one to eight bytes as the values of digits, with zeros before them.
func (g *group) digitWord(start uint16, size uint) uint64 {
	return (binary.LittleEndian.Uint64((*[8]byte)(g.text[int(start) : int(start)+8])[:]) ^ '0'*eachByte) << ((64 - 8*size) & 63)
}

// markOverNine marks the bytes of a digitWord that were not digits. Only the first mark is to be trusted.
func markOverNine(w uint64) uint64 { return (w | (w + (0x7f-9)*eachByte)) & topBits }

// mostDigits is how many digits always fit in 64 bits.
const mostDigits = 19

var powersOfTen = [mostDigits + 1]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
}

// digits returns the number that a span spells, if it has from one to mostDigits and nothing else.
func (g *group) digits(s span) (n uint64, ok bool) {
	if s.size()-1 >= mostDigits {
		return 0, false
	}
	var marks uint64
	for size := (s.size()-1)%8 + 1; s.start < s.end; s.start, size = s.start+uint16(size), 8 {
		w := g.digitWord(s.start, size)
		n, marks = n*1e8+types.EightDigits(w), marks|markOverNine(w)
	}
	return n, marks == 0
}

// unsigned returns a number without its minus sign, and 1 if it had one.
func (g *group) unsigned(s span) (_ span, negative uint64) {
	if s.start < s.end && g.text[s.start] == '-' {
		negative = 1
	}
	return span{s.start + uint16(negative), s.end}, negative
}

func (g *group) readWholes(values []span, into []int64, most uint64) {
	into = into[:len(values)]
	for row, s := range values {
		if w := g.digitWord(s.start, s.size()); s.size()-1 < 8 && markOverNine(w) == 0 {
			into[row] = int64(types.EightDigits(w))
		} else if !g.readLongWhole(s, &into[row], most) {
			g.rare.add(row)
		}
	}
}

func (g *group) readLongWhole(s span, into *int64, most uint64) bool {
	s, negative := g.unsigned(s)
	n, ok := g.digits(s)
	*into = int64(n ^ -negative + negative)
	return ok && n <= most
}

func (g *group) readDoubles(values []span, into []float64) {
	into = into[:len(values)]
	for row, s := range values {
		w := g.digitWord(s.start, s.size())
		// In a short number with a point, point is the lowest bit of that byte.
		point := markOverNine(w) >> 7
		if s.size()-2 < 7 && point != 0 && point&(point-1) == 0 && w&(point*0xff) == point*('.'^'0') {
			// The digits and their divisor are exact in a double, so one division rounds rightly.
			n := types.EightDigits(w&(point-1)<<8 | w&-(point<<8))
			into[row] = float64(int64(n)) / float64(int64(powersOfTen[7-firstMark(point)&7]))
		} else if !g.readLongDouble(s, &into[row]) {
			g.rare.add(row)
		}
	}
}

// readLongDouble reads up to mostDigits, with perhaps a sign and a point.
func (g *group) readLongDouble(s span, into *float64) bool {
	s, negative := g.unsigned(s)
	point := s.start + uint16(min(firstMark(markOverNine(g.digitWord(s.start, 8))), int(s.size())))
	n, ok := g.digits(span{s.start, point})
	scale := uint64(1)
	if point < s.end {
		fraction := span{point + 1, s.end}
		part, isPart := g.digits(fraction)
		if !isPart || g.text[point] != '.' || s.size() > mostDigits+1 {
			return false
		}
		scale = powersOfTen[fraction.size()]
		n = n*scale + part
	}
	*into = math.Float64frombits(math.Float64bits(nearestQuotient(n, scale)) | negative<<63)
	return ok
}

// nearestQuotient returns the double that is nearest to n divided by a power of ten. If a double cannot hold n,
// it works out at least 62 bits and sets the last if more would follow, so that rounding them once is right.
func nearestQuotient(n, divisor uint64) float64 {
	if n <= 1<<53 {
		return float64(int64(n)) / float64(divisor)
	}
	up, down := bits.LeadingZeros64(n), bits.LeadingZeros64(divisor)
	quotient, remainder := bits.Div64(n<<up>>2, n<<up<<62, divisor<<down)
	const bias = 1023
	return float64(int64(quotient|min(remainder, 1))) * math.Float64frombits(uint64(bias+down-up-62)<<52)
}

// readTimestamps reads text in the common form, and milliseconds from 2001 to 2286.
func (g *group) readTimestamps(values []span, into []int64) {
	const millisDigits = 13
	var common types.CommonTimestamps
	into = into[:len(values)]
	for row, s := range values {
		var ok bool
		if s.size() == millisDigits {
			millis, isNumber := g.digits(s)
			into[row], ok = int64(millis)*types.Millisecond, isNumber && millis >= 1e12
		} else {
			into[row], ok = common.Parse(batch.View(g.text[s.start:s.end]))
		}
		if !ok {
			g.rare.add(row)
		}
	}
}
