package jsonschema

import (
	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/connectors/format/internal/bind"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

// output writes one value.
type output struct {
	name   string
	column int
	// key is the quoted name and a colon.
	key   []byte
	write bind.Writer
	// null is written for a NULL, and where there is no column. If it is empty
	// the value is left out, unless it is required.
	null     string
	required bool
}

func (o *output) Append(dst []byte, from []*batch.Vector, row int32) (_ []byte, err error) {
	switch {
	case o.column != bind.None && !from[o.column].Nulls.Has(row):
		dst, err = o.write(append(dst, o.key...), from[o.column], row)
	case o.null != "":
		dst = append(append(dst, o.key...), o.null...)
	case o.required:
		err = bind.ErrNull
	default:
		return dst, nil
	}
	if err != nil {
		return dst, bind.InField(o.name, err)
	}
	return append(dst, ','), nil
}

// closeWith ends what outputs appended, each with a comma after it.
func closeWith(dst []byte, bracket byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, bracket)
}

// object writes columns with the names that the schema gives them.
type object []output

func (e object) Append(dst []byte, from []*batch.Vector, row int32) (_ []byte, err error) {
	dst = append(dst, '{')
	for i := 0; i < len(e) && err == nil; i++ {
		dst, err = e[i].Append(dst, from, row)
	}
	return closeWith(dst, '}'), err
}

// bare writes one column.
type bare struct{ output }

func (e *bare) Append(dst []byte, from []*batch.Vector, row int32) ([]byte, error) {
	dst, err := e.output.Append(dst, from, row)
	if err != nil {
		return dst, err
	}
	return dst[:len(dst)-len(",")], nil
}

func (s schema) NewEncoder(columns []types.Column, unwrapped bool) (format.Encoder, error) {
	switch {
	case unwrapped:
		if err := bind.CheckUnwrapped(columns, 1); err != nil {
			return nil, err
		}
		o, err := newOutput(property{node: s.root, required: true}, 0, columns)
		return &bare{o}, err
	case s.root.kind != "object" && s.root.kind != "":
		return nil, bind.ErrBare(s.root.kind)
	}
	return newObject(s.root.shape, columns)
}

func newObject(s *shape, columns []types.Column) (object, error) {
	properties := s.properties
	if len(properties) == 0 {
		for _, c := range columns {
			properties = append(properties, property{name: c.Name, node: s.values()})
		}
	}
	names := make([]string, len(properties))
	for i, p := range properties {
		names[i] = p.name
	}
	columnOf, err := bind.MatchAll(names, columns)
	e := make(object, len(properties))
	for i := 0; i < len(e) && err == nil; i++ {
		e[i], err = newOutput(properties[i], columnOf[i], columns)
		e[i].key = append(types.AppendJSONString(nil, names[i]), ':')
	}
	return e, err
}

// values returns what an array holds, or an object under names that the schema does not give.
func (s *shape) values() *node {
	if s.items == nil {
		return anything()
	}
	return s.items
}

func newOutput(p property, column int, columns []types.Column) (o output, err error) {
	o = output{name: p.name, column: column, required: p.required}
	if p.fallback != "" && (column == bind.None || !p.nullable && p.required) {
		o.null = p.fallback
	} else if p.nullable {
		o.null = "null"
	}
	if column != bind.None {
		o.write, err = writerOf(p.shape, columns[column].Type)
	} else if o.null == "" && o.required {
		err = bind.ErrNoColumn()
	}
	if err != nil {
		err = bind.InField(p.name, err)
	}
	return o, err
}

func styled(style types.TimeStyle) bind.Writer {
	return func(dst []byte, v *batch.Vector, row int32) ([]byte, error) {
		return format.AppendJSONValue(dst, v, row, style), nil
	}
}

// writeCount writes a date in days, or a time or timestamp in milliseconds with no fraction.
func writeCount(dst []byte, v *batch.Vector, row int32) ([]byte, error) {
	n := v.Ints[row]
	if v.Type.Kind != types.Date {
		n = types.FloorDiv(n, types.Millisecond)
	}
	return types.AppendWhole(dst, n), nil
}

func writerOf(s *shape, t types.Type) (bind.Writer, error) {
	write := styled(types.EpochTimes)
	switch {
	case s.kind == "" || s.kind == "string" && t.Kind == types.Bytes:
	case s.kind == "object" || s.kind == "array":
		return nestedWriter(s, t)
	case s.kind == "string" && bind.IsTemporal(t):
		write = styled(types.ISOTimes)
	case s.scalar.Kind == types.Double && bind.IsNumber(t):
	case bind.IsTemporal(s.scalar):
		write = bind.WriteAs(t, s.scalar, writeCount)
	default:
		write = bind.WriteAs(t, s.scalar, write)
	}
	if write == nil || s.kind == "null" {
		return nil, bind.ErrUnwritable(t, s.kind)
	}
	return write, nil
}

func nestedWriter(s *shape, t types.Type) (bind.Writer, error) {
	fields := t.Fields()
	members := bind.Row(batch.TypesOf(fields)...)
	switch key, _ := s.entry(); {
	case s.kind == "object" && t.Kind == types.Struct:
		e, err := newObject(s, fields)
		return func(dst []byte, v *batch.Vector, row int32) ([]byte, error) {
			bind.Split(v.Strings[row], members)
			return e.Append(dst, members, 0)
		}, err
	case s.kind == "object" && t.Kind == types.Map:
		o, err := newOutput(property{node: s.values()}, 1, fields)
		var name []byte
		return repeated("{}", members, func(dst []byte) ([]byte, error) {
			name = types.AppendText(name[:0], members[0].Get(0))
			o.key = append(types.AppendJSONString(o.key[:0], batch.View(name)), ':')
			return o.Append(dst, members, 0)
		}), err
	case key != nil && t.Kind == types.Map:
		fields[0].Name, fields[1].Name = "key", "value"
		e, err := newObject(s.items.shape, fields)
		return repeated("[]", members, func(dst []byte) ([]byte, error) {
			dst, err := e.Append(dst, members, 0)
			return append(dst, ','), err
		}), err
	case s.kind == "array" && t.Kind == types.Array:
		o, err := newOutput(property{node: s.items, required: true}, 0, fields)
		return repeated("[]", members, func(dst []byte) ([]byte, error) { return o.Append(dst, members, 0) }), err
	}
	return nil, bind.ErrUnwritable(t, s.kind)
}

// repeated writes an array or map, calling each when an element or entry is in members.
func repeated(brackets string, members []*batch.Vector, each func([]byte) ([]byte, error)) bind.Writer {
	return func(dst []byte, v *batch.Vector, row int32) (_ []byte, err error) {
		dst = append(dst, brackets[0])
		for rest := v.Strings[row]; rest != "" && err == nil; {
			rest = bind.Split(rest, members)
			dst, err = each(dst)
		}
		return closeWith(dst, brackets[1]), err
	}
}
