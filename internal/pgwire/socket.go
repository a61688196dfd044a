package pgwire

import (
	"context"
	"encoding/binary"
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const (
	// flushSize is how much output gathers before it is written unasked.
	flushSize = 64 << 10
	// keptOutputSize is the largest output buffer that an idle connection keeps.
	keptOutputSize = 4 * flushSize
)

// receive returns the next message, which is borrowed until the next call. One that is malformed, or that there was
// no room for, comes blank and with an error. Any other failure but the end of ctx also ends the connection.
func (c *conn) receive(ctx context.Context) (pgproto3.FrontendMessage, error) {
	kind, body, err := c.receiveBytes(ctx)
	if err != nil && !errors.Is(err, errNoRoom) {
		return nil, err
	}
	message := blankMessage(kind)
	if message == nil {
		return nil, c.fatal(violation("invalid frontend message type %d", kind))
	}
	if err == nil && message.Decode(body) != nil {
		err = violation("invalid message format")
	}
	return message, err
}

func (c *conn) receiveBytes(ctx context.Context) (kind byte, body []byte, err error) {
	c.in.ctx = ctx
	switch kind, body, err = c.decoder.next(); {
	case err == nil || errors.Is(err, errNoRoom):
		return kind, body, err
	case ctx.Err() != nil:
		return 0, nil, context.Cause(ctx)
	default:
		return 0, nil, c.fatal(err)
	}
}

// send adds a message to the output.
func (c *conn) send(message pgproto3.BackendMessage) {
	out, err := message.Encode(c.out)
	if err != nil {
		c.hangUp(sqlerr.New(sqlerr.InternalError, "cannot encode a reply: %v", err))
		return
	}
	c.out = out
}

// flush writes the output. If ctx ends first, the rest is kept for the next flush,
// so the client never sees part of a message followed by another.
func (c *conn) flush(ctx context.Context) error {
	if ctx.Err() != nil || len(c.out) == 0 {
		return context.Cause(ctx)
	}
	if ctx != c.interrupting {
		defer c.interruptWrites(ctx)()
	}
	n, err := c.socket.Write(c.out)
	c.out = c.out[:copy(c.out, c.out[n:])]
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		c.hangUp(err)
	}
	return err
}

// interruptWrites has the end of ctx interrupt any write, until stop is called.
func (c *conn) interruptWrites(ctx context.Context) (stop func()) {
	interrupted := make(chan struct{})
	forestall := context.AfterFunc(ctx, func() {
		_ = c.socket.SetWriteDeadline(time.Now()) // It fails only once writes do too.
		close(interrupted)
	})
	return func() {
		if !forestall() {
			<-interrupted
			_ = c.socket.SetWriteDeadline(time.Time{})
		}
	}
}

// flushIfFull keeps the output bounded. Like flush, it fails once ctx has ended.
func (c *conn) flushIfFull(ctx context.Context) error {
	if len(c.out) < flushSize {
		return context.Cause(ctx)
	}
	return c.flush(ctx)
}

// beginMessage starts a message that is built in place. It returns where the length goes.
func beginMessage(dst []byte, kind byte) ([]byte, int) {
	return append(dst, kind, 0, 0, 0, 0), len(dst) + 1
}

func endMessage(dst []byte, length int) []byte {
	binary.BigEndian.PutUint32(dst[length:], uint32(len(dst)-length))
	return dst
}
