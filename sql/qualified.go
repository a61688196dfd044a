package sql

import (
	"maps"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// The system's schemas hold only names in lower case, however others fold.
var systemSchemas = wordSet("chronos pg_catalog information_schema")

// IsSystemSchema reports whether a schema holds the system's relations.
func IsSystemSchema(name string) bool { return systemSchemas[name] }

// qualify names a relation in a schema.
func qualify(schema, relation string) string {
	switch lower := foldCase(schema, false); {
	case lower == "public":
		return relation
	case systemSchemas[lower]:
		return lower + "." + foldCase(relation, false)
	}
	return schema + "." + relation
}

// relationName reads [[database.]schema.]name. Every database's name stands for the one that there is.
func (p *parser) relationName() ast.Name {
	name := p.name()
	if p.accept(".") {
		schema, relation := name.Text, p.label().Text
		if p.accept(".") {
			schema, relation = relation, p.label().Text
		}
		name.Text = qualify(schema, relation)
	}
	return name
}

// SplitName reads the parts of a name that is given as text, as in 'public.orders'::regclass.
func SplitName(text string, options Options) (parts []string, err error) {
	p := &parser{lexer: newLexer(text, 0), options: options}
	p.advance()
	for more := true; more; more = p.accept(".") {
		parts = append(parts, p.label().Text)
	}
	if p.err != nil || p.token.kind != endToken {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "string is not a valid identifier: %.80q", text)
	}
	return parts, nil
}

// ParseType reads a type that is given as text, as in 'integer'::regtype.
func ParseType(text string, options Options) (t ast.Type, ok bool) {
	p := &parser{lexer: newLexer(text, 0), options: options}
	p.advance()
	t = p.typeName()
	return t, p.err == nil && p.token.kind == endToken
}

// qualifiedOperator reads what follows OPERATOR( . Whichever it names, it binds as || does.
func (d *desugarer) qualifiedOperator() infix {
	d.accept("pg_catalog .")
	if d.token.kind != symbolToken || !strings.ContainsAny(d.token.key[:1], operatorBytes) {
		d.expected("an operator")
	}
	op, _ := d.infix()
	d.expect(")")
	op.carrier = concatCarrier
	return op
}

// byteOrders are the collations that sort text by its bytes, as we always do.
var byteOrders = wordSet("default c posix ucs_basic")

// collation reads what follows COLLATE.
func (p *parser) collation() {
	p.accept("pg_catalog .")
	if name := p.label(); !byteOrders[foldCase(name.Text, false)] {
		p.fail(sqlerr.New(sqlerr.UndefinedObject, `collation "%s" does not exist`, name.Text).At(name.Pos).
			WithHint(`Text sorts by its bytes, which is COLLATE "C".`))
	}
}

// noteRead keeps count of what kinds of relation the statement reads.
func (p *parser) noteRead(relation ast.Name) {
	if p.options.UpperCase && p.options.InCatalog != nil && p.options.InCatalog(relation.Text) {
		p.readsCatalog = true
	} else {
		p.readsOthers = true
	}
}

// functionRelations gives the relation that has the rows of each of PostgreSQL's functions that list things.
var functionRelations = map[string]string{
	"pg_get_keywords": "pg_get_keywords", "pg_available_extensions": "pg_available_extensions", "pg_show_all_settings": "pg_settings",
}

// callOrCatalog reads a function in FROM.
func (p *parser) callOrCatalog(from *ast.From) {
	from.Unnest = p.tableFunction()
	if u := from.Unnest; u != nil && u.Call != nil && len(u.Call.Args) == 0 && !u.Ordinality && functionRelations[u.Call.Name] != "" {
		from.Unnest, from.Relation = nil, ast.Name{Text: qualify("pg_catalog", functionRelations[u.Call.Name]), Pos: from.Pos}
		p.noteRead(from.Relation)
	}
}

// ReservedWords returns, in order, the words that are names only if quoted.
func ReservedWords() []string { return slices.Sorted(maps.Keys(reserved)) }
