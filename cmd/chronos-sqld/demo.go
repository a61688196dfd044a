package main

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"syscall"

	"github.com/chronos-sql/chronos/internal/demo"
	"github.com/chronos-sql/chronos/internal/engine"
)

type demoCommand struct{}

func (*demoCommand) Help() string {
	return `Runs the queries of examples/llm-metrics over made-up calls to language models, shows their results as they change, and prints the psql command to join in. It needs no Kafka, and leaves nothing behind.`
}

func (*demoCommand) Run() error {
	ctx, dataDir, remove, err := temporaryDataDir()
	if err != nil {
		return err
	}
	defer remove()
	listener, err := net.Listen("tcp", defaultAddress)
	if err != nil {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return err
	}
	defer listener.Close()
	log := newLog(os.Stderr, slog.LevelError)
	e, err := new(engineFlags).open(engine.Config{DataDir: dataDir, Offline: true, Log: log})
	if err != nil {
		return err
	}
	entry, err := new(accessFlags).openAccess(ctx, e, dataDir, "", log)
	if err == nil {
		err = whileServing(ctx, e, listener, entry, log, func(ctx context.Context, psql string) error {
			return demo.Run(ctx, e, psql, os.Stdout)
		})
	}
	if ctx.Err() != nil || errors.Is(err, syscall.EPIPE) {
		err = nil
	}
	return errors.Join(err, e.Close())
}
