package stream

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"

	"github.com/chronos-sql/chronos/internal/auth"
	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/internal/pgwire"
)

// Access says how [Engine.Serve] admits clients. Users, grants and TLS are as for chronos-sqld serve.
type Access struct {
	// Password is that of the first user, chronos. The default is $CHRONOS_PASSWORD,
	// or else one that is generated into the file pgpass in the data directory.
	Password string
	// CertFile and KeyFile hold the server's certificate chain and private key, in PEM. The default
	// is a certificate that is generated into the data directory. Clients on other machines must use TLS.
	CertFile, KeyFile string
}

// Serve accepts PostgreSQL's clients until ctx ends or the engine is closed, and then disconnects them and returns nil. It closes the listener.
func (e *Engine) Serve(ctx context.Context, listener net.Listener, access Access) error {
	defer listener.Close()
	ctx, leave, err := e.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	certificate, err := e.certificate(access, listener.Addr())
	if err == nil {
		err = e.setPassword(ctx, cmp.Or(access.Password, os.Getenv("CHRONOS_PASSWORD")))
	}
	if err != nil {
		return withHint(err)
	}
	server := pgwire.NewServer(e.inner, pgwire.Options{Gate: auth.NewGate(e.inner, e.log), Certificate: certificate, Log: e.log})
	defer server.Close()
	defer context.AfterFunc(ctx, server.Close)()
	return server.Serve(listener)
}

func (e *Engine) certificate(access Access, at net.Addr) (*auth.Certificate, error) {
	switch {
	case access.CertFile == "" && access.KeyFile == "":
		host, _, _ := net.SplitHostPort(at.String()) // A Unix socket has none.
		return auth.OwnCertificate(e.dataDir, host, e.log)
	case access.CertFile == "" || access.KeyFile == "":
		return nil, errors.New("CertFile and KeyFile must be given together")
	default:
		return auth.LoadCertificate(access.CertFile, access.KeyFile, e.log)
	}
}

// setPassword lets one that is given, or has just been generated, override what ALTER USER has stored.
func (e *Engine) setPassword(ctx context.Context, password string) (err error) {
	override := true
	if password == "" {
		if password, override, err = auth.LoadOrCreatePassword(e.dataDir, engine.FirstUser); err != nil {
			return err
		}
	}
	return e.inner.SetFirstPassword(ctx, password, override)
}
