package format

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/chronos-sql/chronos/connectors/format/textform"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// ErrLongRecord is the fault of a record that is longer than MaxLineBytes.
var ErrLongRecord = sqlerr.New(sqlerr.LimitExceeded, "the record is longer than %d MiB", MaxLineBytes>>20)

// ReadText returns the rows of COPY FROM's input, which have no event time. Each
// batch is borrowed until the next. It stops at the first error, and at a line
// that holds only `\.`, which may leave some of r unread.
func ReadText(r io.Reader, o textform.Options, columns []types.Column, notify func(*sqlerr.Error)) iter.Seq2[*batch.Batch, error] {
	return func(yield func(*batch.Batch, error) bool) {
		t := textReader{in: Plain(r, &o), buffer: make([]byte, HeadBytes), notify: notify, told: map[string]bool{}}
		b := batch.New(batch.TypesOf(columns))
		err := t.begin(o, columns)
		for err == nil && !t.records.stopped && (len(t.text) > 0 || !t.last) {
			if err = t.fill(b); err == nil && b.Len > 0 && !yield(b, nil) {
				return
			}
		}
		if err != nil {
			yield(nil, err)
			return
		}
		t.tell(t.shape.Unseen(t.seen))
	}
}

type textReader struct {
	in     io.Reader
	buffer []byte
	// text is the part of buffer that is yet to be cut, and last is true if no more will come.
	text []byte
	last bool

	shape   *Shape
	decoder Decoder
	records Records
	// seen holds, from the first JSON record, the fields that any has had.
	seen   []bool
	notify func(*sqlerr.Error)
	told   map[string]bool
}

func (t *textReader) begin(o textform.Options, columns []types.Column) error {
	reading := Reading{Name: "the input", Copy: true}
	for at := range columns {
		reading.Read = append(reading.Read, at)
	}
	err := checkListed(columns, slices.Concat(o.ForceNull, o.ForceNotNull)...)
	for err == nil && t.shape == nil {
		if err = t.readMore(); err == nil {
			t.shape, err = Examine(t.text, t.last, columns, o, reading)
		}
	}
	if err != nil {
		return err
	}
	t.text, t.records.Line, t.decoder = t.text[t.shape.Start:], t.shape.Lines, t.shape.NewDecoder()
	t.tell(t.shape.Notices)
	return nil
}

func (t *textReader) readMore() (err error) {
	if len(t.text) > MaxLineBytes {
		return fmt.Errorf("line %d: %w", t.records.Line+1, ErrLongRecord)
	}
	if len(t.text) > len(t.buffer)/2 && len(t.buffer) <= MaxLineBytes {
		t.buffer = make([]byte, min(2*len(t.buffer), MaxLineBytes+1))
	}
	t.text, err = Fill(t.in, t.buffer, copy(t.buffer, t.text))
	if t.last = errors.Is(err, io.EOF); t.last {
		return nil
	}
	return err
}

// fill makes b the next rows, if any are whole.
func (t *textReader) fill(b *batch.Batch) error {
	t.records.Reset(t.records.Line)
	used := t.shape.Cut(&t.records, t.text, t.last, batch.DefaultRows)
	t.text = t.text[used:]
	t.tell(t.records.Notices)
	if b.Reset(len(t.records.Text)); used == 0 {
		return t.readMore()
	}
	for row := range b.Time {
		b.Time[row] = batch.NoTime
	}
	var first error
	DecodeAll(t.decoder, t.records.Text, b.Cols, 0, func(row int32, err error) {
		if first != nil {
			return
		}
		separator := ":"
		if _, inColumn := errors.AsType[*columnError](err); inColumn {
			separator = ","
		}
		first = fmt.Errorf("line %d%s %w", t.records.Lines[row], separator, err)
	})
	if first != nil {
		return first
	}
	if objects, ok := t.decoder.(ObjectDecoder); ok && b.Len > 0 {
		if t.seen == nil {
			t.seen = make([]bool, len(b.Cols))
		}
		objects.TakeSeen(t.seen)
	}
	return nil
}

func (t *textReader) tell(notices []Notice) {
	for _, notice := range notices {
		if !t.told[notice.Subject] {
			t.told[notice.Subject] = true
			t.notify(notice.Error)
		}
	}
}
