package kafka

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/chronos-sql/chronos/planner/plan"
)

// maxInflatedBytes bounds one batch once it is decompressed. A few kilobytes could otherwise ask for gigabytes.
const maxInflatedBytes = 128 << 20

var errTooInflated = fmt.Errorf("a batch is larger than %d MiB once decompressed", maxInflatedBytes>>20)

var codecs = map[plan.Compression]kgo.CompressionCodec{
	plan.Uncompressed: kgo.NoCompression(),
	plan.Gzip:         kgo.GzipCompression(),
	plan.Snappy:       kgo.SnappyCompression(),
	plan.LZ4:          kgo.Lz4Compression(),
	plan.Zstd:         kgo.ZstdCompression(),
}

// compressorFor returns nil for no compression.
func compressorFor(codec plan.Compression) kgo.Compressor {
	compressor, _ := kgo.DefaultCompressor(codecs[cmp.Or(codec, plan.Snappy)]) // It refuses only a codec that is not its own.
	return compressor
}

// inflater decompresses batches within maxInflatedBytes.
type inflater struct{ kgo.Decompressor }

// inflaterOf borrows a client's decompressor, since franz-go bounds no other.
func inflaterOf(client *kgo.Client) inflater {
	return inflater{client.OptValue(kgo.WithDecompressor).(kgo.Decompressor)}
}

func (i inflater) inflate(b *recordBatch) ([]byte, error) {
	if b.codec == kgo.CodecLz4 {
		return appendLZ4(buffers.GetDecompressBytes(b.data, b.codec), b.data)
	}
	data, err := i.Decompress(b.data, b.codec)
	if errors.Is(err, kgo.ErrMaxDecompress) {
		err = errTooInflated
	}
	return data, err
}

var buffers bufferPool

// bufferPool recycles the buffers that batches are decompressed into.
type bufferPool struct{ bytePool }

// GetDecompressBytes drops a buffer that is far too large, since it would count against the chunk.
func (p *bufferPool) GetDecompressBytes(compressed []byte, _ kgo.CompressionCodecType) []byte {
	const mostRatio = 128
	if buffer := p.get(); cap(buffer) <= mostRatio*len(compressed) {
		return buffer
	}
	return nil
}

func (p *bufferPool) PutDecompressBytes(buffer []byte) { p.put(buffer) }
