package format

import (
	"bytes"
	"regexp"

	"github.com/chronos-sql/chronos/connectors/format/textform"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// HeadBytes is how much of a text to give Examine at first.
const HeadBytes = 64 << 10

// ByteOrderMark may start a text in UTF-8.
const ByteOrderMark = "\uFEFF"

var newline = []byte{'\n'}

// Reading is who reads a text, and for what.
type Reading struct {
	// Name stands for the text in notices.
	Name string
	// Read lists the positions of the columns to decode.
	Read []int
	// Copy is true to follow PostgreSQL's COPY wherever that would accept the text.
	Copy bool
}

// Notice tells of something odd in a text. Those on one Subject say much the same.
type Notice struct {
	Subject string
	*sqlerr.Error
}

// Shape is how one text holds its rows. Once made it is safe for concurrent use.
type Shape struct {
	Reading
	// Start is the offset of the first record, and Lines counts those before it.
	Start   int
	Lines   int64
	Notices []Notice

	options textform.Options
	columns []types.Column
	// spread is true for JSON objects that are not one to a line.
	spread bool

	dialect dialect
	headed  bool
	// width is how many cells a record has. Sources holds the one that each column takes, or -1.
	width   int
	sources []int
}

var (
	// separatorLine is how a CSV file tells Excel its delimiter.
	separatorLine = regexp.MustCompile(`^(?i)"?sep=([[:punct:]\t])"?[,;\t]*\r?\n`)
	// spreadJSON is the start of an array of objects, or of an object on several lines.
	spreadJSON = regexp.MustCompile(`^\s*(\[\s*[{\]]|\{[ \t\r]*\n)`)
)

// Examine finds the shape of a text from its head, which is all of it if last. It returns nil if it needs more.
func Examine(head []byte, last bool, columns []types.Column, o textform.Options, r Reading) (*Shape, error) {
	s := &Shape{Reading: r, options: o, columns: columns, dialect: dialectOf(&o)}
	s.dialect.postgres, s.dialect.padded = r.Copy, o.Trim && o.Delimiter != ' '
	text := bytes.TrimPrefix(head, []byte(ByteOrderMark))
	for found := true; found && s.Lines < int64(o.SkipRows); s.Lines++ {
		_, text, found = bytes.Cut(text, newline)
	}
	s.Start = len(head) - len(text)
	if o.JSON {
		if s.spread = spreadJSON.Match(text); !last && !s.spread && len(bytes.Trim(text, "[{ \t\r\n")) == 0 || !last && len(head) < len(ByteOrderMark) {
			return nil, nil
		}
		return s, nil
	}
	if line := separatorLine.FindSubmatch(text); line != nil && o.CSV && line[1][0] != s.dialect.quote && (!r.Copy || len(columns) > 1) {
		if o.Delimiter == 0 {
			s.options.Delimiter, s.dialect.delimiter = line[1][0], line[1][0]
		}
		text, s.Start, s.Lines = text[len(line[0]):], s.Start+len(line[0]), s.Lines+1
	}
	if !last {
		if text = text[:bytes.LastIndexByte(text, '\n')+1]; len(text) == 0 || !r.Copy && isBlank(text) {
			return nil, nil
		}
	}
	if len(text) == 0 || !r.Copy && isBlank(text) {
		s.byPosition(nil, 0)
		s.Start = len(head)
		return s, nil
	}
	size, err := s.findCells(text)
	s.Start, s.Lines = s.Start+size, s.Lines+int64(bytes.Count(text[:size], newline))
	return s, err
}

// IsJSON reports whether the records are JSON objects. All such shapes of the same columns and options can share a decoder.
func (s *Shape) IsJSON() bool { return s.options.JSON }

// ByLine reports whether each record starts a line.
func (s *Shape) ByLine() bool { return !s.spread }

// NewDecoder returns a decoder of the columns that are read. For JSON it is an ObjectDecoder.
func (s *Shape) NewDecoder() Decoder {
	if !s.options.JSON {
		return s.newCellDecoder(s.Read)
	}
	var read []types.Column
	for _, at := range s.Read {
		read = append(read, s.columns[at])
	}
	d, spelling := newObjectDecoder(read), spellingOf(&s.options)
	d.values.spelling = &spelling
	return d
}

// Unseen tells of the columns that no JSON record has had, given what an ObjectDecoder has seen.
func (s *Shape) Unseen(seen []bool) (notices []Notice) {
	for i, had := range seen {
		if !had {
			notices = append(notices, s.absence(s.Read[i], "no record of "+s.Name+" has"))
		}
	}
	return notices
}

func (s *Shape) absence(column int, lacks string) Notice {
	name := s.columns[column].Name
	return Notice{"column " + name, sqlerr.New(sqlerr.Warning, `%s the column "%s", so it is NULL`, lacks, name).
		WithHint("Check its spelling in CREATE STREAM.")}
}

func (s *Shape) tell(subject string, notice *sqlerr.Error) {
	s.Notices = append(s.Notices, Notice{subject, notice})
}
