package main

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/chronos-sql/chronos/bench/internal/calls"
	"github.com/chronos-sql/chronos/bench/internal/process"
)

// A workload has its query for Chronos. Those of the peers are in their templates, under its name.
type workload struct{ name, query string }

var workloads = []workload{
	{"tumbling", calls.Tumbling},
	{"hopping", calls.Hopping},
	{"sessions", calls.Sessions},
	{"million keys", calls.MillionKeys},
	{"distinct", calls.Distinct},
}

// A fileJob runs a query over a folder. It writes CSV without a header into the folder Output, or drops its rows if there is none.
type fileJob struct{ Input, Query, Output string }

// A fileRunner runs a job and says how long it took.
type fileRunner func(fileJob) (time.Duration, error)

func (t track) startFileRunner(ctx context.Context, e engine) (run fileRunner, stop func(), err error) {
	timeCommand := func(script, program string, args ...string) (time.Duration, error) {
		cmd, start := exec.CommandContext(ctx, program, args...), time.Now()
		cmd.Stdin, cmd.Dir = strings.NewReader(script), t.scratch
		_, err := process.Output(cmd)
		return time.Since(start), err
	}
	switch e {
	case flink:
		j, err := t.startJVM(ctx, e)
		if err != nil {
			return nil, nil, err
		}
		return func(job fileJob) (time.Duration, error) {
			if err := j.order("start " + render("flink files", job)); err != nil {
				return 0, err
			}
			start := time.Now()
			err := j.order("await")
			return time.Since(start), err
		}, j.kill, nil
	case duckDB:
		program, err := installDuckDB(ctx)
		return func(job fileJob) (time.Duration, error) {
			return timeCommand(render("duckdb files", job), program, "-bail")
		}, func() {}, err
	default:
		program, err := filepath.Abs(t.binary)
		return func(job fileJob) (time.Duration, error) {
			sink, dataDir := "CONNECTOR='blackhole'", filepath.Join(t.scratch, "data")
			defer os.RemoveAll(dataDir)
			if job.Output != "" {
				sink = fmt.Sprintf("CONNECTOR='file', PATH='%s', FORMAT='CSV', HEADER=false", job.Output)
			}
			script := fmt.Sprintf("%sCREATE TABLE answer WITH (%s) AS %s;", calls.InFiles(job.Input), sink, job.Query)
			return timeCommand(script, program, "run", "-", "--data-dir", dataDir)
		}, func() {}, err
	}
}

// raceFiles times the windowed workloads over JSON Lines.
func (t track) raceFiles(ctx context.Context) error {
	input, err := os.MkdirTemp(t.scratch, "calls")
	if err != nil {
		return err
	}
	defer os.RemoveAll(input)
	log.Printf("writing %d events", t.events)
	if err := calls.WriteFiles(input, "jsonl", "", partitions, t.events, calls.AppendJSON); err != nil {
		return err
	}
	engines := t.entrants(chronos, flink, duckDB)
	results := make([][]fileResult, len(engines))
	for i, e := range engines {
		if results[i], err = t.runWorkloads(ctx, e, input); err != nil {
			return fmt.Errorf("%s: %w", titles[e], err)
		}
		for w, result := range results[i] {
			if first := results[0][w].answer; result.answer != first {
				return fmt.Errorf("%s: the %d rows of %s differ from the %d of %s", workloads[w].name, result.answer.rows, titles[e], first.rows, titles[engines[0]])
			}
		}
	}
	t.printFiles(engines, results)
	return nil
}

type fileResult struct {
	answer  digest
	fastest time.Duration
}

// runWorkloads runs each workload once for its answer, which also warms the engine up, and then for its time.
func (t track) runWorkloads(ctx context.Context, e engine, input string) ([]fileResult, error) {
	run, stop, err := t.startFileRunner(ctx, e)
	if err != nil {
		return nil, err
	}
	defer stop()
	var results []fileResult
	for _, w := range workloads {
		job := fileJob{Input: input, Query: w.query}
		if e != chronos {
			job.Query = render(string(e)+" "+w.name, job)
		}
		answer, err := t.answerOf(run, job)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", w.name, err)
		}
		times := make([]time.Duration, t.rounds)
		for i := range times {
			if times[i], err = run(job); err != nil {
				return nil, fmt.Errorf("%s: %w", w.name, err)
			}
		}
		log.Printf("%s, %s: %d rows in %.2f s", titles[e], w.name, answer.rows, slices.Min(times).Seconds())
		results = append(results, fileResult{answer, slices.Min(times)})
	}
	return results, nil
}

func (t track) answerOf(run fileRunner, job fileJob) (answer digest, err error) {
	if job.Output, err = os.MkdirTemp(t.scratch, "answer"); err != nil {
		return answer, err
	}
	defer os.RemoveAll(job.Output)
	if _, err := run(job); err != nil {
		return answer, err
	}
	files, err := filepath.Glob(filepath.Join(job.Output, "[^.]*"))
	if err != nil {
		return answer, err
	}
	for _, name := range files {
		f, err := os.Open(name)
		if err != nil {
			return answer, err
		}
		if err := errors.Join(answer.add(f), f.Close()); err != nil {
			return answer, err
		}
	}
	return answer, nil
}

// A digest stands for a set of rows, whatever their order and however their numbers and times are spelled.
type digest struct {
	rows int
	sum  uint64
}

func (d *digest) add(csvText io.Reader) error {
	for r := csv.NewReader(csvText); ; d.rows++ {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for i, cell := range cells {
			cells[i] = canonical(cell)
		}
		d.sum += xxh3.HashString(strings.Join(cells, "\x00"))
	}
}

func canonical(cell string) string {
	if number, err := strconv.ParseFloat(cell, 64); err == nil {
		return strconv.FormatFloat(number, 'g', -1, 64)
	}
	if at, err := time.Parse(time.DateTime, strings.TrimSuffix(cell, "+00")); err == nil {
		return at.Format(time.RFC3339Nano)
	}
	return cell
}

func (t track) printFiles(engines []engine, results [][]fileResult) {
	rows := [][]string{{"Million events a second"}}
	for _, w := range workloads {
		rows = append(rows, []string{w.name})
	}
	rows = append(rows, []string{"**Geometric mean**"})
	column := func(title string, value func(workload int) float64) {
		product := 1.0
		rows[0] = append(rows[0], title)
		for w := range workloads {
			product *= value(w)
			rows[w+1] = append(rows[w+1], figure(value(w)))
		}
		rows[len(rows)-1] = append(rows[len(rows)-1], figure(math.Pow(product, 1/float64(len(workloads)))))
	}
	for i, e := range engines {
		column(titles[e], func(w int) float64 { return t.millionsASecond(results[i][w].fastest) })
	}
	for i := 1; i < len(engines); i++ {
		column("× "+titles[engines[i]], func(w int) float64 { return results[i][w].fastest.Seconds() / results[0][w].fastest.Seconds() })
	}
	printTable(fmt.Sprintf("JSON Lines files: %d events on %d cores, best of %d. The engines in the table gave the same rows.\n"+
		"Flink is timed from when its job is running, and the others as whole processes. Only Chronos takes checkpoints.",
		t.events, runtime.NumCPU(), t.rounds), rows)
}
