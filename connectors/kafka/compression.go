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

func compressWith(codec plan.Compression) kgo.Opt {
	return kgo.ProducerBatchCompression(codecs[cmp.Or(codec, plan.Snappy)])
}

// inflater decompresses batches within maxInflatedBytes.
type inflater struct{ kgo.Decompressor }

// inflaterOf borrows a client's decompressor, since franz-go bounds no other.
func inflaterOf(client *kgo.Client) inflater {
	return inflater{client.OptValue(kgo.WithDecompressor).(kgo.Decompressor)}
}

func (i inflater) inflate(b *recordBatch) ([]byte, error) {
	data, err := i.Decompress(b.data, b.codec)
	if errors.Is(err, kgo.ErrMaxDecompress) {
		err = errTooInflated
	}
	return data, err
}
