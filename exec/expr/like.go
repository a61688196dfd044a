package expr

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const (
	defaultEscape = `\`
	// maxWildPattern bounds the work for each character of text under a pattern with _ in it.
	maxWildPattern = 10_000
)

// likePattern is a compiled pattern. Neither of its forms backtracks without bound.
type likePattern struct {
	source, escape string
	// pieces is the text between the % signs, if the pattern has no _.
	pieces []string
	// wild serves the patterns that do.
	wild *regexp.Regexp
}

// compileLike compiles a pattern. With fold, it is for text that is in lower case.
func compileLike(source, escape string, fold bool) (*likePattern, error) {
	if utf8.RuneCountInString(escape) > 1 {
		return nil, sqlerr.New(sqlerr.InvalidEscapeSequence, "the ESCAPE of LIKE must be one character, or empty")
	}
	p := &likePattern{source: strings.Clone(source), escape: strings.Clone(escape)}
	var piece []byte
	var expression strings.Builder
	endPiece := func(wildcard string) {
		p.pieces = append(p.pieces, string(piece))
		expression.WriteString(regexp.QuoteMeta(string(piece)) + wildcard)
		piece = piece[:0]
	}
	escaped, wild := false, false
	for _, r := range source {
		switch {
		case !escaped && string(r) == escape:
			escaped = true
		case !escaped && r == '%':
			endPiece(".*")
		case !escaped && r == '_':
			endPiece(".")
			wild = true
		case fold:
			piece, escaped = utf8.AppendRune(piece, unicode.ToLower(r)), false
		default:
			piece, escaped = utf8.AppendRune(piece, r), false
		}
	}
	endPiece("$")
	switch {
	case escaped:
		return nil, sqlerr.New(sqlerr.InvalidEscapeSequence, "LIKE pattern must not end with escape character")
	case !wild:
		return p, nil
	case len(source) > maxWildPattern:
		return nil, sqlerr.New(sqlerr.LimitExceeded, "a LIKE pattern that uses _ may be at most %d bytes long", maxWildPattern)
	}
	var err error
	p.wild, err = regexp.Compile("(?s)^" + expression.String())
	return p, err
}

func (p *likePattern) matches(s string) bool {
	if p.wild != nil {
		return p.wild.MatchString(s)
	}
	last := len(p.pieces) - 1
	if last == 0 {
		return s == p.pieces[0]
	}
	s, ok := strings.CutPrefix(s, p.pieces[0])
	for i := 1; ok && i < last; i++ {
		_, s, ok = strings.Cut(s, p.pieces[i])
	}
	return ok && strings.HasSuffix(s, p.pieces[last])
}

// like is the kernel of LIKE or, with fold, of ILIKE. It compiles a pattern
// only when it differs from the previous row's.
func like(fold bool) kernel {
	return eachRow(func(c *operands, row int32) (_ int64, err error) {
		s, source, escape := c.args[0].Strings[row], c.args[1].Strings[row], defaultEscape
		if len(c.args) > 2 {
			escape = c.args[2].Strings[row]
		}
		if c.pattern == nil || c.pattern.source != source || c.pattern.escape != escape {
			if c.pattern, err = compileLike(source, escape, fold); err != nil {
				return 0, err
			}
		}
		if fold {
			c.text = appendCased(c.text[:0], s, unicode.LowerCase)
			s = batch.View(c.text)
		}
		return bit(c.pattern.matches(s)), nil
	})
}

func checkPattern(args []*plan.Expr) error {
	source, known := literal(args[1])
	escape := defaultEscape
	if len(args) > 2 {
		v, ok := literal(args[2])
		escape, known = v.Str, known && ok
	}
	if !known {
		return nil
	}
	_, err := compileLike(source.Str, escape, false)
	return err
}
