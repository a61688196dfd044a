// Package protobuf reads and writes records that have a schema.
package protobuf

import (
	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

var errUnsupported = sqlerr.New(sqlerr.FeatureNotSupported, "this format is not supported")

// Parse reads a schema.
func Parse(text string, references []format.Reference, message string) (format.Schema, error) {
	return nil, errUnsupported
}

// Generate returns the schema that ksqlDB registers for the columns.
func Generate(columns []types.Column, o format.SchemaOptions) (string, error) {
	return "", errUnsupported
}

// Plain returns the schema of messages that have no registry.
func Plain(columns []types.Column, o format.SchemaOptions) (format.Schema, error) {
	return nil, errUnsupported
}
