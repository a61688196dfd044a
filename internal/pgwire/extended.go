package pgwire

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// prepared is a statement, and what the client is told of it.
type prepared struct {
	text string
	// statement is nil if text holds none.
	statement *engine.Statement
	params    []parameter
	// columns is nil if no DataRows come of it.
	columns []types.Column
	// described is the description of its rows in describedAs, which libpq asks for at each execution.
	described   pgproto3.BackendMessage
	describedAs formats
}

func (c *conn) parse(m *pgproto3.Parse) error {
	if m.Name == "" {
		c.statements.remove("")
	} else if c.statements.byName[m.Name] != nil {
		return sqlerr.New(sqlerr.DuplicateStatement, "prepared statement %q already exists", m.Name)
	}
	c.text = m.Query
	s, err := c.prepare(m.Query, m.ParameterOIDs)
	if err != nil {
		return err
	}
	if err := c.statements.add(m.Name, s); err != nil {
		return err
	}
	c.send(&pgproto3.ParseComplete{})
	return nil
}

func (c *conn) prepare(text string, oids []uint32) (*prepared, error) {
	statements, err := sql.Split(text)
	if err != nil {
		return nil, err
	}
	if len(statements) > 1 {
		return nil, sqlerr.New(sqlerr.SyntaxError, "cannot insert multiple commands into a prepared statement")
	}
	stated, err := statedTypes(oids)
	if err != nil {
		return nil, err
	}
	s := &prepared{text: text}
	var inferred []types.Type
	if len(statements) == 1 {
		if s.statement, err = c.session.Parse(statements[0]); err != nil {
			return nil, err
		}
		if err := c.checkUsable(s); err != nil {
			return nil, err
		}
		if inferred, s.columns, err = c.session.Describe(s.statement, stated); err != nil {
			return nil, err
		}
	}
	s.params = parameters(oids, stated, inferred)
	return s, nil
}

// checkUsable refuses a statement as soon as PostgreSQL does, if the transaction has failed.
func (c *conn) checkUsable(s *prepared) error {
	if s.statement == nil || c.session.Transaction() != engine.Failed {
		return nil
	}
	return c.session.CheckTransaction(s.statement)
}

func (c *conn) bind(m *pgproto3.Bind) error {
	s, err := c.findStatement(m.PreparedStatement)
	if err != nil {
		return err
	}
	if err := c.checkUsable(s); err != nil {
		return err
	}
	if m.DestinationPortal == "" {
		c.closePortal("")
	} else if c.portals.byName[m.DestinationPortal] != nil {
		return sqlerr.New(sqlerr.DuplicateCursor, "portal %q already exists", m.DestinationPortal)
	}
	if len(m.Parameters) != len(s.params) {
		return violation("bind message supplies %d parameters, but prepared statement %q requires %d",
			len(m.Parameters), m.PreparedStatement, len(s.params))
	}
	paramFormats := formats(m.ParameterFormatCodes)
	if err := paramFormats.check(len(s.params), "parameters"); err != nil {
		return err
	}
	p := &portal{prepared: s, name: m.DestinationPortal, formats: m.ResultFormatCodes, values: make([]types.Value, len(s.params))}
	if s.columns != nil {
		if err := p.formats.check(len(s.columns), "columns"); err != nil {
			return err
		}
	}
	for i, param := range s.params {
		if p.values[i], err = c.decodeParameter(param, paramFormats.of(i), m.Parameters[i]); err != nil {
			return sqlerr.From(err).WithDetail("It is the value of parameter $%d.", i+1)
		}
	}
	if err := c.portals.add(m.DestinationPortal, p); err != nil {
		return err
	}
	c.send(&pgproto3.BindComplete{})
	return nil
}

func (c *conn) describe(m *pgproto3.Describe) error {
	switch m.ObjectType {
	case 'S':
		s, err := c.findStatement(m.Name)
		if err != nil {
			return err
		}
		oids := make([]uint32, len(s.params))
		for i, param := range s.params {
			oids[i] = param.oid
		}
		c.send(&pgproto3.ParameterDescription{ParameterOIDs: oids})
		c.send(rowDescription(s.columns, nil))
	case 'P':
		if p := c.portals.byName[m.Name]; p != nil {
			if p.described == nil || !slices.Equal(p.describedAs, p.formats) {
				p.described, p.describedAs = rowDescription(p.columns, p.formats), p.formats
			}
			c.send(p.described)
			return nil
		}
		// In PostgreSQL a declared cursor is a portal too, and psycopg learns its columns so.
		fetch, err := c.prepare(`FETCH 1 FROM "`+strings.ReplaceAll(m.Name, `"`, `""`)+`"`, nil)
		if err != nil {
			return noSuchPortal(m.Name)
		}
		c.send(rowDescription(fetch.columns, nil))
	default:
		return violation("invalid Describe message subtype %d", m.ObjectType)
	}
	return nil
}

// execute runs a portal until it ends or, if limit is positive, has given that many rows.
func (c *conn) execute(ctx context.Context, name string, limit int64) error {
	p := c.portals.byName[name]
	if p == nil {
		return noSuchPortal(name)
	}
	c.text = p.text
	ctx, cancel := c.session.WithStatementTimeout(ctx)
	defer cancel()
	switch {
	case p.statement == nil:
		c.send(&pgproto3.EmptyQueryResponse{})
		return nil
	case !p.started:
		c.session.Group(p.statement)
		if err := c.start(ctx, p); err != nil || p.result == nil {
			return err
		}
		if !slices.EqualFunc(p.columns, p.result.Columns, sameWireType) {
			// Drivers know these words, and prepare the statement again.
			return sqlerr.New(sqlerr.FeatureNotSupported, "cached plan must not change result type")
		}
	case p.exhaustedTag != "":
		c.complete(p.exhaustedTag)
		return nil
	case p.result == nil:
		return sqlerr.New(sqlerr.ObjectNotInRequiredState, "portal %q cannot be run again", name)
	}
	return c.sendDataRows(ctx, p, limit)
}

func (c *conn) close(m *pgproto3.Close) error {
	switch m.ObjectType {
	case 'S':
		c.statements.remove(m.Name)
	case 'P':
		c.closePortal(m.Name)
	default:
		return violation("invalid Close message subtype %d", m.ObjectType)
	}
	c.send(&pgproto3.CloseComplete{})
	return nil
}

func (c *conn) findStatement(name string) (*prepared, error) {
	if s := c.statements.byName[name]; s != nil {
		return s, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidStatementName, "prepared statement %q does not exist", name)
}

func noSuchPortal(name string) error {
	return sqlerr.New(sqlerr.InvalidCursorName, "portal %q does not exist", name)
}
