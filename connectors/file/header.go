package file

import (
	"bytes"
	"fmt"

	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// headerBytes is how much of a CSV file is searched for its header, unless its first line is longer.
const headerBytes = 64 << 10

// readHeader sets a CSV file's decoder and, at the start of the file, moves past the header.
func (r *reader) readHeader(in *input) error {
	text, last, err := r.fill(in, in.start, headerBytes)
	if in.ended = len(text) == 0; err != nil || in.ended {
		return err
	}
	if end := bytes.LastIndexByte(text, '\n'); !last && end >= 0 {
		text = text[:end+1]
	}
	header, err := format.FindCSVHeader(text, r.columns)
	if err != nil {
		return fmt.Errorf("file %q: %w", in.path, err)
	}
	in.decoder, in.dialect, in.keepBlank = header.NewDecoder(r.options.Columns), header.Dialect, header.Width == 1
	if in.at.Offset > in.start {
		return nil
	}
	if title := text[:header.Start]; len(bytes.TrimSpace(title)) > 0 {
		r.tell("title", sqlerr.New(sqlerr.Success, "the header of file %s is on line %d, and what is above it is not read",
			in.name, 1+bytes.Count(title, newline)))
	}
	for _, column := range r.options.Columns {
		if !header.Has(column) {
			r.tellAbsent(column, "the header of file "+in.name+" does not name")
		}
	}
	return in.advance(int64(header.End), int64(bytes.Count(text[:header.End], newline)))
}

// checkFields notes which columns a JSON file's latest records had and, at its end, tells of those that none had.
func (r *reader) checkFields(in *input, hadRows bool) {
	if hadRows && in.whole && in.seen == nil {
		in.seen = make([]bool, len(r.options.Columns))
	}
	r.json.TakeSeen(in.seen)
	for i, seen := range in.seen {
		if in.ended && !seen {
			r.tellAbsent(r.options.Columns[i], "no record of file "+in.name+" has")
		}
	}
}

func (r *reader) tellAbsent(column int, lacks string) {
	name := r.columns[column].Name
	r.tell("column "+name, sqlerr.New(sqlerr.Warning, `%s the column "%s", so it is NULL`, lacks, name).
		WithHint("Check its spelling in CREATE STREAM."))
}

// tell adds a notice to the next chunk, unless one on its subject has been given for another file.
func (r *reader) tell(subject string, notice *sqlerr.Error) {
	if !r.told[subject] {
		r.told[subject], r.notices = true, append(r.notices, notice)
	}
}
