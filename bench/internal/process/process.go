// Package process builds and starts chronos-sqld, and reads from Linux what a running process has used.
// A Server is for one goroutine at a time.
package process

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// Output runs a command to its end and returns what it printed. An error includes the command's own account.
func Output(cmd *exec.Cmd) (string, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", filepath.Base(cmd.Path), err, out, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// Build compiles chronos-sqld into dir, and returns its path.
func Build(ctx context.Context, dir string) (string, error) {
	path := filepath.Join(dir, "chronos-sqld")
	_, err := Output(exec.CommandContext(ctx, "go", "build", "-o", path, "github.com/chronos-sql/chronos/cmd/chronos-sqld"))
	return path, err
}

// A Server is a running chronos-sqld, and a connection to it.
type Server struct {
	*pgx.Conn
	cmd *exec.Cmd
}

var listening = regexp.MustCompile(`is ready on (127\.0\.0\.1:\d+)`)

// Serve starts a server on free ports, and returns once it has logged in.
func Serve(ctx context.Context, binary, dataDir string, flags ...string) (*Server, error) {
	s := &Server{cmd: exec.CommandContext(ctx, binary, append([]string{"serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--data-dir", dataDir}, flags...)...)}
	s.cmd.Env = append(os.Environ(), "CHRONOS_PASSWORD=bench")
	out, err := s.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	s.cmd.Stderr = s.cmd.Stdout
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	var log strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(out, &log)); lines.Scan(); {
		if found := listening.FindStringSubmatch(lines.Text()); found != nil {
			go func() { _, _ = io.Copy(io.Discard, out) }() // A full pipe would stall the server.
			if s.Conn, err = pgx.Connect(ctx, "postgres://chronos:bench@"+found[1]+"/bench?sslmode=disable"); err != nil {
				s.Kill()
				return nil, err
			}
			return s, nil
		}
	}
	s.Kill()
	return nil, fmt.Errorf("the server did not start: %s", &log)
}

// Do runs statements.
func (s *Server) Do(ctx context.Context, statements string) error {
	_, err := s.PgConn().Exec(ctx, statements).ReadAll()
	return err
}

// PID returns the server's process id.
func (s *Server) PID() int { return s.cmd.Process.Pid }

// Kill ends the server at once, if it is still running.
func (s *Server) Kill() {
	_ = s.cmd.Process.Kill()
	_ = s.cmd.Wait()
}

// CPU returns the user and system time that a process has used so far, to a hundredth of a second.
func CPU(pid int) (time.Duration, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	// The program's name, in parentheses, may hold spaces.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	var user, system int64
	_, err = fmt.Sscan(fields[11]+" "+fields[12], &user, &system)
	return time.Duration(user+system) * 10 * time.Millisecond, err
}

var residentSizes = regexp.MustCompile(`VmHWM:\s*(\d+) kB\nVmRSS:\s*(\d+) kB`)

// ResidentMiB returns the memory that a process has now, and the most that it has had.
func ResidentMiB(pid int) (now, peak float64, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, 0, err
	}
	found := residentSizes.FindStringSubmatch(string(status))
	if found == nil {
		return 0, 0, os.ErrProcessDone
	}
	peak, _ = strconv.ParseFloat(found[1], 64) // The pattern matches only digits.
	now, _ = strconv.ParseFloat(found[2], 64)
	return now / 1024, peak / 1024, nil
}
