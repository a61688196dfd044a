package pgwire

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

var (
	errCanceled = sqlerr.From(context.Canceled)
	// errDone ends a connection that has nothing more to be told.
	errDone = errors.New("the client has finished")
)

// conn is one client's connection. Other goroutines use only key, host, user, hangUp and interrupt.
type conn struct {
	server  *Server
	socket  net.Conn
	in      inbox
	decoder decoder
	out     []byte
	key     pgproto3.BackendKeyData
	host    netip.Prefix
	user    string
	// binding ties a login to the TLS connection, if there is one.
	binding []byte

	// ctx lasts as long as the connection. A cause that is a *sqlerr.Error is told to the client.
	ctx    context.Context
	hangUp context.CancelCauseFunc
	// interrupting is the context whose end already interrupts writes, so that each reply need not arrange it.
	interrupting context.Context
	// request is the message being handled, if any.
	request atomic.Pointer[request]

	session *engine.Session
	// onTerminal is true if the client, should it be psql, prints to a terminal.
	onTerminal bool
	// text is the SQL that the positions of errors and notices refer to.
	text string

	statements named[*prepared]
	portals    named[*portal]
	// codecs is made when the first binary parameter arrives.
	codecs *pgtype.Map
	// idle ends the connection if the client stays silent for longer than it has said.
	idle *time.Timer
	// skipping is true from an error in the extended protocol until the next Sync.
	skipping bool
}

type request struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
}

func newConn(s *Server, socket net.Conn) *conn {
	c := &conn{
		server:     s,
		socket:     socket,
		in:         inbox{socket: socket},
		statements: newNamed[*prepared]("prepared statements", maxStatements),
		portals:    newNamed[*portal]("portals", maxPortals),
	}
	c.decoder = newDecoder(&c.in, s.messages)
	c.ctx, c.hangUp = context.WithCancelCause(s.ctx)
	return c
}

// serve runs the connection from start to end.
func (c *conn) serve() {
	defer c.in.close()
	defer func() { c.socket.Close() }() // Logging in may put TLS on it.

	err := c.guard(c.login)
	c.server.lobby.leave(c)
	if err == nil {
		c.in.open(c.ctx, c.hangUp)
		err = c.guard(c.converse)
	}
	c.hangUp(err)
	_ = c.guard(c.endSession) // A panic is logged, and nothing else can fail.
	c.decoder.free()
	c.server.release(c)

	if reason, ok := errors.AsType[*sqlerr.Error](context.Cause(c.ctx)); ok {
		c.send(c.response("FATAL", reason))
		ctx, cancel := context.WithTimeout(context.Background(), goodbyeTimeout)
		defer cancel()
		_ = c.flush(ctx) // There is nobody left to tell.
	}
}

func (c *conn) endSession() error {
	if c.session != nil {
		c.closePortals()
		c.session.Close()
	}
	return nil
}

// guard turns a panic into an error.
func (c *conn) guard(work func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			c.server.log.Error("panic while serving a client", "panic", p, "stack", string(debug.Stack()))
			err = sqlerr.New(sqlerr.InternalError, "internal error").WithHint("The server's log has the details.")
		}
	}()
	return work()
}

// fatal ends the connection with err, and returns it.
func (c *conn) fatal(err error) error {
	c.hangUp(err)
	return err
}

// converse handles messages until the connection ends.
func (c *conn) converse() error {
	c.interrupting = c.ctx
	defer c.interruptWrites(c.ctx)()
	err := c.ready()
	for err == nil {
		err = c.next()
	}
	return err
}

// next handles one message. It returns only those errors that end the connection.
func (c *conn) next() error {
	message, err := c.receive(c.ctx)
	if c.idle != nil {
		c.idle.Stop()
		c.idle = nil
	}
	if message == nil {
		return err
	}
	switch message.(type) {
	case *pgproto3.Terminate:
		return errDone
	case *pgproto3.Sync:
		c.skipping = false
	case *pgproto3.CopyData, *pgproto3.CopyDone, *pgproto3.CopyFail:
		// The rest of a COPY that has failed.
		return nil
	}
	if c.skipping {
		return nil
	}
	if err == nil {
		err = c.attempt(message)
	}
	if c.ctx.Err() != nil {
		return context.Cause(c.ctx)
	}
	if err != nil {
		c.session.Fail()
		c.send(c.response("ERROR", sqlerr.From(err)))
	}
	switch message.(type) {
	case *pgproto3.Query, *pgproto3.FunctionCall, *pgproto3.Sync:
		return c.ready()
	}
	if c.skipping = err != nil; c.skipping {
		return c.flush(c.ctx)
	}
	return c.flushIfFull(c.ctx)
}

// attempt handles a message as a request that can be cancelled.
func (c *conn) attempt(message pgproto3.FrontendMessage) error {
	c.text = ""
	if !c.mayWait(message) {
		return c.guard(func() error { return c.handle(c.ctx, message) })
	}
	ctx, cancel := context.WithCancelCause(c.ctx)
	defer cancel(nil)
	c.request.Store(&request{ctx, cancel})
	defer c.request.Store(nil)
	c.in.setBusy(true)
	defer c.in.setBusy(false)
	return c.guard(func() error { return c.handle(ctx, message) })
}

// mayWait reports whether a message needs the means of being cancelled, which cost a good part of a key look-up.
func (c *conn) mayWait(message pgproto3.FrontendMessage) bool {
	switch message.(type) {
	case *pgproto3.Bind, *pgproto3.Describe:
		return false
	case *pgproto3.Sync:
		return c.session.Grouping()
	}
	return true
}

func (c *conn) handle(ctx context.Context, message pgproto3.FrontendMessage) error {
	switch m := message.(type) {
	case *pgproto3.Query:
		return c.query(ctx, m.String)
	case *pgproto3.Parse:
		return c.parse(m)
	case *pgproto3.Bind:
		return c.bind(m)
	case *pgproto3.Describe:
		return c.describe(m)
	case *pgproto3.Execute:
		return c.execute(ctx, m.Portal, int64(int32(m.MaxRows)))
	case *pgproto3.Close:
		return c.close(m)
	case *pgproto3.Sync:
		return c.session.Settle(ctx)
	case *pgproto3.Flush:
		return c.flush(c.ctx)
	default:
		return sqlerr.New(sqlerr.FeatureNotSupported, "fast-path function calls are not supported")
	}
}

// interrupt cancels the current request, if there is one.
func (c *conn) interrupt() {
	if r := c.request.Load(); r != nil {
		r.cancel(errCanceled)
	}
}

// ready ends an exchange: it reports changed settings and invites the next query.
func (c *conn) ready() error {
	status := byte('I')
	switch c.session.Transaction() {
	case engine.InTransaction:
		status = 'T'
	case engine.Failed:
		status = 'E'
	}
	if status != 'T' {
		c.closePortals()
	}
	for _, s := range c.session.SettingsToReport() {
		c.send(&pgproto3.ParameterStatus{Name: s.Name, Value: withoutNUL(s.Value)})
	}
	c.send(&pgproto3.ReadyForQuery{TxStatus: status})
	err := c.flush(c.ctx)
	if limit, reason := c.session.IdleTimeout(); limit > 0 {
		c.idle = time.AfterFunc(limit, func() { c.hangUp(reason) })
	}
	if c.text = ""; err == nil && cap(c.out) > keptOutputSize {
		c.out = nil
	}
	return err
}

// notify sends a notice at once, since its statement may wait long for anything else to send.
func (c *conn) notify(notice *sqlerr.Error) {
	severity := "WARNING"
	if notice.Code == sqlerr.Success {
		severity = "NOTICE"
	}
	c.send((*pgproto3.NoticeResponse)(c.response(severity, notice)))
	if r := c.request.Load(); r != nil {
		_ = c.flush(r.ctx) // Any failure has ended r.ctx, which the statement is watching.
	}
}

func (c *conn) response(severity string, e *sqlerr.Error) *pgproto3.ErrorResponse {
	return &pgproto3.ErrorResponse{
		Severity:            severity,
		SeverityUnlocalized: severity,
		Code:                string(e.Code),
		Message:             withoutNUL(e.Message),
		Detail:              withoutNUL(e.Detail),
		Hint:                withoutNUL(e.Hint),
		Position:            int32(e.Pos.Character(c.text)),
	}
}

// withoutNUL makes text fit for a field that a zero byte ends.
func withoutNUL(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

func violation(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.ProtocolViolation, format, args...)
}
