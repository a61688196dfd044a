package serde

import (
	"bytes"
	"fmt"

	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/connectors/registry"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// unavailable is what Debezium sends for a large value that PostgreSQL left out of an update.
const unavailable = "__debezium_unavailable_value"

// Changes turns Debezium's change events into the removals and rows of a table.
// A row's key comes from the event, and from the record's key only where that has none.
type Changes struct {
	columns []types.Column
	events  format.ChangeEvents
	// recordKey is nil if keys are not read.
	recordKey format.Decoder
	// into are the vectors to fill, and keyInto those of them that are the key.
	into, keyInto []*batch.Vector
	// old holds the key that an event leaves behind.
	old            *batch.Batch
	oldKey, newKey []byte
}

// NewChanges returns a decoder of some columns into their vectors. Those at the positions in key are the table's whole key.
func NewChanges(o *plan.KafkaOptions, columns []types.Column, into []*batch.Vector, key []int, schemas *registry.Watcher) (c *Changes, err error) {
	keyPart := Part{Encoding: o.Key(), Columns: Part{Columns: columns}.pick(key)}
	c = &Changes{columns: columns, into: into, old: batch.New(batch.TypesOf(keyPart.Columns))}
	wholeKey := make([]int, len(key))
	for i, at := range key {
		wholeKey[i], c.keyInto = i, append(c.keyInto, into[at])
	}
	if o.ValueFormat == plan.DebeziumJSON {
		c.events = format.NewDebeziumJSON(keyPart.Columns, columns, o.ValueOptions)
	} else if c.events, err = newDebeziumAvro(o.Value(), keyPart.Columns, columns, schemas); err != nil {
		return nil, err
	}
	switch o.KeyFormat {
	case plan.NoFormat:
	case plan.JSON:
		c.recordKey = format.NewDebeziumKeyDecoder(keyPart.Columns, o.ValueOptions)
	case plan.Avro:
		c.recordKey, err = newDebeziumAvroKey(keyPart, schemas)
	default:
		c.recordKey, err = keyPart.NewDecoder(wholeKey, schemas)
	}
	return c, err
}

// Decode fills up to two rows from the given one: first, if it removes, one that has only the
// removed key, and then, if it puts, the new row.
func (c *Changes) Decode(key, value []byte, row int32) (removes, puts bool, err error) {
	op := "d"
	if value != nil {
		if op, err = c.events.Load(value); err != nil {
			return false, false, err
		}
	}
	switch op {
	case "c", "r":
		return false, true, c.put(row)
	case "u":
		removes, err = c.update(row)
		return removes, true, err
	case "d":
		removes, err = c.delete(key, value, row)
		return removes, false, err
	case "m":
		return false, false, nil
	case "t":
		return false, false, sqlerr.New(sqlerr.FeatureNotSupported, "a truncate event is not supported, and the table keeps its rows").
			WithHint("Use DELETE in the database, or snapshot it into a new topic.")
	}
	return false, false, sqlerr.New(sqlerr.InvalidText, `it is not a Debezium change event: its "op" is %.20q`, op).
		WithHint("If the connector flattens events into rows, use VALUE_FORMAT='JSON' or 'AVRO'.")
}

func (c *Changes) put(row int32) error {
	switch present, err := c.events.After(c.into, row); {
	case err != nil:
		return err
	case !present:
		return sqlerr.New(sqlerr.InvalidText, `the change event has no "after" row`)
	case !whole(c.keyInto, row):
		return sqlerr.New(sqlerr.InvalidText, "the change event's row has no value for a column of the PRIMARY KEY")
	}
	for i, v := range c.into {
		if v.Type.Layout() == types.Strings && !v.Nulls.Has(row) && v.Strings[row] == unavailable {
			return sqlerr.New(sqlerr.DataException, "the database left column %q out of the change event", c.columns[i].Name).
				WithHint("Give the PostgreSQL table REPLICA IDENTITY FULL.")
		}
	}
	return nil
}

// update reports whether the key has changed.
func (c *Changes) update(row int32) (bool, error) {
	known, err := c.loadOld()
	if err != nil {
		return false, err
	}
	if err := c.put(row); err != nil || !known {
		return false, err
	}
	c.oldKey, c.newKey = batch.AppendKey(c.oldKey[:0], c.old.Cols, 0), batch.AppendKey(c.newKey[:0], c.keyInto, row)
	if bytes.Equal(c.oldKey, c.newKey) {
		return false, nil
	}
	c.removeOld(row)
	return true, c.put(row + 1)
}

// delete reports whether it is known which row goes. For a tombstone it need not be, since an event has come first.
func (c *Changes) delete(key, value []byte, row int32) (known bool, err error) {
	if value != nil {
		if known, err = c.loadOld(); err != nil {
			return false, err
		}
	}
	if !known && key != nil && c.recordKey != nil {
		c.old.Reset(1)
		if err := c.recordKey.Decode(key, c.old.Cols, 0); err != nil {
			return false, fmt.Errorf("in the record's key %.64q: %w", key, err)
		}
		known = whole(c.old.Cols, 0)
	}
	if known {
		c.removeOld(row)
	} else if value != nil {
		err = sqlerr.New(sqlerr.InvalidText, `neither the "before" row nor the record's key has the PRIMARY KEY of the row to delete`).
			WithHint("Declare the key that the database has, or give the PostgreSQL table REPLICA IDENTITY FULL.")
	}
	return known, err
}

// loadOld reports whether the event has the whole of the row's earlier key.
func (c *Changes) loadOld() (bool, error) {
	c.old.Reset(1)
	present, err := c.events.Before(c.old.Cols, 0)
	return present && err == nil && whole(c.old.Cols, 0), err
}

func (c *Changes) removeOld(row int32) {
	for _, v := range c.into {
		v.Nulls.Add(row)
	}
	for i, v := range c.keyInto {
		v.Nulls.Remove(row)
		v.Set(row, c.old.Cols[i].Get(0))
	}
}

func whole(key []*batch.Vector, row int32) bool {
	for _, v := range key {
		if v.Nulls.Has(row) {
			return false
		}
	}
	return true
}
