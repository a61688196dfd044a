package backup

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/storage"
)

const (
	manifestName = "backup.json"
	// maxManifestBytes has room for half a million files.
	maxManifestBytes = 64 << 20
)

// envelope is the manifest's file, in JSON. Checksums are XXH3-64 in hexadecimal.
type envelope struct {
	// Version is the data directory's format version.
	Version int
	// Checksum is of Backup's bytes, which are a manifest.
	Checksum string
	Backup   json.RawMessage
}

type manifest struct {
	// ID is the name of the backup's folder.
	ID    string `json:"-"`
	Time  time.Time
	Files []file
}

type file struct {
	Name     string
	Size     int64
	Checksum string
}

var (
	// An ID is the time, the start of the data directory's ID and a serial number, so IDs sort by age.
	idPattern = regexp.MustCompile(`^\d{8}T\d{6}Z-[a-z0-9]+-\d+$`)
	// safeName cannot lead out of a folder.
	safeName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)
)

// ownerMark returns the part of an ID that names the data directory.
func ownerMark(dataDirID string) string { return fmt.Sprintf("-%.12s-", dataDirID) }

func (m *manifest) info() Info {
	info := Info{ID: m.ID, Time: m.Time, Files: len(m.Files)}
	for _, f := range m.Files {
		info.Bytes += f.Size
	}
	return info
}

func checksum(sum uint64) string { return fmt.Sprintf("%016x", sum) }

func (m *manifest) encode() ([]byte, error) {
	body, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	return json.Marshal(envelope{storage.FormatVersion, checksum(xxh3.Hash(body)), body})
}

func decodeManifest(id string, text []byte) (*manifest, error) {
	var e envelope
	if json.Unmarshal(text, &e) != nil || e.Version < 1 {
		return nil, damaged(id, "its %s cannot be read", manifestName)
	}
	if err := storage.CheckVersion("backup "+id, e.Version); err != nil {
		return nil, err
	}
	var m manifest
	if e.Checksum != checksum(xxh3.Hash(e.Backup)) || json.Unmarshal(e.Backup, &m) != nil || len(m.Files) == 0 {
		return nil, damaged(id, "its %s does not match its checksum", manifestName)
	}
	m.ID = id
	seen := map[string]bool{}
	for _, f := range m.Files {
		if !safeName.MatchString(f.Name) || seen[f.Name] {
			return nil, damaged(id, "its %s lists the unsafe or repeated name %q", manifestName, f.Name)
		}
		seen[f.Name] = true
	}
	return &m, nil
}

func damaged(id, format string, args ...any) error {
	return sqlerr.New(sqlerr.DataCorrupted, "backup %s is damaged: %s", id, fmt.Sprintf(format, args...)).
		WithHint("Restore another backup by its ID.")
}

func (p *place) readManifest(ctx context.Context, id string) (*manifest, error) {
	r, err := p.bucket.NewReader(ctx, id+"/"+manifestName, nil)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	text, err := io.ReadAll(io.LimitReader(r, maxManifestBytes))
	if err != nil {
		return nil, err
	}
	return decodeManifest(id, text)
}

func (p *place) writeManifest(ctx context.Context, m *manifest) error {
	text, err := m.encode()
	if err != nil {
		return err
	}
	if err := p.sync(m.ID); err != nil {
		return err
	}
	if err := p.write(ctx, m.ID, manifestName, func(w io.Writer) error {
		_, err := w.Write(text)
		return err
	}); err != nil {
		return err
	}
	return p.sync(m.ID)
}

// copyFile copies src to dst and describes what it copied.
func copyFile(ctx context.Context, name string, dst io.Writer, src io.Reader) (file, error) {
	hash := xxh3.New()
	size, err := io.CopyBuffer(io.MultiWriter(dst, hash), cancellable{ctx, src}, make([]byte, 256<<10))
	return file{name, size, checksum(hash.Sum64())}, err
}

type cancellable struct {
	ctx context.Context
	r   io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.r.Read(p)
}
