package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/chronos-sql/chronos/internal/integration/rig"
)

const (
	partitions = 4
	users      = 200
	items      = 30
	// Event time moves by step milliseconds a record, and a record is up to disorder behind it.
	step     = 10
	disorder = 2000

	burstEvery = 20 * time.Millisecond
)

// event is a record of the source topic. Its time is in epoch milliseconds.
type event struct{ id, user, item, amount, time int64 }

// produce sends events at a steady rate until done is closed, and returns those that the broker confirmed.
// A user's events go to any partition, so that they have to meet in the server.
func (t *trial) produce(ctx context.Context, done <-chan struct{}) ([]event, error) {
	var events []event
	random, began := rand.New(rand.NewPCG(t.seed, 1)), time.Now()
	// Event time outruns the clock, and must neither catch up with it nor be so old that retention removes the output.
	origin := began.Add(-4 * 24 * time.Hour).Truncate(time.Hour).UnixMilli()
	for {
		var burst []*kgo.Record
		for due := int(time.Since(began).Seconds() * float64(t.rate)); len(events) < due; {
			id := int64(len(events))
			e := event{id, random.Int64N(users), random.Int64N(items), random.Int64N(1000), origin + id*step - random.Int64N(disorder)}
			events = append(events, e)
			t.eventTime.Store(origin + id*step)
			burst = append(burst, &kgo.Record{
				Topic: t.name, Partition: random.Int32N(partitions), Key: binary.BigEndian.AppendUint64(nil, uint64(e.user)),
				Value: fmt.Appendf(nil, `{"id":%d,"item":%d,"amount":%d,"ts":%d}`, e.id, e.item, e.amount, e.time),
			})
		}
		if err := t.broker.ProduceSync(ctx, burst...).FirstErr(); err != nil {
			return nil, fmt.Errorf("producing: %w", err)
		}
		select {
		case <-done:
			return events, nil
		case <-time.After(burstEvery):
		}
	}
}

const rowsPerInsert = 5

// insertUntilKilled sends numbered INSERTs for as long as a server answers, and notes which it acknowledged.
func (t *trial) insertUntilKilled(ctx context.Context, server *rig.Server) error {
	conn, err := server.Connect(ctx)
	if err != nil {
		return refusal(err)
	}
	defer conn.Close(ctx)
	for {
		values := make([]string, rowsPerInsert)
		for i := range values {
			values[i] = fmt.Sprintf("(%d, %d)", len(t.acknowledged), i)
		}
		_, err := rig.Rows(ctx, conn, "INSERT INTO notes VALUES "+strings.Join(values, ", "))
		if t.acknowledged = append(t.acknowledged, err == nil); err != nil {
			return refusal(err)
		}
		time.Sleep(2 * time.Millisecond)
	}
}
