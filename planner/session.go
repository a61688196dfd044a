package planner

import (
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// sessionFunction takes no arguments, and reads the clock or the session instead of a row.
type sessionFunction struct {
	expr.Doc
	value func(binder) (*plan.Expr, error)
}

var sessionFunctions = []sessionFunction{
	clockFunction("now()", "", types.Timestamp, "The wall clock: at a pull query's start, or else as each row is processed."),
	clockFunction("current_timestamp", "now", types.Timestamp, "The same as now()."),
	clockFunction("proctime()", "now", types.Timestamp, "The same as now()."),
	clockFunction("current_date", "", types.Date, "The date of now(), in UTC."),
	clockFunction("current_time", "", types.Time, "The time of day of now(), in UTC."),
	textFunction("version()", "The server's name and version.", func(b binder) string { return b.Version }),
	textFunction("current_user", "The user who is connected.", func(b binder) string { return b.User }),
	textFunction("current_database()", "The database that the client named.", func(b binder) string { return b.Database }),
	textFunction("current_schema()", "Always public.", func(binder) string { return "public" }),
}

func clockFunction(call, synonymOf string, kind types.Kind, summary string) sessionFunction {
	return sessionFunction{sessionDoc(call, synonymOf, summary), func(b binder) (*plan.Expr, error) { return expr.Cast(b.now(), types.Of(kind)) }}
}

func textFunction(call, summary string, text func(binder) string) sessionFunction {
	return sessionFunction{sessionDoc(call, "", summary), func(b binder) (*plan.Expr, error) {
		return expr.Const(types.Value{Type: types.Of(types.String), Str: text(b)}), nil
	}}
}

func sessionDoc(call, synonymOf, summary string) expr.Doc {
	return expr.Doc{
		Name: strings.TrimSuffix(call, "()"), Signature: call, Summary: summary, SynonymOf: synonymOf,
		Category: "The clock and the session", Example: call + " IS NOT NULL → t",
	}
}

// findSessionFunction returns nil if there is none of the name.
func findSessionFunction(name string) *sessionFunction {
	if i := slices.IndexFunc(sessionFunctions, func(f sessionFunction) bool { return f.Name == name }); i >= 0 {
		return &sessionFunctions[i]
	}
	return nil
}

func scalarFunctions() []expr.Doc {
	return append(expr.Functions(), mapped(sessionFunctions, func(f sessionFunction) expr.Doc { return f.Doc })...)
}
