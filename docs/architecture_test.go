package docs_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

const module = "github.com/chronos-sql/chronos/"

// layers returns the row of each package that the layout's table names.
func layers(t *testing.T) map[string]int {
	_, layout, _ := strings.Cut(read(t, "architecture.md"), "## Layout")
	layout, _, _ = strings.Cut(layout, "\n## ")
	rows := map[string]int{}
	for row, line := range strings.Split(layout, "\n") {
		if cells, inTable := strings.CutPrefix(line, "|"); inTable {
			packages, _, _ := strings.Cut(cells, "|")
			for _, name := range codeSpan.FindAllString(packages, -1) {
				rows[strings.Trim(name, "`")] = row
			}
		}
	}
	return rows
}

func TestImportsPointDown(t *testing.T) {
	rows, root := layers(t), os.DirFS("..")
	for name := range rows {
		if _, err := fs.Stat(root, name); err != nil {
			t.Errorf("the layout names %s: %v", name, err)
		}
	}
	rowOf := func(name string) int {
		for folder := name; folder != "."; folder = path.Dir(folder) {
			if row, named := rows[folder]; named {
				return row
			}
		}
		t.Fatalf("the layout lacks %s", name)
		return 0
	}
	if err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name()[0] == '.' || entry.Name() == "testdata"):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join("..", name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			if imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module); ours && rowOf(imported) < rowOf(path.Dir(name)) {
				t.Errorf("%s imports %s, which is above it", name, imported)
			}
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
}
