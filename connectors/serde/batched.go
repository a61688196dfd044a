package serde

import (
	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/exec/batch"
)

// Batched decodes many records at once. Each is first admitted, so that one whose schema is not ready can be held back.
type Batched struct {
	// frames is nil if records have none.
	frames *writers[struct{}]
	body   format.Decoder
	bodies [][]byte
}

// InBatches returns a Batched that reads as a Part's decoder does, or nil if that would be no quicker.
func InBatches(d format.Decoder) *Batched {
	b := &Batched{body: d}
	if framed, ok := d.(framedJSON); ok {
		b.frames, b.body = framed.frames, framed.body
	}
	if !format.PrefersAll(b.body) {
		return nil
	}
	return b
}

// Admit returns any error that a decoder would for a record's frame or schema.
func (b *Batched) Admit(record []byte) (err error) {
	if b.frames != nil {
		_, _, err = b.frames.open(record)
	}
	return err
}

// DecodeAll is format.DecodeAll, for records that have been admitted.
func (b *Batched) DecodeAll(records [][]byte, into []*batch.Vector, first int32, reject func(row int32, err error)) {
	if b.frames != nil {
		b.bodies = batch.Resize(b.bodies, len(records))
		for i, record := range records {
			b.bodies[i] = record[frameBytes:]
		}
		records = b.bodies
	}
	format.DecodeAll(b.body, records, into, first, reject)
	// Leftovers would keep old responses alive.
	clear(b.bodies)
}
