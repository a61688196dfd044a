package storage

import (
	"errors"
	"io"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/record"
)

// verify looks for the damage that Pebble would not report.
func (d directory) verify() error {
	found, err := pebble.Peek(d.join(databaseFolder), d.fs)
	if err != nil || !found.Exists {
		return damaged("the database in %s is missing", d.join(databaseFolder))
	}
	f, err := d.fs.Open(found.ManifestFilename)
	if err != nil {
		return err
	}
	defer f.Close()
	for records := record.NewReader(f, 0); ; {
		r, err := records.Next()
		if err == nil {
			_, err = io.Copy(io.Discard, r)
		}
		if errors.Is(err, record.ErrInvalidChunk) {
			return damaged("file %s is corrupt", found.ManifestFilename)
		}
		if err != nil {
			return nil
		}
	}
}
