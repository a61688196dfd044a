package protobuf

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/connectors/format/internal/bind"
	"github.com/chronos-sql/chronos/sql/types"
)

// Generate returns the schema that ksqlDB registers for the columns: proto3, with
// fields numbered from 1 and messages named ConnectDefault1, ConnectDefault2 and
// so on. An array or map within an array, which ksqlDB refuses, is a message of one field.
func Generate(columns []types.Column, o format.SchemaOptions) (string, error) {
	if o.Unwrapped {
		if err := checkUnwrapped(columns, 1); err != nil {
			return "", err
		}
		columns = columns[0].Type.Fields()
	}
	g := generator{nullable: o.Nullable, imports: map[string]bool{}}
	parts := strings.Split(o.FullName, ".")
	for i := range parts {
		parts[i] = bind.Identifier(parts[i])
	}
	if slices.Contains(parts, "google") || slices.Contains(parts, "confluent") {
		g.root = "."
	}
	name := parts[len(parts)-1]
	if o.FullName == "" {
		name = g.nextName()
	}
	body := g.message(name, columns, "")

	text := "syntax = \"proto3\";\n"
	if len(parts) > 1 {
		text += "package " + strings.Join(parts[:len(parts)-1], ".") + ";\n"
	}
	if len(g.imports) > 0 {
		text += "\n"
	}
	for _, path := range slices.Sorted(maps.Keys(g.imports)) {
		text += "import \"" + path + "\";\n"
	}
	return text + "\n" + body, g.err
}

type generator struct {
	nullable format.Nullable
	imports  map[string]bool
	// root precedes imported names, where the package's own name would hide them.
	root  string
	named int
	err   error
}

func (g *generator) nextName() string {
	g.named++
	return fmt.Sprint("ConnectDefault", g.named)
}

func (g *generator) message(name string, columns []types.Column, indent string) string {
	names, err := bind.Identifiers(columns)
	if err != nil {
		g.err = cmp.Or(g.err, err)
		return ""
	}
	var fields, nested strings.Builder
	inner := indent + "  "
	for i, c := range columns {
		label, t, options := "", c.Type, ""
		define := func(name string, columns []types.Column) string {
			nested.WriteString(g.message(name, columns, inner))
			return name
		}
		if t.Kind == types.Array {
			label, t = "repeated ", t.Elem()
		}
		var typeName string
		switch {
		case t.Kind == types.Struct:
			typeName = define(g.nextName(), t.Fields())
		case t.Nested() && label != "":
			typeName = define(g.nextName(), []types.Column{{Name: "value", Type: t}})
		case t.Kind == types.Map:
			label = "repeated "
			typeName = define(g.nextName()+"Entry", []types.Column{{Name: "key", Type: t.Key()}, {Name: "value", Type: t.Elem()}})
		default:
			if typeName = g.scalar(t.Kind); label == "" && g.nullable == format.NullAsOptional {
				label = "optional "
			}
		}
		if t.Kind == types.Decimal {
			g.imports[metaFile] = true
			options = fmt.Sprintf(` [(%sconfluent.field_meta) = { params: [{ key: "precision", value: "%d" }, { key: "scale", value: "%d" }] }]`,
				g.root, t.Precision, t.Scale)
		}
		fmt.Fprintf(&fields, "%s%s%s %s = %d%s;\n", inner, label, typeName, names[i], i+1, options)
	}
	if nested.Len() > 0 {
		fields.WriteString("\n")
	}
	return indent + "message " + name + " {\n" + fields.String() + nested.String() + indent + "}\n"
}

func (g *generator) scalar(kind types.Kind) string {
	imported := func(path, name string) string {
		g.imports[path] = true
		return g.root + name
	}
	name := "string"
	switch kind {
	case types.Timestamp:
		return imported(timestampFile, timestampName)
	case types.Date:
		return imported(dateFile, dateName)
	case types.Time:
		return imported(timeFile, timeName)
	case types.Decimal:
		return imported(decimalFile, decimalName)
	case types.Bool:
		name = "bool"
	case types.Int:
		name = "int32"
	case types.BigInt:
		name = "int64"
	case types.Double:
		name = "double"
	case types.Bytes:
		name = "bytes"
	}
	if g.nullable == format.NullAsWrapper {
		return imported(wrappersFile, "google.protobuf."+strings.ToUpper(name[:1])+name[1:]+"Value")
	}
	return name
}
