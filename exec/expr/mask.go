package expr

import (
	"math"
	"slices"
	"unicode"
	"unicode/utf8"
)

var errNegativeCount = invalidArgument("the number of characters must not be negative")

// defaultMasks stand for upper-case letters, lower-case letters, digits and the rest.
var defaultMasks = [...]rune{'X', 'x', 'n', '-'}

// maskRange returns which characters to hide, given a text's length and a count within it.
type maskRange func(length, count int64) (from, to int64)

// masking completes the row of a function that hides part of a text, or with no range all of it.
func masking(fn function, part maskRange) function {
	required := takes(varchar, bigint)
	if part == nil {
		required = takes(varchar)
	}
	fn.overloads = []overload{
		{required, gives(varchar), nil},
		{slices.Concat(required, takes(varchar, varchar, varchar, varchar)), gives(varchar), nil},
	}
	fn.build = leniently(eachRow(func(c *operands, row int32) (string, error) {
		if c.args[0].Nulls.Has(row) || c.args[len(required)-1].Nulls.Has(row) {
			return nullAt[string](c, row)
		}
		s, from, to := c.str(0, row), int64(0), int64(math.MaxInt64)
		if part != nil {
			length, count := countRunes(s), c.int(1, row)
			if count < 0 {
				return "", errNegativeCount
			}
			from, to = part(length, min(count, length))
		}
		start, end := runeOffset(s, from), runeOffset(s, to)
		text := appendMasked(append(c.text, s[:start]...), s[start:end], c.masks(len(required), row))
		return c.keepWithin(append(text, s[end:]...))
	}))
	return fn
}

// keepCharacter is the mask that hides nothing.
const keepCharacter = -1

// masks reads the arguments from first on, if the call has them.
func (c *operands) masks(first int, row int32) [len(defaultMasks)]rune {
	masks := defaultMasks
	for i, arg := range c.args[first:] {
		if arg.Nulls.Has(row) {
			masks[i] = keepCharacter
		} else if mask := arg.Strings[row]; mask != "" {
			masks[i], _ = utf8.DecodeRuneInString(mask)
		}
	}
	return masks
}

func appendMasked(dst []byte, s string, masks [len(defaultMasks)]rune) []byte {
	for _, r := range s {
		mask := masks[3]
		switch {
		case unicode.IsUpper(r):
			mask = masks[0]
		case unicode.IsLower(r):
			mask = masks[1]
		case unicode.IsDigit(r):
			mask = masks[2]
		}
		if mask == keepCharacter {
			mask = r
		}
		dst = utf8.AppendRune(dst, mask)
	}
	return dst
}
