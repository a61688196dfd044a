package docs_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/sql"
)

var update = flag.Bool("update", false, "rewrite the generated part of functions.md")

const (
	functionsPage = "functions.md"
	// generatedMark ends the part of the page that is written by hand.
	generatedMark = "-update -->\n"
	arrow         = " → "
)

// allFunctions lists scalar functions first, and each kind by category and name.
func allFunctions() (all []expr.Doc) {
	byKind := planner.Functions()
	for _, kind := range []string{"scalar", "aggregate", "table", "window"} {
		all = append(all, slices.SortedFunc(slices.Values(byKind[kind]), func(a, b expr.Doc) int {
			return cmp.Or(cmp.Compare(a.Category, b.Category), cmp.Compare(a.Name, b.Name))
		})...)
	}
	return all
}

func TestFunctionReference(t *testing.T) {
	page := read(t, functionsPage)
	introduction, _, _ := strings.Cut(page, generatedMark)
	want := introduction + generatedMark + functionTables(allFunctions())
	if *update {
		write(t, functionsPage, want)
	} else if page != want {
		t.Errorf("%s is stale: run go test ./docs -run %s -update", functionsPage, t.Name())
	}
}

func functionTables(functions []expr.Doc) string {
	synonyms := map[string][]string{}
	for _, f := range functions {
		synonyms[f.SynonymOf] = append(synonyms[f.SynonymOf], code(f.Name))
	}
	var tables strings.Builder
	category := ""
	for _, f := range functions {
		if f.SynonymOf != "" {
			continue
		}
		if f.Category != category {
			category = f.Category
			fmt.Fprintf(&tables, "\n## %s\n\n| Function | Gives | Example |\n|---|---|---|\n", category)
		}
		summary := markup.Replace(f.Summary)
		if names := synonyms[f.Name]; names != nil {
			summary += " Also " + strings.Join(names, ", ") + "."
		}
		call, result, _ := strings.Cut(f.Example, arrow)
		fmt.Fprintf(&tables, "| %s | %s | %s |\n", code(f.Signature), summary, code(call)+arrow+code(result))
	}
	return tables.String()
}

var markup = strings.NewReplacer(`\`, `\\`, "|", `\|`, "*", `\*`, "$", `\$`, "<", `\<`, "~", `\~`)

func code(text string) string { return "`" + strings.ReplaceAll(text, "|", `\|`) + "`" }

func TestFunctionExamples(t *testing.T) {
	e, err := engine.Open(engine.Config{DataDir: "/data", FS: vfs.NewMem(), MemoryLimit: 1 << 30, Parallelism: 1})
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	session := e.NewSession(engine.SessionOptions{})
	defer session.Close()
	for _, setUp := range []string{
		"CREATE STREAM readings (x INTEGER, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '1' SECOND)",
		"INSERT INTO readings VALUES (1, '2026-01-01'), (3, '2026-01-02'), (3, '2026-01-03'), (9, '2026-01-04')",
	} {
		if _, err := answer(t.Context(), session, setUp); err != nil {
			t.Fatal(err)
		}
	}
	for _, f := range allFunctions() {
		call, want, ok := strings.Cut(f.Example, arrow)
		if !ok || f.Category == "" {
			t.Errorf("%s lacks an example or a category", f.Name)
		} else if got, err := answer(t.Context(), session, "SELECT "+call); err != nil || got != want {
			t.Errorf("%s: got %s, %v; want %s", call, got, err, want)
		}
	}
}

// answer returns the first column of a statement's rows.
func answer(ctx context.Context, session *engine.Session, text string) (string, error) {
	source, _, err := sql.Next(text, 0)
	if err != nil {
		return "", err
	}
	statement, err := session.Parse(source)
	if err != nil {
		return "", err
	}
	result, err := session.Execute(ctx, statement, nil)
	if err != nil {
		return "", err
	}
	defer result.Close()
	var values []string
	for result.Columns != nil {
		b, err := result.Next(ctx)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return "", err
		}
		for _, row := range b.Sel {
			values = append(values, strings.Clone(b.Cols[0].Get(row).String()))
		}
	}
	return strings.Join(values, "; "), nil
}
