package cluster

import (
	"cmp"
	"encoding/binary"
	"time"

	"github.com/chronos-sql/chronos/connectors/kafka"
	"github.com/chronos-sql/chronos/connectors/native"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/internal/cluster/seal"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// A native relation's topic has a record for each row. Its value seals
//
//	valueless:u8 columns:uvarint time:varint row
//
// with the row as batch.AppendRow encodes it. Where rows replace one another the topic is
// compacted, the record's key is the sealed name of batch.AppendKey of the row's, and a
// deletion has no value. The record's timestamp is the time that RETENTION counts from.

// maxRowBytes leaves room in a record for sealing and framing.
const maxRowBytes = kafka.MaxOwnRecordBytes - 1024

// isKeyed reports whether a relation's rows replace one another.
func isKeyed(r *plan.Relation) bool {
	return r.Kind == plan.Table && (!r.Derived || r.Changes != plan.Appends)
}

// keyColumns returns the columns of a keyed relation's key, or nil.
func keyColumns(r *plan.Relation, all []*batch.Vector) (key []*batch.Vector) {
	for i := 0; isKeyed(r) && i < len(r.Key); i++ {
		key = append(key, all[r.Key[i]])
	}
	return key
}

// rowWriter writes a relation's rows to its topic, for one goroutine.
type rowWriter struct {
	relation          *catalog.Relation
	box               *seal.Box
	plain, key, value []byte
	// first is the first record that it has written, if any.
	first kafka.Receipt
}

func (n *Node) newRowWriter(r *catalog.Relation) *rowWriter {
	return &rowWriter{relation: r, box: n.key.Box(r.Topic.Name)}
}

// writeAll writes the rows of some spools to the first partition.
func (w *rowWriter) writeAll(tx *kafka.Transaction, spools []*native.Spool) error {
	for _, spool := range spools {
		if err := spool.Each(w.relation.Types(), func(b *batch.Batch) error { return w.write(tx, 0, b) }); err != nil {
			return err
		}
	}
	return nil
}

func (w *rowWriter) write(tx *kafka.Transaction, partition int, b *batch.Batch) error {
	r := &w.relation.Relation
	keyed, keys := isKeyed(r), keyColumns(r, b.Cols)
	for _, row := range b.Sel {
		var key, value []byte
		if keyed {
			w.plain = batch.AppendKey(w.plain[:0], keys, row)
			w.key = w.box.SealName(w.key[:0], w.plain)
			key = w.key
		}
		if b.Op(row) == batch.Put {
			w.plain = append(w.plain[:0], 0)
			if !keyed && b.Valueless.Has(row) {
				w.plain[0] = 1
			}
			w.plain = batch.AppendRow(binary.AppendVarint(binary.AppendUvarint(w.plain, uint64(len(b.Cols))), b.Time[row]), b.Cols, row)
			w.value = w.box.Seal(w.value[:0], w.plain)
			value = w.value
		}
		if size := len(key) + len(value); size > maxRowBytes {
			return sqlerr.New(sqlerr.LimitExceeded, "a row of %d MiB is too large for %s %q: the limit in a cluster is %d MiB", size>>20, r.Kind, r.Name, kafka.MaxOwnRecordBytes>>20)
		}
		w.first = cmp.Or(w.first, tx.Add(w.relation.Topic.Name, partition, key, value, retainedFrom(r, b, row)))
	}
	return nil
}

// retainedFrom returns the end of a table's window, or else the row's time. Kafka has no times before 1970.
func retainedFrom(r *plan.Relation, b *batch.Batch, row int32) time.Time {
	micros := b.Time[row]
	if r.Kind == plan.Table && r.Window != nil {
		end := b.Cols[r.Key[len(r.Key)-1]]
		if micros = end.Ints[row]; end.Type.Kind == types.BigInt {
			micros *= types.Millisecond
		}
	}
	return time.UnixMicro(max(micros, 0))
}

// rowDecoder turns the records of a relation's topic into rows, for one goroutine.
type rowDecoder struct {
	box *seal.Box
	// all has every column, and key those of a keyed relation's key.
	all *batch.Batch
	key []*batch.Vector
	// plain holds the opened records, which the rows point into.
	plain []byte
	// outgrown is true once a row has had more columns than the relation.
	outgrown bool
}

func (n *Node) newRowDecoder(r *catalog.Relation) *rowDecoder {
	all := batch.New(r.Types())
	return &rowDecoder{box: n.key.Box(r.Topic.Name), all: all, key: keyColumns(&r.Relation, all.Cols)}
}

func (d *rowDecoder) reset(rows int) {
	d.all.Reset(rows)
	d.plain = d.plain[:0]
}

// decode sets a row. A deletion is a Valueless row with only its key, and the time given.
func (d *rowDecoder) decode(row int32, key, value []byte, micros int64) (err error) {
	b, at := d.all, len(d.plain)
	if value == nil {
		if d.plain, err = d.box.OpenName(d.plain, key); err != nil {
			return err
		}
		setNull(b.Cols, row)
		for _, c := range d.key {
			c.Nulls.Remove(row)
		}
		batch.DecodeKey(batch.View(d.plain[at:]), d.key, row)
		b.Time[row] = micros
		b.Valueless.Add(row)
		return nil
	}
	if d.plain, err = d.box.Open(d.plain, value); err != nil {
		return err
	}
	if d.plain[at] != 0 {
		b.Valueless.Add(row)
	}
	columns, n := binary.Uvarint(d.plain[at+1:])
	micros, m := binary.Varint(d.plain[at+1+n:])
	// Columns may have been added since the row was written, or since the reader began.
	known := min(int(columns), len(b.Cols))
	d.outgrown = d.outgrown || int(columns) > known
	batch.DecodeRow(batch.View(d.plain[at+1+n+m:]), b.Cols[:known], row)
	setNull(b.Cols[known:], row)
	b.Time[row] = micros
	return nil
}

func setNull(columns []*batch.Vector, row int32) {
	for _, c := range columns {
		c.Nulls.Add(row)
	}
}
