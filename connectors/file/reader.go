package file

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

const (
	// bufferBytes keeps a chunk's text in a core's cache. Only a longer line makes the buffer grow.
	bufferBytes  = 256 << 10
	maxOpenFiles = 16
	// firstLineBytes is the guess at a file's lines before any is read.
	firstLineBytes = 128
	// keptBytes is how much of an overlong line is reported.
	keptBytes = 4096
)

var errLongLine = sqlerr.New(sqlerr.LimitExceeded, "the line is longer than %d MiB", format.MaxLineBytes>>20)

// reader reads all its files through one buffer, and keeps nothing in it from
// one Read to the next. To read little twice, it asks for only as many bytes
// as it expects a chunk's lines to take.
type reader struct {
	root    Root
	base    string
	options connectors.ReadOptions
	decoder format.Decoder

	inputs map[string]*input
	// opened lists the inputs that hold a descriptor, oldest first.
	opened []*input

	buffer  []byte
	records [][]byte
	lines   []int64
	rows    *batch.Batch
	failed  batch.Bitmap
	good    []int32
	bad     []connectors.BadRecord
}

func (s *source) NewReader(options connectors.ReadOptions) (connectors.Reader, error) {
	columns := make([]types.Column, len(options.Columns))
	for i, at := range options.Columns {
		columns[i] = s.relation.Columns[at].Column
	}
	decoder, err := format.NewValueDecoder(s.relation.Connector.File.Format, columns)
	if err != nil {
		return nil, err
	}
	return &reader{
		root: s.root, base: s.base(), options: options, decoder: decoder,
		inputs: map[string]*input{}, rows: batch.New(batch.TypesOf(columns)),
	}, nil
}

func (r *reader) Assign(partition string, from connectors.Position) error {
	if previous := r.inputs[partition]; previous != nil {
		r.release(previous)
	}
	r.inputs[partition] = &input{path: filepath.Join(r.base, partition), at: from, lineBytes: firstLineBytes}
	return nil
}

func (r *reader) Close() {
	for _, in := range r.opened {
		in.close()
	}
	r.opened = nil
}

func (r *reader) release(in *input) {
	in.close()
	r.opened = slices.DeleteFunc(r.opened, func(other *input) bool { return other == in })
}

func (r *reader) Read(partition string) (connectors.Chunk, error) {
	in := r.inputs[partition]
	if in == nil {
		return connectors.Chunk{}, fmt.Errorf("file %q is not assigned to this reader", partition)
	}
	r.records, r.lines, r.bad = r.records[:0], r.lines[:0], r.bad[:0]
	if !in.ended {
		err := r.readLines(in)
		if err != nil || in.ended {
			r.release(in)
		}
		if err != nil {
			return connectors.Chunk{}, err
		}
	}
	rows := r.decode(partition)
	return connectors.Chunk{Batch: rows, Bad: r.bad, Next: in.at, End: in.ended}, nil
}

// readLines sets records and lines to the input's next lines, and moves past them.
func (r *reader) readLines(in *input) error {
	if in.file == nil {
		if len(r.opened) == maxOpenFiles {
			r.release(r.opened[0])
		}
		r.opened = append(r.opened, in)
		if err := in.open(r.root); err != nil {
			return err
		}
	}
	text, last, err := r.fill(in)
	if err != nil {
		return err
	}
	if len(text) > format.MaxLineBytes && bytes.IndexByte(text[:format.MaxLineBytes+1], '\n') < 0 {
		return r.skipLongLine(in, text)
	}

	rest, line := text, in.at.Line
	if in.at.Offset == 0 {
		rest = bytes.TrimPrefix(rest, byteOrderMark)
	}
	for len(rest) > 0 && len(r.records) < r.options.MaxRows {
		record := rest
		if end := bytes.IndexByte(rest, '\n'); end >= 0 {
			record, rest = rest[:end], rest[end+1:]
		} else if last {
			rest = nil
		} else {
			break
		}
		line++
		if n := len(record); n > 0 && record[n-1] == '\r' {
			record = record[:n-1]
		}
		if len(record) > 0 && (record[0] > ' ' || len(bytes.Trim(record, " \t\r")) > 0) {
			r.records, r.lines = append(r.records, record), append(r.lines, line)
		}
	}
	used := len(text) - len(rest)
	in.lineBytes = used / max(1, len(r.records))
	if in.ended = last && len(rest) == 0; in.ended {
		if _, err := in.size(); err != nil {
			return err
		}
	}
	return in.advance(int64(used), line-in.at.Line)
}

// fill reads from the input's position until it has a whole line, the file's
// last byte, or more than a line may hold.
func (r *reader) fill(in *input) (text []byte, last bool, err error) {
	// Aiming a little short of MaxRows lines seldom leaves whole lines over.
	size := min(in.lineBytes*(r.options.MaxRows-r.options.MaxRows/32)+1, bufferBytes)
	for have := 0; ; size = min(have, bufferBytes) {
		r.buffer = batch.Resize(r.buffer, max(have+size, bufferBytes))
		more, err := in.readAt(r.buffer[have:have+size], in.at.Offset+int64(have))
		if err != nil {
			return nil, false, err
		}
		have += len(more)
		if last = len(more) < size; last || have > format.MaxLineBytes || bytes.IndexByte(more, '\n') >= 0 {
			return r.buffer[:have], last, nil
		}
	}
}

// skipLongLine reports the line that starts with text, and moves past it.
func (r *reader) skipLongLine(in *input, text []byte) error {
	r.bad = append(r.bad, connectors.BadRecord{Position: in.at.Line + 1, Record: bytes.Clone(text[:keptBytes]), Err: errLongLine})
	for size := int64(format.MaxLineBytes); ; {
		more, err := in.readAt(r.buffer[:bufferBytes], in.at.Offset+size)
		if err != nil {
			return err
		}
		if end := bytes.IndexByte(more, '\n'); end >= 0 || len(more) == 0 {
			return in.advance(size+int64(end)+1, 1)
		}
		size += int64(len(more))
	}
}

// decode returns the rows of records, or nil if there are none, and adds to bad.
func (r *reader) decode(partition string) *batch.Batch {
	b := r.rows
	b.Reset(len(r.records))
	r.failed.Reset()
	for row, record := range r.records {
		if err := r.decoder.Decode(record, b.Cols, int32(row)); err != nil {
			r.failed.Add(int32(row))
			r.bad = append(r.bad, connectors.BadRecord{Position: r.lines[row], Record: record, Err: err})
		}
	}
	if b.Sel = r.failed.Without(b.Sel, &r.good); len(b.Sel) == 0 {
		return nil
	}
	now := r.options.Now().UnixMicro()
	for row := range b.Time {
		b.Time[row] = now
	}
	b.Origin = batch.Origin{Partition: partition, Positions: r.lines, Records: r.records}
	return b
}
