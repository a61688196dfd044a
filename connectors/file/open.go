package file

import (
	"errors"
	"io/fs"
	"os"
)

// OpenRegular opens a file for reading if r allows it. It refuses a pipe or a device, which could block for ever.
func (r Root) OpenRegular(path string) (*os.File, error) {
	path, err := r.Resolve(path)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "open", Path: path, Err: errors.New("not a regular file")}
	}
	return r.openFile(path)
}
