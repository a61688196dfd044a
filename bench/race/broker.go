package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/chronos-sql/chronos/bench/internal/broker"
	"github.com/chronos-sql/chronos/bench/internal/process"
)

// A kafkaTrack is a track that has a broker.
type kafkaTrack struct {
	track
	broker    *broker.Broker
	brokerPID int // Zero unless the broker is ours.
}

// onKafka gives a race the user's broker, or else one of its own, which is gone before the next race is timed.
func onKafka(run func(kafkaTrack, context.Context) error) func(track, context.Context) error {
	return func(t track, ctx context.Context) (err error) {
		k, address := kafkaTrack{track: t}, t.kafka
		if address == "" {
			var private privateKafka
			if private, err = newPrivateKafka(ctx, t.scratch); err != nil {
				return err
			}
			defer private.remove()
			if address, k.brokerPID, err = private.start(ctx, t.kafkaPort); err != nil {
				return err
			}
		}
		if k.broker, err = broker.Connect(address); err != nil {
			return err
		}
		err = run(k, ctx)
		return errors.Join(err, k.broker.Close())
	}
}

// serve starts Chronos with default settings and an empty data directory.
func (t kafkaTrack) serve(ctx context.Context) (*process.Server, error) {
	dir, err := os.MkdirTemp(t.scratch, "chronos")
	if err != nil {
		return nil, err
	}
	return process.Serve(ctx, t.binary, dir, "--kafka", t.broker.Address)
}

// A privateKafka is a broker that tools/kafka runs.
type privateKafka struct{ tool, dir string }

func newPrivateKafka(ctx context.Context, scratch string) (privateKafka, error) {
	goMod, err := process.Run(exec.CommandContext(ctx, "go", "env", "GOMOD"))
	return privateKafka{filepath.Join(filepath.Dir(goMod.Stdout), "tools", "kafka"), filepath.Join(scratch, "kafka")}, err
}

func (k privateKafka) start(ctx context.Context, port int) (address string, pid int, err error) {
	log.Print("starting Kafka")
	cmd := k.command(ctx, "start", k.dir, strconv.Itoa(port))
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	started, err := process.Run(cmd)
	if err != nil {
		return "", 0, err
	}
	recorded, err := os.ReadFile(filepath.Join(k.dir, "pid"))
	if err != nil {
		return "", 0, err
	}
	_, err = fmt.Sscan(string(recorded), &pid)
	return strings.TrimSpace(started.Stdout), pid, err
}

// remove logs its failure, since the race's own outcome matters more and may be an interruption.
func (k privateKafka) remove() {
	_, err := process.Run(k.command(context.Background(), "stop", k.dir))
	if err := errors.Join(err, os.RemoveAll(k.dir)); err != nil {
		log.Print(err)
	}
}

// command gives the tool a process group of its own, which can be killed whole and which a second Ctrl-C does not reach.
func (k privateKafka) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, k.tool, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}
