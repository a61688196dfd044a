package script

import (
	"context"
	"strings"

	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// The directives that only a golden test has.
const (
	clockDirective   = `\clock`
	restartDirective = `\restart`
)

func sessionOptions(notify func(query string, notice *sqlerr.Error), endWhenCaughtUp bool) engine.SessionOptions {
	return engine.SessionOptions{
		Database: engine.FirstUser, EndWhenCaughtUp: endWhenCaughtUp,
		Notify: func(notice *sqlerr.Error) { notify("", notice) },
	}
}

// each parses the statements of scripts and passes them to execute, until one fails.
func each(ctx context.Context, session *engine.Session, sources []*Source, notify func(string, *sqlerr.Error), execute func(*step, *engine.Statement) error) error {
	for _, source := range sources {
		for s, err := range source.steps(Load) {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if err == nil {
				err = parseAndExecute(session, s, execute)
			}
			if err != nil {
				return s.fail(err)
			}
		}
	}
	if session.Transaction() != engine.Idle {
		notify("", sqlerr.New(sqlerr.Warning, "the script ended inside a transaction, whose rows are not stored").WithHint("End it with COMMIT."))
	}
	return nil
}

func parseAndExecute(session *engine.Session, s *step, execute func(*step, *engine.Statement) error) error {
	if s.Directive {
		return checkIsInclude(s)
	}
	statement, err := session.Parse(s.Statement)
	if err != nil {
		return err
	}
	return execute(s, statement)
}

func checkIsInclude(s *step) error {
	switch name, _ := s.directive(); name {
	case includeDirective:
		return nil
	case clockDirective, restartDirective:
		return sqlerr.New(sqlerr.FeatureNotSupported, "%s works only in golden tests", name).
			WithHint("Run the script with chronos-sqld test.")
	default:
		return sqlerr.New(sqlerr.SyntaxError, "unknown directive %s", name).
			WithHint(`Scripts have \i FILE, and golden tests also \clock and \restart.`)
	}
}

// executeToPrint runs a statement whose rows, if it has any, are to be printed.
func executeToPrint(ctx context.Context, session *engine.Session, statement *engine.Statement) (*engine.Result, error) {
	if to, copies := statement.AST.(*ast.CopyTo); copies && to.Options.Binary {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "binary COPY needs a driver that takes the rows").WithHint("Use FORMAT text or csv.")
	}
	return session.Execute(ctx, statement, nil)
}

func isCopyFrom(statement *engine.Statement) bool {
	_, is := statement.AST.(*ast.CopyFrom)
	return is
}

// copyFrom feeds a COPY … FROM STDIN the lines that follow it.
func copyFrom(ctx context.Context, session *engine.Session, s *step, statement *engine.Statement) (rows int64, err error) {
	data, err := s.takeData()
	if err != nil {
		return 0, err
	}
	return session.CopyFrom(ctx, statement, strings.NewReader(data))
}
