package kafka

import (
	"fmt"
	"slices"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// noTimestamp is what Kafka gives a record that has none. Other negative ones are times before 1970,
// and so is this one in a topic that a query writes, since a query stamps every record.
const noTimestamp = -1

// rowDecoder turns records into one batch at a time.
type rowDecoder struct {
	nullKey string
	derived bool
	// key is nil if no key column is wanted.
	key, value         format.Decoder
	keyInto, valueInto []*batch.Vector
	headers            []headerColumn

	batch *batch.Batch
	rows  int32
	bad   []connectors.BadRecord
	// badRows marks the rows of bad, and good is memory for the selection without them.
	badRows batch.Bitmap
	good    []int32
}

func newRowDecoder(r *plan.Relation, wanted []int) (*rowDecoder, error) {
	l := layoutOf(r)
	d := &rowDecoder{nullKey: l.nullKey, derived: r.Derived, batch: batch.New(batch.TypesOf(l.columns(wanted)))}
	var keyRead, valueRead []int
	for i, position := range wanted {
		if at := slices.Index(l.key, position); at >= 0 {
			keyRead, d.keyInto = append(keyRead, at), append(d.keyInto, d.batch.Cols[i])
		} else if c := r.Columns[position]; c.Headers {
			d.headers = append(d.headers, headerColumn{Column: c, into: d.batch.Cols[i]})
		} else {
			valueRead, d.valueInto = append(valueRead, position), append(d.valueInto, d.batch.Cols[i])
		}
	}
	var err error
	if len(keyRead) > 0 {
		if d.key, err = format.NewKeyDecoder(r.Connector.Kafka.KeyFormat, l.columns(l.key), keyRead); err != nil {
			return nil, err
		}
	}
	d.value, err = format.NewValueDecoder(r.Connector.Kafka.ValueFormat, l.columns(valueRead))
	return d, err
}

// start begins a batch with room for n records.
func (d *rowDecoder) start(partition string, n int) {
	d.batch.Reset(n)
	origin := &d.batch.Origin
	// Leftovers would keep old responses alive.
	clear(origin.Records[:d.rows])
	for _, column := range d.batch.Cols {
		if column.Type.Layout() == types.Strings {
			clear(column.Strings[:d.rows])
		}
	}
	clear(d.bad)
	origin.Partition, origin.Positions, origin.Records = partition, batch.Resize(origin.Positions, n), batch.Resize(origin.Records, n)
	d.rows, d.bad = 0, d.bad[:0]
	d.badRows.Reset()
}

func (d *rowDecoder) full() bool { return int(d.rows) == d.batch.Len }

func (d *rowDecoder) add(r *record) {
	b, row := d.batch, d.rows
	d.rows++
	b.Origin.Positions[row], b.Origin.Records[row] = r.offset, r.value
	b.Time[row] = batch.NoTime
	if micros, err := types.TimestampFromMillis(r.millis); err == nil && (r.millis != noTimestamp || d.derived) {
		b.Time[row] = micros
	}
	if d.key != nil {
		if r.key == nil || string(r.key) == d.nullKey {
			setNull(d.keyInto, row)
		} else if err := d.key.Decode(r.key, d.keyInto, row); err != nil {
			d.reject(r, row, fmt.Errorf("in the record's key %.64q: %w", r.key, err))
			return
		}
	}
	for i := range d.headers {
		if err := d.headers[i].set(r.headers, row); err != nil {
			d.reject(r, row, err)
			return
		}
	}
	if r.value == nil {
		setNull(d.valueInto, row)
		b.Valueless.Add(row)
	} else if err := d.value.Decode(r.value, d.valueInto, row); err != nil {
		d.reject(r, row, err)
	}
}

func (d *rowDecoder) reject(r *record, row int32, err error) {
	d.bad = append(d.bad, connectors.BadRecord{Position: r.offset, Record: r.value, Err: err})
	d.badRows.Add(row)
}

// finish returns the batch, or nil if it has no good row, and the bad records.
func (d *rowDecoder) finish() (*batch.Batch, []connectors.BadRecord) {
	b, n := d.batch, int(d.rows)
	if n == len(d.bad) {
		return nil, d.bad
	}
	for _, column := range b.Cols {
		column.Resize(n)
	}
	b.Len, b.Time = n, b.Time[:n]
	b.Origin.Positions, b.Origin.Records = b.Origin.Positions[:n], b.Origin.Records[:n]
	b.Sel = d.badRows.Without(batch.All(n), &d.good)
	return b, d.bad
}

func setNull(columns []*batch.Vector, row int32) {
	for _, column := range columns {
		column.Nulls.Add(row)
	}
}
