// Package rig drives Chronos from outside, as its users do: it builds and runs
// the server, sends it SQL, and writes and reads Kafka topics. It imports nothing
// of the product, so it cannot share the product's mistakes.
//
// A Server and a Kafka are safe for concurrent use.
package rig

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5"
)

// User is the name that a server knows its first user by.
const User = "chronos"

// Build compiles the server into a folder, and returns the program's path. The working directory must be inside the module.
func Build(ctx context.Context, folder string) (string, error) {
	program := filepath.Join(folder, "chronos-sqld")
	output, err := exec.CommandContext(ctx, "go", "build", "-o", program, "github.com/chronos-sql/chronos/cmd/chronos-sqld").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, output)
	}
	return program, nil
}

// UniqueName returns a name for a topic, table or query that no other run has used.
func UniqueName(prefix string) string { return prefix + "_" + strings.ToLower(rand.Text()[:10]) }

// Quote returns text as an SQL string.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// Server is one process of chronos-sqld serve.
type Server struct {
	Password string

	process *os.Process
	// address and url are set before ready is closed, and status before exited is.
	ready, exited chan struct{}
	address, url  string
	status        *os.ProcessState
}

var readyLine = regexp.MustCompile(`ready on (\S+:\d+)(?:\. HTTP is on (\S+:\d+))?`)

// Serve starts a server on free loopback ports, and does not wait for it. Its standard error goes to log.
func Serve(program string, log io.Writer, flags ...string) (*Server, error) {
	s := &Server{Password: rand.Text(), ready: make(chan struct{}), exited: make(chan struct{})}
	command := exec.Command(program, append([]string{"serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"}, flags...)...)
	command.Env, command.Stderr = append(os.Environ(), "CHRONOS_PASSWORD="+s.Password), log
	stdout, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	s.process = command.Process
	go func() {
		for lines := bufio.NewScanner(stdout); lines.Scan(); {
			if match := readyLine.FindStringSubmatch(lines.Text()); match != nil {
				s.address, s.url = match[1], match[2]
				close(s.ready)
			}
		}
		_ = command.Wait() // The status says how it ended.
		s.status = command.ProcessState
		close(s.exited)
	}()
	return s, nil
}

// Address waits until the server accepts clients, and returns where.
func (s *Server) Address(ctx context.Context) (string, error) {
	select {
	case <-s.ready:
		return s.address, nil
	case <-s.exited:
		return "", fmt.Errorf("the server has ended: %v", s.status)
	case <-ctx.Done():
		return "", fmt.Errorf("the server is not ready: %w", ctx.Err())
	}
}

// Connect waits until the server accepts clients, and logs in.
func (s *Server) Connect(ctx context.Context) (*pgx.Conn, error) {
	address, err := s.Address(ctx)
	if err != nil {
		return nil, err
	}
	return pgx.Connect(ctx, fmt.Sprintf("postgres://%s:%s@%s/chronos?sslmode=disable", User, s.Password, address))
}

// URL returns where a server that is ready answers HTTP.
func (s *Server) URL() string { return s.url }

// PID returns the server's process id.
func (s *Server) PID() int { return s.process.Pid }

// Wait returns, once the process has ended, how it did.
func (s *Server) Wait() *os.ProcessState {
	<-s.exited
	return s.status
}

// Kill sends SIGKILL and waits. It fails if the server had already ended some other way.
func (s *Server) Kill() error {
	_ = s.process.Kill() // The status shows whether it was too late.
	if status := s.Wait(); status.Exited() || status.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL {
		return fmt.Errorf("the server ended by itself: %v", status)
	}
	return nil
}

// Stop sends SIGTERM and waits. It fails unless the server exits with status 0 before ctx ends.
func (s *Server) Stop(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { _ = s.process.Kill() })()
	err := s.process.Signal(syscall.SIGTERM)
	if status := s.Wait(); !status.Success() {
		return errors.Join(err, fmt.Errorf("the server did not stop cleanly: %v", status))
	}
	return err
}

// Rows runs statements, on Chronos or PostgreSQL, and returns their rows as text with | between the values.
func Rows(ctx context.Context, conn *pgx.Conn, sql string) (rows []string, err error) {
	results := conn.PgConn().Exec(ctx, sql)
	for results.NextResult() {
		for result := results.ResultReader(); result.NextRow(); {
			values := make([]string, len(result.Values()))
			for i, value := range result.Values() {
				values[i] = string(value)
			}
			rows = append(rows, strings.Join(values, "|"))
		}
	}
	return rows, results.Close()
}
