package kafka

import (
	"slices"

	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// secondsGuard sets aside the records whose event time is a number that is far likelier to be seconds than
// milliseconds. Read as those, years would fall in one window. Other columns may well hold a day early in 1970.
type secondsGuard struct {
	name  string
	times *batch.Vector
	// asText reads the column into text as it was written.
	asText format.Decoder
	text   []*batch.Vector
}

// guardSeconds gives d a guard, if it reads an event time whose unit nothing states. read holds the positions of valueInto in the value.
func (d *rowDecoder) guardSeconds(read []int) error {
	r, part := d.layout.relation, d.layout.valuePart()
	at := slices.IndexFunc(read, func(at int) bool {
		return part.Columns[at].Name == r.TimeColumn && part.Columns[at].Type.Kind == types.Timestamp
	})
	if at < 0 || r.Derived || !part.Format.TakesEpochUnit() || part.EpochUnit != "" {
		return nil
	}
	part.Columns = format.TimestampsAs(types.String, part.Columns)
	asText, err := part.NewDecoder(read[at:at+1], d.schemas)
	d.guard = &secondsGuard{name: r.TimeColumn, times: d.valueInto[at], asText: asText, text: []*batch.Vector{batch.NewVector(types.Of(types.String))}}
	return err
}

// dropSeconds applies the guard to the rows so far.
func (d *rowDecoder) dropSeconds() {
	g := d.guard
	for i, micros := range g.times.Ints[:d.rows] {
		if row := int32(i); format.LooksLikeSeconds(micros) && !d.dropped.Has(row) && !g.times.Nulls.Has(row) {
			if err := g.check(d.batch.Origin.Records[row]); err != nil {
				d.reject(row, err)
			}
		}
	}
}

func (g *secondsGuard) check(value []byte) error {
	g.text[0].Reset(1)
	if err := g.asText.Decode(value, g.text, 0); err != nil || !format.IsNumber(g.text[0].Strings[0]) {
		return err
	}
	return sqlerr.New(sqlerr.InvalidDatetimeFormat, `field "%s": the event time %.64s looks like seconds, and EPOCH_UNIT is not set`, g.name, g.text[0].Strings[0]).
		WithHint("Set EPOCH_UNIT='seconds', or 'milliseconds' if it is early in 1970.")
}
