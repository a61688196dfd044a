package native

import (
	"bytes"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/storage"
)

const (
	// maxBlockBytes bounds a block of several rows, and maxRowBytes a block of one.
	maxBlockBytes = 512 << 10
	maxRowBytes   = 256 << 20
	// minBlockRows is the fewest rows worth a block while more may come.
	minBlockRows = batch.DefaultRows / 4
)

// Spool gathers rows for a Commit, which leaves it empty and ready for more. It is for one goroutine at a time.
type Spool struct {
	store  *Store
	memory int64

	// The rows are, in order: staged in Pebble under id (0 if none are), held as blocks, and pending.
	id           uint64
	staged       int64
	held         []block
	heldBytes    int64
	pending      *batch.Batch
	pendingBytes int64

	rows, bytes int64

	settler batch.Settler
	encoded []byte
}

// NewSpool returns a spool that moves its rows to disk whenever they take more than memory bytes.
func (s *Store) NewSpool(memory int64) *Spool { return &Spool{store: s, memory: memory} }

// Rows returns how many rows the spool has.
func (s *Spool) Rows() int64 { return s.rows }

// Bytes returns about how large its rows are, in memory or not.
func (s *Spool) Bytes() int64 { return s.bytes + s.pendingBytes }

// Add copies b's live rows, or on an error none of them. A Replaced row is
// left out if its Put follows, and otherwise becomes a Delete.
func (s *Spool) Add(b *batch.Batch) error {
	if s.heldBytes > s.memory {
		if err := s.store.db.CheckSpace(s.heldBytes); err != nil {
			return err
		}
		if err := s.stage(); err != nil {
			return err
		}
	}
	resolved := *b
	if slices.Contains(b.Ops, batch.Replaced) {
		resolved = s.settler.Settle(b, true, false)
	}
	resolved.Watermarks = nil
	rows := resolved.Sel
	size := sizeOf(b, rows)
	if size > maxRowBytes {
		for i := range rows {
			if size := sizeOf(b, rows[i:i+1]); size > maxRowBytes {
				return sqlerr.New(sqlerr.LimitExceeded, "a row of %d MiB is too large to store: the limit is %d MiB", size>>20, maxRowBytes>>20)
			}
		}
	}
	s.rows += int64(len(rows))
	if len(rows) >= minBlockRows || size >= maxBlockBytes/2 {
		s.seal()
		for part := range slices.Chunk(rows, batch.DefaultRows) {
			s.encode(&resolved, part)
		}
		return nil
	}
	if s.pending == nil {
		s.pending = batch.New(b.Types())
	}
	if s.pending.Len+len(rows) > batch.DefaultRows || s.pendingBytes+size > maxBlockBytes {
		s.seal()
	}
	s.pending.Append(&resolved, rows)
	s.pendingBytes += size
	return nil
}

// sizeOf returns about how many bytes some rows take.
func sizeOf(b *batch.Batch, rows []int32) int64 {
	size := 8 * (1 + len(b.Cols)) * len(rows)
	for _, v := range b.Cols {
		if v.Type.Layout() != types.Strings {
			continue
		}
		for _, row := range rows {
			if !v.Nulls.Has(row) {
				size += len(v.Strings[row])
			}
		}
	}
	return int64(size)
}

func (s *Spool) encode(b *batch.Batch, rows []int32) {
	if half := len(rows) / 2; half > 0 && sizeOf(b, rows) > maxBlockBytes {
		s.encode(b, rows[:half])
		s.encode(b, rows[half:])
		return
	}
	s.encoded = batch.AppendBlock(s.encoded[:0], b, rows)
	s.held = append(s.held, block{rows: int64(len(rows)), latest: latestTime(b, rows), data: bytes.Clone(s.encoded)})
	s.heldBytes += int64(len(s.encoded))
	s.bytes += int64(len(s.encoded))
	if len(s.encoded) > 2*maxBlockBytes {
		s.encoded = nil
	}
}

func latestTime(b *batch.Batch, rows []int32) int64 {
	latest := batch.NoTime
	for _, row := range rows {
		latest = max(latest, b.Time[row])
	}
	return latest
}

// seal makes a block of the pending rows.
func (s *Spool) seal() {
	if s.pendingBytes > 0 {
		s.encode(s.pending, s.pending.Sel)
		s.pending.Reset(0)
		s.pendingBytes = 0
	}
}

// stage moves the held blocks to Pebble, where no reader looks.
func (s *Spool) stage() error {
	for len(s.held) > 0 {
		if s.id == 0 {
			s.id = s.store.serial.Add(1)
		}
		if err := s.stageSome(); err != nil {
			return err
		}
	}
	return nil
}

func (s *Spool) stageSome() error {
	b := s.store.db.NewBatch()
	defer b.Close()
	var value []byte
	for len(s.held) > 0 && b.Len() < maxBlockBytes {
		next := s.held[0]
		value = append(appendNumbers(value[:0], next.rows, next.latest), next.data...)
		if err := b.Set(numbered(storage.SpoolPrefix, s.id).at(s.staged), value, nil); err != nil {
			return err
		}
		s.held[0], s.held = block{}, s.held[1:]
		s.heldBytes -= int64(len(next.data))
		s.staged++
	}
	return b.Commit(pebble.NoSync)
}

// Discard empties the spool.
func (s *Spool) Discard() {
	if s.id != 0 {
		_ = s.store.clear(numbered(storage.SpoolPrefix, s.id)) // The next Open deletes what this does not.
	}
	s.reset()
}

func (s *Spool) reset() {
	if s.pending != nil {
		s.pending.Reset(0)
	}
	s.id, s.staged, s.held = 0, 0, nil
	s.heldBytes, s.pendingBytes, s.rows, s.bytes = 0, 0, 0, 0
}

// Each passes visit the spool's rows in order, and leaves it as it is. They are borrowed.
func (s *Spool) Each(columns []types.Type, visit func(*batch.Batch) error) error {
	decoder := wholeDecoder(columns)
	decode := func(data []byte) error {
		b, err := decoder.Decode(data)
		if err != nil {
			return err
		}
		return visit(b)
	}
	if s.staged > 0 {
		keys := numbered(storage.SpoolPrefix, s.id)
		if err := scan(s.store.db, keys, keys.end(), func(_, value []byte) (bool, error) {
			staged, err := decodeStaged(value)
			if err == nil {
				err = decode(staged.data)
			}
			return true, err
		}); err != nil {
			return err
		}
	}
	for _, held := range s.held {
		if err := decode(held.data); err != nil {
			return err
		}
	}
	if s.pendingBytes == 0 {
		return nil
	}
	// As a block they gain any columns that have been added since.
	return decode(batch.AppendBlock(nil, s.pending, s.pending.Sel))
}
