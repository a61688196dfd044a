//go:build integration

package integration

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/chronos-sql/chronos/internal/integration/rig"
)

// psql is a bare psql that has been given one query, and whose input stays open.
type psql struct {
	*scene
	lines *bufio.Scanner
}

func (s *scene) psql(query string) *psql {
	s.Helper()
	address, err := s.server.Address(s.ctx)
	s.must(err)
	host, port, err := net.SplitHostPort(address)
	s.must(err)
	command := exec.CommandContext(s.ctx, "psql", "-h", host, "-p", port, "-U", rig.User)
	// No start-up file may change how psql behaves.
	command.Env, command.Stderr = []string{"PGPASSWORD=" + s.server.Password, "PSQLRC=" + os.DevNull}, s.Output()
	stdin, err := command.StdinPipe()
	s.must(err)
	stdout, err := command.StdoutPipe()
	s.must(err)
	s.must(command.Start())
	s.Cleanup(func() { _ = command.Wait() }) // The end of the test's context kills it.
	_, err = fmt.Fprintln(stdin, query+";")
	s.must(err)
	return &psql{s, bufio.NewScanner(stdout)}
}

// shows waits for psql's next lines that have columns, and wants these in any order.
func (p *psql) shows(want ...string) {
	p.Helper()
	var got []string
	for len(got) < len(want) && p.lines.Scan() {
		if line := p.lines.Text(); strings.Contains(line, "|") {
			got = append(got, strings.ReplaceAll(line, " ", ""))
		}
	}
	p.same("what psql printed", got, want...)
}

func TestBarePsqlShowsWindowsLive(t *testing.T) {
	s := newScene(t)
	s.declareEvents(2, neverIdle)
	query := "SELECT k, " + windowSecond + " AS start, count(*) AS n FROM events WINDOW TUMBLING (SIZE 10 SECONDS) GROUP BY k EMIT "
	changes, final := s.psql(query+"CHANGES"), s.psql(query+"FINAL")
	changes.shows("k|start|n")
	final.shows("k|start|n")

	s.produce(0, "a@1")
	changes.shows("a|0|1")
	s.produce(1, "a@2", "b@3")
	changes.shows("a|0|2", "b|0|1")
	// One partition has now passed the window's end, and the other can still add to it.
	s.produce(0, "a@12")
	changes.shows("a|10|1")
	s.produce(1, "b@9", "b@11")
	changes.shows("b|0|2", "b|10|1")
	final.shows("a|0|2", "b|0|2")

	s.produce(0, "a@20")
	s.produce(1, "a@21")
	changes.shows("a|20|1", "a|20|2")
	final.shows("a|10|1", "b|10|1")
}
