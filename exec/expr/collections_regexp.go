package expr

import "github.com/chronos-sql/chronos/sql/types"

// regexpSplitToArray does not cut at an empty match at either end.
func regexpSplitToArray(c *operands, row int32, dst []byte) ([]byte, error) {
	r, err := c.regexAt(1, row)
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
	r, err := c.regexAt(0, row)
	if err != nil {
		return nil, err
	}
	text, group := c.str(1, row), c.intOr(2, row, 0)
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
