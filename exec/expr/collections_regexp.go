package expr

import (
	"strings"

	"github.com/chronos-sql/chronos/exec/expr/internal/regex"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

func compileArrayPattern(pattern string) (*regex.Regex, error) {
	r, err := regex.Compile(pattern)
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid regular expression: %.200v", err)
	}
	return r, nil
}

func checkArrayPattern(arg int) func([]*plan.Expr) error {
	return func(args []*plan.Expr) (err error) {
		if v, known := literal(args[arg]); known {
			_, err = compileArrayPattern(v.Str)
		}
		return err
	}
}

// compiled returns a pattern, which it compiles only if it is not the last.
func (s *nestedScratch) compiled(pattern string) (_ *regex.Regex, err error) {
	if s.regex == nil || s.pattern != pattern {
		s.pattern = strings.Clone(pattern)
		s.regex, err = compileArrayPattern(s.pattern)
	}
	return s.regex, err
}

// regexpSplitToArray does not cut at an empty match at either end.
func regexpSplitToArray(c *operands, row int32, dst []byte) ([]byte, error) {
	r, err := c.nested.compiled(c.args[1].Strings[row])
	if err != nil {
		return nil, err
	}
	text, from := c.args[0].Strings[row], 0
	for match := range r.All(text) {
		if match[1] > 0 && match[0] < len(text) {
			dst, from = types.AppendStringElement(dst, text[from:match[0]]), match[1]
		}
	}
	return types.AppendStringElement(dst, text[from:]), nil
}

func regexpExtractAll(c *operands, row int32, dst []byte) ([]byte, error) {
	r, err := c.nested.compiled(c.args[0].Strings[row])
	if err != nil {
		return nil, err
	}
	text, group := c.args[1].Strings[row], int64(0)
	if len(c.args) > 2 {
		group = c.args[2].Ints[row]
	}
	if group < 0 || group > int64(r.Groups()) {
		c.out.Nulls.Add(row)
		return dst, nil
	}
	for match := range r.All(text) {
		if part, matched := match.Group(text, int(group)); matched {
			dst = types.AppendStringElement(dst, part)
		} else {
			dst = append(dst, types.NullElement...)
		}
	}
	return dst, nil
}
