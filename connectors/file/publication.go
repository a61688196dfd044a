package file

import (
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

const (
	// flushBytes bounds the lines that wait in memory, over all subfolders.
	flushBytes = 4 << 20
	// nullSegment is the name that Hive, Spark and DuckDB read as NULL.
	nullSegment = "__HIVE_DEFAULT_PARTITION__"
	// maxEscapedBytes lets a column's name and value share a segment of 255 bytes.
	maxEscapedBytes = 120
)

// publication stages the files of one Publish. Lines wait in memory and a file is
// open only while they are written, so it holds one descriptor for any number of subfolders.
type publication struct {
	*sink
	files []move
	// growing holds the file that takes each subfolder's rows, by key.
	growing map[string]*stagedFile
	// key is empty for NULL, and otherwise "=" and the text of the partition column.
	key     []byte
	waiting int
}

type stagedFile struct {
	name string
	// written counts bytes before any compression.
	written int64
	pending []byte
}

func (p *publication) add(b *batch.Batch) error {
	columns := p.lines.columnsOf(b)
	for _, row := range b.Sel {
		f, err := p.fileFor(b, row)
		if err != nil {
			return err
		}
		before := len(f.pending)
		if f.pending, err = p.lines.Append(f.pending, columns, row); err != nil {
			return err
		}
		f.pending = append(f.pending, '\n')
		p.waiting += len(f.pending) - before

		if f.written+int64(len(f.pending)) >= p.rollBytes {
			delete(p.growing, string(p.key))
			err = p.write(f, true)
		} else if p.waiting >= flushBytes {
			err = p.flush(false)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fileFor sets key, and returns the file that a row belongs in.
func (p *publication) fileFor(b *batch.Batch, row int32) (*stagedFile, error) {
	p.key = p.key[:0]
	if p.partitionBy >= 0 && !b.Cols[p.partitionBy].Nulls.Has(row) {
		p.key = types.AppendText(append(p.key, '='), b.Cols[p.partitionBy].Get(row))
	}
	if f := p.growing[string(p.key)]; f != nil {
		return f, nil
	}
	position := b.Origin.Positions[row]
	file := move{
		Staged: fmt.Sprintf(".%d.tmp", position),
		Final:  path.Join(p.subfolder(), fmt.Sprintf("%s-%019d%s", p.writer, position, p.lines.extension)),
	}
	if _, err := p.root.admit(filepath.Join(p.path, file.Final)); err != nil {
		return nil, err
	}
	f := &stagedFile{name: path.Join(p.ledger.staging, file.Staged), pending: slices.Clone(p.lines.header)}
	p.files, p.growing[string(p.key)] = append(p.files, file), f
	p.waiting += len(f.pending)
	return f, nil
}

func (p *publication) subfolder() string {
	switch {
	case p.partitionBy < 0:
		return "."
	case len(p.key) == 0:
		return p.partitionName + "=" + nullSegment
	}
	return p.partitionName + "=" + escape(string(p.key[1:]))
}

func (p *publication) flush(sync bool) error {
	for _, f := range p.growing {
		if sync || len(f.pending) > 0 {
			if err := p.write(f, sync); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *publication) write(f *stagedFile, sync bool) error {
	data, err := p.lines.compress(f.pending)
	if err == nil {
		err = p.ledger.Append(f.name, data, sync)
	}
	f.written += int64(len(f.pending))
	p.waiting -= len(f.pending)
	if f.pending = f.pending[:0]; len(p.growing) > 1 {
		f.pending = nil // Or every subfolder could come to hold flushBytes.
	}
	return err
}

// escape makes any text part of one path segment that is not hidden, and keeps different texts apart.
// It percent-encodes, and ends a result that would be too long with a hash.
func escape(text string) string {
	escaped := strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
	if strings.HasPrefix(text, ".") || text == nullSegment {
		escaped = fmt.Sprintf("%%%02X%s", text[0], escaped[1:])
	}
	if len(escaped) > maxEscapedBytes {
		hash := fmt.Sprintf("+%x", xxh3.HashString128(text).Bytes())
		escaped = escaped[:maxEscapedBytes-len(hash)] + hash
	}
	return escaped
}
