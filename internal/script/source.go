// Package script runs files of SQL on an engine: for the run command, for a
// server's start, and as golden tests.
//
// A script is statements, the lines of data after a COPY … FROM STDIN, and
// directives, which are lines that start with a backslash. Every function uses
// a session of its own, and any number may be called at once.
package script

import (
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/connectors/format/textform"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const includeDirective = `\i`

// Source is the text of a script.
type Source struct {
	// Name stands for the script in errors. The files that it includes are found from Name's folder.
	Name string
	Text string
	// file is nil unless the script came from one.
	file fs.FileInfo
}

// Load reads the script at path.
func Load(path string) (*Source, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, readError(path, err)
	}
	defer f.Close()
	source, err := Read(path, f)
	if err != nil {
		return nil, err
	}
	source.file, err = f.Stat()
	return source, err
}

// Read reads a script to its end. It means the same with any line ends, even inside a string.
func Read(name string, r io.Reader) (*Source, error) {
	var text strings.Builder
	if _, err := io.Copy(&text, format.Plain(r, &textform.Options{})); err != nil {
		return nil, readError(name, err)
	}
	return &Source{Name: name, Text: strings.ReplaceAll(strings.TrimPrefix(text.String(), format.ByteOrderMark), "\r\n", "\n")}, nil
}

func readError(name string, err error) error {
	code := sqlerr.IOError
	if errors.Is(err, fs.ErrNotExist) {
		code = sqlerr.UndefinedFile
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	return sqlerr.New(code, "cannot read %q: %v", name, err)
}

// locate returns the path of a file that the script names.
func (s *Source) locate(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(s.Name), path)
}

// step is one statement or directive.
type step struct {
	sql.Statement
	source *Source
	// end is where the search for the source's next step starts.
	end int
}

// loader reads an included script.
type loader func(path string) (*Source, error)

// steps returns a script's steps, with those of an included file after its \i.
// A step that comes with an error only gives the error's place.
func (s *Source) steps(load loader) iter.Seq2[*step, error] {
	return func(yield func(*step, error) bool) { s.walk(load, nil, yield) }
}

func (s *Source) walk(load loader, outer []*Source, yield func(*step, error) bool) bool {
	outer = append(outer, s)
	for at := 0; ; {
		statement, end, err := sql.Next(s.Text, at)
		if err == nil && statement.Text == "" {
			return true
		}
		current := &step{Statement: statement, source: s, end: end}
		var included *Source
		if name, _ := current.directive(); name == includeDirective {
			included, err = current.include(load, outer)
		}
		if !yield(current, err) || included != nil && !included.walk(load, outer, yield) {
			return false
		}
		at = current.end
	}
}

// directive returns a directive's name and what follows it, less any comment. A statement has neither.
func (s *step) directive() (name, argument string) {
	if !s.Directive {
		return "", ""
	}
	return parseDirective(s.Text)
}

func parseDirective(line string) (name, argument string) {
	line, _, _ = strings.Cut(line, " --")
	line = strings.TrimRight(line, "; \t")
	space := strings.IndexFunc(line, unicode.IsSpace)
	if space < 0 {
		return line, ""
	}
	return line[:space], strings.Trim(strings.TrimSpace(line[space:]), "'")
}

func (s *step) include(load loader, outer []*Source) (*Source, error) {
	_, path := s.directive()
	if path == "" {
		return nil, sqlerr.New(sqlerr.SyntaxError, `\i needs the name of a file`)
	}
	path = s.source.locate(path)
	included, err := load(path)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(outer, func(o *Source) bool { return os.SameFile(o.file, included.file) }) {
		return nil, sqlerr.New(sqlerr.InvalidDefinition, "%q includes itself", path)
	}
	return included, nil
}

// endLine extends the step over the rest of its line, and reports false instead if more SQL is there.
func (s *step) endLine() bool {
	if s.source.Text[s.end-1] == '\n' {
		return true
	}
	rest, _, _ := strings.Cut(s.source.Text[s.end:], "\n")
	if next, _, err := sql.Next(rest, 0); err != nil || next.Text != "" {
		return false
	}
	s.end = min(s.end+len(rest)+1, len(s.source.Text))
	return true
}

// takeData extends the step over the lines that follow it, up to `\.` or the script's end, and returns them.
func (s *step) takeData() (string, error) {
	if !s.endLine() {
		return "", sqlerr.New(sqlerr.SyntaxError, "COPY … FROM STDIN must end its line").
			WithHint(`Put the rows on the lines that follow, and end them with \. on a line of its own.`)
	}
	start := s.end
	for line := range strings.Lines(s.source.Text[start:]) {
		s.end += len(line)
		if strings.TrimRight(line, " \t\r\n") == `\.` {
			return s.source.Text[start : s.end-len(line)], nil
		}
	}
	return s.source.Text[start:], nil
}
