package agg

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

// layout is what an aggregate that keeps whole values needs to know of their Go type.
type layout[T any] struct {
	values func(*batch.Vector) []T
	less   func(a, b T) bool
	// own returns a value that outlives the batch that it came from.
	own  func(T) T
	save func([]byte, T) []byte
	load func([]byte) (T, []byte)
	heap func(T) int
}

func itself[T any](value T) T { return value }

var (
	intLayout = layout[int64]{
		values: func(v *batch.Vector) []int64 { return v.Ints }, less: numberLess[int64],
		own: itself[int64], save: binary.AppendVarint, load: loadVarint,
	}
	doubleLayout = layout[float64]{
		values: func(v *batch.Vector) []float64 { return v.Floats }, less: doubleLess,
		own: itself[float64], save: saveDouble, load: loadDouble,
	}
	decimalLayout = layout[types.Int128]{
		values: func(v *batch.Vector) []types.Int128 { return v.Decimals }, less: func(a, b types.Int128) bool { return a.Cmp(b) < 0 },
		own: itself[types.Int128], save: saveInt128, load: loadInt128,
	}
	stringLayout = layout[string]{
		values: func(v *batch.Vector) []string { return v.Strings }, less: func(a, b string) bool { return a < b },
		own: strings.Clone, save: saveString, load: loadString, heap: func(s string) int { return len(s) },
	}
)

// numberLess orders NaN above every number, as PostgreSQL does.
func numberLess[T int64 | float64](a, b T) bool { return a < b || (isNaN(b) && !isNaN(a)) }

// doubleLess also puts -0 before 0, so that which of them is picked does not depend on their order.
func doubleLess(a, b float64) bool {
	return numberLess(a, b) || (a == b && math.Signbit(a) && !math.Signbit(b))
}

func isNaN[T int64 | float64](x T) bool { return x != x } //nolint:gocritic // only NaN differs from itself

// heapOf returns the bytes that a value points to.
func (l layout[T]) heapOf(value T) int {
	if l.heap == nil {
		return 0
	}
	return l.heap(value)
}
