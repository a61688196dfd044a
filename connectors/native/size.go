package native

import "github.com/chronos-sql/chronos/storage"

// DiskBytes estimates the size of the log or table that has an id, recent writes aside.
func (s *Store) DiskBytes(id uint64) (int64, error) {
	keys := numbered(storage.RelationPrefix, id)
	size, err := s.db.EstimateDiskUsage(keys, keys.end())
	return int64(size), storage.Corrupt(err)
}
