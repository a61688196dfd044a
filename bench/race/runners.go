package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/chronos-sql/chronos/bench/internal/process"
)

// A fileJob runs a query over files. It writes the last version of each row to the file Output,
// as CSV with a header, or drops its rows if there is none.
type fileJob struct {
	Inputs                        []input
	Settings, Kind, Query, Output string
}

func (w workload) job(e engine, inputs []input) fileJob {
	text := w.queries[e]
	end := strings.LastIndexByte(text, ';') + 1
	return fileJob{Inputs: inputs, Settings: text[:end], Kind: w.kind, Query: text[end:]}
}

// A fileRunner is an engine that takes one fileJob at a time.
type fileRunner interface {
	run(context.Context, fileJob) (process.Outcome, error)
	stop()
}

func (t track) newFileRunner(ctx context.Context, e engine) (fileRunner, error) {
	switch e {
	case flink:
		j, err := t.startJVM(ctx, flink)
		return &flinkRunner{t, j}, err
	case duckDB:
		program, err := installDuckDB(ctx)
		return duckDBRunner{program, t.scratch}, err
	default:
		return chronosRunner{t.binary, filepath.Join(t.scratch, "data")}, nil
	}
}

// A chronosRunner is timed as a whole process, which takes its checkpoints in a new data directory.
type chronosRunner struct{ program, dataDir string }

func (r chronosRunner) run(ctx context.Context, job fileJob) (process.Outcome, error) {
	defer os.RemoveAll(r.dataDir)
	cmd := exec.CommandContext(ctx, r.program, "run", "-", "--format", "csv", "--data-dir", r.dataDir)
	cmd.Stdin = strings.NewReader(render("chronos files", job))
	if job.Output != "" {
		f, err := os.Create(job.Output)
		if err != nil {
			return process.Outcome{}, err
		}
		defer f.Close()
		cmd.Stdout = f
	}
	return process.Run(cmd)
}

func (chronosRunner) stop() {}

// A duckDBRunner is timed as a whole process, which spills into dir if it must.
type duckDBRunner struct{ program, dir string }

func (r duckDBRunner) run(ctx context.Context, job fileJob) (process.Outcome, error) {
	cmd := exec.CommandContext(ctx, r.program, "-bail", "-no-init")
	cmd.Stdin, cmd.Dir = strings.NewReader(render("duckdb files", job)), r.dir
	return process.Run(cmd)
}

func (duckDBRunner) stop() {}

// A flinkRunner is timed from when its job is running. It keeps one JVM, which stays warm, unless a job fails.
type flinkRunner struct {
	track track
	jvm   *jvm
}

func (r *flinkRunner) run(ctx context.Context, job fileJob) (o process.Outcome, err error) {
	if r.jvm == nil {
		if r.jvm, err = r.track.startJVM(ctx, flink); err != nil {
			return o, err
		}
	}
	err = r.jvm.order(ctx, "start "+render("flink files", job))
	start := time.Now()
	if err == nil && job.Output != "" {
		err = r.jvm.order(ctx, "save "+job.Output)
	} else if err == nil {
		err = r.jvm.order(ctx, "await")
	}
	if o.Wall = time.Since(start); err != nil {
		r.stop()
	}
	return o, err
}

func (r *flinkRunner) stop() {
	if r.jvm != nil {
		r.jvm.kill()
		r.jvm = nil
	}
}
