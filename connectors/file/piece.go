package file

import (
	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/exec/batch"
)

// piece is a chunk in the making. A file's pieces are cut in order, but may be decoded in any.
type piece struct {
	connectors.Chunk
	err error
	// dry is true if the file has no more whole records for now, and unfinished if it then has part of one.
	dry, unfinished bool
	notices         []format.Notice

	buffer  []byte
	records format.Records
	shape   *format.Shape

	rows   *batch.Batch
	failed batch.Bitmap
	good   []int32
	// seen holds the fields that its JSON records have.
	seen []bool
	// decoded is signalled for a piece that is read ahead.
	decoded chan struct{}
}

func (r *reader) newPiece() *piece {
	return &piece{rows: batch.New(r.types), seen: make([]bool, len(r.types)), decoded: make(chan struct{}, 1)}
}

// reset empties the piece, for records that follow some lines.
func (p *piece) reset(line int64) {
	p.Chunk, p.err, p.dry, p.unfinished, p.notices = connectors.Chunk{Bad: p.Bad[:0]}, nil, false, false, nil
	p.records.Reset(line)
}

// decoder decodes pieces for one goroutine, and keeps what it has learned for as long as that applies.
type decoder struct {
	format.Decoder
	shape *format.Shape
}

// decode sets the piece's rows, and adds to its bad records.
func (d *decoder) decode(p *piece) {
	records, b := &p.records, p.rows
	if len(records.Text) == 0 || p.err != nil {
		return
	}
	if d.shape == nil || d.shape != p.shape && (!d.shape.IsJSON() || !p.shape.IsJSON()) {
		d.Decoder, d.shape = p.shape.NewDecoder(), p.shape
	}
	b.Reset(len(records.Text))
	p.failed.Reset()
	format.DecodeAll(d.Decoder, records.Text, b.Cols, 0, func(row int32, err error) {
		p.failed.Add(row)
		p.Bad = append(p.Bad, connectors.BadRecord{Position: records.Lines[row], Record: records.Text[row], Err: err})
	})
	if objects, ok := d.Decoder.(format.ObjectDecoder); ok {
		clear(p.seen)
		objects.TakeSeen(p.seen)
	}
	if b.Sel = p.failed.Without(b.Sel, &p.good); len(b.Sel) > 0 {
		b.Origin, p.Batch = batch.Origin{Positions: records.Lines, Records: records.Text}, b
	}
}
