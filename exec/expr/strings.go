package expr

import (
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// maxStringBytes stops nested calls from growing a value without bound.
const maxStringBytes = 64 << 20

var (
	errStringTooLong  = sqlerr.New(sqlerr.LimitExceeded, "the result would be longer than %d MiB", maxStringBytes>>20)
	errNegativeLength = sqlerr.New(sqlerr.SubstringError, "negative substring length not allowed")
	errFieldZero      = invalidArgument("field position must not be zero")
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
func concat(c *operands, row int32) (string, error) { return c.joinPresent(c.args, row, "") }

func concatWithSeparator(c *operands, row int32) (string, error) {
	if c.args[0].Nulls.Has(row) {
		return nullAt[string](c, row)
	}
	return c.joinPresent(c.args[1:], row, c.str(0, row))
}

func (c *operands) joinPresent(args []*batch.Vector, row int32, separator string) (string, error) {
	text, before := c.text, ""
	for _, arg := range args {
		if arg.Nulls.Has(row) {
			continue
		}
		if len(text)+len(before)+len(arg.Strings[row]) > maxStringBytes {
			return "", errStringTooLong
		}
		text, before = append(append(text, before...), arg.Strings[row]...), separator
	}
	return c.keep(text), nil
}

// countRunes takes away the bytes that continue a character, eight at a time.
func countRunes(s string) int64 {
	count := len(s)
	for ; len(s) >= 8; s = s[8:] {
		word := littleEndian.Uint64(batch.BytesOf(s))
		count -= bits.OnesCount64(word &^ (word << 1) & 0x8080808080808080)
	}
	for i := range len(s) {
		count -= int(bit(!utf8.RuneStart(s[i])))
	}
	return int64(count)
}

func countBytes(s string) int64 { return int64(len(s)) }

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

// measure counts in the characters of a VARCHAR, or the bytes of BYTES.
type measure struct {
	count  func(s string) int64
	offset func(s string, n int64) int
}

var (
	inRunes = measure{countRunes, runeOffset}
	inBytes = measure{countBytes, func(s string, n int64) int { return int(min(max(n, 0), int64(len(s)))) }}
)

// slice returns up to length units of s, after skipping some.
func (m measure) slice(s string, skip, length int64) string {
	s = s[m.offset(s, skip):]
	return s[:m.offset(s, length)]
}

// substring is ksqlDB's: a negative start counts from the end, and 0 is as 1.
func (m measure) substring(c *operands, row int32) (string, error) {
	s, start, length := c.str(0, row), c.int(1, row), c.intOr(2, row, math.MaxInt64)
	if length < 0 {
		return "", errNegativeLength
	}
	if start < 0 {
		start += m.count(s) + 1
	}
	return m.slice(s, max(start, 1)-1, length), nil
}

// substr is the standard's: positions before the first use up the length.
func (m measure) substr(c *operands, row int32) (string, error) {
	s, start, length := c.str(0, row), c.int(1, row), c.intOr(2, row, math.MaxInt64)
	if length < 0 {
		return "", errNegativeLength
	}
	if start < 1 && len(c.args) > 2 {
		length = max(length+start, 1) - 1
	}
	return m.slice(s, max(start, 1)-1, length), nil
}

func leftmost(s string, n int64) string {
	if n < 0 {
		n += countRunes(s)
	}
	return s[:runeOffset(s, n)]
}

func rightmost(s string, n int64) string {
	if n < 0 {
		return s[runeOffset(s, -max(n, -math.MaxInt64)):]
	}
	return s[runeOffset(s, countRunes(s)-n):]
}

// pad cuts or fills to a length, on the left or else on the right.
func (m measure) pad(left bool) kernel {
	return eachRow(func(c *operands, row int32) (string, error) {
		s, length, filler := c.str(0, row), c.int(1, row), c.strOr(2, row, " ")
		if length < 0 || filler == "" {
			return nullAt[string](c, row)
		}
		missing, each := length-m.count(s), m.count(filler)
		if missing <= 0 {
			return m.slice(s, 0, length), nil
		}
		if missing/each > maxStringBytes/countBytes(filler) {
			return "", errStringTooLong
		}
		c.reserve(len(s) + int(missing/each)*len(filler))
		before, after := s, ""
		if left {
			before, after = "", s
		}
		text := appendRepeated(append(c.text, before...), filler, missing/each)
		return c.keepWithin(append(append(text, m.slice(filler, 0, missing%each)...), after...))
	})
}

func appendRepeated(dst []byte, s string, times int64) []byte {
	for range times {
		dst = append(dst, s...)
	}
	return dst
}

func repeatText(c *operands, s string, times int64) (string, error) {
	if s == "" {
		return "", nil
	}
	if times > maxStringBytes/countBytes(s) {
		return "", errStringTooLong
	}
	c.reserve(len(s) * int(max(times, 0)))
	return c.keep(appendRepeated(c.text, s, times)), nil
}

// changeCase converts to unicode.LowerCase or unicode.UpperCase.
func changeCase(to int) kernel {
	return func(c *operands) {
		for _, row := range c.rows {
			c.out.Strings[row] = c.keep(appendCased(c.text, c.str(0, row), to))
		}
	}
}

func appendLower(dst []byte, s string) []byte { return appendCased(dst, s, unicode.LowerCase) }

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

func capitalize(c *operands, s string) (string, error) {
	text, to := c.text, unicode.TitleCase
	for _, r := range s {
		if text, to = utf8.AppendRune(text, unicode.To(to, r)), unicode.LowerCase; unicode.IsSpace(r) {
			to = unicode.TitleCase
		}
	}
	return c.keep(text), nil
}

// trimBlanks is Java's trim, which takes control characters too.
func trimBlanks(s string) string { return strings.TrimFunc(s, func(r rune) bool { return r <= ' ' }) }

// trimming returns the overloads of a function that removes given characters, or else spaces.
func trimming(trim func(s, characters string) string) []overload {
	return forms(1, takes(varchar, varchar), varchar, eachRow(func(c *operands, row int32) (string, error) {
		return trim(c.str(0, row), c.strOr(1, row, " ")), nil
	}))
}

func replace(c *operands, row int32) (string, error) {
	s, old, with := c.str(0, row), c.str(1, row), c.str(2, row)
	at := strings.Index(s, old)
	if old == "" || at < 0 {
		return s, nil
	}
	text := c.text
	for ; at >= 0 && len(text) <= maxStringBytes; at = strings.Index(s, old) {
		text, s = append(append(text, s[:at]...), with...), s[at+len(old):]
	}
	return c.keepWithin(append(text, s...))
}

func translate(c *operands, row int32) (string, error) {
	text, from, to := c.text, c.str(1, row), c.str(2, row)
	for _, r := range c.str(0, row) {
		if at := strings.IndexRune(from, r); at < 0 {
			text = utf8.AppendRune(text, r)
		} else {
			text = append(text, inRunes.slice(to, countRunes(from[:at]), 1)...)
		}
	}
	return c.keepWithin(text)
}

func reverseText(c *operands, s string) (string, error) {
	c.reserve(len(s))
	reversed := c.out.Arena.Alloc(len(s))
	for s != "" {
		_, width := utf8.DecodeRuneInString(s)
		copy(reversed[len(s)-width:], s[:width])
		s = s[width:]
	}
	return batch.View(reversed), nil
}

func splitPart(c *operands, row int32) (string, error) {
	s, delimiter, n := c.str(0, row), c.str(1, row), c.int(2, row)
	switch {
	case n == 0:
		return "", errFieldZero
	case delimiter == "" && (n == 1 || n == -1):
		return s, nil
	case n < 0:
		n += int64(strings.Count(s, delimiter)) + 2
	}
	if n < 1 || delimiter == "" {
		return "", nil
	}
	for ; n > 1; n-- {
		at := strings.Index(s, delimiter)
		if at < 0 {
			return "", nil
		}
		s = s[at+len(delimiter):]
	}
	s, _, _ = strings.Cut(s, delimiter)
	return s, nil
}

// positionAt turns an offset in s, or -1, into a position from 1, or 0.
func positionAt(s string, offset int) int64 {
	if offset < 0 {
		return 0
	}
	return countRunes(s[:offset]) + 1
}

func firstPosition(s, part string) int64 { return positionAt(s, strings.Index(s, part)) }

// nthPosition counts occurrences, which may overlap, from a start. A negative one searches backward.
func nthPosition(c *operands, row int32) (int64, error) {
	s, part, start, n := c.str(0, row), c.str(1, row), c.intOr(2, row, 1), c.intOr(3, row, 1)
	length, at := countRunes(s), -1
	switch {
	case part == "" || start == 0 || start < -length:
	case start > 0:
		for from := runeOffset(s, start-1); n > 0; n-- {
			skipped := strings.Index(s[from:], part)
			if skipped < 0 {
				return 0, nil
			}
			at, from = from+skipped, from+skipped+1
		}
	default:
		for end := runeOffset(s, length+start+1); n > 0; n-- {
			if at = strings.LastIndex(s[:end], part); at < 0 {
				return 0, nil
			}
			end = at + len(part) - 1
		}
	}
	return positionAt(s, at), nil
}

func firstCodePoint(s string) int64 {
	for _, r := range s {
		return int64(r)
	}
	return 0
}

func character(c *operands, row int32, code int64) (string, error) {
	if code != int64(rune(code)) || !utf8.ValidRune(rune(code)) {
		return nullAt[string](c, row)
	}
	return c.keep(utf8.AppendRune(c.text, rune(code))), nil
}

func numberedCharacter(c *operands, row int32) (string, error) {
	return character(c, row, c.int(0, row))
}

// escapedCharacter reads one UTF-16 escape, or a pair of surrogates.
func escapedCharacter(c *operands, row int32) (string, error) {
	digits, ok := strings.CutPrefix(c.str(0, row), `\u`)
	high, low, paired := strings.Cut(digits, `\u`)
	code, err := strconv.ParseUint(high, 16, 16)
	if ok = ok && err == nil; ok && paired {
		second, err := strconv.ParseUint(low, 16, 16)
		code = uint64(utf16.DecodeRune(rune(code), rune(second)))
		ok = err == nil && code != utf8.RuneError
	}
	if !ok {
		return nullAt[string](c, row)
	}
	return character(c, row, int64(code))
}
