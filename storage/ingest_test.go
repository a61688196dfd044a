package storage

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/storage/crashtest"
)

// commitEpoch stores a number under x1 and x2, by way of a table each, and under x3, by way of the batch.
func commitEpoch(db *DB, epoch int, commit func(*pebble.Batch) error) error {
	value, b := []byte(strconv.Itoa(epoch)), db.NewBatch()
	defer b.Close()
	table := func(key string) func(*sstable.Writer) error {
		return func(w *sstable.Writer) error { return w.Set([]byte(key), value) }
	}
	return errors.Join(b.Set([]byte("x3"), value, nil),
		db.CommitWithTables(b, []func(*sstable.Writer) error{table("x1"), table("x2")}, func() error { return commit(b) }))
}

func apply(b *pebble.Batch) error { return b.Commit(pebble.NoSync) }

// storedEpoch fails unless the three keys agree.
func storedEpoch(t *testing.T, db pebble.Reader) int {
	t.Helper()
	var epochs [3]int
	for i := range epochs {
		if value, closer, err := db.Get(fmt.Append(nil, "x", i+1)); !errors.Is(err, pebble.ErrNotFound) {
			check(t, err)
			epochs[i], err = strconv.Atoi(string(value))
			check(t, errors.Join(err, closer.Close()))
		}
	}
	if epochs[0] != epochs[2] || epochs[1] != epochs[2] {
		t.Fatalf("the keys are from epochs %v", epochs)
	}
	return epochs[0]
}

func wantNothingStaged(t *testing.T, db *DB) {
	t.Helper()
	if names, err := db.fs.List(db.staging()); err != nil || len(names) > 0 {
		t.Fatalf("the staging folder holds %q: %v", names, err)
	}
}

type crash struct {
	files        *crashtest.FS
	acknowledged int
}

// crashesOf returns what a crash would leave at each write that work makes.
func crashesOf(mem *crashtest.FS, percents []int, work func(files vfs.FS, acknowledged *atomic.Int64)) (crashes []crash) {
	var mu sync.Mutex
	var acknowledged atomic.Int64
	r := rand.New(rand.NewPCG(1, 1))
	work(errorfs.Wrap(mem, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			mu.Lock()
			defer mu.Unlock()
			epoch := int(acknowledged.Load())
			for _, percent := range percents {
				crashes = append(crashes, crash{mem.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: percent, RNG: r}), epoch})
			}
		}
		return nil
	})), &acknowledged)
	return crashes
}

func TestCrashAtEveryStepKeepsTablesAndBatchTogether(t *testing.T) {
	mem := crashtest.New()
	check(t, open(t, "data", mem).Close())
	crashes := crashesOf(mem, []int{0, 50, 100}, func(files vfs.FS, acknowledged *atomic.Int64) {
		db := open(t, "data", files)
		for epoch := 1; epoch <= 3; epoch++ {
			if epoch == 2 {
				// The next tables then overlap a memtable, which Pebble ingests by another way.
				b := db.NewBatch()
				for _, key := range []string{"x1", "x2", "x3"} {
					check(t, b.Set([]byte(key), []byte("2"), nil))
				}
				check(t, b.Commit(pebble.Sync))
			} else {
				check(t, commitEpoch(db, epoch, apply))
			}
			acknowledged.Store(int64(epoch))
		}
		check(t, db.Close())
	})
	for _, c := range crashes {
		db := open(t, "data", c.files)
		if epoch := storedEpoch(t, db); epoch < c.acknowledged {
			t.Fatalf("epoch %d was acknowledged, and %d is stored", c.acknowledged, epoch)
		}
		wantNothingStaged(t, db)
		check(t, db.Close())
	}
}

// crashBeforeIngesting returns a directory in which epoch 1 is committed and its tables are only staged.
func crashBeforeIngesting(t *testing.T) (left *crashtest.FS) {
	mem := crashtest.New()
	db := open(t, "data", mem)
	check(t, commitEpoch(db, 1, func(b *pebble.Batch) error {
		defer func() { left = mem.CrashClone(vfs.CrashCloneCfg{}) }()
		return b.Commit(pebble.Sync)
	}))
	check(t, db.Close())
	return left
}

func TestCrashAtEveryStepOfFinishingAnIngestion(t *testing.T) {
	for _, c := range crashesOf(crashBeforeIngesting(t), []int{0, 100}, func(files vfs.FS, _ *atomic.Int64) {
		check(t, open(t, "data", files).Close())
	}) {
		db := open(t, "data", c.files)
		if epoch := storedEpoch(t, db); epoch != 1 {
			t.Fatalf("epoch %d is stored", epoch)
		}
		check(t, db.Close())
	}
}

func TestAMissingStagedTableIsDamage(t *testing.T) {
	left := crashBeforeIngesting(t)
	names, err := left.List("data/staging")
	check(t, err)
	check(t, left.Remove("data/staging/"+names[0]))
	_, err = Open("data", Options{FS: left, Log: quiet})
	wantError(t, err, sqlerr.DataCorrupted, names[0])
}

func TestAFailedCommitHasItsTablesOnlyIfItHasItsBatch(t *testing.T) {
	var full atomic.Bool
	db := open(t, "data", errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if full.Load() && op.Kind == errorfs.OpFileWrite && strings.HasSuffix(op.Path, "-1.sst") {
			return syscall.ENOSPC
		}
		return nil
	})))
	want := func(epoch int, err error) {
		t.Helper()
		if stored := storedEpoch(t, db); !errors.Is(err, syscall.ENOSPC) || stored != epoch {
			t.Fatalf("epoch %d is stored after %v, want %d", stored, err, epoch)
		}
		wantNothingStaged(t, db)
	}
	want(0, commitEpoch(db, 1, func(*pebble.Batch) error { return syscall.ENOSPC }))
	want(2, commitEpoch(db, 2, func(b *pebble.Batch) error { return errors.Join(apply(b), syscall.ENOSPC) }))
	full.Store(true)
	want(2, commitEpoch(db, 3, apply))
	check(t, db.Close())
}

func TestExportNeverSplitsTablesFromTheirBatch(t *testing.T) {
	db := open(t, "data", vfs.NewMem())
	applied, exported := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(applied)
		for epoch := 1; epoch <= 20; epoch++ {
			if err := commitEpoch(db, epoch, func(b *pebble.Batch) error {
				defer func() { applied <- struct{}{} }()
				return apply(b)
			}); err != nil {
				t.Error(err)
			}
			// The next commit would keep that export waiting, and wait for it in turn.
			<-exported
		}
	}()
	for range applied {
		check(t, db.Export(func(files vfs.FS, folder string) error {
			copied, err := pebble.Open(folder, pebbleOptions(files, minMemory, db.events))
			check(t, err)
			storedEpoch(t, copied)
			return copied.Close()
		}))
		exported <- struct{}{}
	}
	check(t, db.Close())
}
