package file

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/format"
)

// tailBytes is how much of its end identifies a file, along with its start. That may be all header.
const tailBytes = 256

// readMark hashes the first size bytes of a file: their tail, and at most so much of their head once decompressed.
// It returns errShrunk if there are fewer.
func readMark(f *os.File, size int64, most int) (mark connectors.FileMark, head []byte, err error) {
	tail := make([]byte, min(size, tailBytes))
	if head, err = readStart(f, size); err == nil {
		_, err = f.ReadAt(tail, size-int64(len(tail)))
	}
	if errors.Is(err, io.EOF) {
		return mark, nil, errShrunk
	} else if err != nil {
		return mark, nil, err
	}
	if compression := compressionOf(head); compression != "" {
		// Damage is for the reader to report, and until then shortens the head.
		mark.Compressed, head = true, nil
		if text, err := decompress(io.NewSectionReader(f, 0, size), compression); err == nil {
			head, _ = format.Fill(text, make([]byte, headBytes), 0)
			text.Close()
		}
	}
	head = head[:min(most, len(head))]
	mark.Size, mark.HeadBytes, mark.Head, mark.Tail = size, len(head), xxh3.Hash(head), xxh3.Hash(tail)
	return mark, head, nil
}

func sameBytes(a, b connectors.FileMark) bool { return a.Head == b.Head && a.Tail == b.Tail }

// startsWith reports whether a head is that of the file with a mark, or of more.
func startsWith(head []byte, mark connectors.FileMark) bool {
	return len(head) >= mark.HeadBytes && xxh3.Hash(head[:mark.HeadBytes]) == mark.Head
}

// unchanged reports whether a listing shows a file just as it was marked, wherever that is now.
func unchanged(mark connectors.FileMark, info fs.FileInfo) bool {
	return mark.Inode == inode(info) && mark.Size == info.Size() && mark.Modified == info.ModTime().UnixNano()
}

var (
	compressedName = regexp.MustCompile(`(?i)\.(gz|zst|zstd)$`)
	// rotatedName matches the ends of app.log.1, app.log-20260131, app.log.old and app.1.log.
	rotatedName = regexp.MustCompile(`(?:[._-](?:\d[\d._:T-]*|old|bak)|\.\d+(\.[A-Za-z]+))$`)
)

// family returns the path that a file would have had before it was rotated and compressed.
func family(name string) string {
	return rotatedName.ReplaceAllString(compressedName.ReplaceAllString(name, ""), "$1")
}

// isDatedFrom reports whether a name is like app-2026-01-31.log for app.log. So are many that no rotation made.
func isDatedFrom(name, original string) bool {
	ext := path.Ext(original)
	rest, ok := strings.CutPrefix(compressedName.ReplaceAllString(name, ""), strings.TrimSuffix(original, ext))
	return ok && strings.HasSuffix(rest, ext) && len(rest) > 1 && strings.ContainsAny(rest[:1], "._-") && rest[1]-'0' < 10
}
