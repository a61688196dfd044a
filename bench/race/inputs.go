package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/chronos-sql/chronos/bench/internal/calls"
	"github.com/chronos-sql/chronos/bench/internal/lines"
	"github.com/chronos-sql/chronos/bench/internal/nexmark"
)

// A source is a stream that workloads read.
type source struct {
	Name, Columns string
	share         float64 // Its part of a race's events.
	encode        lines.Encoder
}

var (
	callSource = source{"calls", calls.Columns, 1, calls.Encoder(calls.AppendJSON).Numbered}
	sources    = []source{
		callSource,
		{"people", nexmark.PersonColumns, 1.0 * nexmark.People / nexmark.Round, nexmark.AppendPerson},
		{"auctions", nexmark.AuctionColumns, 1.0 * nexmark.Auctions / nexmark.Round, nexmark.AppendAuction},
		{"bids", nexmark.BidColumns, 1.0 * nexmark.Bids / nexmark.Round, nexmark.AppendBid},
	}
)

type field struct{ Name, Type string }

// Fields returns the columns one by one.
func (s source) Fields() (fields []field) {
	for column := range strings.SplitSeq(s.Columns, ", ") {
		name, kind, _ := strings.Cut(column, " ")
		fields = append(fields, field{name, kind})
	}
	return fields
}

// An input is a source's first records, in a folder of JSON Lines.
type input struct {
	source
	Dir     string
	records int
}

// inputsOf returns what a workload reads of that many events. It is in the page cache, so that no engine waits for the disk.
func inputsOf(ctx context.Context, w workload, events int) (inputs []input, err error) {
	for _, s := range w.sources() {
		in := input{source: s, records: int(s.share*float64(events) + 0.5)}
		// The name has a hash of some records, so that files from another version of the generator are not used.
		var sample []byte
		for number := range 1000 {
			sample = s.encode(sample, number*number)
		}
		name := fmt.Sprintf("%s-%d-in-%d-%08x", s.Name, in.records, partitions, uint32(xxh3.Hash(sample)))
		in.Dir, err = cached(filepath.Join("race-data", name), func(dir string) error {
			return lines.Write(ctx, dir, "jsonl", "", partitions, in.records, s.encode)
		})
		if err == nil {
			err = in.preload()
		}
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, in)
	}
	return inputs, nil
}

func (in input) preload() error {
	for file := range partitions {
		f, err := os.Open(filepath.Join(in.Dir, fmt.Sprint(file, ".jsonl")))
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, f)
		if err := errors.Join(err, f.Close()); err != nil {
			return err
		}
	}
	return nil
}
