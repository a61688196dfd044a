package main

import (
	"archive/zip"
	"fmt"
	"os"
	"testing"

	"github.com/chronos-sql/chronos/storage"
)

func TestQueriesGoOnFromEachEarlierStorageFormat(t *testing.T) {
	const script = `INSERT INTO other VALUES (1, 7);
		INSERT INTO s VALUES (1, 8, '2026-01-01 09:20'), (3, 0, '2026-01-03 00:00');
		FLUSH;
		SELECT v, w FROM joined ORDER BY v;
		SELECT k, total FROM days ORDER BY k;
		SELECT k, total FROM visits ORDER BY k;`
	for version := 1; version < storage.FormatVersion; version++ {
		t.Run(fmt.Sprint(version), func(t *testing.T) {
			s := newShell(t, nil)
			archive, err := zip.OpenReader(fmt.Sprintf("testdata/format%d.zip", version))
			s.check(err)
			defer archive.Close()
			s.check(os.CopyFS(s.dir, archive))
			stdout, _ := s.start(script, "run", "--data-dir", "data", "--format", "csv", "-").exits(0)
			s.equal(stdout, "v,w\n1,7\n4,7\n8,7\n"+"k,total\n1,13\n2,2\n"+"k,total\n1,13\n2,2\n")
			s.equal(s.read("data/FORMAT"), fmt.Sprintln(storage.FormatVersion))
		})
	}
}
