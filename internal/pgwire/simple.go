package pgwire

import (
	"context"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/chronos-sql/chronos/sql"
)

// query runs the statements of a Query message, up to the first that fails.
func (c *conn) query(ctx context.Context, text string) error {
	c.text = text
	c.statements.remove("")
	c.closePortal("")
	statements, err := sql.SplitChecked(text)
	if err != nil {
		return err
	}
	if len(statements) == 0 {
		c.send(&pgproto3.EmptyQueryResponse{})
		return nil
	}
	for _, s := range statements {
		if err := c.flushIfFull(ctx); err != nil {
			return err
		}
		if err := c.queryOne(ctx, s, len(statements) > 1); err != nil {
			return err
		}
	}
	return c.session.Settle(ctx)
}

func (c *conn) queryOne(ctx context.Context, s sql.Statement, grouped bool) error {
	statement, err := c.session.Parse(s)
	if err != nil {
		return err
	}
	if grouped {
		c.session.Group(statement)
	}
	ctx, cancel := c.session.WithStatementTimeout(ctx)
	defer cancel()
	p := &portal{prepared: &prepared{statement: statement}}
	defer p.close()
	if err := c.start(ctx, p); err != nil || p.result == nil {
		return err
	}
	if p.result.Endless && c.streamsToPsql() {
		return c.streamToPsql(ctx, p)
	}
	c.send(rowDescription(p.result.Columns, nil))
	return c.sendDataRows(ctx, p, 0)
}
