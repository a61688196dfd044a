package main

import (
	"context"
	"embed"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"text/template"

	"github.com/chronos-sql/chronos/bench/internal/process"
)

const (
	flinkVersion   = "2.2.1"
	streamsVersion = "4.4.0"
	duckDBVersion  = "1.5.6"
)

//go:embed peers chart.svg
var embedded embed.FS

var templates = template.Must(template.ParseFS(embedded, "peers/*.sql", "peers/*.xml", "chart.svg"))

// render fills in one of the embedded templates. They are fixed, so a failure is a bug.
func render[T any](name string, data T) string {
	var text strings.Builder
	if err := templates.ExecuteTemplate(&text, name, data); err != nil {
		panic(err)
	}
	return text.String()
}

// installed returns the folder in the user's cache that has an engine, and has fetch fill it the first time.
func installed(e engine, version string, fetch func(dir string) error) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "chronos", string(e)+"-"+version)
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	log.Printf("installing %s into %s", titles[e], dir)
	// The rename leaves the folder complete or absent.
	draft := dir + ".partial"
	defer os.RemoveAll(draft)
	if err := os.MkdirAll(draft, 0o750); err != nil {
		return "", err
	}
	if err := fetch(draft); err != nil {
		return "", err
	}
	return dir, os.Rename(draft, dir)
}

// installJars returns a folder with an engine's jars, from Maven Central.
func installJars(ctx context.Context, e engine, version string) (string, error) {
	return installed(e, version, func(dir string) error {
		pom := filepath.Join(dir, "pom.xml")
		if err := os.WriteFile(pom, []byte(render(string(e)+".xml", version)), 0o600); err != nil {
			return err
		}
		_, err := process.Output(exec.CommandContext(ctx, "mvn", "--batch-mode", "--quiet", "--file", pom,
			"dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory="+dir))
		return err
	})
}

// installDuckDB returns the path of DuckDB's command, from PyPI.
func installDuckDB(ctx context.Context) (string, error) {
	dir, err := installed(duckDB, duckDBVersion, func(dir string) error {
		_, err := process.Output(exec.CommandContext(ctx, "python3", "-m", "pip", "install", "--quiet", "--target", dir, "duckdb-cli=="+duckDBVersion))
		return err
	})
	return filepath.Join(dir, "duckdb_cli", "duckdb"), err
}

// A privateKafka is a broker that tools/kafka runs for this race alone.
type privateKafka struct{ tool, dir string }

func newPrivateKafka(ctx context.Context, scratch string) (privateKafka, error) {
	goMod, err := process.Output(exec.CommandContext(ctx, "go", "env", "GOMOD"))
	return privateKafka{filepath.Join(filepath.Dir(goMod), "tools", "kafka"), filepath.Join(scratch, "kafka")}, err
}

func (k privateKafka) start(ctx context.Context, port int) (address string, pid int, err error) {
	log.Print("starting Kafka")
	if address, err = process.Output(exec.CommandContext(ctx, k.tool, "start", k.dir, strconv.Itoa(port))); err != nil {
		return "", 0, err
	}
	recorded, err := os.ReadFile(filepath.Join(k.dir, "pid"))
	if err != nil {
		return "", 0, err
	}
	_, err = fmt.Sscan(string(recorded), &pid)
	return address, pid, err
}

func (k privateKafka) stop() {
	if _, err := process.Output(exec.Command(k.tool, "stop", k.dir)); err != nil {
		log.Print(err)
	}
}
