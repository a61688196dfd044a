package pgcatalog

import (
	"fmt"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/types"
)

// Type is one of PostgreSQL's types.
type Type struct {
	OID uint32
	// Size is in bytes, or -1 if it varies.
	Size int16
	// Element is the type of an array's elements, and Array that of an array of the type. Either may be 0.
	Element, Array uint32
	// name is the type's own, and sqlName what the standard calls it.
	name, sqlName string
	category      byte
}

const (
	int2VectorOID   = 22
	regProcOID      = 24
	oidVectorOID    = 30
	regClassOID     = 2205
	regTypeOID      = 2206
	anyOID          = 2276
	regNamespaceOID = 4089
	regRoleOID      = 4096
)

// scalarTypes are those that Chronos sends, takes as parameters, or names in its catalogs.
var scalarTypes = []Type{
	{pgtype.BoolOID, 1, 0, pgtype.BoolArrayOID, "bool", "boolean", 'B'},
	{pgtype.ByteaOID, -1, 0, pgtype.ByteaArrayOID, "bytea", "bytea", 'U'},
	{pgtype.QCharOID, 1, 0, pgtype.QCharArrayOID, "char", `"char"`, 'S'},
	{pgtype.NameOID, sql.MaxNameBytes + 1, 0, pgtype.NameArrayOID, "name", "name", 'S'},
	{pgtype.Int8OID, 8, 0, pgtype.Int8ArrayOID, "int8", "bigint", 'N'},
	{pgtype.Int2OID, 2, 0, pgtype.Int2ArrayOID, "int2", "smallint", 'N'},
	{int2VectorOID, -1, 0, 0, "int2vector", "int2vector", 'A'},
	{pgtype.Int4OID, 4, 0, pgtype.Int4ArrayOID, "int4", "integer", 'N'},
	{regProcOID, 4, 0, 0, "regproc", "regproc", 'N'},
	{pgtype.TextOID, -1, 0, pgtype.TextArrayOID, "text", "text", 'S'},
	{pgtype.OIDOID, 4, 0, pgtype.OIDArrayOID, "oid", "oid", 'N'},
	{oidVectorOID, -1, 0, 0, "oidvector", "oidvector", 'A'},
	{pgtype.JSONOID, -1, 0, pgtype.JSONArrayOID, "json", "json", 'U'},
	{pgtype.Float4OID, 4, 0, pgtype.Float4ArrayOID, "float4", "real", 'N'},
	{pgtype.Float8OID, 8, 0, pgtype.Float8ArrayOID, "float8", "double precision", 'N'},
	{pgtype.UnknownOID, -2, 0, 0, "unknown", "unknown", 'X'},
	{pgtype.BPCharOID, -1, 0, pgtype.BPCharArrayOID, "bpchar", "character", 'S'},
	{pgtype.VarcharOID, -1, 0, pgtype.VarcharArrayOID, "varchar", "character varying", 'S'},
	{pgtype.DateOID, 4, 0, pgtype.DateArrayOID, "date", "date", 'D'},
	{pgtype.TimeOID, 8, 0, pgtype.TimeArrayOID, "time", "time without time zone", 'D'},
	{pgtype.TimestampOID, 8, 0, pgtype.TimestampArrayOID, "timestamp", "timestamp without time zone", 'D'},
	{pgtype.TimestamptzOID, 8, 0, pgtype.TimestamptzArrayOID, "timestamptz", "timestamp with time zone", 'D'},
	{pgtype.IntervalOID, 16, 0, pgtype.IntervalArrayOID, "interval", "interval", 'T'},
	{pgtype.NumericOID, -1, 0, pgtype.NumericArrayOID, "numeric", "numeric", 'N'},
	{regClassOID, 4, 0, 0, "regclass", "regclass", 'N'},
	{regTypeOID, 4, 0, 0, "regtype", "regtype", 'N'},
	{anyOID, 4, 0, 0, "any", `"any"`, 'P'},
	{pgtype.UUIDOID, 16, 0, pgtype.UUIDArrayOID, "uuid", "uuid", 'U'},
	{pgtype.JSONBOID, -1, 0, pgtype.JSONBArrayOID, "jsonb", "jsonb", 'U'},
	{regNamespaceOID, 4, 0, 0, "regnamespace", "regnamespace", 'N'},
	{regRoleOID, 4, 0, 0, "regrole", "regrole", 'N'},
}

var allTypes = sync.OnceValue(func() []Type {
	all := slices.Clone(scalarTypes)
	for _, t := range scalarTypes {
		if t.Array != 0 {
			all = append(all, Type{t.Array, -1, t.OID, 0, "_" + t.name, t.sqlName + "[]", 'A'})
		}
	}
	return all
})

var typesByOID = sync.OnceValue(func() map[int64]Type {
	numbered := map[int64]Type{}
	for _, t := range allTypes() {
		numbered[int64(t.OID)] = t
	}
	return numbered
})

// TypeNumbered returns the type that has an OID, or the zero Type.
func TypeNumbered(oid uint32) Type { return typesByOID()[int64(oid)] }

// kindTypes gives the type of each kind of scalar. Binary COPY reads it for every value.
var kindTypes = scalarsNumbered([]uint32{
	types.Unknown: pgtype.TextOID, types.Bool: pgtype.BoolOID, types.Int: pgtype.Int4OID, types.BigInt: pgtype.Int8OID,
	types.Double: pgtype.Float8OID, types.Decimal: pgtype.NumericOID, types.String: pgtype.TextOID, types.Bytes: pgtype.ByteaOID,
	types.Date: pgtype.DateOID, types.Time: pgtype.TimeOID, types.Timestamp: pgtype.TimestamptzOID, types.Interval: pgtype.IntervalOID,
})

func scalarsNumbered(oids []uint32) []Type {
	list := make([]Type, len(oids))
	for i, oid := range oids {
		list[i], _ = find(scalarTypes, func(t Type) bool { return t.OID == oid })
	}
	return list
}

var referenceOIDs = [...]uint32{
	types.RegClass: regClassOID, types.RegType: regTypeOID, types.RegProc: regProcOID, types.RegNamespace: regNamespaceOID, types.RegRole: regRoleOID,
}

// SentAsJSON reports whether a type is nested and has no like in PostgreSQL, which an array of scalars has.
func SentAsJSON(t types.Type) bool { return t.Nested() && !t.ArrayOfScalars() }

// TypeOf returns the type that clients see in place of one of ours.
func TypeOf(t types.Type) Type {
	switch {
	case SentAsJSON(t):
		return TypeNumbered(pgtype.JSONOID)
	case t.Domain == types.Vector && t.Elem().Kind == types.Int:
		return TypeNumbered(int2VectorOID)
	case t.Domain == types.Vector:
		return TypeNumbered(oidVectorOID)
	case t.Domain != 0:
		return TypeNumbered(referenceOIDs[t.Domain])
	case t.Nested():
		return TypeNumbered(kindTypes[t.Elem().Kind].Array)
	}
	return kindTypes[t.Kind]
}

// modifierBias is the size of a length word, which PostgreSQL adds to a type's modifier.
const modifierBias = 4

// Modifier packs the precision and scale of a decimal, or of an array's, as PostgreSQL does. It is -1 for any other type.
func Modifier(t types.Type) int32 {
	if t.Kind == types.Array && t.ArrayOfScalars() {
		t = t.Elem()
	}
	if t.Precision == 0 {
		return -1
	}
	return int32(t.Precision)<<16 + int32(t.Scale) + modifierBias
}

// formatType writes a type as it would be declared.
func formatType(oid, modifier int64) string {
	t, known := typesByOID()[oid]
	switch digits := modifier - modifierBias; {
	case oid == 0:
		return "-"
	case !known:
		return "???"
	case t.Element != 0:
		return formatType(int64(t.Element), modifier) + "[]"
	case digits >= 0 && oid == pgtype.NumericOID:
		return fmt.Sprintf("numeric(%d,%d)", digits>>16, digits&0xffff)
	case digits >= 0 && (oid == pgtype.VarcharOID || oid == pgtype.BPCharOID):
		return fmt.Sprintf("%s(%d)", t.sqlName, digits)
	}
	return t.sqlName
}

func (t Type) byValue() bool { return 0 < t.Size && t.Size <= 8 }

func (t Type) storage() types.Value {
	if t.Size == -1 {
		return text("x")
	}
	return text("p")
}

func (t Type) collation() types.Value {
	if t.category == 'S' && t.OID != pgtype.QCharOID || TypeNumbered(t.Element).category == 'S' {
		return number(defaultCollationOID)
	}
	return number(0)
}

var typeRelations = []definition{
	{
		name: "pg_type", oid: pgTypeOID,
		columns: `oid oid, typname name, typnamespace oid = 11, typowner oid = 10, typlen int2, typbyval bool, typtype char = b,
			typcategory char, typispreferred bool = f, typisdefined bool = t, typdelim char, typrelid oid = 0, typsubscript regproc = 0,
			typelem oid, typarray oid, typinput regproc = 0, typoutput regproc = 0, typreceive regproc = 0, typsend regproc = 0,
			typmodin regproc = 0, typmodout regproc = 0, typanalyze regproc = 0, typalign char = i, typstorage char,
			typnotnull bool = f, typbasetype oid = 0, typtypmod int4 = -1, typndims int4 = 0, typcollation oid,
			typdefaultbin text, typdefault text, typacl aclitem[]`,
		rows: func(_ *Catalog, add func(row)) {
			for _, t := range allTypes() {
				r := row{
					"oid": number(t.OID), "typname": text(t.name), "typlen": number(t.Size), "typbyval": boolean(t.byValue()),
					"typcategory": text(string(t.category)), "typdelim": text(","), "typelem": number(t.Element), "typarray": number(t.Array),
					"typstorage": t.storage(), "typcollation": t.collation(),
				}
				if t.Element != 0 {
					r["typinput"], r["typreceive"] = number(arrayInOID), number(arrayReceiveOID)
				} else if t.category == 'P' || t.category == 'X' {
					r["typtype"] = text("p")
				}
				add(r)
			}
		},
	},
	{
		name: "pg_collation",
		columns: `oid oid, collname name, collnamespace oid = 11, collowner oid = 10, collprovider char = c, collisdeterministic bool = t,
			collencoding int4 = -1, collcollate name = C, collctype name = C, collversion text`,
		rows: func(_ *Catalog, add func(row)) {
			add(row{"oid": number(defaultCollationOID), "collname": text("default"), "collprovider": text("d")})
			add(row{"oid": number(950), "collname": text("C")})
			add(row{"oid": number(951), "collname": text("POSIX")})
		},
	},
}
