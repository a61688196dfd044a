package format

import (
	"bufio"
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/chronos-sql/chronos/connectors/format/textform"
)

// SampleBytes is how much of a text IsPlain looks at.
const SampleBytes = 4096

const encodingHint = "For a file or COPY that is not UTF-8, set ENCODING, for example to 'WIN1252'."

// IsPlain reports whether the bytes that start with a sample can be read without Plain.
func IsPlain(sample []byte, o *textform.Options) bool {
	return o.Encoding == "" && (len(sample) == 0 || sample[0] < 0xfe) && !endsLinesInReturns(sample)
}

// endsLinesInReturns reports whether a carriage return alone ends the lines, as on old Macs.
func endsLinesInReturns(sample []byte) bool {
	line, rest, _ := bytes.Cut(sample, []byte{'\r'})
	return len(rest) > 1 && bytes.IndexByte(sample, '\n') < 0 && bytes.Count(line, []byte{'"'})%2 == 0 && !bytes.HasSuffix(line, []byte{'\\'})
}

// Plain returns a text in UTF-8 with newlines. A byte order mark overrules the options' encoding.
func Plain(r io.Reader, o *textform.Options) io.Reader {
	sampled := bufio.NewReaderSize(&stickyReader{Reader: r}, SampleBytes)
	sample, _ := sampled.Peek(SampleBytes) // The next read has the error again.
	if r = sampled; IsPlain(sample, o) {
		return r
	}
	var decoder transform.Transformer = transform.Nop
	if charset := o.Charset(); charset != nil {
		decoder = charset.NewDecoder()
	}
	if r = transform.NewReader(r, unicode.BOMOverride(decoder)); endsLinesInReturns(sample) {
		return returnsToNewlines{r}
	}
	return r
}

// stickyReader repeats its first error, which not every reader does.
type stickyReader struct {
	io.Reader
	err error
}

func (r *stickyReader) Read(p []byte) (n int, err error) {
	if r.err == nil {
		n, r.err = r.Reader.Read(p)
	}
	return n, r.err
}

type returnsToNewlines struct{ io.Reader }

func (r returnsToNewlines) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	for i, c := range p[:n] {
		if c == '\r' {
			p[i] = '\n'
		}
	}
	return n, err
}

// Fill reads until the buffer is full, and returns the part that it filled and any error that stopped it.
// Unlike io.ReadFull, it keeps the text's end apart from a decompressor's unexpected one.
func Fill(r io.Reader, buffer []byte, have int) (_ []byte, err error) {
	for have < len(buffer) && err == nil {
		var n int
		n, err = r.Read(buffer[have:])
		have += n
	}
	return buffer[:have], err
}
