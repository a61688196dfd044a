package storage

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/storage/crashtest"
)

var quiet = slog.New(slog.DiscardHandler)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string, files vfs.FS) *DB {
	t.Helper()
	db, err := Open(dir, Options{FS: files, Memory: minMemory, Log: quiet})
	check(t, err)
	return db
}

func wantError(t *testing.T, err error, code sqlerr.Code, text string) {
	t.Helper()
	if err == nil || sqlerr.From(err).Code != code || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want %s with %q", err, code, text)
	}
}

func TestDirectoryIsPrivateLockedAndKeepsItsID(t *testing.T) {
	dir := t.TempDir()
	check(t, os.Chmod(dir, 0o755))
	check(t, os.WriteFile(filepath.Join(dir, "pgpass"), nil, 0o600))
	check(t, os.Mkdir(filepath.Join(dir, "lost+found"), 0o700))
	db := open(t, dir, nil)
	info, err := os.Stat(dir)
	check(t, err)
	if info.Mode().Perm() != 0o700 {
		t.Errorf("mode is %v", info.Mode())
	}
	_, err = Open(dir, Options{})
	wantError(t, err, sqlerr.ObjectInUse, dir)
	check(t, db.Close())

	again, other := open(t, dir, nil), open(t, filepath.Join(t.TempDir(), "a", "b"), nil)
	if again.ID() != db.ID() || other.ID() == db.ID() {
		t.Errorf("IDs are %q, then %q, and %q elsewhere", db.ID(), again.ID(), other.ID())
	}
	check(t, errors.Join(again.Close(), other.Close()))
}

func TestRefusedDirectories(t *testing.T) {
	for _, c := range []struct {
		file, content string
		code          sqlerr.Code
		text          string
	}{
		{"notes.txt", "", sqlerr.ObjectNotInRequiredState, "notes.txt"},
		{formatFile, "99\n", sqlerr.FeatureNotSupported, "format version 99"},
		{formatFile, "one", sqlerr.DataCorrupted, formatFile},
		{formatFile, "1\n", sqlerr.DataCorrupted, "is missing"},
		{restoringFile, "1\n", sqlerr.ObjectNotInRequiredState, "restore"},
	} {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, c.file), []byte(c.content), 0o600))
		_, err := Open(dir, Options{})
		wantError(t, err, c.code, c.text)
		if names, _ := vfs.Default.List(dir); c.file == "notes.txt" && len(names) != 1 {
			t.Errorf("somebody else's directory now holds %q", names)
		}
	}
}

func TestCrashAtEveryStepLeavesADirectoryThatOpens(t *testing.T) {
	mem := crashtest.New()
	var mu sync.Mutex
	var crashes []*crashtest.FS
	r := rand.New(rand.NewPCG(1, 1))
	files := errorfs.Wrap(mem, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			mu.Lock()
			defer mu.Unlock()
			for _, percent := range []int{0, 50, 100} {
				crashes = append(crashes, mem.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: percent, RNG: r}))
			}
		}
		return nil
	}))
	for range 2 {
		db := open(t, "/a/data", files)
		check(t, db.Set([]byte("k"), nil, pebble.Sync))
		check(t, errors.Join(db.Flush(), db.Close()))
	}
	for _, crashed := range crashes {
		db := open(t, "/a/data", crashed)
		if db.ID() == "" {
			t.Error("no ID")
		}
		check(t, db.Close())
	}
}

// filled returns a closed directory with keys in three tables and in the log, and how many.
func filled(t *testing.T) (*crashtest.FS, int) {
	mem := crashtest.New()
	db := open(t, "data", mem)
	const keys = 80
	for i := range keys {
		check(t, db.Set(fmt.Appendf(nil, "k%03d", i), fmt.Appendf(nil, "value %d", i), pebble.Sync))
		if i%20 == 19 && i < 60 {
			check(t, db.Flush())
		}
	}
	check(t, db.Close())
	return mem, keys
}

// readAll counts the keys that filled wrote, and fails the test at a wrong value.
func readAll(t *testing.T, files vfs.FS) (count int, err error) {
	db, err := Open("data", Options{FS: files, Memory: minMemory, Log: quiet})
	if err != nil {
		return 0, err
	}
	defer db.Close()
	it, err := db.NewIter(&pebble.IterOptions{LowerBound: []byte("k")})
	check(t, err)
	for it.First(); it.Valid(); it.Next() {
		if want := fmt.Sprintf("value %d", count); string(it.Value()) != want {
			t.Fatalf("read %q, want %q", it.Value(), want)
		}
		count++
	}
	return count, Corrupt(it.Close())
}

func TestAFlippedBitIsNamedOrHarmless(t *testing.T) {
	mem, keys := filled(t)
	names, err := mem.List("data/db")
	check(t, err)
	for _, kind := range []string{".sst", "MANIFEST-", ".log"} {
		detected := 0
		for _, name := range names {
			if !strings.Contains(name, kind) || strings.HasPrefix(name, "marker") {
				continue
			}
			path := "data/db/" + name
			info, err := mem.Stat(path)
			check(t, err)
			for at := int64(0); at < min(info.Size(), 900); at += 7 {
				damaged := mem.CrashClone(vfs.CrashCloneCfg{})
				f, err := damaged.OpenReadWrite(path, vfs.WriteCategoryUnspecified)
				check(t, err)
				var b [1]byte
				_, err = f.ReadAt(b[:], at)
				check(t, err)
				_, err = f.WriteAt([]byte{b[0] ^ 1<<(at%8)}, at)
				check(t, errors.Join(err, f.Close()))

				if count, err := readAll(t, damaged); err != nil {
					wantError(t, err, sqlerr.DataCorrupted, name)
					detected++
				} else if count != keys {
					t.Fatalf("a flip in byte %d of %s left %d of %d keys and no error", at, name, count, keys)
				}
			}
		}
		if detected == 0 {
			t.Errorf("no damage to a %s file was detected", kind)
		}
	}
}

func TestAMissingTableIsNamed(t *testing.T) {
	mem, _ := filled(t)
	names, err := mem.List("data/db")
	check(t, err)
	for _, name := range names {
		if strings.HasSuffix(name, ".sst") {
			damaged := mem.CrashClone(vfs.CrashCloneCfg{})
			check(t, damaged.Remove("data/db/"+name))
			_, err := readAll(t, damaged)
			wantError(t, err, sqlerr.DataCorrupted, strings.TrimSuffix(name, ".sst"))
		}
	}
}

func FuzzManifest(f *testing.F) {
	f.Add([]byte("\x01\x02\x03\x04\x03\x00\x01abc"))
	f.Add(make([]byte, 20))
	f.Fuzz(func(t *testing.T, file []byte) {
		// Whatever the last chunk was, a crash that keeps only part of its header is not damage.
		if at := firstBadChunk(file); at < len(file) {
			cutShort(file, at)
			if !cutShort(file[:min(len(file), at+chunkHeader-1)], at) {
				t.Fatal("a cut header was taken for damage")
			}
		}
	})
}

type sizedFS struct {
	vfs.FS
	usage *vfs.DiskUsage
}

func (s sizedFS) GetDiskUsage(string) (vfs.DiskUsage, error) { return *s.usage, nil }

func TestCheckSpaceKeepsAReserve(t *testing.T) {
	usage := vfs.DiskUsage{TotalBytes: 10 << 30, AvailBytes: 100 << 20}
	db := open(t, "data", sizedFS{vfs.NewMem(), &usage})
	defer db.Close()
	check(t, db.CheckSpace(10<<20))
	wantError(t, db.CheckSpace(50<<20), sqlerr.DiskFull, "100 MiB are free")
	usage = vfs.DiskUsage{TotalBytes: 32 << 20, AvailBytes: 30 << 20}
	check(t, db.CheckSpace(1<<20))
}

func TestAFailedLogWriteExitsWithOneLine(t *testing.T) {
	const child = "CHRONOS_TEST_FAIL_LOG"
	if os.Getenv(child) != "" {
		var failing atomic.Bool
		db := open(t, "data", errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
			if failing.Load() && op.Kind == errorfs.OpFileWrite {
				return syscall.ENOSPC
			}
			return nil
		})))
		failing.Store(true)
		for {
			check(t, db.Set([]byte("k"), make([]byte, recordBlock), pebble.NoSync))
		}
	}
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), child+"=1")
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != 1 || bytes.Count(out, []byte("\n")) != 1 || !bytes.Contains(out, []byte("no space left")) {
		t.Fatalf("%v, with output:\n%s", cmd.ProcessState, out)
	}
}

func TestPrefixEnd(t *testing.T) {
	for prefix, want := range map[string]string{"a": "b", "a\xff\xff": "b", "\xffa": "\xffb", "\xff": "", "": ""} {
		if got := PrefixEnd([]byte(prefix)); string(got) != want {
			t.Errorf("PrefixEnd(%q) = %q, want %q", prefix, got, want)
		}
	}
}

func BenchmarkOpenAndClose(b *testing.B) {
	dir := b.TempDir()
	b.ReportAllocs()
	for b.Loop() {
		check(b, open(b, dir, nil).Close())
	}
}

func TestATemporaryDirectoryIsNeverSynced(t *testing.T) {
	for _, temporary := range []bool{false, true} {
		var syncs atomic.Int64
		files := vfs.WithLogging(vfs.NewMem(), func(format string, _ ...any) {
			if strings.HasPrefix(format, "sync") {
				syncs.Add(1)
			}
		})
		db, err := Open("data", Options{FS: files, Temporary: temporary})
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(db.Set([]byte("key"), nil, pebble.Sync), db.Flush(), db.Close()); err != nil {
			t.Fatal(err)
		}
		if syncs.Load() == 0 != temporary {
			t.Errorf("temporary %v: %d syncs", temporary, syncs.Load())
		}
	}
}
