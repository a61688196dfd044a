package avro

import (
	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/connectors/format/internal/bind"
	"github.com/chronos-sql/chronos/sql/types"
)

func (s schema) NewDecoder(columns []types.Column, unwrapped bool) (format.Decoder, error) {
	c := compiler{compiled: map[task]*step{}, skipped: map[*node]*program{}, types: inferrer{}}
	switch {
	case len(columns) == 0:
		return &decoder{program: &program{steps: []step{c.skip(s.root)}}}, nil
	case unwrapped:
		if err := bind.CheckUnwrapped(columns, 1); err != nil {
			return nil, err
		}
		return &decoder{program: only(c.read(s.root, columns[0].Type), columns[0].Name)}, nil
	case !s.root.hasFields():
		return nil, bind.ErrBare(s.root.name)
	}
	return &decoder{program: c.fields(s.root, columns)}, nil
}

// compiler makes the program of one decoder. It compiles each type once, since
// a small schema can name one exponentially often, or within itself.
type compiler struct {
	compiled map[task]*step
	skipped  map[*node]*program
	types    inferrer
}

type task struct {
	from *node
	to   types.Type
}

// only returns the program that sets the first vector.
func only(s step, name string) *program {
	s.name = name
	return &program{steps: []step{s}}
}

func failure(err error) step { return step{op: fail, err: err} }

// fields compiles a record, or a union of records, whose fields are the columns.
func (c *compiler) fields(n *node, columns []types.Column) *program {
	if n.kind == "union" {
		if n.isTaggedBy(types.StructOf(columns)) {
			return c.tagged(n, columns)
		}
		s := step{op: choose}
		for _, m := range n.members {
			s.branches = append(s.branches, c.fields(m.node, columns))
		}
		return only(s, "")
	}
	if n.kind != "record" && n.kind != "null" {
		return only(failure(bind.ErrBare(n.name)), "")
	}
	columnOf, unmatched := bind.Match(n.names(), columns)
	p := &program{absent: unmatched}
	for i, m := range n.members {
		p.steps = append(p.steps, c.member(m, columnOf[i], columns))
	}
	return p
}

func (c *compiler) member(m member, column int, columns []types.Column) (s step) {
	if column == bind.None {
		s = c.skip(m.node)
	} else {
		s = c.read(m.node, columns[column].Type)
	}
	s.name, s.column = m.name, column
	return s
}

// tagged compiles a union whose branches are the columns.
func (c *compiler) tagged(n *node, columns []types.Column) *program {
	columnOf, _ := bind.Match(n.names(), columns)
	s := step{op: choose}
	for i, m := range n.members {
		p := &program{steps: []step{c.member(m, columnOf[i], columns)}}
		for column := range columns {
			if column != columnOf[i] {
				p.absent = append(p.absent, column)
			}
		}
		s.branches = append(s.branches, p)
	}
	return only(s, "")
}

// optional compiles a union of null and one other type, which needs no branching.
func optional(n *node, compile func(*node) step) (step, bool) {
	null, others := n.branches()
	if null == bind.None || len(others) != 1 {
		return step{}, false
	}
	s := compile(n.members[others[0]].node)
	s.optional, s.null = true, byte(null<<1)
	return s, true
}

// read returns the step that sets the first vector, which has type t.
func (c *compiler) read(n *node, t types.Type) step {
	if c.compiled[task{n, t}] == nil {
		s := c.compile(n, t)
		c.compiled[task{n, t}] = &s
	}
	return *c.compiled[task{n, t}]
}

func (c *compiler) compile(n *node, t types.Type) step {
	nested := func(op op, members *program) step {
		return step{op: op, members: members, builder: bind.NewBuilder(t)}
	}
	switch {
	case n.kind == "null":
		return step{op: readNull}
	case n.kind == "union":
		return c.union(n, t)
	case n.kind == "record" && t.Kind == types.Struct:
		return nested(readStruct, c.fields(n, t.Fields()))
	case n.kind == "array" && t.Kind == types.Array:
		return nested(readBlocks, only(c.read(n.members[0].node, t.Elem()), ""))
	case n.kind == "array" && t.Kind == types.Map && n.members[0].hasKeyAndValue():
		return nested(readBlocks, c.entry(n.members[0].node, t))
	case n.kind == "map" && t.Kind == types.Map:
		return nested(readBlocks, c.entry(n, t))
	case len(n.members) == 0 && n.kind != "record":
		return c.scalar(n, t)
	}
	natural, err := c.types.typeOf(n)
	if err != nil {
		return failure(err)
	}
	return converted(c.read(n, natural), natural, t)
}

func (c *compiler) entry(n *node, t types.Type) *program {
	return &program{steps: []step{c.member(n.members[0], 0, t.Fields()), c.member(n.members[1], 1, t.Fields())}}
}

func (c *compiler) union(n *node, t types.Type) step {
	if s, ok := optional(n, func(n *node) step { return c.read(n, t) }); ok {
		return s
	}
	s := step{op: readUnion}
	if n.isTaggedBy(t) {
		s.branches = c.tagged(n, t.Fields()).steps[0].branches
	} else {
		s.branches = make([]*program, len(n.members))
	}
	builder := bind.NewBuilder(t)
	for i, m := range n.members {
		if s.branches[i] == nil || m.kind == "null" {
			s.branches[i] = only(c.read(m.node, t), "")
		} else {
			s.branches[i] = only(step{op: readStruct, members: s.branches[i], builder: builder}, "")
		}
	}
	return s
}

func (c *compiler) scalar(n *node, t types.Type) step {
	natural, count := n.scalarFor(t)
	s := step{size: n.size, count: count, symbols: n.symbols, scale: int(natural.Scale)}
	if n.kind != "fixed" {
		s.size = variable
	}
	switch {
	case n.kind == "boolean":
		s.op = readBool
	case n.kind == "float":
		s.op = readFloat
	case n.kind == "double":
		s.op = readDouble
	case n.kind == "enum":
		s.op = readEnum
	case natural.Layout() == types.Ints:
		s.op = readCount
		if bind.IsWhole(natural) && (bind.IsWhole(t) || bind.IsTemporal(t)) {
			natural, s.count = t, bind.CountOf(t.Kind, bind.DefaultUnit(t.Kind))
		}
	case natural.Kind == types.Decimal:
		if s.op = readDecimal; t.Kind == types.Decimal {
			natural = t
		}
	case natural.Kind == types.Bytes:
		s.op = readBytes
	case n.kind == "fixed":
		s.op = readUUID
	default:
		s.op = readString
	}
	return converted(s, natural, t)
}

// converted adapts a step that reads one type to a column of another.
func converted(s step, from, to types.Type) step {
	if from == to {
		return s
	}
	conversion := bind.Convert(from, to)
	if conversion == nil {
		return failure(bind.ErrUnreadable(from.String(), to))
	}
	return step{op: convert, members: only(s, ""), conversion: conversion, unconverted: bind.Row(from)}
}

// skip returns the step that passes over a value.
func (c *compiler) skip(n *node) step {
	s := step{op: skipFixed, column: bind.None}
	switch n.kind {
	case "null":
	case "boolean":
		s.size = 1
	case "float":
		s.size = 4
	case "double":
		s.size = 8
	case "fixed":
		s.size = n.size
	case "int", "long", "enum":
		s.op = skipLong
	case "string", "bytes":
		s.op = skipBytes
	case "record":
		s.op, s.members = skipRecord, c.skipMembers(n)
	case "array", "map":
		s.op, s.members = skipBlocks, c.skipMembers(n)
	default:
		if s, ok := optional(n, c.skip); ok {
			return s
		}
		s.op = choose
		for _, m := range n.members {
			s.branches = append(s.branches, only(c.skip(m.node), ""))
		}
	}
	return s
}

func (c *compiler) skipMembers(n *node) *program {
	p := c.skipped[n]
	if p == nil {
		p = &program{}
		c.skipped[n] = p
		for _, m := range n.members {
			p.steps = append(p.steps, c.member(m, bind.None, nil))
		}
	}
	return p
}
