package sql

import (
	"strconv"
	"strings"

	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// A query reaches the TiDB parser as a skeleton, one piece to a line. No text of
// the user's is in it, so MySQL's reserved words, literals and special functions
// cannot misread any: every name and constant is the column x, every function is
// f, and every operator is the carrier that has its precedence in PostgreSQL.
const (
	leafCarrier     = "x"
	callCarrier     = "f("
	postfixCarrier  = "COLLATE binary" // ::, [i], -> and AT TIME ZONE, which bind tighter than a sign
	concatCarrier   = "<<"             // below + and -
	escapeCarrier   = "&"              // below ||
	likeCarrier     = "|"              // below ESCAPE, above comparisons
	testCarrier     = "IS NULL"        // every postfix IS
	distinctCarrier = "<=>"            // one level too high, which the converter mends
)

// piece is one line of the skeleton, and what it stands for.
type piece struct {
	carrier string
	// source is its first token.
	source token
	// name is an operator's name in the tree.
	name    string
	negated bool
	// filtered marks a call whose last argument is its FILTER.
	filtered bool
	// ordered marks a call whose last argument but for that is what WITHIN GROUP sorts by.
	ordered, descending bool
	// expr is a leaf's value, or the call or postfix that still lacks its arguments.
	expr ast.Expr
}

// infix is an operator or separator that follows an operand.
type infix struct {
	phrase, carrier, name string
	negated               bool
	// postfix is true if no other operand follows.
	postfix bool
}

var infixes = func() map[string][]infix {
	list := []infix{
		{phrase: "||", carrier: concatCarrier, name: "||"},
		{phrase: "&", carrier: concatCarrier, name: "&"},
		{phrase: "|", carrier: concatCarrier, name: "|"},
		{phrase: "~~", carrier: concatCarrier, name: "like"},
		{phrase: "~~*", carrier: concatCarrier, name: "ilike"},
		{phrase: "!~~", carrier: concatCarrier, name: "like", negated: true},
		{phrase: "!~~*", carrier: concatCarrier, name: "ilike", negated: true},
		{phrase: "~", carrier: concatCarrier, name: "~"},
		{phrase: "~*", carrier: concatCarrier, name: "~*"},
		{phrase: "!~", carrier: concatCarrier, name: "~", negated: true},
		{phrase: "!~*", carrier: concatCarrier, name: "~*", negated: true},
		{phrase: "!=", carrier: "<>", name: "<>"},
		{phrase: "escape", carrier: escapeCarrier},
		{phrase: "isnull", carrier: testCarrier, name: "is null", postfix: true},
		{phrase: "notnull", carrier: testCarrier, name: "is null", negated: true, postfix: true},
		{phrase: "is distinct from", carrier: distinctCarrier, name: "is distinct from"},
		{phrase: "is not distinct from", carrier: distinctCarrier, name: "is distinct from", negated: true},
		{phrase: "end", carrier: "end", postfix: true},
	}
	for word := range strings.FieldsSeq("+ - * / % ^ = <> < <= > >= and or , when then else") {
		list = append(list, infix{phrase: word, carrier: word, name: word})
	}
	for word, carrier := range map[string]string{"like": likeCarrier, "ilike": likeCarrier, "in": "in", "between": "between"} {
		list = append(list, infix{phrase: word, carrier: carrier, name: word},
			infix{phrase: "not " + word, carrier: carrier, name: word, negated: true})
	}
	for word := range strings.FieldsSeq("null true false unknown") {
		list = append(list, infix{phrase: "is " + word, carrier: testCarrier, name: "is " + word, postfix: true},
			infix{phrase: "is not " + word, carrier: testCarrier, name: "is " + word, negated: true, postfix: true})
	}
	byFirstWord := map[string][]infix{}
	for _, op := range list {
		first, _, _ := strings.Cut(op.phrase, " ")
		byFirstWord[first] = append(byFirstWord[first], op)
	}
	return byFirstWord
}()

var refusedOperands = []refusal{
	{"row (", "a row constructor"},
	{"grouping sets", "GROUPING SETS"},
	{"rollup (", "ROLLUP"},
	{"cube (", "CUBE"},
}

var refusedInfixes = []refusal{
	{"=>", "a named argument"},
	{"ignore nulls", "IGNORE NULLS"},
	{"similar to", "SIMILAR TO"},
	{"not similar to", "SIMILAR TO"},
	{"between symmetric", "BETWEEN SYMMETRIC"},
	{"not between symmetric", "BETWEEN SYMMETRIC"},
}

// desugarer turns tokens into pieces. It knows only whether an operand or an
// operator comes next, which is what lets most keywords also be names.
type desugarer struct {
	*parser
	pieces []piece
	// open holds the index of each piece whose parenthesis is not yet closed.
	open []int
	// ends, if set, reports whether the next token ends the expression, outside parentheses.
	ends func() bool
	// height bounds the depth of the trees that have been made so far.
	height int
}

func (d *desugarer) emit(p piece) {
	if len(d.pieces) == MaxQueryTokens {
		d.fail(sqlerr.New(sqlerr.StatementTooComplex, "query has more than %d tokens", MaxQueryTokens).At(d.here()))
	}
	d.pieces = append(d.pieces, p)
}

// pass moves past a phrase that MySQL spells alike, if it is next.
func (d *desugarer) pass(phrase string) bool {
	source := d.token
	if !d.accept(phrase) {
		return false
	}
	d.emit(piece{carrier: phrase, source: source, name: phrase})
	return true
}

func (d *desugarer) emitOpening(p piece) {
	if len(d.open) == MaxDepth {
		d.fail(tooDeep(d.pos(p.source.start)))
	}
	d.open = append(d.open, len(d.pieces))
	d.emit(p)
}

func tooDeep(pos sqlerr.Pos) *sqlerr.Error {
	return sqlerr.New(sqlerr.StatementTooComplex, "expression is nested more than %d levels deep", MaxDepth).At(pos)
}

// opening returns the piece whose parenthesis is the last one open or, failing that, the SELECT.
func (d *desugarer) opening() *piece {
	if len(d.open) == 0 {
		return &d.pieces[0]
	}
	return &d.pieces[d.open[len(d.open)-1]]
}

// expression desugars up to the first token that cannot continue an expression.
func (d *desugarer) expression() {
	for more := true; more && d.err == nil; more = d.operators() {
		d.operand()
	}
	if len(d.open) > 0 {
		d.expected(`an operator, "," or ")"`)
	}
}

// operand desugars prefixes and opening parentheses, up to and including a leaf.
func (d *desugarer) operand() {
	for d.err == nil {
		source := d.token
		at := ast.At{Pos: d.here()}
		if d.refuse(refusedOperands); d.subqueryOperand() {
			return
		}
		if whole := d.construct(); whole != nil {
			d.emit(piece{carrier: leafCarrier, source: source, expr: whole})
			return
		}
		switch {
		case d.sees("any ("), d.sees("some ("), d.sees("all ("):
			d.quantifier()
		case d.accept("("):
			d.emitOpening(piece{carrier: "(", source: source})
		case d.pass("case"):
			d.pass("when")
		case d.pass("not"), d.pass("-"), d.pass("+"):
		case d.accept("cast ("):
			d.emitOpening(piece{carrier: callCarrier, source: source, expr: &ast.Cast{At: at}})
		case d.accept("extract ("):
			d.emitOpening(piece{carrier: callCarrier, source: source, expr: &ast.Call{At: at, Name: "date_part"}})
			d.unitArgument("from")
		default:
			if constant := d.constant(); constant != nil {
				d.emit(piece{carrier: leafCarrier, source: source, expr: constant})
				return
			}
			if !d.reference() || d.sees(")") {
				return
			}
		}
	}
}

var takesUnit = wordSet("timestampadd timestampsub timestampdiff dateadd datesub timeadd timesub")

// unitArgument carries a bare word as a string, and what follows it as a comma.
func (d *desugarer) unitArgument(separator string) {
	source := d.token
	unit := &ast.Literal{At: ast.At{Pos: d.here()}, Kind: ast.String, Text: d.optionValue()}
	d.emit(piece{carrier: leafCarrier, source: source, expr: unit})
	d.emit(piece{carrier: ",", source: d.token})
	d.expect(separator)
}

// constant reads a literal or parameter, if one is next.
func (d *desugarer) constant() ast.Expr {
	at := ast.At{Pos: d.here()}
	switch {
	case d.token.kind == numberToken:
		return &ast.Literal{At: at, Kind: ast.Number, Text: d.advance().text}
	case d.token.kind == stringToken:
		return &ast.Literal{At: at, Kind: ast.String, Text: d.advance().text}
	case d.token.kind == paramToken:
		n, err := strconv.Atoi(d.token.text)
		if err != nil || n < 1 || n > MaxParams {
			d.fail(sqlerr.New(sqlerr.UndefinedParameter, "there is no parameter $%.80s", d.token.text).At(at.Pos))
		}
		d.advance()
		return &ast.Param{At: at, Number: n}
	case d.accept("null"):
		return &ast.Literal{At: at, Kind: ast.Null}
	case d.sees("true"), d.sees("false"):
		return &ast.Literal{At: at, Kind: ast.Bool, Text: d.advance().key}
	case d.sees("current_timestamp"), d.sees("current_date"), d.sees("current_time"), d.sees("current_user"), d.sees("current_schema"):
		call := &ast.Call{At: at, Name: d.advance().key}
		d.accept("( )")
		return call
	case d.sees("interval") && (d.peek().kind == stringToken || d.peek().kind == numberToken):
		d.advance()
		text := &ast.Literal{At: ast.At{Pos: d.here()}, Kind: ast.String, Text: d.intervalText()}
		return &ast.Cast{At: at, Value: text, Type: ast.Type{Scalar: types.Of(types.Interval)}}
	}
	if _, isType := typeKinds[d.token.key]; isType {
		ahead := *d.parser
		if t := ahead.typeName(); ahead.token.kind == stringToken {
			*d.parser = ahead
			return &ast.Cast{At: at, Value: d.constant(), Type: t}
		}
	}
	return nil
}

// reference desugars a column, a star or the start of a call, and reports whether it was a call.
func (d *desugarer) reference() bool {
	source, at := d.token, ast.At{Pos: d.here()}
	if !source.isName() && !d.sees("*") || reserved[source.key] {
		err := d.syntaxError(source)
		if n := len(d.pieces); n > 0 && d.pieces[n-1].carrier == "," {
			err = err.WithHint("Remove the comma before this, or quote a name that is a reserved word.")
		}
		d.fail(err)
		return false
	}
	const mostQualifiers = 3 // database.schema.relation
	var qualifier, relation, name string
	for parts := 0; ; parts++ {
		if relation = name; parts >= 2 {
			relation = qualify(qualifier, name)
		}
		qualifier = name
		if d.accept("*") {
			d.emit(piece{carrier: leafCarrier, source: source, expr: &ast.Star{At: at, Relation: relation}})
			return false
		}
		if name = d.label().Text; parts == mostQualifiers || !d.accept(".") {
			break
		}
	}
	if !d.accept("(") {
		column := &ast.Column{At: at, Relation: relation, Name: name, Quoted: source.kind == quotedToken}
		d.emit(piece{carrier: leafCarrier, source: source, expr: column})
		return false
	}
	if relation != "" && foldCase(relation, false) != "pg_catalog" && foldCase(relation, false) != "information_schema" {
		name = qualify(relation, name)
	}
	call := &ast.Call{At: at, Name: foldCase(name, false), Distinct: !d.accept("all") && d.accept("distinct")}
	d.emitOpening(piece{carrier: callCarrier, source: source, expr: call})
	if takesUnit[call.Name] && (isTimeUnit(d.token) || d.sees("nanoseconds")) && d.peek().key == "," {
		d.unitArgument(",")
	}
	return true
}

// operators desugars postfixes and closing parentheses, up to and including an
// operator that needs another operand. It reports whether there was one.
func (d *desugarer) operators() bool {
	for d.err == nil {
		source := d.token
		if len(d.open) == 0 && (d.sees(",") || d.sees(")") || d.ends != nil && d.ends()) {
			return false
		}
		d.refuse(refusedInfixes)
		if postfix := d.postfix(); postfix != nil {
			d.emit(piece{carrier: postfixCarrier, source: source, expr: postfix})
			continue
		}
		cast, inCast := d.opening().expr.(*ast.Cast)
		call, inCall := d.opening().expr.(*ast.Call)
		switch {
		case inCall && call.OrderBy == nil && !d.opening().filtered && !d.opening().ordered && d.accept("order by"):
			if call.OrderBy = d.orderItems(); !d.sees(")") {
				d.expected(`"," or ")"`)
			}
		case inCast && (d.sees("as") || d.sees(",") || d.sees(")")):
			d.expect("as")
			cast.Type = d.typeName()
			d.closeParenthesis()
		case d.accept("collate"):
			d.collation()
		case d.sees(") filter ("):
			d.startFilter()
			return true
		case d.sees(") within group"):
			d.startOrdering()
			return true
		case d.sees(",") && (d.opening().filtered || d.opening().ordered):
			d.expect(")")
		case d.opening().ordered && !d.opening().filtered && (d.sees("asc") || d.sees("desc") || d.sees("nulls")):
			d.endOrdering()
		case d.sees(")"):
			if d.closeParenthesis(); inCall {
				call.Over = d.over()
			}
		default:
			op, found := d.infix()
			if !found {
				return false
			}
			d.emit(piece{carrier: op.carrier, source: source, name: op.name, negated: op.negated})
			if !op.postfix {
				return true
			}
		}
	}
	return false
}

func (d *desugarer) closeParenthesis() {
	d.emit(piece{carrier: ")", source: d.token})
	d.expect(")")
	d.open = d.open[:len(d.open)-1]
}

// startFilter carries f(a) FILTER (WHERE b) as f(a, b), and marks the call so that b is taken off again.
func (d *desugarer) startFilter() {
	d.advance()
	if _, inCall := d.opening().expr.(*ast.Call); !inCall || d.opening().filtered {
		d.fail(d.syntaxError(d.token).WithHint("FILTER follows a call of an aggregate function."))
	}
	d.opening().filtered = true
	d.emit(piece{carrier: ",", source: d.token})
	d.expect("filter ( where")
}

var orderedSetFunctions = wordSet("percentile_cont percentile_disc")

// startOrdering carries f(a) WITHIN GROUP (ORDER BY b) as f(a, b).
func (d *desugarer) startOrdering() {
	d.advance()
	opening := d.opening()
	if call, inCall := opening.expr.(*ast.Call); !inCall || !orderedSetFunctions[call.Name] || opening.ordered || opening.filtered {
		d.fail(d.syntaxError(d.token).WithHint("WITHIN GROUP directly follows a call of percentile_cont or percentile_disc."))
	}
	opening.ordered = true
	d.emit(piece{carrier: ",", source: d.token})
	d.expect("within group ( order by")
}

// endOrdering reads the direction. Nulls are skipped, so their place does not matter.
func (d *desugarer) endOrdering() {
	d.opening().descending = !d.accept("asc") && d.accept("desc")
	if d.accept("nulls first", "nulls last"); !d.sees(")") {
		d.expected(`")"`)
	}
}

func (d *desugarer) infix() (infix, bool) {
	for _, op := range infixes[d.token.key] {
		if d.accept(op.phrase) {
			return op, true
		}
	}
	switch {
	case d.accept("operator ("):
		return d.qualifiedOperator(), true
	case d.sees("over ("):
		d.fail(d.syntaxError(d.token).WithHint("OVER follows a call of row_number, lag or an aggregate function."))
	case d.sees("=="):
		d.fail(d.syntaxError(d.token).WithHint(`Equality is written "=".`))
	case d.accept("is not", "is"):
		d.expected("NULL, TRUE, FALSE, UNKNOWN or DISTINCT FROM")
	case d.token.kind == symbolToken && strings.ContainsAny(d.token.key[:1], operatorBytes):
		d.fail(sqlerr.New(sqlerr.UndefinedFunction, "operator does not exist: %s", d.token.key).At(d.here()))
	}
	return infix{}, false
}

// value parses one expression. A plain constant has no structure to find.
func (d *desugarer) value() ast.Expr {
	d.pieces, d.height = append(d.pieces[:0], piece{carrier: "select", source: d.token}), 0
	if d.expression(); d.err != nil {
		return nil
	}
	last := d.pieces[len(d.pieces)-1]
	switch {
	case len(d.pieces) == 2:
		return last.expr
	case len(d.pieces) == 3 && d.pieces[1].carrier == "-":
		return negate(last.expr, d.pos(d.pieces[1].source.start))
	}
	var s ast.Select
	if d.convert(&s); d.err != nil {
		return nil
	}
	return s.Items[0].Expr
}
