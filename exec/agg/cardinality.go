package agg

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/keyindex"
	"github.com/chronos-sql/chronos/planner/plan"
)

// cardinality counts distinct values by the keyindex.Hash of their key encoding.
// It lists up to maxListed hashes, and past that is a HyperLogLog. Either way it
// depends only on the set of hashes, and not on how they came together.
//
// It is stored as the number of hashes and each in eight bytes, little-endian,
// or as storedRegisters and a byte for each register.
type cardinality struct {
	// listed ascends, and is nil once there are registers.
	listed []uint64
	dense  *registers
}

const (
	maxListed = 1024
	// indexBits gives a standard error of 1.04/√registerCount, or 0.81%.
	indexBits       = 14
	registerCount   = 1 << indexBits
	maxRank         = 64 - indexBits + 1
	storedRegisters = -1
)

// registers is a HyperLogLog. A hash's top bits choose a register, which holds
// the highest rank so far: one more than the leading zeros of the other bits.
type registers struct {
	ranks [registerCount]uint8
	// tally counts the registers of each rank, so that a result after every row need not read them.
	tally [maxRank + 1]int32
}

func (r *registers) add(hash uint64) {
	r.raise(int(hash>>(64-indexBits)), uint8(min(bits.LeadingZeros64(hash<<indexBits)+1, maxRank)))
}

func (r *registers) raise(index int, rank uint8) {
	if was := r.ranks[index]; rank > was {
		r.tally[was]--
		r.tally[rank]++
		r.ranks[index] = rank
	}
}

func (r *registers) raiseAll(ranks []uint8) {
	for index, rank := range ranks {
		r.raise(index, rank)
	}
}

// estimate is Ertl's improved estimator (arXiv:1702.01284), which needs no table of
// biases. Its correction for full registers is left out: they take about 2^64 values.
func (r *registers) estimate() float64 {
	var sum float64
	for rank := maxRank; rank > 0; rank-- {
		sum = (sum + float64(r.tally[rank])) / 2
	}
	// The empty registers count as x + x² + 2x⁴ + 4x⁸ + …, where x is their share.
	x := float64(r.tally[0]) / registerCount
	empty := x
	for weight := 1.0; x > 0x1p-53 && x < 1; weight *= 2 {
		x *= x
		empty += weight * x
	}
	return registerCount * registerCount / (2 * math.Ln2) / (sum + registerCount*empty)
}

func (c *cardinality) add(hash uint64) {
	if c.dense == nil {
		at, found := slices.BinarySearch(c.listed, hash)
		if found {
			return
		}
		if len(c.listed) < maxListed {
			c.listed = slices.Insert(c.listed, at, hash)
			return
		}
	}
	c.registers().add(hash)
}

// registers returns c's registers, moving its list into them if it has none yet.
func (c *cardinality) registers() *registers {
	if c.dense == nil {
		c.dense = &registers{tally: [maxRank + 1]int32{registerCount}}
		for _, hash := range c.listed {
			c.dense.add(hash)
		}
		c.listed = nil
	}
	return c.dense
}

func (c *cardinality) merge(other cardinality) {
	switch {
	case other.dense != nil:
		c.registers().raiseAll(other.dense.ranks[:])
	case c.dense == nil && len(c.listed) == 0:
		c.listed = slices.Clone(other.listed)
	default:
		for _, hash := range other.listed {
			c.add(hash)
		}
	}
}

func (c *cardinality) count() int64 {
	if c.dense == nil {
		return int64(len(c.listed))
	}
	return max(int64(math.Round(c.dense.estimate())), maxListed+1)
}

func saveCardinality(dst []byte, c cardinality) []byte {
	if c.dense != nil {
		return append(binary.AppendVarint(dst, storedRegisters), c.dense.ranks[:]...)
	}
	dst = binary.AppendVarint(dst, int64(len(c.listed)))
	for _, hash := range c.listed {
		dst = binary.LittleEndian.AppendUint64(dst, hash)
	}
	return dst
}

func loadCardinality(src []byte) (c cardinality, rest []byte) {
	size, rest := loadVarint(src)
	if size == storedRegisters {
		c.registers().raiseAll(rest[:registerCount])
		return c, rest[registerCount:]
	}
	c.listed = make([]uint64, size)
	for i := range c.listed {
		c.listed[i], rest = binary.LittleEndian.Uint64(rest), rest[8:]
	}
	return c, rest
}

func newCardinality(call plan.AggregateCall) accumulator {
	if call.Retracting {
		// A register cannot forget a value.
		return newCounted(newCount(call), call)
	}
	var key []byte
	r := recipe[cardinality]{
		add: func(states []cardinality, groups, rows []int32, args []*batch.Vector) {
			for i, row := range rows {
				key = batch.AppendKey(key[:0], args, row)
				states[groups[i]].add(uint64(keyindex.Hash(batch.View(key))))
			}
		},
		merge: (*cardinality).merge,
		result: func(c *cardinality, out *batch.Vector, row int32) (bool, error) {
			out.Ints[row] = c.count()
			return true, nil
		},
		save: saveCardinality,
		load: loadCardinality,
		heap: func(c *cardinality) int {
			if c.dense != nil {
				return int(unsafe.Sizeof(*c.dense))
			}
			return 8 * cap(c.listed)
		},
	}
	return r.accumulator()
}
