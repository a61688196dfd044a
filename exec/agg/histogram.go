package agg

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/DataDog/sketches-go/ddsketch/mapping"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
)

// histogram is a DDSketch: it counts values in buckets that grow by 2% each, so
// any percentile is within 1% for magnitudes from 1e-307 to 1e308. Zeros,
// infinities and NaN (above all numbers) are exact, and smaller magnitudes count as zero.
//
// The library's stores take half a kilobyte for one value or do not tell their
// size, so only its buckets are used. Just those that hold a value are kept, and
// none are ever collapsed: the order of adds and merges changes nothing. There
// are 116 to a factor of ten, and fewer than 142,000 over all doubles.
//
// It is stored as the number of buckets; if any, low and high; and for each its
// key less the one before, and its count.
type histogram struct {
	// keys ascend, and counts goes with it.
	keys   []int32
	counts []int64
	total  int64
	// low and high are the extreme values, which no result lies beyond.
	low, high float64
}

// A positive x has the key keyOfOne + floor(log(x) / log(1.01/0.99)), zero has
// the key 0, and a negative number has the negated key of its magnitude.
const (
	relativeError = 0.01
	keyOfOne      = 1 << 16
	keyOfInfinity = 2 * keyOfOne
	keyOfNaN      = keyOfInfinity + 1
)

// The only failure is an accuracy outside 0 to 1.
var buckets, _ = mapping.NewLogarithmicMapping(relativeError)

func bucketKey(x float64) int32 {
	switch {
	case x < 0:
		return -bucketKey(-x)
	case x < buckets.MinIndexableValue():
		return 0
	case x <= math.MaxFloat64:
		return keyOfOne + int32(buckets.Index(min(x, buckets.MaxIndexableValue())))
	case math.IsNaN(x):
		return keyOfNaN
	default:
		return keyOfInfinity
	}
}

func bucketValue(key int32) float64 {
	switch {
	case key < 0:
		return -bucketValue(-key)
	case key == 0:
		return 0
	case key == keyOfInfinity:
		return math.Inf(1)
	case key == keyOfNaN:
		return math.NaN()
	default:
		return buckets.Value(int(key - keyOfOne))
	}
}

// cover accounts for count more values, from low to high.
func (h *histogram) cover(low, high float64, count int64) {
	if h.total == 0 || doubleLess(low, h.low) {
		h.low = low
	}
	if h.total == 0 || doubleLess(h.high, high) {
		h.high = high
	}
	h.total += count
}

func (h *histogram) add(x float64) {
	h.cover(x, x, 1)
	key := bucketKey(x)
	h.count(h.place(key), key, 1)
}

// place is a binary search with no branch on the keys, which would be mispredicted half the time.
func (h *histogram) place(key int32) (at int) {
	for n := len(h.keys); n > 0; n /= 2 {
		below := int(h.keys[at+n/2]-key) >> 31
		at += (n - n/2) & below
	}
	return at
}

// count adds to the bucket of key, which is or belongs at the given place.
func (h *histogram) count(at int, key int32, n int64) {
	if at < len(h.keys) && h.keys[at] == key {
		h.counts[at] += n
		return
	}
	h.keys, h.counts = slices.Insert(h.keys, at, key), slices.Insert(h.counts, at, n)
}

func (h *histogram) merge(other histogram) {
	if other.total == 0 {
		return
	}
	h.cover(other.low, other.high, other.total)
	at := 0
	for i, key := range other.keys {
		for at < len(h.keys) && h.keys[at] < key {
			at++
		}
		h.count(at, key, other.counts[i])
	}
}

// valueAt estimates the value at a rank, counted from 1.
func (h *histogram) valueAt(rank int64) float64 {
	switch rank {
	case 1:
		return h.low
	case h.total:
		return h.high
	}
	// The percentiles that people ask for lie near the top.
	at := len(h.keys) - 1
	for above := h.counts[at]; above <= h.total-rank; above += h.counts[at] {
		at--
	}
	switch value := bucketValue(h.keys[at]); {
	case value < h.low:
		return h.low
	case value > h.high:
		return h.high
	default:
		return value
	}
}

func saveHistogram(dst []byte, h histogram) []byte {
	if dst = binary.AppendVarint(dst, int64(len(h.keys))); len(h.keys) == 0 {
		return dst
	}
	dst = saveDouble(saveDouble(dst, h.low), h.high)
	var previous int32
	for i, key := range h.keys {
		dst = binary.AppendVarint(binary.AppendVarint(dst, int64(key-previous)), h.counts[i])
		previous = key
	}
	return dst
}

func loadHistogram(src []byte) (h histogram, rest []byte) {
	size, rest := loadVarint(src)
	if size == 0 {
		return h, rest
	}
	h.low, rest = loadDouble(rest)
	h.high, rest = loadDouble(rest)
	h.keys, h.counts = make([]int32, size), make([]int64, size)
	var key, step int64
	for i := range h.keys {
		step, rest = loadVarint(rest)
		h.counts[i], rest = loadVarint(rest)
		key += step
		h.keys[i], h.total = int32(key), h.total+h.counts[i]
	}
	return h, rest
}

func newApproxPercentile(call plan.AggregateCall) accumulator {
	if call.Retracting {
		// A sketch cannot tell what its extremes become when they are withdrawn.
		return newDiscrete(call)
	}
	q := quantileOf(call)
	r := recipe[histogram]{
		add: func(states []histogram, groups, rows []int32, args []*batch.Vector) {
			values := args[0].Floats
			for i, row := range rows {
				states[groups[i]].add(values[row])
			}
		},
		merge: (*histogram).merge,
		result: func(h *histogram, out *batch.Vector, row int32) (bool, error) {
			if h.total == 0 {
				return false, nil
			}
			rank := int64(q.discreteRank(int(h.total)))
			if q.descending {
				rank = h.total + 1 - rank
			}
			out.Floats[row] = h.valueAt(rank)
			return true, nil
		},
		save: saveHistogram,
		load: loadHistogram,
		heap: func(h *histogram) int { return 4*cap(h.keys) + 8*cap(h.counts) },
	}
	return r.accumulator()
}
