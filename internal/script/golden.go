package script

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// DefaultTimeout suits a golden test on a busy machine.
const DefaultTimeout = time.Minute

// TestOptions configure a golden test.
type TestOptions struct {
	// Update writes the expected output instead of comparing with it.
	Update  bool
	Timeout time.Duration
}

// Test runs the script x.sql at path, and returns an error unless its transcript is what x.out holds.
// It reports whether it changed x.out.
func Test(ctx context.Context, path string, options TestOptions) (updated bool, err error) {
	expected, err := loadPortable(expectedPath(path))
	missing := err != nil && sqlerr.From(err).Code == sqlerr.UndefinedFile
	switch {
	case missing && !options.Update:
		return false, fmt.Errorf("%s does not exist; run with --update to write it", expectedPath(path))
	case err != nil && !missing:
		return false, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, options.Timeout, fmt.Errorf("timed out after %v", options.Timeout))
	defer cancel()
	actual, err := Transcribe(ctx, path, func(*engine.Config) {})
	switch {
	case err != nil:
		return false, err
	case !missing && actual == expected.Text:
		return false, nil
	case options.Update:
		return true, os.WriteFile(expectedPath(path), []byte(actual), 0o666)
	}
	changes := string(diff.Diff(expected.Name, []byte(expected.Text), "actual", []byte(actual)))
	_, changes, _ = strings.Cut(changes, "\n")
	return false, fmt.Errorf("the output differs; if it is right, run with --update\n%s", changes)
}

func expectedPath(script string) string { return strings.TrimSuffix(script, ".sql") + ".out" }

// loadPortable reads a file as if its lines ended in LF alone.
func loadPortable(path string) (*Source, error) {
	source, err := Load(path)
	if err == nil {
		source.Text = strings.ReplaceAll(source.Text, "\r\n", "\n")
	}
	return source, err
}

// FindTests returns the scripts that paths name, and those in the folders that they name, at any depth.
// In a folder, one that another includes is a test only if it has an expected output. Finding none is an error.
func FindTests(paths []string) ([]string, error) {
	var scripts []string
	named, seen := map[string]bool{}, map[string]bool{}
	for _, root := range paths {
		found, isFolder, err := scriptsAt(root)
		if err != nil {
			return nil, err
		}
		for _, path := range found {
			named[path] = named[path] || !isFolder
			if !seen[path] {
				scripts, seen[path] = append(scripts, path), true
			}
		}
	}
	included := includedBy(scripts)
	scripts = slices.DeleteFunc(scripts, func(path string) bool {
		_, err := os.Stat(expectedPath(path))
		return errors.Is(err, fs.ErrNotExist) && included[absolute(path)] && !named[path]
	})
	if len(scripts) == 0 {
		return nil, sqlerr.New(sqlerr.UndefinedFile, "no tests found in %s", strings.Join(paths, ", ")).
			WithHint("A test is a script x.sql, with the output that it should print in x.out.")
	}
	return scripts, nil
}

func scriptsAt(root string) (scripts []string, isFolder bool, err error) {
	info, err := os.Stat(root)
	switch {
	case err != nil:
		return nil, false, readError(root, err)
	case !info.IsDir() && filepath.Ext(root) != ".sql":
		return nil, false, sqlerr.New(sqlerr.WrongObjectType, "%q is neither a .sql file nor a folder", root)
	case !info.IsDir():
		return []string{filepath.Clean(root)}, false, nil
	}
	err = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return readError(filepath.Join(root, name), err)
		}
		if !entry.IsDir() && filepath.Ext(name) == ".sql" {
			scripts = append(scripts, filepath.Join(root, name))
		}
		return nil
	})
	return scripts, true, err
}

// includedBy returns the absolute paths of the files that scripts include.
// It goes by lines, since the data of a COPY need not lex as SQL.
func includedBy(scripts []string) map[string]bool {
	included := map[string]bool{}
	for _, path := range scripts {
		source, err := Load(path)
		if err != nil {
			continue // Running it reports why.
		}
		for line := range strings.Lines(source.Text) {
			if name, target := parseDirective(strings.TrimSpace(line)); name == includeDirective {
				included[absolute(source.locate(target))] = true
			}
		}
	}
	return included
}

// absolute returns path as it is only if there is no working directory, where it cannot be opened either.
func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}
