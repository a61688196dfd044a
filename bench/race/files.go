package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/chronos-sql/chronos/bench/internal/process"
)

// A fileRace is the engines that run the workloads. Chronos is the first.
type fileRace struct {
	track
	engines []engine
	runners map[engine]fileRunner
}

// A fileResult has each engine's fastest run of a workload, or none at all if one failed or their answers differed.
type fileResult struct {
	workload
	records int
	fastest map[engine]process.Outcome
}

// raceFiles times the workloads over JSON Lines. One that fails does not stop the rest, and what has been measured is always printed.
func (t track) raceFiles(ctx context.Context) (failures error) {
	r := fileRace{t, t.entrants(flink, duckDB), map[engine]fileRunner{}}
	for _, e := range r.engines {
		runner, err := t.newFileRunner(ctx, e)
		if err != nil {
			return fmt.Errorf("%s: %w", titles[e], err)
		}
		defer runner.stop()
		r.runners[e] = runner
	}
	var results []fileResult
	for _, w := range t.workloads {
		result, err := fileResult{workload: w}, r.check(ctx, w)
		if err == nil {
			result, err = r.time(ctx, w)
		}
		if ctx.Err() != nil {
			break
		}
		if results = append(results, result); err != nil {
			log.Printf("%s: %v", w.name, err)
			failures = errors.Join(failures, fmt.Errorf("%s failed", w.name))
		}
	}
	fmt.Fprint(t.out, r.report(results))
	return failures
}

// check fails unless every engine gives the rows that Chronos does. It also warms the JVM up.
func (r fileRace) check(ctx context.Context, w workload) error {
	inputs, err := inputsOf(ctx, w, r.checked)
	if err != nil {
		return err
	}
	var ours digest
	for _, e := range r.engines {
		switch answer, err := r.answer(ctx, e, w.job(e, inputs)); {
		case err != nil:
			return err
		case answer.rows == 0:
			return fmt.Errorf("%s gave no rows for %d events, which checks nothing", titles[e], r.checked)
		case e == chronos:
			ours = answer
		case answer != ours:
			return fmt.Errorf("the %d rows of %s differ from the %d of %s", answer.rows, titles[e], ours.rows, titles[chronos])
		}
	}
	return nil
}

func (r fileRace) answer(ctx context.Context, e engine, job fileJob) (digest, error) {
	job.Output = filepath.Join(r.scratch, "answer.csv")
	defer os.Remove(job.Output)
	if _, err := r.run(ctx, e, job); err != nil {
		return digest{}, err
	}
	f, err := os.Open(job.Output)
	if err != nil {
		return digest{}, err
	}
	defer f.Close()
	return digestOf(f)
}

// time has the engines take turns, so that a machine whose speed drifts treats them alike.
func (r fileRace) time(ctx context.Context, w workload) (fileResult, error) {
	result, fastest := fileResult{workload: w}, map[engine]process.Outcome{}
	inputs, err := inputsOf(ctx, w, r.events)
	if err != nil {
		return result, err
	}
	for _, in := range inputs {
		result.records += in.records
	}
	for round := range r.rounds {
		for _, e := range r.engines {
			o, err := r.run(ctx, e, w.job(e, inputs))
			if err != nil {
				return result, err
			}
			log.Printf("%s, %s: %.2f s", w.name, titles[e], o.Wall.Seconds())
			if round == 0 || o.Wall < fastest[e].Wall {
				fastest[e] = o
			}
		}
	}
	result.fastest = fastest
	return result, nil
}

func (r fileRace) run(ctx context.Context, e engine, job fileJob) (process.Outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	o, err := r.runners[e].run(ctx, job)
	if err != nil {
		return o, fmt.Errorf("%s: %w", titles[e], errors.Join(ctx.Err(), err))
	}
	return o, nil
}
