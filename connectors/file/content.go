package file

import (
	"errors"
	"io"
	"os"
	"slices"

	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/connectors/format/textform"
	"github.com/chronos-sql/chronos/planner/plan"
)

// headBytes is how much of its start identifies a file.
const headBytes = format.SampleBytes

// errShrunk says that a file has fewer bytes than it had.
var errShrunk = errors.New("the file has shrunk")

// content is the text in the first size bytes of an open file. Where the two differ, by
// compression or encoding, the text is a stream, and offsets in it must not go back.
type content struct {
	file        *os.File
	size        int64
	compression plan.Compression

	// stream is nil if the bytes are the text.
	stream       io.Reader
	raw          *io.SectionReader
	decompressor io.Closer
	// window is the text from offset base that the stream has given, and err is why it gave no more.
	window []byte
	base   int64
	err    error
}

// readStart returns up to headBytes from the start of a file.
func readStart(f *os.File, size int64) ([]byte, error) {
	head := make([]byte, min(size, headBytes))
	n, err := f.ReadAt(head, 0)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return head[:n], err
}

func newContent(f *os.File, size int64, o *textform.Options) (*content, error) {
	head, err := readStart(f, size)
	c := &content{file: f, size: size, compression: compressionOf(head)}
	if err != nil || c.compression == "" && format.IsPlain(head, o) {
		return c, err
	}
	c.raw = io.NewSectionReader(f, 0, size)
	decompressed, err := decompress(c.raw, c.compression)
	if err != nil {
		c.stream, c.err = c.raw, err
	} else {
		c.stream, c.decompressor = format.Plain(decompressed, o), decompressed
	}
	return c, nil
}

func (c *content) close() {
	if c.decompressor != nil {
		c.decompressor.Close()
	}
	c.file.Close()
}

// read fills a buffer from an offset. With the last of the text it returns io.EOF, or whatever else ended it.
func (c *content) read(buffer []byte, offset int64) ([]byte, error) {
	if c.stream != nil {
		return c.readStream(buffer, offset)
	}
	if offset > c.size {
		return nil, errShrunk
	}
	n, err := c.file.ReadAt(buffer[:min(int64(len(buffer)), c.size-offset)], offset)
	switch {
	case errors.Is(err, io.EOF):
		return nil, errShrunk
	case err == nil && offset+int64(n) == c.size:
		err = io.EOF
	}
	return buffer[:n], err
}

func (c *content) readStream(buffer []byte, offset int64) ([]byte, error) {
	if gap := offset - c.base - int64(len(c.window)); gap > 0 {
		if c.err == nil {
			var skipped int64
			skipped, c.err = io.CopyN(io.Discard, c.stream, gap)
			gap -= skipped
		}
		if gap > 0 && errors.Is(c.err, io.EOF) {
			return nil, errShrunk
		} else if gap > 0 {
			return nil, c.err
		}
		c.window = c.window[:0]
	} else {
		c.window = c.window[:copy(c.window, c.window[offset-c.base:])]
	}
	c.base = offset
	for have := len(c.window); have < len(buffer) && c.err == nil; have = len(c.window) {
		// Growing in steps keeps small files small.
		size := min(len(buffer), max(2*have, headBytes, cap(c.window)))
		c.window, c.err = format.Fill(c.stream, slices.Grow(c.window, size-have)[:size], have)
	}
	if n := copy(buffer, c.window); n == len(c.window) {
		return buffer[:n], c.err
	}
	return buffer, nil
}

// consumed returns about how many of the file's bytes give the text before an offset that has been read.
func (c *content) consumed(offset int64) int64 {
	if c.stream == nil {
		return offset
	}
	at, _ := c.raw.Seek(0, io.SeekCurrent) // It stays where it is, which cannot fail.
	return at
}
