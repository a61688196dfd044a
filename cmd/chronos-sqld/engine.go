package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/chronos-sql/chronos/connectors/file"
	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/state"
)

const (
	minMemory = 32 << 20
	// outsideHeapShare leaves a part of the limit for the program's code, and for
	// Pebble's cache and memtables, which a build with cgo keeps outside Go's heap.
	outsideHeapShare = 4
)

// engineFlags are those that serve and run share.
type engineFlags struct {
	Kafka []string `placeholder:"HOST:PORT" help:"Kafka brokers to start from."`
	registryFlags
	FileRoot    string      `placeholder:"DIR" help:"Confine the files that SQL reads and writes to this folder. Without it, serve allows no file and run allows any."`
	BackupRoot  string      `placeholder:"DIR" help:"Confine BACKUP TO 'file://…' to this folder. Default: the file root or, with none, any folder."`
	MemoryLimit memoryLimit `placeholder:"SIZE" help:"Memory for the whole process, such as 2GiB; state beyond it spills to disk. Default: half of the machine's or container's."`
	Parallelism uint16      `placeholder:"N" help:"Tasks for each stage of a query. Default: one for each CPU."`
	connectionFlags
}

// memoryLimit is a number of bytes, or zero for the default.
type memoryLimit int64

func (m *memoryLimit) UnmarshalText(text []byte) error {
	bytes, err := planner.ParseSize(string(text))
	if err != nil {
		return fmt.Errorf("%q is not a size such as 512MiB or 2GiB", text)
	}
	if bytes < minMemory {
		return fmt.Errorf("%s is less than the least that works, %dMiB", text, minMemory>>20)
	}
	*m = memoryLimit(bytes)
	return nil
}

func (m memoryLimit) bytes() (int64, error) {
	if m != 0 {
		return int64(m), nil
	}
	available, err := memlimit.FromSystem()
	if err != nil {
		return 0, fmt.Errorf("cannot find how much memory there is, so give --memory-limit: %w", err)
	}
	if allowed, err := memlimit.FromCgroup(); err == nil {
		available = min(available, allowed)
	}
	return max(int64(available/2), minMemory), nil
}

// open completes config from the flags, limits the process's memory, and opens the engine.
func (f *engineFlags) open(config engine.Config) (*engine.Engine, error) {
	var err error
	if f.FileRoot != "" {
		if config.Files, err = file.Within(f.FileRoot); err != nil {
			return nil, err
		}
	}
	if dir := cmp.Or(f.BackupRoot, f.FileRoot); dir != "" {
		root, err := file.Within(dir)
		if err != nil {
			return nil, err
		}
		config.Backups = &root
	}
	if config.MemoryLimit, err = f.MemoryLimit.bytes(); err != nil {
		return nil, err
	}
	if err := errors.Join(f.confineSecrets(&config), f.configureKafka(&config)); err != nil {
		return nil, err
	}
	state.LimitHeap(config.MemoryLimit - config.MemoryLimit/outsideHeapShare)
	config.Parallelism, config.Version = int(f.Parallelism), version()
	return engine.Open(config)
}
