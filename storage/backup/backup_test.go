package backup

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/storage"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, code sqlerr.Code, text string) {
	t.Helper()
	if err == nil || sqlerr.From(err).Code != code || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want %s with %q", err, code, text)
	}
}

func openDB(t testing.TB, dir string) *storage.DB {
	t.Helper()
	db, err := storage.Open(dir, storage.Options{Log: slog.New(slog.DiscardHandler)})
	check(t, err)
	return db
}

func set(t testing.TB, db *storage.DB, key, value string) {
	check(t, db.Set([]byte(key), []byte(value), pebble.NoSync))
}

func noise(size int) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b) // It never fails.
	return b
}

func create(t testing.TB, db *storage.DB, url string, after time.Duration) Info {
	t.Helper()
	info, err := Create(t.Context(), db, url, epoch.Add(after))
	check(t, err)
	return info
}

func restoredValue(t *testing.T, url, id, key string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "new")
	_, err := Restore(t.Context(), url, id, dir)
	check(t, err)
	db := openDB(t, dir)
	defer db.Close()
	value, closer, err := db.Get([]byte(key))
	check(t, err)
	defer closer.Close()
	return string(value)
}

func wantList(t *testing.T, url string, want ...Info) {
	t.Helper()
	got, err := List(t.Context(), url)
	check(t, err)
	if !slices.Equal(got, want) {
		t.Fatalf("listed %v, want %v", got, want)
	}
}

// abandon leaves a backup as a crash just before its manifest would.
func abandon(t *testing.T, url string, info Info) {
	check(t, visit(t.Context(), url, "alter", false, func(p *place) error { return p.bucket.Delete(t.Context(), info.ID+"/"+manifestName) }))
}

func testLifeCycle(t *testing.T, url string) {
	wantList(t, url)
	_, err := Restore(t.Context(), url, "", t.TempDir())
	wantError(t, err, sqlerr.UndefinedFile, "no backups")

	db, other := openDB(t, t.TempDir()), openDB(t, t.TempDir())
	defer db.Close()
	defer other.Close()
	others, othersUnfinished := create(t, other, url, -time.Hour), create(t, other, url, time.Hour)
	abandon(t, url, othersUnfinished)
	var made []Info
	for i := range 4 {
		set(t, db, "k", fmt.Sprint(i))
		if i == 1 {
			check(t, db.Flush())
		}
		made = append(made, create(t, db, url, time.Duration(i/2)*time.Minute))
	}
	abandon(t, url, made[3])
	wantList(t, url, others, made[0], made[1], made[2])
	if first, latest := restoredValue(t, url, made[0].ID, "k"), restoredValue(t, url, "", "k"); first != "0" || latest != "2" {
		t.Errorf("the first backup has %s, and the latest %s", first, latest)
	}
	_, err = Restore(t.Context(), url, made[3].ID, t.TempDir())
	wantError(t, err, sqlerr.UndefinedFile, made[3].ID)

	check(t, Prune(t.Context(), url, db.ID(), 2))
	check(t, visit(t.Context(), url, "list", false, func(p *place) error {
		ids, err := p.ids(t.Context())
		if want := []string{others.ID, made[1].ID, made[2].ID, othersUnfinished.ID}; !slices.Equal(ids, want) {
			t.Errorf("pruning left %v, want %v", ids, want)
		}
		return err
	}))
	wantError(t, Prune(t.Context(), url, db.ID(), 0), sqlerr.InvalidParameterValue, "at least 1")
}

func TestFolder(t *testing.T) {
	root := filepath.Join(t.TempDir(), "backups")
	testLifeCycle(t, "file://"+root+"/nightly")
	check(t, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
}

func TestADamagedBackupIsRefusedAndLeavesNothingUsable(t *testing.T) {
	db := openDB(t, t.TempDir())
	defer db.Close()
	set(t, db, "k", "v")
	check(t, db.Flush())
	root := t.TempDir()
	url := "file://" + root
	info := create(t, db, url, 0)
	paths, err := filepath.Glob(filepath.Join(root, info.ID, "*"))
	check(t, err)
	dir := t.TempDir()
	refused := func(name string) {
		t.Helper()
		_, err := Restore(t.Context(), url, "", dir)
		wantError(t, err, sqlerr.DataCorrupted, name)
	}
	for _, path := range paths {
		name := filepath.Base(path)
		whole, err := os.ReadFile(path)
		check(t, err)
		check(t, os.WriteFile(path, append(slices.Clone(whole), 'x'), 0o600))
		refused(name)
		if len(whole) > 0 {
			flipped := slices.Clone(whole)
			flipped[len(whole)/2] ^= 1
			check(t, os.WriteFile(path, flipped, 0o600))
			refused(name)
		}
		if name != manifestName {
			check(t, os.Remove(path))
			refused(name)
			_, err = storage.Open(dir, storage.Options{})
			wantError(t, err, sqlerr.ObjectNotInRequiredState, "restore")
		}
		check(t, os.WriteFile(path, whole, 0o600))
	}

	_, err = Restore(t.Context(), url, "", dir)
	check(t, err)
	restored := openDB(t, dir)
	check(t, restored.Close())
	if restored.ID() != db.ID() {
		t.Error("the restored directory has another ID")
	}
	for _, occupied := range []string{dir, root} {
		_, err = Restore(t.Context(), url, "", occupied)
		wantError(t, err, sqlerr.ObjectNotInRequiredState, "not empty")
	}
}

func encoded(t testing.TB, names ...string) []byte {
	var m manifest
	for _, name := range names {
		m.Files = append(m.Files, file{Name: name})
	}
	text, err := m.encode()
	check(t, err)
	return text
}

func TestRefusedManifests(t *testing.T) {
	for _, name := range []string{"../FORMAT", "/abs", "..", "a/b", `a\b`, "", "LOCK"} {
		_, err := decodeManifest("id", encoded(t, "LOCK", name))
		wantError(t, err, sqlerr.DataCorrupted, fmt.Sprintf("%q", name))
	}
	_, err := decodeManifest("id", bytes.Replace(encoded(t, "a"), fmt.Append(nil, `"Version":`, storage.FormatVersion), []byte(`"Version":99`), 1))
	wantError(t, err, sqlerr.FeatureNotSupported, "format version 99")
}

func FuzzDecodeManifest(f *testing.F) {
	f.Add(encoded(f, "000001.sst"), "000001.sst")
	f.Fuzz(func(t *testing.T, text []byte, name string) {
		for _, text := range [][]byte{text, encoded(t, name)} {
			m, err := decodeManifest("id", text)
			if err == nil && slices.ContainsFunc(m.Files, func(f file) bool { return !filepath.IsLocal(f.Name) || filepath.Base(f.Name) != f.Name }) {
				t.Fatalf("accepted %v", m.Files)
			}
		}
	})
}

func TestBadURLsAreRefusedWithoutTheirSecrets(t *testing.T) {
	startS3(t)
	for url, redacted := range map[string]string{
		"s3://key:secret@bucket/a":     "s3://bucket/a",
		"s3://key:sec/ret@bucket/a":    "s3://bucket/a",
		"s3://key:secret?x@bucket":     "s3://…",
		"s3://bucket/a?token=secret":   "s3://bucket/a",
		"gs://bucket?key=secret":       "gs://bucket",
		"file://relative/folder":       "file://relative/folder",
		"file:///a@b?create_dir=false": "file:///a@b",
		"/no/scheme":                   "/no/scheme",
	} {
		_, err := List(t.Context(), url)
		wantError(t, err, sqlerr.InvalidParameterValue, " "+redacted+": ")
		if strings.Contains(err.Error(), "secret") {
			t.Errorf("%v shows a secret", err)
		}
	}
}

func BenchmarkRestoreOneGigabyte(b *testing.B) {
	db := openDB(b, b.TempDir())
	value := string(noise(64 << 10))
	for i := range 1 << 14 {
		set(b, db, fmt.Sprintf("k%08d", i), value)
	}
	url := "file://" + b.TempDir()
	b.SetBytes(create(b, db, url, 0).Bytes)
	check(b, db.Close())
	dir := filepath.Join(b.TempDir(), "restored")
	for b.Loop() {
		_, err := Restore(b.Context(), url, "", dir)
		check(b, err)
		check(b, errors.Join(openDB(b, dir).Close(), os.RemoveAll(dir)))
	}
}
