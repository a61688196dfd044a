package native

import (
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/storage"
)

// Each passes visit the spool's rows in order, and leaves it as it is. They are borrowed.
func (s *Spool) Each(columns []types.Type, visit func(*batch.Batch) error) error {
	all := make([]int, len(columns))
	for i := range all {
		all[i] = i
	}
	decoder := batch.NewBlockDecoder(columns, all)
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
			var staged block
			data, err := readNumbers(value, &staged.rows, &staged.latest)
			if err == nil {
				err = decode(data)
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
