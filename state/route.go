package state

// HashIn returns a hash whose key group is in a share, which routes a row to the task that has it.
func HashIn(share Share) int64 { return int64(uint64(share.From) << 56) }
