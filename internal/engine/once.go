package engine

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/sql/ast"
)

// Replaces returns the stream or table that a CREATE OR REPLACE defines, or "" for any other statement.
func (st *Statement) Replaces() string {
	var name ast.Name
	var replace bool
	switch tree := st.AST.(type) {
	case *ast.CreateAs:
		name, replace = tree.Name, tree.Replace
	case *ast.CreateStream:
		name, replace = tree.Name, tree.Replace
	case *ast.CreateTable:
		name, replace = tree.Name, tree.Replace
	}
	if !replace {
		return ""
	}
	return name.Text
}

// ExecuteIfEdited is ExecuteOnce for a statement that Replaces a relation, after as many others that did. It runs
// whenever it differs from the last that had its place in a start-up script, so that an edit can be taken back.
func (s *Session) ExecuteIfEdited(ctx context.Context, statement *Statement, occurrence int) (*Result, error) {
	// Each edition leaves a mark without its text, by which the last is found, and one with it.
	mark := func(edition int, text string) []byte {
		digest := sha256.Sum256(fmt.Appendf(nil, "replacement %d of %q, edition %d: %s", occurrence, statement.Replaces(), edition, text))
		return digest[:]
	}
	last := 0
	for ; ; last++ {
		ran, err := catalog.HasRun(s.e.db, mark(last+1, ""))
		if err != nil {
			return nil, err
		}
		if !ran {
			break
		}
	}
	text := statement.onceText()
	return s.executeMarked(ctx, statement, mark(last, text), mark(last+1, ""), mark(last+1, text))
}

// ExecuteOnce is Execute for start-up scripts. A statement that changes what is stored
// runs once in the life of the data directory. It is known by its text, spacing aside,
// and by how many identical statements came before it.
func (s *Session) ExecuteOnce(ctx context.Context, statement *Statement, occurrence int) (*Result, error) {
	if _, backsUp := statement.AST.(*ast.Backup); !backsUp && !writesRows(statement.AST) && !changesCatalog(statement.AST) {
		return s.Execute(ctx, statement, nil)
	}
	digest, err := onceDigest(statement.AST, fmt.Appendf(nil, "%d %s", occurrence, statement.onceText()))
	if err != nil {
		return nil, err
	}
	return s.executeMarked(ctx, statement, digest, digest)
}

func (st *Statement) onceText() string {
	return strings.Join(strings.Fields(st.variables.Substitute(st.source.Text)), " ")
}

func writesRows(tree ast.Statement) bool {
	switch tree.(type) {
	case *ast.InsertValues, *ast.Update, *ast.Delete:
		return true
	}
	return false
}

// executeMarked runs a statement and commits some marks with it, unless one mark is there already.
func (s *Session) executeMarked(ctx context.Context, statement *Statement, unless []byte, marks ...[]byte) (*Result, error) {
	if ran, err := catalog.HasRun(s.e.db, unless); ran || err != nil {
		return done("SKIPPED"), err
	}
	if !writesRows(statement.AST) {
		// This one commits at once, and must not take along the marks of rows that wait for COMMIT.
		waiting := s.unmarked
		s.unmarked = nil
		defer func() { s.unmarked = waiting }()
	}
	s.unmarked = append(s.unmarked, marks...)
	r, err := s.Execute(ctx, statement, nil)
	if err != nil {
		s.unmarked = nil
	} else if len(s.unmarked) > 0 && s.transaction == nil {
		err = s.commitWrites(ctx, &writes{})
	}
	return r, err
}
