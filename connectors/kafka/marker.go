package kafka

import (
	"context"
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// Each of a sink's transactions writes one marker to partition 0 of markerTopic.
// Its key is the writer and its value the position reached, in decimal digits.
// The writer's last committed marker counts, and a null value forgets the writer.
const (
	markerTopic     = "_chronos_commits"
	markerPartition = 0

	// firstSearch is how many offsets back from the end a marker is first looked for.
	firstSearch = 1024
)

// ensureMarkerTopic returns the topic, which it creates, or checks to keep markers for ever.
func (c *Cluster) ensureMarkerTopic(ctx context.Context) (*topic, error) {
	t, err := c.find(ctx, markerTopic)
	if err != nil {
		return nil, err
	}
	if t == nil {
		return c.create(ctx, markerTopic, 1, brokerDefault, map[string]*string{
			cleanupPolicy: new("compact"),
			// A new writer reads the whole topic, so let compaction keep it short.
			"segment.bytes":       new(strconv.Itoa(64 << 20)),
			"delete.retention.ms": new("600000"),
		})
	}
	settings, err := c.settings(ctx, markerTopic)
	if err == nil && settings[cleanupPolicy] != "compact" {
		return nil, sqlerr.New(sqlerr.ObjectNotInRequiredState, "Kafka topic %q has %s=%s, so it could forget what was written", markerTopic, cleanupPolicy, settings[cleanupPolicy]).
			WithHint("Set the topic's %s to compact.", cleanupPolicy)
	}
	return t, err
}

// lastMarker returns the position that a writer last committed, or 0. The writer
// must have been fenced, so that all its transactions have ended.
//
// A read-committed fetch would stop at any other writer's open transaction. This
// reads past those, and sees for itself how the writer's own transactions ended.
func (c *Cluster) lastMarker(ctx context.Context, client *kgo.Client, writer string) (int64, error) {
	t, err := c.describe(ctx, markerTopic)
	if err != nil {
		return 0, err
	}
	start, err := c.offset(ctx, t, markerPartition, earliest, readUncommitted)
	if err != nil {
		return 0, err
	}
	end, err := c.offset(ctx, t, markerPartition, latest, readUncommitted)
	if err != nil {
		return 0, err
	}
	for span := int64(firstSearch); ; span *= 8 {
		search := markerSearch{inflater: inflaterOf(client), writer: writer, offset: max(start, end-span)}
		if err := search.run(ctx, client, t, end); err != nil {
			return 0, c.explain(err, "read", markerTopic)
		}
		if search.found || end-span <= start {
			return search.committed, nil
		}
	}
}

// markerSearch follows one writer's markers through the topic.
type markerSearch struct {
	inflater
	writer string
	offset int64
	// committed is the position in the last committed marker, if one was found.
	committed int64
	found     bool
	// open is true while the transaction of the last marker has not been seen to end.
	open               bool
	producer, position int64
}

func (s *markerSearch) run(ctx context.Context, client *kgo.Client, t *topic, end int64) error {
	leader := client.Broker(int(t.partitions[markerPartition].Leader))
	for s.offset < end {
		from := s.offset
		request := newFetch(t, []kmsg.FetchRequestTopicPartition{newFetchPartition(t, markerPartition, from, fetchBytes)})
		response, err := request.RequestWith(ctx, leader)
		if err != nil {
			return err
		}
		if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
			return err
		}
		for _, answers := range response.Topics {
			for _, answer := range answers.Partitions {
				if err := kerr.ErrorForCode(answer.ErrorCode); err != nil {
					return err
				}
				if err := eachBatch(answer.RecordBatches, s.visit); err != nil {
					return sqlerr.New(sqlerr.DataCorrupted, "cannot read Kafka topic %q: %v", markerTopic, err)
				}
			}
		}
		if s.offset <= from {
			return kerr.OffsetNotAvailable
		}
	}
	if s.open {
		return kerr.ConcurrentTransactions
	}
	return nil
}

func (s *markerSearch) visit(header *kmsg.RecordBatch) (err error) {
	b := recordsOf(header)
	s.offset = b.end
	if header.Attributes&controlBit != 0 {
		if control, ok := controlType(header); ok && s.open && header.ProducerID == s.producer {
			s.end(control == kmsg.ControlRecordKeyTypeCommit)
		}
		return nil
	}
	if b.data, err = s.inflate(&b); err != nil {
		return err
	}
	for b.remaining > 0 {
		var r record
		if !b.next(&r) {
			return errMalformed
		}
		if string(r.key) != s.writer {
			continue
		}
		s.open, s.producer, s.position = true, header.ProducerID, 0
		if r.value != nil {
			if s.position, err = strconv.ParseInt(string(r.value), 10, 64); err != nil {
				return fmt.Errorf("the record at offset %d is not a position: %w", r.offset, err)
			}
		}
		if header.Attributes&transactionalBit == 0 {
			s.end(true)
		}
	}
	return nil
}

func (s *markerSearch) end(committed bool) {
	s.open = false
	if committed {
		s.committed, s.found = s.position, true
	}
}
