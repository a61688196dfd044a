package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chronos-sql/chronos/bench/internal/process"
)

func TestEveryWorkloadHasInputAndAQueryForEachEngine(t *testing.T) {
	if windowed, nexmark := len(workloadsNamed("windowed")), len(workloadsNamed("nexmark")); windowed != 6 || nexmark != 19 {
		t.Errorf("the suites have %d and %d workloads", windowed, nexmark)
	}
	for _, w := range workloads {
		if len(w.sources()) == 0 || len(workloadsNamed(w.name)) != 1 {
			t.Errorf("%s reads nothing, or shares its name", w.name)
		}
		for _, e := range []engine{chronos, flink, duckDB} {
			if job := w.job(e, nil); !strings.Contains(job.Query, "SELECT") || strings.Contains(job.Query, "--") {
				t.Errorf("%s has the query %q for %s", w.name, job.Query, e)
			}
		}
	}
}

func TestNamesChooseRacesAndWorkloads(t *testing.T) {
	for names, want := range map[string]struct {
		races     string
		workloads int
	}{
		"":                  {"kafka latency files", len(workloads)},
		"files kafka":       {"kafka files", len(workloads)},
		"files q5":          {"files", 1},
		"windowed q5 hop":   {"files", 7},
		"latency q3 q3 q20": {"latency files", 2},
	} {
		chosen, some, err := choose(strings.Fields(names))
		if err != nil || len(some) != want.workloads || !slices.EqualFunc(chosen, strings.Fields(want.races), func(r race, name string) bool { return r.name == name }) {
			t.Errorf("%q chose %d races and %d workloads: %v", names, len(chosen), len(some), err)
		}
	}
	if _, _, err := choose([]string{"q6"}); err == nil || !strings.Contains(err.Error(), "q5 q7") {
		t.Errorf("an unknown name gave %v", err)
	}
}

// A cannedRunner gives its answer to every query, or fails if it has none.
type cannedRunner string

func (r cannedRunner) run(_ context.Context, job fileJob) (process.Outcome, error) {
	if r == "" {
		return process.Outcome{}, errors.New("out of memory")
	}
	return process.Outcome{}, os.WriteFile(job.Output, []byte(r), 0o600)
}

func (cannedRunner) stop() {}

func TestCheckNeedsTheSameRowsAndSomeRows(t *testing.T) {
	for _, c := range []struct {
		ours, theirs cannedRunner
		failure      string
	}{
		{"n\n1\n2\n", "count\n2\n1.0\n", ""},
		{"n\n1\n2\n", "n\n1\n3\n", "differ"},
		{"n\n1\n2\n", "n\n1\n2\n2\n", "differ"},
		{"n\n", "n\n", "no rows"},
		{"n\n1\n", "", "out of memory"},
	} {
		r := fileRace{track{scratch: t.TempDir()}, []engine{chronos, duckDB}, map[engine]fileRunner{chronos: c.ours, duckDB: c.theirs}}
		if err := r.check(t.Context(), workload{}); (err == nil) != (c.failure == "") || err != nil && !strings.Contains(err.Error(), c.failure) {
			t.Errorf("%q beside %q gave %v", c.ours, c.theirs, err)
		}
	}
}

func TestSuiteTable(t *testing.T) {
	result := func(title string, fastest map[engine]process.Outcome) fileResult {
		return fileResult{workload{label: label{title: title}, suite: label{title: "Suite"}}, 3e6, fastest}
	}
	got := suiteTable([]fileResult{
		result("won", map[engine]process.Outcome{chronos: {Wall: time.Second, PeakMiB: 50}, flink: {Wall: 8 * time.Second}}),
		result("broken", nil),
		result("lost", map[engine]process.Outcome{chronos: {Wall: 2 * time.Second, PeakMiB: 70}, flink: {Wall: time.Second}}),
	}, []engine{flink})
	want := `| Suite | Million events a second | Peak MiB | × ` + titles[flink] + ` |
|---|---|---|---|
| won | 3.00 | 50 | 8.00 |
| broken | **failed** |  |  |
| lost | 1.50 | 70 | 0.50 |
| **Geometric mean of 2** |  |  | **2.00** |
| **Worst** |  |  | **0.50** |

`
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
