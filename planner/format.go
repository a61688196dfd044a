package planner

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/connectors/format/textform"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// FormatDefaults is what a topic takes where neither WITH nor a query's source decides.
type FormatDefaults struct {
	// Key is KAFKA, and Value JSON, if empty.
	Key, Value plan.Format
	// Unwrap leaves a value of one column bare, where its format allows.
	Unwrap bool
}

var (
	topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]+$`)
	// RowFormats are the formats that keys and values can be both read and written in.
	RowFormats = []plan.Format{
		plan.JSON, plan.Avro, plan.Protobuf, plan.PlainProtobuf, plan.JSONSchema, plan.Delimited, plan.KafkaFormat, plan.NoFormat,
	}
	valueFormats = append(slices.Clip(RowFormats), plan.DebeziumJSON, plan.DebeziumAvro)
	// flinkFormats are Flink's names.
	flinkFormats = map[string]plan.Format{
		"avro-confluent": plan.Avro, "debezium-json": plan.DebeziumJSON, "debezium-avro": plan.DebeziumAvro, "debezium-avro-confluent": plan.DebeziumAvro,
	}
	// beneath holds the format that a change event is itself written in.
	beneath = map[plan.Format]plan.Format{plan.DebeziumJSON: plan.JSON, plan.DebeziumAvro: plan.Avro}
)

// kafkaOptions reads a topic's properties. What is not given is as in inherited.
func (p *Planner) kafkaOptions(r *plan.Relation, w *properties, topic ast.Property, inherited plan.KafkaOptions) *plan.KafkaOptions {
	if name := topic.Value; name != "" && (len(name) > 249 || !topicName.MatchString(name) || name == "." || name == "..") {
		w.fail(sqlerr.New(sqlerr.InvalidParameterValue, `"%.80s" is not a valid name for a Kafka topic`, name).At(topic.ValuePos).
			WithHint("Give KAFKA_TOPIC up to 249 letters, digits, dots, underscores and hyphens."))
	}
	o := &plan.KafkaOptions{Topic: topic.Value}
	o.KeyFormat, o.ValueFormat = p.chooseFormats(r, w, inherited)
	o.Partitions = int32(w.integer("PARTITIONS", 1, math.MaxInt32, int64(inherited.Partitions)))
	o.Replicas = int16(w.integer("REPLICAS", 1, math.MaxInt16, int64(inherited.Replicas)))
	o.KeyOptions, o.ValueOptions = formatOptions(w, o.Key(), inherited.Key()), formatOptions(w, o.Value(), inherited.Value())
	if !r.Derived {
		configureWindowedKey(r, w)
		if o.ValueFormat.TakesEpochUnit() {
			o.ValueOptions.EpochUnit = choice(w, "EPOCH_UNIT", textform.Seconds, textform.Milliseconds, textform.Microseconds, textform.Nanoseconds)
		}
	}
	configureTopicRetention(r, w, o)
	o.ValueOptions.Unwrapped = p.unwrapsValue(w, o.ValueFormat, len(r.ValueColumns()))
	w.fail(at(cmp.Or(checkFormat(r, o.Key(), r.GroupKey()), checkFormat(r, o.Value(), r.ValueColumns())), w.pos))
	return o
}

// configureTopicRetention reads how long the topic keeps its records.
func configureTopicRetention(r *plan.Relation, w *properties, o *plan.KafkaOptions) {
	const both = "compact,delete"
	if o.CleanupPolicy = choice(w, "CLEANUP_POLICY", "delete", "compact", both, "delete,compact"); strings.Contains(o.CleanupPolicy, ",") {
		o.CleanupPolicy = both
	}
	given := w.has("RETENTION_MS")
	switch o.RetentionMillis = w.integer("RETENTION_MS", -1, math.MaxInt64, 0); {
	case given && o.RetentionMillis == 0:
		w.fail(sqlerr.New(sqlerr.InvalidParameterValue, "RETENTION_MS must be more than zero, or -1 to keep records for ever").At(w.pos))
	case o.RetentionMillis > 0 && r.Kind == plan.Table && o.CleanupPolicy == "" && r.Window == nil:
		w.fail(sqlerr.New(sqlerr.InvalidDefinition, "RETENTION_MS does not apply to a table with no window, whose topic is compacted").At(w.pos).
			WithHint("To have Kafka delete its old rows all the same, add CLEANUP_POLICY='%s'.", both))
	}
}

func (p *Planner) chooseFormats(r *plan.Relation, w *properties, inherited plan.KafkaOptions) (key, value plan.Format) {
	both, key, value := formatChoice(w, "FORMAT", valueFormats), formatChoice(w, "KEY_FORMAT", RowFormats), formatChoice(w, "VALUE_FORMAT", valueFormats)
	if both != "" && (key != "" || value != "") {
		w.fail(sqlerr.New(sqlerr.InvalidDefinition, "FORMAT cannot be given with KEY_FORMAT or VALUE_FORMAT").At(w.pos).
			WithHint("FORMAT sets both. Give either it or the other two."))
	}
	value = cmp.Or(both, value, beneath[inherited.ValueFormat], inherited.ValueFormat, p.Formats.Value, plan.JSON)
	if key = cmp.Or(key, beneath[value], both); key != "" {
		return key, value
	}
	if key = inherited.KeyFormat; key == "" || key == plan.NoFormat && len(r.GroupKey()) > 0 {
		key = cmp.Or(p.Formats.Key, plan.KafkaFormat)
	}
	if r.Derived && checkFormat(r, plan.Encoding{Format: key, IsKey: true}, r.GroupKey()) != nil {
		key = plan.JSON
	}
	return key, value
}

func formatChoice(w *properties, name string, formats []plan.Format) plan.Format {
	for i, given := range w.unread {
		if f, known := flinkFormats[strings.ToLower(given.Value)]; known && strings.EqualFold(given.Name.Text, name) {
			w.unread[i].Value = string(f)
		}
	}
	return choice(w, name, formats...)
}

// formatOptions asks only for the properties that the format has, so that the others are refused.
func formatOptions(w *properties, e, inherited plan.Encoding) (o plan.FormatOptions) {
	if e.Format == inherited.Format {
		o.Delimiter, o.Nullable = inherited.Delimiter, inherited.Nullable
	}
	if e.Format == plan.Delimited {
		o.Delimiter = cmp.Or(delimiter(w, e.Property("DELIMITER")), o.Delimiter)
	}
	if e.Format.IsProtobuf() {
		o.Nullable = cmp.Or(choice(w, e.Property("PROTOBUF_NULLABLE_REPRESENTATION"), "OPTIONAL", "WRAPPER"), o.Nullable)
	}
	if e.Format.Registered() {
		o.SchemaID = int32(w.integer(e.Property("SCHEMA_ID"), 1, math.MaxInt32, 0))
		name, given := w.take(e.Property("SCHEMA_FULL_NAME"))
		if !given && !e.IsKey && e.Format == plan.Avro {
			name, _ = w.take("VALUE_AVRO_SCHEMA_FULL_NAME")
		}
		o.SchemaName = strings.TrimSpace(name.Value)
	}
	if e.Format == plan.DebeziumJSON {
		o.TimeUnit = choice(w, "TIME_UNIT", plan.Milliseconds, plan.Microseconds, plan.Nanoseconds)
		o.Decimals = choice(w, "DECIMAL_HANDLING_MODE", plan.PreciseDecimals, plan.StringDecimals)
	}
	return o
}

// delimiter returns 0 if the property is not given.
func delimiter(w *properties, name string) byte {
	switch p, given := w.take(name); {
	case !given:
	case strings.EqualFold(p.Value, "TAB"):
		return '\t'
	case strings.EqualFold(p.Value, "SPACE"):
		return ' '
	case len(p.Value) == 1 && !strings.ContainsAny(p.Value, "\"\r\n\x00"):
		return p.Value[0]
	default:
		w.fail(w.invalid(p, "must be 'TAB', 'SPACE', or one ASCII character that is no quote or line break"))
	}
	return 0
}

func (p *Planner) unwrapsValue(w *properties, f plan.Format, columns int) bool {
	either, neverWraps := f == plan.JSON || f == plan.JSONSchema || f == plan.Avro, f == plan.KafkaFormat || f == plan.Delimited
	wrap := choice(w, "WRAP_SINGLE_VALUE", "true", "false")
	switch {
	case wrap == "":
		return either && columns == 1 && p.Formats.Unwrap
	case !either && neverWraps == (wrap == "true"):
		w.fail(sqlerr.New(sqlerr.InvalidParameterValue, "the format %s does not allow WRAP_SINGLE_VALUE=%s", f, wrap).At(w.pos))
	case columns != 1:
		w.fail(sqlerr.New(sqlerr.InvalidDefinition, "WRAP_SINGLE_VALUE is for a value of one column, and this has %d", columns).At(w.pos))
	}
	return either && wrap == "false"
}

// checkFormat refuses columns of r, given by position, that an encoding cannot hold.
func checkFormat(r *plan.Relation, e plan.Encoding, positions []int) error {
	property := e.Property("FORMAT")
	refuse := func(problem string, args ...any) *sqlerr.Error {
		return sqlerr.New(sqlerr.InvalidDefinition, "%s='%s' "+problem, append([]any{property, e.Format}, args...)...).WithHint("Use %s='JSON'.", property)
	}
	part := "value"
	if e.IsKey {
		part = "key"
	}
	switch {
	case e.Format.IsDebezium() && r.Derived:
		return refuse("can be read, but not written")
	case e.Format.IsDebezium() && (r.Kind != plan.Table || r.Window != nil):
		return refuse("is for a table with no window").
			WithHint("Write CREATE TABLE. For the events themselves, use '%s' with the columns op, before and after.", beneath[e.Format])
	case e.Format == plan.NoFormat && len(positions) > 0:
		return refuse(`cannot hold the %s column "%s"`, part, r.Columns[positions[0]].Name)
	case e.Format == plan.KafkaFormat && len(positions) > 1:
		return refuse("holds one column, but the %s has %d", part, len(positions))
	case e.Format.IsDebezium():
		positions = slices.Concat(r.Key, positions)
	}
	for _, position := range positions {
		if c := r.Columns[position]; !formatHolds(e.Format, c.Type) {
			err := refuse(`cannot hold column "%s" of type %s`, c.Name, c.Type)
			if e.Format.IsDebezium() {
				err = err.WithHint("Within an array, map or struct, declare times as BIGINT and decimals as VARCHAR.")
			}
			return err
		}
	}
	return nil
}

func formatHolds(f plan.Format, t types.Type) bool {
	switch f {
	case plan.KafkaFormat:
		return slices.Contains([]types.Kind{types.Int, types.BigInt, types.Double, types.String, types.Bytes}, t.Kind)
	case plan.Delimited:
		return !t.Nested()
	case plan.DebeziumJSON:
		// Debezium's units and scales are applied only to whole columns.
		return !t.Nested() || !slices.ContainsFunc(t.Fields(), func(member types.Column) bool {
			kind := member.Type.Kind
			return kind == types.Decimal || kind == types.Time || kind == types.Timestamp || !formatHolds(f, member.Type)
		})
	}
	return true
}
