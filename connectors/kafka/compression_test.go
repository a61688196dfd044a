package kafka

import (
	"bytes"
	"encoding/binary"
	"errors"
	"testing"

	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestInflationIsBounded(t *testing.T) {
	client, err := NewCluster([]string{"unused.invalid"}).NewClient()
	check(t, err)
	defer client.Close()
	snappy := binary.AppendUvarint(nil, maxInflatedBytes+1)
	framed := append(binary.BigEndian.AppendUint32([]byte("\x82SNAPPY\x00\x00\x00\x00\x01\x00\x00\x00\x01"), uint32(len(snappy))), snappy...)
	frame, err := (&zstd.Header{HasFCS: true, FrameContentSize: maxInflatedBytes + 1, WindowSize: 1 << 20}).AppendTo(nil)
	check(t, err)
	// Either format may be a run of members, so one small one makes a large batch.
	bomb := func(codec kgo.CompressionCodec) recordBatch {
		const size = 4 << 20
		compressor, err := kgo.DefaultCompressor(codec)
		check(t, err)
		member, kind := compressor.Compress(new(bytes.Buffer), make([]byte, size))
		return recordBatch{codec: kind, data: bytes.Repeat(member, maxInflatedBytes/size+1)}
	}
	for _, b := range []recordBatch{
		bomb(kgo.GzipCompression()),
		bomb(kgo.Lz4Compression()),
		{codec: kgo.CodecSnappy, data: snappy},
		{codec: kgo.CodecSnappy, data: framed},
		{codec: kgo.CodecZstd, data: append(frame, bytes.Repeat([]byte{0}, 8)...)},
	} {
		if _, err := inflaterOf(client).inflate(&b); !errors.Is(err, errTooInflated) {
			t.Errorf("%.32x: got %v, want %v", b.data, err, errTooInflated)
		}
	}
}

func TestSnappyAsJavaFramesIt(t *testing.T) {
	client, err := NewCluster([]string{"unused.invalid"}).NewClient()
	check(t, err)
	defer client.Close()
	want := bytes.Repeat([]byte("more than one block "), 10_000)
	got, err := inflaterOf(client).inflate(&recordBatch{codec: kgo.CodecSnappy, data: xerial.Encode(nil, want)})
	if err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %d of %d bytes, %v", len(got), len(want), err)
	}
}
