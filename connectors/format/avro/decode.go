package avro

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"unicode/utf8"

	"github.com/chronos-sql/chronos/connectors/format/internal/bind"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const (
	// maxDepth is how deep records, arrays, maps and unions may lie within each other.
	maxDepth = 1000
	// A null or an empty record takes no bytes, so a short record could hold billions.
	// It may have freeValues nested values, and valuesPerByte more for each of its bytes.
	freeValues, valuesPerByte = 1 << 16, 64
	// variable is the size of bytes that follow their length.
	variable = -1
)

var (
	errShort    = sqlerr.New(sqlerr.InvalidBinary, "invalid Avro: the record ends too soon, or has a number that is too long")
	errLong     = sqlerr.New(sqlerr.InvalidBinary, "invalid Avro: more follows the end of the record")
	errChoice   = sqlerr.New(sqlerr.InvalidBinary, "invalid Avro: no such branch, symbol or boolean")
	errTooDeep  = sqlerr.New(sqlerr.LimitExceeded, "an Avro record cannot be nested more than %d levels deep", maxDepth)
	errTooDense = sqlerr.New(sqlerr.LimitExceeded, "the Avro record has too many values for its size")
)

// program reads values that follow one another into a row of some vectors.
type program struct {
	steps []step
	// absent lists the vectors that no step sets.
	absent []int
}

type op uint8

const (
	skipLong op = iota
	skipBytes
	skipFixed
	readCount
	readString
	readDouble
	skipRecord
	skipBlocks
	// The ops above are the commonest, and run does them itself.
	choose // runs a branch on all the vectors
	fail
	// The ops below set one vector.
	readNull
	readBool
	readFloat
	readEnum
	readBytes
	readUUID
	readDecimal
	readStruct
	readBlocks
	readUnion
	convert
)

// step reads or skips one value.
type step struct {
	op op
	// An optional value follows a union's index, which is the byte null if there is no value.
	optional bool
	null     byte
	column   int
	size     int
	count    bind.Count

	name        string
	scale       int
	symbols     []string
	members     *program
	branches    []*program
	builder     *bind.Builder
	conversion  bind.Conversion
	unconverted []*batch.Vector
	err         error
}

// decoder's methods take the offset of a value in the record, and return that of the next.
type decoder struct {
	program *program
	record  []byte
	// depth and values are what is left of their limits.
	depth, values int64
}

func (d *decoder) Decode(record []byte, into []*batch.Vector, row int32) error {
	d.record, d.depth, d.values = record, maxDepth, freeValues+valuesPerByte*int64(len(record))
	end, err := d.run(d.program, 0, into, row, 1)
	if err == nil && end < len(record) {
		return errLong
	}
	return err
}

// long reads a zigzag varint. Like span, it returns a negative offset if there is none.
func long(b []byte, at int) (int64, int) {
	u, at := bind.Varint(b, at)
	return zigzag(u), at
}

func zigzag(u uint64) int64 { return int64(u>>1) ^ -int64(u&1) }

// span returns the offsets of bytes of the given size, which may be variable.
func span(b []byte, at, size int) (start, end int) {
	n := int64(size)
	if size == variable {
		var u uint64
		u, at = bind.Varint(b, at)
		n = zigzag(u)
	}
	if at < 0 || uint64(n) > uint64(len(b)-at) {
		return 0, -1
	}
	return at, at + int(n)
}

// run runs a program some number of times.
func (d *decoder) run(p *program, at int, into []*batch.Vector, row int32, times int64) (int, error) {
	for _, column := range p.absent {
		into[column].Nulls.Add(row)
	}
	b, steps := d.record, p.steps
	for left, i := times*int64(len(steps)), 0; left > 0; left, i = left-1, i+1 {
		if i == len(steps) {
			i = 0
		}
		s := &steps[i]
		if s.optional {
			if at >= len(b) {
				return 0, bind.InField(s.name, errShort)
			}
			index := b[at]
			if at++; index == s.null {
				if s.column != bind.None {
					into[s.column].Nulls.Add(row)
				}
				continue
			} else if index != s.null^2 {
				return 0, bind.InField(s.name, errChoice)
			}
		}
		var err error
		var start int
		switch s.op {
		case skipLong:
			if at = bind.SkipVarint(b, at); at >= 0 {
				continue
			}
		case skipBytes:
			// Most lengths take one byte, and are even unless they are negative.
			if at < len(b) && b[at]&0x81 == 0 && int(b[at]>>1) < len(b)-at {
				at += 1 + int(b[at]>>1)
				continue
			}
			_, at = span(b, at, variable)
		case skipFixed:
			if s.size > len(b)-at {
				err = errShort
			}
			at += s.size
		case readCount:
			var u uint64
			u, at = bind.Varint(b, at)
			if into[s.column].Ints[row], err = s.count.Value(zigzag(u)); err == nil && at >= 0 {
				continue
			}
		case readString:
			if start, at = span(b, at, variable); at >= 0 {
				if into[s.column].Strings[row] = batch.View(b[start:at]); !bind.IsASCII(b[start:at]) && !utf8.Valid(b[start:at]) {
					err = bind.ErrNotUTF8
				}
			}
		case readDouble:
			if start, at = span(b, at, 8); at >= 0 {
				into[s.column].Floats[row] = math.Float64frombits(binary.LittleEndian.Uint64(b[start:]))
			}
		case skipRecord:
			at, err = d.descend(s.members, at, nil, 0, 1)
		case skipBlocks:
			at, err = d.blocks(s, at)
		default:
			at, err = d.other(s, at, into, row)
		}
		if err == nil && at < 0 {
			err = errShort
		}
		if err != nil {
			return 0, bind.InField(s.name, err)
		}
	}
	return at, nil
}

// descend runs a program within another.
func (d *decoder) descend(p *program, at int, into []*batch.Vector, row int32, times int64) (int, error) {
	if d.depth--; d.depth < 0 {
		return 0, errTooDeep
	}
	if d.values -= min(times, d.values+1) * int64(1+len(p.steps)); d.values < 0 {
		return 0, errTooDense
	}
	at, err := d.run(p, at, into, row, times)
	d.depth++
	return at, err
}

// index reads the position of one of n branches or symbols.
func (d *decoder) index(at, n int) (index, next int, err error) {
	i, at := long(d.record, at)
	if at < 0 {
		return 0, 0, errShort
	}
	if uint64(i) >= uint64(n) {
		return 0, 0, errChoice
	}
	return int(i), at, nil
}

func (d *decoder) other(s *step, at int, into []*batch.Vector, row int32) (int, error) {
	switch s.op {
	case fail:
		return 0, s.err
	case choose, readUnion:
		branch, at, err := d.index(at, len(s.branches))
		if err != nil {
			return 0, err
		}
		if s.op == readUnion {
			into = into[s.column:]
		}
		return d.descend(s.branches[branch], at, into, row, 1)
	}
	return d.set(s, at, into[s.column], row)
}

func (d *decoder) set(s *step, at int, v *batch.Vector, row int32) (next int, err error) {
	switch s.op {
	case readNull:
		v.Nulls.Add(row)
		return at, nil
	case readBool:
		if at >= len(d.record) {
			return 0, errShort
		}
		if v.Ints[row] = int64(d.record[at]); d.record[at] > 1 {
			return 0, errChoice
		}
		return at + 1, nil
	case readFloat:
		if at, next = span(d.record, at, 4); next >= 0 {
			v.Floats[row] = float64(math.Float32frombits(binary.LittleEndian.Uint32(d.record[at:])))
		}
		return next, nil
	case readEnum:
		var symbol int
		if symbol, next, err = d.index(at, len(s.symbols)); err == nil {
			v.Strings[row] = s.symbols[symbol]
		}
		return next, err
	case readStruct, readBlocks:
		s.builder.Start()
		if s.op == readStruct {
			next, err = d.members(s, at, 1)
		} else {
			next, err = d.blocks(s, at)
		}
		if err == nil {
			s.builder.Finish(v, row)
		}
		return next, err
	case convert:
		s.unconverted[0].Reset(1)
		if next, err = d.run(s.members, at, s.unconverted, 0, 1); err != nil {
			return 0, err
		}
		return next, s.conversion(s.unconverted[0].Get(0), v, row)
	}
	if at, next = span(d.record, at, s.size); next < 0 {
		return 0, errShort
	}
	switch raw := d.record[at:next]; s.op {
	case readDecimal:
		v.Decimals[row], err = bind.ReadDecimal(raw, s.scale, v.Type)
	case readUUID:
		text := v.Arena.Alloc(2*uuidSize + 4)[:0]
		for _, size := range [...]int{4, 2, 2, 2} {
			text, raw = append(hex.AppendEncode(text, raw[:size]), '-'), raw[size:]
		}
		v.Strings[row] = batch.View(hex.AppendEncode(text, raw))
	default:
		v.Strings[row] = batch.View(raw)
	}
	return next, err
}

// members reads or skips some of an array's items, a map's entries, or one record's fields.
func (d *decoder) members(s *step, at int, count int64) (_ int, err error) {
	if s.builder == nil {
		return d.descend(s.members, at, nil, 0, count)
	}
	for ; count > 0 && err == nil; count-- {
		if at, err = d.descend(s.members, at, s.builder.Members, 0, 1); err == nil {
			err = s.builder.Add()
		}
	}
	return at, err
}

// blocks reads or skips an array or map: counts of members, until one is zero.
// A negative count is followed by the members' size in bytes.
func (d *decoder) blocks(s *step, at int) (_ int, err error) {
	for {
		var count int64
		if count, at = long(d.record, at); at < 0 || count == math.MinInt64 {
			return 0, errShort
		} else if count == 0 {
			return at, nil
		}
		if count < 0 {
			start, end := span(d.record, at, variable)
			if end < 0 {
				return 0, errShort
			}
			if at, count = start, -count; s.op == skipBlocks {
				at, count = end, 0
			}
		}
		if at, err = d.members(s, at, count); err != nil {
			return 0, err
		}
	}
}
