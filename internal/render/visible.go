package render

import (
	"fmt"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// appendVisible appends text with escapes for whatever is not safe to print,
// and returns how many cells of a terminal that takes.
func appendVisible(dst []byte, text string) ([]byte, int) {
	cells := 0
	for _, r := range text {
		switch {
		case ' ' <= r && r <= '~':
			dst = append(dst, byte(r))
			cells++
		case unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control):
			before := len(dst)
			dst = appendEscape(dst, r)
			cells += len(dst) - before
		default:
			dst = utf8.AppendRune(dst, r)
			cells += runeWidth(r)
		}
	}
	return dst, cells
}

func appendEscape(dst []byte, r rune) []byte {
	switch {
	case r == '\n':
		return append(dst, `\n`...)
	case r == '\r':
		return append(dst, `\r`...)
	case r == '\t':
		return append(dst, `\t`...)
	case r < utf8.RuneSelf:
		return fmt.Appendf(dst, `\x%02X`, r)
	default:
		return fmt.Appendf(dst, `\u%04X`, r)
	}
}

func runeWidth(r rune) int {
	if unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf) {
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}
