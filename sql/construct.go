package sql

import "github.com/chronos-sql/chronos/sql/ast"

// The forms here have brackets or words that MySQL's grammar lacks. Each operand
// goes through a skeleton of its own, and the whole is a leaf or a postfix of the one around it.

// scalar parses an expression that is no part of a skeleton.
func (p *parser) scalar() ast.Expr { return (&desugarer{parser: p}).value() }

// embeddedUntil parses an operand, which ends early where ends, if it is set, says so.
func (d *desugarer) embeddedUntil(ends func() bool) ast.Expr {
	if d.embedding++; d.embedding > MaxDepth {
		d.fail(tooDeep(d.here()))
	}
	inner := desugarer{parser: d.parser, ends: ends}
	e := inner.value()
	d.embedding--
	d.height = max(d.height, inner.height+1)
	return e
}

func (d *desugarer) embedded() ast.Expr { return d.embeddedUntil(nil) }

func (d *desugarer) embeddedList() (list []ast.Expr) {
	for more := true; more; more = d.accept(",") {
		list = append(list, d.embedded())
	}
	return list
}

// itemsUntil reads a list, which may be empty, and the bracket that closes it.
func (d *desugarer) itemsUntil(closing string, item func()) {
	for more := !d.sees(closing); more; more = d.accept(",") {
		item()
	}
	if !d.accept(closing) {
		d.expected(`"," or "` + closing + `"`)
	}
}

// construct reads a constructor, a lambda or a call with words among its arguments, if one is next.
func (d *desugarer) construct() ast.Expr {
	at := ast.At{Pos: d.here()}
	switch {
	case d.accept("array ["):
		e := &ast.Array{At: at}
		d.itemsUntil("]", func() { e.Elements = append(e.Elements, d.embedded()) })
		return e
	case d.accept("map ("):
		e := &ast.Map{At: at}
		d.itemsUntil(")", func() { e.Keys, e.Values = append(e.Keys, d.embedded()), append(e.Values, d.assigned()) })
		return e
	case d.accept("struct ("):
		e := &ast.Struct{At: at}
		d.itemsUntil(")", func() { e.Names, e.Values = append(e.Names, d.label()), append(e.Values, d.assigned()) })
		return e
	case d.accept("position ("):
		return d.closeCall(at, d.position)
	case d.accept("substring ("):
		return d.closeCall(at, d.substring)
	case d.accept("trim ("):
		return d.closeCall(at, d.trim)
	case d.seesLambda():
		e := &ast.Lambda{At: at}
		if param := func() { e.Params = append(e.Params, d.name()) }; d.sees("(") {
			d.list(param)
		} else {
			param()
		}
		d.expect("=>")
		e.Body = d.embedded()
		return e
	}
	return nil
}

func (d *desugarer) assigned() ast.Expr {
	d.expect(":=")
	return d.embedded()
}

func (d *desugarer) seesLambda() bool {
	if _, inCall := d.opening().expr.(*ast.Call); !inCall {
		return false
	}
	if !d.sees("(") {
		return d.token.isName() && d.peek().key == "=>"
	}
	for ahead := d.lexer; ahead.next().isName(); {
		if after := ahead.next().key; after != "," {
			return after == ")" && ahead.next().key == "=>"
		}
	}
	return false
}

// closeCall has form read the first arguments of a call, and reads any that follow commas.
func (d *desugarer) closeCall(at ast.At, form func() (string, []ast.Expr)) ast.Expr {
	call := &ast.Call{At: at}
	if call.Name, call.Args = form(); d.accept(",") {
		call.Args = append(call.Args, d.embeddedList()...)
	}
	d.expect(")")
	return call
}

func (d *desugarer) position() (string, []ast.Expr) {
	sought := d.embeddedUntil(func() bool { return d.sees("in") })
	d.expect("in")
	return "strpos", []ast.Expr{d.embedded(), sought}
}

func (d *desugarer) substring() (string, []ast.Expr) {
	args := []ast.Expr{d.embedded()}
	switch {
	case d.accept("from"):
		args = append(args, d.embedded())
	case d.sees("for"):
		args = append(args, &ast.Literal{At: ast.At{Pos: d.here()}, Kind: ast.Number, Text: "1"})
	default:
		return "substring", args
	}
	if d.accept("for") {
		args = append(args, d.embedded())
	}
	return "substr", args
}

var trimFunctions = map[string]string{"both": "btrim", "leading": "ltrim", "trailing": "rtrim"}

func (d *desugarer) trim() (string, []ast.Expr) {
	name := "trim"
	if sided, known := trimFunctions[d.token.key]; known && d.peek().key != ")" {
		name = sided
		d.advance()
	}
	if d.accept("from") {
		return name, []ast.Expr{d.embedded()}
	}
	first := d.embedded()
	if !d.accept("from") {
		return name, []ast.Expr{first}
	}
	if name == "trim" {
		name = "btrim"
	}
	return name, []ast.Expr{d.embedded(), first}
}

// postfix reads an operator that binds to the operand before it, if one is next.
func (d *desugarer) postfix() ast.Expr {
	at := ast.At{Pos: d.here()}
	switch {
	case d.accept("::"):
		return &ast.Cast{At: at, Type: d.typeName()}
	case d.accept("->*", "-> *", ". *"):
		return &ast.AllFields{At: at}
	case d.accept("->", "."):
		return &ast.Field{At: at, Name: d.label()}
	case d.accept("["):
		e := &ast.Subscript{At: at, Index: d.embedded()}
		if d.sees(":") {
			d.unsupported("a range of subscripts (call slice)")
		}
		d.expect("]")
		return e
	case d.accept("at time zone"):
		zone := d.embeddedUntil(func() bool { return !d.sees("::") && !d.sees("->") && !d.sees("[") })
		return &ast.Call{At: at, Name: "timezone", Args: []ast.Expr{zone}}
	}
	return nil
}

func applyPostfix(postfix, operand ast.Expr) ast.Expr {
	switch e := postfix.(type) {
	case *ast.Cast:
		e.Value = operand
	case *ast.AllFields:
		e.Value = operand
	case *ast.Field:
		e.Value = operand
	case *ast.Subscript:
		e.Value = operand
	case *ast.Call:
		e.Args = append(e.Args, operand)
	}
	return postfix
}

// over reads the OVER clause of a call, if one is next.
func (d *desugarer) over() *ast.Over {
	o := &ast.Over{Pos: d.here()}
	if !d.accept("over (") {
		if d.sees("over") && d.peek().isName() && !reserved[d.peek().key] {
			d.unsupported("a named window (write it out in OVER)")
		}
		return nil
	}
	if d.accept("partition by") {
		o.PartitionBy = d.embeddedList()
	}
	if d.accept("order by") {
		o.OrderBy = d.orderItems()
	}
	if o.ByRows = d.accept("rows"); o.ByRows || d.accept("range") {
		d.frame(o)
	}
	d.refuse([]refusal{{"groups", "a GROUPS frame"}, {"exclude", "EXCLUDE"}})
	d.expect(")")
	return o
}

func (d *desugarer) frame(o *ast.Over) {
	between := d.accept("between")
	switch at := (ast.At{Pos: d.here()}); {
	case d.accept("unbounded preceding"):
	case d.accept("current row"):
		o.Preceding = &ast.Literal{At: at, Kind: ast.String, Text: "0"}
	default:
		o.Preceding = d.embedded()
		d.expect("preceding")
	}
	if !between {
		return
	}
	if d.expect("and"); !d.accept("current row") {
		d.unsupported("a frame that ends anywhere but at CURRENT ROW")
	}
}
