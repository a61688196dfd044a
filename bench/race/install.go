package main

import (
	"context"
	"embed"
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/chronos-sql/chronos/bench/internal/process"
	"github.com/chronos-sql/chronos/internal/integration/rig"
)

const (
	flinkVersion   = "2.2.1"
	streamsVersion = "4.4.0"
	duckDBVersion  = "1.5.6"
)

//go:embed peers scripts.sql chart.svg
var embedded embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{"quote": rig.Quote}).ParseFS(embedded, "scripts.sql", "peers/*.xml", "chart.svg"))

// render fills in one of the embedded templates. They are fixed, so a failure is a bug.
func render[T any](name string, data T) string {
	var text strings.Builder
	if err := templates.ExecuteTemplate(&text, name, data); err != nil {
		panic(err)
	}
	return text.String()
}

// cached returns a folder in the user's cache, and has fill fill it the first time.
func cached(name string, fill func(dir string) error) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "chronos", name)
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	log.Print("making ", dir)
	// The rename leaves the folder complete or absent.
	draft := dir + ".partial"
	defer os.RemoveAll(draft)
	if err := errors.Join(os.RemoveAll(draft), os.MkdirAll(draft, 0o750)); err != nil {
		return "", err
	}
	if err := fill(draft); err != nil {
		return "", err
	}
	return dir, os.Rename(draft, dir)
}

// installJars returns a folder with an engine's jars, from Maven Central.
func installJars(ctx context.Context, e engine, version string) (string, error) {
	return cached(string(e)+"-"+version, func(dir string) error {
		pom := filepath.Join(dir, "pom.xml")
		if err := os.WriteFile(pom, []byte(render(string(e)+".xml", version)), 0o600); err != nil {
			return err
		}
		_, err := process.Run(exec.CommandContext(ctx, "mvn", "--batch-mode", "--quiet", "--file", pom,
			"dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory="+dir))
		return err
	})
}

// installDuckDB returns the path of DuckDB's command, from PyPI.
func installDuckDB(ctx context.Context) (string, error) {
	dir, err := cached("duckdb-"+duckDBVersion, func(dir string) error {
		_, err := process.Run(exec.CommandContext(ctx, "python3", "-m", "pip", "install", "--quiet", "--target", dir, "duckdb-cli=="+duckDBVersion))
		return err
	})
	return filepath.Join(dir, "duckdb_cli", "duckdb"), err
}
