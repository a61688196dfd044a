package expr

import (
	"bytes"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// numberLayout is a compiled template of to_char for numbers.
type numberLayout struct {
	// trimmed is FM: no padding, and no zeros at the end that were written as 9.
	trimmed        bool
	prefix, suffix string
	// whole is made of 9, 0 and commas, and fraction of 9 and 0.
	whole, fraction string
	point           bool
	// leadingSign is S or empty. trailingSign is S, MI or empty.
	leadingSign, trailingSign string
}

var numberTemplate = regexp.MustCompile(`^(FM)?([$ ]{0,8})(S?)((?:[09][09,]{0,63})?)(?:(\.)([09]{0,38}))?(S|MI)?([% ]{0,8})$`)

func parseNumberLayout(template string) (numberLayout, error) {
	parts := numberTemplate.FindStringSubmatch(strings.NewReplacer("G", ",", "D", ".").Replace(strings.ToUpper(template)))
	if parts == nil || parts[4]+parts[6] == "" || parts[3] != "" && parts[7] != "" {
		return numberLayout{}, sqlerr.New(sqlerr.FeatureNotSupported, "the number template %.60q is not supported", template).
			WithHint("Use 9, 0, commas and a point, with FM, $ or S before them and S, MI or %% after, as in FM$9,990.00.")
	}
	return numberLayout{
		trimmed: parts[1] != "", prefix: parts[2], leadingSign: parts[3], whole: parts[4],
		point: parts[5] != "", fraction: parts[6], trailingSign: parts[7], suffix: parts[8],
	}, nil
}

func formatNumber(c *operands, row int32) (string, error) {
	layout, err := c.memos.numberLayout.get(c.str(1, row), parseNumberLayout)
	if err != nil {
		return "", err
	}
	var room [80]byte
	digits, places := room[:0], len(layout.fraction)
	if arg := c.args[0]; arg.Type.Kind == double {
		if f := arg.Floats[row]; math.IsNaN(f) || math.IsInf(f, 0) {
			return c.keep(types.AppendText(c.text, arg.Get(row))), nil
		}
		digits = strconv.AppendFloat(digits, arg.Floats[row], 'f', places, 64)
	} else {
		places = min(places, c.scale(0))
		rounded, err := types.RescaleDecimal(arg.Decimals[row], c.scale(0), types.DecimalOf(types.MaxPrecision, places))
		if err != nil {
			return "", err
		}
		digits = types.AppendDecimal(digits, rounded, places)
	}
	return c.keep(layout.append(c.text, digits)), nil
}

// append lays out a number that has no more digits after its point than the template.
func (l *numberLayout) append(dst, number []byte) []byte {
	number, negative := bytes.CutPrefix(number, []byte("-"))
	whole, fraction, _ := bytes.Cut(bytes.TrimLeft(number, "0"), []byte("."))
	fraction = bytes.TrimRight(fraction, "0")
	negative = negative && len(whole)+len(fraction) > 0
	places := len(l.whole) - strings.Count(l.whole, ",")
	overflows := len(whole) > places
	// With no digit after the point, even a zero shows before it.
	bare := l.fraction == "" || l.trimmed && len(fraction) == 0 && !strings.Contains(l.fraction, "0")

	dst = append(dst, l.prefix...)
	begun := false
	begin := func() {
		if !begun && l.trailingSign == "" {
			dst = l.appendSign(dst, l.leadingSign, negative)
		}
		begun = true
	}
	for _, place := range []byte(l.whole) {
		shown := place
		if place != ',' {
			if shown = '0'; overflows {
				shown = '#'
			} else if places <= len(whole) {
				shown = whole[len(whole)-places]
			}
			if places--; shown != '0' || place == '0' || places == 0 && bare {
				begin()
			}
		}
		if begun {
			dst = append(dst, shown)
		} else if !l.trimmed {
			dst = append(dst, ' ')
		}
	}
	if begin(); l.point && (l.fraction != "" || l.trimmed) {
		dst = append(dst, '.')
	}
	for i := range len(l.fraction) {
		switch {
		case overflows:
			dst = append(dst, '#')
		case i < len(fraction):
			dst = append(dst, fraction[i])
		case !l.trimmed || strings.Contains(l.fraction[i:], "0"):
			dst = append(dst, '0')
		}
	}
	if l.trailingSign != "" {
		dst = l.appendSign(dst, l.trailingSign, negative)
	}
	return append(dst, l.suffix...)
}

func (l *numberLayout) appendSign(dst []byte, style string, negative bool) []byte {
	switch {
	case negative:
		return append(dst, '-')
	case style == "S":
		return append(dst, '+')
	case l.trimmed:
		return dst
	default:
		return append(dst, ' ')
	}
}
