package sql

import (
	"strings"

	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// typeKinds holds the type names of PostgreSQL, ksqlDB and Flink.
var typeKinds = func() map[string]types.Kind {
	kinds := map[string]types.Kind{}
	for kind, names := range map[types.Kind]string{
		types.Bool:      "boolean bool",
		types.Int:       "integer int int4 smallint int2 tinyint",
		types.BigInt:    "bigint int8",
		types.Double:    "double float float8 float4 real",
		types.Decimal:   "decimal numeric dec",
		types.String:    "varchar string text character char",
		types.Bytes:     "bytes bytea varbinary binary",
		types.Date:      "date",
		types.Time:      "time",
		types.Timestamp: "timestamp timestamptz timestamp_ltz",
		types.Interval:  "interval",
	} {
		for name := range strings.FieldsSeq(names) {
			kinds[name] = kind
		}
	}
	return kinds
}()

var refusedTypes = wordSet("array map struct row multiset json jsonb uuid timetz")

// typeName reads a type. A length or a precision of time is checked and then has no effect.
func (p *parser) typeName() types.Type {
	p.accept("pg_catalog .")
	kind, known := typeKinds[p.token.key]
	switch {
	case refusedTypes[p.token.key]:
		p.unsupported("the type " + strings.ToUpper(p.token.key))
	case !p.token.isName():
		p.expected("a type")
	case !known:
		p.fail(sqlerr.New(sqlerr.UndefinedObject, `type "%.80s" does not exist`, p.token.text).At(p.here()).
			WithHint("The types are BOOLEAN, INTEGER, BIGINT, DOUBLE, DECIMAL, VARCHAR, BYTES, DATE, TIME and TIMESTAMP."))
	}
	if !p.accept("double precision", "character varying", "char varying") {
		p.advance()
	}
	t := types.Of(kind)
	if p.accept("(") {
		t = p.typeParameters(kind)
		p.expect(")")
	}
	switch {
	case kind == types.Timestamp:
		p.accept("with time zone", "without time zone", "with local time zone")
	case kind == types.Time && p.sees("with time zone"):
		p.unsupported("the type TIME WITH TIME ZONE")
	case kind == types.Time:
		p.accept("without time zone")
	}
	if p.sees("[") {
		p.unsupported("the type ARRAY")
	}
	return t
}

func (p *parser) typeParameters(kind types.Kind) types.Type {
	switch kind {
	case types.Decimal:
		precision, scale := p.integer(1, types.MaxPrecision), int64(0)
		if p.accept(",") {
			scale = p.integer(0, precision)
		}
		return types.DecimalOf(int(precision), int(scale))
	case types.String, types.Bytes:
		if !p.accept("string") {
			p.integer(1, 1<<31-1)
		}
	case types.Double:
		p.integer(1, 53)
	case types.Time, types.Timestamp, types.Interval:
		p.integer(0, 9)
	default:
		p.fail(sqlerr.New(sqlerr.SyntaxError, "type %s takes no parameters", types.Of(kind)).At(p.here()))
	}
	return types.Of(kind)
}

// timeUnits includes those of no fixed length, so that they are refused for that reason.
var timeUnits = wordSet("microsecond millisecond second minute hour day week month year")

func isTimeUnit(t token) bool { return timeUnits[strings.TrimSuffix(t.key, "s")] }

// intervalText reads '5 seconds', '5' SECOND or 5 SECONDS.
func (p *parser) intervalText() string {
	if p.token.kind != stringToken && p.token.kind != numberToken {
		p.expected("a length of time, such as 5 SECONDS")
	}
	amount := p.advance()
	if !isTimeUnit(p.token) {
		if amount.kind == numberToken {
			p.expected("MILLISECONDS, SECONDS, MINUTES, HOURS or DAYS")
		}
		return amount.text
	}
	unit := p.advance().key
	if p.sees("to") {
		p.unsupported("an interval of several fields")
	}
	return amount.text + " " + unit
}

func (p *parser) signedDuration() ast.Duration {
	pos := p.here()
	negative := p.accept("-")
	if p.accept("interval") && p.accept("-") {
		negative = !negative
	}
	micros := p.parseAs(types.Interval, p.intervalText(), pos)
	if negative {
		micros = -micros
	}
	return ast.Duration{Micros: micros, Pos: pos}
}

func (p *parser) duration() ast.Duration {
	d := p.signedDuration()
	if d.Micros < 0 {
		p.fail(sqlerr.New(sqlerr.InvalidParameterValue, "this length of time cannot be negative").At(d.Pos))
	}
	return d
}
