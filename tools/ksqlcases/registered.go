package main

import (
	"context"

	"github.com/twmb/franz-go/pkg/sr"
)

// registered is a format whose records start with the id of their schema.
type registered struct {
	registry *registry
	*part
}

// encode writes in the schema that the case gave, or else in one that it makes from the columns.
func (c registered) encode(d datum) ([]byte, error) {
	id, err := c.writerID()
	if err != nil {
		return nil, err
	}
	inner, err := c.codec(id)
	if err != nil {
		return nil, err
	}
	body, err := inner.encode(d)
	if err != nil {
		return nil, err
	}
	prefix, err := new(sr.ConfluentHeader).AppendEncode(nil, id, nil)
	return append(prefix, body...), err
}

func (c registered) writerID() (int, error) {
	if id, given := c.registry.given[c.subject]; given {
		return id, nil
	}
	schema := sr.Schema{Type: schemaType(c.format), Schema: "{}"}
	switch schema.Type {
	case sr.TypeAvro:
		schema.Schema = avroSchema(c.part)
	case sr.TypeProtobuf:
		schema.Schema = protobufSchema(c.part)
	}
	// A subject of its own keeps this schema from having to be compatible with one that the engine registered.
	id, _, err := c.registry.RegisterSchema("inputs-"+c.subject, schema)
	return id, err
}

func (c registered) decode(data []byte) (datum, error) {
	id, body, err := new(sr.ConfluentHeader).DecodeID(data)
	if err != nil {
		return nil, err
	}
	inner, err := c.codec(id)
	if err != nil {
		return nil, err
	}
	return inner.decode(body)
}

// codec returns that of a schema in the registry.
func (c registered) codec(id int) (codec, error) {
	key := codecKey{id, c.subject}
	if known, found := c.registry.codecs[key]; found {
		return known, nil
	}
	client, err := sr.NewClient(sr.URLs(c.registry.URL()))
	if err != nil {
		return nil, err
	}
	schema, err := client.SchemaByID(context.Background(), id)
	if err != nil {
		return nil, err
	}
	var imports []namedText
	c.registry.imports(schema, &imports)
	var made codec = jsonCodec{c.whole()}
	switch schema.Type {
	case sr.TypeAvro:
		made, err = newAvroCodec(schema.Schema, imports)
	case sr.TypeProtobuf:
		made, err = newProtobufCodec(schema.Schema, imports, c.message, true)
	}
	if err == nil {
		c.registry.codecs[key] = made
	}
	return made, err
}

type codecKey struct {
	id      int
	subject string
}
