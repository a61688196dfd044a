package main

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// asCommand makes the test binary behave as chronos-sqld.
const asCommand = "TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

// shell runs the command in a folder of its own, as a user would.
type shell struct {
	*testing.T
	dir, tempDir string
	env          []string
}

func newShell(t *testing.T, files map[string]string) *shell {
	t.Parallel()
	s := &shell{T: t, dir: t.TempDir(), tempDir: t.TempDir()}
	for name, content := range files {
		s.write(name, content)
	}
	t.Cleanup(func() {
		if left, _ := os.ReadDir(s.tempDir); len(left) > 0 {
			t.Errorf("temporary files were left behind: %v", left)
		}
	})
	return s
}

func (s *shell) write(name, content string) {
	s.Helper()
	path := filepath.Join(s.dir, name)
	s.check(os.MkdirAll(filepath.Dir(path), 0o700))
	s.check(os.WriteFile(path, []byte(content), 0o600))
}

func (s *shell) read(name string) string {
	s.Helper()
	content, err := os.ReadFile(filepath.Join(s.dir, name))
	s.check(err)
	return string(content)
}

func (s *shell) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *shell) equal(got, want string) {
	s.Helper()
	if got != want {
		s.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func (s *shell) contains(got string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			s.Errorf("%q is not in:\n%s", part, got)
		}
	}
}

// process is a command that has started.
type process struct {
	*shell
	command *exec.Cmd
	pipe    io.Closer
	stdout  *bufio.Reader
	stderr  bytes.Buffer
}

func (s *shell) start(stdin string, args ...string) *process {
	s.Helper()
	self, err := os.Executable()
	s.check(err)
	ctx, cancel := context.WithTimeout(s.Context(), time.Minute)
	s.Cleanup(cancel)
	p := &process{shell: s, command: exec.CommandContext(ctx, self, args...)}
	p.command.Dir, p.command.Stdin, p.command.Stderr = s.dir, strings.NewReader(stdin), &p.stderr
	p.command.Env = append([]string{asCommand + "=1", "TMPDIR=" + s.tempDir, "GORACE=atexit_sleep_ms=0"}, s.env...)
	pipe, err := p.command.StdoutPipe()
	s.check(err)
	p.pipe, p.stdout = pipe, bufio.NewReader(pipe)
	s.check(p.command.Start())
	return p
}

// await reads standard output up to a line that matches pattern, and returns the submatches.
func (p *process) await(pattern string) []string {
	p.Helper()
	for wanted := regexp.MustCompile(pattern); ; {
		line, err := p.stdout.ReadString('\n')
		if err != nil {
			_ = p.command.Wait()
			p.Fatalf("no line matched %q; standard error has:\n%s", pattern, &p.stderr)
		}
		if match := wanted.FindStringSubmatch(line); match != nil {
			return match
		}
	}
}

// exits waits for the process to end with a status, and returns the rest of its output.
func (p *process) exits(status int) (stdout, stderr string) {
	p.Helper()
	rest, _ := io.ReadAll(p.stdout)
	if err := p.command.Wait(); p.command.ProcessState.ExitCode() != status {
		p.Fatalf("%v ended with %v, want status %d:\n%s%s", p.command.Args[1:], err, status, rest, &p.stderr)
	}
	return string(rest), p.stderr.String()
}

func (p *process) signal(s os.Signal) *process {
	p.Helper()
	p.check(p.command.Process.Signal(s))
	return p
}

func TestHelpAndVersion(t *testing.T) {
	s := newShell(t, nil)
	for args, want := range map[string]string{
		"--help":       "serve",
		"serve --help": "$CHRONOS_MEMORY_LIMIT",
		"run -h":       "--format",
		"test --help":  `\restart`,
		"--version":    "chronos-sqld ",
	} {
		stdout, _ := s.start("", strings.Fields(args)...).exits(0)
		s.contains(stdout, want)
	}
}

func TestUsageErrors(t *testing.T) {
	s := newShell(t, nil)
	for args, want := range map[string]string{
		"":                          "Commands:",
		"srve":                      `did you mean "serve"`,
		"run":                       "chronos-sqld run --help",
		"run --format xml -":        "--format",
		"run --memory-limit 1MiB -": "32MiB",
		"run --memory-limit lots -": "such as 512MiB",
		"run --parallelism=-1 -":    "--parallelism",
		"serve --listen 5433":       "such as 127.0.0.1:5433",
		"serve --no-such-flag":      "--no-such-flag",
		"test --timeout soon a.sql": "--timeout",
	} {
		stdout, stderr := s.start("", strings.Fields(args)...).exits(2)
		s.equal(stdout, "")
		s.contains(stderr, want)
	}
}
