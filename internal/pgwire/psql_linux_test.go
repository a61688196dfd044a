//go:build integration

package pgwire

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// screen gathers what psql prints.
type screen struct {
	mu   sync.Mutex
	text strings.Builder
	seen int
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *screen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// waitFor waits until text appears after whatever was last waited for.
func (s *screen) waitFor(f *fixture, text string) {
	f.Helper()
	f.eventually(fmt.Sprintf("psql prints %q", text), func() bool {
		i := strings.Index(s.String()[s.seen:], text)
		if i >= 0 {
			s.seen += i + len(text)
		}
		return i >= 0
	})
}

func (f *fixture) psql(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(f.ctx, "psql", append([]string{"--no-psqlrc", "--pset=pager=off", f.url("")}, args...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + f.TempDir(), "TERM=dumb", "LANG=C.UTF-8"}
	return cmd
}

// psqlOnTerminal starts an interactive psql, and returns its keyboard and screen.
func (f *fixture) psqlOnTerminal(env ...string) (typed func(string), s *screen) {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	must(f, err)
	must(f, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	must(f, err)
	terminal, err := os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(f, err)
	defer terminal.Close()

	cmd := f.psql()
	cmd.Env = append(cmd.Env, env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	must(f, cmd.Start())
	s = &screen{}
	go io.Copy(s, master) //nolint:errcheck // It ends with an error when psql does.
	f.Cleanup(func() {
		_, _ = cmd.Process.Kill(), cmd.Wait()
		master.Close()
	})
	s.waitFor(f, "any=")
	return func(keys string) {
		_, err := master.WriteString(keys)
		must(f, err)
	}, s
}

const ctrlC = "\x03"

func TestPsqlOnATerminal(t *testing.T) {
	for _, locale := range []string{"C.UTF-8", "C"} {
		f := newFixture(t)
		writer := f.withStream(0)
		typed, s := f.psqlOnTerminal("LANG=" + locale)
		typed("SELECT 1000 / n AS share FROM s EMIT CHANGES;\n")
		s.waitFor(f, "--------\r\n")
		f.exec(writer, "INSERT INTO s VALUES (8)")
		s.waitFor(f, "125\r\n")
		f.exec(writer, "INSERT INTO s VALUES (0)")
		s.waitFor(f, "division by zero")
		typed(ctrlC)
		s.waitFor(f, "canceling statement due to user request")
		s.waitFor(f, "any=")
		typed("SELECT 6 * 7;\n")
		s.waitFor(f, "42\r\n(1 row)")
	}
}

func TestCtrlCWhilePsqlIsBehind(t *testing.T) {
	f := newFixture(t)
	writer := f.withStream(0)
	_, err := writer.PgConn().CopyFrom(f.ctx, strings.NewReader(strings.Repeat("12345\n", 200_000)), "COPY s FROM STDIN")
	must(t, err)
	typed, s := f.psqlOnTerminal()
	for range 3 {
		typed(pushQuery + ";\n")
		s.waitFor(f, "12345")
		typed(ctrlC)
		s.waitFor(f, "canceling statement due to user request")
		s.waitFor(f, "any=")
	}
}

func TestPsqlToAPipe(t *testing.T) {
	f := newFixture(t)
	writer, cmd := f.withStream(0), f.psql("-c", pushQuery)
	var stdout, stderr screen
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	must(t, cmd.Start())
	want := "   n\n--------\n"
	stdout.waitFor(f, want)
	for n := range 3 {
		f.exec(writer, "INSERT INTO s VALUES ($1)", n)
		line := fmt.Sprintf("%7d\n", n)
		stdout.waitFor(f, line)
		want += line
	}
	f.server.Close()
	if err := cmd.Wait(); err == nil || stdout.String() != want || !strings.Contains(stderr.String(), "shutting down") {
		t.Errorf("psql ended with %v, printing\n%s\nand\n%s", err, stdout.String(), stderr.String())
	}
}

func TestPsqlScript(t *testing.T) {
	f := newFixture(t)
	f.withStream(0)
	file := filepath.Join(t.TempDir(), "numbers.csv")
	must(t, os.WriteFile(file, []byte("n\n1\n2\n3\n"), 0o600))
	cmd := f.psql("-At")
	cmd.Stdin = strings.NewReader(`\copy s FROM '` + file + `' CSV HEADER
\copy (SELECT sum(n) FROM s) TO STDOUT
SELECT 'é', nope FROM s;
\set FETCH_COUNT 2
SELECT n FROM s EMIT CHANGES LIMIT 3;
`)
	out, err := cmd.CombinedOutput()
	must(t, err)
	const caret = "LINE 1: SELECT 'é', nope FROM s;\n                    ^\n"
	if got := string(out); !strings.HasPrefix(got, "COPY 3\n6\n") || !strings.Contains(got, caret) || !strings.HasSuffix(got, "\n1\n2\n3\n") {
		t.Errorf("psql printed\n%s", got)
	}
}
