package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
)

// firstFreeID is above any that a case chooses.
const firstFreeID = 1 << 20

// registry is the schema registry of one case.
type registry struct {
	*srfake.Registry
	// given holds, by subject, the id of the schema that the case's records are written in.
	given  map[string]int
	codecs map[codecKey]codec
	lastID int
}

func newRegistry() *registry {
	return &registry{Registry: srfake.New(), given: map[string]int{}, codecs: map[codecKey]codec{}, lastID: firstFreeID}
}

func schemaType(format string) sr.SchemaType {
	switch strings.ToUpper(format) {
	case "PROTOBUF", "PROTOBUF_NOSR":
		return sr.TypeProtobuf
	case "JSON", "JSON_SR":
		return sr.TypeJSON
	}
	return sr.TypeAvro
}

// addTopic registers a topic's schemas. Where it gives no format or id, they are what the statements say.
func (r *registry) addTopic(t topic, definitions []*definition) error {
	add := func(part, format string, id int, schema json.RawMessage, references []reference) (err error) {
		if schema == nil || string(schema) == "null" {
			return nil
		}
		property := func(name string) string { return stated(definitions, t.Name, name) }
		named, _ := strconv.Atoi(property(part + "_SCHEMA_ID"))
		subject := t.Name + "-" + strings.ToLower(part)
		format = cmp.Or(format, property(part+"_FORMAT"), property("FORMAT"))
		r.given[subject], err = r.seed(cmp.Or(id, named), reference{subject, format, schema, references})
		return err
	}
	if err := add("KEY", t.KeyFormat, t.KeySchemaID, t.KeySchema, t.KeySchemaReferences); err != nil {
		return err
	}
	return add("VALUE", t.ValueFormat, t.ValueSchemaID, t.ValueSchema, t.ValueSchemaReferences)
}

// seed registers a schema, after those that it imports, as the first of its subject. An id of 0 is any that is free.
func (r *registry) seed(id int, s reference) (_ int, err error) {
	if known, found := r.GetSchema(s.Name, 1); found {
		return known.ID, nil
	}
	schema := sr.Schema{Schema: string(s.Schema), Type: schemaType(s.Format)}
	if schema.Type == sr.TypeProtobuf {
		if err := json.Unmarshal(s.Schema, &schema.Schema); err != nil {
			return 0, err
		}
	}
	for _, imported := range s.References {
		if _, err := r.seed(0, imported); err != nil {
			return 0, err
		}
		schema.References = append(schema.References, sr.SchemaReference{Name: imported.Name, Subject: imported.Name, Version: 1})
	}
	if id == 0 {
		r.lastID++
		id = r.lastID
	}
	defer func() {
		// SeedSchema has no other way to refuse.
		if refusal := recover(); refusal != nil {
			err = fmt.Errorf("cannot register %s: %v", s.Name, refusal)
		}
	}()
	r.SeedSchema(s.Name, 1, id, schema)
	return id, nil
}

// imports adds to texts, by name, the schemas that one refers to at any remove.
func (r *registry) imports(schema sr.Schema, texts *[]namedText) {
	for _, reference := range schema.References {
		if imported, found := r.GetSchema(reference.Subject, reference.Version); found {
			r.imports(imported.Schema, texts)
			*texts = append(*texts, namedText{reference.Name, imported.Schema.Schema})
		}
	}
}

type namedText struct{ name, text string }
