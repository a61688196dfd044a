package pgwire

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"time"
)

const (
	alpnProtocol = "postgresql"
	// handshakeRecord is the first byte of TLS. No start-up message is long enough to begin with it.
	handshakeRecord = 0x16
)

// secure puts TLS on the connection. Nothing has been read ahead but the given start of the handshake,
// so plain text that was sent before it fails the handshake, and is never taken for the client's.
func (c *conn) secure(start []byte) (negotiated string, err error) {
	under := &underTLS{Conn: c.socket, in: io.MultiReader(bytes.NewReader(start), c.socket)}
	secured, binding, err := c.server.certificate.Accept(c.ctx, under, alpnProtocol)
	if err != nil {
		c.server.log.Debug("TLS handshake failed", "client", c.client(), "error", err)
		return "", errDone
	}
	c.socket, c.binding = tlsSocket{secured}, binding
	c.in.socket = c.socket
	return secured.ConnectionState().NegotiatedProtocol, nil
}

func (c *conn) encrypted() bool {
	_, is := c.socket.(tlsSocket)
	return is
}

// tlsSocket is a connection whose Close does not wait long for a client that has stopped reading.
type tlsSocket struct{ *tls.Conn }

func (s tlsSocket) Close() error {
	defer time.AfterFunc(goodbyeTimeout, func() { s.NetConn().Close() }).Stop()
	return s.Conn.Close()
}

// underTLS lets a write be interrupted by a deadline, which would break TLS for good: it
// reports success, and sends the rest before the next write. Interruption is always followed by one, of its error.
type underTLS struct {
	net.Conn
	in     io.Reader
	unsent bytes.Buffer
}

func (u *underTLS) Read(p []byte) (int, error) { return u.in.Read(p) }

func (u *underTLS) Write(p []byte) (int, error) {
	var err error
	if u.unsent.Len() > 0 {
		_, err = u.unsent.WriteTo(u.Conn)
	}
	sent := 0
	if err == nil {
		sent, err = u.Conn.Write(p)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		u.unsent.Write(p[sent:])
		return len(p), nil
	}
	return sent, err
}
