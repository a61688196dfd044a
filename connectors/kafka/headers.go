package kafka

import (
	"bytes"
	"unicode/utf8"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

var errMalformedHeaders = sqlerr.New(sqlerr.InvalidBinary, "the record's headers are malformed")

// headerColumn fills a column from records' headers: with one header's value if
// it is BYTES, and otherwise with an array of them all.
type headerColumn struct {
	plan.Column
	into    *batch.Vector
	encoded []byte
}

// set reads headers, which are a count and then a name and a value for each.
func (c *headerColumn) set(headers []byte, row int32) error {
	var last []byte
	c.encoded = c.encoded[:0]
	count, at := varint(headers, 0)
	for ; count > 0 && at >= 0; count-- {
		var name, value []byte
		name, at = field(headers, at)
		value, at = field(headers, at)
		if c.Type.Nested() {
			c.encoded = appendHeader(c.encoded, name, value)
		} else if string(name) == c.HeaderName {
			last = value
		}
	}
	switch {
	case at < 0:
		return errMalformedHeaders
	case c.Type.Nested():
		c.into.Strings[row] = c.into.Arena.Copy(batch.View(c.encoded))
	case last == nil:
		c.into.Nulls.Add(row)
	default:
		c.into.Strings[row] = batch.View(last)
	}
	return nil
}

func appendHeader(dst, name, value []byte) []byte {
	if !utf8.Valid(name) {
		name = bytes.ToValidUTF8(name, []byte(string(utf8.RuneError)))
	}
	dst = types.AppendStringElement(types.OpenElement(dst), batch.View(name))
	if value == nil {
		return types.CloseElement(append(dst, types.NullElement...))
	}
	return types.CloseElement(types.AppendStringElement(dst, batch.View(value)))
}
