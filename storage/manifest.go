package storage

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"

	"github.com/cockroachdb/pebble/v2"
)

// Pebble's manifest is blocks of chunks. A chunk is a masked CRC-32C of its
// type and payload (4 bytes), the payload's length (2), its type (1) and the payload.
const (
	recordBlock = 32 << 10
	chunkHeader = 7
	// Chunks of these types start a record.
	wholeChunk, firstChunk = 1, 2
	// sector is the unit in which a crash loses writes.
	sector = 512
)

// verify checks the manifest. Pebble takes any bad chunk there for the file's
// end, so it would open an earlier state and delete the tables written since.
func (d directory) verify() error {
	found, err := pebble.Peek(d.join(databaseFolder), d.fs)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !found.Exists {
		return damaged("the database in %s is missing", d.join(databaseFolder))
	}
	if err != nil {
		return err
	}
	f, err := d.fs.Open(found.ManifestFilename)
	if err != nil {
		return err
	}
	defer f.Close()
	manifest, err := io.ReadAll(f)
	if err != nil {
		return err
	}
	// The first record is synced before the manifest is put to use.
	if at := firstBadChunk(manifest); at == 0 || at < len(manifest) && !cutShort(manifest, at) {
		return damaged("file %s is corrupt at byte %d", found.ManifestFilename, at)
	}
	return nil
}

func firstBadChunk(file []byte) (at int) {
	for at < len(file) {
		if left := recordBlock - at%recordBlock; left < chunkHeader {
			at += left // padding
		} else if length := chunkLength(file, at); intact(file, at, length) {
			at += chunkHeader + length
		} else {
			break
		}
	}
	return at
}

func chunkLength(file []byte, at int) int {
	if at+chunkHeader > len(file) {
		return 0
	}
	return int(binary.LittleEndian.Uint16(file[at+4:]))
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func intact(file []byte, at, length int) bool {
	end := at + chunkHeader + length
	if end > len(file) {
		return false
	}
	sum := crc32.Checksum(file[at+chunkHeader-1:end], castagnoli)
	return (sum>>15|sum<<17)+0xa282ead8 == binary.LittleEndian.Uint32(file[at:])
}

// cutShort reports whether a crash explains a bad chunk. Each record is synced
// before the next, so it must be in the last one, and be missing some bytes.
func cutShort(file []byte, at int) bool {
	for later := at + 1; later+chunkHeader <= len(file); later++ {
		if kind := file[later+chunkHeader-1]; (kind == wholeChunk || kind == firstChunk) && intact(file, later, chunkLength(file, later)) {
			return false
		}
	}
	// A chunk that is whole but for its length only seems to be missing bytes.
	if rest := len(file) - at - chunkHeader; rest >= 0 && intact(file, at, rest) {
		return false
	}
	end := at + chunkHeader + chunkLength(file, at)
	if end > len(file) {
		return true
	}
	for from := at; from < end; from += sector - from%sector {
		if len(bytes.Trim(file[from:min(from+sector-from%sector, len(file))], "\x00")) == 0 {
			return true
		}
	}
	return false
}
