package main

import (
	"io"
	"log/slog"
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
