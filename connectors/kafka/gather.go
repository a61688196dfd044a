package kafka

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// recordFraming is the most that a record adds to its key and value.
const recordFraming = 27

// destination is a topic that a producer writes to.
type destination struct {
	// topic is replaced as leaders move and partitions are added.
	topic      atomic.Pointer[topic]
	batchBytes int
	// compressor is nil for no compression.
	compressor kgo.Compressor
	// filling holds, by partition, the batch that takes the next record, if there is one.
	filling []*outBatch
}

func newDestination(t *topic, batchBytes int, compressor kgo.Compressor) *destination {
	d := &destination{batchBytes: min(batchBytes, roundBytes), compressor: compressor}
	d.topic.Store(t)
	return d
}

// withRoom returns the batch being filled for a partition, if it has room for a record of some size.
func (d *destination) withRoom(partition int32, size int) *outBatch {
	if int(partition) < len(d.filling) {
		if b := d.filling[partition]; b != nil && len(b.data)+size+recordFraming <= d.batchBytes {
			return b
		}
	}
	return nil
}

// gathering is the batches of one round, in the order that they were begun.
type gathering struct {
	batches []*outBatch
	bytes   int
	// borrowed is the capacity of the spare buffers that they were given.
	borrowed int
}

// newBuffer returns room for a header. Spare buffers grow to suit the busiest
// partition, so each of a thousand quiet ones must not be given one.
func (g *gathering) newBuffer() []byte {
	var buffer []byte
	if g.borrowed < 4*roundBytes {
		buffer = spareBytes.get()
		g.borrowed += cap(buffer)
	}
	return append(buffer, make([]byte, batchHeader)...)
}

// add copies a record, and returns the batch that it is now the last of.
func (g *gathering) add(to *destination, partition int32, key, value []byte, millis int64) *outBatch {
	size := len(key) + len(value)
	b := to.withRoom(partition, size)
	if b == nil {
		b = &outBatch{to: to, partition: partition, firstMillis: millis, maxMillis: millis, data: g.newBuffer()}
		to.filling = append(to.filling, make([]*outBatch, max(int(partition)+1-len(to.filling), 0))...)
		to.filling[partition], g.batches = b, append(g.batches, b)
	}
	b.append(key, value, millis)
	g.bytes += size + recordFraming
	return b
}

// take ends the round, and returns its batches.
func (g *gathering) take() []*outBatch {
	batches := g.batches
	for _, b := range batches {
		b.to.filling[b.partition] = nil
	}
	*g = gathering{}
	return batches
}

// outBatch is one of Kafka's record batches, on its way to a partition.
type outBatch struct {
	to        *destination
	partition int32
	// data is room for the header, and then the records. It is nil once the broker has them.
	data                   []byte
	records                int32
	firstMillis, maxMillis int64
	codec                  kgo.CompressionCodecType
	// inDoubt is true once an attempt to send it has failed in a way that may have stored it.
	inDoubt bool
	// offset is where the broker put the first record.
	offset int64
}

func (b *outBatch) append(key, value []byte, millis int64) {
	const attributes, headers = 0, 0
	delay, index, keySize, valueSize := millis-b.firstMillis, int64(b.records), sizeOf(key), sizeOf(value)
	size := 2 + varintBytes(delay) + varintBytes(index) + varintBytes(keySize) + len(key) + varintBytes(valueSize) + len(value)
	data := append(binary.AppendVarint(b.data, int64(size)), attributes)
	data = binary.AppendVarint(binary.AppendVarint(data, delay), index)
	data = append(binary.AppendVarint(data, keySize), key...)
	data = append(binary.AppendVarint(data, valueSize), value...)
	data = append(data, headers)
	b.data, b.records, b.maxMillis = data, b.records+1, max(b.maxMillis, millis)
}

func sizeOf(field []byte) int64 {
	if field == nil {
		return -1
	}
	return int64(len(field))
}

func varintBytes(n int64) int { return (bits.Len64(uint64(n<<1^n>>63)|1) + 6) / 7 }

// compress packs the records, if that makes them smaller.
func (b *outBatch) compress() {
	if records := b.data[batchHeader:]; b.to.compressor != nil {
		scratch := bytes.NewBuffer(spareBytes.get())
		if packed, codec := b.to.compressor.Compress(scratch, records); codec != kgo.CodecError && len(packed) < len(records) {
			b.data, b.codec = append(b.data[:batchHeader], packed...), codec
		}
		spareBytes.put(scratch.Bytes())
	}
}

// seal writes the header, of which the caller gives the part that tells of the producer.
func (b *outBatch) seal(header kmsg.RecordBatch) {
	header.Attributes |= int16(b.codec)
	header.Length, header.PartitionLeaderEpoch, header.Magic = int32(len(b.data)-lengthEnd), noEpoch, currentMagic
	header.FirstTimestamp, header.MaxTimestamp = b.firstMillis, b.maxMillis
	header.NumRecords, header.LastOffsetDelta = b.records, b.records-1
	header.AppendTo(b.data[:0])
	binary.BigEndian.PutUint32(b.data[checkedFrom-crc32.Size:], crc32.Checksum(b.data[checkedFrom:], castagnoli))
}

var spareBytes bytePool

// bytePool recycles buffers.
type bytePool struct{ pool sync.Pool }

// get returns an empty buffer, which may be nil.
func (p *bytePool) get() []byte {
	if buffer, ok := p.pool.Get().(*[]byte); ok {
		return (*buffer)[:0]
	}
	return nil
}

func (p *bytePool) put(buffer []byte) { p.pool.Put(&buffer) }
