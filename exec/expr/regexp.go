package expr

import (
	"errors"
	"regexp/syntax"
	"strings"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/expr/internal/regex"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// compileRegex compiles a pattern as ksqlDB reads it, where a dot does not match a newline.
func compileRegex(pattern string) (*regex.Regex, error) {
	if len(pattern) > maxWildPattern {
		return nil, sqlerr.New(sqlerr.LimitExceeded, "a regular expression may be at most %d bytes long", maxWildPattern)
	}
	r, err := regex.Compile(pattern)
	if problem, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, sqlerr.New(sqlerr.InvalidRegularExpression, "invalid regular expression: %s: %.60q", problem.Code, problem.Expr).
			WithHint("The syntax is RE2's, which has no lookaround and no back references.")
	}
	return r, err
}

// regexAt returns the compiled form of an argument that is a pattern.
func (c *operands) regexAt(arg int, row int32) (*regex.Regex, error) {
	return c.memos.regex.get(c.str(arg, row), compileRegex)
}

// appendFlagged appends a pattern with PostgreSQL's flags, of which allowed lists those that the function takes.
func appendFlagged(dst []byte, pattern, flags, allowed string) ([]byte, error) {
	letterCase, lines := "", "(?s)"
	for _, flag := range flags {
		switch {
		case !strings.ContainsRune(allowed, flag):
			return nil, invalidArgument("the regular expression flag %q is not among %q", flag, allowed)
		case flag == 'i':
			letterCase = "(?i)"
		case flag == 'c':
			letterCase = ""
		case flag == 'm', flag == 'n':
			lines = "(?m)"
		}
	}
	return append(append(append(dst, letterCase...), lines...), pattern...), nil
}

const (
	matchFlags   = "cimn"
	replaceFlags = "cgimn"
)

// flaggedRegex compiles the second argument under PostgreSQL's flags.
func (c *operands) flaggedRegex(row int32, flags, allowed string) (*regex.Regex, error) {
	source, err := appendFlagged(c.text, c.str(1, row), flags, allowed)
	if err != nil {
		return nil, err
	}
	c.text = source[:0]
	return c.memos.regex.get(batch.View(source), compileRegex)
}

func checkFlags(arg int, allowed string) checker {
	return compiles(arg, func(flags string) ([]byte, error) { return appendFlagged(nil, "", flags, allowed) })
}

// matchRegex tests text against a pattern, with the given flags unless the call has its own.
func matchRegex(flags string) kernel {
	return eachRow(func(c *operands, row int32) (int64, error) {
		r, err := c.flaggedRegex(row, c.strOr(2, row, flags), matchFlags)
		return bit(err == nil && r.Matches(c.str(0, row))), err
	})
}

func extractMatch(c *operands, row int32) (string, error) {
	r, err := c.regexAt(0, row)
	if err != nil {
		return "", err
	}
	if s, group := c.str(1, row), c.intOr(2, row, 0); 0 <= group && group <= int64(r.Groups()) {
		if match := r.Find(s); match != nil {
			if part, ok := match.Group(s, int(group)); ok {
				return part, nil
			}
		}
	}
	return nullAt[string](c, row)
}

// replacement is text between references to groups.
type replacement []replacementPiece

// replacementPiece is text, or else a group by name or number.
type replacementPiece struct {
	text, name string
	group      int
}

// parseJavaReplacement reads $1 and ${name}. A backslash takes the next character as it is.
func parseJavaReplacement(source string) (pieces replacement, _ error) {
	for s := source; s != ""; {
		piece, length := replacementPiece{text: s[:1]}, 1
		switch {
		case s[0] == '\\' && len(s) > 1:
			piece, length = replacementPiece{text: s[1:2]}, 2
		case s[0] == '$' && len(s) > 1 && '0' <= s[1] && s[1] <= '9':
			group, rest := cutCount(s[1:])
			piece, length = replacementPiece{group: int(group)}, len(s)-len(rest)
		case strings.HasPrefix(s, "${") && strings.IndexByte(s, '}') > 2:
			length = strings.IndexByte(s, '}') + 1
			piece = replacementPiece{name: s[2 : length-1]}
		case s[0] == '\\', s[0] == '$':
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the replacement %.60q has a stray %c", source, s[0]).
				WithHint(`Refer to a group as $1 or ${name}. Write \$ for a dollar sign and \\ for a backslash.`)
		}
		pieces, s = append(pieces, piece), s[length:]
	}
	return pieces, nil
}

// parsePostgresReplacement reads \1, \& and \\.
func parsePostgresReplacement(s string) (pieces replacement, _ error) {
	for s != "" {
		piece, length := replacementPiece{text: s[:1]}, 1
		if s[0] == '\\' && len(s) > 1 {
			if group := strings.IndexByte("&123456789", s[1]); group >= 0 {
				piece, length = replacementPiece{group: group}, 2
			} else if s[1] == '\\' {
				length = 2
			}
		}
		pieces, s = append(pieces, piece), s[length:]
	}
	return pieces, nil
}

// append appends the replacement of one match. A group that the pattern lacks is empty.
func (pieces replacement) append(dst []byte, r *regex.Regex, s string, match regex.Match) []byte {
	for _, piece := range pieces {
		if piece.name != "" {
			piece.group = r.GroupNamed(piece.name)
		}
		if piece.text == "" && 0 <= piece.group && piece.group <= r.Groups() {
			piece.text, _ = match.Group(s, piece.group)
		}
		if dst = append(dst, piece.text...); len(dst) > maxStringBytes {
			break
		}
	}
	return dst
}

func replaceAsJava(c *operands, row int32) (string, error) {
	r, err := c.regexAt(1, row)
	if err != nil {
		return "", err
	}
	return c.replaceMatches(row, r, parseJavaReplacement, true)
}

func replaceAsPostgres(c *operands, row int32) (string, error) {
	flags := c.str(3, row)
	r, err := c.flaggedRegex(row, flags, replaceFlags)
	if err != nil {
		return "", err
	}
	return c.replaceMatches(row, r, parsePostgresReplacement, strings.Contains(flags, "g"))
}

func (c *operands) replaceMatches(row int32, r *regex.Regex, parse func(string) (replacement, error), all bool) (string, error) {
	with, err := c.memos.replacement.get(c.str(2, row), parse)
	if err != nil {
		return "", err
	}
	s, text, copied := c.str(0, row), c.text, 0
	for match := range r.All(s) {
		text, copied = with.append(append(text, s[copied:match[0]]...), r, s, match), match[1]
		if !all || len(text) > maxStringBytes {
			break
		}
	}
	return c.keepWithin(append(text, s[copied:]...))
}

func checkReplacement(args []*plan.Expr) error {
	if len(args) > 3 {
		return checkFlags(3, replaceFlags)(args)
	}
	return compiles(2, parseJavaReplacement)(args)
}
