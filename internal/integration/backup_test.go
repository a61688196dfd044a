//go:build integration

package integration

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/chronos-sql/chronos/internal/integration/rig"
)

func (s *scene) backupPlace() string {
	return (&url.URL{Scheme: "file", Path: filepath.Join(s.TempDir(), "backups")}).String()
}

func (s *scene) restore(place string) (output string, err error) {
	printed, err := exec.CommandContext(s.ctx, program, "restore", place, "--data-dir", s.dataDir).CombinedOutput()
	return string(printed), err
}

// loseDirectoryAndRestore kills the server, and starts one on a new directory made from the latest backup.
func (s *scene) loseDirectoryAndRestore(place string) {
	s.Helper()
	s.must(s.server.Kill())
	s.dataDir = filepath.Join(s.TempDir(), "restored")
	if output, err := s.restore(place); err != nil {
		s.Fatalf("restore: %v\n%s", err, output)
	}
	s.start()
}

func TestRestoreResumesStateAndPositions(t *testing.T) {
	s := newScene(t)
	place := s.backupPlace()
	s.declareEvents(1, neverIdle)
	s.run(countWindows + ";" + copyToKafka + "; CREATE STREAM notes (id BIGINT); INSERT INTO notes VALUES (1)")
	s.produceIDs(0, 0, 70)
	s.run("FLUSH; BACKUP TO " + rig.Quote(place) + "; INSERT INTO notes VALUES (2)")
	if output, err := s.restore(place); err == nil {
		t.Fatalf("a restore went over the directory in use: %s", output)
	}
	s.expect("SELECT id FROM notes", "1", "2")

	s.loseDirectoryAndRestore(place)
	s.expect("SELECT id FROM notes", "1")
	s.produceIDs(0, 70, 140)
	s.send(s.record(0, "later", 140, 10, ""))
	s.expectCopied(numbers(0, 141)...)
	s.expect("SELECT count(*), min(n), max(n) FROM counts", "7|20|20")
}

func TestSinkAheadOfARestoreFailsUntilDuplicatesAreAccepted(t *testing.T) {
	t.Parallel()
	for name, sink := range map[string]struct {
		with string
		ids  func(*scene) func() []string
	}{
		"Kafka": {"KAFKA_TOPIC='#_copy'", func(s *scene) func() []string {
			return func() []string { return s.committedField("#_copy", "id") }
		}},
		"PostgreSQL": {"CONNECTOR='postgres', URL=" + rig.Quote(postgresURL), func(s *scene) func() []string {
			database := s.database()
			return func() []string { return s.rowsOf(database, "SELECT id FROM #_copy") }
		}},
		"files": {"CONNECTOR='file', PATH='out', FORMAT='JSON'", func(s *scene) func() []string {
			return func() []string {
				return s.run(`CREATE STREAM IF NOT EXISTS written (id BIGINT) WITH (CONNECTOR='file', PATH='out/*.jsonl'); SELECT id FROM written`)
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "--file-root", t.TempDir(), "--backup-root", os.TempDir())
			place, ids := s.backupPlace(), sink.ids(s)
			s.declareEvents(1, neverIdle)
			s.run("CREATE STREAM #_copy WITH (" + sink.with + ") AS SELECT id FROM events;" + keepIDs)
			s.produceIDs(0, 0, 5)
			s.run("FLUSH; BACKUP TO " + rig.Quote(place))
			s.produceIDs(0, 5, 8)
			s.run("FLUSH")

			// By the second start, the restored query may have produced more than the sink has.
			s.loseDirectoryAndRestore(place)
			s.produceIDs(0, 8, 10)
			s.awaitTrouble("#_copy", "failed", "ahead", "ALTER QUERY #_copy ACCEPT DUPLICATES")
			s.killAndRestart()
			s.refused("FLUSH", "ahead")
			s.run("RESUME #_copy")
			s.refused("FLUSH", "ahead")
			s.same("the sink before the choice", ids(), numbers(0, 8)...)
			s.expect("SELECT id FROM kept", numbers(0, 10)...)

			s.run("ALTER QUERY #_copy ACCEPT DUPLICATES; FLUSH")
			s.killAndRestart()
			s.produceIDs(0, 10, 12)
			s.run("FLUSH")
			s.same("the sink", ids(), append(numbers(0, 8), numbers(5, 12)...)...)
		})
	}
}

func TestBackupScheduleOutlivesARestartAndKeepsTheLast(t *testing.T) {
	s := newScene(t)
	place := s.backupPlace()
	s.run("CREATE STREAM notes (id BIGINT); BACKUP TO " + rig.Quote(place) + " EVERY 1 SECOND KEEP 2")
	s.killAndRestart()
	s.run("INSERT INTO notes VALUES (1)")

	// One new backup may have begun before the INSERT, and the next cannot have.
	seen := s.run("SHOW BACKUPS")
	old := len(seen)
	s.until("three more backups have been made, and all but two removed", func() bool {
		listed := s.run("SHOW BACKUPS")
		for _, backup := range listed {
			if !slices.Contains(seen, backup) {
				seen = append(seen, backup)
			}
		}
		return len(seen) >= old+3 && sameItems(listed, seen[len(seen)-2:])
	})
	s.run("DROP BACKUP SCHEDULE")
	s.loseDirectoryAndRestore(place)
	s.expect("SELECT id FROM notes", "1")
}
