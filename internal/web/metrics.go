package web

import (
	"log/slog"
	"net/http"
	"regexp"
	"runtime"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/engine"
)

// scrape is the series of one answer. All are read anew for each, so a dropped query leaves none.
type scrape []prometheus.Metric

func (*scrape) Describe(chan<- *prometheus.Desc) {}

func (s *scrape) Collect(to chan<- prometheus.Metric) {
	for _, m := range *s {
		to <- m
	}
}

// metric is a family of series.
type metric struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

func gauge(name, help string, labels ...string) metric {
	return metric{prometheus.NewDesc("chronos_"+name, help, labels, nil), prometheus.GaugeValue}
}

func counter(name, help string, labels ...string) metric {
	return metric{gauge(name, help, labels...).desc, prometheus.CounterValue}
}

func (s *scrape) add(m metric, value float64, labels ...string) {
	*s = append(*s, prometheus.MustNewConstMetric(m.desc, m.kind, value, labels...))
}

func (s *scrape) addHistogram(m metric, h exec.Histogram, labels ...string) {
	*s = append(*s, prometheus.MustNewConstHistogram(m.desc, h.Count, h.Sum, h.AtMost, labels...))
}

var (
	rowsIn            = counter("rows_in_total", "Records that the query has read.", "query")
	rowsOut           = counter("rows_out_total", "Rows that the query has written.", "query")
	rowsRejected      = counter("rows_rejected_total", "Records that the query has set aside.", "query")
	queryState        = gauge("query_state", "1 for the state that the query is in, and 0 for the others.", "query", "state")
	consumerLag       = gauge("consumer_lag", "Input that the query has yet to read: records or, of files, bytes.", "query")
	watermarkLag      = gauge("watermark_lag_seconds", "How far the query's watermark is behind the clock.", "query")
	backPressure      = counter("backpressure_seconds_total", "Time that a source task has, on average, waited for a later stage, a commit or the sink.", "query")
	stateBytes        = gauge("state_bytes", "The query's state, in memory or on disk, whichever is larger.", "query")
	sinkBacklog       = gauge("sink_backlog_bytes", "Committed output that the sink has yet to take.", "query")
	checkpointSeconds = gauge("checkpoint_duration_seconds", "Time from the end of an epoch until it is durable.", "query")
	checkpointBytes   = gauge("checkpoint_size_bytes", "An epoch's changes of state and its output.", "query")

	buildInfo     = gauge("build_info", "Always 1.", "version", "goversion")
	connections   = gauge("connections", "Postgres sessions, and HTTP requests being answered.", "protocol")
	clientQueries = gauge("client_queries", "Pull queries, push queries and cursors that are open.")
	memoryLimit   = gauge("memory_limit_bytes", "The memory that the whole process should stay within.")
	budgetBytes   = gauge("state_budget_bytes", "The memory that state may take before it spills to disk.")
	budgetUsed    = gauge("state_budget_used_bytes", "The memory that state takes.")
	diskUsed      = gauge("disk_used_bytes", "The size of the data directory's database.")
	diskFree      = gauge("disk_free_bytes", "The space left on the data directory's disk.")
)

// withLiveHeap adds what the last collection kept. The usual gauge of the heap counts garbage too.
var withLiveHeap = collectors.WithGoCollectorRuntimeMetrics(collectors.GoRuntimeMetricsRule{Matcher: regexp.MustCompile(`^/gc/heap/live:bytes$`)})

func (s *Server) serveMetrics(w http.ResponseWriter, r *http.Request, c *client) error {
	queries, err := c.session.Queries()
	if err != nil {
		return err
	}
	s.engine.FindEnds(r.Context(), queries)
	var series scrape
	for _, q := range queries {
		series.addQuery(q)
	}
	s.addServer(&series)
	registry := prometheus.NewRegistry()
	registry.MustRegister(&series, collectors.NewGoCollector(withLiveHeap), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorLog: slog.NewLogLogger(s.options.Log.Handler(), slog.LevelDebug)}).ServeHTTP(w, r)
	return nil
}

func (s *scrape) addQuery(q engine.QueryStatus) {
	s.add(rowsIn, float64(q.Stats.Counts.In), q.Name)
	s.add(rowsOut, float64(q.Stats.Counts.Out), q.Name)
	s.add(rowsRejected, float64(q.Stats.Counts.Rejected), q.Name)
	for _, state := range engine.QueryStates {
		var in float64
		if state == q.State {
			in = 1
		}
		s.add(queryState, in, q.Name, state)
	}
	if q.EndsKnown {
		s.add(consumerLag, float64(q.Stats.Lag()), q.Name)
	}
	switch watermark := q.Stats.Watermark(); watermark {
	case batch.NoTime:
	case batch.EndOfTime:
		s.add(watermarkLag, 0, q.Name)
	default:
		s.add(watermarkLag, max(time.Since(time.UnixMicro(watermark)).Seconds(), 0), q.Name)
	}
	s.add(backPressure, q.Instruments.BackPressure().Seconds(), q.Name)
	s.add(stateBytes, float64(q.StateBytes), q.Name)
	s.add(sinkBacklog, float64(q.BacklogBytes), q.Name)
	seconds, bytes := q.Instruments.Checkpoints()
	s.addHistogram(checkpointSeconds, seconds, q.Name)
	s.addHistogram(checkpointBytes, bytes, q.Name)
}

func (s *Server) addServer(series *scrape) {
	usage := s.engine.Usage()
	series.add(buildInfo, 1, usage.Version, runtime.Version())
	series.add(connections, float64(len(s.requests)), "http")
	if sessions := s.options.PostgresSessions; sessions != nil {
		series.add(connections, float64(sessions()), "postgres")
	}
	series.add(clientQueries, float64(usage.ClientQueries))
	series.add(memoryLimit, float64(usage.MemoryLimit))
	series.add(budgetBytes, float64(usage.StateBudget))
	series.add(budgetUsed, float64(usage.StateMemory))
	series.add(diskUsed, float64(usage.DiskUsed))
	if usage.DiskFree >= 0 {
		series.add(diskFree, float64(usage.DiskFree))
	}
}
