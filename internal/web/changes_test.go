package web

import (
	"context"
	"strings"
	"testing"
)

func TestPushQuerySaysHowItsRowsChange(t *testing.T) {
	f := newFixture(t)
	const minutes = " FROM s WINDOW TUMBLING (SIZE 1 MINUTE) GROUP BY k EMIT "
	const growing = " FROM CUMULATE(TABLE s, DESCRIPTOR(ts), INTERVAL '1' MINUTE, INTERVAL '1' HOUR) GROUP BY k, window_start, window_end EMIT CHANGES"
	f.sql(`CREATE STREAM s (k VARCHAR KEY, n INT, ts TIMESTAMP, WATERMARK FOR ts AS ts);
		CREATE TABLE t AS SELECT k, count(*) AS c` + minutes + "CHANGES")
	for query, want := range map[string]string{
		"* FROM s EMIT CHANGES":                                                 ``,
		"count(*) FROM s EMIT CHANGES":                                          `,"changes":"upserts","key":[]`,
		"count(*), k FROM s GROUP BY k EMIT CHANGES":                            `,"changes":"upserts","key":[1]`,
		"count(*) FROM s GROUP BY k EMIT CHANGES":                               `,"changes":"upserts"`,
		"k FROM s GROUP BY k HAVING sum(n) < 3 EMIT CHANGES":                    `,"changes":"deletes","key":[0]`,
		"k, count(*) FROM s GROUP BY k EMIT CHANGES RETRACTING":                 `,"changes":"retracts","key":[0]`,
		"window_start, count(*), k" + minutes + "CHANGES":                       `,"changes":"upserts","key":[0,2]`,
		"k, WINDOWEND, count(*)" + minutes + "CHANGES":                          `,"changes":"upserts","key":[0,1]`,
		"k, window_end, count(*)" + minutes + "FINAL":                           `,"key":[0,1]`,
		"k, window_time" + minutes + "CHANGES":                                  `,"changes":"upserts","key":[0,1]`,
		"k, WINDOWEND FROM s WINDOW SESSION (1 MINUTE) GROUP BY k EMIT CHANGES": `,"changes":"deletes","key":[0,1]`,
		"k, count(*)" + minutes + "CHANGES":                                     `,"changes":"upserts"`,
		"k, window_start, count(*)" + minutes + "CHANGES DISCARDING":            ``,
		"k, window_start, count(*)" + growing:                                   `,"changes":"upserts"`,
		"k, window_end, count(*)" + growing:                                     `,"changes":"upserts","key":[0,1]`,
		"k, c, window_start FROM t EMIT CHANGES":                                `,"changes":"upserts","key":[0,2]`,
	} {
		ctx, cancel := context.WithCancel(t.Context())
		first := f.follow(ctx, "SELECT "+query)()
		cancel()
		if !strings.HasSuffix(first, `"live":true`+want+"}") {
			t.Errorf("%s: got %s, want it to end with %s", query, first, want)
		}
	}
}
