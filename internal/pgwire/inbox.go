package pgwire

import (
	"bytes"
	"context"
	"net"
	"sync"
	"time"
)

const (
	// A watcher gets at most readAheadChunks reads, each of at most readSize, ahead of the connection.
	readSize        = 16 << 10
	readAheadChunks = 64
	// watchAfter is the longest that a request runs with nobody reading from its client.
	watchAfter = 20 * time.Millisecond
)

// inbox reads from the client. Between requests the connection's own goroutine does the reading, since
// waking another would take as long as a key look-up. While a request lasts, a watcher reads
// ahead: it sees the client leave, and lets a Read be abandoned with no bytes lost.
type inbox struct {
	socket net.Conn
	// ctx ends a Read that waits for the watcher.
	ctx    context.Context
	unread []byte

	// The rest is set once the client has logged in.
	life   context.Context
	hangUp context.CancelCauseFunc
	chunks chan []byte
	// resigned receives when the watcher stops.
	resigned chan struct{}
	watcher  sync.WaitGroup

	mu sync.Mutex
	// busy is true during a request, and due while a timer is set to check for one.
	busy, due, watching bool
}

// open readies the inbox for requests, for as long as life lasts. A read that fails calls hangUp.
func (in *inbox) open(life context.Context, hangUp context.CancelCauseFunc) {
	in.life, in.hangUp = life, hangUp
	in.chunks, in.resigned = make(chan []byte, readAheadChunks), make(chan struct{}, 1)
	context.AfterFunc(life, func() {
		_ = in.socket.SetReadDeadline(time.Now()) // It fails only once reads do too.
	})
}

// close waits for the watcher. The socket is closed already.
func (in *inbox) close() {
	in.setBusy(false)
	in.watcher.Wait()
}

func (in *inbox) setBusy(busy bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	// A timer for each request would cost a system call, so a run of short ones shares one.
	if in.busy = busy; busy && !in.due {
		in.due = true
		time.AfterFunc(watchAfter, func() {
			in.mu.Lock()
			defer in.mu.Unlock()
			in.due = false
			in.watchIfBusy()
		})
	}
}

// watchIfBusy needs mu.
func (in *inbox) watchIfBusy() {
	if in.busy && !in.watching && in.chunks != nil {
		in.watching = true
		in.watcher.Go(in.watch)
	}
}

func (in *inbox) Read(p []byte) (int, error) {
	if in.chunks == nil {
		return in.socket.Read(p)
	}
	for len(in.unread) == 0 {
		in.mu.Lock()
		in.watchIfBusy()
		alone := !in.watching && len(in.chunks) == 0
		in.mu.Unlock()
		if alone {
			return in.readSocket(p)
		}
		select {
		case in.unread = <-in.chunks:
		case <-in.resigned:
		case <-in.ctx.Done():
			return 0, context.Cause(in.ctx)
		}
	}
	n := copy(p, in.unread)
	in.unread = in.unread[n:]
	return n, nil
}

func (in *inbox) readSocket(p []byte) (int, error) {
	n, err := in.socket.Read(p)
	if err != nil {
		in.hangUp(err)
	}
	return n, err
}

// watch reads ahead until it finds that no request is under way.
func (in *inbox) watch() {
	buffer := make([]byte, readSize)
	for watching := true; watching; {
		n, err := in.readSocket(buffer)
		if err != nil {
			return
		}
		select {
		case in.chunks <- bytes.Clone(buffer[:n]):
		case <-in.life.Done():
			return
		}
		in.mu.Lock()
		in.watching, watching = in.busy, in.busy
		in.mu.Unlock()
	}
	select {
	case in.resigned <- struct{}{}:
	default:
	}
}
