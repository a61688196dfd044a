package expr

import (
	"strings"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

var (
	errBadSpecifier = sqlerr.New(sqlerr.InvalidParameterValue, "unrecognized format() type specifier").
			WithHint("Use %%s, %%I or %%L, as in %%2$-10s, or %%%% for a percent sign.")
	errTooFewArguments = invalidArgument("too few arguments for format()")
	errNullIdentifier  = sqlerr.New(sqlerr.NullNotAllowed, "null values cannot be formatted as an SQL identifier")
)

// specifier is one %[argument$][-][width]verb of a template.
type specifier struct {
	argument, width int64
	alignLeft       bool
	verb            byte
}

// cutSpecifier reads what follows a percent sign. The argument is the one after previous, unless it says otherwise.
func cutSpecifier(s string, previous int64, arguments int) (spec specifier, rest string, err error) {
	spec.argument = previous + 1
	if n, after := cutCount(s); n > 0 && strings.HasPrefix(after, "$") {
		spec.argument, s = n, after[1:]
	}
	s, spec.alignLeft = strings.CutPrefix(s, "-")
	spec.width, s = cutCount(s)
	switch {
	case s == "" || !strings.ContainsAny(s[:1], "sIL"):
		return spec, "", errBadSpecifier
	case spec.argument > int64(arguments):
		return spec, "", errTooFewArguments
	case spec.width > maxStringBytes:
		return spec, "", errStringTooLong
	}
	spec.verb = s[0]
	return spec, s[1:], nil
}

// cutCount reads leading digits. Any number past the longest string counts as just past it.
func cutCount(s string) (n int64, rest string) {
	for ; s != "" && '0' <= s[0] && s[0] <= '9'; s = s[1:] {
		n = min(10*n+int64(s[0]-'0'), maxStringBytes+1)
	}
	return n, s
}

// expandTemplate appends a template's text to dst, and has fill append each specifier's.
func expandTemplate(dst []byte, template string, arguments int, fill func([]byte, specifier) ([]byte, error)) (_ []byte, err error) {
	var spec specifier
	for len(dst) <= maxStringBytes {
		before, after, found := strings.Cut(template, "%")
		if dst = append(dst, before...); !found {
			break
		}
		if strings.HasPrefix(after, "%") {
			dst, template = append(dst, '%'), after[1:]
			continue
		}
		if spec, template, err = cutSpecifier(after, spec.argument, arguments); err != nil {
			return nil, err
		}
		if dst, err = fill(dst, spec); err != nil {
			return nil, err
		}
	}
	return dst, nil
}

func resolveTemplate(args []*plan.Expr) (types.Type, error) {
	if kind := args[0].Type.Kind; kind != varchar && kind != types.Unknown {
		return types.Type{}, errNoMatch
	}
	return types.Of(varchar), promote(args[:1], varchar)
}

func checkTemplate(args []*plan.Expr) error {
	template, _ := constantText(args, 0)
	_, err := expandTemplate(nil, template, len(args)-1, func(dst []byte, _ specifier) ([]byte, error) { return dst, nil })
	return err
}

func fillTemplate(c *operands, row int32) (string, error) {
	if c.args[0].Nulls.Has(row) {
		return nullAt[string](c, row)
	}
	text, err := expandTemplate(c.text, c.str(0, row), len(c.args)-1, func(dst []byte, spec specifier) ([]byte, error) {
		return spec.append(dst, c.args[spec.argument].Get(row))
	})
	if err != nil {
		return "", err
	}
	return c.keepWithin(text)
}

// append builds each form of the value after the last, and then moves the final one into place.
func (spec specifier) append(dst []byte, v types.Value) ([]byte, error) {
	start := len(dst)
	if !v.Null {
		dst = types.AppendText(dst, v)
	}
	shown := batch.View(dst[start:])
	switch end := len(dst); {
	case v.Null && spec.verb == 'I':
		return nil, errNullIdentifier
	case v.Null && spec.verb == 'L':
		shown = "NULL"
	case spec.verb == 'I':
		dst = appendEnclosed(dst, shown, `"`, `"`)
		shown = batch.View(dst[end:])
	case spec.verb == 'L':
		if strings.Contains(shown, `\`) {
			dst = append(dst, 'E')
		}
		dst = appendEnclosed(dst, shown, "'", `'\`)
		shown = batch.View(dst[end:])
	}
	end, padding := len(dst), spec.width-countRunes(shown)
	if spec.alignLeft {
		dst = appendRepeated(append(dst, shown...), " ", padding)
	} else {
		dst = append(appendRepeated(dst, " ", padding), shown...)
	}
	return append(dst[:start], dst[end:]...), nil
}

// appendEnclosed appends s between quotes, with some characters doubled.
func appendEnclosed(dst []byte, s, quote, doubled string) []byte {
	dst = append(dst, quote...)
	for i := range len(s) {
		if dst = append(dst, s[i]); strings.IndexByte(doubled, s[i]) >= 0 {
			dst = append(dst, s[i])
		}
	}
	return append(dst, quote...)
}
