package file

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// source is the files that a path or pattern names. Each is a partition, named
// by its path below the last folder that the pattern spells out.
type source struct {
	relation *plan.Relation
	root     Root
	pattern  string
}

// NewSource returns the JSON Lines or CSV files at a relation's PATH: a file, a glob,
// or a folder with its subfolders. Hidden files are left out unless PATH names them.
func NewSource(r *plan.Relation, root Root) (connectors.Source, error) {
	options := r.Connector.File
	if options.Format != plan.JSON && options.Format != plan.CSV {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "reading files with FORMAT='%s' is not supported", options.Format).
			WithHint("Use FORMAT='JSON' or FORMAT='CSV'.")
	}
	pattern, err := root.Resolve(options.Path)
	if err != nil {
		return nil, err
	}
	return &source{relation: r, root: root, pattern: pattern}, nil
}

func (s *source) Bounded() bool { return true }

func (s *source) Close() {}

// base returns the folder that the names of partitions start from.
func (s *source) base() string {
	if isDir(s.pattern) {
		return s.pattern
	}
	base := filepath.Dir(s.pattern)
	for strings.ContainsAny(base, "*?[") && !isDir(base) {
		base = filepath.Dir(base)
	}
	return base
}

func (s *source) Partitions(ctx context.Context) ([]connectors.Partition, error) {
	l := listing{root: s.root, base: s.base()}
	var segments []string
	if rest := strings.TrimPrefix(s.pattern, l.base); rest != "" {
		segments = strings.FieldsFunc(rest, func(r rune) bool { return r == filepath.Separator })
	}
	if err := l.add(ctx, ".", segments); err != nil {
		return nil, err
	}
	if len(l.found) == 0 {
		return nil, sqlerr.New(sqlerr.UndefinedFile, "no files match %q", s.pattern)
	}
	slices.SortFunc(l.found, func(a, b connectors.Partition) int { return cmp.Compare(a.Name, b.Name) })
	return l.found, nil
}

// listing gathers the files below base.
type listing struct {
	root  Root
	base  string
	found []connectors.Partition
}

// add gathers what the remaining segments of the pattern match below name, or all of it if none remain.
func (l *listing) add(ctx context.Context, name string, segments []string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	path := filepath.Join(l.base, name)
	if l.root.excludes(followLinks(path)) {
		return nil
	}
	if _, err := l.root.admit(path); err != nil {
		return err
	}
	info, err := os.Stat(path)
	switch {
	case os.IsNotExist(err):
		return nil
	case err != nil:
		return ioError("read", path, err)
	case info.IsDir():
		return l.addChildren(ctx, name, segments)
	case len(segments) > 0:
		return nil
	case !info.Mode().IsRegular():
		return sqlerr.New(sqlerr.WrongObjectType, "%q is not a regular file", path).
			WithHint("A source must be readable again from any position. Save the data to a file first.")
	}
	l.found = append(l.found, connectors.Partition{Name: filepath.ToSlash(name), End: connectors.Position{Offset: info.Size()}})
	return nil
}

func (l *listing) addChildren(ctx context.Context, name string, segments []string) error {
	path := filepath.Join(l.base, name)
	segment, rest := "*", segments
	if len(segments) > 0 {
		segment, rest = segments[0], segments[1:]
		// A name that exists means itself, even if it holds brackets.
		if _, err := os.Lstat(filepath.Join(path, segment)); err == nil {
			return l.add(ctx, filepath.Join(name, segment), rest)
		}
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return ioError("list", path, err)
	}
	for _, entry := range entries {
		matched, err := filepath.Match(segment, entry.Name())
		if err != nil {
			return sqlerr.New(sqlerr.InvalidParameterValue, "%q in PATH is not a valid pattern", segment)
		}
		// A link to a folder could lead in a circle, so only the pattern follows one.
		circular := len(segments) == 0 && entry.Type() == os.ModeSymlink && isDir(filepath.Join(path, entry.Name()))
		if !matched || circular || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		if err := l.add(ctx, filepath.Join(name, entry.Name()), rest); err != nil {
			return err
		}
	}
	return nil
}
