package kafka

import (
	"encoding/binary"
	"hash/crc32"
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func sealed(header kmsg.RecordBatch) []byte {
	header.Magic, header.Length = currentMagic, int32(batchHeader-lengthEnd+len(header.Records))
	data := header.AppendTo(nil)
	binary.BigEndian.PutUint32(data[magicAt+1:], crc32.Checksum(data[checkedFrom:], castagnoli))
	return data
}

func encoded(records ...kmsg.Record) (data []byte) {
	for _, r := range records {
		r.Length = int32(len(r.AppendTo(nil)) - 1)
		data = r.AppendTo(data)
	}
	return data
}

// FuzzRecords checks that whatever franz-go can decode, we decode the same, and that nothing panics.
func FuzzRecords(f *testing.F) {
	two := encoded(kmsg.Record{Key: []byte{}, Value: []byte("v"), TimestampDelta64: -300}, kmsg.Record{OffsetDelta: 2, Headers: []kmsg.Header{{Key: "h"}}})
	f.Add(two, uint8(2), false)
	f.Add(two[:len(two)-1], uint8(2), true)
	f.Add(sealed(kmsg.RecordBatch{Attributes: controlBit, NumRecords: 1, Records: two}), uint8(1), true)
	f.Fuzz(func(t *testing.T, data []byte, count uint8, brokerTime bool) {
		_, _, _ = committedBatches(&kmsg.FetchResponseTopicPartition{RecordBatches: data})

		header := kmsg.RecordBatch{FirstOffset: 10, LastOffsetDelta: 5, FirstTimestamp: 1000, MaxTimestamp: 2000, NumRecords: int32(count), Records: data}
		if brokerTime {
			header.Attributes = appendTimeBit
		}
		answer := &kmsg.FetchResponseTopicPartition{RecordBatches: sealed(header)}
		batches, _, err := committedBatches(answer)
		check(t, err)
		var ours []record
		next := int64(0)
		for r := new(record); batches[0].remaining > 0 && batches[0].next(r); {
			if r.offset >= next {
				ours, next = append(ours, *r), r.offset+1
			}
		}
		theirs, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{}, answer, kgo.DefaultDecompressor(), nil)
		for i, r := range theirs.Records {
			want := record{offset: r.Offset, millis: r.Timestamp.UnixMilli(), key: r.Key, value: r.Value}
			if i < len(ours) {
				want.headers = ours[i].headers
			}
			if i < len(ours) && (ours[i].millis > 1<<42 || ours[i].millis < -1<<42) {
				want.millis = ours[i].millis // franz-go's nanoseconds overflow.
			}
			if i >= len(ours) || !reflect.DeepEqual(ours[i], want) {
				t.Fatalf("got %+v, want %+v at %d", ours, want, i)
			}
		}
	})
}

func TestDamageKeepsTheBatchesBeforeIt(t *testing.T) {
	one := encoded(kmsg.Record{Value: []byte("v")})
	first := sealed(kmsg.RecordBatch{NumRecords: 1, Records: one})
	second := sealed(kmsg.RecordBatch{FirstOffset: 1, NumRecords: 1, Records: one})
	for cut := range second {
		batches, _, err := committedBatches(&kmsg.FetchResponseTopicPartition{RecordBatches: append(first, second[:cut]...)})
		check(t, err)
		equal(t, []int{len(batches)}, 1)
	}
	second[len(second)-2] ^= 1
	batches, _, err := committedBatches(&kmsg.FetchResponseTopicPartition{RecordBatches: append(first, second...)})
	equal(t, []int{len(batches)}, 1)
	wantFinal(t, err, "offset 1 fails its checksum")
}
