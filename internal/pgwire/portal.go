package pgwire

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/types"
)

// portal is one run of a statement.
type portal struct {
	*prepared
	name    string
	values  []types.Value
	formats formats

	started bool
	// result is set while there may be more rows.
	result *engine.Result
	// unsent holds the rows that a limit has held back.
	unsent batch.Batch
	// exhaustedTag answers an Execute that comes after the last row.
	exhaustedTag string
}

func (p *portal) close() {
	if result := p.result; result != nil {
		p.result = nil
		result.Close()
	}
}

func (c *conn) closePortal(name string) {
	if p := c.portals.byName[name]; p != nil {
		c.portals.remove(name)
		p.close()
	}
}

func (c *conn) closePortals() {
	for name := range c.portals.byName {
		c.closePortal(name)
	}
}

// start executes p's statement. If that has rows for the caller to send, it leaves them
// in p.result. Otherwise it has sent the whole reply.
func (c *conn) start(ctx context.Context, p *portal) (err error) {
	p.started = true
	if _, ok := p.statement.AST.(*ast.CopyFrom); ok {
		return c.copyIn(ctx, p.statement)
	}
	if s, ok := p.statement.AST.(*ast.Deallocate); ok && s.Name.Text != "" && c.statements.byName[s.Name.Text] != nil && c.session.Transaction() != engine.Failed {
		c.statements.remove(s.Name.Text)
		c.complete("DEALLOCATE")
		return nil
	}
	if p.result, err = c.session.Execute(ctx, p.statement, p.values); err != nil {
		return err
	}
	if s, ok := p.statement.AST.(*ast.CopyTo); ok {
		return c.copyOut(ctx, p, s.Options)
	}
	if p.result.Columns != nil {
		return nil
	}
	tag := p.result.Tag(0)
	p.close()
	switch s := p.statement.AST.(type) {
	case *ast.Deallocate:
		if s.Name.Text == "" {
			c.statements.clear()
		}
	case *ast.DiscardAll:
		c.statements.clear()
		c.closePortals()
	case *ast.Commit, *ast.Rollback:
		if c.session.Transaction() == engine.Idle {
			c.closePortals()
		}
	}
	c.complete(tag)
	return nil
}

func (c *conn) complete(tag string) {
	c.send(&pgproto3.CommandComplete{CommandTag: []byte(tag)})
}

// finish ends the reply to a portal that has no more rows.
func (c *conn) finish(p *portal, rows int64) {
	c.complete(p.result.Tag(rows))
	p.exhaustedTag = p.result.Tag(0)
	p.close()
}

// await waits for rows, after giving the client all that there is so far.
func (c *conn) await(ctx context.Context, r *engine.Result) (*batch.Batch, error) {
	if err := c.flush(ctx); err != nil {
		return nil, err
	}
	return r.Next(ctx)
}

// awaitUnlessClosed is await, but gives nothing once the client has gone on to close p. A client
// that reads ahead does that to stop, and would otherwise wait for a row that may never come.
func (c *conn) awaitUnlessClosed(ctx context.Context, p *portal) (*batch.Batch, error) {
	const lookEvery, lookFor = 250 * time.Millisecond, time.Millisecond
	for {
		awhile, cancel := context.WithTimeout(ctx, lookEvery)
		b, err := c.await(awhile, p.result)
		if cancel(); ctx.Err() != nil || !errors.Is(err, context.DeadlineExceeded) {
			return b, err
		}
		c.in.ctx, cancel = context.WithTimeout(ctx, lookFor)
		closing := c.decoder.closesNext(p.name)
		if cancel(); closing {
			return nil, nil
		}
	}
}

// sendDataRows sends p's rows and then its tag. If limit is positive it suspends p instead
// after that many or, since the rest of a live result may be long in coming, after those that are ready.
func (c *conn) sendDataRows(ctx context.Context, p *portal, limit int64) error {
	limited := limit > 0
	var sent int64
	for !limited || sent < limit {
		if len(p.unsent.Sel) == 0 {
			b, err := p.result.Poll()
			if b == nil && err == nil {
				if !limited || !p.result.Live {
					b, err = c.await(ctx, p.result)
				} else if sent == 0 {
					b, err = c.awaitUnlessClosed(ctx, p)
				}
				if b == nil && err == nil {
					break
				}
			}
			if errors.Is(err, io.EOF) {
				c.finish(p, sent)
				return nil
			}
			if err != nil {
				return err
			}
			if limited && int64(len(b.Sel)) > limit-sent {
				// Other statements may run before the rest is asked for.
				b = b.Clone()
			}
			p.unsent = *b
		}
		rows := p.unsent.Sel
		if limited {
			rows = rows[:min(int64(len(rows)), limit-sent)]
		}
		var n int
		c.out, n = appendDataRows(c.out, p.unsent.Cols[:len(p.result.Columns)], rows, p.formats)
		p.unsent.Sel = p.unsent.Sel[n:]
		sent += int64(n)
		if err := c.flushIfFull(ctx); err != nil {
			return err
		}
	}
	c.send(&pgproto3.PortalSuspended{})
	return nil
}
