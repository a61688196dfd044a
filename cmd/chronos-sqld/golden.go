package main

import (
	"context"
	"fmt"
	"time"

	"github.com/chronos-sql/chronos/internal/script"
)

type testCommand struct {
	Paths   []string      `arg:"" name:"path" help:"Scripts, or folders to search for them."`
	Update  bool          `help:"Write what each script prints to its .out file."`
	Timeout time.Duration `default:"${timeout}" placeholder:"DURATION" help:"Fail a script that takes longer than this. Default: ${default}."`
}

func (*testCommand) Help() string {
	return `Runs each x.sql on a fresh engine, and compares its statements, rows, notices and errors with x.out. No Kafka or PostgreSQL is needed: their streams and sinks are kept in memory, so production DDL runs unchanged. Every statement is fully processed before the next.

The clock stands at 2100-01-01 00:00:00 UTC until a script moves it. Directives:

    \i FILE                      run another script, such as the DDL under test
    \clock +10s                  move the clock on
    \clock 2026-03-29 01:00:00   set it; backwards only before the first statement
    \restart                     stop the engine, and start it on the same data

In a folder, a script with no .out that another includes is not a test itself.

Example:

    chronos-sqld test --update examples/   # then review the .out files, and commit them`
}

func (c *testCommand) Run() error {
	paths, err := script.FindTests(c.Paths)
	if err != nil {
		return err
	}
	failed := 0
	for _, path := range paths {
		updated, err := script.Test(context.Background(), path, script.TestOptions{Update: c.Update, Timeout: c.Timeout})
		switch {
		case err != nil:
			failed++
			fmt.Printf("FAIL    %s: %v\n", path, err)
		case updated:
			fmt.Printf("updated %s\n", path)
		default:
			fmt.Printf("ok      %s\n", path)
		}
	}
	fmt.Printf("%d passed, %d failed\n", len(paths)-failed, failed)
	if failed > 0 {
		return exitFailure
	}
	return nil
}
