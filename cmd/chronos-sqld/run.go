package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"syscall"

	"github.com/chronos-sql/chronos/connectors/connection"
	"github.com/chronos-sql/chronos/connectors/file"
	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/internal/script"
)

type runCommand struct {
	Files   []string      `arg:"" name:"file.sql" help:"Scripts to run, in order and in one session; - is standard input."`
	Format  script.Format `enum:"table,csv,jsonl" default:"table" placeholder:"FORMAT" help:"How to print rows: table (the default), csv or jsonl."`
	DataDir string        `placeholder:"DIR" help:"Keep streams, tables and queries in this folder. Default: a temporary one."`
	engineFlags
}

func (*runCommand) Help() string {
	return `Rows go to standard output, and everything else to standard error. The run stops at the first error. Otherwise it ends with a FLUSH, so that every query has committed all its input. A script includes another with \i FILE, and the rows of a COPY … FROM STDIN follow it, up to a line with \. alone.

The exit status is 0 for success, 1 for an error, 3 if records were set aside as late or unreadable, and 130 after Ctrl-C, which commits what has been processed.

Examples:

    chronos-sqld run report.sql --format csv > report.csv
    echo 'SELECT * FROM totals' | chronos-sqld run --data-dir ./data -`
}

func (c *runCommand) Run() error {
	sources, err := loadScripts(c.Files)
	if err != nil {
		return err
	}
	if c.DataDir != "" {
		return c.run(untilSignal(func() {}), c.DataDir, sources)
	}
	ctx, dataDir, remove, err := temporaryDataDir()
	if err != nil {
		return err
	}
	defer remove()
	return c.run(ctx, dataDir, sources)
}

func (c *runCommand) run(ctx context.Context, dataDir string, sources []*script.Source) error {
	console := script.NewConsole(os.Stdout, os.Stderr)
	e, err := c.open(engine.Config{
		DataDir: dataDir, Temporary: c.DataDir == "", Files: file.Anywhere(), Secrets: connection.Unconfined(),
		Log: newLog(console, slog.LevelWarn), Notify: console.Notify,
	})
	if err != nil {
		return err
	}
	err = script.Run(ctx, e, sources, c.Format, console)
	switch {
	case err != nil && ctx.Err() != nil:
		err = context.Cause(ctx)
	case errors.Is(err, syscall.EPIPE):
		err = killedBy(syscall.SIGPIPE)
	}
	if closeErr := e.Close(); closeErr != nil {
		fmt.Fprintln(console, script.Describe(closeErr))
		return cmp.Or(err, error(exitFailure))
	}
	if records := e.SetAside(); err == nil && records > 0 {
		fmt.Fprintln(console, script.SetAsideMessage(records, c.DataDir))
		return exitSetAside
	}
	return err
}

// loadScripts reads every script before any is run, so that a wrong name changes nothing.
func loadScripts(paths []string) ([]*script.Source, error) {
	sources := make([]*script.Source, len(paths))
	for i, path := range paths {
		var err error
		if path == "-" {
			sources[i], err = script.Read("<stdin>", os.Stdin)
		} else {
			sources[i], err = script.Load(path)
		}
		if err != nil {
			return nil, err
		}
	}
	return sources, nil
}
