package native

import (
	"encoding/binary"
	"slices"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/storage"
)

// What is stored. Numbers are 64 bits and big-endian, and the first letters are package storage's.
//
//	n id e end     an entry, named by the offset after its last row: entryHeader, block
//	n id h         the log's head: end, bytes, stamp, then a writer and its watermark for each
//	n id o         the note of the log's owner
//	n id r key     a table's row (see rowCodec)
//	n id s         the log's tail: start, bytes
//	n id w writer  a registered writer; no value
//	d id …         a table's changes, laid out as a log
//	p spool n      a staged block: rows, latest time, block
//	q n            an intent: a JSON list of routes
const (
	entryTag  = 'e'
	headTag   = 'h'
	noteTag   = 'o'
	rowTag    = 'r'
	tailTag   = 's'
	writerTag = 'w'
)

// keyspace is a key, or the prefix of many. Its methods return new ones.
type keyspace []byte

func numbered(prefix byte, n uint64) keyspace { return keyspace{prefix}.at(int64(n)) }

func (k keyspace) tag(tag byte) keyspace { return append(slices.Clip(k), tag) }

func (k keyspace) at(n int64) keyspace { return appendNumbers(slices.Clip(k), n) }

func (k keyspace) end() []byte { return storage.PrefixEnd(k) }

// lastNumber returns the number that a key made by at ends with.
func lastNumber(key []byte) int64 { return int64(binary.BigEndian.Uint64(key[len(key)-8:])) }

func appendNumbers(dst []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		dst = binary.BigEndian.AppendUint64(dst, uint64(n))
	}
	return dst
}

// readNumbers fills numbers from the front of value and returns the rest.
func readNumbers(value []byte, numbers ...*int64) ([]byte, error) {
	if len(value) < 8*len(numbers) {
		return nil, errMalformed
	}
	for _, n := range numbers {
		*n, value = int64(binary.BigEndian.Uint64(value)), value[8:]
	}
	return value, nil
}

var errMalformed = sqlerr.New(sqlerr.DataCorrupted, "a stored record of a native stream or table is malformed")

// block is encoded rows.
type block struct {
	rows int64
	// latest is the highest of the rows' times.
	latest int64
	data   []byte
}

// decodeStaged returns a block that points into value.
func decodeStaged(value []byte) (b block, err error) {
	b.data, err = readNumbers(value, &b.rows, &b.latest)
	return b, err
}

// entry is a block in a log.
type entry struct {
	block
	// end is the offset after its last row, and bytesBefore the size of all blocks ever before it.
	end, bytesBefore int64
	// carried says that the log had writers, whose watermark held before these rows.
	carried   bool
	watermark int64
}

func (e *entry) start() int64 { return e.end - e.rows }

// entryHeader is the size of: rows, latest, bytesBefore, carried (0 or 1), watermark.
const entryHeader = 5 * 8

// encode fills value, which has room for exactly the header and the block.
func (e *entry) encode(value []byte) {
	var carried int64
	if e.carried {
		carried = 1
	}
	appendNumbers(value[:0], e.rows, e.latest, e.bytesBefore, carried, e.watermark)
	copy(value[entryHeader:], e.data)
}

// decodeEntry returns an entry whose block points into value.
func decodeEntry(key, value []byte) (e entry, err error) {
	var carried int64
	e.data, err = readNumbers(value, &e.rows, &e.latest, &e.bytesBefore, &carried, &e.watermark)
	e.end, e.carried = lastNumber(key), carried != 0
	return e, err
}

// wholeDecoder returns a decoder of every column.
func wholeDecoder(columns []types.Type) *batch.BlockDecoder {
	all := make([]int, len(columns))
	for i := range all {
		all[i] = i
	}
	return batch.NewBlockDecoder(columns, all)
}
