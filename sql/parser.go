package sql

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// reserved holds the words that name a column or relation only if quoted. Every
// other keyword is one only where a name could not stand.
var reserved = wordSet(`all and as case create current_date current_schema current_time current_timestamp
	current_user distinct else end false from group having in is like not null or order select then true union when where with`)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// parser is a lexer with its current token. The first error ends the input, so
// rules run on to their end without checking, and what they return is dropped.
type parser struct {
	lexer
	options Options
	token   token
	// nesting counts the subqueries and joins around the token, and embedding the expressions that are parsed apart.
	nesting, embedding int
	// readsCatalog and readsOthers say which kinds of relation FROM has named, by Options.InCatalog.
	readsCatalog, readsOthers bool
	// secret is true if any token may be a password, so that errors must not quote it.
	secret bool
	// existsAt is where the query of the latest EXISTS starts. It needs no select list.
	existsAt int
}

func (p *parser) advance() token {
	t := p.token
	p.token = p.next()
	// To PostgreSQL, such a name is a slip in a number.
	if p.token.kind == wordToken && isDigit(p.token.text[0]) && !p.options.UpperCase && t.key != "as" {
		p.failAt(p.token.start, junkAfterNumber)
		p.token = p.next()
	}
	// Text copied from a web page has these, and an error about the joined words would look absurd.
	if p.token.kind == wordToken && strings.ContainsFunc(p.token.text, unicode.IsSpace) {
		p.failAt(p.token.start+strings.IndexFunc(p.token.text, unicode.IsSpace), "a no-break or other special space must be retyped as an ordinary one")
		p.token = p.next()
	}
	if p.token.kind == symbolToken && p.token.text[0] < ' ' {
		p.failAt(p.token.start, "a control character must be removed; it may be part of a terminal's colour code")
		p.token = p.next()
	}
	return t
}

func (p *parser) peek() token {
	ahead := p.lexer
	return ahead.next()
}

func (p *parser) here() sqlerr.Pos { return p.pos(p.token.start) }

func (p *parser) fail(err *sqlerr.Error) {
	p.lexer.fail(err)
	p.advance()
}

// sees reports whether the next tokens are the space-separated words and symbols of phrase.
func (p *parser) sees(phrase string) bool {
	key := p.token.key
	if key == "" || key[0] != phrase[0] {
		return false
	}
	rest, ok := strings.CutPrefix(phrase, key)
	if !ok || rest == "" || rest[0] != ' ' {
		return ok && rest == ""
	}
	ahead := p.lexer
	for key := range strings.FieldsSeq(rest) {
		if ahead.next().key != key {
			return false
		}
	}
	return true
}

// accept moves past the first of the phrases that is next, if any is.
func (p *parser) accept(phrases ...string) bool {
	for _, phrase := range phrases {
		if p.sees(phrase) {
			for range strings.Count(phrase, " ") + 1 {
				p.advance()
			}
			return true
		}
	}
	return false
}

func (p *parser) expect(phrase string) {
	for key := range strings.FieldsSeq(phrase) {
		if !p.accept(key) {
			p.expected(strings.ToUpper(phrase))
		}
	}
}

func (p *parser) syntaxError(t token) *sqlerr.Error {
	if t.kind == endToken {
		return sqlerr.New(sqlerr.SyntaxError, "syntax error at end of input").At(p.pos(t.start))
	}
	if p.secret {
		return sqlerr.New(sqlerr.SyntaxError, "syntax error").At(p.pos(t.start))
	}
	return sqlerr.New(sqlerr.SyntaxError, `syntax error at or near "%.80s"`, p.text[t.start:t.end]).At(p.pos(t.start))
}

func (p *parser) expected(what string) {
	err := p.syntaxError(p.token)
	if p.token.kind == quotedToken {
		p.fail(err.WithHint("Expected %s. Strings take single quotes.", what))
		return
	}
	p.fail(err.WithHint("Expected %s.", what))
}

// unexpected refuses a token that follows a complete statement.
func (p *parser) unexpected() {
	err := p.syntaxError(p.token)
	if _, starts := statementRules[p.token.key]; starts {
		err = err.WithHint("Is a semicolon missing before this?")
	}
	p.fail(err)
}

func (p *parser) unsupported(feature string) { p.fail(notSupported(feature, p.here())) }

func notSupported(feature string, pos sqlerr.Pos) *sqlerr.Error {
	return sqlerr.New(sqlerr.FeatureNotSupported, "%s is not supported", feature).At(pos)
}

// refusal names the feature that a phrase introduces.
type refusal struct{ phrase, feature string }

func (p *parser) refuse(refusals []refusal) {
	for _, r := range refusals {
		if p.sees(r.phrase) {
			p.unsupported(r.feature)
		}
	}
}

// label reads an identifier in a place where even a reserved word is one.
func (p *parser) label() ast.Name {
	name := ast.Name{Text: p.token.text, Pos: p.here()}
	switch {
	case !p.token.isName():
		p.expected("a name")
	case len(name.Text) > MaxNameBytes:
		p.fail(sqlerr.New(sqlerr.NameTooLong, "identifier is longer than %d bytes", MaxNameBytes).At(name.Pos))
	case p.token.kind == wordToken:
		name.Text = foldCase(name.Text, p.options.UpperCase)
	}
	p.advance()
	return name
}

func (p *parser) name() ast.Name {
	if reserved[p.token.key] {
		p.fail(p.syntaxError(p.token).WithHint(`%s is a reserved word. As a name it needs double quotes: "%s".`,
			strings.ToUpper(p.token.key), p.token.key))
	}
	return p.label()
}

// nameOrAll returns no name for ALL.
func (p *parser) nameOrAll() ast.Name {
	if p.accept("all") {
		return ast.Name{}
	}
	return p.name()
}

// list reads comma-separated items in parentheses.
func (p *parser) list(item func()) {
	p.expect("(")
	for item(); p.accept(","); {
		item()
	}
	if !p.accept(")") {
		p.expected(`"," or ")"`)
	}
}

func (p *parser) optionalColumnList() (columns []ast.Name) {
	if p.sees("(") && !p.sees("( select") && !p.sees("( with") {
		p.list(func() { columns = append(columns, p.name()) })
	}
	return columns
}

func (p *parser) stringValue() string {
	if p.token.kind != stringToken {
		p.expected("a string")
	}
	return p.advance().text
}

func (p *parser) integer(least, most int64) int64 {
	if p.token.kind != numberToken {
		p.expected("a number")
	}
	n, err := strconv.ParseInt(p.token.text, 10, 64)
	if err != nil || n < least || n > most {
		p.fail(sqlerr.New(sqlerr.InvalidParameterValue, "%.80s is not a whole number from %d to %d", p.token.text, least, most).At(p.here()))
		return least
	}
	p.advance()
	return n
}

// optionValue reads a string, a signed number or a word, as text.
func (p *parser) optionValue() string {
	switch {
	case p.token.kind == wordToken:
		return p.advance().key
	case p.sees("-") && p.peek().kind == numberToken:
		return p.advance().text + p.advance().text
	case p.token.kind != stringToken && p.token.kind != numberToken && p.token.kind != quotedToken:
		p.expected("a value")
	}
	return p.advance().text
}
