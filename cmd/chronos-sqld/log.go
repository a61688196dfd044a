package main

import (
	"io"
	"log/slog"
	"os"

	"github.com/chronos-sql/chronos/internal/script"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

type logFlags struct {
	LogLevel  slog.Level `default:"warn" placeholder:"LEVEL" help:"The least that is logged: debug, info, warn or error. Default: ${default}."`
	LogFormat string     `default:"text" enum:"text,json" placeholder:"FORMAT" help:"How to write the log: text or json. Default: ${default}."`
}

func (f *logFlags) newLog(w io.Writer) *slog.Logger {
	if f.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(w, &slog.HandlerOptions{Level: f.LogLevel}))
	}
	return newLog(w, f.LogLevel)
}

// notices returns what shows those of start-up scripts, in a form that keeps a JSON log whole.
func (f *logFlags) notices(log *slog.Logger) func(query string, notice *sqlerr.Error) {
	if f.LogFormat != "json" {
		return script.NewConsole(os.Stdout, os.Stderr).Notify
	}
	return func(_ string, notice *sqlerr.Error) {
		log.Warn("notice from a start-up script", "notice", notice.Message)
	}
}

func newLog(w io.Writer, level slog.Level) *slog.Logger {
	return slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{Level: level}))
}
