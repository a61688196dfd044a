// Package sql turns text into syntax trees.
package sql

import (
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// Statement is one statement of a script, without its semicolon.
type Statement struct {
	Text string
	// Offset is where Text starts in the script, in bytes from 0.
	Offset int
	// Directive marks a line that starts with a backslash.
	Directive bool
}

// Options are the session's settings that affect parsing.
type Options struct {
	// UpperCase folds unquoted names to upper case instead of lower.
	UpperCase bool
}

var errNoGrammar = sqlerr.New(sqlerr.FeatureNotSupported, "the grammar is not built yet")

// Split cuts a script into statements.
func Split(text string) ([]Statement, error) { return nil, errNoGrammar }

// Parse parses one statement.
func Parse(s Statement, options Options) (ast.Statement, error) { return nil, errNoGrammar }

// QuoteIdentifier returns name as it must be written in SQL.
func QuoteIdentifier(name string) string { return name }
