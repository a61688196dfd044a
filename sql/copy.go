package sql

import (
	"errors"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/connectors/format/textform"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

func (p *parser) copy() ast.Statement {
	if p.sees("(") {
		return p.copyTo(p.query())
	}
	target, columns := p.relationName(), p.optionalColumnList()
	if p.accept("from") {
		p.copyEndpoint("stdin")
		return &ast.CopyFrom{Target: target, Columns: columns, Options: p.copyOptions(false)}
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
	return &ast.CopyTo{Query: query, Options: p.copyOptions(true)}
}

func (p *parser) copyEndpoint(stream string) {
	if p.token.kind == stringToken || p.sees("program") {
		p.fail(notSupported("COPY with a file or program on the server", p.here()).
			WithHint(`Use %s, or psql's \copy.`, strings.ToUpper(stream)))
	}
	p.expect(stream)
}

// copyOption is an option as it was written. One that takes columns has them in place of a value.
type copyOption struct {
	ast.Property
	columns []string
}

var refusedCopyOptions = wordSet("default on_error reject_limit log_verbosity")

// copyOptionList reads the options in either of PostgreSQL's syntaxes, by their names in upper case.
func (p *parser) copyOptionList() map[string]copyOption {
	given := map[string]copyOption{}
	option := func(parenthesized bool) {
		pos := p.here()
		o := p.copyOption(parenthesized)
		if _, again := given[o.Name.Text]; again {
			p.fail(sqlerr.New(sqlerr.SyntaxError, "conflicting or redundant options").At(pos))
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

func (p *parser) copyOption(parenthesized bool) (o copyOption) {
	word := p.token.key
	o.Name, o.ValuePos = ast.Name{Text: strings.ToUpper(word), Pos: p.here()}, p.here()
	columns := func(name string) {
		o.Name.Text = name
		column := func() { o.columns = append(o.columns, p.name().Text) }
		switch {
		case p.accept("*"):
			o.columns = []string{textform.EveryColumn}
		case p.sees("("):
			p.list(column)
		default:
			for column(); !parenthesized && p.accept(","); {
				column()
			}
		}
	}
	switch {
	case refusedCopyOptions[word]:
		p.unsupported("the COPY option " + o.Name.Text)
	case p.accept("csv", "binary", "json"):
		o.Name.Text, o.Value = "FORMAT", word
	case p.accept("force_quote", "force quote"):
		columns("FORCE_QUOTE")
	case p.accept("force_null", "force null"):
		columns("FORCE_NULL")
	case p.accept("force_not_null", "force not null"):
		columns("FORCE_NOT_NULL")
	case p.accept("header", "trim", "keep_empty_rows", "freeze"):
		if o.Value = "true"; parenthesized && !p.sees(",") && !p.sees(")") || p.sees("match") {
			p.accept("=")
			o.ValuePos, o.Value = p.here(), p.optionValue()
		}
	case word == "format" || slices.ContainsFunc(textform.All, func(known textform.Option) bool { return known.Name == o.Name.Text }):
		p.advance()
		p.accept("as", "=")
		o.ValuePos, o.Value = p.here(), p.optionValue()
	default:
		p.expected("an option such as FORMAT, HEADER, DELIMITER or NULL")
	}
	return o
}

func (p *parser) copyOptions(writing bool) textform.Options {
	given, options := p.copyOptionList(), textform.Text()
	// FREEZE only asks PostgreSQL to skip work that is never done here.
	delete(given, "FREEZE")
	invalid := func(name string, problem error) {
		if problem != nil {
			p.fail(sqlerr.New(sqlerr.InvalidParameterValue, "COPY %s %v", strings.ToLower(name), problem).At(given[name].ValuePos))
		}
	}
	applies := func(name string, fitsFormat, fitsDirection bool) bool {
		_, said := given[name]
		if said && !fitsFormat {
			invalid(name, errors.New("does not apply to this FORMAT"))
		} else if said && !fitsDirection {
			invalid(name, errors.New("does not apply to COPY in this direction"))
		}
		return said
	}
	if o, said := given["FORMAT"]; said {
		switch foldCase(o.Value, false) {
		case "text":
		case "csv":
			options = textform.Options{CSV: true}
		case "json", "jsonl", "ndjson":
			options = textform.Options{JSON: true}
		case "binary":
			if len(given) > 1 {
				invalid("FORMAT", errors.New("binary takes no other option"))
			}
			return textform.Options{Binary: true}
		default:
			invalid("FORMAT", errors.New("must be text, csv, json or binary"))
		}
	}
	for _, o := range textform.All {
		if applies(o.Name, (!o.Cells || !options.JSON) && (!o.Quoting || options.CSV), !o.Reading || !writing) {
			invalid(o.Name, o.Set(&options, given[o.Name].Value))
		}
	}
	columns := func(name string, forWriting bool) []string {
		applies(name, options.CSV, writing == forWriting)
		return given[name].columns
	}
	options.ForceQuote = columns("FORCE_QUOTE", true)
	options.ForceNull, options.ForceNotNull = columns("FORCE_NULL", false), columns("FORCE_NOT_NULL", false)
	invalid(options.Conflict(writing))
	return options
}
