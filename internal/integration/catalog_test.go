//go:build integration

package integration

import (
	"flag"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/chronos-sql/chronos/internal/integration/rig"
)

var update = flag.Bool("update", false, "rewrite what the clients are expected to print")

// installed returns the path of something that tools/clients has installed.
func installed(t *testing.T, path string) string {
	folder := os.Getenv("CHRONOS_TEST_CLIENTS")
	if folder == "" {
		t.Fatal("set CHRONOS_TEST_CLIENTS to what tools/clients prints")
	}
	return filepath.Join(folder, path)
}

// clientCommand returns a command whose program finds the server by libpq's variables.
func (s *scene) clientCommand(environment []string, program string, args ...string) *exec.Cmd {
	s.Helper()
	address, err := s.server.Address(s.ctx)
	s.must(err)
	host, port, err := net.SplitHostPort(address)
	s.must(err)
	command := exec.CommandContext(s.ctx, program, args...)
	command.Env = append([]string{
		"PGHOST=" + host, "PGPORT=" + port, "PGUSER=" + rig.User, "PGPASSWORD=" + s.server.Password, "PGDATABASE=shop",
		"PSQLRC=" + os.DevNull, "PSQL_HISTORY=" + os.DevNull, "LANG=C.UTF-8",
	}, environment...)
	return command
}

// client runs a clientCommand, and returns all that it prints.
func (s *scene) client(environment []string, program string, args ...string) string {
	s.Helper()
	output, err := s.clientCommand(environment, program, args...).CombinedOutput()
	if err != nil {
		s.Fatalf("%s: %v\n%s", program, err, output)
	}
	return string(output)
}

// Each client describes one schema. Its queries are in lower case, so it must see the same however the session folds names.
func TestClientsReadTheCatalog(t *testing.T) {
	file := func(name string) string { return filepath.Join("testdata", "catalog", name) }
	psql15, psql18, python := installed(t, "psql15/bin/psql"), installed(t, "psql18/bin/psql"), installed(t, "python/bin/python")
	for _, c := range []struct {
		name, expected string
		command        []string
	}{
		{"psql15", "psql15.out", []string{psql15, "--set=ON_ERROR_STOP=1", "--echo-all", "--file", file("describe.psql")}},
		{"psql18", "psql18.out", []string{psql18, "--set=ON_ERROR_STOP=1", "--echo-all", "--file", file("describe.psql")}},
		{"completion15", "completion.out", []string{python, file("completion.py"), psql15}},
		{"completion18", "completion.out", []string{python, file("completion.py"), psql18}},
		{"pgjdbc", "metadata.out", []string{"java", "-XX:TieredStopAtLevel=1", "-cp", installed(t, "jdbc/postgresql.jar"), file("Metadata.java")}},
		{"python", "reflection.out", []string{python, file("reflection.py")}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScene(t)
			schema, err := os.ReadFile(file("schema.sql"))
			s.must(err)
			s.run(string(schema))
			for _, folding := range []string{"lower", "upper"} {
				got := s.client([]string{"PGOPTIONS=-c identifier_case=" + folding}, c.command[0], c.command[1:]...)
				if *update && folding == "lower" {
					s.must(os.WriteFile(file(c.expected), []byte(got), 0o644))
				}
				want, err := os.ReadFile(file(c.expected))
				s.must(err)
				if got != string(want) {
					t.Errorf("with names in %s case, the output differs from %s:\n%s", folding, c.expected, got)
				}
			}
		})
	}
}
