package file

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/zeebo/xxh3"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// headBytes is how much of a file identifies it. A position's Identity is the
// XXH3-64 of the file's first min(Offset, headBytes) bytes, in 16 hexadecimal digits.
const headBytes = 4096

// sampleBytes is how much of each end of a file shows what kind it is.
const sampleBytes = 256

var byteOrderMark = []byte("\xef\xbb\xbf")

// input is one file, and how far it has been read.
type input struct {
	// name is the partition's.
	name, path string
	at         connectors.Position
	// start is the offset after any byte order mark.
	start int64
	// file is nil while other files have the reader's descriptors.
	file  *os.File
	ended bool
	// lineBytes is the average length of the latest lines.
	lineBytes int

	// decoder is nil until a CSV file's header has been read.
	decoder format.Decoder
	// keepBlank is set where a blank line is a row: in a CSV file of one column.
	keepBlank bool
	dialect   format.CSVDialect
	// whole is true if the file is read from its start. Seen then holds, from its first row, the fields that JSON records have had.
	whole bool
	seen  []bool
}

// open opens the file, and checks that it is still the one that was read.
func (in *input) open(root Root, isJSON bool) (err error) {
	if in.file, err = root.openFile(in.path); err != nil {
		return ioError("open", in.path, err)
	}
	size, err := in.size()
	if err != nil {
		return err
	}
	head, err := in.readAt(make([]byte, sampleBytes), 0)
	if err != nil {
		return err
	}
	if bytes.HasPrefix(head, byteOrderMark) {
		in.start = int64(len(byteOrderMark))
	}
	if in.at.Offset == 0 {
		return cmp.Or(in.checkKind(head[in.start:], size, isJSON), in.advance(in.start, 0))
	}
	identity, err := in.identity(in.at.Offset)
	if err == nil && in.at.Identity != "" && identity != in.at.Identity {
		return in.changed("replaced")
	}
	return err
}

func (in *input) close() {
	if in.file != nil {
		in.file.Close()
		in.file = nil
	}
}

// size returns the file's length, which must cover what has been read.
func (in *input) size() (int64, error) {
	info, err := in.file.Stat()
	if err != nil {
		return 0, ioError("read", in.path, err)
	}
	if info.Size() < in.at.Offset {
		return 0, in.changed("truncated")
	}
	return info.Size(), nil
}

func (in *input) changed(how string) error {
	return sqlerr.New(sqlerr.ObjectNotInRequiredState, "file %q was %s after %d of its lines were read", in.path, how, in.at.Line).
		WithHint("Put the file back, or reset the query to the earliest record.")
}

// readAt returns the part of buffer that it filled, which is all of it unless the file ends.
func (in *input) readAt(buffer []byte, offset int64) ([]byte, error) {
	n, err := in.file.ReadAt(buffer, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, ioError("read", in.path, err)
	}
	return buffer[:n], nil
}

func (in *input) identity(offset int64) (string, error) {
	head, err := in.readAt(make([]byte, min(offset, headBytes)), 0)
	return fmt.Sprintf("%016x", xxh3.Hash(head)), err
}

// advance moves the position past some bytes and lines.
func (in *input) advance(size, lines int64) (err error) {
	if size > 0 && (in.at.Offset < headBytes || in.at.Identity == "") {
		in.at.Identity, err = in.identity(in.at.Offset + size)
	}
	in.at.Offset += size
	in.at.Line += lines
	return err
}

// checkKind refuses a file in which every line would be a bad record.
func (in *input) checkKind(head []byte, size int64, isJSON bool) error {
	if bytes.HasPrefix(head, []byte{0x1f, 0x8b}) {
		return sqlerr.New(sqlerr.FeatureNotSupported, "file %q is compressed with gzip", in.path).
			WithHint("Decompress it first, with gunzip.")
	}
	if bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(bytes.TrimRight(head, "\r"), '\r') >= 0 {
		return sqlerr.New(sqlerr.FeatureNotSupported, "the lines of file %q end in a carriage return alone", in.path).
			WithHint(`Convert it first, with tr '\r' '\n'.`)
	}
	if !isJSON || !bytes.HasPrefix(bytes.TrimSpace(head), []byte("[")) {
		return nil
	}
	tail, err := in.readAt(make([]byte, sampleBytes), max(0, size-sampleBytes))
	if err == nil && bytes.HasSuffix(bytes.TrimSpace(tail), []byte("]")) {
		return sqlerr.New(sqlerr.FeatureNotSupported, "file %q is a JSON array, not one JSON object a line", in.path).
			WithHint("Convert it first, with jq -c '.[]'.")
	}
	return err
}
