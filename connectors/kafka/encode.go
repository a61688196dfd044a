package kafka

import (
	"context"
	"slices"
	"time"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/connectors/registry"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// outgoing is records that are encoded and not yet sent.
type outgoing struct {
	// data holds each record's key and then its value.
	data    []byte
	records []outgoingRecord
}

type outgoingRecord struct {
	// position is the row's place in the outbox, if it came from one.
	position int64
	millis   int64
	// A size is nullSize for a null.
	keySize, valueSize int32
}

const nullSize = -1

func (o *outgoing) reset() { o.data, o.records = o.data[:0], o.records[:0] }

// rowEncoder turns rows into records.
type rowEncoder struct {
	layout layout
	// key is nil if there are no key columns.
	key, value         format.Encoder
	keyFrom, valueFrom []*batch.Vector
	// alwaysKeyed is true if even a key that is all NULL is written.
	alwaysKeyed, bareValue bool
}

// newRowEncoder may register schemas. The registry is nil if there is none.
func newRowEncoder(ctx context.Context, r *plan.Relation, schemas *registry.Client) (e *rowEncoder, err error) {
	e = &rowEncoder{layout: layoutOf(r)}
	value := e.layout.valuePart()
	e.alwaysKeyed, e.bareValue = len(e.layout.key) > 1 && !r.Connector.Kafka.PassesNullKeys, value.Bare(len(value.Columns))
	if e.value, err = value.NewEncoder(ctx, schemas, !r.Derived); err == nil && len(e.layout.key) > 0 {
		e.key, err = e.layout.keyPart().NewEncoder(ctx, schemas, !r.Derived)
	}
	return e, err
}

// encode appends the rows of b to out. A row that the topic would refuse is a *connectors.RowError.
func (e *rowEncoder) encode(out *outgoing, b *batch.Batch, limits *limits) error {
	e.keyFrom, e.valueFrom = pick(e.keyFrom, b.Cols, e.layout.key), pick(e.valueFrom, b.Cols, e.layout.value)
	now := time.Now().UnixMilli()
	for _, row := range b.Sel {
		r := outgoingRecord{millis: now}
		if len(b.Origin.Positions) > 0 {
			r.position = b.Origin.Positions[row]
		}
		if micros := e.layout.timeOf(b, row); micros != batch.NoTime {
			r.millis = types.FloorDiv(micros, types.Millisecond)
		}
		start := len(out.data)
		err := e.encodeRow(out, &r, b, row)
		if err == nil {
			err = limits.check(len(out.data)-start, r.millis, now)
		}
		if err != nil {
			return &connectors.RowError{Position: r.position, Err: err}
		}
		out.records = append(out.records, r)
	}
	return nil
}

func (e *rowEncoder) encodeRow(out *outgoing, r *outgoingRecord, b *batch.Batch, row int32) (err error) {
	r.keySize, r.valueSize = nullSize, nullSize
	start := len(out.data)
	keyed := e.alwaysKeyed || slices.ContainsFunc(e.keyFrom, func(v *batch.Vector) bool { return !v.Nulls.Has(row) })
	if keyed {
		if out.data, err = e.key.Append(out.data, e.keyFrom, row); err != nil {
			return err
		}
		if string(out.data[start:]) == e.layout.nullKey {
			return sqlerr.New(sqlerr.DataException, "the Kafka key %q is reserved for NULL", e.layout.nullKey)
		}
	} else if e.layout.relation.Kind == plan.Table {
		out.data, keyed = append(out.data, e.layout.nullKey...), true
	}
	if keyed {
		if out.data, err = e.layout.appendWindow(out.data, b, row); err != nil {
			return err
		}
		r.keySize = int32(len(out.data) - start)
	}
	bareNull := e.bareValue && e.valueFrom[0].Nulls.Has(row)
	if b.Op(row) == batch.Put && !b.Valueless.Has(row) && !bareNull {
		start = len(out.data)
		out.data, err = e.value.Append(out.data, e.valueFrom, row)
		r.valueSize = int32(len(out.data) - start)
	}
	return err
}
