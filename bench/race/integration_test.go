//go:build integration

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chronos-sql/chronos/internal/integration/rig"
)

// TestChronosRunsTheRaces keeps the workloads in step with the product. It installs no peer.
func TestChronosRunsTheRaces(t *testing.T) {
	address := os.Getenv("CHRONOS_TEST_KAFKA")
	if address == "" {
		t.Fatal("set CHRONOS_TEST_KAFKA to what tools/kafka start prints")
	}
	dir := t.TempDir()
	binary, err := rig.Build(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("XDG_CACHE_HOME", dir)
	asked, err := parse([]string{"-engines", "chronos", "-events", "10000", "-check", "10000", "-rounds", "1",
		"-server", binary, "-kafka", address, "-chart", filepath.Join(dir, "race.svg")})
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := asked.run(t.Context(), &out); err != nil || strings.Count(out.String(), "\n|---") != 4 {
		t.Fatalf("there should be four tables: %v\n%s", err, &out)
	}
}
