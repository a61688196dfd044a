package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestGoldenFilesAreWrittenAndCompared(t *testing.T) {
	s := newShell(t, map[string]string{
		"suite/ddl.sql":    fruit,
		"suite/deep/a.sql": "\\i ../ddl.sql\n-- The total.\nSELECT sum(n) FROM fruit;\n",
	})
	stdout, _ := s.start("", "test", "suite").exits(1)
	s.contains(stdout, "--update", "\n0 passed, 1 failed\n")

	stdout, _ = s.start("", "test", "--update", "suite").exits(0)
	s.equal(stdout, "updated suite/deep/a.sql\n1 passed, 0 failed\n")
	const want = "\\i ../ddl.sql\n-- The total.\nSELECT sum(n) FROM fruit;\n sum\n-----\n  23\n(1 row)\n"
	s.equal(s.read("suite/deep/a.out"), want)

	for _, name := range []string{"suite/ddl.sql", "suite/deep/a.sql", "suite/deep/a.out"} {
		s.write(name, "\uFEFF"+strings.ReplaceAll(s.read(name), "\n", "\r\n"))
	}
	stdout, _ = s.start("", "test", "suite", "suite/deep/a.sql").exits(0)
	s.equal(stdout, "ok      suite/deep/a.sql\n1 passed, 0 failed\n")

	s.write("suite/deep/a.out", strings.Replace(want, "23", "24", 1))
	stdout, _ = s.start("", "test", "suite").exits(1)
	s.contains(stdout, "--- suite/deep/a.out\n+++ actual\n@@ ", "\n-  24\n+  23\n", "\n0 passed, 1 failed\n")
}

func TestGoldenFilesHoldNoAbsolutePath(t *testing.T) {
	s := newShell(t, map[string]string{
		"here/data/a.jsonl": `{"n": 1}` + "\n",
		"here/bad.sql":      "SELECT nothing;",
		"here/tests/b.sql":  "CREATE TABLE t (n INTEGER PRIMARY KEY) WITH (CONNECTOR='file', PATH='../data/a.jsonl', FORMAT='JSON'); SHOW TABLES;",
		"here/tests/a.sql": `CREATE STREAM s (n INTEGER) WITH (CONNECTOR='file', PATH='../data/a.jsonl', FORMAT='JSON');
SELECT * FROM s; SHOW STREAMS; EXPLAIN SELECT * FROM s;
CREATE STREAM none (n INTEGER) WITH (CONNECTOR='file', PATH='none.jsonl', FORMAT='JSON');
SELECT * FROM none;
\i ../bad.sql`,
	})
	s.start("", "test", "--update", "here/tests").exits(0)
	s.contains(s.read("here/tests/a.out"), " 1\n(1 row)\n", `no files match "none.jsonl"`, "\n../bad.sql:1:8: ERROR")
	s.check(os.Rename(filepath.Join(s.dir, "here"), filepath.Join(s.dir, "somewhere else")))
	s.start("", "test", "somewhere else/tests").exits(0)
}

func TestNoGoldenTestIsAFailure(t *testing.T) {
	s := newShell(t, map[string]string{"empty/notes.txt": ""})
	for path, want := range map[string]string{"empty": "no tests found", "absent": `cannot read "absent"`, "empty/notes.txt": "neither"} {
		_, stderr := s.start("", "test", path).exits(1)
		s.contains(stderr, want)
	}
}

func TestAGoldenTestTimesOut(t *testing.T) {
	s := newShell(t, map[string]string{
		"slow.sql": "CREATE STREAM s (n BIGINT) WITH (CONNECTOR='datagen', ROWS=100000000000);\nSELECT max(n) FROM s;",
	})
	stdout, _ := s.start("", "test", "--update", "--timeout", "200ms", "slow.sql").exits(1)
	s.contains(stdout, "timed out after 200ms")
}
