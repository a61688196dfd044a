package sql

import (
	"strings"

	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

func (p *parser) copy() ast.Statement {
	if p.sees("(") {
		return p.copyTo(p.query())
	}
	target, columns := p.relationName(), p.optionalColumnList()
	if p.accept("from") {
		p.copyEndpoint("stdin")
		return &ast.CopyFrom{Target: target, Columns: columns, Options: p.copyOptions()}
	}
	query := &ast.Select{Pos: target.Pos, From: &ast.From{Relation: target}}
	for _, c := range columns {
		query.Items = append(query.Items, ast.SelectItem{Expr: &ast.Column{At: ast.At{Pos: c.Pos}, Name: c.Text}})
	}
	if columns == nil {
		query.Items = star(target.Pos)
	}
	return p.copyTo(query)
}

func (p *parser) copyTo(query *ast.Select) ast.Statement {
	p.expect("to")
	p.copyEndpoint("stdout")
	return &ast.CopyTo{Query: query, Options: p.copyOptions()}
}

func (p *parser) copyEndpoint(stream string) {
	if p.token.kind == stringToken || p.sees("program") {
		p.fail(notSupported("COPY with a file or program on the server", p.here()).
			WithHint(`Use %s, or psql's \copy.`, strings.ToUpper(stream)))
	}
	p.expect(stream)
}

var refusedCopyOptions = wordSet("quote escape force force_quote force_null force_not_null encoding freeze default on_error")

// copyOptionList reads the options in either of PostgreSQL's syntaxes.
func (p *parser) copyOptionList() map[string]ast.Property {
	given := map[string]ast.Property{}
	option := func(parenthesized bool) {
		name := ast.Name{Text: p.token.key, Pos: p.here()}
		o := ast.Property{Name: name, ValuePos: name.Pos}
		switch {
		case refusedCopyOptions[name.Text]:
			p.unsupported("the COPY option " + strings.ToUpper(name.Text))
		case p.accept("csv", "binary"):
			o.Name.Text, o.Value = "format", name.Text
		case p.accept("header"):
			o.Value = "true"
			if parenthesized && !p.sees(",") && !p.sees(")") {
				o.ValuePos, o.Value = p.here(), p.optionValue()
			}
		case p.accept("format", "delimiter as", "delimiter", "null as", "null"):
			o.ValuePos, o.Value = p.here(), p.optionValue()
		default:
			p.expected("FORMAT, HEADER, DELIMITER or NULL")
		}
		if _, again := given[o.Name.Text]; again {
			p.fail(sqlerr.New(sqlerr.SyntaxError, "conflicting or redundant options").At(name.Pos))
		}
		given[o.Name.Text] = o
	}
	p.accept("with")
	if p.sees("(") {
		p.list(func() { option(true) })
		return given
	}
	for p.token.kind == wordToken {
		option(false)
	}
	return given
}

func (p *parser) copyOptions() ast.CopyOptions {
	given := p.copyOptionList()
	invalid := func(o ast.Property, problem string) {
		p.fail(sqlerr.New(sqlerr.InvalidParameterValue, "COPY %s %s", o.Name.Text, problem).At(o.ValuePos))
	}
	// A delimiter must not be something that the format escapes or quotes with.
	options, ambiguous := ast.CopyOptions{Delimiter: '\t', Null: `\N`}, `\.abcdefghijklmnopqrstuvwxyz0123456789`
	if o, ok := given["format"]; ok {
		switch foldCase(o.Value, false) {
		case "text":
		case "csv":
			options, ambiguous = ast.CopyOptions{CSV: true, Delimiter: ','}, `"`
		case "binary":
			if len(given) > 1 {
				invalid(o, "binary takes no other option")
			}
			return ast.CopyOptions{Binary: true}
		default:
			invalid(o, "must be text, csv or binary")
		}
	}
	if o, ok := given["header"]; ok {
		header, err := types.Parse(types.Of(types.Bool), o.Value)
		if err != nil {
			invalid(o, "must be true or false")
		}
		options.Header = header.Int != 0
	}
	if o, ok := given["delimiter"]; ok {
		if len(o.Value) != 1 || strings.Contains("\r\n"+ambiguous, o.Value) {
			invalid(o, "must be a single one-byte character that has no other meaning in the format")
			return options
		}
		options.Delimiter = o.Value[0]
	}
	if o, ok := given["null"]; ok {
		if strings.ContainsAny(o.Value, "\r\n"+string(options.Delimiter)) || options.CSV && strings.Contains(o.Value, `"`) {
			invalid(o, "cannot hold a line break, the delimiter or the quote")
		}
		options.Null = o.Value
	}
	return options
}
