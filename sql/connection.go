package sql

import (
	"math"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// connectionRules parses the statements that define connections, from just after their first words.
var connectionRules = map[string]func(*parser) ast.Statement{
	"create connection":            func(p *parser) ast.Statement { return p.createConnection(false) },
	"create or replace connection": func(p *parser) ast.Statement { return p.createConnection(true) },
	"alter connection":             (*parser).alterConnection,
}

func (p *parser) connectionRule() func(*parser) ast.Statement {
	for phrase, rule := range connectionRules {
		if p.accept(phrase) {
			return rule
		}
	}
	return nil
}

// connectionStatement returns nil unless the statement defines a connection.
// A secret may have been written in one by mistake, so its errors quote nothing and have no place, whose line psql would print.
func (p *parser) connectionStatement() ast.Statement {
	rule := p.connectionRule()
	if rule == nil {
		return nil
	}
	s := rule(p)
	if p.accept(";"); p.token.kind != endToken {
		p.expected("the end of the statement")
	}
	if p.err != nil {
		discreet := sqlerr.From(p.err)
		if discreet.Pos = 0; strings.HasPrefix(discreet.Message, "syntax error at or near") {
			discreet.Message = "syntax error in the definition of a connection"
		}
		p.err = discreet
	}
	return s
}

var connectionKinds = map[string]string{
	"kafka": "kafka", "postgres": "postgres", "postgresql": "postgres",
	"schema registry": "schema registry", "confluent schema registry": "schema registry", "registry": "schema registry",
}

// connectionKind returns the kind that some text names, or "".
func connectionKind(text string) string {
	return connectionKinds[strings.ToLower(strings.NewReplacer("_", " ", "-", " ").Replace(text))]
}

// connectionName has no place, so that no later error has one either.
func (p *parser) connectionName() ast.Name { return ast.Name{Text: p.name().Text} }

func (p *parser) createConnection(replace bool) ast.Statement {
	s := &ast.CreateConnection{Replace: replace, IfNotExists: p.accept("if not exists"), Name: p.connectionName()}
	p.accept("to", "for", "type =", "type")
	for phrase, kind := range connectionKinds {
		if s.Kind == "" && p.accept(phrase) {
			s.Kind = kind
		}
	}
	if s.Kind == "" && connectionKind(p.token.text) != "" {
		s.Kind = connectionKind(p.advance().text)
	}
	const kinds = "KAFKA, POSTGRES or SCHEMA REGISTRY"
	if !p.accept("with") && !p.sees("(") {
		p.expected(kinds + ", and then properties in parentheses")
	}
	s.Properties = p.connectionProperties()
	if at := slices.IndexFunc(s.Properties, func(given ast.ConnectionProperty) bool { return strings.EqualFold(given.Name, "type") }); at >= 0 && s.Kind == "" {
		s.Kind = connectionKind(s.Properties[at].Value)
		s.Properties = slices.Delete(s.Properties, at, at+1)
	}
	if s.Kind == "" {
		p.fail(sqlerr.New(sqlerr.InvalidDefinition, "a connection's type must be %s", kinds).WithHint("Write CREATE CONNECTION name TO KAFKA (…)."))
	}
	return s
}

func (p *parser) alterConnection() ast.Statement {
	s := &ast.AlterConnection{Name: p.connectionName()}
	for more := true; more; more = p.accept(",") || p.token.kind == wordToken {
		switch {
		case p.accept("set", "with"):
			s.Set = append(s.Set, p.connectionProperties()...)
		case p.accept("reset", "drop"):
			p.list(func() { s.Reset = append(s.Reset, p.connectionPropertyName()) })
		default:
			p.expected("SET (…) or RESET (…)")
		}
	}
	return s
}

func (p *parser) connectionPropertyName() string {
	if !p.token.isName() && p.token.kind != stringToken {
		p.expected("a property's name")
	}
	name := p.advance().text
	for p.accept(".") {
		name += "." + p.label().Text
	}
	return name
}

func (p *parser) connectionProperties() (list []ast.ConnectionProperty) {
	p.list(func() {
		property := ast.ConnectionProperty{Name: p.connectionPropertyName()}
		if !p.accept("=") && p.token.kind != stringToken {
			p.expected(`"=" after a property's name`)
		}
		if p.sees("env (") || p.sees("file (") {
			property.From = strings.ToUpper(p.advance().key)
			p.list(func() { property.Value = p.stringValue() })
		} else {
			property.Value = p.optionValue()
		}
		list = append(list, property)
	})
	return list
}

// onConnection reads the clause that picks a Kafka cluster, if it is next.
func (p *parser) onConnection() (name ast.Name) {
	if !p.accept("from connection", "on connection", "in connection", "connection", "from", "on", "in") {
		return name
	}
	if p.token.kind == stringToken {
		return ast.Name{Pos: p.here(), Text: p.advance().text}
	}
	return p.name()
}

func (p *parser) showTopics(all bool) ast.Statement {
	s := &ast.ShowTopics{All: all, Extended: p.accept("extended"), Connection: p.onConnection()}
	s.Extended = s.Extended || p.accept("extended")
	return s
}

func (p *parser) print() ast.Statement {
	s := &ast.Print{Topic: p.topicName(), Interval: 1, Limit: -1}
	for {
		switch {
		case p.accept("from beginning"):
			s.FromBeginning = true
		case p.accept("interval", "sample"):
			s.Interval = p.integer(1, math.MaxInt64)
		case p.accept("limit"):
			s.Limit = p.integer(0, math.MaxInt64)
		default:
			name := p.onConnection()
			if name.Text == "" {
				return s
			}
			s.Connection = name
		}
	}
}

// topicName reads a string, or tokens with no space between them, as in orders-v2.eu.
func (p *parser) topicName() ast.Name {
	name, start := ast.Name{Pos: p.here()}, p.token.start
	if p.token.kind == stringToken || p.token.kind == quotedToken {
		name.Text = p.advance().text
	} else {
		for end := start; p.token.start == end && (p.token.kind == wordToken || p.token.kind == numberToken || p.sees("-") || p.sees(".")); {
			end = p.advance().end
			name.Text = p.text[start:end]
		}
	}
	if name.Text == "" {
		p.expected("a topic's name")
	}
	return name
}
