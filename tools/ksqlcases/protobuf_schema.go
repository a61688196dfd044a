package main

import (
	"fmt"
	"strings"

	"github.com/chronos-sql/chronos/sql/types"
)

// registryFiles are those that a schema registry knows without being given them, cut down to what is on the wire.
var registryFiles = map[string]string{
	"google/type/date.proto":       `syntax = "proto3"; package google.type; message Date { int32 year = 1; int32 month = 2; int32 day = 3; }`,
	"google/type/timeofday.proto":  `syntax = "proto3"; package google.type; message TimeOfDay { int32 hours = 1; int32 minutes = 2; int32 seconds = 3; int32 nanos = 4; }`,
	"confluent/type/decimal.proto": `syntax = "proto3"; package confluent.type; message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`,
	"confluent/meta.proto": `syntax = "proto3"; package confluent; import "google/protobuf/descriptor.proto";
		message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; }
		extend google.protobuf.FileOptions { Meta file_meta = 1088; }
		extend google.protobuf.MessageOptions { Meta message_meta = 1088; }
		extend google.protobuf.FieldOptions { Meta field_meta = 1088; }`,
}

const (
	dateMessage      = "google.type.Date"
	timeMessage      = "google.type.TimeOfDay"
	timestampMessage = "google.protobuf.Timestamp"
	decimalMessage   = "confluent.type.Decimal"
)

// protobufTypes gives each scalar's type, and its wrapper if it is not a message already.
var protobufTypes = map[types.Kind]struct{ name, wrapper, file string }{
	types.Bool:      {name: "bool", wrapper: "BoolValue"},
	types.Int:       {name: "int32", wrapper: "Int32Value"},
	types.BigInt:    {name: "int64", wrapper: "Int64Value"},
	types.Double:    {name: "double", wrapper: "DoubleValue"},
	types.String:    {name: "string", wrapper: "StringValue"},
	types.Bytes:     {name: "bytes", wrapper: "BytesValue"},
	types.Date:      {name: dateMessage, file: "google/type/date.proto"},
	types.Time:      {name: timeMessage, file: "google/type/timeofday.proto"},
	types.Timestamp: {name: timestampMessage, file: "google/protobuf/timestamp.proto"},
	types.Decimal:   {name: decimalMessage, file: "confluent/type/decimal.proto"},
}

// protobufSchema returns a schema for some columns, with their fields numbered in order.
func protobufSchema(p *part) string {
	w := protobufWriter{nulls: p.nulls}
	body := w.message("Input", p.columns)
	return `syntax = "proto3"; ` + w.imports + body
}

type protobufWriter struct{ nulls, imports string }

func (w *protobufWriter) use(file string) {
	if line := fmt.Sprintf("import %q; ", file); file != "" && !strings.Contains(w.imports, line) {
		w.imports += line
	}
}

func (w *protobufWriter) message(name string, columns []types.Column) string {
	var body strings.Builder
	for i, c := range columns {
		t, label, nested := c.Type, "", fmt.Sprint("Nested", i)
		if t.Kind == types.Array {
			t, label = t.Elem(), "repeated "
		}
		scalar, options := protobufTypes[t.Kind], ""
		switch w.use(scalar.file); {
		case t.Kind == types.Map:
			scalar.name, label = nested+"Entry", "repeated "
			body.WriteString(w.message(scalar.name, []types.Column{{Name: "key", Type: t.Key()}, {Name: "value", Type: t.Elem()}}))
		case t.Kind == types.Struct:
			scalar.name = nested
			body.WriteString(w.message(nested, t.Fields()))
		case t.Kind == types.Decimal:
			w.use("confluent/meta.proto")
			options = fmt.Sprintf(` [(confluent.field_meta) = {params: [{key: "precision", value: "%d"}, {key: "scale", value: "%d"}]}]`, t.Precision, t.Scale)
		case w.nulls == "WRAPPER" && scalar.wrapper != "":
			w.use("google/protobuf/wrappers.proto")
			scalar.name = "google.protobuf." + scalar.wrapper
		case w.nulls == "OPTIONAL" && label == "":
			label = "optional "
		}
		fmt.Fprintf(&body, "%s%s %s = %d%s; ", label, scalar.name, c.Name, i+1, options)
	}
	return fmt.Sprintf("message %s { %s} ", name, &body)
}
