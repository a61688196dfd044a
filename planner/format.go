package planner

import (
	"cmp"
	"math"
	"regexp"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// kafkaOptions reads a topic's properties. What is not given is as in inherited.
func kafkaOptions(r *plan.Relation, w *properties, topic ast.Property, inherited plan.KafkaOptions) *plan.KafkaOptions {
	if name := topic.Value; name != "" && (!topicName.MatchString(name) || name == "." || name == "..") {
		w.fail(sqlerr.New(sqlerr.InvalidParameterValue, `"%.80s" is not a valid name for a Kafka topic`, name).At(topic.ValuePos).
			WithHint("Give KAFKA_TOPIC up to 249 letters, digits, dots, underscores and hyphens."))
	}
	both := choice(w, "FORMAT", plan.JSON)
	key := choice(w, "KEY_FORMAT", plan.KafkaFormat, plan.JSON, plan.NoFormat)
	value := choice(w, "VALUE_FORMAT", plan.JSON)
	if both != "" && (key != "" || value != "") {
		w.fail(sqlerr.New(sqlerr.InvalidDefinition, "FORMAT cannot be given with KEY_FORMAT or VALUE_FORMAT").At(w.pos).
			WithHint("FORMAT sets both. Give either it or the other two."))
	}
	if key = cmp.Or(both, key); key == "" {
		key = plan.KafkaFormat
		if r.Derived && (inherited.KeyFormat == plan.JSON || checkKeyFormat(r, key) != nil) {
			key = plan.JSON
		}
	}
	w.fail(at(checkKeyFormat(r, key), w.pos))
	return &plan.KafkaOptions{
		Topic: topic.Value, KeyFormat: key, ValueFormat: cmp.Or(both, value, inherited.ValueFormat, plan.JSON),
		Partitions: int32(w.integer("PARTITIONS", 1, math.MaxInt32, int64(inherited.Partitions))),
		Replicas:   int16(w.integer("REPLICAS", 1, math.MaxInt16, int64(inherited.Replicas))),
	}
}

func checkKeyFormat(r *plan.Relation, format plan.Format) error {
	key := r.GroupKey()
	var err *sqlerr.Error
	switch {
	case len(key) == 0 || format == plan.JSON:
		return nil
	case format == plan.NoFormat:
		err = sqlerr.New(sqlerr.InvalidDefinition, `KEY_FORMAT='NONE' cannot hold the key column "%s"`, r.Columns[key[0]].Name)
	case len(key) > 1:
		err = sqlerr.New(sqlerr.InvalidDefinition, "KEY_FORMAT='KAFKA' holds one column, but the key has %d", len(key))
	default:
		switch c := r.Columns[key[0]]; c.Type.Kind {
		case types.Int, types.BigInt, types.Double, types.String, types.Bytes:
			return nil
		default:
			err = sqlerr.New(sqlerr.InvalidDefinition, `KEY_FORMAT='KAFKA' cannot hold column "%s" of type %s`, c.Name, c.Type)
		}
	}
	return err.WithHint("Use KEY_FORMAT='JSON'.")
}
