package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// killedBy is the status that a shell gives a process that a signal has ended.
func killedBy(s os.Signal) exitStatus { return 128 + exitStatus(s.(syscall.Signal)) }

// untilSignal returns a context that the first request to stop cancels, with that signal's
// exitStatus as its cause. A second request calls abandon and exits at once.
// From then on, a write to a closed pipe is an error and does not kill the process.
func untilSignal(abandon func()) context.Context {
	signal.Ignore(syscall.SIGPIPE)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	// Asking for a hang-up would undo nohup.
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	go func() {
		cancel(killedBy(<-signals))
		status := killedBy(<-signals)
		abandon()
		os.Exit(int(status))
	}()
	return ctx
}

// temporaryDataDir makes a data directory, and a context as untilSignal does.
// The caller calls remove, unless a second signal has ended the process and done so.
func temporaryDataDir() (ctx context.Context, dir string, remove func(), err error) {
	if dir, err = os.MkdirTemp("", "chronos-"); err != nil {
		return nil, "", nil, err
	}
	remove = func() { _ = os.RemoveAll(dir) }
	return untilSignal(remove), dir, remove, nil
}
