package avro

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/connectors/format/internal/bind"
	"github.com/chronos-sql/chronos/sql/types"
)

const defaultName = "io.confluent.ksql.avro_schemas.KsqlDataSourceSchema"

// Generate returns the schema that ksqlDB registers for the columns. Every field
// is optional, times are in milliseconds, a map is an array of keys and values,
// and a nested record is named for the path to it.
func Generate(columns []types.Column, o format.SchemaOptions) (string, error) {
	t := types.StructOf(columns)
	if o.Unwrapped {
		if err := bind.CheckUnwrapped(columns, 1); err != nil {
			return "", err
		}
		t = columns[0].Type
	}
	parts := strings.Split(cmp.Or(o.FullName, defaultName), ".")
	for i := range parts {
		parts[i] = bind.Identifier(parts[i])
	}
	g := generator{taken: map[string]bool{}}
	text := g.typeOf(t, strings.Join(parts, "."))
	return text, g.err
}

type generator struct {
	taken map[string]bool
	err   error
}

func (g *generator) typeOf(t types.Type, name string) string {
	const connect = `"connect.version":1,"connect.name":"org.apache.kafka.connect.data.`
	switch t.Kind {
	case types.Bool:
		return `"boolean"`
	case types.Int:
		return `"int"`
	case types.BigInt:
		return `"long"`
	case types.Double:
		return `"double"`
	case types.Bytes:
		return `"bytes"`
	case types.Decimal:
		return fmt.Sprintf(`{"type":"bytes","scale":%[1]d,"precision":%[2]d,`+connect+`Decimal",`+
			`"connect.parameters":{"scale":"%[1]d","connect.decimal.precision":"%[2]d"},"logicalType":"decimal"}`, t.Scale, t.Precision)
	case types.Date:
		return `{"type":"int",` + connect + `Date","logicalType":"date"}`
	case types.Time:
		return `{"type":"int",` + connect + `Time","logicalType":"time-millis"}`
	case types.Timestamp:
		return `{"type":"long",` + connect + `Timestamp","logicalType":"timestamp-millis"}`
	case types.Array:
		return `{"type":"array","items":["null",` + g.typeOf(t.Elem(), name) + `]}`
	case types.Map:
		name = g.unique(name)
		fields := []string{g.field("key", t.Key(), name+"_MapKey"), g.field("value", t.Elem(), name+"_MapValue")}
		return `{"type":"array","items":` + record(name, fields, `"connect.internal.type":"MapEntry"`) + `,"connect.name":"` + name + `"}`
	case types.Struct:
		name = g.unique(name)
		columns := t.Fields()
		fields, err := bind.Identifiers(columns)
		g.err = cmp.Or(g.err, err)
		for i, field := range fields {
			fields[i] = g.field(field, columns[i].Type, name+"_"+field)
		}
		return record(name, fields, `"connect.name":"`+name+`"`)
	}
	return `"string"`
}

// unique tells apart paths that spell the same name, such as a.b and a_b.
func (g *generator) unique(name string) string {
	unique := name
	for n := 2; g.taken[unique]; n++ {
		unique = name + "_" + strconv.Itoa(n)
	}
	g.taken[unique] = true
	return unique
}

func (g *generator) field(name string, t types.Type, typeName string) string {
	return `{"name":"` + name + `","type":["null",` + g.typeOf(t, typeName) + `],"default":null}`
}

func record(fullName string, fields []string, property string) string {
	name := `"name":"` + fullName + `"`
	if dot := strings.LastIndexByte(fullName, '.'); dot >= 0 {
		name = `"name":"` + fullName[dot+1:] + `","namespace":"` + fullName[:dot] + `"`
	}
	return `{"type":"record",` + name + `,"fields":[` + strings.Join(fields, ",") + `],` + property + `}`
}
