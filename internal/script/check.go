package script

import (
	"context"
	"log/slog"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// Check plans scripts, in order and in one session, and passes report each error. It runs
// no query, and reads nothing but the scripts. It returns how many statements there were.
func Check(ctx context.Context, sources []*Source, report func(*Error)) (statements int, err error) {
	e, err := engine.Open(engine.Config{
		DataDir: "/chronos-check", FS: vfs.NewMem(), Offline: true, PlanOnly: true, MemoryLimit: testMemory, Log: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return 0, err
	}
	session := e.NewSession(sessionOptions(func(string, *sqlerr.Error) {}, false))
	check := func(s *step, statement *engine.Statement) error {
		if isCopyFrom(statement) {
			if _, err := s.takeData(); err != nil {
				return err
			}
		}
		return session.Check(ctx, statement)
	}
	for _, source := range sources {
		for s, err := range source.steps(Load) {
			if !s.Directive {
				statements++
			}
			if name, _ := s.directive(); err == nil && name != clockDirective && name != restartDirective {
				err = parseAndExecute(session, s, check)
			}
			if err != nil {
				report(s.fail(err))
			}
		}
	}
	session.Close()
	return statements, e.Close()
}

// CheckSummary words the outcome of a Check.
func CheckSummary(statements, failures int) string {
	return count(int64(statements), "statement") + ", " + count(int64(failures), "error")
}
