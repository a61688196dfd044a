package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

const portLine = `-p (\d+) -U chronos`

func TestTheFirstUsersPasswordCanBeChangedAndRecovered(t *testing.T) {
	s := newShell(t, nil)
	const file = "passfile=data/pgpass"
	// serve starts the server, checks who gets in, and runs a statement.
	serve := func(variable, right, wrong, statement string) {
		t.Helper()
		s.env = []string{"CHRONOS_PASSWORD=" + variable}
		p := s.start("", "serve", "--listen", "127.0.0.1:0", "--data-dir", "data")
		port := p.await(portLine)[1]
		inFolder := strings.NewReplacer("data/", s.dir+"/data/")
		_, err := s.connect(port, inFolder.Replace(right)).Exec(t.Context(), statement)
		s.check(err)
		if _, err := pgx.Connect(t.Context(), "host=127.0.0.1 user=chronos sslmode=disable port="+port+" "+inFolder.Replace(wrong)); err == nil {
			t.Errorf("%s still logs in", wrong)
		}
		p.signal(syscall.SIGTERM).exits(0)
	}
	serve("", file, file, "ALTER USER chronos PASSWORD 'altered'")
	serve("", "password=altered", file, "SELECT 1")
	serve("given", "password=given", "password=altered", "SELECT 1")
	serve("", file, "password=given", "ALTER USER chronos PASSWORD 'lost'")
	s.check(os.Remove(filepath.Join(s.dir, "data", "pgpass")))
	serve("", file, "password=lost", "SELECT 1")
}

func TestPasswordsAreNeitherShownNorStored(t *testing.T) {
	s := newShell(t, map[string]string{"users.sql": "CREATE USER ann PASSWORD 'sesame'"})
	for range 2 {
		p := s.start("", "serve", "--listen", "127.0.0.1:0", "--init", "users.sql")
		s.connect(p.await(portLine)[1], "user=ann password=sesame")
		p.signal(syscall.SIGTERM).exits(0)
		s.check(filepath.WalkDir(filepath.Join(s.dir, "chronos-data"), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && strings.Contains(s.read(strings.TrimPrefix(path, s.dir)), "sesame") {
				t.Errorf("%s holds the password", path)
			}
			return err
		}))
	}
	for _, script := range []string{
		"CREATE USER ann PASSWORD sesame", "CREATE USER ann PASSWORD\n'sesame' x", "CREATE USER ann\nPASWORD\n'sesame", "CREATE USR ann PASSWORD 'sesame'",
		"ALTER USER nobody PASSWORD 'sesame'", "CREATE USER ann IDENTIFIED BY 'sesame'", "CREATE USER ann PASSWORD 'sesame'; SELECT nothing",
	} {
		if _, stderr := s.start(script, "run", "-").exits(1); strings.Contains(stderr, "sesame") {
			t.Errorf("the password is in:\n%s", stderr)
		}
	}
}

func TestServeTakesTheOperatorsCertificate(t *testing.T) {
	s := newShell(t, nil)
	s.env = []string{"CHRONOS_PASSWORD=sesame", "CHRONOS_LISTEN=127.0.0.1:0"}
	for _, flags := range [][]string{{"--data-dir", "first"}, {"--tls-cert", "first/server.crt", "--tls-key", "first/server.key"}} {
		p := s.start("", append([]string{"serve"}, flags...)...)
		s.connect(p.await(portLine)[1], "password=sesame sslmode=verify-full sslrootcert="+s.dir+"/first/server.crt")
		p.signal(syscall.SIGTERM).exits(0)
	}
	_, stderr := s.start("", "serve", "--tls-cert", "first/server.crt").exits(1)
	s.contains(stderr, "--tls-key")
}

func TestNothingReachesTheDataDirectory(t *testing.T) {
	s := newShell(t, nil)
	s.check(os.Symlink("data", filepath.Join(s.dir, "link")))
	for _, script := range []string{
		"BACKUP TO 'file://./data/backups'", "BACKUP TO 'file://" + s.dir + "/link/backups'",
		"CREATE STREAM f (n INT) WITH (CONNECTOR='file', PATH='link/pgpass', FORMAT='CSV')",
		"CREATE STREAM s (n INT); CREATE STREAM f WITH (CONNECTOR='file', PATH='data/out', FORMAT='CSV') AS SELECT * FROM s",
	} {
		_, stderr := s.start(script, "run", "--data-dir", "data", "--file-root", ".", "-").exits(1)
		s.contains(stderr, "inside the data directory")
	}
}

func TestNothingLeavesTheFileRoot(t *testing.T) {
	s := newShell(t, nil)
	for _, dir := range []string{"root", "safe"} {
		s.check(os.Mkdir(filepath.Join(s.dir, dir), 0o700))
	}
	s.check(os.Symlink("../safe", filepath.Join(s.dir, "root/link")))
	for script, want := range map[string]string{
		"BACKUP TO 'file://./safe'":         "--backup-root",
		"BACKUP TO 'file://./root/../safe'": "--backup-root",
		"BACKUP TO 'file://./root/link/b'":  "--backup-root",
		"CREATE STREAM s (n INT); CREATE STREAM p WITH (CONNECTOR='postgres', URL='host=" + s.dir + " passfile=safe/pgpass') AS SELECT * FROM s": "would read a file",
	} {
		_, stderr := s.start(script, "run", "--file-root", "root", "-").exits(1)
		s.contains(stderr, want)
	}
	s.start("BACKUP TO 'file://./root/b'", "run", "--file-root", "root", "-").exits(0)
	s.start("BACKUP TO 'file://./safe/b'", "run", "--file-root", "root", "--backup-root", "safe", "-").exits(0)
}
