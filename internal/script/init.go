package script

import (
	"context"

	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// Init runs the scripts that set a server up, and stops at the first error. A statement
// that changes stored things takes effect once for a data directory, or for each edit if it replaces a relation. Rows are dropped.
func Init(ctx context.Context, e *engine.Engine, sources []*Source, notify func(query string, notice *sqlerr.Error)) error {
	session := e.NewSession(sessionOptions(notify, false))
	defer session.Close()
	return each(ctx, session, sources, notify, func(_ *step, statement *engine.Statement) error {
		if isCopyFrom(statement) {
			return sqlerr.New(sqlerr.FeatureNotSupported, "COPY … FROM STDIN cannot be in a start-up script").
				WithHint("Use INSERT, which adds its rows only at the first start.")
		}
		result, err := session.ExecuteOnce(ctx, statement)
		if err != nil {
			return err
		}
		defer result.Close()
		if result.Live {
			return sqlerr.New(sqlerr.FeatureNotSupported, "a push query cannot be in a start-up script").
				WithHint("To keep it running, write CREATE STREAM or CREATE TABLE … AS before it.")
		}
		return result.Discard(ctx)
	})
}
