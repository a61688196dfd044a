package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/connectors/registry"
	"github.com/chronos-sql/chronos/connectors/serde"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// noTimestamp is what Kafka gives a record that has none. Other negative ones are times before 1970,
// and so is this one in a topic that a query writes, since a query stamps every record.
const noTimestamp = -1

var errKeyless = errors.New("the record has no key, which a table's rows need")

// rowDecoder turns records into one batch at a time.
type rowDecoder struct {
	layout layout
	// schemas is nil if there is no registry.
	schemas *registry.Watcher
	// key is nil if no key column is wanted.
	key, value         format.Decoder
	keyInto, valueInto []*batch.Vector
	// batched is set if values are left for finish to decode together.
	batched *serde.Batched
	// boundsInto holds the window's start and end, each if it is wanted.
	boundsInto [2]*batch.Vector
	readsKey   bool
	headers    []headerColumn
	// changes, if set, stands in for key and value.
	changes *serde.Changes
	guard   *secondsGuard

	batch *batch.Batch
	rows  int32
	// spare is how many rows a record can give beyond its first.
	spare int
	bad   []connectors.BadRecord
	// dropped marks the rows of bad and of records that give none, and good is memory for the selection without them.
	dropped batch.Bitmap
	good    []int32
}

func newRowDecoder(r *plan.Relation, wanted []int, schemas *registry.Watcher) (d *rowDecoder, err error) {
	l := layoutOf(r)
	d = &rowDecoder{layout: l, schemas: schemas, batch: batch.New(batch.TypesOf(l.columns(wanted)))}
	var keyRead, valueRead []int
	for i, position := range wanted {
		into := d.batch.Cols[i]
		if at := slices.Index(l.key, position); at >= 0 {
			keyRead, d.keyInto, d.readsKey = append(keyRead, at), append(d.keyInto, into), true
		} else if at := slices.Index(l.bounds(), position); at >= 0 {
			d.boundsInto[at], d.readsKey = into, true
		} else if c := r.Columns[position]; c.Headers {
			d.headers = append(d.headers, headerColumn{Column: c, into: into})
		} else {
			valueRead, d.valueInto = append(valueRead, slices.Index(l.value, position)), append(d.valueInto, into)
		}
	}
	if r.Connector.Kafka.ValueFormat.IsDebezium() {
		return d, d.readChanges(wanted)
	}
	if len(keyRead) > 0 {
		if d.key, err = l.keyPart().NewDecoder(keyRead, schemas); err != nil {
			return nil, err
		}
	}
	if d.value, err = l.valuePart().NewDecoder(valueRead, schemas); err != nil {
		return nil, err
	}
	d.batched = serde.InBatches(d.value)
	return d, d.guardSeconds(valueRead)
}

// readChanges makes d read change events, where the key's columns are among the value's.
func (d *rowDecoder) readChanges(wanted []int) (err error) {
	r := d.layout.relation
	var columns []types.Column
	var into []*batch.Vector
	var key []int
	for i, position := range wanted {
		if slices.Contains(r.Key, position) {
			key = append(key, len(columns))
		}
		if c := r.Columns[position]; !c.Headers {
			columns, into = append(columns, c.Column), append(into, d.batch.Cols[i])
		}
	}
	d.spare = 1
	d.changes, err = serde.NewChanges(r.Connector.Kafka, columns, into, key, d.schemas)
	return err
}

// start begins a batch with room for n rows.
func (d *rowDecoder) start(partition string, n int) {
	n = max(n, 1+d.spare)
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
	d.dropped.Reset()
}

func (d *rowDecoder) full() bool { return int(d.rows)+d.spare >= d.batch.Len }

// add takes a record, unless its schema is pending or unusable. The batch is then to be finished.
func (d *rowDecoder) add(r *record) error {
	row := d.rows
	err := d.begin(r)
	switch {
	case err != nil:
	case d.changes != nil:
		err = d.decodeChange(r, row)
	default:
		err = d.decodeRow(r, row)
	}
	if err == nil {
		return nil
	}
	_, waits := errors.AsType[*registry.Pending](err)
	if _, stops := errors.AsType[*serde.Unusable](err); waits || stops {
		d.rows = row
		return err
	}
	d.reject(row, err)
	return nil
}

func (d *rowDecoder) reject(row int32, err error) {
	origin := &d.batch.Origin
	d.bad = append(d.bad, connectors.BadRecord{Position: origin.Positions[row], Record: origin.Records[row], Err: err})
	d.dropped.Add(row)
}

// begin adds a row with what a record has besides its key and value.
func (d *rowDecoder) begin(r *record) error {
	b, row := d.batch, d.rows
	d.rows++
	b.Origin.Positions[row], b.Origin.Records[row] = r.offset, r.value
	b.Time[row] = batch.NoTime
	if micros, err := types.TimestampFromMillis(r.millis); err == nil && (r.millis != noTimestamp || d.layout.relation.Derived) {
		b.Time[row] = micros
	}
	for i := range d.headers {
		if err := d.headers[i].set(r.headers, row); err != nil {
			return err
		}
	}
	return nil
}

func (d *rowDecoder) decodeRow(r *record, row int32) error {
	if r.key == nil && d.layout.relation.Kind == plan.Table {
		return errKeyless
	}
	if d.readsKey {
		if err := d.decodeKey(r.key, row); err != nil {
			return fmt.Errorf("in the record's key %.64q: %w", r.key, err)
		}
	}
	switch {
	case r.value == nil:
		setNull(d.valueInto, row)
		d.batch.Valueless.Add(row)
		return nil
	case d.batched != nil:
		return d.batched.Admit(r.value)
	}
	return d.value.Decode(r.value, d.valueInto, row)
}

// decodeValues decodes each run of rows that have a value and have not been dropped.
func (d *rowDecoder) decodeValues() {
	values := d.batch.Origin.Records[:d.rows]
	for from := 0; from < len(values); {
		to := from
		for to < len(values) && values[to] != nil && !d.dropped.Has(int32(to)) {
			to++
		}
		d.batched.DecodeAll(values[from:to], d.valueInto, int32(from), d.reject)
		from = to + 1
	}
}

func (d *rowDecoder) decodeKey(key []byte, row int32) (err error) {
	if d.layout.relation.Window != nil {
		if key, err = d.decodeWindow(key, row); err != nil {
			return err
		}
	}
	if d.key != nil && key != nil && string(key) != d.layout.nullKey {
		return d.key.Decode(key, d.keyInto, row)
	}
	setNull(d.keyInto, row)
	return nil
}

// decodeWindow returns the key without its window.
func (d *rowDecoder) decodeWindow(key []byte, row int32) (rest []byte, err error) {
	var bounds [2]int64
	if key != nil {
		rest, bounds, err = d.layout.cutWindow(key)
	}
	for i, into := range d.boundsInto {
		if into == nil {
			continue
		}
		if into.Ints[row] = bounds[i]; key == nil {
			into.Nulls.Add(row)
		}
	}
	return rest, err
}

func (d *rowDecoder) decodeChange(r *record, row int32) error {
	removes, puts, err := d.changes.Decode(r.key, r.value, row)
	switch {
	case err != nil:
	case removes:
		if d.batch.Valueless.Add(row); puts {
			return d.begin(r)
		}
	case !puts:
		d.dropped.Add(row)
	}
	return err
}

// finish returns the batch, or nil if it has no good row, and the bad records.
func (d *rowDecoder) finish() (*batch.Batch, []connectors.BadRecord) {
	if d.batched != nil {
		d.decodeValues()
	}
	if d.guard != nil {
		d.dropSeconds()
	}
	slices.SortFunc(d.bad, func(a, b connectors.BadRecord) int { return cmp.Compare(a.Position, b.Position) })
	b, n := d.batch, int(d.rows)
	if b.Sel = d.dropped.Without(batch.All(n), &d.good); len(b.Sel) == 0 {
		return nil, d.bad
	}
	for _, column := range b.Cols {
		column.Resize(n)
	}
	b.Len, b.Time = n, b.Time[:n]
	b.Origin.Positions, b.Origin.Records = b.Origin.Positions[:n], b.Origin.Records[:n]
	return b, d.bad
}

func setNull(columns []*batch.Vector, row int32) {
	for _, column := range columns {
		column.Nulls.Add(row)
	}
}
