package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/chronos-sql/chronos/internal/integration/rig"
)

const (
	users = 10_000
	// perSecond is how many events share a second of event time.
	perSecond = 20_000
	origin    = 1_700_000_000_000
)

// load is a topic of seeded events, each on a random partition.
type load struct {
	options
	broker *rig.Kafka
	topic  string
	random *rand.Rand
	sent   int
}

func newLoad(ctx context.Context, o options, events int) (l *load, err error) {
	l = &load{options: o, topic: rig.UniqueName("scale"), random: rand.New(rand.NewPCG(1, 1))}
	if l.broker, err = rig.NewKafka(o.kafka, kgo.ProducerLinger(5*time.Millisecond)); err != nil {
		return nil, err
	}
	if err := cmp.Or(l.broker.CreateTopic(ctx, l.topic, int32(o.shards), nil), l.send(ctx, events)); err != nil {
		return nil, cmp.Or(err, l.erase())
	}
	return l, nil
}

func (l *load) erase() error {
	defer l.broker.Close()
	return l.broker.DeleteTopics(context.Background(), l.topic)
}

func (l *load) send(ctx context.Context, events int) error {
	return l.broker.ProduceAll(ctx, func(yield func(*kgo.Record) bool) {
		for end := l.sent + events; l.sent < end; l.sent++ {
			value := fmt.Appendf(nil, `{"id":%d,"who":%d,"amount":%d,"ts":%d}`, l.sent, l.random.IntN(users), l.random.IntN(1000), origin+l.sent*1000/perSecond-l.random.IntN(1000))
			if !yield(&kgo.Record{Topic: l.topic, Partition: l.random.Int32N(int32(l.shards)), Value: value}) {
				return
			}
		}
	})
}

// trickle sends events at the steady rate.
func (l *load) trickle(ctx context.Context) error {
	for began, before := time.Now(), l.sent; ; time.Sleep(10 * time.Millisecond) {
		elapsed := min(time.Since(began), l.live)
		if err := l.send(ctx, before+int(elapsed.Seconds()*float64(l.rate))-l.sent); err != nil || elapsed == l.live {
			return err
		}
	}
}
