package expr

import (
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// maxStringBytes stops nested calls from growing a value without bound.
const maxStringBytes = 64 << 20

var (
	errStringTooLong  = sqlerr.New(sqlerr.LimitExceeded, "the result would be longer than %d MiB", maxStringBytes>>20)
	errNegativeLength = sqlerr.New(sqlerr.SubstringError, "negative substring length not allowed")
)

// resolveConcat joins bytes as bytes, and anything else as its text.
func resolveConcat(args []*plan.Expr) (types.Type, error) {
	kind, err := commonKind(args)
	if err != nil || kind != types.Bytes {
		kind = types.String
	}
	return types.Of(kind), promote(args, kind)
}

// resolveConcatOperator wants text or bytes on one side at least, as PostgreSQL does.
func resolveConcatOperator(args []*plan.Expr) (types.Type, error) {
	if !slices.ContainsFunc(args, func(arg *plan.Expr) bool { return arg.Type.Layout() == types.Strings }) {
		return types.Type{}, errNoMatch
	}
	return resolveConcat(args)
}

// concat joins the arguments that are not null.
func concat(c *operands, row int32) (string, error) {
	text := c.text
	for _, arg := range c.args {
		if arg.Nulls.Has(row) {
			continue
		}
		if len(text)+len(arg.Strings[row]) > maxStringBytes {
			return "", errStringTooLong
		}
		text = append(text, arg.Strings[row]...)
	}
	return c.keep(text), nil
}

func countRunes(s string) int64 { return int64(utf8.RuneCountInString(s)) }

func countBytes(s string) int64 { return int64(len(s)) }

// changeCase converts to unicode.LowerCase or unicode.UpperCase.
func changeCase(to int) kernel {
	return tryUnary(func(c *operands, s string) (string, error) { return c.keep(appendCased(c.text, s, to)), nil })
}

func appendCased(dst []byte, s string, to int) []byte {
	first := 'A'
	if to == unicode.UpperCase {
		first = 'a'
	}
	for _, r := range s {
		switch {
		case r >= utf8.RuneSelf:
			dst = utf8.AppendRune(dst, unicode.To(to, r))
		case first <= r && r < first+26:
			dst = append(dst, byte(r)^('a'-'A'))
		default:
			dst = append(dst, byte(r))
		}
	}
	return dst
}

func trimSpaces(s string) string { return strings.Trim(s, " ") }

func replace(c *operands, row int32) (string, error) {
	s, old, with := c.args[0].Strings[row], c.args[1].Strings[row], c.args[2].Strings[row]
	count := strings.Count(s, old)
	if old == "" || count == 0 {
		return s, nil
	}
	if len(s)+count*(len(with)-len(old)) > maxStringBytes {
		return "", errStringTooLong
	}
	text := c.text
	for range count {
		var before string
		before, s, _ = strings.Cut(s, old)
		text = append(append(text, before...), with...)
	}
	return c.keep(append(text, s...)), nil
}

// substring counts from 1. Positions before that use up the length, as the standard has it.
func substring(c *operands, row int32) (string, error) {
	s, start, length := c.args[0].Strings[row], c.args[1].Ints[row], int64(math.MaxInt64)
	if len(c.args) > 2 {
		if length = c.args[2].Ints[row]; length < 0 {
			return "", errNegativeLength
		}
		if start < 1 {
			length = max(length+start, 1) - 1
		}
	}
	s = s[runeOffset(s, max(start, 1)-1):]
	return s[:runeOffset(s, length)], nil
}

// runeOffset returns the length of the first n characters of s, or of all if it has fewer.
func runeOffset(s string, n int64) int {
	if n < int64(len(s)) {
		for offset := range s {
			if n--; n < 0 {
				return offset
			}
		}
	}
	return len(s)
}
