package exec

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"slices"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/keyindex"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// A message between shards is stored, so its encoding never changes:
//
//	sender:u16 watermark:i64, and if it has rows: flags:u8 size:u32 types block
//
// Numbers are big-endian, and types is a JSON list, of that size, of the types of the block's columns.
const (
	messageHeader = 2 + 8
	rowsHeader    = 1 + 4

	partialFlag = 1 << 0
	// stampedFlag says that the block's last column is the rows' watermarks.
	stampedFlag = 1 << 1
	// unhashedFlag says that the hash column was left out, since it would not compress.
	unhashedFlag = 1 << 2
)

var errMalformedMessage = sqlerr.New(sqlerr.DataCorrupted, "a message between the shards of a query is malformed")

// messageEncoder writes one sender's messages.
type messageEncoder struct {
	sender int
	// hashed is true if the rows are routed by operator.HashColumn.
	hashed bool

	types     []types.Type
	typesText []byte
	buffer    []byte
}

// encode returns a message with some rows of b, or with none if b is nil.
func (e *messageEncoder) encode(b *batch.Batch, rows []int32, watermark int64) ([]byte, error) {
	e.buffer = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint16(e.buffer[:0], uint16(e.sender)), uint64(watermark))
	if b == nil {
		return bytes.Clone(e.buffer), nil
	}
	var flags byte
	stored := *b
	stored.Cols = slices.Clone(b.Cols)
	if b.Partial {
		flags |= partialFlag
	}
	if e.hashed {
		flags, stored.Cols = flags|unhashedFlag, slices.Delete(stored.Cols, operator.HashColumn, operator.HashColumn+1)
	}
	if len(b.Watermarks) > 0 {
		flags, stored.Cols = flags|stampedFlag, append(stored.Cols, &batch.Vector{Type: types.Of(types.BigInt), Ints: b.Watermarks})
	}
	if columns := stored.Types(); e.typesText == nil || !slices.Equal(columns, e.types) {
		text, err := json.Marshal(columns)
		if e.types, e.typesText = columns, text; err != nil {
			return nil, err
		}
	}
	e.buffer = append(binary.BigEndian.AppendUint32(append(e.buffer, flags), uint32(len(e.typesText))), e.typesText...)
	e.buffer = batch.AppendBlock(e.buffer, &stored, rows)
	return bytes.Clone(e.buffer), nil
}

// messageDecoder reads the messages of any senders.
type messageDecoder struct {
	// blocks holds a decoder for each list of types that has come.
	blocks map[string]*batch.BlockDecoder
	hashes *batch.Vector
	rows   batch.Batch
}

// decode returns a message, whose rows point into data and last until the next call.
func (d *messageDecoder) decode(data []byte) (sender int, m message, err error) {
	if len(data) < messageHeader {
		return 0, m, errMalformedMessage
	}
	sender, m.watermark = int(binary.BigEndian.Uint16(data)), int64(binary.BigEndian.Uint64(data[2:]))
	if len(data) > messageHeader {
		m.rows, err = d.decodeRows(data[messageHeader:])
	}
	return sender, m, err
}

func (d *messageDecoder) decodeRows(data []byte) (*batch.Batch, error) {
	if len(data) < rowsHeader || int64(binary.BigEndian.Uint32(data[1:])) > int64(len(data)-rowsHeader) {
		return nil, errMalformedMessage
	}
	flags, blockAt := data[0], rowsHeader+int(binary.BigEndian.Uint32(data[1:]))
	blocks, err := d.blocksOf(data[rowsHeader:blockAt])
	if err != nil {
		return nil, err
	}
	stored, err := blocks.Decode(data[blockAt:])
	if err != nil {
		return nil, err
	}
	b, cols := &d.rows, d.rows.Cols[:0]
	*b = *stored
	cols = append(cols, stored.Cols...)
	b.Cols, b.Partial = cols, flags&partialFlag != 0
	if last := len(b.Cols) - 1; flags&stampedFlag != 0 {
		if last < 0 || b.Cols[last].Type.Layout() != types.Ints {
			return nil, errMalformedMessage
		}
		b.Cols, b.Watermarks = b.Cols[:last], b.Cols[last].Ints
	}
	if flags&unhashedFlag != 0 {
		if len(b.Cols) == 0 || b.Cols[0].Type.Layout() != types.Strings {
			return nil, errMalformedMessage
		}
		d.hashes.Reset(b.Len)
		for row, key := range b.Cols[0].Strings {
			d.hashes.Ints[row] = keyindex.Hash(key)
		}
		b.Cols = slices.Insert(b.Cols, operator.HashColumn, d.hashes)
	}
	if b.Len == 0 {
		return nil, errMalformedMessage
	}
	return b, nil
}

func (d *messageDecoder) blocksOf(text []byte) (*batch.BlockDecoder, error) {
	if d.blocks == nil {
		d.blocks, d.hashes = map[string]*batch.BlockDecoder{}, batch.NewVector(types.Of(types.BigInt))
	}
	if d.blocks[string(text)] == nil {
		var columns []types.Type
		if json.Unmarshal(text, &columns) != nil {
			return nil, errMalformedMessage
		}
		d.blocks[string(text)] = batch.NewBlockDecoder(columns, numbers(0, len(columns)))
	}
	return d.blocks[string(text)], nil
}
