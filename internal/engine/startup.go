package engine

import (
	"context"
	"crypto/pbkdf2"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/cockroachdb/pebble/v2"

	"github.com/chronos-sql/chronos/internal/auth"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/sql/ast"
)

// ExecuteOnce is Execute for start-up scripts. A statement that changes what is stored runs once in the life of the
// data directory. It is known by its text, spacing aside, and by how many like it the session has been given before.
func (s *Session) ExecuteOnce(ctx context.Context, statement *Statement) (*Result, error) {
	tree, text := statement.AST, strings.Join(strings.Fields(statement.variables.Substitute(statement.source.Text)), " ")
	if execute, executes := tree.(*ast.Execute); executes {
		if p, err := s.prepared.find(execute.Name); err == nil {
			tree = p.AST
		}
	}
	if name := replaces(tree); name != "" {
		return s.executeIfEdited(ctx, statement, fmt.Sprintf("replacement %d of %q", s.countOnce("replace "+name), name), text)
	}
	if _, backsUp := tree.(*ast.Backup); !backsUp && !writesRows(tree) && !changesCatalog(tree) {
		return s.Execute(ctx, statement, nil)
	}
	digest, err := onceDigest(tree, fmt.Appendf(nil, "%d %s", s.countOnce(text), text))
	if err != nil {
		return nil, err
	}
	return s.executeMarked(ctx, statement, writesRows(tree), digest, digest)
}

// countOnce counts a start-up statement, and returns how many of its kind came before it.
func (s *Session) countOnce(kind string) int {
	if s.occurrences == nil {
		s.occurrences = map[string]int{}
	}
	s.occurrences[kind]++
	return s.occurrences[kind] - 1
}

// replaces returns the stream or table that a CREATE OR REPLACE defines, or "" for any other statement.
func replaces(statement ast.Statement) string {
	var name ast.Name
	var replace bool
	switch tree := statement.(type) {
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

// executeIfEdited runs a CREATE OR REPLACE whenever its text differs from that of the
// last one that had its place in a start-up script, so that an edit can be taken back.
func (s *Session) executeIfEdited(ctx context.Context, statement *Statement, place, text string) (*Result, error) {
	// Each edition leaves a mark without its text, by which the last is found, and one with it.
	mark := func(edition int, text string) []byte {
		digest := sha256.Sum256(fmt.Appendf(nil, "%s, edition %d: %s", place, edition, text))
		return digest[:]
	}
	for last := 0; ; last++ {
		if ran, err := catalog.HasRun(s.e.db, mark(last+1, "")); err != nil {
			return nil, err
		} else if !ran {
			return s.executeMarked(ctx, statement, false, mark(last, text), mark(last+1, ""), mark(last+1, text))
		}
	}
}

// executeMarked runs a statement and commits some marks with it, unless one mark is there already.
func (s *Session) executeMarked(ctx context.Context, statement *Statement, writesRows bool, unless []byte, marks ...[]byte) (*Result, error) {
	if ran, err := catalog.HasRun(s.e.db, unless); ran || err != nil {
		return done("SKIPPED"), err
	}
	if !writesRows {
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

// mark adds to b the marks that wait.
func (s *Session) mark(b *pebble.Batch) error {
	for _, digest := range s.unmarked {
		if err := catalog.MarkRun(b, digest); err != nil {
			return err
		}
	}
	s.unmarked = nil
	return nil
}

func (e *Engine) anyHasRun(digests [][]byte) (bool, error) {
	for _, digest := range digests {
		if ran, err := catalog.HasRun(e.db, digest); ran || err != nil {
			return ran, err
		}
	}
	return false, nil
}

// onceDigest returns what is stored to know a start-up statement by. If that may hold a password, it is as hard to guess from as a verifier.
func onceDigest(statement ast.Statement, text []byte) ([]byte, error) {
	var user string
	switch tree := statement.(type) {
	case *ast.CreateUser:
		user = tree.Name.Text
	case *ast.AlterUser:
		user = tree.Name.Text
	default:
		digest := sha256.Sum256(text)
		return digest[:], nil
	}
	return pbkdf2.Key(sha256.New, string(text), []byte("start-up statement for "+user), auth.Iterations, sha256.Size)
}
