package jsonschema

import (
	"fmt"
	"strings"

	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/connectors/format/internal/bind"
	"github.com/chronos-sql/chronos/sql/types"
)

// Generate returns a schema for the columns in Connect's form, as ksqlDB registers
// them: every value may be null, and times are in milliseconds. A map is an object.
func Generate(columns []types.Column, o format.SchemaOptions) (string, error) {
	if o.Unwrapped {
		if err := bind.CheckUnwrapped(columns, 1); err != nil {
			return "", err
		}
		return "{" + nullable(columns[0].Type) + "}", nil
	}
	text := keywords(types.StructOf(columns))
	if o.FullName != "" {
		text += `,"title":` + quote(o.FullName)
	}
	return "{" + text + "}", nil
}

func quote(text string) string { return string(types.AppendJSONString(nil, text)) }

func nullable(t types.Type) string { return `"oneOf":[{"type":"null"},{` + keywords(t) + `}]` }

// keywords returns the members of a type's schema, without the braces.
func keywords(t types.Type) string {
	logical := func(kind, title, connectType string) string {
		return fmt.Sprintf(`"type":%q,"title":%q,"connect.version":1,"connect.type":%q`, kind, connectTitle+title, connectType)
	}
	switch t.Kind {
	case types.Bool:
		return `"type":"boolean"`
	case types.Int:
		return `"type":"integer","connect.type":"int32"`
	case types.BigInt:
		return `"type":"integer","connect.type":"int64"`
	case types.Double:
		return `"type":"number","connect.type":"float64"`
	case types.Bytes:
		return `"type":"string","connect.type":"bytes"`
	case types.Decimal:
		return logical("number", "Decimal", "bytes") +
			fmt.Sprintf(`,"connect.parameters":{"scale":"%d","connect.decimal.precision":"%d"}`, t.Scale, t.Precision)
	case types.Date:
		return logical("integer", "Date", "int32")
	case types.Time:
		return logical("integer", "Time", "int32")
	case types.Timestamp:
		return logical("integer", "Timestamp", "int64")
	case types.Array:
		return `"type":"array","items":{` + nullable(t.Elem()) + `}`
	case types.Map:
		return `"type":"object","connect.type":"map","additionalProperties":{` + nullable(t.Elem()) + `}`
	case types.Struct:
		var properties []string
		for i, c := range t.Fields() {
			properties = append(properties, fmt.Sprintf(`%s:{"connect.index":%d,%s}`, quote(c.Name), i, nullable(c.Type)))
		}
		return `"type":"object","properties":{` + strings.Join(properties, ",") + `}`
	}
	return `"type":"string"`
}
