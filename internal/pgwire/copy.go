package pgwire

import (
	"context"
	"io"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/connectors/format/textform"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// copyOut answers COPY TO STDOUT with a message for each line, as drivers expect.
func (c *conn) copyOut(ctx context.Context, p *portal, o textform.Options) error {
	columns := p.result.Columns
	encoder, header, err := format.NewTextEncoder(o, columns)
	if err != nil {
		return err
	}
	overall, each := copyFormats(o, len(columns))
	c.send(&pgproto3.CopyOutResponse{OverallFormat: overall, ColumnFormatCodes: each})
	// As in PostgreSQL, binary COPY's header shares a message with what follows it.
	before, after := "", "\n"
	if o.Binary {
		encoder, before, after = binaryEncoder{}, copyHeader, ""
	}
	if header != nil {
		c.send(&pgproto3.CopyData{Data: header})
	}
	var sent int64
	if err := p.result.Each(ctx, func() error { return c.flush(ctx) }, func(b *batch.Batch) (err error) {
		for _, row := range b.Sel {
			out, length := beginMessage(c.out, 'd')
			if out, err = encoder.Append(append(out, before...), b.Cols[:len(columns)], row); err != nil {
				return err
			}
			c.out, before = endMessage(append(out, after...), length), ""
		}
		sent += int64(len(b.Sel))
		return c.flushIfFull(ctx)
	}); err != nil {
		return err
	}
	if o.Binary {
		c.send(&pgproto3.CopyData{Data: []byte(before + copyTrailer)})
	}
	c.send(&pgproto3.CopyDone{})
	c.finish(p, sent)
	return nil
}

// copyFormats returns the format code of a COPY, and of each of its columns.
func copyFormats(o textform.Options, columns int) (overall byte, each []uint16) {
	if o.Binary {
		overall = pgtype.BinaryFormatCode
	}
	return overall, slices.Repeat([]uint16{uint16(overall)}, columns)
}

// copyIn answers COPY FROM STDIN.
func (c *conn) copyIn(ctx context.Context, s *engine.Statement) error {
	columns, err := c.session.CopyColumns(s)
	if err != nil {
		return err
	}
	options := s.AST.(*ast.CopyFrom).Options
	overall, each := copyFormats(options, columns)
	c.send(&pgproto3.CopyInResponse{OverallFormat: overall, ColumnFormatCodes: each})
	if err := c.flush(ctx); err != nil {
		return err
	}
	var rows int64
	if data := (&copyReader{conn: c, ctx: ctx}); options.Binary {
		rows, err = c.session.CopyRows(ctx, s, data, c.readBinary)
	} else {
		rows, err = c.session.CopyFrom(ctx, s, data)
	}
	if err != nil {
		return err
	}
	c.complete("COPY " + strconv.FormatInt(rows, 10))
	return nil
}

// copyReader reads the data that a client sends for COPY FROM STDIN.
type copyReader struct {
	conn   *conn
	ctx    context.Context
	unread []byte
	err    error
}

func (r *copyReader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.unread, r.err = r.receive()
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *copyReader) receive() ([]byte, error) {
	message, err := r.conn.receive(r.ctx)
	if err != nil {
		// Were it io.EOF, the data of a client that has gone would pass for whole.
		return nil, sqlerr.From(err)
	}
	switch m := message.(type) {
	case *pgproto3.CopyData:
		return m.Data, nil
	case *pgproto3.CopyDone:
		return nil, io.EOF
	case *pgproto3.CopyFail:
		return nil, sqlerr.New(sqlerr.QueryCanceled, "COPY from stdin failed: %s", m.Message)
	case *pgproto3.Flush, *pgproto3.Sync:
		// Clients send these after an Execute, before they can know that it is a COPY.
		return nil, nil
	default:
		return nil, r.conn.fatal(violation("unexpected message during COPY from stdin"))
	}
}
