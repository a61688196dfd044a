package cluster

import (
	"fmt"
	"sync"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/connectors/kafka"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/internal/cluster/seal"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// Rows is the source of the rows, or the changes, in a relation's topic.
type Rows struct {
	connectors.Source
	connectors.Seeker
	n        *Node
	relation *catalog.Relation

	// These are for Legible.
	mu      sync.Mutex
	decoder *rowDecoder
	encoder format.Encoder
}

// Rows returns the source of a relation that has a topic.
func (n *Node) Rows(r *catalog.Relation) *Rows {
	records := n.kafka.Records(r.Topic.Name)
	return &Rows{Source: records, Seeker: records.(connectors.Seeker), n: n, relation: r}
}

// Legible returns one of the source's records as JSON.
func (s *Rows) Legible(record []byte) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.decoder == nil {
		var columns []types.Column
		for _, c := range s.relation.Columns {
			columns = append(columns, c.Column)
		}
		s.decoder, s.encoder = s.n.newRowDecoder(s.relation), format.NewJSONLinesEncoder(columns)
	}
	if s.decoder.reset(1); s.decoder.decode(0, nil, record, batch.NoTime) != nil {
		return record
	}
	text, err := s.encoder.Append(nil, s.decoder.all.Cols, 0)
	if err != nil {
		return record
	}
	return text
}

// NewReader returns a reader that sets aside any record which no node wrote.
func (s *Rows) NewReader(options connectors.ReadOptions) (connectors.Reader, error) {
	r := &rowReader{rows: s.n.newRowDecoder(s.relation)}
	for _, position := range options.Columns {
		r.wanted = append(r.wanted, r.rows.all.Cols[position])
	}
	options.Columns = []int{kafka.KeyColumn}
	var err error
	r.Reader, err = s.Source.NewReader(options)
	return r, err
}

type rowReader struct {
	connectors.Reader
	rows   *rowDecoder
	wanted []*batch.Vector
	good   []int32
	out    batch.Batch
}

func (r *rowReader) Read(partition string) (connectors.Chunk, error) {
	chunk, err := r.Reader.Read(partition)
	records := chunk.Batch
	if err != nil || records == nil {
		return chunk, err
	}
	r.rows.reset(records.Len)
	r.good = r.good[:0]
	for _, row := range records.Sel {
		var key []byte
		if keys := records.Cols[0]; !keys.Nulls.Has(row) {
			key = batch.BytesOf(keys.Strings[row])
		}
		value := records.Origin.Records[row]
		if err := r.rows.decode(row, key, value, records.Time[row]); err != nil {
			chunk.Bad = append(chunk.Bad, connectors.BadRecord{Position: records.Origin.Positions[row], Record: value, Err: err})
		} else {
			r.good = append(r.good, row)
		}
	}
	r.out = *r.rows.all
	r.out.Cols, r.out.Sel, r.out.Origin = r.wanted, r.good, records.Origin
	if chunk.Batch = &r.out; len(r.good) == 0 {
		chunk.Batch = nil
	}
	return chunk, nil
}

// packedSource is a topic whose records are packed, as one column of what they hold.
type packedSource struct {
	connectors.Source
	n     *Node
	topic string
}

func (n *Node) packed(topic string) connectors.Source {
	return packedSource{n.kafka.Records(topic), n, topic}
}

func (s packedSource) NewReader(options connectors.ReadOptions) (connectors.Reader, error) {
	options.Columns = []int{kafka.ValueColumn}
	reader, err := s.Source.NewReader(options)
	return &packedReader{Reader: reader, topic: s.topic, box: s.n.key.Box(s.topic), values: batch.NewVector(types.Of(types.Bytes))}, err
}

type packedReader struct {
	connectors.Reader
	topic  string
	box    *seal.Box
	plain  []byte
	values *batch.Vector
	out    batch.Batch
}

func (r *packedReader) Read(partition string) (connectors.Chunk, error) {
	chunk, err := r.Reader.Read(partition)
	records := chunk.Batch
	if err != nil || records == nil {
		return chunk, err
	}
	r.values.Reset(records.Len)
	r.plain = r.plain[:0]
	for _, row := range records.Sel {
		at := len(r.plain)
		if r.plain, err = r.box.Unpack(r.plain, records.Origin.Records[row]); err != nil {
			place := fmt.Sprintf("offset %d of Kafka topic %q partition %s", records.Origin.Positions[row], r.topic, partition)
			return chunk, sqlerr.New(sqlerr.DataCorrupted, "cannot read %s: %v", place, err)
		}
		r.values.Strings[row] = batch.View(r.plain[at:])
	}
	r.out = *records
	r.out.Cols, chunk.Batch = []*batch.Vector{r.values}, &r.out
	return chunk, nil
}
