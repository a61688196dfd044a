package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/internal/pgwire"
	"github.com/chronos-sql/chronos/internal/script"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const (
	defaultAddress   = "127.0.0.1:5433"
	passwordVariable = "CHRONOS_PASSWORD"
)

type serveCommand struct {
	Listen  address  `default:"${address}" placeholder:"HOST:PORT" help:"Where to accept clients; port 0 picks a free one. Default: ${default}."`
	DataDir string   `default:"./chronos-data" placeholder:"DIR" help:"Keep streams, tables and queries in this folder. Default: ${default}."`
	Init    []string `sep:"none" placeholder:"FILE.sql" help:"Run a script before accepting clients. Each of its statements takes effect once for a data directory. Repeatable."`
	engineFlags
}

func (*serveCommand) Help() string {
	return `Persistent queries resume where they stopped. Ctrl-C or SIGTERM commits and exits; a second one exits at once, which loses nothing that was acknowledged.

The user is chronos, and any database name connects. The password is $CHRONOS_PASSWORD, or else is generated into the file pgpass in the data directory.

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
	ctx, log := untilSignal(func() {}), newLog(os.Stderr, slog.LevelInfo)
	e, err := c.open(engine.Config{DataDir: c.DataDir, Log: log})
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
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		log.Warn("other machines can connect, and there is no TLS: statements and rows travel unencrypted", "address", listener.Addr())
	}
	err = script.Init(ctx, e, sources, script.NewConsole(os.Stdout, os.Stderr).Notify)
	if ctx.Err() != nil {
		return nil // Being told to stop is no failure, and the next start does the rest.
	}
	if err != nil {
		return err
	}
	return whileServing(ctx, e, listener, c.DataDir, log, func(ctx context.Context, psql string) error {
		fmt.Printf("Chronos is ready on %s. Connect with: %s\n", listener.Addr(), psql)
		<-ctx.Done()
		return nil
	})
}

// whileServing accepts clients for as long as work runs. It gives work the command that
// connects psql, and a context that also ends if the server fails.
func whileServing(ctx context.Context, e *engine.Engine, listener net.Listener, dataDir string, log *slog.Logger,
	work func(ctx context.Context, psql string) error,
) error {
	password, login, err := findPassword(dataDir)
	if err != nil {
		return err
	}
	server, err := pgwire.NewServer(e, pgwire.Options{User: script.User, Password: password, Log: log})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() {
		defer cancel()
		served <- server.Serve(listener)
	}()
	at := listener.Addr().(*net.TCPAddr)
	host := at.IP.String()
	if at.IP.IsUnspecified() {
		host = "localhost"
	}
	err = work(ctx, fmt.Sprintf("%s psql -h %s -p %d -U %s", login, host, at.Port, script.User))
	server.Close()
	return errors.Join(err, <-served)
}

// findPassword also returns the shell's words that pass the password to psql without showing it.
func findPassword(dataDir string) (password, login string, err error) {
	if password = os.Getenv(passwordVariable); password != "" {
		return password, `PGPASSWORD="$` + passwordVariable + `"`, nil
	}
	if dataDir, err = filepath.Abs(dataDir); err != nil {
		return "", "", err
	}
	password, err = pgwire.LoadOrCreatePassword(dataDir, script.User)
	return password, "PGPASSFILE=" + shellQuote(filepath.Join(dataDir, "pgpass")), err
}

func shellQuote(word string) string {
	if regexp.MustCompile(`^[\w./-]+$`).MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
