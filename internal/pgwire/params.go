package pgwire

import (
	"bytes"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/chronos-sql/chronos/internal/pgcatalog"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// parameterKinds gives the kind of each PostgreSQL type that a client may state for a parameter.
var parameterKinds = map[uint32]types.Kind{
	0:                     types.Unknown,
	pgtype.UnknownOID:     types.Unknown,
	pgtype.BoolOID:        types.Bool,
	pgtype.Int2OID:        types.Int,
	pgtype.Int4OID:        types.Int,
	pgtype.Int8OID:        types.BigInt,
	pgtype.OIDOID:         types.BigInt,
	pgtype.Float4OID:      types.Double,
	pgtype.Float8OID:      types.Double,
	pgtype.NumericOID:     types.Decimal,
	pgtype.TextOID:        types.String,
	pgtype.VarcharOID:     types.String,
	pgtype.BPCharOID:      types.String,
	pgtype.NameOID:        types.String,
	pgtype.UUIDOID:        types.String,
	pgtype.ByteaOID:       types.Bytes,
	pgtype.DateOID:        types.Date,
	pgtype.TimeOID:        types.Time,
	pgtype.TimestampOID:   types.Timestamp,
	pgtype.TimestamptzOID: types.Timestamp,
	pgtype.IntervalOID:    types.Interval,
	pgtype.JSONOID:        types.Unknown,
	pgtype.JSONBOID:       types.Unknown,
}

// parameter is a $n of a prepared statement.
type parameter struct {
	// oid is the type that the client stated, or else the one that the statement implies.
	oid uint32
	// stated is Unknown if the client left the type open.
	stated types.Type
}

func statedTypes(oids []uint32) ([]types.Type, error) {
	stated := make([]types.Type, len(oids))
	for i, oid := range oids {
		element, isArray := elementOID(oid)
		if isArray {
			// Decimals stay text, as only the statement can give them all one scale.
			if kind := parameterKinds[element]; kind != types.Decimal && kind != types.Unknown {
				stated[i] = types.ArrayOf(types.Of(kind))
			}
			continue
		}
		kind, ok := parameterKinds[oid]
		if !ok {
			return nil, sqlerr.New(sqlerr.FeatureNotSupported, "parameter $%d has an unsupported type, with OID %d", i+1, oid).
				WithHint("Send it as a string.")
		}
		stated[i] = types.Of(kind)
	}
	return stated, nil
}

func parameters(oids []uint32, stated, inferred []types.Type) []parameter {
	params := make([]parameter, max(len(stated), len(inferred)))
	for i := range params {
		switch {
		case i < len(stated) && oids[i] != 0 && oids[i] != pgtype.UnknownOID:
			params[i] = parameter{oids[i], stated[i]}
		case i < len(inferred):
			params[i].oid = pgcatalog.TypeOf(inferred[i]).OID
		default:
			params[i].oid = pgtype.TextOID
		}
	}
	return params
}

// decodeParameter reads a parameter's value. One whose type was left open stays
// untyped text, so that the statement binds just as it did when it was described.
func (c *conn) decodeParameter(p parameter, format int16, data []byte) (types.Value, error) {
	if data == nil {
		return types.NullOf(p.stated), nil
	}
	if format == pgtype.BinaryFormatCode {
		// The value outlasts the message.
		return c.decodeBinary(p.oid, p.stated, bytes.Clone(data))
	}
	text := string(data)
	if p.oid == pgtype.UUIDOID {
		// Some drivers leave out the hyphens, and one value must have one spelling.
		var id pgtype.UUID
		if id.Scan(text) != nil {
			return types.Value{}, sqlerr.New(sqlerr.InvalidText, "invalid input syntax for type uuid: %.80q", text)
		}
		text = id.String()
	}
	return types.Parse(p.stated, text)
}
