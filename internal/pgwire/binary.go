package pgwire

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/pgcatalog"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// decodeBinary reads a value that was sent as the type oid, and gives it the type t. It may point into data.
func (c *conn) decodeBinary(oid uint32, t types.Type, data []byte) (types.Value, error) {
	if value, ok := decodeNumber(oid, t, data); ok {
		return value, nil
	}
	text, err := c.binaryToText(oid, data)
	if err != nil {
		return types.Value{}, sqlerr.New(sqlerr.InvalidBinary, "incorrect binary data format: %v", err)
	}
	return types.Parse(t, batch.View(text))
}

// decodeNumber reads the valid values of the commonest types, which are too many to take through text.
func decodeNumber(oid uint32, t types.Type, data []byte) (_ types.Value, ok bool) {
	if wire := pgcatalog.TypeOf(t); wire.OID != oid || len(data) != int(wire.Size) {
		return types.Value{}, false
	}
	order := binary.BigEndian
	switch t.Kind {
	case types.Int:
		return types.IntValue(t.Kind, int64(int32(order.Uint32(data)))), true
	case types.BigInt:
		return types.IntValue(t.Kind, int64(order.Uint64(data))), true
	case types.Double:
		return types.Value{Type: t, Float: math.Float64frombits(order.Uint64(data))}, true
	case types.Timestamp:
		const epoch = epochDays * types.Day
		micros := int64(order.Uint64(data))
		return types.IntValue(t.Kind, micros+epoch), types.MinTimestamp-epoch <= micros && micros <= types.MaxTimestamp-epoch
	}
	return types.Value{}, false
}

// binaryToText lets a value be checked by one set of rules, whichever way it was sent.
func (c *conn) binaryToText(oid uint32, data []byte) ([]byte, error) {
	switch oid {
	case pgtype.TextOID, pgtype.VarcharOID, pgtype.JSONOID:
		return data, nil
	case pgtype.JSONBOID:
		const version = "\x01"
		return bytes.TrimPrefix(data, []byte(version)), nil
	}
	if element, isArray := elementOID(oid); isArray {
		return c.binaryArrayToText(element, data)
	}
	if c.codecs == nil {
		c.codecs = pgtype.NewMap()
	}
	t, _ := c.codecs.TypeForOID(oid)
	value, err := t.Codec.DecodeValue(c.codecs, oid, pgtype.BinaryFormatCode, data)
	if err != nil {
		return nil, err
	}
	return c.codecs.Encode(oid, pgtype.TextFormatCode, value, nil)
}
