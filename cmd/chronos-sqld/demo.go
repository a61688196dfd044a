package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"syscall"

	"github.com/chronos-sql/chronos/connectors/connection"
	"github.com/chronos-sql/chronos/internal/auth"
	"github.com/chronos-sql/chronos/internal/demo"
	"github.com/chronos-sql/chronos/internal/engine"
)

type demoCommand struct{}

func (*demoCommand) Help() string {
	return `Runs the queries of examples/llm-metrics over made-up calls to language models, shows their results as they change, and prints the psql command and the console's address to join in. It needs no Kafka, and leaves nothing behind.`
}

func (*demoCommand) Run() error {
	ctx, dataDir, remove, err := temporaryDataDir()
	if err != nil {
		return err
	}
	defer remove()
	listener, err := listenPreferring(defaultAddress)
	if err != nil {
		return err
	}
	defer listener.Close()
	webListener, err := listenPreferring(defaultHTTPAddress)
	if err != nil {
		return err
	}
	defer webListener.Close()
	log := newLog(os.Stderr, slog.LevelError)
	e, err := new(engineFlags).open(engine.Config{DataDir: dataDir, Temporary: true, Offline: true, Log: log})
	if err != nil {
		return err
	}
	entry, err := new(accessFlags).openAccess(ctx, e, dataDir, "", log)
	var password string
	if err == nil {
		password, err = passwordToShow(dataDir)
	}
	if err == nil {
		both := openServers(e, webListener, entry, 0, log)
		err = whileServing(ctx, e, listener, both, entry, func(ctx context.Context, psql string) error {
			console := fmt.Sprintf("%s (user %s, password %s)", both.url, engine.FirstUser, password)
			return demo.Run(ctx, e, psql, console, os.Stdout)
		})
		both.web.Close()
	}
	if ctx.Err() != nil || errors.Is(err, syscall.EPIPE) {
		err = nil
	}
	return errors.Join(err, e.Close())
}

// listenPreferring listens on an address or, if that is taken, on a free port.
func listenPreferring(usual string) (net.Listener, error) {
	if listener, err := net.Listen("tcp", usual); err == nil {
		return listener, nil
	}
	return net.Listen("tcp", "127.0.0.1:0")
}

// passwordToShow returns the one generated for the demo, which opens nothing else. One that the user chose is only named.
func passwordToShow(dataDir string) (string, error) {
	if os.Getenv(connection.PasswordVariable) != "" {
		return "$" + connection.PasswordVariable, nil
	}
	password, _, err := auth.LoadOrCreatePassword(dataDir, engine.FirstUser)
	return password, err
}
