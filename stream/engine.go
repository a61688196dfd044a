package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/chronos-sql/chronos/connectors/file"
	"github.com/chronos-sql/chronos/connectors/registry"
	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// Config configures an [Engine]. The zero value is ready to use.
type Config struct {
	// DataDir holds state, streams and tables, in the format of chronos-sqld. One engine
	// has it open at a time. The default is a temporary directory, which Close removes.
	DataDir string
	// Kafka lists brokers as host:port. By default there are none, and only CREATE CONNECTION reaches Kafka.
	Kafka []string
	// SchemaRegistry is the URL of those brokers' registry. By default there is none.
	SchemaRegistry string
	// FileRoot is the folder within which SQL may read and write files. By default it may use none. Pipelines may use any.
	FileRoot string
	// MemoryLimit is the bytes that the engine should stay within. State beyond a third of it spills to disk. The default is 1 GiB.
	MemoryLimit int64
	// Parallelism is the most tasks that a step runs as, and may change between
	// runs. The default is GOMAXPROCS. If every source has one partition, each step has one task, which keeps the input's order.
	Parallelism int
	// Functions are added to SQL, on this engine only. By default there are none.
	Functions []Function
	// Now is the clock of processing time. The default is time.Now.
	Now func() time.Time
	// Log takes warnings, such as of records set aside, and failures in the background. The default is slog.Default(), for warnings and errors only.
	Log *slog.Logger
}

const defaultMemoryLimit = 1 << 30

// ErrClosed is the error of using an engine that has been closed.
var ErrClosed = errors.New("the engine is closed")

// Engine is an open data directory, with its persistent SQL queries running.
type Engine struct {
	inner     *engine.Engine
	dataDir   string
	temporary bool
	log       *slog.Logger

	// life ends when Close begins, which then waits for users.
	life  context.Context
	end   context.CancelCauseFunc
	mu    sync.Mutex
	users sync.WaitGroup
	close func() error
}

// Open opens a data directory, making it if need be, and resumes its persistent SQL queries. Pipelines resume when they are started.
func Open(config Config) (*Engine, error) { return open(config, engine.Config{}) }

// open takes the settings that only tests change in inner.
func open(config Config, inner engine.Config) (_ *Engine, err error) {
	if config.MemoryLimit < 0 || config.Parallelism < 0 {
		return nil, errors.New("neither MemoryLimit nor Parallelism can be negative")
	}
	e := &Engine{dataDir: config.DataDir, temporary: config.DataDir == "", log: cmp.Or(config.Log, slog.New(warnings{slog.Default().Handler()}))}
	if inner.Registered, err = register(config.Functions); err != nil {
		return nil, err
	}
	if config.FileRoot != "" {
		if inner.Files, err = file.Within(config.FileRoot); err != nil {
			return nil, err
		}
	}
	if config.SchemaRegistry != "" {
		if inner.Registry, err = registry.New(registry.Options{URL: config.SchemaRegistry}); err != nil {
			return nil, err
		}
	}
	if e.temporary {
		if e.dataDir, err = os.MkdirTemp("", "chronos-"); err != nil {
			return nil, err
		}
	}
	inner.DataDir, inner.Temporary = e.dataDir, e.temporary
	inner.Kafka, inner.Parallelism, inner.Now = config.Kafka, config.Parallelism, config.Now
	inner.MemoryLimit, inner.Log, inner.Notify, inner.Version = cmp.Or(config.MemoryLimit, defaultMemoryLimit), e.log, e.notify, "embedded"
	if e.inner, err = engine.Open(inner); err != nil {
		return nil, errors.Join(withHint(err), e.removeIfTemporary())
	}
	e.life, e.end = context.WithCancelCause(context.Background())
	e.close = sync.OnceValue(func() error {
		e.mu.Lock()
		e.end(ErrClosed)
		e.mu.Unlock()
		e.users.Wait()
		return errors.Join(e.inner.Close(), e.removeIfTemporary())
	})
	return e, nil
}

func (e *Engine) removeIfTemporary() error {
	if !e.temporary {
		return nil
	}
	return os.RemoveAll(e.dataDir)
}

func (e *Engine) notify(query string, notice *sqlerr.Error) {
	level := slog.LevelWarn
	if notice.Code == sqlerr.Success {
		level = slog.LevelDebug
	}
	e.log.Log(context.Background(), level, notice.Message, "query", query)
}

// DataDir returns the data directory, temporary or not.
func (e *Engine) DataDir() string { return e.dataDir }

// Close stops every job, query and server, commits what they have processed, and closes the data directory. No window closes.
func (e *Engine) Close() error { return e.close() }

// enter makes Close wait until leave is called, and returns a context that Close also ends.
func (e *Engine) enter(ctx context.Context) (_ context.Context, leave func(), _ error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.life.Err() != nil {
		return nil, nil, ErrClosed
	}
	e.users.Add(1)
	ctx, cancel := context.WithCancelCause(ctx)
	unwatch := context.AfterFunc(e.life, func() { cancel(ErrClosed) })
	return ctx, func() {
		unwatch()
		cancel(nil)
		e.users.Done()
	}, nil
}

// warnings is a handler that drops what a server would log of its routine, and a library should not.
type warnings struct{ slog.Handler }

func (w warnings) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && w.Handler.Enabled(ctx, level)
}

func (w warnings) WithAttrs(attrs []slog.Attr) slog.Handler {
	return warnings{w.Handler.WithAttrs(attrs)}
}

func (w warnings) WithGroup(name string) slog.Handler { return warnings{w.Handler.WithGroup(name)} }

// withHint adds to an error's text the fix that it knows of, which SQL's clients show apart.
func withHint(err error) error {
	if worded, is := errors.AsType[*sqlerr.Error](err); is && worded.Hint != "" {
		return fmt.Errorf("%w. %s", err, worded.Hint)
	}
	return err
}
