package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"

	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/internal/script"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const defaultAddress = "127.0.0.1:5433"

type serveCommand struct {
	Listen  address     `default:"${address}" placeholder:"HOST:PORT" help:"Where to accept clients; port 0 picks a free one. Default: ${default}."`
	HTTP    httpAddress `name:"http" placeholder:"HOST:PORT" help:"Where to serve the HTTP API, metrics and the console, or off. Default: ${http}, if it is free."`
	DataDir string      `default:"./chronos-data" placeholder:"DIR" help:"Keep streams, tables and queries in this folder. Default: ${default}."`
	Init    []string    `sep:"none" placeholder:"FILE.sql" help:"Run a script before accepting clients. Each of its statements takes effect once for a data directory. Repeatable."`
	// MaxConnections is zero for the default.
	MaxConnections uint16 `placeholder:"N" help:"Clients that may be logged in at once, the last three only if they are administrators. Default: 5000."`
	accessFlags
	clusterFlags
	engineFlags
	logFlags
}

func (*serveCommand) Help() string {
	return `Persistent queries resume where they stopped. Ctrl-C or SIGTERM commits and exits; a second one exits at once, which loses nothing that was acknowledged.

The first user is chronos, and any database name connects. Its password is $CHRONOS_PASSWORD, or else is generated into the file pgpass in the data directory. Clients on other machines must use TLS.

Example:

    chronos-sqld serve --kafka localhost:9092 --init schema.sql`
}

// address is a host and a port.
type address string

func (a *address) UnmarshalText(text []byte) error {
	if _, _, err := net.SplitHostPort(string(text)); err != nil {
		return fmt.Errorf("%q is not an address such as %s", text, defaultAddress)
	}
	*a = address(text)
	return nil
}

func (c *serveCommand) Run() error {
	sources, err := loadScripts(c.Init)
	if err != nil {
		return err
	}
	ctx, log := untilSignal(func() {}), c.newLog(os.Stderr)
	cluster, err := c.clusterOptions()
	if err != nil {
		return err
	}
	e, err := c.open(engine.Config{DataDir: c.DataDir, Log: log, Cluster: cluster})
	if err != nil {
		return err
	}
	return errors.Join(c.serve(ctx, e, sources, log), e.Close())
}

func (c *serveCommand) serve(ctx context.Context, e *engine.Engine, sources []*script.Source, log *slog.Logger) error {
	listener, err := net.Listen("tcp", string(c.Listen))
	if err != nil {
		return sqlerr.New(sqlerr.IOError, "%v", err).WithHint("Choose another address with --listen.")
	}
	defer listener.Close()
	host, _, _ := net.SplitHostPort(string(c.Listen)) // It was checked as a flag.
	entry, err := c.openAccess(ctx, e, c.DataDir, host, log)
	if err != nil {
		return err
	}
	webListener, err := c.HTTP.listen(defaultHTTPAddress, log)
	if err != nil {
		return err
	}
	both := openServers(e, webListener, entry, int(c.MaxConnections), log)
	defer both.web.Close()
	err = script.Init(ctx, e, sources, c.notices(log))
	if ctx.Err() != nil {
		return nil // Being told to stop is no failure, and the next start does the rest.
	}
	if err != nil {
		return err
	}
	return whileServing(ctx, e, listener, both, entry, func(ctx context.Context, psql string) error {
		var also string
		if both.url != "" {
			also = " HTTP is on " + both.url + "."
		}
		fmt.Printf("Chronos is ready on %s.%s Connect with: %s\n", listener.Addr(), also, psql)
		<-ctx.Done()
		return nil
	})
}

// whileServing accepts clients for as long as work runs. It gives work the command that
// connects psql, and a context that also ends if the server fails.
func whileServing(ctx context.Context, e *engine.Engine, listener net.Listener, both servers, entry *access,
	work func(ctx context.Context, psql string) error,
) error {
	ctx, cancel := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() {
		defer cancel()
		served <- both.postgres.Serve(listener)
	}()
	at := listener.Addr().(*net.TCPAddr)
	psql := fmt.Sprintf("psql -h %s -p %d -U %s", reachable(at), at.Port, engine.FirstUser)
	if !e.FirstPasswordAltered() {
		psql = entry.passwordWords + " " + psql
	}
	both.web.SetReady(true)
	err := work(ctx, psql)
	both.web.SetReady(false)
	both.postgres.Close()
	return errors.Join(err, <-served)
}

// reachable returns a host by which this machine reaches a listener.
func reachable(at *net.TCPAddr) string {
	if at.IP.IsUnspecified() {
		return "localhost"
	}
	return at.IP.String()
}
