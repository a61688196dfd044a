package kafka

import (
	"context"
	"slices"

	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/connectors/registry"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// rowEncoder turns rows into records.
type rowEncoder struct {
	layout layout
	// key is nil if there are no key columns.
	key, value         format.Encoder
	keyFrom, valueFrom []*batch.Vector
	// alwaysKeyed is true if even a key that is all NULL is written.
	alwaysKeyed, bareValue bool
	// scratch holds the last record. It is never nil, or an empty key or value would turn into a null.
	scratch []byte
}

// newRowEncoder may register schemas. The registry is nil if there is none.
func newRowEncoder(ctx context.Context, r *plan.Relation, schemas *registry.Client) (e *rowEncoder, err error) {
	e = &rowEncoder{layout: layoutOf(r), scratch: []byte{}}
	value := e.layout.valuePart()
	e.alwaysKeyed, e.bareValue = len(e.layout.key) > 1 && !r.Connector.Kafka.PassesNullKeys, value.Bare(len(value.Columns))
	if e.value, err = value.NewEncoder(ctx, schemas, !r.Derived); err == nil && len(e.layout.key) > 0 {
		e.key, err = e.layout.keyPart().NewEncoder(ctx, schemas, !r.Derived)
	}
	return e, err
}

// start comes before the rows of b are encoded.
func (e *rowEncoder) start(b *batch.Batch) {
	e.keyFrom, e.valueFrom = pick(e.keyFrom, b.Cols, e.layout.key), pick(e.valueFrom, b.Cols, e.layout.value)
}

// encode returns a row's key and value, each nil for a null, in memory that the next call reuses.
func (e *rowEncoder) encode(b *batch.Batch, row int32) (key, value []byte, err error) {
	data := e.scratch[:0]
	keyed := e.alwaysKeyed || slices.ContainsFunc(e.keyFrom, func(v *batch.Vector) bool { return !v.Nulls.Has(row) })
	if keyed {
		if data, err = e.key.Append(data, e.keyFrom, row); err != nil {
			return nil, nil, err
		}
		if string(data) == e.layout.nullKey {
			return nil, nil, sqlerr.New(sqlerr.DataException, "the Kafka key %q is reserved for NULL", e.layout.nullKey)
		}
	} else if e.layout.relation.Kind == plan.Table {
		data, keyed = append(data, e.layout.nullKey...), true
	}
	if keyed {
		if data, err = e.layout.appendWindow(data, b, row); err != nil {
			return nil, nil, err
		}
		key = data
	}
	bareNull := e.bareValue && e.valueFrom[0].Nulls.Has(row)
	if b.Op(row) == batch.Put && !b.Valueless.Has(row) && !bareNull {
		if data, err = e.value.Append(data, e.valueFrom, row); err != nil {
			return nil, nil, err
		}
		value = data[len(key):]
	}
	e.scratch = data
	return key, value, nil
}
