package simulation

import (
	"errors"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/chronos-sql/chronos/storage/crashtest"
)

// disk is the data directory's file system, which can crash or fill up.
//
// A crash only records what would have survived it, in the data directory and in
// the sink's folder. The engine goes on, and all that it does from then is thrown away.
type disk struct {
	sinkFolder string
	dice       dice

	mu     sync.Mutex
	memory *crashtest.FS
	// crashes lists how many more writes come before each crash.
	crashes []int
	wreck   *wreck
	// refused, if it is set, is called when the engine finds the disk full.
	refused func()
}

// crashPoints are the operations that count as writes.
var crashPoints = []errorfs.OpKind{errorfs.OpFileWrite, errorfs.OpFileSync, errorfs.OpFileSyncData, errorfs.OpRename}

// wreck is what a crash leaves.
type wreck struct {
	memory *crashtest.FS
	sink   map[string]string
}

func (d *disk) fileSystem() vfs.FS { return errorfs.Wrap(d.memory, errorfs.InjectorFunc(d.before)) }

func (d *disk) before(op errorfs.Op) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if op.Kind == errorfs.OpGetDiskUsage && d.refused != nil {
		d.refused()
	}
	if !slices.Contains(crashPoints, op.Kind) || d.wreck != nil || len(d.crashes) == 0 {
		return nil
	}
	if d.crashes[0]--; d.crashes[0] < 0 {
		// The sink comes first: it may be behind what is durable, but never ahead.
		d.wreck = &wreck{sink: stableCopy(d.sinkFolder)}
		d.wreck.memory = d.memory.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: pick(d.dice, 0, 0, 50, 100), RNG: rand.New(d.dice)})
		d.crashes = d.crashes[1:]
	}
	return nil
}

func (d *disk) crashed() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.wreck != nil
}

// disarm calls off the crashes to come, and returns how many there were.
func (d *disk) disarm() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	left := len(d.crashes)
	d.crashes = nil
	return left
}

// rewind puts everything back as it was at the crash. The engine must be closed.
func (d *disk) rewind() error {
	left := d.wreck
	d.memory, d.wreck = left.memory, nil
	errs := []error{os.RemoveAll(d.sinkFolder)}
	for path, content := range left.sink {
		folder, name := filepath.Split(path)
		if errs = append(errs, os.MkdirAll(folder, 0o700)); name != "" {
			errs = append(errs, os.WriteFile(path, []byte(content), 0o600))
		}
	}
	return errors.Join(errs...)
}

// fill leaves no room on the disk until the function that it returns is called.
func (d *disk) fill(refused func()) (free func()) {
	set := func(usage vfs.DiskUsage, refused func()) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.memory.TestingSetDiskUsage(usage)
		d.refused = refused
	}
	set(vfs.DiskUsage{TotalBytes: 1 << 30, UsedBytes: 1 << 30}, refused)
	return func() { set(vfs.DiskUsage{}, nil) }
}

// stableCopy returns a folder's files as they were at one moment, by reading until it gets the same twice.
func stableCopy(folder string) map[string]string {
	var previous map[string]string
	for {
		contents, err := readFolder(folder)
		if err == nil && previous != nil && maps.Equal(contents, previous) {
			return contents
		}
		previous = contents
	}
}

// readFolder returns the contents of the files under a folder, by path. A folder's own path ends with a separator.
func readFolder(folder string) (map[string]string, error) {
	contents := map[string]string{}
	return contents, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			contents[path+string(filepath.Separator)] = ""
			return nil
		}
		content, err := os.ReadFile(path)
		contents[path] = string(content)
		return err
	})
}
