package format

import (
	"unsafe"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

// scanner decodes and validates JSON objects in one pass, eight bytes at a
// time, expecting each to be laid out as the one before it was. It never
// reports an error: it declines whatever is wrong or rare.
type scanner struct {
	layout
	buffer []byte
	// serial numbers the records, and filled holds the last that had each column.
	serial uint64
	filled []uint64
}

func (s *scanner) init(columns []types.Column, names *nameIndex, values *valueReader) {
	s.layout = layout{columns: columns, names: names, values: values, known: map[string]*step{}}
	s.filled = make([]uint64, len(columns))
	s.forget()
}

// scan decodes a record, or returns false and leaves anything in the row.
// The commonest values are read in line, because a call costs as much as they do.
func (s *scanner) scan(record []byte, into []*batch.Vector, row int32) bool {
	p := s.pad(record)
	s.serial++
	missing := len(into)
	at, i := &s.start, 0
	for {
		if next := at.next; next.wordsMatch(p, i) && next.restMatches(record, i) {
			at = next
		} else if at = s.follow(at, p, record, i); at == nil {
			return false
		}
		i += len(at.prefix)

		var v *batch.Vector
		if at.column >= 0 {
			if s.filled[at.column] == s.serial {
				return false
			}
			s.filled[at.column] = s.serial
			v = into[at.column]
			missing--
		} else if at.column == endRecord {
			break
		}

		start, w := i, p.word(i)
		switch {
		case byte(w) == '"':
			if i = p.skipPlain(i + 1); p.byteAt(i) != '"' {
				i = p.skipString(i)
				break
			}
			i++
			if v == nil {
				continue
			}
			text := batch.View(record[start+1 : i-1])
			if at.kind == types.String {
				v.Strings[row] = text
			} else if v.Type.Nested() || s.values.setText(v, row, text) != nil {
				return false
			}
			continue

		case isDigit(byte(w)):
			// Up to seven digits on each side of a point are exact in a double, as is their divisor.
			whole := firstMark(markNonDigits(w))
			i += whole
			after := p.byteAt(i)
			if whole == 8 || byte(w) == '0' && whole > 1 || after|0x20 == 'e' {
				i = p.skipNumber(start)
				break
			}
			if after != '.' {
				if v == nil {
					continue
				}
				if at.kind == types.BigInt || at.kind == types.Int {
					v.Ints[row] = int64(digitsValue(w, whole))
					continue
				}
				if at.kind == types.Double {
					v.Floats[row] = float64(int64(digitsValue(w, whole)))
					continue
				}
				break
			}
			tail := p.word(i + 1)
			fraction := firstMark(markNonDigits(tail))
			i += 1 + fraction
			if fraction%8 == 0 || p.byteAt(i)|0x20 == 'e' {
				i = p.skipNumber(start)
			} else if at.kind == types.Double {
				scale := powersOfTen[fraction%8]
				digits := digitsValue(w, whole)*scale + digitsValue(tail, fraction)
				v.Floats[row] = float64(int64(digits)) / float64(int64(scale))
				continue
			}

		case uint32(w) == nullWord:
			i += 4
			if v != nil {
				v.Nulls.Add(row)
			}
			continue

		default:
			start = p.skipSpace(i)
			i = p.skipValue(start)
		}
		if i == invalid || v != nil && s.values.set(v, row, record[start:i]) != nil {
			return false
		}
	}
	if missing > 0 {
		for column, v := range into {
			if s.filled[column] != s.serial {
				v.Nulls.Add(row)
			}
		}
	}
	return p.skipSpace(i) == len(record)
}

func (s *scanner) pad(record []byte) padded {
	if len(s.buffer) < len(record)+padding {
		s.buffer = make([]byte, 2*len(record)+padding)
	}
	n := copy(s.buffer, record)
	*(*[padding]byte)(s.buffer[n:]) = [padding]byte{}
	return padded{unsafe.Pointer(unsafe.SliceData(s.buffer))}
}
