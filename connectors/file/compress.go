package file

import (
	"bufio"
	"bytes"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// maxWindowBytes is the most memory that a zstd frame may ask for, as in the zstd command.
const maxWindowBytes = 128 << 20

// unreadKinds names, by their first bytes, the files that are no text and are not decompressed.
var unreadKinds = map[string]string{
	"PK\x03\x04": "a zip archive, such as an .xlsx workbook", "\xfd7zXZ\x00": "compressed with xz", "BZh91AY": "compressed with bzip2",
	"\x04\x22\x4d\x18": "compressed with LZ4", "PAR1\x15": "a Parquet file", "Obj\x01": "an Avro file", "\xd0\xcf\x11\xe0": "an .xls workbook",
}

func checkKind(path string, head []byte) error {
	for magic, kind := range unreadKinds {
		if bytes.HasPrefix(head, []byte(magic)) {
			return sqlerr.New(sqlerr.FeatureNotSupported, "file %q is %s", path, kind).
				WithHint("Save it as CSV or JSON Lines, which may be compressed with gzip or zstd.")
		}
	}
	return nil
}

// compressionOf goes by a file's first bytes, since names mislead.
func compressionOf(head []byte) plan.Compression {
	skippableFrame := len(head) >= 4 && head[0]&0xf0 == 0x50 && string(head[1:4]) == "\x2a\x4d\x18"
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return plan.Gzip
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")), skippableFrame:
		return plan.Zstd
	}
	return ""
}

// decompress returns the contents of any number of members, one after another.
func decompress(r io.Reader, c plan.Compression) (io.ReadCloser, error) {
	switch c {
	case plan.Gzip:
		return gzip.NewReader(bufio.NewReaderSize(r, 32<<10))
	case plan.Zstd:
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindowBytes))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(r), nil
}

// compressor writes each piece of a file as a member of its own, so that no file holds memory between pieces.
type compressor struct {
	writer interface {
		io.WriteCloser
		Reset(io.Writer)
	}
	member bytes.Buffer
}

// newCompressor returns the extension of its files too.
func newCompressor(c plan.Compression) (_ *compressor, extension string, err error) {
	switch c {
	case plan.Gzip:
		return &compressor{writer: gzip.NewWriter(nil)}, ".gz", nil
	case plan.Zstd:
		writer, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))
		return &compressor{writer: writer}, ".zst", err
	}
	return &compressor{}, "", nil
}

// compress returns bytes that last until the next call.
func (c *compressor) compress(piece []byte) ([]byte, error) {
	if c.writer == nil || len(piece) == 0 {
		return piece, nil
	}
	c.member.Reset()
	c.writer.Reset(&c.member)
	if _, err := c.writer.Write(piece); err != nil {
		return nil, err
	}
	err := c.writer.Close()
	return c.member.Bytes(), err
}
