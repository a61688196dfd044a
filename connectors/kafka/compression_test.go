package kafka

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"testing"

	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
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

func FuzzLZ4(f *testing.F) {
	for _, text := range [][]byte{[]byte("x"), bytes.Repeat([]byte("more than one block "), 10_000)} {
		for _, options := range [][]lz4.Option{
			{lz4.ChecksumOption(false), lz4.BlockSizeOption(lz4.Block64Kb)},
			{lz4.BlockChecksumOption(true), lz4.SizeOption(uint64(len(text)))},
		} {
			var frame bytes.Buffer
			w := lz4.NewWriter(&frame)
			check(f, w.Apply(options...))
			_, err := w.Write(text)
			check(f, errors.Join(err, w.Close()))
			f.Add(frame.Bytes())
			if got, err := appendLZ4(nil, frame.Bytes()); err != nil || !bytes.Equal(got, text) {
				f.Fatalf("got %d of %d bytes, %v", len(got), len(text), err)
			}
			if _, err := appendLZ4(nil, frame.Bytes()[:frame.Len()-5]); err == nil {
				f.Fatal("a frame that was cut short is read")
			}
		}
	}
	// The second block repeats the first.
	linked := []byte("\x04\x22\x4d\x18\x40\x40\xc0" + "\x04\x00\x00\x80abcd" + "\x09\x00\x00\x00\x00\x04\x00\x50efghi" + "\x00\x00\x00\x00")
	if got, err := appendLZ4(nil, linked); string(got) != "abcdabcdefghi" {
		f.Fatalf("got %q, %v", got, err)
	}
	f.Add(linked)
	f.Fuzz(func(t *testing.T, frame []byte) {
		got, err := appendLZ4(nil, frame)
		if want, refusal := io.ReadAll(lz4.NewReader(bytes.NewReader(frame))); err == nil && refusal == nil && !bytes.Equal(got, want) {
			t.Fatalf("got %.100q, want %.100q", got, want)
		}
	})
}
