package expr

import (
	"slices"

	"github.com/go-faster/jx"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// The calls that SQL has syntax for. Bind takes the first three.
const (
	// ArrayFunc makes an array of its arguments.
	ArrayFunc = "array[]"
	// MapFunc makes a map of a key, a value, a key, and so on.
	MapFunc = "map()"
	// SubscriptFunc takes an array and a position, or a map and a key.
	SubscriptFunc = "[]"
	// structFunc takes the names of its fields from its type.
	structFunc = "struct()"
	// fieldFunc takes a struct and the position, from 0, of one of its fields.
	fieldFunc = "->"
)

// Struct returns the expression that makes a struct of some values.
func Struct(names []string, values []*plan.Expr) (*plan.Expr, error) {
	fields, args := make([]types.Column, len(values)), slices.Clone(values)
	for i, value := range values {
		fields[i] = types.Column{Name: names[i], Type: settled(value.Type)}
		if err := convert(args[i:i+1], fields[i].Type); err != nil {
			return nil, err
		}
	}
	t := types.StructOf(fields)
	if err := t.Check(); err != nil {
		return nil, err
	}
	return folded(structFunc, t, args...), nil
}

// Field returns the expression that reads a struct's field of that name, or failing that of that name in any case.
func Field(e *plan.Expr, name string) (*plan.Expr, error) {
	if e.Type.Kind != types.Struct {
		err := sqlerr.New(sqlerr.DatatypeMismatch, "cannot read field %q of type %s, which is not a struct", name, e.Type)
		if e.Type.Nested() {
			err = err.WithHint("Read an array as a[1], and a map as m['key'].")
		}
		return nil, err
	}
	fields := e.Type.Fields()
	i := types.FindField(fields, name)
	if i < 0 {
		err := sqlerr.New(sqlerr.UndefinedColumn, "field %q does not exist in %s", name, e.Type)
		names := make([]string, len(fields))
		for i, field := range fields {
			names[i] = field.Name
		}
		if nearest := Suggest(name, names); nearest != "" {
			err = err.WithHint("Did you mean %s?", nearest)
		}
		return nil, err
	}
	return FieldAt(e, i), nil
}

// FieldAt returns the expression that reads a struct's field by its position, from 0.
func FieldAt(e *plan.Expr, i int) *plan.Expr {
	return folded(fieldFunc, e.Type.Fields()[i].Type, e, Const(types.IntValue(types.Int, int64(i))))
}

// resolveStored serves the calls that only Struct and Field make.
func resolveStored([]*plan.Expr) (types.Type, error) { return types.Type{}, errNoMatch }

func resolveArray(args []*plan.Expr) (types.Type, error) {
	elem, err := unifyMembers(args)
	return types.ArrayOf(elem), err
}

func resolveMap(args []*plan.Expr) (types.Type, error) {
	if len(args)%2 != 0 {
		return types.Type{}, errNoMatch
	}
	var members [2]types.Type
	for side := range members {
		list := make([]*plan.Expr, len(args)/2)
		for i := range list {
			list[i] = args[2*i+side]
		}
		var err error
		if members[side], err = unifyMembers(list); err != nil {
			return types.Type{}, err
		}
		for i, arg := range list {
			args[2*i+side] = arg
		}
	}
	return types.MapOf(members[0], members[1]), nil
}

func resolveSubscript(args []*plan.Expr) (types.Type, error) {
	switch t := args[0].Type; t.Kind {
	case types.Array:
		err := expect(args[1:], types.BigInt)
		if err == nil && t.FirstSubscript() == 0 {
			args[1], err = Bind("+", []*plan.Expr{args[1], Const(types.IntValue(types.Int, 1))})
		}
		return t.Elem(), err
	case types.Map:
		key, err := commonType(t.Key(), args[1].Type)
		if err != nil {
			return key, errNoMatch
		}
		if err := convert(args[:1], types.MapOf(key, t.Elem())); err != nil {
			return key, err
		}
		return t.Elem(), convert(args[1:], key)
	}
	return types.Type{}, errNoMatch
}

// nestedScratch is the memory that one call on nested values works in.
type nestedScratch struct {
	sorter types.MapSorter
	items  []types.Element
	// sought is one element that is being looked for.
	sought []byte
	seen   map[types.Element]bool
	parser jx.Decoder
}

// element returns a row of an argument as an element, until the next call.
func (c *operands) element(arg int, row int32) types.Element {
	c.nested.sought = batch.AppendElement(c.nested.sought[:0], c.args[arg], row)
	return types.Element(batch.View(c.nested.sought))
}

// contents returns a row of a nested argument, taking NULL as empty.
func (c *operands) contents(arg int, row int32) string {
	if c.args[arg].Nulls.Has(row) {
		return ""
	}
	return c.args[arg].Strings[row]
}

// encoding makes a kernel of a function that appends the elements of a nested
// result. It may stop once they are too large, or set the row to NULL.
func encoding(f func(c *operands, row int32, dst []byte) ([]byte, error)) kernel {
	return eachRow(func(c *operands, row int32) (string, error) {
		encoded, err := f(c, row, c.text[:0])
		if err != nil {
			return "", err
		}
		return c.keepNested(encoded)
	})
}

// keepNested is keep for the elements of a nested result. Those of a map may be in any order.
func (c *operands) keepNested(encoded []byte) (string, error) {
	if tooLarge(encoded) {
		return "", types.ErrNestedTooLarge()
	}
	if c.out.Type.Kind == types.Map {
		encoded = c.nested.sorter.Sort(encoded, 0)
	}
	return c.keep(encoded), nil
}

func tooLarge(encoded []byte) bool { return len(encoded) > types.MaxNestedBytes }

// picking makes a kernel of a function whose result is an element of its arguments.
func picking(f func(c *operands, row int32) types.Element) kernel {
	return func(c *operands) {
		for _, row := range c.rows {
			c.out.SetElement(row, f(c, row))
		}
	}
}

// construct makes each argument an element.
func construct(c *operands, row int32, dst []byte) ([]byte, error) {
	for i := 0; i < len(c.args) && !tooLarge(dst); i++ {
		dst = batch.AppendElement(dst, c.args[i], row)
	}
	return dst, nil
}

func readField(c *operands, row int32) types.Element {
	return nthElement(c.args[0].Strings[row], c.args[1].Ints[row])
}

func subscript(c *operands, row int32) types.Element {
	contents := c.args[0].Strings[row]
	if c.args[0].Type.Kind == types.Map {
		sought := c.element(1, row)
		for key, value := range types.Entries(contents) {
			if key == sought {
				return value
			}
		}
		return types.NullElement
	}
	position := c.args[1].Ints[row]
	if position < 0 {
		position += int64(types.CountElements(contents)) + 1
	}
	if position < 1 {
		return types.NullElement
	}
	return nthElement(contents, position-1)
}

// nthElement counts from 0, and gives NULL past the end.
func nthElement(contents string, n int64) types.Element {
	e, _ := types.NextElement(skipElements(contents, n))
	return e
}

func skipElements(contents string, n int64) string {
	for ; n > 0 && contents != ""; n-- {
		_, contents = types.NextElement(contents)
	}
	return contents
}
