package exec

import (
	"sync"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

// recaller reads a rejected row of a native or generated stream again. Such a row
// has no bytes of its own, and its batch has only the columns that the plan needs.
type recaller struct {
	mu      sync.Mutex
	reader  connectors.Reader
	encoder format.Encoder
	// rows is the last chunk, since rejects tend to come together. Its offsets are consecutive.
	rows *batch.Batch
}

// recall returns the whole record at a position as JSON, or nil if it can no longer be read.
func (s *scan) recall(partition string, position int64) []byte {
	r := &s.recaller
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.reader == nil && r.open(s) != nil {
		return nil
	}
	if !r.holds(partition, position) {
		r.rows = nil
		if r.reader.Assign(partition, connectors.Position{Offset: position}) != nil {
			return nil
		}
		chunk, err := r.reader.Read(partition)
		if r.rows = chunk.Batch; err != nil || !r.holds(partition, position) {
			return nil
		}
	}
	record, err := r.encoder.Append(nil, r.rows.Cols, int32(position-r.rows.Origin.Positions[0]))
	if err != nil {
		return nil
	}
	return record
}

func (r *recaller) open(s *scan) error {
	var columns []types.Column
	options := connectors.ReadOptions{MaxRows: s.q.rt.batchRows(), Now: s.q.rt.Now, Wake: func() {}}
	for i, c := range s.Relation.Columns {
		columns, options.Columns = append(columns, c.Column), append(options.Columns, i)
	}
	reader, err := s.Source.NewReader(options)
	if err == nil {
		r.reader, r.encoder = reader, format.NewJSONLinesEncoder(columns)
	}
	return err
}

func (r *recaller) holds(partition string, position int64) bool {
	if r.rows == nil || r.rows.Origin.Partition != partition {
		return false
	}
	positions := r.rows.Origin.Positions
	return len(positions) > 0 && positions[0] <= position && position <= positions[len(positions)-1]
}

func (r *recaller) close() {
	if r.reader != nil {
		r.reader.Close()
	}
	r.reader, r.rows = nil, nil
}
