// Chronos-sqld is the Chronos streaming SQL engine: a server, a runner of scripts and
// of golden tests, and a demo. This package holds only flags and wiring.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/chronos-sql/chronos/internal/script"
)

const (
	program        = "chronos-sqld"
	variablePrefix = "CHRONOS"
)

// exitStatus is an error that has been reported already, or needs no words.
type exitStatus int

const (
	exitFailure  exitStatus = 1
	exitUsage    exitStatus = 2
	exitSetAside exitStatus = 3
)

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

type commands struct {
	Serve   serveCommand   `cmd:"" help:"Run the server, for psql and any PostgreSQL driver."`
	Run     runCommand     `cmd:"" help:"Run SQL scripts with no server, and exit."`
	Test    testCommand    `cmd:"" help:"Check SQL scripts against their expected output."`
	Check   checkCommand   `cmd:"" help:"Plan SQL scripts offline, and report every error."`
	Demo    demoCommand    `cmd:"" help:"Watch live windowed results over generated traffic."`
	Restore restoreCommand `cmd:"" help:"Make a data directory from a backup."`

	Version kong.VersionFlag `env:"-" help:"Show the version."`
}

const description = `Chronos is a streaming SQL engine: windowed queries over Kafka and files, with exactly-once results.

New here? Start with: chronos-sqld demo`

func main() {
	unsetEmptyVariables()
	parser := kong.Must(&commands{},
		kong.Name(program),
		kong.Description(description),
		kong.DefaultEnvars(variablePrefix),
		kong.Vars{
			"address": defaultAddress,
			"http":    defaultHTTPAddress,
			"timeout": script.DefaultTimeout.String(),
			"version": fmt.Sprintf("%s %s (%s, %s/%s)", program, version(), runtime.Version(), runtime.GOOS, runtime.GOARCH),
		},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, FlagsLast: true, WrapUpperBound: 100}),
	)
	command, err := parser.Parse(os.Args[1:])
	if err != nil {
		reportUsage(parser, err)
		os.Exit(int(exitUsage))
	}
	if err := command.Run(); err != nil {
		status, reported := errors.AsType[exitStatus](err)
		if !reported {
			fmt.Fprintln(os.Stderr, script.Describe(err))
			status = exitFailure
		}
		os.Exit(int(status))
	}
}

// unsetEmptyVariables makes an empty variable mean the default, as templates for containers expect.
func unsetEmptyVariables() {
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); value == "" && strings.HasPrefix(name, variablePrefix+"_") {
			os.Unsetenv(name)
		}
	}
}

func reportUsage(parser *kong.Kong, err error) {
	failed, _ := errors.AsType[*kong.ParseError](err)
	if failed != nil && len(os.Args) == 1 {
		parser.Stdout = parser.Stderr
		_ = failed.Context.PrintUsage(false)
		return
	}
	command := program
	if failed != nil && failed.Context.Selected() != nil {
		command += " " + failed.Context.Selected().Name
	}
	parser.Errorf("%v", err)
	fmt.Fprintf(parser.Stderr, "Run \"%s --help\" for usage.\n", command)
}

// release is set by the linker in a release's build.
var release string

// version is the release, or else the module's version, which the go command derives from the commit, or else "devel".
func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
