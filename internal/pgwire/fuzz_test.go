package pgwire

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/chronos-sql/chronos/internal/engine"
)

// replay is a client that says its piece and leaves.
type replay struct {
	net.Conn
	input  io.Reader
	output bytes.Buffer
}

func (r *replay) Read(p []byte) (int, error)     { return r.input.Read(p) }
func (r *replay) Write(p []byte) (int, error)    { return r.output.Write(p) }
func (*replay) RemoteAddr() net.Addr             { return &net.TCPAddr{IP: net.IPv6loopback} }
func (*replay) Close() error                     { return nil }
func (*replay) SetReadDeadline(time.Time) error  { return nil }
func (*replay) SetWriteDeadline(time.Time) error { return nil }

func seed(f *testing.F, messages ...pgproto3.FrontendMessage) {
	var data []byte
	for _, m := range messages {
		var err error
		data, err = m.Encode(data)
		must(f, err)
	}
	f.Add(data)
}

// FuzzMessages checks that no input makes a session panic or send a malformed message.
func FuzzMessages(f *testing.F) {
	seed(f, &pgproto3.Query{String: "BEGIN; SELECT 'é', 1.5; DISCARD ALL"}, &pgproto3.Terminate{})
	seed(f, &pgproto3.Query{String: "COPY s FROM STDIN"}, &pgproto3.CopyData{Data: []byte("x\n")}, &pgproto3.CopyDone{})
	seed(f, &parse{Name: "q", Query: "SELECT n FROM s LIMIT 3"}, &bind{DestinationPortal: "p", PreparedStatement: "q"},
		&execute{Portal: "p", MaxRows: 1}, &execute{Portal: "p"}, &pgproto3.Close{ObjectType: 'S', Name: "q"}, syncMessage)
	const row = "\x00\x07" + "\x00\x00\x00\x01\x01" + "\x00\x00\x00\x08\x00\x00\x00\x00\x00\x00\x00\x02" +
		"\x00\x00\x00\x0a\x00\x01\x00\x00\x00\x00\x00\x02\x00\x07" + "\x00\x00\x00\x01x" + "\xff\xff\xff\xff" +
		"\x00\x00\x00\x0c\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x17" + "\x00\x00\x00\x07{\"a\":1}"
	seed(f, &pgproto3.Query{String: "COPY mixed FROM STDIN (FORMAT binary)"}, &pgproto3.CopyData{Data: []byte(copyHeader + row + copyTrailer)}, &pgproto3.CopyDone{})
	seed(f, &pgproto3.Query{String: "PREPARE p (int) AS SELECT $1; EXECUTE p (1); BEGIN; SAVEPOINT a; DEALLOCATE p; ROLLBACK TO a; COPY (SELECT 1) TO STDOUT (FORMAT binary)"})
	for oid := range parameterKinds {
		for _, size := range []int{4, 8, 16} {
			seed(f, &parse{Query: "SELECT $1", ParameterOIDs: []uint32{oid}}, &describe{ObjectType: 'S'},
				&bind{Parameters: [][]byte{make([]byte, size)}, ParameterFormatCodes: []int16{pgtype.BinaryFormatCode}, ResultFormatCodes: []int16{1}},
				&describe{ObjectType: 'P'}, &execute{}, flushMessage, syncMessage)
		}
	}
	fixture := newFixture(f)
	fixture.exec(fixture.withStream(3), "CREATE STREAM mixed (a BOOLEAN, b BIGINT, c DECIMAL(9,2), d VARCHAR, e TIMESTAMP, f ARRAY<INTEGER>, g STRUCT<a INTEGER>)")
	f.Fuzz(func(t *testing.T, data []byte) {
		var log bytes.Buffer
		// The deadline ends any statement that waits for input.
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		client := &replay{input: bytes.NewReader(data)}
		c := newConn(&Server{ctx: ctx, messages: fixture.server.messages, log: slog.New(slog.NewTextHandler(&log, nil))}, client)
		c.decoder.limit = maxMessage
		defer c.decoder.free()
		c.session = fixture.server.engine.NewSession(engine.SessionOptions{User: testUser, Notify: c.notify})
		_ = c.converse() // Running out of input is an error too.
		must(t, c.endSession())
		if log.Len() > 0 {
			t.Fatal(log.String())
		}
		client.output.Write(c.out)
		for replies := pgproto3.NewFrontend(&client.output, nil); client.output.Len()+replies.ReadBufferLen() > 0; {
			_, err := replies.Receive()
			must(t, err)
		}
	})
}

// FuzzLogin checks that no recording logs in or panics.
func FuzzLogin(f *testing.F) {
	seed(f, &pgproto3.CancelRequest{ProcessID: 1, SecretKey: []byte("four")})
	seed(f, &pgproto3.SSLRequest{})
	seed(f, &pgproto3.GSSEncRequest{}, startupMessage(pgproto3.ProtocolVersion32),
		&pgproto3.SASLInitialResponse{AuthMechanism: scramMechanism, Data: []byte("n,,n=,r=abc")},
		&pgproto3.SASLResponse{Data: []byte("c=biws,r=abc,p=AAAA")})
	server := newFixture(f).server
	f.Fuzz(func(t *testing.T, data []byte) {
		c := newConn(server, &replay{input: bytes.NewReader(data)})
		defer c.hangUp(nil)
		if c.login() == nil {
			t.Fatal("logged in without the password")
		}
		if settings, err := parseOptions(string(data)); err == nil && len(settings) > bytes.Count(data, []byte("=")) {
			t.Fatalf("found %v", settings)
		}
	})
}
