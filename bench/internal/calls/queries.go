package calls

import (
	"fmt"

	"github.com/chronos-sql/chronos/internal/integration/rig"
)

// Totals is what most queries compute for each group.
const Totals = "count(*) AS n, sum(bytes) AS bytes, max(millis) AS slowest"

// Tumbling is the query that is run over every kind of input.
var Tumbling = Windowed("customer", "TUMBLING (SIZE 1 MINUTE)", "FINAL")

// Windowed returns a query of the Totals for each key and window.
func Windowed(key, window, emit string) string {
	return fmt.Sprintf("SELECT %s, window_start, %s FROM calls WINDOW %s GROUP BY %[1]s EMIT %[4]s", key, Totals, window, emit)
}

const declaration = "CREATE STREAM calls (" + Columns + ", WATERMARK FOR ts AS ts - INTERVAL '4' SECOND)"

// InFiles returns the statement that declares the stream calls over the files in a folder.
func InFiles(dir string) string {
	return fmt.Sprintf("%s WITH (CONNECTOR='file', PATH=%s);\n", declaration, rig.Quote(dir))
}

// InTopic returns the statement that declares the stream calls over a topic.
func InTopic(topic, format string) string {
	return fmt.Sprintf("%s WITH (KAFKA_TOPIC='%s', VALUE_FORMAT='%s');\n", declaration, topic, format)
}
