package file

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"iter"
	"slices"
	"time"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/connectors/format/textform"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

var opColumn = types.Column{Name: "_op", Type: types.Of(types.String)}

type sink struct {
	root Root
	path string
	// writer is escaped for use in a file's name.
	writer       string
	rollBytes    int64
	rollInterval time.Duration
	// partitionBy is the position of the column that picks a subfolder, or -1.
	partitionBy   int
	partitionName string
	lines         lineEncoder
	open          func(path string) (folder, error)

	// ledger is nil until Recover succeeds, and after any error.
	ledger   *ledger
	position int64
}

// NewSink returns a sink that writes JSON Lines or CSV files into the folder at a
// relation's PATH. A file is named for writer and the position of its first row,
// and appears whole. Any number of writers can share a folder.
func NewSink(r *plan.Relation, writer string, root Root) (connectors.Sink, error) {
	options := r.Connector.File
	path, err := root.Resolve(options.Path)
	if err != nil {
		return nil, err
	}
	lines, err := newLineEncoder(r)
	if err != nil {
		return nil, err
	}
	partitionBy := slices.IndexFunc(r.Columns, func(c plan.Column) bool { return c.Name == options.PartitionBy })
	if options.PartitionBy == "" {
		partitionBy = -1
	} else if partitionBy < 0 {
		return nil, sqlerr.New(sqlerr.UndefinedColumn, "cannot partition files by %q: %q has no such column", options.PartitionBy, r.Name)
	}
	return &sink{
		root: root, path: path, writer: escape(writer), lines: lines, open: root.openFolder,
		rollBytes:    options.RollBytes,
		rollInterval: time.Duration(options.RollInterval) * time.Microsecond,
		partitionBy:  partitionBy, partitionName: escape(options.PartitionBy),
	}, nil
}

func (s *sink) Linger() (int64, time.Duration) { return s.rollBytes, s.rollInterval }

func (s *sink) Recover(context.Context) (int64, error) {
	s.Close()
	opened, err := s.open(s.path)
	if err != nil {
		return 0, ioError("open the folder", s.path, err)
	}
	s.ledger = &ledger{folder: opened, home: ledgerPrefix + s.writer}
	if s.position, err = s.ledger.recover(); err != nil {
		s.Close()
		return 0, s.failure(err)
	}
	return s.position, nil
}

func (s *sink) Publish(ctx context.Context, from, to int64, rows iter.Seq2[*batch.Batch, error]) error {
	if s.ledger == nil || from < s.position {
		return sqlerr.New(sqlerr.InternalError, "the sink at %q must be recovered before it takes rows from position %d", s.path, from)
	}
	if err := s.publish(ctx, to, rows); err != nil {
		s.Close()
		return err
	}
	s.position = to
	return nil
}

func (s *sink) publish(ctx context.Context, to int64, rows iter.Seq2[*batch.Batch, error]) error {
	p := publication{sink: s, growing: map[string]*stagedFile{}}
	for b, err := range rows {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if err := p.add(b); err != nil {
			return s.failure(err)
		}
	}
	if err := p.flush(true); err != nil {
		return s.failure(err)
	}
	if err := s.ledger.commit(to, p.files); err != nil {
		return s.failure(err)
	}
	return nil
}

func (s *sink) failure(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return sqlerr.New(sqlerr.ObjectNotInRequiredState,
			"cannot write to %q: its hidden files were removed, or another server took over this query's output", s.path)
	}
	return ioError("write to", s.path, err)
}

func (s *sink) Close() {
	if s.ledger != nil {
		s.ledger.Close()
		s.ledger = nil
	}
}

// lineEncoder writes the lines of a sink's files.
type lineEncoder struct {
	format.Encoder
	*compressor
	extension string
	header    []byte
	// shown lists the positions of the columns that are written.
	shown []int
	// ops is the last column, where the relation deletes.
	ops     *batch.Vector
	vectors []*batch.Vector
}

func newLineEncoder(r *plan.Relation) (lineEncoder, error) {
	var e lineEncoder
	var columns []types.Column
	deletes := r.Changes >= plan.Deletes
	for _, i := range r.Listed() {
		// A delete needs the whole key to say which row it means.
		if c := r.Columns[i]; deletes || !c.Hidden {
			e.shown, columns = append(e.shown, i), append(columns, c.Column)
		}
	}
	if deletes {
		e.ops, columns = batch.NewVector(opColumn.Type), append(columns, opColumn)
	}
	options := r.Connector.File.Layout
	switch f := r.Connector.File.Format; f {
	case plan.JSON:
		options.JSON, e.extension = true, ".jsonl"
	case plan.CSV:
		options.CSV, options.Header, e.extension = true, cmp.Or(options.Header, textform.HasHeader), ".csv"
	default:
		return e, sqlerr.New(sqlerr.FeatureNotSupported, "writing files with FORMAT='%s' is not supported", f).
			WithHint("Use FORMAT='JSON' or FORMAT='CSV'.")
	}
	compressor, extension, err := newCompressor(r.Connector.File.Compression)
	if err != nil {
		return e, err
	}
	e.compressor, e.extension = compressor, e.extension+extension
	e.Encoder, e.header, err = format.NewTextEncoder(options, columns)
	return e, err
}

// columnsOf returns the vectors to encode for a batch.
func (e *lineEncoder) columnsOf(b *batch.Batch) []*batch.Vector {
	e.vectors = e.vectors[:0]
	for _, at := range e.shown {
		e.vectors = append(e.vectors, b.Cols[at])
	}
	if e.ops != nil {
		e.ops.Reset(b.Len)
		for _, row := range b.Sel {
			e.ops.Strings[row] = "upsert"
			if b.Op(row) != batch.Put {
				e.ops.Strings[row] = "delete"
			}
		}
		e.vectors = append(e.vectors, e.ops)
	}
	return e.vectors
}
