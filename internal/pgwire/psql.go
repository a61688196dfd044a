package pgwire

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/internal/render"
)

// psql shows no DataRow until the result is whole, but it prints COPY data as it arrives.
// So an endless result goes to it as a COPY of lines that are formatted here.
//
// To a pipe or a file psql's output is buffered until a COPY ends, so the reply is cut
// into a series of them. The cuts are kept few, because psql 15 and later spin for ever
// if they meet the start of a COPY after Ctrl-C was pressed. A terminal needs none.

// segmentInterval is the least time between cuts.
const segmentInterval = 250 * time.Millisecond

func (c *conn) streamsToPsql() bool {
	return c.session.Setting("application_name") == "psql" && c.session.Setting("psql_streaming") == "on"
}

// psqlStream is a series of COPY OUT segments.
type psqlStream struct {
	*conn
	// buffered is true if psql may be holding lines back.
	buffered bool
	lastCut  time.Time
}

func (c *conn) streamToPsql(ctx context.Context, p *portal) error {
	s, table := psqlStream{conn: c}, render.NewTable(p.result.Columns)
	s.beginSegment()
	s.print(table.Header)
	for sent := int64(0); ; {
		b, err := s.nextRows(ctx, p.result)
		if errors.Is(err, io.EOF) {
			c.send(&pgproto3.CopyDone{})
			c.finish(p, sent)
			return nil
		}
		if err != nil {
			return err
		}
		s.print(func(dst []byte) []byte { return table.Append(dst, b) })
		sent += int64(len(b.Sel))
		if err := c.flushIfFull(ctx); err != nil {
			return err
		}
	}
}

func (s *psqlStream) beginSegment() {
	s.send(&pgproto3.CopyOutResponse{ColumnFormatCodes: []uint16{0}})
}

func (s *psqlStream) print(appendLines func([]byte) []byte) {
	out, length := beginMessage(s.out, 'd')
	s.out = endMessage(appendLines(out), length)
	s.buffered = !s.onTerminal
}

// nextRows returns the next rows. Before it waits long for them, it has psql print those so far.
func (s *psqlStream) nextRows(ctx context.Context, r *engine.Result) (*batch.Batch, error) {
	if b, err := r.Poll(); b != nil || err != nil {
		return b, err
	}
	if s.buffered {
		untilCut, cancel := context.WithDeadline(ctx, s.lastCut.Add(segmentInterval))
		defer cancel()
		if b, err := s.await(untilCut, r); ctx.Err() != nil || !errors.Is(err, context.DeadlineExceeded) {
			return b, err
		}
		s.cut()
	}
	return s.await(ctx, r)
}

// cut ends a segment and starts the next, since only within one does Ctrl-C reach the server.
func (s *psqlStream) cut() {
	s.send(&pgproto3.CopyDone{})
	s.complete("COPY 0")
	s.beginSegment()
	s.buffered, s.lastCut = false, time.Now()
}
