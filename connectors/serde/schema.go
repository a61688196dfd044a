package serde

import (
	"context"
	"fmt"

	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/connectors/format/avro"
	"github.com/chronos-sql/chronos/connectors/format/jsonschema"
	"github.com/chronos-sql/chronos/connectors/format/protobuf"
	"github.com/chronos-sql/chronos/connectors/registry"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// language is how the schemas of a registered format are read and made.
type language struct {
	name registry.Language
	// parse takes the name of the message, where a schema can have several.
	parse    func(text string, references []format.Reference, message string) (format.Schema, error)
	generate func([]types.Column, format.SchemaOptions) (string, error)
}

var languages = map[plan.Format]language{
	plan.Avro:         {registry.Avro, ofOneType(avro.Parse), avro.Generate},
	plan.DebeziumAvro: {registry.Avro, parseDebeziumAvro, nil},
	plan.Protobuf:     {registry.Protobuf, protobuf.Parse, protobuf.Generate},
	plan.JSONSchema:   {registry.JSONSchema, ofOneType(jsonschema.Parse), jsonschema.Generate},
}

func ofOneType(parse func(string, []format.Reference) (format.Schema, error)) func(string, []format.Reference, string) (format.Schema, error) {
	return func(text string, references []format.Reference, _ string) (format.Schema, error) {
		return parse(text, references)
	}
}

// CheckRegistry refuses a format that needs a Schema Registry if there is none.
func CheckRegistry(e plan.Encoding, present bool) error {
	if present || !e.Format.Registered() {
		return nil
	}
	return sqlerr.New(sqlerr.ObjectNotInRequiredState, "%s='%s' needs a Schema Registry, and none is configured", e.Property("FORMAT"), e.Format).
		WithHint("Start chronos-sqld with --schema-registry URL.")
}

func checkLanguage(e plan.Encoding, s *registry.Schema) error {
	if s.Language != languages[e.Format].name {
		return sqlerr.New(sqlerr.DatatypeMismatch, "schema %d is %s, but %s is '%s'", s.ID, s.Language, e.Property("FORMAT"), e.Format)
	}
	return nil
}

func parse(e plan.Encoding, s *registry.Schema, message string) (format.Schema, error) {
	if err := checkLanguage(e, s); err != nil {
		return nil, err
	}
	references := make([]format.Reference, len(s.References))
	for i, r := range s.References {
		references[i] = format.Reference(r)
	}
	schema, err := languages[e.Format].parse(s.Text, references, message)
	return schema, inSchema(s, err)
}

func inSchema(s *registry.Schema, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("schema %d: %w", s.ID, err)
}

// chosenSchema returns the schema that an encoding names by id, or else its subject's latest, or nil.
func chosenSchema(ctx context.Context, schemas *registry.Client, e plan.Encoding) (*registry.Schema, error) {
	if err := CheckRegistry(e, schemas != nil); err != nil {
		return nil, err
	}
	if e.SchemaID != 0 {
		return schemas.ByID(ctx, e.SchemaID)
	}
	return schemas.Latest(ctx, e.Subject)
}

// Type returns the SQL type of the rows that a registry describes for an encoding, which is Unknown if it has no schema.
func Type(ctx context.Context, schemas *registry.Client, e plan.Encoding) (t types.Type, err error) {
	registered, err := chosenSchema(ctx, schemas, e)
	if registered == nil {
		return t, err
	}
	schema, err := parse(e, registered, e.SchemaName)
	if err != nil {
		return t, err
	}
	if t, err = schema.Type(); err == nil && e.Format.IsDebezium() && !e.IsKey {
		t, err = imageType(t)
	}
	return t, inSchema(registered, err)
}

// bareIn is bare, except where a schema wraps a key's one column in a record, as Kafka Connect does.
func (p Part) bareIn(s format.Schema) bool {
	if !p.bare() || !p.IsKey || p.Columns[0].Type.Kind == types.Struct {
		return p.bare()
	}
	t, err := s.Type()
	return err != nil || t.Kind != types.Struct || types.FindField(t.Fields(), p.Columns[0].Name) < 0
}
