package catalog

import (
	"encoding/json"
	"errors"

	"github.com/cockroachdb/pebble/v2"

	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/storage"
)

const pipelineTag = 'p'

// Pipeline says where the state of a Go program's pipeline is. Its plan is not stored, and no Snapshot holds it.
type Pipeline struct {
	// ID is that of its query.
	ID uint64
	// Parts holds its sources, sinks and steps with state, by name.
	Parts map[string]*Part
	// LastNode is the highest id that a part has had.
	LastNode int
}

// Part is a source, a sink, or a step with state.
type Part struct {
	// Node is the id of its plan node. The next is also its own.
	Node int
	// Shape describes what it stores, and Variables each of its named states that it has ever had.
	Shape     string
	Variables map[string]string `json:",omitempty"`
	// Outbox and Writer are as in a Query.
	Outbox uint64 `json:",omitempty"`
	Writer string `json:",omitempty"`
	// Stream is the id of the stream that the part made, which carries the pipeline's watermark.
	Stream uint64 `json:",omitempty"`
}

func pipelineKey(name string) []byte {
	return append([]byte{storage.CatalogPrefix, pipelineTag}, name...)
}

// LoadPipeline returns the record of a pipeline, whose ID is 0 if it has never run.
func LoadPipeline(db *storage.DB, name string) (*Pipeline, error) {
	p := &Pipeline{Parts: map[string]*Part{}}
	value, closer, err := db.Get(pipelineKey(name))
	if errors.Is(err, pebble.ErrNotFound) {
		return p, nil
	}
	if err != nil {
		return nil, storage.Corrupt(err)
	}
	defer closer.Close()
	if err := json.Unmarshal(value, p); err != nil {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "the record of pipeline %q is corrupt: %v", name, err)
	}
	return p, nil
}

// PutPipeline adds or replaces a pipeline.
func (e *Edit) PutPipeline(name string, p *Pipeline) { put(e, pipelineKey(name), p) }

// DeletePipeline removes a pipeline.
func (e *Edit) DeletePipeline(name string) { e.Check(e.Batch.Delete(pipelineKey(name), nil)) }
