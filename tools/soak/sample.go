package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const mebibyte = 1 << 20

// gauges are what must stay level. Each may rise by its slack, which is in its own unit.
var gauges = [...]struct {
	name string
	// metric is empty for the size of the data directory.
	metric      string
	unit, slack float64
}{
	{"RSS MiB", "process_resident_memory_bytes", mebibyte, 8},
	{"heap MiB", "go_gc_heap_live_bytes", mebibyte, 1.5},
	{"goroutines", "go_goroutines", 1, 4},
	{"descriptors", "process_open_fds", 1, 4},
	{"disk MiB", "", mebibyte, 4},
}

type sample struct {
	levels     [len(gauges)]float64
	cpuSeconds float64
}

func (s *soak) sample(ctx context.Context) (taken sample, err error) {
	// Asking for this profile collects the garbage, so that the live heap is measured afresh.
	if _, err := s.get(ctx, "/debug/pprof/heap?gc=1"); err != nil {
		return taken, err
	}
	metrics, err := s.get(ctx, "/metrics")
	if err != nil {
		return taken, err
	}
	taken.cpuSeconds, err = valueOf(metrics, "process_cpu_seconds_total")
	for i := 0; i < len(gauges) && err == nil; i++ {
		if gauges[i].metric == "" {
			taken.levels[i], err = sizeOf(filepath.Join(s.folder, dataFolder))
		} else {
			taken.levels[i], err = valueOf(metrics, gauges[i].metric)
		}
		taken.levels[i] /= gauges[i].unit
	}
	return taken, err
}

func valueOf(metrics, name string) (float64, error) {
	for line := range strings.Lines(metrics) {
		if value, found := strings.CutPrefix(line, name+" "); found {
			return strconv.ParseFloat(strings.TrimSpace(value), 64)
		}
	}
	return 0, fmt.Errorf("the server has no metric %s", name)
}

func sizeOf(folder string) (bytes float64, _ error) {
	err := filepath.Walk(folder, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			bytes += float64(info.Size())
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
	return bytes, err
}

func printHeader(out io.Writer) {
	fmt.Fprintf(out, "%8s %7s %6s", "time", "rounds", "CPU s")
	for _, g := range gauges {
		fmt.Fprintf(out, " %11s", g.name)
	}
	fmt.Fprintln(out)
}

func (s sample) print(out io.Writer, elapsed time.Duration, rounds int) {
	fmt.Fprintf(out, "%8s %7d %6.1f", elapsed.Round(time.Second), rounds, s.cpuSeconds)
	for _, level := range s.levels {
		fmt.Fprintf(out, " %11.4g", level)
	}
	fmt.Fprintln(out)
}

// judge compares medians, since disk and memory rise and fall as the store flushes and compacts.
func judge(samples []sample, out io.Writer) error {
	third := len(samples) / 3
	var errs []error
	for i, g := range gauges {
		before, after := median(samples[third:2*third], i), median(samples[2*third:], i)
		fmt.Fprintf(out, "%s: %.4g in the middle third and %.4g in the last; it may rise by %g\n", g.name, before, after, g.slack)
		if after > before+g.slack {
			errs = append(errs, fmt.Errorf("%s rose from %.4g to %.4g", g.name, before, after))
		}
	}
	return errors.Join(errs...)
}

func median(samples []sample, gauge int) float64 {
	levels := make([]float64, len(samples))
	for i, s := range samples {
		levels[i] = s.levels[gauge]
	}
	slices.Sort(levels)
	return levels[len(levels)/2]
}
