package main

import (
	"context"
	"fmt"
	"os"

	"github.com/chronos-sql/chronos/internal/script"
)

type checkCommand struct {
	Files []string `arg:"" name:"file.sql" help:"Scripts to check, in order and in one session; - is standard input."`
}

func (*checkCommand) Help() string {
	return `Plans each statement against what the earlier ones define, and reports every error with its file, line and column. It runs no query, and touches no Kafka, database, secret, data file or data directory. The exit status is 0 if there is no error, and otherwise 1.

To see whether a change can replace what is deployed, give the deployed file first:

    chronos-sqld check deployed.sql change.sql`
}

func (c *checkCommand) Run() error {
	sources, err := loadScripts(c.Files)
	if err != nil {
		return err
	}
	failures := 0
	statements, err := script.Check(context.Background(), sources, func(failure *script.Error) {
		failures++
		fmt.Fprintln(os.Stderr, failure)
	})
	if err != nil {
		return err
	}
	if fmt.Println(script.CheckSummary(statements, failures)); failures > 0 {
		return exitFailure
	}
	return nil
}
