package serde

import (
	"context"
	"encoding/binary"
	"errors"

	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/connectors/format/jsonschema"
	"github.com/chronos-sql/chronos/connectors/registry"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const (
	// A record is framed by a zero byte and then its schema's id, as a big-endian int32.
	frameBytes = 5
	// maxWriters bounds the schemas that one decoder keeps ready.
	maxWriters = 256
)

// Unusable is the error of a record whose schema is in the registry, but cannot be
// put to use. That is no fault of the record, so reading must stop before it.
type Unusable struct{ error }

func (u *Unusable) Unwrap() error { return u.error }

// writers holds a T, which reads records, for each schema that they have been written with.
type writers[T any] struct {
	encoding plan.Encoding
	schemas  *registry.Watcher
	build    func(format.Schema) (T, error)
	byID     map[int32]*writer[T]
	last     *writer[T]
}

type writer[T any] struct {
	id     int32
	reader T
	// err is why no record of this schema can be read.
	err error
}

func newWriters[T any](e plan.Encoding, schemas *registry.Watcher, build func(format.Schema) (T, error)) (*writers[T], error) {
	return &writers[T]{encoding: e, schemas: schemas, build: build, byID: map[int32]*writer[T]{}}, CheckRegistry(e, schemas != nil)
}

// frameID returns the schema id that a record starts with, if it does.
func frameID(record []byte) (id int32, framed bool) {
	if len(record) < frameBytes || record[0] != 0 {
		return 0, false
	}
	id = int32(binary.BigEndian.Uint32(record[1:]))
	return id, id >= 0
}

// open returns the reader of a record, and what follows the frame.
func (w *writers[T]) open(record []byte) (reader T, body []byte, err error) {
	id, framed := frameID(record)
	if !framed {
		return reader, nil, sqlerr.New(sqlerr.InvalidBinary, "it does not start with a zero byte and a schema id, as %s='%s' requires",
			w.encoding.Property("FORMAT"), w.encoding.Format).WithHint("Was it written with a Schema Registry serializer?")
	}
	if w.last == nil || w.last.id != id {
		if w.last, err = w.find(id); err != nil {
			return reader, nil, err
		}
	}
	return w.last.reader, record[frameBytes:], w.last.err
}

func (w *writers[T]) find(id int32) (*writer[T], error) {
	if known := w.byID[id]; known != nil {
		return known, nil
	}
	registered, err := w.schemas.Schema(id)
	if _, waits := errors.AsType[*registry.Pending](err); waits || err != nil && sqlerr.From(err).Code == sqlerr.UndefinedObject {
		return nil, err
	} else if err != nil {
		return nil, &Unusable{err}
	}
	found := &writer[T]{id: id, err: checkLanguage(w.encoding, registered)}
	if found.err == nil {
		schema, err := w.parse(registered)
		if err != nil {
			w.schemas.Forget(id)
			return nil, &Unusable{err}
		}
		found.reader, err = w.build(schema)
		found.err = inSchema(registered, err)
	}
	if len(w.byID) == maxWriters {
		clear(w.byID)
	}
	w.byID[id] = found
	return found, nil
}

func (w *writers[T]) parse(registered *registry.Schema) (format.Schema, error) {
	if registered.Language == registry.JSONSchema && !w.encoding.IsKey {
		// A JSON value describes itself, so nothing in its schema need keep it from being read.
		return jsonschema.Parse("{}", nil)
	}
	// Each Protobuf record says which of its schema's messages it is.
	return parse(w.encoding, registered, "")
}

type framedDecoder struct{ writers *writers[format.Decoder] }

func (d framedDecoder) Decode(record []byte, into []*batch.Vector, row int32) error {
	decoder, body, err := d.writers.open(record)
	if err != nil {
		return err
	}
	return decoder.Decode(body, into, row)
}

// framedJSON reads JSON_SR values, which have one decoder whatever their schemas.
type framedJSON struct {
	frames *writers[struct{}]
	body   format.Decoder
}

func (p Part) newFramedJSON(read []int, schemas *registry.Watcher) (d framedJSON, err error) {
	if d.frames, err = newWriters(p.Encoding, schemas, func(format.Schema) (struct{}, error) { return struct{}{}, nil }); err == nil {
		p.Format = plan.JSON
		d.body, err = p.NewDecoder(read, nil)
	}
	return d, err
}

func (d framedJSON) Decode(record []byte, into []*batch.Vector, row int32) error {
	_, body, err := d.frames.open(record)
	if err != nil {
		return err
	}
	return d.body.Decode(body, into, row)
}

type framedEncoder struct {
	id   int32
	body format.Encoder
}

func (e framedEncoder) Append(dst []byte, from []*batch.Vector, row int32) ([]byte, error) {
	return e.body.Append(binary.BigEndian.AppendUint32(append(dst, 0), uint32(e.id)), from, row)
}

func (p Part) newFramedEncoder(ctx context.Context, schemas *registry.Client, declared bool) (format.Encoder, error) {
	if err := CheckRegistry(p.Encoding, schemas != nil); err != nil {
		return nil, err
	}
	if declared || p.SchemaID != 0 {
		registered, err := chosenSchema(ctx, schemas, p.Encoding)
		if err != nil {
			return nil, err
		}
		if registered != nil {
			if encoder, err := p.encoderFor(registered); err == nil || p.SchemaID != 0 {
				return encoder, err
			}
		}
	}
	l := languages[p.Format]
	text, err := l.generate(p.Columns, p.schemaOptions())
	if err != nil {
		return nil, err
	}
	id, err := schemas.Register(ctx, p.Subject, l.name, text)
	if err != nil {
		return nil, err
	}
	return p.encoderFor(&registry.Schema{ID: id, Language: l.name, Text: text})
}

func (p Part) encoderFor(registered *registry.Schema) (format.Encoder, error) {
	schema, err := parse(p.Encoding, registered, p.SchemaName)
	if err != nil {
		return nil, err
	}
	body, err := schema.NewEncoder(p.Columns, p.bareIn(schema))
	return framedEncoder{registered.ID, body}, inSchema(registered, err)
}
