package engine

import (
	"context"
	"slices"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/state"
)

// limitInput returns an input that goes on from some positions only as far as another query had read it.
// If the two are timed alike it also ends with that query's watermark, whatever idleness or a writer added to it.
func limitInput(input exec.Input, from, read []state.Partition, timedAlike bool) exec.Input {
	if len(read) > 0 && !slices.ContainsFunc(read, func(p state.Partition) bool { return !p.Ended }) {
		return input
	}
	s := &limitedSource{Source: input.Source, limits: map[string]state.Partition{}, identities: map[string]string{}, relation: input.Relation}
	for _, p := range from {
		s.identities[p.Name] = p.Position.Identity
	}
	reached := exec.Mark{Offsets: map[string]int64{}, Watermark: (&state.Checkpoint{Partitions: read}).Watermark()}
	for _, p := range read {
		s.limits[p.Name], reached.Offsets[p.Name] = p, p.Position.Offset
	}
	input.Marks = slices.DeleteFunc(slices.Clone(input.Marks), func(mark exec.Mark) bool {
		for name, offset := range mark.Offsets {
			if offset > reached.Offsets[name] {
				return true
			}
		}
		return false
	})
	if timedAlike && reached.Watermark != batch.NoTime {
		input.Marks = append(input.Marks, reached)
	}
	if input.Carried != nil {
		_, s.written = input.Carried()
		input.Carried = func() (int64, bool) { return batch.NoTime, s.written }
	}
	input.Source = s
	return input
}

// limitedSource shows each partition up to a limit. One that has none shows nothing.
type limitedSource struct {
	connectors.Source
	limits     map[string]state.Partition
	identities map[string]string
	relation   *plan.Relation
	// written is true if a query writes the source, which then never counts as idle.
	written bool
}

// limitOf returns the limit of the partition that a position is in. A topic that has been made again has had nothing read.
func (s *limitedSource) limitOf(partition string, in connectors.Position) state.Partition {
	limit, known := s.limits[partition]
	if identity := limit.Position.Identity; !known || s.relation.Connector.Kind == plan.Kafka && identity != "" && in.Identity != "" && identity != in.Identity {
		return state.Partition{Watermark: batch.NoTime}
	}
	return limit
}

func (s *limitedSource) Bounded() bool { return false }

func (s *limitedSource) Partitions(ctx context.Context) ([]connectors.Partition, error) {
	partitions, err := s.Source.Partitions(ctx)
	partitions = slices.Clone(partitions)
	for i := range partitions {
		p := &partitions[i]
		p.End.Offset = max(p.Start.Offset, s.limitOf(p.Name, p.Start).Position.Offset)
		// A file's listing has no identity, and a flush would take that for another file's and wait for its reader to fail.
		if s.relation.Connector.Kind == plan.File {
			p.End.Identity = s.identities[p.Name]
		}
		// A partition that is at its limit may have more to come, and so is not idle.
		if p.Unsettled = 1; s.written {
			p.Unsettled = 0
		}
	}
	return partitions, err
}

func (s *limitedSource) NewReader(options connectors.ReadOptions) (connectors.Reader, error) {
	reader, err := s.Source.NewReader(options)
	if err != nil {
		return nil, err
	}
	return &limitedReader{Reader: reader, source: s, at: map[string]connectors.Position{}, last: map[string]connectors.Chunk{}}, nil
}

type limitedReader struct {
	connectors.Reader
	source *limitedSource
	at     map[string]connectors.Position
	// last holds the empty chunk that a partition gives once it has been cut off.
	last map[string]connectors.Chunk
	rows batch.Batch
}

func (r *limitedReader) Assign(partition string, from connectors.Position) error {
	r.at[partition] = from
	delete(r.last, partition)
	return r.Reader.Assign(partition, from)
}

func (r *limitedReader) Read(partition string) (connectors.Chunk, error) {
	if last, cut := r.last[partition]; cut {
		return last, nil
	}
	chunk, err := r.Reader.Read(partition)
	if err != nil {
		return chunk, err
	}
	limit := r.source.limitOf(partition, r.at[partition])
	chunk.Watermark, chunk.End = min(chunk.Watermark, limit.Watermark), chunk.End && limit.Ended
	if chunk.Next.Offset <= limit.Position.Offset {
		r.at[partition] = chunk.Next
		return chunk, nil
	}
	if chunk.Next = r.at[partition]; chunk.Next.Offset < limit.Position.Offset {
		chunk.Next = limit.Position
	}
	// A file's records are known by their line, from 1.
	end := limit.Position.Offset
	if r.source.relation.Connector.Kind == plan.File {
		end = limit.Position.Line + 1
	}
	chunk.Bad = slices.DeleteFunc(slices.Clone(chunk.Bad), func(bad connectors.BadRecord) bool { return bad.Position >= end })
	if b := chunk.Batch; b != nil {
		r.rows = *b
		r.rows.Sel = slices.DeleteFunc(slices.Clone(b.Sel), func(row int32) bool { return b.Origin.Positions[row] >= end })
		if chunk.Batch = &r.rows; len(r.rows.Sel) == 0 {
			chunk.Batch = nil
		}
	}
	chunk.End = false
	r.last[partition] = connectors.Chunk{Next: chunk.Next, Carried: chunk.Carried, Watermark: chunk.Watermark}
	return chunk, nil
}
