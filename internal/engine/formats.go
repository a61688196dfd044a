package engine

import (
	"context"

	"github.com/chronos-sql/chronos/connectors/serde"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

const (
	keyFormatSetting   = "ksql.persistence.default.format.key"
	valueFormatSetting = "ksql.persistence.default.format.value"
	wrapSetting        = "ksql.persistence.wrap.single.values"
)

func formatSetting(name, summary string, initial plan.Format) setting {
	names := make([]string, len(planner.RowFormats))
	for i, f := range planner.RowFormats {
		names[i] = string(f)
	}
	s := choice(name, summary, names...)
	s.initial = string(initial)
	return s
}

func (s *Session) formatDefaults() planner.FormatDefaults {
	return planner.FormatDefaults{
		Key: plan.Format(s.settings[keyFormatSetting]), Value: plan.Format(s.settings[valueFormatSetting]), Unwrap: s.settings[wrapSetting] == "false",
	}
}

// schemaTypes returns a planner's way to the Schema Registry. Offline, it finds nothing.
func (e *Engine) schemaTypes(ctx context.Context) planner.SchemaTypes {
	return func(r *plan.Relation, encoding plan.Encoding) (types.Type, error) {
		if e.config.Offline {
			return types.Type{}, nil
		}
		cluster, err := e.clusterOf(r.Connector)
		if err != nil {
			return types.Type{}, err
		}
		return serde.Type(ctx, cluster.Registry, encoding)
	}
}
