package main

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

const fruit = `CREATE STREAM fruit (name VARCHAR, n INTEGER);
INSERT INTO fruit VALUES ('fig, dried', 1), (NULL, 22);
`

func TestRunFormats(t *testing.T) {
	s := newShell(t, map[string]string{"fruit.sql": fruit})
	for format, want := range map[string]string{
		"table": "    name    | n\n------------+----\n fig, dried |  1\n            | 22\n(2 rows)\n",
		"csv":   "name,n\n\"fig, dried\",1\n,22\n",
		"jsonl": `{"name":"fig, dried","n":1}` + "\n" + `{"name":null,"n":22}` + "\n",
	} {
		s.env = []string{"CHRONOS_FORMAT=" + format, "CHRONOS_MEMORY_LIMIT="}
		stdout, stderr := s.start("SELECT * FROM fruit", "run", "fruit.sql", "-").exits(0)
		s.equal(stdout, want)
		s.equal(stderr, "CREATE STREAM\nINSERT 0 2\nSELECT 2\n")
	}
}

func TestRunCommitsForALaterRun(t *testing.T) {
	s := newShell(t, nil)
	s.start(fruit+"CREATE TABLE sums AS SELECT name, sum(n) AS n FROM fruit GROUP BY name;", "run", "--data-dir", "data", "-").exits(0)
	stdout, _ := s.start("SELECT n FROM sums ORDER BY n", "run", "--data-dir", "data", "--format", "csv", "-").exits(0)
	s.equal(stdout, "n\n1\n22\n")
}

func TestRunEndsAPushQueryThatNobodyElseCanFeed(t *testing.T) {
	s := newShell(t, nil)
	stdout, _ := s.start(fruit+"SELECT n FROM fruit EMIT CHANGES", "run", "--format", "csv", "-").exits(0)
	s.equal(stdout, "n\n1\n22\n")
}

func TestRunCopiesInAndOut(t *testing.T) {
	s := newShell(t, nil)
	stdout, stderr := s.start("CREATE STREAM notes (note VARCHAR);\r\nCOPY notes FROM STDIN; -- rows\r\nit's; /* not SQL\r\n\\.\r\nCOPY notes TO STDOUT;", "run", "-").exits(0)
	s.equal(stdout, "it's; /* not SQL\n")
	s.equal(stderr, "CREATE STREAM\nCOPY 1\nCOPY 1\n")
}

func TestRunStopsAtAnErrorAndPointsAtIt(t *testing.T) {
	s := newShell(t, map[string]string{
		"main.sql":      "SELECT 1 AS one;\n\\i parts/bad.sql\nSELECT 2;",
		"parts/bad.sql": "\uFEFF\\i ../fruit.sql\nSELECT 'é',\n\t'é', nme FROM fruit;",
		"fruit.sql":     fruit,
	})
	stdout, stderr := s.start("", "run", "--format", "csv", "main.sql").exits(1)
	s.equal(stdout, "one\n1\n")
	s.contains(stderr, "\nparts/bad.sql:3:7: ERROR: column \"nme\" does not exist (42703)\n  \t'é', nme FROM fruit;\n  \t     ^\nHINT: ")
}

func TestRunRefusals(t *testing.T) {
	s := newShell(t, map[string]string{"a.sql": `\i b.sql`, "b.sql": `\i ./a.sql`})
	for script, want := range map[string]string{
		`\i a.sql`:            `b.sql:1:1: ERROR: "a.sql" includes itself`,
		`\i nowhere.sql`:      `<stdin>:1:1: ERROR: cannot read "nowhere.sql"`,
		`\i`:                  "needs the name of a file",
		`\clock +1s`:          "only in golden tests",
		`\dt`:                 `unknown directive \dt`,
		"SELECT 1;\nSELECT '": "<stdin>:2:8: ERROR: unterminated quoted string",
		fruit + "COPY fruit FROM STDIN; SELECT 1;":                                           "must end its line",
		"SELECT " + strings.Repeat("1, ", 500) + "oops, " + strings.Repeat("1, ", 500) + "1": "…\n  " + strings.Repeat(" ", 101) + "^",
	} {
		_, stderr := s.start(script, "run", "-").exits(1)
		s.contains(stderr, want)
	}
	stdout, stderr := s.start("SELECT 1", "run", "-", "missing.sql").exits(1)
	s.equal(stdout, "")
	s.contains(stderr, `cannot read "missing.sql"`)
}

func TestRunReportsRecordsSetAside(t *testing.T) {
	s := newShell(t, map[string]string{"in/a.jsonl": "{\"n\":1}\ngarbage\n{\"n\":2}\n", "other/b": ""})
	const script = "CREATE STREAM s (n INTEGER) WITH (CONNECTOR='file', PATH='in/a.jsonl', FORMAT='JSON'); SELECT sum(n) FROM s;"
	stdout, stderr := s.start(script, "run", "--format", "csv", "-").exits(3)
	s.equal(stdout, "sum\n3\n")
	lines := strings.Split(strings.TrimSpace(stderr), "\n")
	s.contains(lines[len(lines)-1], "1 record set aside", "chronos.rejects")

	_, stderr = s.start(strings.Replace(script, "in/", "../in/", 1), "run", "--file-root", "other", "-").exits(1)
	s.contains(stderr, "outside the file root")
}

const ticks = "CREATE STREAM ticks (n BIGINT) WITH (CONNECTOR='datagen', RATE=1000);\n"

func TestRunPrintsLiveUntilInterrupted(t *testing.T) {
	s := newShell(t, nil)
	for signal, status := range map[os.Signal]int{os.Interrupt: 130, syscall.SIGTERM: 143} {
		p := s.start(ticks+"SELECT n FROM ticks EMIT CHANGES", "run", "-")
		p.await(`^ *-?\d+\n`)
		_, stderr := p.signal(signal).exits(status)
		s.equal(stderr, "CREATE STREAM\n")
	}
}

func TestRunEndsQuietlyWhenItsReaderLeaves(t *testing.T) {
	s := newShell(t, nil)
	p := s.start(ticks+"SELECT n FROM ticks EMIT CHANGES", "run", "--format", "jsonl", "-")
	p.await(`"n"`)
	s.check(p.pipe.Close())
	_, stderr := p.exits(141)
	s.equal(stderr, "CREATE STREAM\n")
}

func TestRunStreamsATableTooLargeToHold(t *testing.T) {
	s := newShell(t, nil)
	stdout, _ := s.start("CREATE STREAM s (n BIGINT) WITH (CONNECTOR='datagen', ROWS=600000); SELECT 7::BIGINT AS n FROM s", "run", "-").exits(0)
	if rows := strings.Count(stdout, " 7\n"); rows != 600000 {
		t.Errorf("got %d rows, want 600000", rows)
	}
}

func TestRunExitsAtASecondSignalThoughItsReaderHasStalled(t *testing.T) {
	s := newShell(t, nil)
	p := s.start("SELECT '"+strings.Repeat("x", 4<<20)+"' AS wide", "run", "--format", "csv", "-")
	p.await(`wide`)
	p.signal(os.Interrupt).signal(syscall.SIGTERM)
	_ = p.command.Wait()
	if status := p.command.ProcessState.ExitCode(); status != 130 && status != 143 {
		t.Errorf("it ended with %v", p.command.ProcessState)
	}
}

func TestRunWarnsOfATransactionLeftOpen(t *testing.T) {
	s := newShell(t, nil)
	_, stderr := s.start(fruit+"BEGIN; INSERT INTO fruit VALUES ('kiwi', 3);", "run", "-").exits(0)
	s.contains(stderr, "WARNING: the script ended inside a transaction")
}
