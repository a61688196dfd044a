package kafka

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The parts of Kafka's record batch, version 2, that kmsg leaves to its caller.
const (
	lengthAt     = 8
	lengthEnd    = 12
	magicAt      = 16
	checkedFrom  = 21
	batchHeader  = 61
	currentMagic = 2

	codecMask        = 0x07
	appendTimeBit    = 0x08
	transactionalBit = 0x10
	controlBit       = 0x20
)

var (
	castagnoli   = crc32.MakeTable(crc32.Castagnoli)
	errMalformed = errors.New("a record is malformed")
)

// recordBatch is the unread records of one of Kafka's batches.
type recordBatch struct {
	// data is compressed unless codec is none.
	data      []byte
	remaining int32
	codec     kgo.CompressionCodecType
	// baseOffset and baseMillis are what the records' deltas count from.
	baseOffset, baseMillis int64
	// brokerTime is true if baseMillis is the time of every record.
	brokerTime bool
	// end is the offset after the batch. Compaction may have removed the records just before it.
	end int64
}

// record is one record. A null key or value is nil.
type record struct {
	offset, millis int64
	key, value     []byte
	// headers is still encoded, as few queries read it.
	headers []byte
}

// eachBatch visits the batches in fetched bytes, which may end with part of one.
func eachBatch(data []byte, visit func(*kmsg.RecordBatch) error) error {
	var header kmsg.RecordBatch
	for len(data) > magicAt {
		offset := int64(binary.BigEndian.Uint64(data))
		size := lengthEnd + int64(binary.BigEndian.Uint32(data[lengthAt:]))
		switch {
		case size > int64(len(data)):
			return nil
		case data[magicAt] != currentMagic:
			return fmt.Errorf("the batch at offset %d has format version %d, and only version 2 (Kafka 0.11 and later) is supported", offset, data[magicAt])
		case header.ReadFrom(data[:size]) != nil || header.NumRecords < 0 || header.LastOffsetDelta < 0:
			return fmt.Errorf("the batch at offset %d is malformed", offset)
		case uint32(header.CRC) != crc32.Checksum(data[checkedFrom:size], castagnoli):
			return fmt.Errorf("the batch at offset %d fails its checksum", offset)
		}
		if err := visit(&header); err != nil {
			return err
		}
		data = data[size:]
	}
	return nil
}

func recordsOf(header *kmsg.RecordBatch) recordBatch {
	b := recordBatch{
		data:       header.Records,
		remaining:  header.NumRecords,
		codec:      kgo.CompressionCodecType(header.Attributes & codecMask),
		baseOffset: header.FirstOffset,
		baseMillis: header.FirstTimestamp,
		brokerTime: header.Attributes&appendTimeBit != 0,
		end:        header.FirstOffset + int64(header.LastOffsetDelta) + 1,
	}
	if b.brokerTime {
		b.baseMillis = header.MaxTimestamp
	}
	return b
}

// controlType returns what a batch says of its producer's transaction, if it is a control batch.
func controlType(header *kmsg.RecordBatch) (kmsg.ControlRecordKeyType, bool) {
	if header.Attributes&controlBit == 0 {
		return 0, false
	}
	b := recordsOf(header)
	var r record
	var key kmsg.ControlRecordKey
	ok := b.next(&r) && key.ReadFrom(r.key) == nil
	return key.Type, ok
}

// committedBatches returns the batches of a read-committed fetch, and the leader
// epoch of the last. Control and aborted batches only move the previous batch's
// end. With an error come the batches before the damage.
func committedBatches(answer *kmsg.FetchResponseTopicPartition) (batches []recordBatch, epoch int32, err error) {
	upcoming := answer.AbortedTransactions
	slices.SortFunc(upcoming, func(a, b kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	aborting := map[int64]bool{}
	err = eachBatch(answer.RecordBatches, func(header *kmsg.RecordBatch) error {
		b := recordsOf(header)
		for ; len(upcoming) > 0 && upcoming[0].FirstOffset < b.end; upcoming = upcoming[1:] {
			aborting[upcoming[0].ProducerID] = true
		}
		if control, ok := controlType(header); ok && control == kmsg.ControlRecordKeyTypeAbort {
			delete(aborting, header.ProducerID)
		}
		aborted := header.Attributes&transactionalBit != 0 && aborting[header.ProducerID]
		switch {
		case header.Attributes&controlBit == 0 && !aborted && b.remaining > 0:
			batches = append(batches, b)
		case len(batches) == 0:
			batches = append(batches, recordBatch{end: b.end})
		default:
			batches[len(batches)-1].end = b.end
		}
		epoch = header.PartitionLeaderEpoch
		return nil
	})
	return batches, epoch, err
}

// next takes the first record of an uncompressed batch, and reports whether it is well formed.
func (b *recordBatch) next(r *record) bool {
	size, at := varint(b.data, 0)
	if at < 0 || size < 1 || size > int64(len(b.data)-at) {
		return false
	}
	// The attributes byte is unused.
	body, rest := b.data[at+1:at+int(size)], b.data[at+int(size):]
	millis, at := varint(body, 0)
	offset, at := varint(body, at)
	r.key, at = field(body, at)
	r.value, at = field(body, at)
	r.headers = body[max(at, 0):]
	if b.brokerTime {
		millis = 0
	}
	r.offset, r.millis = b.baseOffset+offset, b.baseMillis+millis
	b.data = rest
	b.remaining--
	return at >= 0
}

// varint reads a zigzag integer at data[at:] and returns the place after it.
// That is negative if the integer is malformed or at was negative.
func varint(data []byte, at int) (int64, int) {
	var bits uint64
	for shift := uint(0); shift < 64 && uint(at) < uint(len(data)); shift += 7 {
		c := data[at]
		at++
		bits |= uint64(c&0x7f) << shift
		if c < 0x80 {
			return int64(bits>>1) ^ -int64(bits&1), at
		}
	}
	return -1, -1
}

// field reads bytes that follow their length, as varint reads an integer.
func field(data []byte, at int) ([]byte, int) {
	size, at := varint(data, at)
	if size < 0 {
		return nil, at
	}
	if size > int64(len(data)-at) {
		return nil, -1
	}
	end := at + int(size)
	return data[at:end:end], end
}

// newFetch returns a request for some partitions of t that the broker answers at once.
func newFetch(t *topic, partitions []kmsg.FetchRequestTopicPartition) *kmsg.FetchRequest {
	request := kmsg.NewPtrFetchRequest()
	request.MinBytes, request.MaxBytes = 1, fetchBytes
	request.Topics = []kmsg.FetchRequestTopic{{Topic: t.name, TopicID: t.id, Partitions: partitions}}
	return request
}

func newFetchPartition(t *topic, number int32, offset int64, maxBytes int) kmsg.FetchRequestTopicPartition {
	asked := kmsg.NewFetchRequestTopicPartition()
	asked.Partition, asked.FetchOffset, asked.PartitionMaxBytes = number, offset, int32(maxBytes)
	asked.CurrentLeaderEpoch = t.partitions[number].LeaderEpoch
	return asked
}
