package sql

import (
	"strings"

	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// access parses a statement about users or their privileges, and returns nil if the next is not one.
func (p *parser) access() ast.Statement {
	switch {
	case p.accept("create user"):
		return p.createUser(true)
	case p.accept("create role"):
		return p.createUser(false)
	case p.accept("alter user", "alter role"):
		return p.alterUser()
	case p.accept("drop user", "drop role"):
		return &ast.DropUser{IfExists: p.accept("if exists"), Names: p.names(p.userName)}
	case p.accept("grant"):
		return p.grant(&ast.Grant{}, "to")
	case p.accept("revoke"):
		return p.grant(&ast.Grant{Revoke: true}, "from")
	case p.accept("show users", "list users", "show roles", "list roles"):
		return &ast.Show{What: ast.Users}
	case p.accept("show grants", "list grants"):
		return &ast.Show{What: ast.Grants}
	case p.accept("set role", "set session role", "set session authorization"):
		return p.setRole()
	case p.accept("reset role", "reset session authorization"):
		return &ast.SetRole{}
	}
	return nil
}

// userName folds to lower case however other names do, since clients log in by it.
func (p *parser) userName() ast.Name {
	quoted := p.token.kind == quotedToken
	name := p.name()
	if !quoted {
		name.Text = foldCase(name.Text, false)
	}
	return name
}

func (p *parser) names(read func() ast.Name) (names []ast.Name) {
	for more := true; more; more = p.accept(",") {
		names = append(names, read())
	}
	return names
}

func (p *parser) createUser(login bool) ast.Statement {
	p.secret = true
	s := &ast.CreateUser{IfNotExists: p.accept("if not exists"), Name: p.userName(), UserOptions: p.userOptions()}
	if s.Name.Text == ast.Public || s.Name.Text == "none" {
		p.fail(sqlerr.New(sqlerr.ReservedName, "user name %q is reserved", s.Name.Text).At(s.Name.Pos))
	}
	if s.Login == nil {
		s.Login = &login
	}
	return s
}

func (p *parser) alterUser() ast.Statement {
	p.secret = true
	s := &ast.AlterUser{IfExists: p.accept("if exists")}
	if !p.accept("current_user", "current_role", "session_user") {
		s.Name = p.userName()
	}
	p.refuse([]refusal{{"rename", "renaming a user"}, {"set", "a setting for a user"}, {"reset", "a setting for a user"}})
	s.UserOptions = p.userOptions()
	return s
}

var refusedUserOptions = []refusal{
	{"createdb", "CREATEDB"}, {"createrole", "CREATEROLE"}, {"replication", "REPLICATION"}, {"bypassrls", "BYPASSRLS"},
	{"connection limit", "CONNECTION LIMIT"}, {"valid until", "VALID UNTIL"}, {"unencrypted", "UNENCRYPTED PASSWORD"},
	{"in", "membership of a role"}, {"role", "membership of a role"}, {"admin", "membership of a role"},
}

func (p *parser) userOptions() (o ast.UserOptions) {
	p.accept("with")
	for p.token.kind != endToken && !p.sees(";") {
		p.refuse(refusedUserOptions)
		pos, key, repeated := p.here(), p.token.key, false
		switch {
		case p.accept("password", "encrypted password"):
			repeated, o.Password = o.Password != nil, new(p.password())
		case p.accept("superuser", "nosuperuser"):
			repeated, o.Admin = o.Admin != nil, new(key == "superuser")
		case p.accept("login", "nologin"):
			repeated, o.Login = o.Login != nil, new(key == "login")
		case p.accept("inherit", "noinherit", "nocreatedb", "nocreaterole", "noreplication", "nobypassrls"):
			// These change nothing here.
		default:
			p.expected("PASSWORD '…', SUPERUSER, NOSUPERUSER, LOGIN or NOLOGIN")
		}
		if repeated {
			p.fail(sqlerr.New(sqlerr.SyntaxError, "conflicting or redundant options").At(pos))
		}
	}
	return o
}

func (p *parser) password() string {
	if p.accept("null") {
		return ""
	}
	if p.token.kind == stringToken && p.token.text == "" {
		p.fail(sqlerr.New(sqlerr.InvalidParameterValue, "a password cannot be empty").At(p.here()).
			WithHint("PASSWORD NULL leaves a user with no way to log in."))
	}
	return p.stringValue()
}

func (p *parser) grant(s *ast.Grant, preposition string) ast.Statement {
	p.refuse([]refusal{{"grant option", "GRANT OPTION"}})
	if s.Revoke || !p.accept("usage on schema", "connect on database") {
		s.Privileges = p.privileges()
		p.expect("on")
		s.Relations = p.grantedRelations()
	} else {
		p.names(p.name)
	}
	p.expect(preposition)
	s.Users = p.names(p.userName)
	if p.sees("with grant option") {
		p.fail(notSupported("WITH GRANT OPTION", p.here()).WithHint("Only administrators grant. ALTER USER … SUPERUSER makes one."))
	}
	if s.Revoke {
		p.accept("cascade", "restrict")
	}
	return s
}

func (p *parser) privileges() (list []ast.Privilege) {
	if p.accept("all privileges", "all") {
		return ast.Privileges()
	}
	const hint = "The privileges are SELECT, INSERT, UPDATE, DELETE and ALL. Everything else is for administrators."
	for more := true; more; more = p.accept(",") {
		switch key, next := p.token.key, p.peek().key; {
		case p.accept("select", "insert", "update", "delete"):
			list = append(list, ast.Privilege(strings.ToUpper(key)))
		case p.token.isName() && (next == "to" || next == "from"):
			p.fail(notSupported("membership of a role", p.here()).WithHint("Grant privileges to each user, or to PUBLIC."))
		case p.token.isName():
			p.fail(notSupported("this privilege", p.here()).WithHint(hint))
		default:
			p.expected("a privilege")
		}
		if p.sees("(") {
			p.fail(notSupported("a privilege on columns", p.here()).WithHint("Create a view of those columns, and grant that."))
		}
	}
	return list
}

func (p *parser) grantedRelations() []ast.Name {
	if p.accept("all tables") {
		p.expect("in schema")
		if schema := p.userName(); schema.Text != "public" {
			p.fail(sqlerr.New(sqlerr.UndefinedObject, "schema %q has no relations to grant", schema.Text).At(schema.Pos).
				WithHint("Streams, tables and views are in the schema public."))
		}
		return nil
	}
	// Any of these words may also be a relation's name.
	if next := p.peek(); next.isName() && next.key != "to" && next.key != "from" {
		if p.sees("schema") || p.sees("database") {
			p.fail(notSupported("this privilege on a "+p.token.key, p.here()).WithHint("Name relations, or write ON ALL TABLES IN SCHEMA public."))
		}
		p.accept("table", "stream", "view")
	}
	return p.names(p.relationName)
}

func (p *parser) setRole() ast.Statement {
	p.accept("=", "to")
	var name ast.Name
	switch {
	case p.token.kind == stringToken:
		name = ast.Name{Pos: p.here(), Text: p.advance().text}
	case !p.accept("default"):
		name = p.userName()
	}
	if name.Text == "none" {
		return &ast.SetRole{}
	}
	return &ast.SetRole{Name: name}
}
