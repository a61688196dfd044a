package avro

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"slices"

	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/connectors/format/internal/bind"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// encoder writes values one after another.
type encoder []output

// output writes one value.
type output struct {
	name   string
	column int
	// prefix precedes a value: the index of its branch in a union.
	prefix []byte
	write  bind.Writer
	// null is written for a NULL, and where there is no column. It is nil if nothing can be.
	null []byte
}

func (e encoder) Append(dst []byte, from []*batch.Vector, row int32) (_ []byte, err error) {
	for i := range e {
		switch o := &e[i]; {
		case o.column != bind.None && !from[o.column].Nulls.Has(row):
			if dst, err = o.write(append(dst, o.prefix...), from[o.column], row); err != nil {
				return dst, bind.InField(o.name, err)
			}
		case o.null == nil:
			return dst, bind.InField(o.name, bind.ErrNull)
		default:
			dst = append(dst, o.null...)
		}
	}
	return dst, nil
}

func (s schema) NewEncoder(columns []types.Column, unwrapped bool) (format.Encoder, error) {
	c := writers{}
	if unwrapped {
		if err := bind.CheckUnwrapped(columns, 1); err != nil {
			return nil, err
		}
		return c.outputs([]member{{name: columns[0].Name, node: s.root}}, []int{0}, columns)
	}
	if s.root.kind == "record" {
		return c.fields(s.root, columns)
	}
	refusal := bind.ErrBare(s.root.name)
	for i, m := range s.root.members {
		if s.root.kind == "union" && m.kind == "record" {
			var e encoder
			if e, refusal = c.fields(m.node, columns); refusal == nil {
				return slices.Insert(e, 0, output{column: bind.None, null: indexBytes(i)}), nil
			}
		}
	}
	return nil, refusal
}

func indexBytes(i int) []byte { return binary.AppendVarint(nil, int64(i)) }

// writers compiles each type once, as compiler does.
type writers map[task]compiled

type compiled struct {
	write bind.Writer
	err   error
}

func (c writers) fields(n *node, columns []types.Column) (encoder, error) {
	columnOf, err := bind.MatchAll(n.names(), columns)
	if err != nil {
		return nil, err
	}
	return c.outputs(n.members, columnOf, columns)
}

func (c writers) outputs(members []member, columnOf []int, columns []types.Column) (encoder, error) {
	e := make(encoder, len(members))
	for i, m := range members {
		o := &e[i]
		o.name, o.column = m.name, columnOf[i]
		var err error
		o.null, err = nullOf(m, o.column == bind.None)
		switch {
		case err != nil:
		case o.column != bind.None:
			o.prefix, o.write, err = c.branch(m.node, columns[o.column].Type)
		case o.null == nil:
			err = bind.ErrNoColumn()
		}
		if err != nil {
			return nil, bind.InField(m.name, err)
		}
	}
	return e, nil
}

// nullOf returns the null of a member or its default, whichever it has. With both, the default is for a field with no column.
func nullOf(m member, columnless bool) ([]byte, error) {
	hasDefault := m.field != nil && m.field.HasDefault && m.field.Default != nil
	if null, _ := m.branches(); m.kind == "union" && null != bind.None && (!hasDefault || !columnless) {
		return indexBytes(null), nil
	}
	if m.kind == "null" {
		return []byte{}, nil
	}
	if !hasDefault {
		return nil, nil
	}
	s, err := m.field.Type.Schema(anyName())
	if err != nil {
		return nil, err
	}
	return s.AppendEncode([]byte{}, m.field.Default)
}

// branch picks the branch of a union that best holds t. Anything else is its own only branch.
func (c writers) branch(n *node, t types.Type) (prefix []byte, write bind.Writer, err error) {
	if n.kind != "union" || n.isTaggedBy(t) {
		write, err = c.writer(n, t)
		return nil, write, err
	}
	_, others := n.branches()
	slices.SortStableFunc(others, func(a, b int) int { return distance(t, n.members[a].node) - distance(t, n.members[b].node) })
	err = bind.ErrUnwritable(t, "null")
	for _, i := range others {
		if write, err = c.writer(n.members[i].node, t); err == nil {
			return indexBytes(i), write, nil
		}
	}
	return nil, nil, err
}

// distance ranks the branches that might hold t, the most faithful first.
func distance(t types.Type, n *node) int {
	switch {
	case n.kind == "float" || n.kind == "enum" || n.kind == "fixed":
		if n.scalar.Kind == t.Kind {
			return 1
		}
	case n.scalar.Kind == t.Kind || t.Nested() && n.scalar.Kind == types.Unknown:
		return 0
	case n.kind == "long" && t.Layout() == types.Ints:
		return 2
	case bind.IsNumber(t) && bind.IsNumber(n.scalar) && !bind.IsWhole(n.scalar):
		return 3
	}
	return 4
}

func (c writers) writer(n *node, t types.Type) (bind.Writer, error) {
	w, done := c[task{n, t}]
	if !done {
		if w.write, w.err = c.compile(n, t); w.write == nil && w.err == nil {
			w.err = bind.ErrUnwritable(t, n.name)
		}
		c[task{n, t}] = w
	}
	return w.write, w.err
}

func (c writers) compile(n *node, t types.Type) (bind.Writer, error) {
	fields := t.Fields()
	members := bind.Row(batch.TypesOf(fields)...)
	switch {
	case n.kind == "union":
		return c.tagged(n, fields, members)
	case n.kind == "record" && t.Kind == types.Struct:
		e, err := c.fields(n, fields)
		return func(dst []byte, v *batch.Vector, row int32) ([]byte, error) {
			bind.Split(v.Strings[row], members)
			return e.Append(dst, members, 0)
		}, err
	case n.kind == "array" && t.Kind == types.Map && n.members[0].hasKeyAndValue():
		n = n.members[0].node
	case n.kind == "array" && t.Kind == types.Array, n.kind == "map" && t.Kind == types.Map:
	case n.kind == "null" || n.scalar.Kind == types.Unknown:
		return nil, nil
	default:
		natural, count := n.scalarFor(t)
		return bind.WriteAs(t, natural, scalarWriter(n, natural, count)), nil
	}
	e, err := c.outputs(n.members, []int{0, 1}, fields)
	return func(dst []byte, v *batch.Vector, row int32) (_ []byte, err error) {
		rest := v.Strings[row]
		if rest != "" {
			dst = binary.AppendVarint(dst, int64(types.CountElements(rest)/len(members)))
		}
		for rest != "" && err == nil {
			rest = bind.Split(rest, members)
			dst, err = e.Append(dst, members, 0)
		}
		return append(dst, 0), err
	}, err
}

var errManyBranches = sqlerr.New(sqlerr.DataException, "a union holds only one of its fields")

// tagged writes the one field of a struct that is not NULL, as the branch of its name.
func (c writers) tagged(n *node, fields []types.Column, members []*batch.Vector) (bind.Writer, error) {
	columnOf, _ := bind.Match(n.names(), fields)
	branches := make([]encoder, len(fields))
	for i, column := range columnOf {
		if column != bind.None {
			e, err := c.outputs(n.members[i:i+1], []int{column}, fields)
			if err != nil {
				return nil, err
			}
			e[0].prefix, branches[column] = indexBytes(i), e
		}
	}
	null, err := nullOf(member{node: n}, false)
	none := encoder{{column: bind.None, null: null}}
	return func(dst []byte, v *batch.Vector, row int32) ([]byte, error) {
		bind.Split(v.Strings[row], members)
		chosen, found := none, false
		for i, m := range members {
			if !m.Nulls.Has(0) {
				if found {
					return dst, errManyBranches
				}
				chosen, found = branches[i], true
			}
		}
		return chosen.Append(dst, members, 0)
	}, err
}

// scalarWriter returns the writer of a scalar from a vector of type t.
func scalarWriter(n *node, t types.Type, count bind.Count) bind.Writer {
	switch {
	case n.kind == "boolean":
		return func(dst []byte, v *batch.Vector, row int32) ([]byte, error) {
			return append(dst, byte(v.Ints[row])), nil
		}
	case t.Layout() == types.Ints:
		return func(dst []byte, v *batch.Vector, row int32) ([]byte, error) {
			number, err := count.Number(v.Ints[row])
			return binary.AppendVarint(dst, number), err
		}
	case n.kind == "float":
		return func(dst []byte, v *batch.Vector, row int32) ([]byte, error) {
			return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(v.Floats[row]))), nil
		}
	case n.kind == "double":
		return func(dst []byte, v *batch.Vector, row int32) ([]byte, error) {
			return binary.LittleEndian.AppendUint64(dst, math.Float64bits(v.Floats[row])), nil
		}
	case n.kind == "enum":
		return n.writeEnum
	case t.Kind == types.Decimal:
		return n.writeDecimal
	case n.kind == "fixed" && t.Kind == types.String:
		return writeUUID
	case n.kind == "fixed":
		return n.writeFixed
	}
	return func(dst []byte, v *batch.Vector, row int32) ([]byte, error) {
		return append(binary.AppendVarint(dst, int64(len(v.Strings[row]))), v.Strings[row]...), nil
	}
}

func (n *node) writeEnum(dst []byte, v *batch.Vector, row int32) ([]byte, error) {
	symbol := slices.Index(n.symbols, v.Strings[row])
	if symbol < 0 {
		return dst, sqlerr.New(sqlerr.InvalidText, "%.64q is not a symbol of enum %s", v.Strings[row], n.name)
	}
	return binary.AppendVarint(dst, int64(symbol)), nil
}

func (n *node) writeFixed(dst []byte, v *batch.Vector, row int32) ([]byte, error) {
	if len(v.Strings[row]) != n.size {
		return dst, sqlerr.New(sqlerr.DataException, "it has %d bytes, and %s has %d", len(v.Strings[row]), n.name, n.size)
	}
	return append(dst, v.Strings[row]...), nil
}

func (n *node) writeDecimal(dst []byte, v *batch.Vector, row int32) ([]byte, error) {
	var room [16]byte
	digits := bind.DecimalBytes(&room, v.Decimals[row])
	if n.kind != "fixed" {
		dst = binary.AppendVarint(dst, int64(len(digits)))
	}
	// A valid schema's precision fits its size.
	for range n.size - len(digits) {
		dst = append(dst, byte(int8(digits[0])>>7))
	}
	return append(dst, digits...), nil
}

func writeUUID(dst []byte, v *batch.Vector, row int32) (_ []byte, err error) {
	text, start := batch.BytesOf(v.Strings[row]), len(dst)
	for len(text) >= 2 && err == nil {
		if text[0] == '-' {
			text = text[1:]
			continue
		}
		dst, err = hex.AppendDecode(dst, text[:2])
		text = text[2:]
	}
	if err != nil || len(text) > 0 || len(dst)-start != uuidSize {
		return dst, sqlerr.New(sqlerr.InvalidText, "%.64q is not a UUID", v.Strings[row])
	}
	return dst, nil
}
