package kafka

import (
	"context"
	"strconv"
	"time"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const (
	// framingBytes is the most that a batch of one record adds to its key and value.
	framingBytes = batchHeader + recordFraming
	// maxBatchBytes keeps a request under a broker's default socket.request.max.bytes.
	maxBatchBytes = 64 << 20
	// unlimited is beyond any difference of timestamps, and safe to subtract from one.
	unlimited = 1 << 60

	maxMessageSetting = "max.message.bytes"
	maxAheadSetting   = "message.timestamp.after.max.ms"
	maxBehindSetting  = "message.timestamp.before.max.ms"

	timestampType, appendTime = "message.timestamp.type", "LogAppendTime"
)

// limits is what a topic accepts. A broker refuses whole batches, so records
// are checked before they are sent, while the row to blame is known.
type limits struct {
	topic      string
	batchBytes int64
	// ahead and behind bound a record's distance from the broker's clock, in milliseconds.
	ahead, behind int64
}

func (c *Cluster) limitsOf(ctx context.Context, name string) (limits, error) {
	settings, err := c.settings(ctx, name)
	if err != nil {
		return limits{}, err
	}
	// A broker that lacks a setting has no such limit.
	number := func(setting string, most int64) int64 {
		n, err := strconv.ParseInt(settings[setting], 10, 64)
		if err != nil {
			return most
		}
		return min(n, most)
	}
	l := limits{topic: name, batchBytes: number(maxMessageSetting, maxBatchBytes), ahead: unlimited, behind: unlimited}
	if settings[timestampType] != appendTime {
		l.ahead, l.behind = number(maxAheadSetting, unlimited), number(maxBehindSetting, unlimited)
	}
	return l, nil
}

// check returns why the topic would refuse a record, or nil.
func (l *limits) check(size int, millis, now int64) error {
	if size += framingBytes; int64(size) > l.batchBytes {
		return sqlerr.New(sqlerr.LimitExceeded, "a record of %d bytes is larger than the %d that Kafka topic %q accepts", size, l.batchBytes, l.topic).
			WithHint("Raise the topic's %s.", maxMessageSetting)
	}
	if l.excess(millis, now) > 0 {
		return l.errTimestamp(millis, now)
	}
	return nil
}

// excess returns how far a timestamp lies outside the accepted range. It is negative inside.
func (l *limits) excess(millis, now int64) int64 {
	return max(millis-now-l.ahead, now-millis-l.behind)
}

func (l *limits) errTimestamp(millis, now int64) error {
	direction, setting, limit := "ahead", maxAheadSetting, l.ahead
	if l.excess(millis, now) != millis-now-l.ahead {
		direction, setting, limit = "back", maxBehindSetting, l.behind
	}
	return sqlerr.New(sqlerr.DatetimeOverflow, "the record timestamp %s is too far %s for Kafka topic %q",
		time.UnixMilli(millis).UTC().Format(time.RFC3339Nano), direction, l.topic).
		WithHint("Raise the topic's %s, which is %d.", setting, limit)
}
