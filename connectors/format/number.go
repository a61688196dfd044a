package format

import (
	"errors"
	"math"
	"strconv"

	"github.com/chronos-sql/chronos/connectors/format/internal/bind"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

var (
	errNotNumber = sqlerr.New(sqlerr.InvalidText, "it is not a number")
	errFraction  = sqlerr.New(sqlerr.InvalidText, "it is not a whole number").
			WithHint("Declare the column as DOUBLE or DECIMAL.")
)

// parseWhole reads an integer in any spelling, such as 1.0 or 1e3.
func parseWhole(text string, least, most int64) (int64, error) {
	n, exact, err := parseScaled(text, 0, least, most)
	if err == nil && !exact {
		return 0, errFraction
	}
	return n, err
}

// parseMillis reads milliseconds as microseconds, and drops any finer digits.
func parseMillis(text string, least, most int64) (int64, error) {
	n, _, err := parseScaled(text, 3, least, most)
	return n, err
}

// parseScaled returns the whole part of a number times 10^scale, and whether that is all of it.
func parseScaled(text string, scale int, least, most int64) (n int64, exact bool, err error) {
	negative := text != "" && text[0] == '-'
	if negative || text != "" && text[0] == '+' {
		text = text[1:]
	}
	whole, text := cutDigits(text)
	var fraction string
	if text != "" && text[0] == '.' {
		fraction, text = cutDigits(text[1:])
	}
	if whole == "" && fraction == "" {
		return 0, false, errNotNumber
	}
	// wanted counts the digits that end up before the point.
	wanted := int64(len(whole) + scale)
	if text != "" {
		// An exponent that saturates is still too large or too small for any digits.
		exponent, err := strconv.ParseInt(text[1:], 10, 32)
		if text[0] != 'e' && text[0] != 'E' || errors.Is(err, strconv.ErrSyntax) {
			return 0, false, errNotNumber
		}
		wanted += exponent
	}

	const tooLarge = math.MaxInt64/10 + 1
	var size uint64
	exact = true
	for _, digits := range [...]string{whole, fraction} {
		for i := range len(digits) {
			switch {
			case wanted <= 0:
				exact = exact && digits[i] == '0'
			case size >= tooLarge:
				return 0, false, bind.ErrOutOfRange
			default:
				size = size*10 + uint64(digits[i]-'0')
				wanted--
			}
		}
	}
	for ; wanted > 0 && size != 0; wanted-- {
		if size >= tooLarge {
			return 0, false, bind.ErrOutOfRange
		}
		size *= 10
	}
	if n = int64(size); negative {
		n = -n
	}
	if size != 0 && n < 0 != negative || n < least || n > most {
		return 0, false, bind.ErrOutOfRange
	}
	return n, exact, nil
}

func cutDigits(text string) (digits, rest string) {
	i := 0
	for i < len(text) && isDigit(text[i]) {
		i++
	}
	return text[:i], text[i:]
}

func isDigit(c byte) bool { return c-'0' < 10 }
