package serde

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/connectors/registry"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// Printer shows keys and values whose format nobody has declared. It belongs to one goroutine.
type Printer struct {
	schemas *registry.Client
	// byID holds nil for a number that is no usable schema's id.
	byID map[int32]func(body []byte) ([]byte, error)
}

// NewPrinter returns a printer. The registry is nil if there is none.
func NewPrinter(schemas *registry.Client) *Printer {
	return &Printer{schemas: schemas, byID: map[int32]func([]byte) ([]byte, error){}}
}

// Text returns text as it is, a record that is framed for the registry as JSON, and anything else in hexadecimal.
func (p *Printer) Text(ctx context.Context, data []byte) string {
	if id, framed := frameID(data); framed && id > 0 && p.schemas != nil {
		// Binary keys can look like endless ids.
		if _, known := p.byID[id]; !known && len(p.byID) < maxWriters {
			p.byID[id] = p.converter(ctx, id)
		}
		if toJSON := p.byID[id]; toJSON != nil {
			if text, err := toJSON(data[frameBytes:]); err == nil {
				data = text
			}
		}
	}
	if text := string(data); utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }) {
		return text
	}
	return fmt.Sprintf(`\x%x`, data)
}

func (p *Printer) converter(ctx context.Context, id int32) func([]byte) ([]byte, error) {
	registered, err := p.schemas.ByID(ctx, id)
	if err != nil {
		return nil
	}
	encoding := plan.Encoding{Format: plan.Avro}
	switch registered.Language {
	case registry.JSONSchema:
		return func(body []byte) ([]byte, error) { return body, nil }
	case registry.Protobuf:
		encoding.Format = plan.Protobuf
	}
	schema, err := parse(encoding, registered, "")
	if err != nil {
		return nil
	}
	t, err := schema.Type()
	if err != nil {
		return nil
	}
	columns, bare := []types.Column{{Type: t}}, t.Kind != types.Struct
	if !bare {
		columns = t.Fields()
	}
	decoder, err := schema.NewDecoder(columns, bare)
	if err != nil {
		return nil
	}
	encoder, row := format.NewJSONEncoder(columns, bare), batch.New(batch.TypesOf(columns))
	return func(body []byte) ([]byte, error) {
		if encoding.Format == plan.Protobuf && (len(body) == 0 || body[0] != 0) {
			return nil, errors.New("the columns are those of the schema's first message, and this is another")
		}
		row.Reset(1)
		if err := decoder.Decode(body, row.Cols, 0); err != nil {
			return nil, err
		}
		return encoder.Append(nil, row.Cols, 0)
	}
}
