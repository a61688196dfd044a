package sql

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	quotedToken
	stringToken
	numberToken
	paramToken
	symbolToken
)

type token struct {
	kind tokenKind
	// text has had its quotes and escapes resolved.
	text string
	// key is what the grammar matches: a word in lower case, or a symbol. Other tokens have none.
	key        string
	start, end int
}

func (t token) isName() bool { return t.kind == wordToken || t.kind == quotedToken }

const (
	operatorBytes   = "+-*/<>=~!@#%^&|?"
	junkAfterNumber = "trailing junk after numeric literal"
	// maxOperatorBytes keeps a run of signs, each of which is a token, from being read again and again.
	maxOperatorBytes = 8
)

// lexer reads tokens by PostgreSQL's rules, plus ksqlDB's backticks. A copy of
// it is a bookmark. After the first error it gives only endTokens.
type lexer struct {
	text string
	// base is the offset of text in its script.
	base int
	at   int
	err  *sqlerr.Error
	// variables is nil where references are to be left as they are. substituted counts the bytes of their values so far.
	variables   Variables
	substituted int
}

func newLexer(text string, base int) lexer {
	return lexer{text: text, base: base, at: len(text) - len(strings.TrimPrefix(text, "\uFEFF"))}
}

func (l *lexer) pos(offset int) sqlerr.Pos { return sqlerr.Pos(l.base + offset + 1) }

func (l *lexer) fail(err *sqlerr.Error) {
	if l.err == nil {
		l.err = err
	}
	l.at = len(l.text)
}

func (l *lexer) failAt(offset int, problem string) {
	l.fail(sqlerr.New(sqlerr.SyntaxError, "%s", problem).At(l.pos(offset)))
}

// byteAt returns 0 past the end.
func (l *lexer) byteAt(offset int) byte {
	if offset < len(l.text) {
		return l.text[offset]
	}
	return 0
}

func (l *lexer) skip(accept func(byte) bool) {
	for l.at < len(l.text) && accept(l.text[l.at]) {
		l.at++
	}
}

func (l *lexer) startsWith(prefix string) bool { return strings.HasPrefix(l.text[l.at:], prefix) }

func isSpace(c byte) bool { return c == ' ' || '\t' <= c && c <= '\r' }
func isDigit(c byte) bool { return '0' <= c && c <= '9' }
func isLetter(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c >= utf8.RuneSelf
}
func isAlphanumeric(c byte) bool { return isLetter(c) || isDigit(c) }

// foldCase changes only ASCII letters, as PostgreSQL does.
func foldCase(word string, upper bool) string {
	from, to := 'A', 'a'
	if upper {
		from, to = to, from
	}
	return strings.Map(func(r rune) rune {
		if from <= r && r < from+26 {
			return r - from + to
		}
		return r
	}, word)
}

func (l *lexer) next() token {
	l.skipSpaceAndComments()
	t := token{start: l.at}
	switch c, following := l.byteAt(l.at), l.byteAt(l.at+1); {
	case l.at == len(l.text):
	case c == '\'':
		t.kind, t.text = stringToken, l.stringLiteral(false)
	case c|0x20 == 'e' && following == '\'':
		t.kind, t.text = stringToken, l.stringLiteral(true)
	case c == '"' || c == '`':
		t.kind, t.text = quotedToken, l.quoted(false)
		if t.text == "" {
			l.failAt(t.start, "zero-length delimited identifier")
		}
	case isLetter(c), c == '$' && l.referenceLength() > 0, isDigit(c) && l.seesDigitName():
		t.kind, t.text = wordToken, l.word()
		t.key = foldCase(t.text, false)
	case isDigit(c) || c == '.' && isDigit(following):
		t.kind, t.text = numberToken, l.number()
	case c == '$' && isDigit(following):
		l.at++
		t.kind, t.text = paramToken, l.number()
	case c == '$':
		t.kind, t.text = stringToken, l.dollarQuoted()
	default:
		t.kind, t.text = symbolToken, l.symbol()
		t.key = t.text
	}
	if t.end = l.at; l.variables != nil && strings.Contains(t.text, referenceStart) {
		t = l.substitute(t)
	}
	if l.err != nil {
		return token{start: l.at, end: l.at}
	}
	return t
}

func (l *lexer) skipSpaceAndComments() {
	for {
		l.skip(isSpace)
		switch {
		case l.startsWith("--"):
			l.skip(func(c byte) bool { return c != '\n' && c != '\r' })
		case l.startsWith("/*"):
			l.skipBlockComment()
		default:
			return
		}
	}
}

func (l *lexer) skipBlockComment() {
	start := l.at
	for depth := 0; l.at < len(l.text); l.at++ {
		if l.startsWith("/*") {
			depth++
			l.at++
		} else if l.startsWith("*/") {
			l.at++
			if depth--; depth == 0 {
				l.at++
				return
			}
		}
	}
	l.failAt(start, "unterminated /* comment")
}

// seesDigitName reports whether the digits that are next start a name, as they can in ksqlDB.
func (l *lexer) seesDigitName() bool {
	ahead := lexer{text: l.text, at: l.at}
	if ahead.skip(isDigit); !isLetter(ahead.byteAt(ahead.at)) {
		return false
	}
	ahead.at = l.at
	ahead.number()
	return ahead.err != nil
}

func (l *lexer) number() string {
	start := l.at
	l.skip(isDigit)
	if l.startsWith(".") {
		l.at++
		l.skip(isDigit)
	}
	if l.byteAt(l.at)|0x20 == 'e' {
		exponent := l.at + 1
		if sign := l.byteAt(exponent); sign == '+' || sign == '-' {
			exponent++
		}
		if isDigit(l.byteAt(exponent)) {
			l.at = exponent
			l.skip(isDigit)
		}
	}
	if isLetter(l.byteAt(l.at)) {
		l.failAt(start, junkAfterNumber)
	}
	return l.text[start:l.at]
}

func (l *lexer) symbol() string {
	start := l.at
	if l.startsWith("::") || l.startsWith(":=") {
		l.at += 2
		return l.text[start:l.at]
	}
	for l.at-start < maxOperatorBytes && strings.IndexByte(operatorBytes, l.byteAt(l.at)) >= 0 &&
		!l.startsWith("--") && !l.startsWith("/*") {
		l.at++
	}
	// Only an operator that SQL lacks may end in a sign, so a<-1 is a < -1. To ksqlDB, a!=-1 and a%-1 are like that.
	operator := l.text[start:l.at]
	if unsigned := strings.TrimRight(operator, "+-"); !strings.ContainsAny(operator, "~!@#%^&|?") || unsigned == "!=" || unsigned == "%" {
		operator = unsigned
	}
	l.at = start + max(len(operator), 1)
	return l.text[start:l.at]
}

func (l *lexer) dollarQuoted() string {
	start := l.at
	l.at++
	l.skip(isAlphanumeric)
	if !l.startsWith("$") {
		l.failAt(start, `syntax error at or near "$"`)
		return ""
	}
	tag := l.text[start : l.at+1]
	body, _, closed := strings.Cut(l.text[l.at+1:], tag)
	l.at = start + 2*len(tag) + len(body)
	if !closed {
		l.failAt(start, "unterminated dollar-quoted string")
	}
	return body
}

// stringLiteral joins quoted parts that only white space with a line break separates.
func (l *lexer) stringLiteral(escapes bool) string {
	start := l.at
	l.skip(isLetter)
	parts := []string{l.quoted(escapes)}
	for {
		end := l.at
		l.skip(isSpace)
		if !l.startsWith("'") || !strings.ContainsAny(l.text[end:l.at], "\r\n") {
			l.at = end
			break
		}
		parts = append(parts, l.quoted(escapes))
	}
	text := strings.Join(parts, "")
	if escapes && (!utf8.ValidString(text) || strings.Contains(text, "\x00")) {
		l.fail(sqlerr.New(sqlerr.InvalidCharacter, `invalid byte sequence for encoding "UTF8"`).At(l.pos(start)))
	}
	return text
}

// quoted reads up to the quote that matches the one it is at. A doubled quote stands for itself.
func (l *lexer) quoted(escapes bool) string {
	start, quote := l.at, l.text[l.at]
	var resolved []byte
	for l.at++; l.at < len(l.text); {
		from := l.at
		l.skip(func(c byte) bool { return c != quote && (c != '\\' || !escapes) })
		plain := l.text[from:l.at]
		switch {
		case l.at == len(l.text):
		case l.text[l.at] == '\\':
			resolved = l.appendEscape(append(resolved, plain...))
		case l.byteAt(l.at+1) == quote:
			resolved = append(append(resolved, plain...), quote)
			l.at += 2
		default:
			l.at++
			return string(resolved) + plain
		}
	}
	if quote == '\'' {
		l.failAt(start, "unterminated quoted string")
	} else {
		l.failAt(start, "unterminated quoted identifier")
	}
	return ""
}

func (l *lexer) appendEscape(dst []byte) []byte {
	start := l.at
	l.at++
	c := l.byteAt(l.at)
	if c|0x20 == 'u' {
		r := l.unicodeEscape()
		if utf16.IsSurrogate(r) && (l.startsWith(`\u`) || l.startsWith(`\U`)) {
			l.at++
			if pair := utf16.DecodeRune(r, l.unicodeEscape()); pair != utf8.RuneError {
				r = pair
			}
		}
		if !utf8.ValidRune(r) {
			l.fail(sqlerr.New(sqlerr.InvalidEscapeSequence, "invalid Unicode escape").At(l.pos(start)).
				WithHint(`Unicode escapes must be \uXXXX or \UXXXXXXXX.`))
		}
		return utf8.AppendRune(dst, r)
	}
	if value, n := l.digits(8, 3); n > 0 {
		return append(dst, byte(value))
	}
	l.at = min(l.at+1, len(l.text))
	if c == 'x' {
		if value, n := l.digits(16, 2); n > 0 {
			return append(dst, byte(value))
		}
	}
	if i := strings.IndexByte("bfnrt", c); i >= 0 {
		c = "\b\f\n\r\t"[i]
	}
	return append(dst, c)
}

// unicodeEscape reads uXXXX or UXXXXXXXX, and returns -1 if digits are missing.
func (l *lexer) unicodeEscape() rune {
	want := 4
	if l.startsWith("U") {
		want = 8
	}
	l.at++
	if value, n := l.digits(16, want); n == want {
		return rune(value)
	}
	return -1
}

// digits reads at most limit digits, and returns their value and number.
func (l *lexer) digits(base, limit int) (value uint64, n int) {
	for ; n < limit && l.at < len(l.text); n++ {
		digit, err := strconv.ParseUint(l.text[l.at:l.at+1], base, 8)
		if err != nil {
			break
		}
		value = value*uint64(base) + digit
		l.at++
	}
	return value, n
}
