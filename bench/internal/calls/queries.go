package calls

import "fmt"

// Totals is what most queries compute for each group.
const Totals = "count(*) AS n, sum(bytes) AS bytes, max(millis) AS slowest"

// The windowed workloads.
var (
	Tumbling    = Windowed("customer", "TUMBLING (SIZE 1 MINUTE)", "FINAL")
	Hopping     = Windowed("customer", "HOPPING (SIZE 10 MINUTES, ADVANCE BY 1 MINUTE)", "FINAL")
	Sessions    = Windowed("visit", "SESSION (5 SECONDS)", "FINAL")
	MillionKeys = Windowed("account", "TUMBLING (SIZE 30 MINUTES)", "FINAL")
	Distinct    = "SELECT route, window_start, count(DISTINCT account) AS accounts FROM calls WINDOW TUMBLING (SIZE 5 MINUTES) GROUP BY route EMIT FINAL"
)

// Windowed returns a query of the Totals for each key and window.
func Windowed(key, window, emit string) string {
	return fmt.Sprintf("SELECT %s, window_start, %s FROM calls WINDOW %s GROUP BY %[1]s EMIT %[4]s", key, Totals, window, emit)
}

// InFiles returns the statement that declares the stream calls over the files in a folder.
func InFiles(dir string) string {
	return fmt.Sprintf("CREATE STREAM calls (%s) WITH (CONNECTOR='file', PATH='%s');\n", Columns, dir)
}

// InTopic returns the statement that declares the stream calls over a topic.
func InTopic(topic, format string) string {
	return fmt.Sprintf("CREATE STREAM calls (%s) WITH (KAFKA_TOPIC='%s', VALUE_FORMAT='%s');\n", Columns, topic, format)
}
