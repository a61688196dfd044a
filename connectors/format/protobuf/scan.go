package protobuf

import (
	"encoding/binary"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/chronos-sql/chronos/connectors/format/internal/bind"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

var (
	errMalformed = sqlerr.New(sqlerr.InvalidBinary, "invalid Protobuf: a field is malformed or cut short")
	errWireType  = sqlerr.New(sqlerr.DatatypeMismatch, "it was written with another type than the schema's")
)

// raw is one value as it lies on the wire. Its zero value is that of every scalar.
type raw struct {
	number uint64
	bytes  []byte
}

// slot collects one field of a message.
type slot struct {
	// seen is false if the field is absent, or a later field of its oneof replaced it.
	seen bool
	wire protowire.Type
	// A repeated field's values are in all, where numbers may still be packed. Any other's is in last.
	repeated bool
	// merges is true of a message, whose occurrences add up; merged, once last is a copy that holds them.
	merges, merged bool
	last           raw
	all            []raw
	rivals         *[]*slot
	name           string
}

// scanner finds some fields of a message. Their values can come in any order
// and more than once, so none is known until the whole message is scanned.
type scanner struct {
	slots    []*slot
	byNumber map[protowire.Number]*slot
	// low repeats the start of byNumber, to spare most messages the hashing.
	low [32]*slot
}

func (s *scanner) lookup(number protowire.Number) *slot {
	if int(number) < len(s.low) {
		return s.low[number]
	}
	return s.byNumber[number]
}

// want returns the slot of a field, adding it if need be.
func (s *scanner) want(number protowire.Number, wire protowire.Type, name string) *slot {
	if s.byNumber[number] == nil {
		if s.byNumber == nil {
			s.byNumber = map[protowire.Number]*slot{}
		}
		s.byNumber[number] = &slot{wire: wire, name: name}
		s.slots = append(s.slots, s.byNumber[number])
		if int(number) < len(s.low) {
			s.low[number] = s.byNumber[number]
		}
	}
	return s.byNumber[number]
}

// number is bind.Varint for any wire type of numbers.
func number(b []byte, at int, wire protowire.Type) (uint64, int) {
	switch {
	case wire == protowire.VarintType:
		return bind.Varint(b, at)
	case wire == protowire.Fixed64Type && len(b)-at >= 8:
		return binary.LittleEndian.Uint64(b[at:]), at + 8
	case wire == protowire.Fixed32Type && len(b)-at >= 4:
		return uint64(binary.LittleEndian.Uint32(b[at:])), at + 4
	}
	return 0, -1
}

func (s *scanner) reset() {
	for _, slot := range s.slots {
		slot.seen = false
	}
}

func (s *scanner) scan(b []byte) (err error) {
	s.reset()
	for at := 0; at < len(b) && err == nil; {
		at, err = s.next(b, at)
	}
	return err
}

// next collects or skips the field at an offset, and returns the offset after it.
func (s *scanner) next(b []byte, at int) (int, error) {
	tag, at := bind.Varint(b, at)
	if tag>>3-1 >= uint64(protowire.MaxValidNumber) {
		return 0, errMalformed
	}
	var r raw
	field, wire := protowire.Number(tag>>3), protowire.Type(tag&7)
	switch wire {
	case protowire.BytesType:
		r.bytes, at = span(b, at)
	case protowire.StartGroupType:
		var size int
		if r.bytes, size = protowire.ConsumeGroup(field, b[at:]); size < 0 {
			return 0, errMalformed
		}
		at += size
	default:
		r.number, at = number(b, at, wire)
	}
	if at < 0 {
		return 0, errMalformed
	}
	if slot := s.lookup(field); slot != nil {
		if err := slot.add(r, wire); err != nil {
			return 0, bind.InField(slot.name, err)
		}
	}
	return at, nil
}

// span is bind.Varint for bytes that follow their length.
func span(b []byte, at int) ([]byte, int) {
	size, at := bind.Varint(b, at)
	if at < 0 || size > uint64(len(b)-at) {
		return nil, -1
	}
	return b[at : at+int(size)], at + int(size)
}

// packs reports whether the field's values may come many to a run of bytes.
func (s *slot) packs() bool {
	return s.repeated && s.wire != protowire.BytesType && s.wire != protowire.StartGroupType
}

func (s *slot) add(r raw, wire protowire.Type) error {
	switch {
	case wire != s.wire && (wire != protowire.BytesType || !s.packs()):
		return errWireType
	case s.repeated:
		s.all = append(s.values(), r)
	case s.seen && s.merges:
		if !s.merged {
			s.merged, s.last.bytes = true, slices.Clone(s.last.bytes)
		}
		s.last.bytes = append(s.last.bytes, r.bytes...)
	default:
		s.merged, s.last = false, r
	}
	if s.rivals != nil {
		for _, rival := range *s.rivals {
			rival.seen = false
		}
	}
	s.seen = true
	return nil
}

// values returns those of a repeated field.
func (s *slot) values() []raw {
	if !s.seen {
		return s.all[:0]
	}
	return s.all
}

// value returns the last value of a field that is not repeated, or zero.
func (s *slot) value() raw {
	if !s.seen {
		return raw{}
	}
	return s.last
}
