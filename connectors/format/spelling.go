package format

import (
	"strings"

	"github.com/chronos-sql/chronos/connectors/format/textform"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// spelling reads values as people and spreadsheets write them, in files and COPY. It takes
// each form that has one meaning, and refuses one that has two unless an option settles it.
type spelling struct {
	dateOrder string
	point     byte
	unit      textform.Unit
	// plain holds the last value that was respelt.
	plain []byte
}

func spellingOf(o *textform.Options) spelling {
	return spelling{dateOrder: o.DateOrder, point: o.DecimalSeparator, unit: o.EpochUnit}
}

// set stores a value that was written as text.
func (s *spelling) set(v *batch.Vector, row int32, text string) (err error) {
	switch v.Type.Kind {
	case types.Timestamp:
		v.Ints[row], err = s.timestamp(text)
		return err
	case types.Date:
		v.Ints[row], err = s.date(strings.TrimSpace(text))
		return err
	case types.Int, types.BigInt, types.Double, types.Decimal:
		return s.setNumber(v, row, strings.TrimSpace(text))
	case types.Time:
		s.plain = appendPlainClock(s.plain[:0], strings.TrimSpace(text))
		if v.Ints[row], err = types.ParseTime(batch.View(s.plain)); err == nil {
			return nil
		}
	}
	value, err := types.Parse(v.Type, text)
	if err != nil && v.Type.Kind == types.Bool {
		if truth, known := otherTruths[strings.ToLower(strings.TrimSpace(text))]; known {
			value.Int, err = truth, nil
		}
	}
	if err == nil {
		v.Set(row, value)
	}
	return err
}

// otherTruths are what data frames and spreadsheets in other languages save for true and false.
var otherTruths = map[string]int64{
	"1.0": 1, "wahr": 1, "vrai": 1, "verdadero": 1, "verdadeiro": 1, "vero": 1, "waar": 1,
	"0.0": 0, "falsch": 0, "faux": 0, "falso": 0, "onwaar": 0,
}

// setBare stores a JSON number.
func (s *spelling) setBare(v *batch.Vector, row int32, text string) (err error) {
	switch kind := v.Type.Kind; {
	case kind == types.Timestamp:
		v.Ints[row], err = s.epoch(text)
		return err
	case kind == types.Bool, kind == types.Date && (s.unit != "" || len(text) == len("yyyymmdd")):
		return s.set(v, row, text)
	}
	return setNumber(v, row, text)
}

// refusal says why text is not read as a value.
func refusal(code sqlerr.Code, t types.Type, text, why string) *sqlerr.Error {
	return sqlerr.New(code, `invalid input syntax for type %s: "%s"%s`, t, strings.Trim(clip(text), `"`), strings.TrimSuffix(": "+why, ": "))
}

func (s *spelling) setNumber(v *batch.Vector, row int32, text string) error {
	point, whole := s.point, v.Type.Kind == types.Int || v.Type.Kind == types.BigInt
	if point == 0 {
		if point = '.'; isOneGroup(text, ',') || whole && isOneGroup(text, '.') {
			return refusal(sqlerr.InvalidText, v.Type, text, "it is ambiguous, as its separator may mark thousands or decimals, and DECIMAL_SEPARATOR is not set").
				WithHint("Set DECIMAL_SEPARATOR='.' or DECIMAL_SEPARATOR=','.")
		}
	}
	var err error = errNotNumber
	if point == '.' || !strings.ContainsAny(text, ".,") {
		if err = setNumber(v, row, text); err == nil {
			return nil
		}
	}
	var ok bool
	if s.plain, ok = appendPlainNumber(s.plain[:0], text, point); ok {
		if err = setNumber(v, row, batch.View(s.plain)); err == nil {
			return nil
		}
		cause := sqlerr.From(err)
		worded := refusal(cause.Code, v.Type, text, cause.Message)
		worded.Hint = cause.Hint
		return worded
	}
	// A decimal comma is not taken even where it has one meaning, since 1.234 nearby would be misread.
	other := '.' + ',' - point
	if _, ok := appendPlainNumber(s.plain[:0], text, other); ok {
		why := "its decimal separator is not the DECIMAL_SEPARATOR"
		if s.point == 0 {
			why = "a decimal comma is ambiguous unless DECIMAL_SEPARATOR is set"
		}
		return refusal(sqlerr.InvalidText, v.Type, text, why).WithHint("Set DECIMAL_SEPARATOR='%c'.", other)
	}
	return refusal(sqlerr.From(err).Code, v.Type, text, "").
		WithHint("Write a number like -1234.5, with no unit, or nothing for NULL.")
}

// cutSign returns a number's sign in ASCII, and the rest.
func cutSign(text string) (sign, rest string) {
	if rest, negative := strings.CutPrefix(text, "−"); negative {
		return "-", rest
	}
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[:1], text[1:]
	}
	return "", text
}

// isOneGroup reports whether text is like 1,234 with the given separator.
func isOneGroup(text string, separator byte) bool {
	if len(text) < len("1,234") || text[len(text)-4] != separator {
		return false
	}
	_, text = cutSign(text)
	first, rest := cutDigits(text)
	last, _ := cutDigits(text[len(text)-3:])
	return len(rest) == 4 && len(last) == 3 && first != "" && len(first) <= 3 && first[0] != '0'
}

// groupMarks may stand between groups of digits, unless one is the decimal separator.
var groupMarks = []string{",", ".", " ", "'", "\u00a0", "\u202f", "’"}

// appendPlainNumber adds a number with a decimal point and no groups, if text is one with the given separator.
func appendPlainNumber(dst []byte, text string, point byte) (_ []byte, ok bool) {
	sign, text := cutSign(text)
	digits, text := cutDigits(text)
	dst, ok = append(append(dst, sign...), digits...), digits != ""
	for _, mark := range groupMarks {
		if mark[0] == point || !strings.HasPrefix(text, mark) {
			continue
		}
		// In India the groups before the last have two digits.
		for ok = ok && len(digits) <= 3 && digits[0] != '0'; ok && strings.HasPrefix(text, mark); {
			digits, text = cutDigits(text[len(mark):])
			dst, ok = append(dst, digits...), len(digits) == 3 || len(digits) == 2 && strings.HasPrefix(text, mark)
		}
		if !ok {
			return dst, false
		}
		break
	}
	if text != "" && text[0] == point {
		digits, text = cutDigits(text[1:])
		dst, ok = append(append(dst, '.'), digits...), ok || digits != ""
	}
	if text == "" || text[0]|0x20 != 'e' {
		return dst, ok && text == ""
	}
	sign, text = cutSign(text[1:])
	digits, text = cutDigits(text)
	return append(append(append(dst, 'e'), sign...), digits...), ok && digits != "" && text == ""
}

// commonKind returns the kind as which a column's commonest values can be read with no regard to the options, or Unknown.
func (s *spelling) commonKind(kind types.Kind) types.Kind {
	if s != nil && (kind == types.Double && s.point == ',' || kind == types.Timestamp && s.unit != "" && s.unit != textform.Milliseconds) {
		return types.Unknown
	}
	return kind
}
