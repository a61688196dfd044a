// Package process runs the programs that are measured, and says what they used.
// A Server is for one goroutine at a time.
package process

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chronos-sql/chronos/internal/integration/rig"
)

// An Outcome is what a command used and printed.
type Outcome struct {
	Wall, CPU time.Duration
	PeakMiB   float64
	Stdout    string // Empty if the command has a Stdout of its own.
}

// Run runs a command to its end. An error includes the command's own account.
func Run(cmd *exec.Cmd) (Outcome, error) {
	var stdout, stderr strings.Builder
	if cmd.Stderr = &stderr; cmd.Stdout == nil {
		cmd.Stdout = &stdout
	}
	// The children of a command that is killed may keep its pipes open.
	cmd.WaitDelay = 5 * time.Second
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return Outcome{}, err
	}
	peak := make(chan float64, 1)
	go func() { peak <- watchPeak(cmd.Process.Pid) }()
	if err := cmd.Wait(); err != nil {
		return Outcome{}, fmt.Errorf("%s: %w\n%s%s", filepath.Base(cmd.Path), err, &stdout, &stderr)
	}
	wall, ended := time.Since(start), cmd.ProcessState
	return Outcome{wall, ended.UserTime() + ended.SystemTime(), <-peak, stdout.String()}, nil
}

// watchPeak returns a process's peak resident memory in MiB, once it has ended.
// Its rusage will not do, since that starts from the peak of the process that started it.
func watchPeak(pid int) (peak float64) {
	for {
		_, sofar, err := rig.ResidentMiB(pid)
		if err != nil {
			return peak
		}
		peak = sofar
		time.Sleep(5 * time.Millisecond)
	}
}

// A Server is a running chronos-sqld, and a connection to it.
type Server struct {
	*pgx.Conn
	process *rig.Server
}

// Serve starts a server, and returns once it has logged in.
func Serve(ctx context.Context, binary, dataDir string, flags ...string) (s *Server, err error) {
	var log strings.Builder
	s = &Server{}
	if s.process, err = rig.Serve(binary, &log, append([]string{"--data-dir", dataDir}, flags...)...); err != nil {
		return nil, err
	}
	if s.Conn, err = s.process.Connect(ctx); err != nil {
		s.Kill()
		return nil, fmt.Errorf("%w\n%s", err, &log)
	}
	return s, nil
}

// Do runs statements.
func (s *Server) Do(ctx context.Context, statements string) error {
	_, err := rig.Rows(ctx, s.Conn, statements)
	return err
}

// PID returns the server's process id.
func (s *Server) PID() int { return s.process.PID() }

// Kill ends the server at once, if it is still running.
func (s *Server) Kill() {
	_ = s.process.Kill() // Had it ended by itself, its client would have failed.
}
