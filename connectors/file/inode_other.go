//go:build !unix

package file

import "io/fs"

// inode is 0 where a listing has none. Files are then known by their paths and contents.
func inode(fs.FileInfo) uint64 { return 0 }
