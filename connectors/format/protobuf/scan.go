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
	slots []*slot
	low   []*slot
	high  map[protowire.Number]*slot
}

// lowNumbers is how many field numbers are looked up by index.
const lowNumbers = 1 << 10

func (s *scanner) lookup(number protowire.Number) *slot {
	if int(number) < len(s.low) {
		return s.low[number]
	}
	if s.high == nil {
		return nil
	}
	return s.high[number]
}

// want returns the slot of a field, adding it if need be.
func (s *scanner) want(number protowire.Number, wire protowire.Type, name string) *slot {
	if found := s.lookup(number); found != nil {
		return found
	}
	added := &slot{wire: wire, name: name}
	s.slots = append(s.slots, added)
	if number < lowNumbers {
		s.low = append(s.low, make([]*slot, max(0, int(number)+1-len(s.low)))...)
		s.low[number] = added
	} else {
		if s.high == nil {
			s.high = map[protowire.Number]*slot{}
		}
		s.high[number] = added
	}
	return added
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

func (s *scanner) scan(b []byte) error {
	for _, slot := range s.slots {
		slot.seen, slot.all = false, slot.all[:0]
	}
	for at := 0; at < len(b); {
		var tag uint64
		if tag, at = bind.Varint(b, at); tag>>3-1 >= uint64(protowire.MaxValidNumber) {
			return errMalformed
		}
		var r raw
		field, wire := protowire.Number(tag>>3), protowire.Type(tag&7)
		switch wire {
		case protowire.VarintType:
			r.number, at = bind.Varint(b, at)
		case protowire.BytesType:
			size, start := bind.Varint(b, at)
			if start < 0 || size > uint64(len(b)-start) {
				return errMalformed
			}
			at = start + int(size)
			r.bytes = b[start:at]
		case protowire.StartGroupType:
			var size int
			if r.bytes, size = protowire.ConsumeGroup(field, b[at:]); size < 0 {
				return errMalformed
			}
			at += size
		default:
			r.number, at = number(b, at, wire)
		}
		if at < 0 {
			return errMalformed
		}
		switch slot := s.lookup(field); {
		case slot == nil:
		case slot.wire == wire && !slot.seen && !slot.repeated && slot.rivals == nil:
			slot.seen, slot.merged, slot.last = true, false, r
		default:
			if err := slot.add(r, wire); err != nil {
				return bind.InField(slot.name, err)
			}
		}
	}
	return nil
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
		s.all = append(s.all, r)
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

// value returns the last value of a field that is not repeated, or zero.
func (s *slot) value() raw {
	if !s.seen {
		return raw{}
	}
	return s.last
}
