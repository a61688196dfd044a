// Package setting is the table of the settings that a session has: their names, their defaults and
// the values that each accepts. It is pure. A session's own values are the engine's to keep.
package setting

import (
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// Setting is one row of the table.
type Setting struct {
	Name, Default, Summary string
	// Reported settings are sent to clients whenever they change.
	Reported bool
	// accept returns the value to keep, or false. Nil makes the setting read-only.
	accept func(value string) (string, bool)
	// allowed describes the values, for errors.
	allowed string
}

// Fixed reports whether no session can change the setting.
func (s *Setting) Fixed() bool { return s.accept == nil }

// streamsPrefix may come before the name of a setting that ksqlDB passes on to Kafka Streams.
const streamsPrefix = "ksql.streams."

// Find returns the setting of a name in any case, or fails with a suggestion.
func Find(name ast.Name) (*Setting, error) {
	bare := strings.TrimPrefix(strings.ToLower(name.Text), streamsPrefix)
	if at := slices.IndexFunc(All, func(s Setting) bool { return strings.EqualFold(s.Name, bare) }); at >= 0 {
		return &All[at], nil
	}
	names := make([]string, len(All))
	for i, known := range All {
		names[i] = known.Name
	}
	err := sqlerr.New(sqlerr.UndefinedObject, "unrecognized configuration parameter %q", name.Text).At(name.Pos)
	if near := expr.Suggest(name.Text, names); near != "" {
		return nil, err.WithHint("Perhaps you meant %q.", near)
	}
	return nil, err.WithHint("SHOW ALL lists the settings.")
}

// Check returns the setting that a SET names, and the value to keep.
func Check(tree *ast.Set) (*Setting, string, error) {
	known, err := Find(tree.Name)
	if err != nil {
		return nil, "", err
	}
	if known.Fixed() {
		return nil, "", sqlerr.New(sqlerr.ObjectNotInRequiredState, "parameter %q cannot be changed", known.Name).At(tree.Name.Pos)
	}
	value, ok := known.accept(tree.Value)
	if !ok {
		return nil, "", sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for parameter %q: %q", known.Name, tree.Value).
			At(tree.ValuePos).WithHint("Available values: %s.", known.allowed)
	}
	return known, value, nil
}
