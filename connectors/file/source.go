package file

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/format/textform"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// source is the files that a path or pattern names. Each is a partition, named
// by its path below the last folder that the pattern spells out.
type source struct {
	options *plan.FileOptions
	columns []types.Column
	root    Root
	pattern string
}

// NewSource returns the JSON Lines or CSV files at a relation's PATH: a file, a glob,
// or a folder with its subfolders. Hidden files are left out unless PATH names them.
// The source is bounded, unless follow is true and the relation has FOLLOW.
func NewSource(r *plan.Relation, root Root, follow bool) (connectors.Source, error) {
	options := r.Connector.File
	if options.Format != plan.JSON && options.Format != plan.CSV {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "reading files with FORMAT='%s' is not supported", options.Format).
			WithHint("Use FORMAT='JSON' or FORMAT='CSV'.")
	}
	pattern, err := root.Resolve(options.Path)
	if err != nil {
		return nil, err
	}
	s := &source{options: options, root: root, pattern: pattern}
	for _, c := range r.Columns {
		s.columns = append(s.columns, c.Column)
	}
	if follow && options.Follow {
		return newFollower(s), nil
	}
	return s, nil
}

// layoutOf returns the options for one file.
func (s *source) layoutOf(path string) textform.Options {
	o, format := s.options.Layout, s.options.Format
	if s.options.ByExtension {
		format = cmp.Or(plan.FormatOfFile(family(path)), format)
	}
	o.CSV, o.JSON = format == plan.CSV, format == plan.JSON
	return o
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
	files, err := s.list(ctx, s.base())
	switch {
	case err != nil:
		return nil, err
	case len(files) == 0 && s.options.Follow:
		// There are no rows yet, which is what a reader makes of a followed file that does not exist.
		return []connectors.Partition{{Name: ".none"}}, nil
	case len(files) == 0:
		return nil, sqlerr.New(sqlerr.UndefinedFile, "no files match %q", s.pattern)
	}
	partitions := make([]connectors.Partition, len(files))
	for i, f := range files {
		partitions[i] = connectors.Partition{Name: f.path, End: connectors.Position{Offset: f.Size()}}
	}
	return partitions, nil
}

// listed is a regular file, with its path below the source's base.
type listed struct {
	path string
	fs.FileInfo
}

// list returns the files that the pattern matches, in order of their paths.
func (s *source) list(ctx context.Context, base string) ([]listed, error) {
	l := listing{root: s.root, base: base}
	segments := strings.FieldsFunc(strings.TrimPrefix(s.pattern, base), func(r rune) bool { return r == filepath.Separator })
	err := l.add(ctx, ".", segments)
	slices.SortFunc(l.found, func(a, b listed) int { return cmp.Compare(a.path, b.path) })
	return l.found, err
}

// listing gathers the files below base.
type listing struct {
	root  Root
	base  string
	found []listed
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
	l.found = append(l.found, listed{filepath.ToSlash(name), info})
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
	if err != nil && !os.IsNotExist(err) {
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
		child := filepath.Join(name, entry.Name())
		// What is allowed of a folder is allowed of its plain files, and checking each is slow.
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && len(rest) == 0 {
			l.found = append(l.found, listed{filepath.ToSlash(child), info})
		} else if err := l.add(ctx, child, rest); err != nil {
			return err
		}
	}
	return nil
}
