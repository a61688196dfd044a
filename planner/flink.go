package planner

// What to write in place of Flink's names, for the hints of errors.

const (
	windowFunction = "a window table function in FROM, such as TUMBLE(TABLE s, DESCRIPTOR(ts), INTERVAL '1' MINUTE), and group by window_start and window_end"
	fieldOfTime    = "extract(field FROM x)"
)

var flinkFunctions = map[string]string{
	"tumble": windowFunction, "tumble_start": windowFunction, "tumble_end": windowFunction,
	"hop": windowFunction, "hop_start": windowFunction, "hop_end": windowFunction,
	"session": windowFunction, "session_start": windowFunction, "session_end": windowFunction,

	"year": fieldOfTime, "quarter": fieldOfTime, "month": fieldOfTime, "week": fieldOfTime,
	"hour": fieldOfTime, "minute": fieldOfTime, "second": fieldOfTime,
	"dayofmonth": "extract(day FROM x)", "dayofyear": "extract(doy FROM x)", "dayofweek": "extract(dow FROM x) + 1",

	"date_format":      "format_timestamp(timestamp, pattern)",
	"first_value":      "earliest_by_offset(x) or, by event time, earliest(x)",
	"if":               "CASE WHEN condition THEN x ELSE y END",
	"json_value":       "extractjsonfield(json, path)",
	"last_value":       "latest_by_offset(x) or, by event time, latest(x)",
	"listagg":          "string_agg(text, separator)",
	"split_index":      "split_part(text, delimiter, n), which counts from 1",
	"timestampdiff":    "extract(epoch FROM later - earlier), which gives seconds",
	"to_timestamp_ltz": "from_unixtime(milliseconds) or to_timestamp(seconds)",
}

var flinkProperties = map[string]string{
	"TOPIC":                        "A Kafka topic is named by KAFKA_TOPIC.",
	"KEY.FORMAT":                   "Write KEY_FORMAT.",
	"VALUE.FORMAT":                 "Write VALUE_FORMAT.",
	"KEY.FIELDS":                   "Write KEY, or in a table PRIMARY KEY, after each such column's type.",
	"PROPERTIES.BOOTSTRAP.SERVERS": "Give the brokers to chronos-sqld with --kafka, or name a CONNECTION.",
	"PROPERTIES.GROUP.ID":          "Leave it out. Each query reports to the group chronos-<query>.",
	"SCAN.STARTUP.MODE":            "Queries start at the earliest record, unless you SET 'auto.offset.reset'.",
	"ROWS-PER-SECOND":              "Write RATE.",
	"NUMBER-OF-ROWS":               "Write ROWS.",
}
