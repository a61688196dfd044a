// Package sql turns text into syntax trees.
//
// Text is lexed by PostgreSQL's rules. Definitions and utility statements are
// parsed directly. A query is desugared into a skeleton in MySQL's dialect, whose
// structure the TiDB parser finds; no other package imports that parser.
//
// Every error is a *sqlerr.Error, and every function is safe for concurrent use.
package sql

import (
	"strings"
	"unicode/utf8"

	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// The limits past which a statement is refused.
const (
	// MaxStatementBytes bounds the text of one statement.
	MaxStatementBytes = 64 << 20
	// MaxQueryTokens bounds one query, or one value of an INSERT.
	MaxQueryTokens = 500_000
	// MaxDepth bounds the nesting of an expression. A chain of ANDs or of ORs is one level.
	MaxDepth = 500
	// MaxNesting bounds the depth of subqueries and joins.
	MaxNesting = 100
	// MaxNameBytes bounds an identifier.
	MaxNameBytes = 255
	// MaxParams is the highest $n, which is what the wire protocol can bind.
	MaxParams = 65535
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
	Variables Variables
	// InCatalog, if set, tells the relations of PostgreSQL's catalogs. A query that reads
	// only those folds to lower case regardless, as the tools that send such queries assume.
	InCatalog func(relation string) bool
}

// Split cuts a script at its semicolons, dropping empty statements. On a
// lexical error it also returns the statements before the one that has it.
func Split(text string) ([]Statement, error) {
	var statements []Statement
	for at := 0; ; {
		s, end, err := Next(text, at)
		if err != nil || s.Text == "" {
			return statements, err
		}
		statements, at = append(statements, s), end
	}
}

// SplitChecked is Split for statements that are sent together. As in PostgreSQL, a syntax error in a later one
// stops them all. Parse each in its turn, because one before it may change how names fold, or define a variable.
func SplitChecked(text string) ([]Statement, error) {
	statements, err := Split(text)
	if err != nil || len(statements) == 0 {
		return nil, err
	}
	for _, s := range statements[1:] {
		if _, err := Parse(s, Options{UpperCase: true}); err != nil && !s.UsesVariables() {
			return nil, err
		}
	}
	return statements, nil
}

// Next returns the first statement of a script from an offset on, and the offset
// after its semicolon. The statement's Text is empty if none is left.
func Next(text string, from int) (s Statement, end int, err error) {
	l := newLexer(text, 0)
	l.at = max(l.at, from)
	for {
		first := l.next()
		if first.key == `\` {
			line, _, _ := strings.Cut(text[first.start:], "\n")
			return Statement{Text: strings.TrimSpace(line), Offset: first.start, Directive: true}, first.start + len(line), nil
		}
		t, last := first, first.start
		for ; t.kind != endToken && t.key != ";"; t = l.next() {
			last = t.end
		}
		if l.err != nil {
			// A first token that fails has no start.
			return Statement{Offset: min(first.start, max(from, int(sqlerr.From(l.err).Pos)-1))}, len(text), l.err
		}
		if last > first.start || t.kind == endToken {
			return Statement{Text: text[first.start:last], Offset: first.start}, l.at, nil
		}
	}
}

// Parse parses one statement. Positions count from the start of its script.
func Parse(s Statement, options Options) (ast.Statement, error) {
	if err := checkText(s); err != nil {
		return nil, err
	}
	p := &parser{lexer: newLexer(s.Text, s.Offset), options: options}
	if p.variables = options.Variables; p.variables == nil {
		p.variables = Variables{}
	}
	p.advance()
	statement := p.statement()
	p.accept(";")
	if p.token.kind != endToken {
		p.unexpected()
	}
	if p.err != nil {
		return nil, p.err
	}
	if _, isQuery := statement.(*ast.Select); isQuery && options.UpperCase && p.readsCatalog && !p.readsOthers {
		return parseInLowerCase(s, options.Variables)
	}
	return statement, nil
}

func parseInLowerCase(s Statement, variables Variables) (ast.Statement, error) {
	statement, err := Parse(s, Options{Variables: variables})
	if err == nil {
		statement.(*ast.Select).LowerCase = true
	}
	return statement, err
}

func checkText(s Statement) error {
	if len(s.Text) > MaxStatementBytes {
		return sqlerr.New(sqlerr.LimitExceeded, "statement is longer than %d MiB", MaxStatementBytes>>20).
			At(sqlerr.Pos(s.Offset + 1)).WithHint("Load many rows with COPY or with several INSERTs.")
	}
	for i, r := range s.Text {
		if r == 0 || r == utf8.RuneError && !strings.HasPrefix(s.Text[i:], "\uFFFD") {
			return sqlerr.New(sqlerr.InvalidCharacter, `invalid byte sequence for encoding "UTF8": 0x%02x`, s.Text[i]).
				At(sqlerr.Pos(s.Offset + i + 1))
		}
	}
	return nil
}

// QuoteIdentifier returns name as it must be written where unquoted names fold to lower case.
func QuoteIdentifier(name string) string {
	l := newLexer(name, 0)
	if t := l.next(); t.kind == wordToken && t.key == name && !reserved[name] && !isDigit(name[0]) && !strings.Contains(name, referenceStart) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}
