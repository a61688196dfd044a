package pgwire

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/pgcatalog"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// Binary COPY is a signature, 32 bits of flags and the length of an extension; then
// rows laid out as in a DataRow; and then a row whose count of fields is -1.
const (
	copySignature = "PGCOPY\n\xff\r\n\x00"
	copyHeader    = copySignature + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	copyTrailer   = "\xff\xff"
	// copyBatchBytes ends a batch early, so that long rows take bounded memory.
	copyBatchBytes = 1 << 20
)

type binaryEncoder struct{}

var allBinary = formats{pgtype.BinaryFormatCode}

func (binaryEncoder) Append(dst []byte, from []*batch.Vector, row int32) ([]byte, error) {
	return appendFields(dst, from, row, allBinary), nil
}

// binaryRows reads the input of a binary COPY FROM.
type binaryRows struct {
	conn    *conn
	in      *bufio.Reader
	columns []types.Column
	field   []byte
	// rows counts those begun, and bytes the size of those in the batch being filled.
	rows, bytes int
}

// readBinary returns the rows of a binary COPY FROM, which have no event time. Each batch is borrowed until the next.
func (c *conn) readBinary(data io.Reader, columns []types.Column) iter.Seq2[*batch.Batch, error] {
	return func(yield func(*batch.Batch, error) bool) {
		r := &binaryRows{conn: c, in: bufio.NewReaderSize(data, 64<<10), columns: columns}
		b, values := batch.New(batch.TypesOf(columns)), make([]types.Value, len(columns))
		err := r.readHeader()
		for more := true; more && err == nil; {
			b.Reset(0)
			for r.bytes = 0; more && err == nil && b.Len < batch.DefaultRows && r.bytes < copyBatchBytes; {
				if more, err = r.readRow(values); more && err == nil {
					b.AppendValues(values...)
				}
			}
			if err == nil && b.Len > 0 && !yield(b, nil) {
				return
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

func (r *binaryRows) readHeader() error {
	header, err := r.take(len(copyHeader))
	if err != nil {
		return err
	}
	// A reader must know the upper half of the flags, and may skip the rest.
	if known := len(copySignature) + 2; string(header[:known]) != copyHeader[:known] {
		return sqlerr.New(sqlerr.BadCopyFormat, "COPY file signature or flags not recognized")
	}
	_, err = r.in.Discard(int(binary.BigEndian.Uint32(header[len(header)-4:])))
	return cutShort(err)
}

func (r *binaryRows) readRow(values []types.Value) (more bool, err error) {
	// As in PostgreSQL, the trailer may be left out.
	if _, err := r.in.Peek(1); errors.Is(err, io.EOF) {
		return false, nil
	}
	r.rows++
	r.field = r.field[:0]
	count, err := r.take(len(copyTrailer))
	switch {
	case err != nil:
		return false, err
	case string(count) == copyTrailer:
		return false, r.expectEnd()
	case int(binary.BigEndian.Uint16(count)) != len(values):
		return false, sqlerr.New(sqlerr.BadCopyFormat, "row %d has %d fields, not %d", r.rows, binary.BigEndian.Uint16(count), len(values))
	}
	for i, column := range r.columns {
		if values[i], err = r.readField(column.Type); err != nil {
			return false, fmt.Errorf("row %d, column %q: %w", r.rows, column.Name, err)
		}
	}
	r.bytes += len(r.field)
	return true, nil
}

func (r *binaryRows) expectEnd() error {
	_, err := r.in.Peek(1)
	if errors.Is(err, io.EOF) {
		return nil
	}
	if err == nil {
		return sqlerr.New(sqlerr.BadCopyFormat, "received COPY data after its end marker")
	}
	return err
}

func (r *binaryRows) readField(t types.Type) (types.Value, error) {
	length, err := r.take(4)
	if err != nil {
		return types.Value{}, err
	}
	size := binary.BigEndian.Uint32(length)
	if size == nullLength {
		return types.NullOf(t), nil
	}
	if int64(size)+int64(len(r.field)) > format.MaxLineBytes {
		return types.Value{}, sqlerr.New(sqlerr.LimitExceeded, "the row is longer than %d MiB", format.MaxLineBytes>>20)
	}
	data, err := r.take(int(size))
	if err != nil {
		return types.Value{}, err
	}
	return r.conn.decodeBinary(pgcatalog.TypeOf(t).OID, t, data)
}

// take returns the next bytes, which last until the next row.
func (r *binaryRows) take(n int) ([]byte, error) {
	start := len(r.field)
	// Memory is taken as the bytes come, whatever length was stated.
	for end := start + n; len(r.field) < end; {
		had := len(r.field)
		more := min(end-had, max(had, bufferSize))
		r.field = slices.Grow(r.field, more)[:had+more]
		if _, err := io.ReadFull(r.in, r.field[had:]); err != nil {
			return nil, cutShort(err)
		}
	}
	return r.field[start:], nil
}

func cutShort(err error) error {
	if err != nil && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)) {
		return sqlerr.New(sqlerr.BadCopyFormat, "unexpected EOF in COPY data")
	}
	return err
}
