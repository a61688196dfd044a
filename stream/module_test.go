//go:build integration

package stream_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestExamplesRunInAModuleOfTheirOwn(t *testing.T) {
	root, err := filepath.Abs("..")
	check(t, err)
	module := t.TempDir()
	sums, err := os.ReadFile(filepath.Join(root, "go.sum"))
	check(t, err)
	check(t, os.WriteFile(filepath.Join(module, "go.sum"), sums, 0o600))
	goTool := func(input string, args ...string) string {
		t.Helper()
		var diagnostics strings.Builder
		command := exec.CommandContext(t.Context(), "go", args...)
		command.Dir, command.Stdin, command.Stderr = module, strings.NewReader(input), &diagnostics
		output, err := command.Output()
		if err != nil {
			t.Fatalf("go %v: %v\n%s", args, err, &diagnostics)
		}
		return string(output)
	}
	const chronos = "github.com/chronos-sql/chronos"
	goTool("", "mod", "init", "example.com/mine")
	goTool("", "mod", "edit", "-require", chronos+"@v0.0.0", "-replace", chronos+"="+root)
	for example, want := range map[string]string{
		"wordcount": "a 2\nb 1\n",
		"fraud":     "card 1111: 72000 cents at 10:00:20, 20s after 50 cents\ncard 3333: 90000 cents at 10:00:33, 3s after 10 cents\n",
	} {
		check(t, os.CopyFS(filepath.Join(module, example), os.DirFS(filepath.Join(root, "examples", example))))
		if got := goTool("a b\na\n", "run", "-mod=mod", "./"+example); got != want {
			t.Errorf("%s printed %q, want %q", example, got, want)
		}
	}
}
