//go:build integration

package integration

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/chronos-sql/chronos/internal/integration/rig"
)

// smallDisk returns the path of a new file system of 64 MiB. It is mounted in the
// namespace of a process that lives as long as the test, so it needs no privilege and cannot be left behind.
func (s *scene) smallDisk() string {
	s.Helper()
	folder := s.TempDir()
	holder := exec.Command("unshare", "--map-root-user", "--mount", "sh", "-c", `mount -t tmpfs -o size=64m disk "$0" && echo && exec cat`, folder)
	holder.Stderr = s.Output()
	release, err := holder.StdinPipe()
	s.must(err)
	mounted, err := holder.StdoutPipe()
	s.must(err)
	s.must(holder.Start())
	s.Cleanup(func() { s.must(errors.Join(release.Close(), holder.Wait())) })
	if !bufio.NewScanner(mounted).Scan() {
		s.Fatal("cannot mount a small file system: this test needs user namespaces")
	}
	return fmt.Sprintf("/proc/%d/root%s", holder.Process.Pid, folder)
}

// fill takes every free byte of a disk, until free is called.
func (s *scene) fill(disk string) (free func()) {
	s.Helper()
	ballast := filepath.Join(disk, "ballast")
	if err := os.WriteFile(ballast, make([]byte, 65<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		s.Fatalf("the disk did not fill: %v", err)
	}
	return func() { s.must(os.Remove(ballast)) }
}

func TestFullDiskLosesNothingAndHeals(t *testing.T) {
	s := prepare(t)
	disk := s.smallDisk()
	s.dataDir = filepath.Join(disk, "data")
	s.begin("--memory-limit", "128MiB")
	s.declareEvents(1, neverIdle)
	s.run(copyToKafka + ";" + keepIDs + "; CREATE STREAM notes (id BIGINT); INSERT INTO notes VALUES (1)")
	s.produceIDs(0, 0, 1000)
	s.run("FLUSH")

	free := s.fill(disk)
	if code := s.refused("INSERT INTO notes VALUES (2)", "is full"); code != "53100" {
		t.Fatalf("a full disk gave SQLSTATE %s", code)
	}
	s.produceIDs(0, 1000, 2000)
	s.awaitTrouble("kept", "running", "is full")
	s.awaitTrouble("#_copy", "running", "is full")
	s.expect("SELECT id FROM kept", numbers(0, 1000)...)
	free()
	s.run("INSERT INTO notes VALUES (3)")
	s.expectCopied(numbers(0, 2000)...)
	s.awaitHealth()

	// The disk now fills in the middle of the work, and is still full at the next start.
	s.produceIDs(0, 2000, 30_000)
	free = s.fill(disk)
	s.produceIDs(0, 30_000, 31_000)
	_ = s.server.Kill() // A failed write to its log ends the server by itself.
	s.refusesToStart("is full", "Free some space")
	free()
	s.start()
	s.expectCopied(numbers(0, 31_000)...)
	s.expectKept(numbers(0, 31_000)...)
	s.expect("SELECT id FROM notes", "1", "3")
}

// peakMemory returns the most that the server has held, in MiB.
func (s *scene) peakMemory() int {
	s.Helper()
	_, peak, err := rig.ResidentMiB(s.server.PID())
	s.must(err)
	return int(peak)
}

func TestSubscriberThatStopsReadingHarmsNobody(t *testing.T) {
	const records, noteBytes, mostMiB = 50_000, 10_000, 256
	s := newScene(t, "--memory-limit", fmt.Sprint(mostMiB, "MiB"))
	s.declareEvents(1, neverIdle)
	const subscribe = "SELECT id, note FROM events EMIT CHANGES LIMIT 50000"
	stalled := s.connect().PgConn().Exec(s.ctx, subscribe)
	note := strings.Repeat("x", noteBytes)
	for id := 0; id < records; {
		var some []*kgo.Record
		for ; len(some) < 1000; id++ {
			some = append(some, s.record(0, "a", id, 0, note))
		}
		s.send(some...)
	}

	readAll := func(results *pgconn.MultiResultReader) {
		read := 0
		for results.NextResult() {
			for result := results.ResultReader(); result.NextRow(); read++ {
				if values := result.Values(); string(values[0]) != fmt.Sprint(read) || len(values[1]) != noteBytes {
					t.Fatalf("row %d has id %s and %d bytes", read, values[0], len(values[1]))
				}
			}
		}
		if s.must(results.Close()); read != records {
			t.Fatalf("a subscriber got %d rows of %d", read, records)
		}
	}
	readAll(s.connect().PgConn().Exec(s.ctx, subscribe))
	s.run("FLUSH")
	s.await("SELECT lag > 0 FROM chronos.watermarks", "t")
	if peak := s.peakMemory(); peak > mostMiB {
		t.Fatalf("the server came to hold %d MiB while %d MiB waited for a subscriber", peak, records*noteBytes>>20)
	}
	readAll(stalled)
}
