package main

import (
	"cmp"
	"log/slog"
	"net"
	"strconv"

	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/internal/pgwire"
	"github.com/chronos-sql/chronos/internal/web"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const (
	defaultHTTPAddress = "127.0.0.1:8433"
	httpOff            = "off"
)

// httpAddress is an address or httpOff, or is empty if none was given.
type httpAddress address

func (a *httpAddress) UnmarshalText(text []byte) error {
	if len(text) == 0 || string(text) == httpOff {
		*a = httpOff
		return nil
	}
	return (*address)(a).UnmarshalText(text)
}

// listen returns nil if HTTP is off, or if no address was given and the usual one is taken:
// a second server on a machine should not need a flag for a port that it may never use.
func (a httpAddress) listen(usual string, log *slog.Logger) (net.Listener, error) {
	if a == httpOff {
		return nil, nil
	}
	listener, err := net.Listen("tcp", cmp.Or(string(a), usual))
	switch {
	case err == nil:
	case a == "":
		log.Warn("serving no HTTP; choose another address with --http", "error", err)
	default:
		return nil, sqlerr.New(sqlerr.IOError, "%v", err).WithHint("Choose another address with --http, or give --http=off.")
	}
	return listener, nil
}

// servers are the two ways in.
type servers struct {
	postgres *pgwire.Server
	web      *web.Server
	// url is where web listens, or is empty.
	url string
}

// openServers accepts no Postgres client yet, but answers probes on the HTTP listener, if there is one. Close web.
func openServers(e *engine.Engine, listener net.Listener, entry *access, maxConnections int, log *slog.Logger) servers {
	s := servers{postgres: pgwire.NewServer(e, pgwire.Options{Gate: entry.gate, Certificate: entry.certificate, MaxConnections: maxConnections, Log: log})}
	s.web = web.NewServer(e, web.Options{Gate: entry.gate, Certificate: entry.certificate, PostgresSessions: s.postgres.Sessions, Log: log})
	if listener == nil {
		return s
	}
	at := listener.Addr().(*net.TCPAddr)
	if s.url = "https://" + net.JoinHostPort(reachable(at), strconv.Itoa(at.Port)); at.IP.IsLoopback() {
		s.url = "http://" + at.String()
	}
	go func() {
		if err := s.web.Serve(listener); err != nil {
			log.Error("HTTP has stopped", "error", err)
		}
	}()
	return s
}
