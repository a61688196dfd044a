// Package jsonschema reads and writes records that have a schema.
package jsonschema

import (
	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

var errUnsupported = sqlerr.New(sqlerr.FeatureNotSupported, "this format is not supported")

// Parse reads a schema.
func Parse(text string, references []format.Reference) (format.Schema, error) {
	return nil, errUnsupported
}

// Generate returns the schema that ksqlDB registers for the columns.
func Generate(columns []types.Column, o format.SchemaOptions) (string, error) {
	return "", errUnsupported
}
