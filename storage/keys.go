package storage

import "bytes"

// The first byte of every key says whose it is. These bytes are stored.
const (
	CatalogPrefix    = 'c' // the catalog
	ChangesPrefix    = 'd' // changes of tables, kept for their subscribers
	CheckpointPrefix = 'e' // each query's last epoch
	ingestionPrefix  = 'g' // committed tables that are yet to be ingested
	identityPrefix   = 'i' // the directory's ID
	ClusterPrefix    = 'k' // how far a node has followed its cluster's topics
	RelationPrefix   = 'n' // native logs and tables
	SpoolPrefix      = 'p' // rows staged for a commit
	IntentPrefix     = 'q' // commits that are not yet wholly applied
	StatePrefix      = 's' // operator state
)

// PrefixEnd returns the least key above all that start with prefix, or nil if there is none.
func PrefixEnd(prefix []byte) []byte {
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] != 0xff {
			end := bytes.Clone(prefix[:i+1])
			end[i]++
			return end
		}
	}
	return nil
}
