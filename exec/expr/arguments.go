package expr

import (
	"maps"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

func (c *operands) str(arg int, row int32) string { return c.args[arg].Strings[row] }

func (c *operands) int(arg int, row int32) int64 { return c.args[arg].Ints[row] }

// strOr returns an argument that the call may have left out.
func (c *operands) strOr(arg int, row int32, otherwise string) string {
	if arg < len(c.args) {
		return c.str(arg, row)
	}
	return otherwise
}

func (c *operands) intOr(arg int, row int32, otherwise int64) int64 {
	if arg < len(c.args) {
		return c.int(arg, row)
	}
	return otherwise
}

// nullAt makes a row's result NULL, for a function under eachRow to return.
func nullAt[R element](c *operands, row int32) (nothing R, _ error) {
	c.out.Nulls.Add(row)
	return nothing, nil
}

// keepWithin is keep for text that may have grown past the limit.
func (c *operands) keepWithin(text []byte) (string, error) {
	if len(text) > maxStringBytes {
		return "", errStringTooLong
	}
	return c.keep(text), nil
}

// forms returns the overloads of a kernel whose parameters after the first few may be left out.
func forms(required int, params []types.Kind, result types.Kind, k kernel) (overloads []overload) {
	for n := required; n <= len(params); n++ {
		overloads = append(overloads, overload{params[:n], gives(result), k})
	}
	return overloads
}

// form returns the overloads of a function that has only one.
func form(params []types.Kind, result types.Kind, k kernel) []overload {
	return forms(len(params), params, result, k)
}

// options maps the words that an argument may be, in lower case, to their meanings.
type options[T any] struct {
	noun    string
	meaning map[string]T
}

// find ignores case, and takes a plural for its singular.
func (o options[T]) find(word string) (T, error) {
	var room [16]byte
	lower := appendLower(room[:0], word)
	meaning, ok := o.meaning[string(lower)]
	if last := len(lower) - 1; !ok && last > 0 && lower[last] == 's' {
		meaning, ok = o.meaning[string(lower[:last])]
	}
	if ok {
		return meaning, nil
	}
	return meaning, sqlerr.New(sqlerr.InvalidParameterValue, "%s %.40q is not recognized here", o.noun, word).
		WithHint("Use one of %s.", strings.Join(slices.Sorted(maps.Keys(o.meaning)), ", "))
}

// withOption is eachRow for a function with an option among its arguments. It
// looks the word up only when it changes.
func withOption[T any, R element](o options[T], arg int, otherwise string, f func(c *operands, row int32, option T) (R, error)) kernel {
	return func(c *operands) {
		out := values[R](&c.out)
		var word string
		var option T
		var unknown error
		for i, row := range c.rows {
			if next := c.strOr(arg, row, otherwise); i == 0 || next != word {
				word = next
				option, unknown = o.find(word)
			}
			err := unknown
			if err == nil {
				out[row], err = f(c, row, option)
			}
			if err != nil {
				c.fail(row, err)
			}
		}
	}
}

func invalidArgument(format string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
}
