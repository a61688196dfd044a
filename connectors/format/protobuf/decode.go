package protobuf

import (
	"encoding/binary"
	"math"
	"slices"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/chronos-sql/chronos/connectors/format/internal/bind"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

// input sets one column from what a scanner found.
type input struct {
	name   string
	column int
	// slot is nil where read gathers the values itself.
	slot *slot
	read reader
	// op is not collect if the field can go straight to its column.
	op op
	// nullable is true if the column is NULL when the field is absent. Otherwise it is the fallback.
	nullable bool
	fallback raw
}

func (in *input) set(into []*batch.Vector, row int32) error {
	r := &in.fallback
	if in.slot != nil && in.slot.seen {
		r = &in.slot.last
	} else if in.nullable {
		into[in.column].Nulls.Add(row)
		return nil
	}
	if err := in.read(*r, into[in.column], row); err != nil {
		return bind.InField(in.name, err)
	}
	return nil
}

type inputs struct {
	present []input
	// absent lists the columns that the message lacks.
	absent []int
}

func (p *inputs) set(into []*batch.Vector, row int32) (err error) {
	for _, column := range p.absent {
		into[column].Nulls.Add(row)
	}
	for i := 0; i < len(p.present) && err == nil; i++ {
		err = p.present[i].set(into, row)
	}
	return err
}

// op is what a decoder does on meeting a tag. All but collect are shortcuts for the commonest fields.
type op uint8

const (
	collect op = iota
	skipVarint
	skipBytes
	skipFixed64
	storeInt32
	storeInt64
	storeDouble
	storeString
)

func storeOf(f field, t types.Type) op {
	switch kind := f.Kind(); {
	case kind == protoreflect.Int32Kind && bind.IsWhole(t):
		return storeInt32
	case kind == protoreflect.Int64Kind && t.Kind == types.BigInt:
		return storeInt64
	case kind == protoreflect.DoubleKind && t.Kind == types.Double:
		return storeDouble
	case kind == protoreflect.StringKind && t.Kind == types.String:
		return storeString
	}
	return collect
}

type shortcut struct {
	op op
	// stored is the position of its input in decoder.stored.
	stored uint16
	column uint32
}

// maxShortcut is the highest field number that can have a shortcut.
const maxShortcut = 1023

// decoder reads a message whose fields are the columns.
type decoder struct {
	scanner *scanner
	// byTag is indexed by a field's number and wire type together.
	byTag []shortcut
	// stored are the inputs that have shortcuts, which are needed only where they are not filled.
	stored    []input
	filled    []bool
	collected inputs
}

func newDecoder(m message, s *scanner, all inputs) *decoder {
	d := &decoder{scanner: s, collected: all}
	skips := map[protowire.Type]op{protowire.VarintType: skipVarint, protowire.BytesType: skipBytes, protowire.Fixed64Type: skipFixed64}
	bySlot := map[*slot]input{}
	for _, in := range all.present {
		bySlot[in.slot] = in
	}
	stored := map[*slot]bool{}
	for i := range m.Fields().Len() {
		f := m.Fields().Get(i)
		if f.Number() > maxShortcut {
			continue
		}
		tag, slot := int(protowire.EncodeTag(f.Number(), wireTypeOf(f))), s.lookup(f.Number())
		d.byTag = append(d.byTag, make([]shortcut, max(0, tag+1-len(d.byTag)))...)
		if in := bySlot[slot]; slot == nil {
			d.byTag[tag].op = skips[wireTypeOf(f)]
		} else if in.op != collect {
			d.byTag[tag] = shortcut{in.op, uint16(len(d.stored)), uint32(in.column)}
			d.stored, stored[slot] = append(d.stored, in), true
		}
	}
	d.filled = make([]bool, len(d.stored))
	d.collected.present = slices.DeleteFunc(all.present, func(in input) bool { return stored[in.slot] })
	s.slots = slices.DeleteFunc(s.slots, func(slot *slot) bool { return stored[slot] })
	return d
}

func (d *decoder) Decode(record []byte, into []*batch.Vector, row int32) (err error) {
	d.scanner.reset()
	clear(d.filled)
	for at := 0; at < len(record); {
		var text *shortcut
		var start int
		switch start, at, text = d.shortcuts(record, at, into, row); {
		case at < 0:
			return errMalformed
		case text != nil:
			if !utf8.Valid(record[start:at]) {
				return bind.InField(d.stored[text.stored].name, bind.ErrNotUTF8)
			}
		case at < len(record):
			if at, err = d.scanner.next(record, at); err != nil {
				return err
			}
		}
	}
	for i, filled := range d.filled {
		if !filled {
			if err := d.stored[i].set(into, row); err != nil {
				return err
			}
		}
	}
	return d.collected.set(into, row)
}

// shortcuts takes fields until one has no shortcut, and returns its offset, which is negative if
// the record is malformed. It also stops after a text that is not plain ASCII, and says where
// that started. It makes no calls, so that its variables stay in registers.
func (d *decoder) shortcuts(b []byte, at int, into []*batch.Vector, row int32) (start, next int, text *shortcut) {
	for uint(at) < uint(len(b)) {
		var n uint64
		tag, next := uint64(b[at]), at+1
		if tag >= 0x80 {
			if next < len(b) && b[next] < 0x80 {
				tag, next = tag&0x7f|uint64(b[next])<<7, next+1
			} else {
				tag, next = bind.Varint(b, at)
			}
		}
		if tag >= uint64(len(d.byTag)) {
			break
		}
		s := &d.byTag[tag]
		switch s.op {
		case collect:
			return 0, at, nil
		case skipVarint:
			at = bind.SkipVarint(b, next)
		case storeInt32, storeInt64:
			if n, at = bind.Varint(b, next); s.op == storeInt32 {
				n = uint64(int32(n))
			}
			into[s.column].Ints[row], d.filled[s.stored] = int64(n), true
		case skipFixed64, storeDouble:
			if at = next + 8; at > len(b) {
				return 0, -1, nil
			}
			if s.op == storeDouble {
				into[s.column].Floats[row], d.filled[s.stored] = math.Float64frombits(binary.LittleEndian.Uint64(b[next:])), true
			}
		default:
			if n, next = bind.Varint(b, next); next < 0 || n > uint64(len(b)-next) {
				return 0, -1, nil
			}
			if at = next + int(n); s.op == storeString {
				into[s.column].Strings[row], d.filled[s.stored] = batch.View(b[next:at]), true
				if !bind.IsASCII(b[next:at]) {
					return next, at, s
				}
			}
		}
	}
	return 0, at, nil
}
