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

var (
	nestedTypes  = wordSet("array map struct row")
	refusedTypes = wordSet("multiset json jsonb uuid timetz")
)

func (p *parser) typeName() ast.Type { return p.typeAt(0) }

// typeAt reads a type that is inside depth others.
func (p *parser) typeAt(depth int) (t ast.Type) {
	inner := func() *ast.Type {
		part := p.typeAt(depth + 1)
		return &part
	}
	p.checkTypeDepth(depth)
	p.accept("pg_catalog .")
	switch kind, scalar := typeKinds[p.token.key]; {
	case scalar:
		t.Scalar = p.scalarType(kind)
	case refusedTypes[p.token.key]:
		p.unsupported("the type " + strings.ToUpper(p.token.key))
	case p.accept("array"):
		p.expect("<")
		t.Elem = inner()
		p.closeAngle()
	case p.accept("map"):
		p.expect("<")
		t.Key = inner()
		p.expect(",")
		t.Elem = inner()
		p.closeAngle()
	case p.accept("struct", "row"):
		t.Fields = p.fieldTypes(inner)
	case !p.token.isName() || reserved[p.token.key]:
		p.expected("a type")
	default:
		t.Name = p.label()
	}
	for p.accept("[ ]") {
		depth++
		p.checkTypeDepth(depth)
		elem := t
		t = ast.Type{Elem: &elem}
	}
	return t
}

func (p *parser) checkTypeDepth(depth int) {
	if depth > types.MaxDepth {
		p.fail(sqlerr.New(sqlerr.StatementTooComplex, "type is nested more than %d levels deep", types.MaxDepth).At(p.here()))
	}
}

func (p *parser) fieldTypes(inner func() *ast.Type) []ast.FieldType {
	fields := []ast.FieldType{}
	field := func() { fields = append(fields, ast.FieldType{Name: p.label(), Type: *inner()}) }
	switch {
	case p.sees("("):
		p.list(field)
	case p.acceptPrefix("<>"), p.accept("< >"):
	default:
		p.expect("<")
		for field(); p.accept(","); {
			field()
		}
		p.closeAngle()
	}
	return fields
}

func (p *parser) closeAngle() {
	if !p.acceptPrefix(">") {
		p.expected(`">"`)
	}
}

// acceptPrefix moves past the start of a symbol, since brackets that meet are lexed as one operator.
func (p *parser) acceptPrefix(prefix string) bool {
	if p.token.kind != symbolToken || !strings.HasPrefix(p.token.key, prefix) {
		return false
	}
	p.at = p.token.start + len(prefix)
	p.advance()
	return true
}

// scalarType reads a built-in type. A length or a precision of time is checked and then has no effect.
func (p *parser) scalarType(kind types.Kind) types.Type {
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
