package sql

import (
	"regexp"
	"strings"

	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// Variables holds the values that DEFINE has given, by name in lower case.
//
// A reference, ${name}, is replaced within its token, so no value can change the shape of a statement.
// In quotes the value is text, and a name that is not defined stays as it is written.
// Elsewhere the result must be one name or literal.
type Variables map[string]string

const referenceStart = "${"

var (
	// A reference with a second dollar before it stands for itself.
	variableReference = regexp.MustCompile(`\$?\$\{(\w+)\}`)
	leadingReference  = regexp.MustCompile(`^\$\{\w+\}`)
)

// UsesVariables reports whether the statement may parse only once its session has defined them.
func (s Statement) UsesVariables() bool { return strings.Contains(s.Text, referenceStart) }

// Substitute returns the text of a statement that parses, with its references replaced.
func (v Variables) Substitute(text string) string {
	if len(v) == 0 || !strings.Contains(text, referenceStart) {
		return text
	}
	var out strings.Builder
	l := newLexer(text, 0)
	l.variables = v
	copied := 0
	for t := l.next(); t.kind != endToken; t = l.next() {
		if strings.Contains(text[t.start:t.end], referenceStart) {
			out.WriteString(text[copied:t.start] + t.spelling())
			copied = t.end
		}
	}
	return out.String() + text[copied:]
}

func (t token) spelling() string {
	switch {
	case t.kind == stringToken:
		return "'" + strings.ReplaceAll(t.text, "'", "''") + "'"
	case t.kind == quotedToken:
		return `"` + strings.ReplaceAll(t.text, `"`, `""`) + `"`
	case strings.HasPrefix(t.text, "-"):
		return " " + t.text // After another minus, it would start a comment.
	}
	return t.text
}

// word reads a keyword or a name, either of which may hold references.
func (l *lexer) word() string {
	start := l.at
	for {
		l.skip(isAlphanumeric)
		if !l.startsWith("$") {
			return l.text[start:l.at]
		}
		l.at += max(l.referenceLength(), 1)
	}
}

// referenceLength returns 0 unless a reference is next.
func (l *lexer) referenceLength() int { return len(leadingReference.FindString(l.text[l.at:])) }

// substitute replaces the references in a token.
func (l *lexer) substitute(t token) token {
	written := t.text
	t.text = variableReference.ReplaceAllStringFunc(written, func(reference string) string {
		name := strings.Trim(reference, "${}")
		value, defined := l.variables[foldCase(name, false)]
		switch {
		case !defined && t.kind == wordToken:
			l.fail(sqlerr.New(sqlerr.UndefinedObject, "variable %.80q is not defined", name).At(l.pos(t.start)).
				WithHint("Write DEFINE %.80s = '…' first.", name))
		case defined && strings.HasPrefix(reference, "$$"):
			return reference[1:]
		case defined:
			if l.substituted += len(value); l.substituted <= MaxStatementBytes {
				return value
			}
			l.fail(sqlerr.New(sqlerr.LimitExceeded, "variables make the statement longer than %d MiB", MaxStatementBytes>>20).At(l.pos(t.start)))
		}
		return reference
	})
	if t.kind == stringToken || t.kind == quotedToken && t.text != "" {
		return t
	}
	unsigned := strings.TrimPrefix(t.text, "-")
	inner := newLexer(unsigned, 0)
	only := inner.next()
	if unsigned != t.text {
		only.text = t.text
	}
	switch {
	case only.start > 0, only.end < len(unsigned), unsigned != t.text && only.kind != numberToken,
		!only.isName() && only.kind != stringToken && only.kind != numberToken:
		l.fail(sqlerr.New(sqlerr.SyntaxError, "%.80s does not give one name, number or string", written).At(l.pos(t.start)).
			WithHint("To use a value as text, put the reference in single quotes."))
	}
	only.start, only.end = t.start, t.end
	return only
}

func (p *parser) define() ast.Statement {
	s := &ast.Define{Name: p.variableName()}
	p.expect("=")
	s.Value = p.stringValue()
	return s
}

func (p *parser) undefine() ast.Statement { return &ast.Undefine{Name: p.variableName()} }

func (p *parser) variableName() ast.Name {
	name := ast.Name{Text: p.token.key, Pos: p.here()}
	if reference := referenceStart + name.Text + "}"; leadingReference.FindString(reference) != reference {
		p.expected("a variable's name, made of letters, digits and underscores")
	}
	p.advance()
	return name
}
