package file

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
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

var newline = []byte{'\n'}

var errLongLine = sqlerr.New(sqlerr.LimitExceeded, "the record is longer than %d MiB", format.MaxLineBytes>>20)

// reader reads all its files through one buffer, and keeps nothing in it from
// one Read to the next. To read little twice, it asks for only as many bytes
// as it expects a chunk's lines to take.
type reader struct {
	root    Root
	base    string
	options connectors.ReadOptions
	columns []types.Column
	// json decodes every file, and is nil if they are CSV.
	json format.ObjectDecoder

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

	notices []*sqlerr.Error
	told    map[string]bool
}

func (s *source) NewReader(options connectors.ReadOptions) (connectors.Reader, error) {
	r := &reader{root: s.root, base: s.base(), options: options, inputs: map[string]*input{}, told: map[string]bool{}}
	for _, c := range s.relation.Columns {
		r.columns = append(r.columns, c.Column)
	}
	read := make([]types.Column, len(options.Columns))
	for i, at := range options.Columns {
		read[i] = r.columns[at]
	}
	r.rows = batch.New(batch.TypesOf(read))
	if s.relation.Connector.File.Format == plan.JSON {
		r.json = format.NewJSONLinesDecoder(read)
	}
	return r, nil
}

func (r *reader) Assign(partition string, from connectors.Position) error {
	if previous := r.inputs[partition]; previous != nil {
		r.release(previous)
	}
	r.inputs[partition] = &input{
		name: partition, path: filepath.Join(r.base, partition), at: from, whole: from.Offset == 0,
		lineBytes: firstLineBytes, decoder: r.json, dialect: format.CSVDialect{Delimiter: ','},
	}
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
	r.records, r.lines, r.bad, r.notices = r.records[:0], r.lines[:0], r.bad[:0], nil
	if !in.ended {
		err := r.readLines(in)
		if err != nil || in.ended {
			r.release(in)
		}
		if err != nil {
			return connectors.Chunk{}, err
		}
	}
	rows := r.decode(partition, in.decoder)
	if r.json != nil {
		r.checkFields(in, rows != nil)
	}
	return connectors.Chunk{Batch: rows, Bad: r.bad, Next: in.at, End: in.ended, Notices: r.notices}, nil
}

// readLines sets records and lines to the input's next lines, and moves past them.
func (r *reader) readLines(in *input) error {
	if in.file == nil {
		if len(r.opened) == maxOpenFiles {
			r.release(r.opened[0])
		}
		r.opened = append(r.opened, in)
		if err := in.open(r.root, r.json != nil); err != nil {
			return err
		}
	}
	if in.decoder == nil {
		if err := r.readHeader(in); err != nil || in.ended {
			return err
		}
	}
	// Aiming a little short of MaxRows lines seldom leaves whole lines over.
	text, last, err := r.fill(in, in.at.Offset, min(in.lineBytes*(r.options.MaxRows-r.options.MaxRows/32)+1, bufferBytes))
	if err != nil {
		return err
	}
	if len(text) > format.MaxLineBytes && r.recordEnd(in, text[:format.MaxLineBytes+1]) < 0 {
		return r.skipLongLine(in, text)
	}

	rest, line := text, in.at.Line
	for len(rest) > 0 && len(r.records) < r.options.MaxRows {
		record, size := r.cut(in, rest, last)
		if size == 0 {
			break
		}
		rest = rest[size:]
		line++
		switch blank := (len(record) == 0 || record[0] <= ' ') && len(bytes.Trim(record, " \t\r")) == 0; {
		case blank && !in.keepBlank:
		case r.json == nil && !in.keepBlank && in.dialect.IsEmpty(record):
			r.tell("empty", sqlerr.New(sqlerr.Success, "line %d of file %s has only empty cells, and such lines are skipped", line, in.name))
		default:
			r.records, r.lines = append(r.records, record), append(r.lines, line)
		}
		if r.json == nil {
			line += int64(bytes.Count(record, newline))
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

// recordEnd returns the index of the newline that ends the first record, or -1.
func (r *reader) recordEnd(in *input, text []byte) int {
	if r.json == nil {
		return in.dialect.RecordEnd(text)
	}
	return bytes.IndexByte(text, '\n')
}

// cut returns the first record of text, and its size with the end of its line. That is
// 0 if the rest of the record is yet to be read, which is never so at the end of the file.
func (r *reader) cut(in *input, text []byte, last bool) (record []byte, size int) {
	end := r.recordEnd(in, text)
	size = end + 1
	if end < 0 {
		if !last {
			return nil, 0
		}
		// A quote that is never closed spoils only its own line.
		record, _, _ = bytes.Cut(text, newline)
		end, size = len(record), min(len(record)+1, len(text))
	}
	if end > 0 && text[end-1] == '\r' {
		end--
	}
	return text[:end], size
}

// fill reads size bytes from an offset, and more until it has a whole record, the
// file's last byte, or more than a record may hold.
func (r *reader) fill(in *input, offset int64, size int) (text []byte, last bool, err error) {
	for have := 0; ; size = min(have, bufferBytes) {
		r.buffer = batch.Resize(r.buffer, max(have+size, bufferBytes))
		more, err := in.readAt(r.buffer[have:have+size], offset+int64(have))
		if err != nil {
			return nil, false, err
		}
		have += len(more)
		text, last = r.buffer[:have], len(more) < size
		if last || have > format.MaxLineBytes || bytes.Contains(more, newline) && r.recordEnd(in, text) >= 0 {
			return text, last, nil
		}
	}
}

// skipLongLine reports the record that starts with text, and moves past its first line.
func (r *reader) skipLongLine(in *input, text []byte) error {
	kept, _, _ := bytes.Cut(text[:keptBytes], newline)
	r.bad = append(r.bad, connectors.BadRecord{Position: in.at.Line + 1, Record: bytes.Clone(kept), Err: errLongLine})
	for size := int64(0); ; {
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
func (r *reader) decode(partition string, decoder format.Decoder) *batch.Batch {
	b := r.rows
	b.Reset(len(r.records))
	r.failed.Reset()
	for row, record := range r.records {
		if err := decoder.Decode(record, b.Cols, int32(row)); err != nil {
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
