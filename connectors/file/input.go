package file

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/zeebo/xxh3"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const (
	// bufferBytes keeps a chunk's text in a core's cache. Only a longer record makes a buffer grow.
	bufferBytes = 256 << 10
	// firstLineBytes is the guess at a file's lines before any is read.
	firstLineBytes = 128
	// keptBytes is how much of an overlong record is reported.
	keptBytes = 4096
	// reopenBytes is how much text is worth opening a file again for.
	reopenBytes = 512 << 10
)

// input is one file, and how far it has been read.
//
// Unless the file is followed, its position's Identity is the XXH3-64 of
// the first headBytes of the text that has been read, in 16 hexadecimal digits.
type input struct {
	reader *reader
	// name is the partition's.
	name, path string
	at         connectors.Position
	// offset is where in the text the next record starts.
	offset int64
	// followed is nil unless the file is, and is then as the latest listing saw it.
	followed *followed

	// content is nil while other files have the reader's descriptors, and head is then nil too.
	content *content
	head    []byte
	// repaid is the offset by which opening the file has been worth its cost.
	repaid int64
	// shape is nil until the start of the text has been examined.
	shape *format.Shape
	// lineBytes is the average length of the latest records.
	lineBytes int
	ended     bool

	// whole is true if the file is read from its start. Seen then holds, from its first row, the fields that JSON records have had.
	whole bool
	seen  []bool
}

// cut makes p the next records, and moves past them.
func (in *input) cut(p *piece) {
	p.reset(in.at.Line)
	if in.followed != nil {
		p.err = in.cutFollowed(p)
	} else {
		p.err = in.cutBounded(p)
	}
	p.err, p.shape = in.word(p.err), in.shape
	p.Next, p.End, p.Stay = in.at, in.ended, p.Stay || in.offset < in.repaid
}

func (in *input) cutBounded(p *piece) error {
	growing := in.reader.source.options.Follow
	if in.content == nil {
		if err := in.openBounded(); growing && in.offset == 0 && errors.Is(err, fs.ErrNotExist) {
			p.dry, in.ended = true, true
			return nil
		} else if err != nil {
			return err
		}
	}
	before := in.offset
	if err := in.cutText(p, !growing); err != nil {
		return err
	}
	if in.offset > 0 && (before < headBytes || in.at.Identity == "") {
		in.at.Identity = in.identity()
	}
	if in.ended = p.dry; in.content.stream == nil {
		in.at.Offset = in.offset
	} else {
		in.noteProgress(p, in.content.size)
	}
	return nil
}

// noteProgress sets the position where its offset is only a measure, which reaches end when no whole record is left.
func (in *input) noteProgress(p *piece, end int64) {
	if in.at.File.Text = in.offset; p.dry {
		in.at.Offset = end
	} else if in.offset > 0 {
		in.at.Offset = max(in.at.Offset, min(in.content.consumed(in.offset), end-1))
	}
}

func (in *input) identity() string {
	return fmt.Sprintf("%016x", xxh3.Hash(in.head[:min(in.offset, int64(len(in.head)))]))
}

// openBounded opens the file, and checks that it is still the one that was read.
func (in *input) openBounded() error {
	if err := in.open(-1); err != nil {
		return err
	}
	head, err := in.content.read(make([]byte, headBytes), 0)
	switch in.head = head; {
	case int64(len(head)) < min(in.offset, headBytes):
		if errors.Is(err, io.EOF) {
			return errShrunk
		}
		return err
	case in.at.Identity != "" && in.identity() != in.at.Identity:
		return in.changed("replaced")
	}
	return nil
}

// open opens the file's first size bytes or, if that is negative, all that it has.
func (in *input) open(size int64) error {
	f, err := in.reader.source.root.openFile(in.path)
	if err != nil {
		return err
	}
	if size < 0 {
		info, err := f.Stat()
		if err != nil {
			return errors.Join(err, f.Close())
		}
		size = info.Size()
	}
	if in.content, err = newContent(f, size, &in.reader.source.options.Layout); in.offset > 0 {
		// A stream must be read again from its start, so reading as much more keeps the total linear.
		if in.repaid = in.offset + reopenBytes; in.content.stream != nil {
			in.repaid += in.offset
		}
	}
	return err
}

func (in *input) close() {
	if in.content != nil {
		in.content.close()
	}
	in.content, in.head = nil, nil
}

func (in *input) changed(how string) error {
	return sqlerr.New(sqlerr.ObjectNotInRequiredState, "file %q was %s after %d of its lines were read", in.path, how, in.at.Line).
		WithHint("Put the file back, or reset the query to the earliest record.")
}

// word turns any failure to read into an error for the user.
func (in *input) word(err error) error {
	_, worded := errors.AsType[*sqlerr.Error](err)
	_, ofFileSystem := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil || worded:
		return err
	case errors.Is(err, errShrunk):
		return in.changed("truncated")
	case ofFileSystem || in.content == nil || in.content.compression == "":
		return ioError("read", in.path, err)
	}
	problem := "is corrupt"
	if errors.Is(err, io.ErrUnexpectedEOF) {
		problem = "is truncated"
	}
	return sqlerr.New(sqlerr.DataCorrupted, "%s file %q %s after line %d: %v", in.content.compression, in.path, problem, in.at.Line, err).
		WithHint("Put a whole copy in its place. A persistent query then resumes where it stopped.")
}

// grow returns the next size of buffer to try.
func grow(size int) int { return min(2*size, format.MaxLineBytes+1) }

// examine finds the shape of the text, unless too little of it has been written.
func (in *input) examine(p *piece, final bool) error {
	s := in.reader.source
	reading := format.Reading{Name: "file " + in.name, Read: in.reader.options.Columns}
	for size := format.HeadBytes; in.shape == nil; size = grow(size) {
		p.buffer = batch.Resize(p.buffer, max(size, bufferBytes))
		head, stop := in.content.read(p.buffer[:size], 0)
		if err := checkKind(in.path, head); err != nil {
			return err
		}
		last := errors.Is(stop, io.EOF)
		shape, err := format.Examine(head, last && final || size > format.MaxLineBytes, s.columns, s.layoutOf(in.path), reading)
		switch {
		case stop != nil && !last && (err != nil || shape == nil):
			return stop
		case err != nil && (final || !last || in.followed == nil || in.followed.settled):
			return fmt.Errorf("file %q: %w", in.path, err)
		case err != nil || shape == nil && last:
			p.dry, p.unfinished = true, len(head) > 0
			return nil //nolint:nilerr // A file that is still being written may yet make sense.
		}
		in.shape = shape
	}
	if in.offset <= int64(in.shape.Start) && in.at.Line <= in.shape.Lines {
		in.offset, in.at.Line, p.records.Line = int64(in.shape.Start), in.shape.Lines, in.shape.Lines
		p.notices = append(p.notices, in.shape.Notices...)
	}
	return nil
}

// cutText cuts records from the content. Final says that the text ends where that does.
// To read little twice, it asks for only as many bytes as it expects the records to take.
func (in *input) cutText(p *piece, final bool) error {
	if in.shape == nil {
		if err := in.examine(p, final); err != nil || p.dry {
			return err
		}
	}
	// Aiming a little short of the most rows seldom leaves whole records over.
	most := in.reader.options.MaxRows
	for size := min(in.lineBytes*(most-most/32)+1, bufferBytes); ; size = grow(size) {
		p.buffer = batch.Resize(p.buffer, max(size, bufferBytes))
		text, err := in.content.read(p.buffer[:size], in.offset)
		last := errors.Is(err, io.EOF)
		used := in.shape.Cut(&p.records, text, last && final, most)
		switch {
		case used > 0 || last:
			in.offset, in.at.Line = in.offset+int64(used), p.records.Line
			in.lineBytes = max(used/max(1, len(p.records.Text)), 1)
			p.dry = last && (used == 0 || used == len(text))
			p.unfinished = p.dry && used < len(text)
			return nil
		case err != nil:
			return err
		case size > format.MaxLineBytes:
			return in.skipLongRecord(p, text, final)
		}
	}
}

// skipLongRecord reports the record that starts with text, and moves past its first line.
func (in *input) skipLongRecord(p *piece, text []byte, final bool) error {
	if !in.shape.ByLine() {
		return fmt.Errorf("line %d of file %q: %w", in.at.Line+1, in.path, format.ErrLongRecord)
	}
	kept, _, _ := bytes.Cut(text[:keptBytes], []byte{'\n'})
	bad := connectors.BadRecord{Position: in.at.Line + 1, Record: bytes.Clone(kept), Err: format.ErrLongRecord}
	for offset := in.offset; ; {
		more, err := in.content.read(p.buffer, offset)
		size, last := bytes.IndexByte(more, '\n')+1, errors.Is(err, io.EOF)
		offset += int64(cmp.Or(size, len(more)))
		switch {
		case size > 0 || last && final:
			in.offset, in.at.Line, p.Bad = offset, in.at.Line+1, append(p.Bad, bad)
			return nil
		case last:
			p.dry, p.unfinished = true, true
			return nil
		case err != nil:
			return err
		}
	}
}
