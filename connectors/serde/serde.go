// Package serde finds the decoder or encoder of a Kafka record's key or value,
// and deals with the Schema Registry for the formats that use one.
//
// Decoders and encoders belong to one goroutine each. A decoder never waits on the
// network: its error is a *registry.Pending if the record must be offered again later,
// and an *Unusable if it may be good but cannot be read. Any other is the record's fault.
package serde

import (
	"cmp"
	"context"

	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/connectors/format/protobuf"
	"github.com/chronos-sql/chronos/connectors/registry"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// Part is the key or the value of a topic's records.
type Part struct {
	plan.Encoding
	Columns []types.Column
	// Added is how many of the last columns earlier records lack.
	Added int
}

func (p Part) bare() bool { return p.Bare(len(p.Columns)) }

func (p Part) delimiter() byte { return cmp.Or(p.Delimiter, ',') }

func (p Part) schemaOptions() format.SchemaOptions {
	return format.SchemaOptions{FullName: p.SchemaName, Unwrapped: p.bare(), Nullable: format.Nullable(p.Nullable)}
}

func (p Part) pick(positions []int) []types.Column {
	columns := make([]types.Column, len(positions))
	for i, at := range positions {
		columns[i] = p.Columns[at]
	}
	return columns
}

func (p Part) timestampsAs(kind types.Kind) Part {
	p.Columns, p.EpochUnit = format.TimestampsAs(kind, p.Columns), ""
	return p
}

// NewDecoder returns a decoder, for records that are not null, of the columns at the
// positions in read. The watcher is nil if there is no registry.
func (p Part) NewDecoder(read []int, schemas *registry.Watcher) (format.Decoder, error) {
	wanted := p.pick(read)
	switch {
	case len(p.Columns) == 0 && p.Format != plan.JSON, p.bare() && len(read) == 0:
		return nothing{}, nil
	case p.Format == plan.JSONSchema && !p.IsKey:
		return p.newFramedJSON(read, schemas)
	case p.EpochUnit != "":
		asText, err := p.timestampsAs(types.String).NewDecoder(read, schemas)
		return format.NewEpochDecoder(p.EpochUnit, wanted, asText), err
	case p.Format.Registered():
		writers, err := newWriters(p.Encoding, schemas, func(s format.Schema) (format.Decoder, error) {
			return s.NewDecoder(wanted, p.bareIn(s))
		})
		return framedDecoder{writers}, err
	}
	switch p.Format {
	case plan.JSON:
		return format.NewJSONDecoder(wanted, p.bare()), nil
	case plan.Delimited:
		return format.NewDelimitedDecoder(p.delimiter(), p.Columns, p.Added, read), nil
	case plan.KafkaFormat:
		return format.NewKafkaCodec(p.Columns[0])
	case plan.PlainProtobuf:
		schema, err := protobuf.Plain(p.Columns, p.schemaOptions())
		if err != nil {
			return nil, err
		}
		return schema.NewDecoder(wanted, false)
	}
	return nil, p.errUnsupported("read")
}

// NewEncoder returns an encoder of all the columns, and registers its schema if need be.
// The caller sends a bare NULL as a null. A declared relation's topic belongs to
// others, so its latest schema is used where that can hold the columns.
func (p Part) NewEncoder(ctx context.Context, schemas *registry.Client, declared bool) (format.Encoder, error) {
	if p.EpochUnit != "" {
		asNumbers, err := p.timestampsAs(types.BigInt).NewEncoder(ctx, schemas, declared)
		return format.NewEpochEncoder(p.EpochUnit, p.Columns, asNumbers), err
	}
	switch p.Format {
	case plan.JSON:
		return format.NewJSONEncoder(p.Columns, p.bare()), nil
	case plan.Delimited:
		return format.NewDelimitedEncoder(p.delimiter()), nil
	case plan.NoFormat:
		return nothing{}, nil
	case plan.KafkaFormat:
		if len(p.Columns) == 0 {
			return nothing{}, nil
		}
		return format.NewKafkaCodec(p.Columns[0])
	case plan.PlainProtobuf:
		schema, err := protobuf.Plain(p.Columns, p.schemaOptions())
		if err != nil {
			return nil, err
		}
		return schema.NewEncoder(p.Columns, false)
	case plan.Avro, plan.Protobuf, plan.JSONSchema:
		return p.newFramedEncoder(ctx, schemas, declared)
	}
	return nil, p.errUnsupported("written")
}

func (p Part) errUnsupported(action string) error {
	return sqlerr.New(sqlerr.FeatureNotSupported, "rows cannot be %s in %s='%s'", action, p.Property("FORMAT"), p.Format)
}

// nothing is the format of no columns.
type nothing struct{}

func (nothing) Decode([]byte, []*batch.Vector, int32) error { return nil }

func (nothing) Append(dst []byte, _ []*batch.Vector, _ int32) ([]byte, error) { return dst, nil }
