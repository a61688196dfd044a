package script

import (
	"path/filepath"
	"strings"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/types"
)

// relativizer rewrites absolute paths as seen from a test's folder, so that its output is the same wherever it lies.
type relativizer struct {
	folder string
	// climbs is how many folders above that the test has named.
	climbs int
}

// note learns of a path that the test uses.
func (r *relativizer) note(path string) {
	if !filepath.IsAbs(path) {
		r.climbs = max(r.climbs, strings.Count(filepath.ToSlash(filepath.Clean(path))+"/", "../"))
	}
}

func (r *relativizer) noteStatement(statement ast.Statement) {
	var properties []ast.Property
	switch s := statement.(type) {
	case *ast.CreateStream:
		properties = s.With
	case *ast.CreateTable:
		properties = s.With
	case *ast.CreateAs:
		properties = s.With
	}
	for _, p := range properties {
		if strings.EqualFold(p.Name.Text, "PATH") {
			r.note(p.Value)
		}
	}
}

// load reads a script by its absolute path.
func (r *relativizer) load(path string) (*Source, error) {
	if relative, err := filepath.Rel(r.folder, path); err == nil {
		r.note(relative)
	}
	return loadPortable(path)
}

func (r *relativizer) text(s string) string {
	for dir, up := r.folder, 0; up <= r.climbs && dir != filepath.Dir(dir); dir, up = filepath.Dir(dir), up+1 {
		s = strings.ReplaceAll(s, dir+string(filepath.Separator), strings.Repeat("../", up))
	}
	return s
}

// batch returns a copy of b with its text rewritten. That must come before a table is fitted to it.
func (r *relativizer) batch(b *batch.Batch) *batch.Batch {
	b = b.Clone()
	for _, column := range b.Cols {
		for _, row := range b.Sel {
			if column.Type.Kind == types.String && !column.Nulls.Has(row) {
				column.Strings[row] = r.text(column.Strings[row])
			}
		}
	}
	return b
}
