//go:build linux

package bench

import (
	"slices"
	"testing"
	"time"

	"github.com/chronos-sql/chronos/internal/integration/rig"
)

// BenchmarkStart times a server on a new data directory until it has answered a client's first query,
// and then measures the last one while it idles.
func BenchmarkStart(b *testing.B) {
	const starts, idle = 9, 3 * time.Second
	binary()
	var s *server
	var millis []float64
	for range starts {
		if s != nil {
			s.Kill()
		}
		dir, start := b.TempDir(), time.Now()
		s = serve(b, dir)
		s.do("SELECT 1")
		millis = append(millis, 1000*time.Since(start).Seconds())
	}
	before := must(rig.CPU(s.PID()))
	time.Sleep(idle)
	resident, _, err := rig.ResidentMiB(s.PID())
	slices.Sort(millis)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(millis[starts/2], "median-ready-ms")
	b.ReportMetric(millis[starts-1], "worst-ready-ms")
	b.ReportMetric(must(resident, err), "idle-MiB")
	b.ReportMetric(100*(must(rig.CPU(s.PID()))-before).Seconds()/idle.Seconds(), "idle-%cpu")
}
