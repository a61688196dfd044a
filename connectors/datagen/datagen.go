// Package datagen is a source of generated rows.
//
// It has one partition, whose offsets number the rows from 0. A value depends
// only on the seed, its column and its row's number, so any range of rows can
// be made again after a restart. A source is safe for concurrent use.
package datagen

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

const (
	partitionName = "0"
	maxRate       = 1_000_000_000
	// pollInterval is how soon a reader that has caught up looks at the clock again.
	pollInterval = 20 * time.Millisecond
)

type source struct {
	plan.DatagenOptions
	types      []types.Type
	generators []generator
	now        func() time.Time
}

// NewSource returns a relation's generated rows. Row i has the time Start + i/Rate.
// With Rows they all exist at once; without, each exists once now reaches its time.
//
// A column's entry in Fields is one of 'a,b,c' (a choice), '1..100' (a uniform
// range with both ends) and 'sequence' (the row's number).
func NewSource(r *plan.Relation, now func() time.Time) (connectors.Source, error) {
	s := &source{DatagenOptions: *r.Connector.Datagen, types: r.Types(), now: now}
	if s.Rate < 1 || s.Rate > maxRate {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the rate must be from 1 to %d rows a second, not %d", maxRate, s.Rate)
	}
	if s.Rows < 0 || s.Start < types.MinTimestamp || max(s.Rows, 1) > s.rowsBefore(types.MaxTimestamp+1) {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%d rows at %d a second do not fit in the years 1 to 9999", s.Rows, s.Rate)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Fields)) {
		if !slices.ContainsFunc(r.Columns, func(c plan.Column) bool { return c.Name == name }) {
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "cannot generate %q: %q has no such column", name, r.Name)
		}
	}
	for _, c := range r.Columns {
		g, err := newGenerator(c.Column, s.DatagenOptions, c.Name == r.TimeColumn)
		if err != nil {
			return nil, fmt.Errorf("cannot generate column %q: %w", c.Name, err)
		}
		s.generators = append(s.generators, g)
	}
	return s, nil
}

// rowsBefore counts the rows of an endless stream whose time is before micros.
func (s *source) rowsBefore(micros int64) int64 {
	if micros <= s.Start {
		return 0
	}
	const second = uint64(types.Second)
	hi, lo := bits.Mul64(uint64(micros-s.Start), uint64(s.Rate))
	lo, carry := bits.Add64(lo, second-1, 0)
	if hi += carry; hi >= second/2 {
		return math.MaxInt64
	}
	rows, _ := bits.Div64(hi, lo, second)
	return int64(rows)
}

// end counts the rows that exist now.
func (s *source) end() int64 {
	if s.Bounded() {
		return s.Rows
	}
	return s.rowsBefore(s.now().UnixMicro() + 1)
}

// fillTimes sets the times of consecutive rows, carrying the remainder in place of dividing for each.
func (s *source) fillTimes(times []int64, first int64) {
	within := first % s.Rate * types.Second
	micros, remainder := s.Start+first/s.Rate*types.Second+within/s.Rate, within%s.Rate
	step, extra := types.Second/s.Rate, types.Second%s.Rate
	for i := range times {
		times[i] = micros
		micros += step
		if remainder += extra; remainder >= s.Rate {
			micros, remainder = micros+1, remainder-s.Rate
		}
	}
}

func (s *source) Partitions(context.Context) ([]connectors.Partition, error) {
	return []connectors.Partition{{Name: partitionName, End: connectors.Position{Offset: s.end()}}}, nil
}

func (s *source) PositionAt(_ context.Context, _ string, micros int64) (connectors.Position, error) {
	return connectors.Position{Offset: min(s.rowsBefore(micros), s.end())}, nil
}

func (s *source) Bounded() bool { return s.Rows > 0 }

func (s *source) Close() {}

func (s *source) NewReader(options connectors.ReadOptions) (connectors.Reader, error) {
	columns := make([]types.Type, len(options.Columns))
	for i, at := range options.Columns {
		columns[i] = s.types[at]
	}
	return &reader{source: s, options: options, rows: batch.New(columns)}, nil
}

type reader struct {
	source  *source
	options connectors.ReadOptions
	next    int64
	rows    *batch.Batch
	timer   *time.Timer
}

func (r *reader) Assign(partition string, from connectors.Position) error {
	if partition != partitionName || from.Offset < 0 {
		return sqlerr.New(sqlerr.InvalidParameterValue, "generated rows have no offset %d in partition %q", from.Offset, partition)
	}
	r.next = from.Offset
	return nil
}

func (r *reader) Read(string) (connectors.Chunk, error) {
	var chunk connectors.Chunk
	end := r.source.end()
	if r.next < end {
		chunk.Batch = r.generate(int(min(end-r.next, int64(r.options.MaxRows))))
		r.next += int64(chunk.Batch.Len)
	}
	chunk.Next.Offset = r.next
	switch {
	case r.next < end:
	case r.source.Bounded():
		chunk.End = true
	case r.timer == nil:
		r.timer = time.AfterFunc(pollInterval, r.options.Wake)
	default:
		r.timer.Reset(pollInterval)
	}
	return chunk, nil
}

func (r *reader) generate(n int) *batch.Batch {
	b := r.rows
	b.Reset(n)
	r.source.fillTimes(b.Time, r.next)
	b.Origin.Partition, b.Origin.Positions = partitionName, batch.Resize(b.Origin.Positions, n)
	for i := range b.Origin.Positions {
		b.Origin.Positions[i] = r.next + int64(i)
	}
	for i, at := range r.options.Columns {
		r.source.generators[at](b.Cols[i], r.next, b.Time)
	}
	return b
}

func (r *reader) Close() {
	if r.timer != nil {
		r.timer.Stop()
	}
}
