package expr

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/go-faster/jx"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// jsonStep leads to an object's member, or to an array's item if index is not negative.
type jsonStep struct {
	key   string
	index int
}

// parseJSONPath reads a path such as $.a.b[0] or $["a.b"].
func parseJSONPath(path string) (steps []jsonStep, _ error) {
	rest, ok := strings.CutPrefix(path, "$")
	for ok && rest != "" {
		step, bracketed := jsonStep{index: -1}, rest[0] == '['
		switch {
		case strings.HasPrefix(rest, `["`), strings.HasPrefix(rest, "['"):
			step.key, rest, ok = strings.Cut(rest[2:], rest[1:2]+"]")
			steps = append(steps, step)
			continue
		case bracketed:
			step.key, rest, ok = strings.Cut(rest[1:], "]")
		default:
			end := 1 + strings.IndexAny(rest[1:]+".", ".[")
			step.key, rest, ok = rest[1:end], rest[end:], rest[0] == '.' && end > 1
		}
		if n, after := cutCount(step.key); step.key != "" && after == "" {
			step.index = int(n)
		}
		ok = ok && (step.index >= 0 || !bracketed)
		steps = append(steps, step)
	}
	if !ok {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%.60q is not a JSON path", path).
			WithHint(`Write it as $.order.items[0].name, with ["a.b"] for a name that has dots.`)
	}
	return steps, nil
}

// readJSON returns a decoder at the start of text, for the caller to put back, or nil if text is not one JSON value.
func readJSON(text string) *jx.Decoder {
	d := jx.GetDecoder()
	if d.ResetBytes(batch.BytesOf(text)); d.Validate() != nil {
		jx.PutDecoder(d)
		return nil
	}
	d.ResetBytes(batch.BytesOf(text))
	return d
}

// follow moves d to the value that the step leads to, if there is one.
func (step jsonStep) follow(d *jx.Decoder) bool {
	if d.Next() == jx.Object {
		members, err := d.ObjIter()
		for ; err == nil && members.Next(); err = d.Skip() {
			if string(members.Key()) == step.key {
				return true
			}
		}
		return false
	}
	index := step.index
	return d.Next() == jx.Array && findItem(d, func() (bool, error) {
		if index--; index == -1 {
			return true, nil
		}
		return false, d.Skip()
	})
}

// findItem calls test at each item of an array until it holds. Where it does not, test consumes the item.
func findItem(d *jx.Decoder, test func() (bool, error)) (found bool) {
	items, err := d.ArrIter()
	for err == nil && !found && items.Next() {
		found, err = test()
	}
	return found && err == nil
}

// appendCompact appends the next value without white space.
func appendCompact(dst []byte, d *jx.Decoder) ([]byte, error) {
	raw, err := d.Raw()
	if err != nil {
		return dst, err
	}
	buffer := bytes.NewBuffer(dst)
	err = json.Compact(buffer, raw)
	return buffer.Bytes(), err
}

func extractJSONField(c *operands, row int32) (string, error) {
	steps, err := c.memos.jsonPath.get(c.str(1, row), parseJSONPath)
	if err != nil {
		return "", err
	}
	d := readJSON(c.str(0, row))
	if d == nil {
		return nullAt[string](c, row)
	}
	defer jx.PutDecoder(d)
	if slices.ContainsFunc(steps, func(step jsonStep) bool { return !step.follow(d) }) || d.Next() == jx.Null {
		return nullAt[string](c, row)
	}
	var text []byte
	if d.Next() == jx.String {
		text, err = d.StrAppend(c.text)
	} else {
		text, err = appendCompact(c.text, d)
	}
	return c.keep(text), err
}

func isJSONText(c *operands, row int32) (int64, error) {
	return bit(!c.args[0].Nulls.Has(row) && jx.Valid(batch.BytesOf(c.str(0, row)))), nil
}

func jsonArrayLength(c *operands, row int32) (length int64, _ error) {
	d := readJSON(c.str(0, row))
	if d == nil {
		return nullAt[int64](c, row)
	}
	defer jx.PutDecoder(d)
	if d.Next() != jx.Array {
		return nullAt[int64](c, row)
	}
	err := d.Arr(func(d *jx.Decoder) error { length++; return d.Skip() })
	return length, err
}

func jsonArrayContains(c *operands, row int32) (int64, error) {
	if c.args[0].Nulls.Has(row) {
		return 0, nil
	}
	d := readJSON(c.str(0, row))
	if d == nil {
		return 0, nil
	}
	defer jx.PutDecoder(d)
	wanted := c.args[1].Get(row)
	return bit(d.Next() == jx.Array && findItem(d, func() (bool, error) { return c.jsonEquals(d, wanted) })), nil
}

// jsonEquals consumes the next value.
func (c *operands) jsonEquals(d *jx.Decoder, v types.Value) (bool, error) {
	switch next, kind := d.Next(), v.Type.Kind; {
	case v.Null:
		return next == jx.Null, d.Skip()
	case next == jx.String && kind == varchar:
		text, err := d.StrAppend(c.text)
		c.text = text[:0]
		return string(text) == v.Str, err
	case next == jx.Bool && kind == boolean:
		b, err := d.Bool()
		return bit(b) == v.Int, err
	case next == jx.Number && kind == double:
		f, err := d.Float64()
		return f == v.Float, err
	case next == jx.Number && isInteger(kind):
		raw, err := d.Raw()
		c.text = strconv.AppendInt(c.text, v.Int, 10)
		same := bytes.Equal(bytes.TrimSpace(raw), c.text)
		c.text = c.text[:0]
		return same, err
	default:
		return false, d.Skip()
	}
}

// concatJSON merges objects. Otherwise it joins arrays, and takes any other value as an array of one.
func concatJSON(c *operands, row int32) (string, error) {
	objects := true
	for arg := range c.args {
		d := readJSON(c.str(arg, row))
		if d == nil {
			return nullAt[string](c, row)
		}
		objects = objects && d.Next() == jx.Object
		jx.PutDecoder(d)
	}
	if objects {
		return c.mergeJSONObjects(row)
	}
	text := c.text
	text = append(text, '[')
	add := func(d *jx.Decoder) (err error) {
		if len(text) > 1 {
			text = append(text, ',')
		}
		text, err = appendCompact(text, d)
		return err
	}
	err := c.eachJSONArgument(row, func(d *jx.Decoder) error {
		if d.Next() == jx.Array {
			return d.Arr(add)
		}
		return add(d)
	})
	if err != nil {
		return "", err
	}
	return c.keepWithin(append(text, ']'))
}

func (c *operands) eachJSONArgument(row int32, read func(*jx.Decoder) error) (err error) {
	d := jx.GetDecoder()
	defer jx.PutDecoder(d)
	for arg := 0; arg < len(c.args) && err == nil; arg++ {
		d.ResetBytes(batch.BytesOf(c.str(arg, row)))
		err = read(d)
	}
	return err
}

// mergeJSONObjects keeps each name where it first came, with its last value.
func (c *operands) mergeJSONObjects(row int32) (string, error) {
	var names []string
	members := map[string][]byte{}
	err := c.eachJSONArgument(row, func(d *jx.Decoder) error {
		return d.Obj(func(d *jx.Decoder, name string) (err error) {
			if members[name] == nil {
				names = append(names, name)
			}
			members[name], err = appendCompact(nil, d)
			return err
		})
	})
	if err != nil {
		return "", err
	}
	w := jx.Writer{Buf: append(c.text, '{')}
	for i, name := range names {
		if i > 0 {
			w.Comma()
		}
		w.FieldStart(name)
		w.Raw(members[name])
	}
	return c.keepWithin(append(w.Buf, '}'))
}
