package main

import (
	"encoding/csv"
	"errors"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"
)

// A digest stands for some rows, whatever their order and however their numbers and times are spelled.
type digest struct {
	rows int
	sum  uint64
}

// digestOf reads CSV that has a header.
func digestOf(csvText io.Reader) (d digest, err error) {
	r := csv.NewReader(csvText)
	if _, err := r.Read(); err != nil {
		return d, err
	}
	for ; ; d.rows++ {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			return d, nil
		} else if err != nil {
			return d, err
		}
		for i, cell := range cells {
			cells[i] = canonical(cell)
		}
		d.sum += xxh3.HashString(strings.Join(cells, "\x00"))
	}
}

func canonical(cell string) string {
	if number, err := strconv.ParseFloat(cell, 64); err == nil {
		return strconv.FormatFloat(number, 'g', -1, 64)
	}
	if at, err := time.Parse(time.DateTime, strings.TrimSuffix(cell, "+00")); err == nil {
		return at.Format(time.RFC3339Nano)
	}
	return cell
}
