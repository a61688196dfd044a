//go:build integration

package integration

import (
	"bytes"
	"io"
	"net"
	"sync"
	"sync/atomic"
)

// proxy passes loopback connections on to a server, except while it is cut.
type proxy struct {
	net.Listener
	server string
	// trap, if set, is cleared by the connection that springs it.
	trap atomic.Pointer[trap]

	mu    sync.Mutex
	isCut bool
	open  []net.Conn
}

// trap drops the first client to send some text. The server gets the text only if delivered is true.
type trap struct {
	text      string
	delivered bool
}

func (s *scene) newProxy(server string) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	p := &proxy{Listener: listener, server: server}
	go func() {
		for client, err := p.Accept(); err == nil; client, err = p.Accept() {
			p.pass(client)
		}
	}()
	s.Cleanup(func() {
		p.Close()
		p.cut()
	})
	return p
}

func (p *proxy) pass(client net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.isCut {
		client.Close()
		return
	}
	server, err := net.Dial("tcp", p.server)
	if err != nil {
		client.Close()
		return
	}
	p.open = append(p.open, client, server)
	go p.forward(client, server)
	go func() {
		defer client.Close()
		_, _ = io.Copy(client, server) // The client sees a failure for itself.
	}()
}

func (p *proxy) forward(client, server net.Conn) {
	defer server.Close()
	for buffer := make([]byte, 64<<10); ; {
		n, err := client.Read(buffer)
		if err != nil {
			return
		}
		if t := p.trap.Load(); t != nil && bytes.Contains(buffer[:n], []byte(t.text)) && p.trap.CompareAndSwap(t, nil) {
			if client.Close(); !t.delivered {
				return
			}
		}
		if _, err := server.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// cut drops every connection, and later ones too until mend.
func (p *proxy) cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.open {
		conn.Close()
	}
	p.isCut, p.open = true, nil
}

func (p *proxy) mend() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.isCut = false
}
