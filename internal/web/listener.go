package web

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"time"

	"golang.org/x/net/netutil"
)

// handshakeRecord is the first byte of TLS, and of no HTTP method.
const handshakeRecord = 0x16

// dualListener accepts TLS and plain connections on one port. It waits for the first byte
// of each on a goroutine of its own, so that a silent client holds up no other.
type dualListener struct {
	net.Listener
	config   *tls.Config
	accepted chan accepted
	ctx      context.Context
	stop     context.CancelFunc
}

type accepted struct {
	conn net.Conn
	err  error
}

func listenForBoth(inner net.Listener, config *tls.Config) net.Listener {
	l := &dualListener{Listener: netutil.LimitListener(inner, maxConnections), config: config, accepted: make(chan accepted)}
	l.ctx, l.stop = context.WithCancel(context.Background())
	go func() {
		for l.ctx.Err() == nil {
			if conn, err := l.Listener.Accept(); err != nil {
				l.offer(accepted{err: err})
			} else {
				go l.identify(conn)
			}
		}
	}()
	return l
}

func (l *dualListener) identify(conn net.Conn) {
	defer context.AfterFunc(l.ctx, func() { conn.Close() })()
	first := make([]byte, 1)
	limited := conn.SetReadDeadline(time.Now().Add(headerTimeout))
	_, err := io.ReadFull(conn, first)
	var known net.Conn = &replayed{conn, io.MultiReader(bytes.NewReader(first), conn)}
	if first[0] == handshakeRecord {
		known = tls.Server(known, l.config)
	}
	if errors.Join(limited, err, conn.SetReadDeadline(time.Time{})) != nil || !l.offer(accepted{conn: known}) {
		conn.Close()
	}
}

func (l *dualListener) offer(a accepted) (taken bool) {
	select {
	case l.accepted <- a:
		return true
	case <-l.ctx.Done():
		return false
	}
}

func (l *dualListener) Accept() (net.Conn, error) {
	select {
	case a := <-l.accepted:
		return a.conn, a.err
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (l *dualListener) Close() error {
	l.stop()
	return l.Listener.Close()
}

// replayed is a connection that gives again what has been read from it.
type replayed struct {
	net.Conn
	in io.Reader
}

func (r *replayed) Read(p []byte) (int, error) { return r.in.Read(p) }
