//go:build integration

package integration

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func (s *scene) read(path ...string) string {
	s.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	s.must(err)
	return string(text)
}

// recipe returns the first code under a heading of the manual.
func (s *scene) recipe(heading string) string {
	s.Helper()
	match := regexp.MustCompile("(?s)\n## " + heading + "\n.*?```\\w*\n(.*?)\n```").FindStringSubmatch(s.read("..", "..", "docs", "clients.md"))
	if match == nil {
		s.Fatalf("the manual has no recipe for %s", heading)
	}
	return match[1]
}

// withRecipe writes a copy of a client's program that has the manual's recipe in it, and returns its path.
func (s *scene) withRecipe(file, heading string) string {
	before, after, _ := strings.Cut(s.read("testdata", "clients", file), "RECIPE")
	line := before[strings.LastIndex(before, "\n"):]
	path := filepath.Join(s.TempDir(), strings.TrimSuffix(file, ".txt"))
	s.must(os.WriteFile(path, []byte(before+strings.ReplaceAll(s.recipe(heading), "\n", line)+after), 0o600))
	return path
}

// running is a client whose output is read as it comes.
type running struct {
	*scene
	*exec.Cmd
	lines *bufio.Scanner
	shown strings.Builder
}

func (s *scene) startClient(command *exec.Cmd) *running {
	s.Helper()
	output, err := command.StdoutPipe()
	s.must(err)
	command.Stderr = command.Stdout
	s.must(command.Start())
	r := &running{scene: s, Cmd: command}
	r.lines = bufio.NewScanner(io.TeeReader(output, &r.shown))
	s.Cleanup(func() { _ = command.Wait() }) // The end of the test's context kills it.
	return r
}

// prints waits for a line that has some words, however they are laid out.
func (r *running) prints(words string) {
	r.Helper()
	for r.lines.Scan() {
		if strings.Contains(strings.Join(strings.Fields(strings.ReplaceAll(r.lines.Text(), "|", " ")), " "), words) {
			return
		}
	}
	r.Fatalf("the client ended without printing %q:\n%s", words, r.shown.String())
}

// Each client, with its default settings, defines a stream, inserts, pulls, follows the
// stream by the manual's recipe, cancels that on SIGINT, and goes on with the same connection.
func TestClientMatrix(t *testing.T) {
	python, psql15, psql18 := installed(t, "python/bin/python"), installed(t, "psql15/bin/psql"), installed(t, "psql18/bin/psql")
	const program, bound = "PROGRAM", `INSERT INTO page_views VALUES ($1, $2) \bind home 1 \g`
	for _, c := range []struct {
		name, heading, file string
		command, env        []string
	}{
		{"psql15", "psql", "terminal.py", []string{python, program, psql15, `PREPARE add AS INSERT INTO page_views VALUES ($1, $2); EXECUTE add ('home', 1);`}, nil},
		{"psql18", "psql", "terminal.py", []string{python, program, psql18, bound}, nil},
		{"psql18 on protocol 3.2", "psql", "terminal.py", []string{python, program, psql18, bound}, []string{"PGMINPROTOCOLVERSION=3.2", "PGMAXPROTOCOLVERSION=3.2"}},
		{"pgx", "pgx", "pgx.go.txt", []string{program}, nil},
		{"psycopg", "psycopg 3", "psycopg3.py", []string{python, "-u", program}, nil},
		{"pgjdbc", "JDBC", "Jdbc.java", []string{"java", "-XX:TieredStopAtLevel=1", "-cp", installed(t, "jdbc/postgresql.jar"), program}, nil},
		{"node-postgres", "node-postgres", "node.js", []string{"node", program}, []string{"NODE_PATH=" + installed(t, "node/node_modules")}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScene(t)
			path := s.withRecipe(c.file, c.heading)
			if source := path; filepath.Ext(source) == ".go" {
				path = strings.TrimSuffix(source, ".go")
				if output, err := exec.CommandContext(s.ctx, "go", "build", "-o", path, source).CombinedOutput(); err != nil {
					t.Fatalf("go build: %v\n%s", err, output)
				}
			}
			for i, word := range c.command {
				if word == program {
					c.command[i] = path
				}
			}
			client := s.startClient(s.clientCommand(c.env, c.command[0], c.command[1:]...))
			client.prints("pulled home 1")
			client.prints("home 1")
			s.run("INSERT INTO page_views VALUES ('live', 2)")
			client.prints("live 2")
			s.must(client.Process.Signal(os.Interrupt))
			client.prints("canceling statement")
			client.prints("total 3")
			s.must(client.Wait())
			s.await("SELECT name FROM chronos.queries")
		})
	}
}

func TestEachWayOfStreamingIntoAPipe(t *testing.T) {
	const push = "SELECT page, n FROM page_views EMIT CHANGES"
	s := newScene(t)
	s.run("CREATE STREAM page_views (page VARCHAR, n BIGINT); INSERT INTO page_views VALUES ('home', 1)")
	var clients []*running
	for _, psql := range []string{installed(t, "psql15/bin/psql"), installed(t, "psql18/bin/psql")} {
		for _, command := range [][]string{
			{psql, "-c", push},
			{psql, "--set=FETCH_COUNT=1", "-c", "SET psql_streaming = off", "-c", push},
			{"stdbuf", "-oL", psql, "-c", "COPY (" + push + ") TO STDOUT"},
			{psql, "-c", "DECLARE c CURSOR FOR " + push, "-c", "FETCH 10 FROM c", "-c", "FETCH 10 FROM c"},
		} {
			client := s.startClient(s.clientCommand(nil, command[0], command[1:]...))
			client.prints("home 1")
			clients = append(clients, client)
		}
	}
	s.run("INSERT INTO page_views VALUES ('live', 2)")
	for _, client := range clients {
		client.prints("live 2")
		s.must(client.Process.Kill())
	}
	s.await("SELECT name FROM chronos.queries")
}

func TestPipelinesOfPsqlAndPgbench(t *testing.T) {
	s := newScene(t)
	s.run("CREATE STREAM numbers (n INTEGER)")
	s.mentions(s.client(nil, installed(t, "psql18/bin/psql"), "--file", "testdata/clients/pipeline.psql"), "division by zero")
	s.expect("SELECT n FROM numbers", "1", "2")
	s.client(nil, installed(t, "psql18/bin/pgbench"), "--no-vacuum", "--protocol=prepared", "--client=2", "--transactions=5", "--file=testdata/clients/pipeline.pgbench")
	s.expect("SELECT sum(n) FROM numbers", "203")
}
