package pgwire

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// expectByte reads the answer to a request for encryption.
func (w *wire) expectByte(want byte) {
	w.Helper()
	answer := []byte{0}
	if _, err := io.ReadFull(w.socket, answer); err != nil || answer[0] != want {
		w.Fatalf("got %q, %v; want %q", answer, err, want)
	}
}

// handshake is a client's, which trusts only the server's certificate.
func (f *fixture) handshake(w *wire, protocols ...string) *wire {
	f.Helper()
	own, err := f.server.certificate.Config().GetCertificate(nil)
	must(f, err)
	roots := x509.NewCertPool()
	roots.AddCert(own.Leaf)
	secured := tls.Client(w.socket, &tls.Config{RootCAs: roots, ServerName: "localhost", NextProtos: protocols})
	must(f, secured.HandshakeContext(f.ctx))
	return f.wireOver(secured)
}

func TestLoginsOverTLS(t *testing.T) {
	f := newFixture(t)
	for _, query := range []string{"channel_binding=require", "channel_binding=disable", "channel_binding=require&sslnegotiation=direct"} {
		f.login("sslmode=require&"+query).query("SELECT 1").expect("RowDescription", "[1]")
	}
	f.handshake(f.dial()).expect("FATAL 08P01", "closed")
	f.handshake(f.dial(), alpnProtocol).send(&pgproto3.SSLRequest{}).expect("FATAL 0A000", "closed")
}

func TestPlainTextBeforeTheHandshakeIsNotServed(t *testing.T) {
	w := newFixture(t).dial().send(&pgproto3.SSLRequest{}, startupMessage(pgproto3.ProtocolVersion30))
	w.expectByte('S')
	w.expect("closed")
}

// clientAt is a connection that claims to come from an address.
type clientAt struct {
	net.Conn
	ip net.IP
}

func (c clientAt) RemoteAddr() net.Addr { return &net.TCPAddr{IP: c.ip} }

// localPipe is a connection that holds nothing: a write waits for the read.
func localPipe() (client, server net.Conn) {
	client, server = net.Pipe()
	return client, clientAt{server, net.IPv6loopback}
}

// distantListener makes clients on loopback seem to be on another machine.
type distantListener struct{ net.Listener }

func (l distantListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	return clientAt{socket, net.IPv4(192, 0, 2, 1)}, err
}

func TestOtherMachinesNeedTLS(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	f := newFixtureOn(t, distantListener{l})
	_, err = pgx.Connect(f.ctx, f.url("sslmode=disable"))
	if refusal := wantCode(t, err, sqlerr.InvalidAuthorization); !strings.Contains(refusal.Message, "TLS") {
		t.Errorf("the refusal is %q", refusal.Message)
	}
	f.withStream(1)
	w := f.login("sslmode=require")
	w.query(pushQuery).expect("RowDescription", "[1]")
	f.cancel(w.key)
	w.expect("ERROR 57014", "ready I")

	w.query(pushQuery).expect("RowDescription", "[1]")
	canceller := f.dial().send(&pgproto3.SSLRequest{})
	canceller.expectByte('S')
	f.handshake(canceller).send(&w.key).expect("closed")
	w.expect("ERROR 57014", "ready I")
}

func TestTLSOutlivesAnInterruptedWrite(t *testing.T) {
	f := newFixture(t)
	f.withStream(1)
	pipe, server := net.Pipe()
	client := &underTLS{Conn: pipe, in: pipe}
	f.server.running.Go(newConn(f.server, server).serve)
	secured := f.handshake(f.wireOver(client), alpnProtocol)
	w := f.loginOver(secured.socket).query(pushQuery)
	w.expect("RowDescription", "[1]")
	f.exec(f.connect(""), "INSERT INTO s VALUES (2)")
	// One byte of the next record leaves the server in the middle of writing it.
	first := make([]byte, 1)
	_, err := pipe.Read(first)
	must(t, err)
	client.in = io.MultiReader(bytes.NewReader(first), pipe)
	f.cancel(w.key)
	w.expect("[2]", "ERROR 57014", "ready I")
	w.query("SELECT 3").expect("RowDescription", "[3]")
	client.Close()
}
