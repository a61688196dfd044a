package expr

import (
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

func arrayOfText([]*plan.Expr) types.Type { return types.ArrayOf(types.Of(types.String)) }

func mapOfText([]*plan.Expr) types.Type {
	return types.MapOf(types.Of(types.String), types.Of(types.String))
}

// splitAtDelimiter cuts at each character, or each byte of BYTES, if the delimiter is empty.
func splitAtDelimiter(c *operands, row int32, dst []byte) ([]byte, error) {
	text, delimiter := c.args[0].Strings[row], c.args[1].Strings[row]
	switch {
	case text == "":
		return types.AppendStringElement(dst, ""), nil
	case delimiter == "" && c.args[0].Type.Kind == types.Bytes:
		for i := range len(text) {
			dst = types.AppendStringElement(dst, text[i:i+1])
		}
		return dst, nil
	}
	for part := range strings.SplitSeq(text, delimiter) {
		dst = types.AppendStringElement(dst, part)
	}
	return dst, nil
}

func resolveTexts(result func([]*plan.Expr) types.Type) resolver {
	return func(args []*plan.Expr) (types.Type, error) { return result(args), expect(args, types.String) }
}

// stringToArray cuts at each character if the delimiter is NULL, and nowhere if it is empty.
func stringToArray(c *operands, row int32, dst []byte) ([]byte, error) {
	text, delimiter := c.args[0].Strings[row], c.contents(1, row)
	add := func(part string) {
		if len(c.args) > 2 && !c.args[2].Nulls.Has(row) && part == c.args[2].Strings[row] {
			dst = append(dst, types.NullElement...)
		} else {
			dst = types.AppendStringElement(dst, part)
		}
	}
	switch {
	case text == "":
	case delimiter == "" && !c.args[1].Nulls.Has(row):
		add(text)
	default:
		for part := range strings.SplitSeq(text, delimiter) {
			add(part)
		}
	}
	return dst, nil
}

// splitToMap leaves out an entry with no value, and ends a value at a second delimiter.
func splitToMap(c *operands, row int32, dst []byte) ([]byte, error) {
	betweenEntries, afterKey := c.args[1].Strings[row], c.args[2].Strings[row]
	if betweenEntries == "" || afterKey == "" {
		c.out.Nulls.Add(row)
		return dst, nil
	}
	for entry := range strings.SplitSeq(c.args[0].Strings[row], betweenEntries) {
		if key, value, found := strings.Cut(entry, afterKey); found {
			value, _, _ = strings.Cut(value, afterKey)
			dst = types.AppendStringElement(types.AppendStringElement(dst, key), value)
		}
	}
	return dst, nil
}

// jsonMembers makes an array or map from the members of JSON text, or NULL if it is not valid or not of the wanted type.
func jsonMembers(wanted jx.Type, withKeys, withValues bool) kernel {
	return encoding(func(c *operands, row int32, dst []byte) ([]byte, error) {
		d, text := &c.nested.parser, batch.BytesOf(c.args[0].Strings[row])
		d.ResetBytes(text)
		if suits := d.Next() == wanted && d.Validate() == nil; !suits {
			c.out.Nulls.Add(row)
			return dst, nil
		}
		member := func(d *jx.Decoder, key []byte) error {
			if withKeys {
				dst = types.AppendStringElement(dst, batch.View(key))
			}
			raw, err := d.Raw()
			if withValues {
				c.nested.sought = appendWithoutSpace(c.nested.sought[:0], raw)
				dst = types.AppendStringElement(dst, batch.View(c.nested.sought))
			}
			return err
		}
		var err error
		if d.ResetBytes(text); wanted == jx.Object {
			err = d.ObjBytes(member)
		} else {
			err = d.Arr(func(d *jx.Decoder) error { return member(d, nil) })
		}
		return dst, err
	})
}

// appendWithoutSpace appends valid JSON with no space between its tokens.
func appendWithoutSpace(dst, raw []byte) []byte {
	var quoted, escaped bool
	for _, b := range raw {
		if quoted || b > ' ' {
			dst = append(dst, b)
		}
		quoted, escaped = quoted != (b == '"' && !escaped), b == '\\' && !escaped
	}
	return dst
}

// resolveAnything takes an argument of any type.
func resolveAnything(result func([]*plan.Expr) types.Type) resolver {
	return func(args []*plan.Expr) (types.Type, error) {
		if err := convert(args, settled(args[0].Type)); err != nil {
			return types.Type{}, err
		}
		return result(args), nil
	}
}

func toJSONString(c *operands, row int32) (string, error) {
	return c.keepWithin(types.AppendJSON(c.text[:0], c.args[0].Get(row), types.ISOTimes))
}

func resolveElt(args []*plan.Expr) (types.Type, error) {
	if err := expect(args[:1], types.BigInt); err != nil {
		return types.Type{}, err
	}
	return unify(args[1:])
}

func elt(c *operands) {
	for i, row := range c.rows {
		if n := c.args[0].Ints[row]; n < 1 || n >= int64(len(c.args)) || c.args[n].Nulls.Has(row) {
			c.out.Nulls.Add(row)
		} else {
			copyRows(&c.out, c.args[n], c.rows[i:i+1])
		}
	}
}

func fieldPosition(c *operands, row int32) (int64, error) {
	if c.args[0].Nulls.Has(row) {
		return 0, nil
	}
	sought := c.args[0].Strings[row]
	return 1 + int64(slices.IndexFunc(c.args[1:], func(v *batch.Vector) bool { return !v.Nulls.Has(row) && v.Strings[row] == sought })), nil
}
