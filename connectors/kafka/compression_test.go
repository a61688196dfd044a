package kafka

import (
	"bytes"
	"encoding/binary"
	"errors"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestInflationIsBounded(t *testing.T) {
	client, err := NewCluster([]string{"unused.invalid"}).NewClient()
	check(t, err)
	defer client.Close()
	snappy := binary.AppendUvarint(nil, maxInflatedBytes+1)
	xerial := append(binary.BigEndian.AppendUint32([]byte("\x82SNAPPY\x00\x00\x00\x00\x01\x00\x00\x00\x01"), uint32(len(snappy))), snappy...)
	frame, err := (&zstd.Header{HasFCS: true, FrameContentSize: maxInflatedBytes + 1, WindowSize: 1 << 20}).AppendTo(nil)
	check(t, err)
	for _, b := range []recordBatch{
		{codec: kgo.CodecSnappy, data: snappy},
		{codec: kgo.CodecSnappy, data: xerial},
		{codec: kgo.CodecZstd, data: append(frame, bytes.Repeat([]byte{0}, 8)...)},
	} {
		if _, err := inflaterOf(client).inflate(&b); !errors.Is(err, errTooInflated) {
			t.Errorf("%x: got %v, want %v", b.data, err, errTooInflated)
		}
	}
}
