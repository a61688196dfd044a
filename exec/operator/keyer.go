package operator

import (
	"slices"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/keyindex"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

// The columns of the rows that pass from the first half of an aggregate to the second.
const (
	keyColumn = iota
	// HashColumn holds the keyindex.Hash by which an exchange routes the row.
	HashColumn
	firstColumn
	lastColumn
	// The calls' arguments follow or, in a partial batch, the saved accumulators.
	argsColumn
)

func keyedTypes(rest ...types.Type) []types.Type {
	number := types.Of(types.BigInt)
	return append([]types.Type{types.Of(types.Bytes), number, number, number}, rest...)
}

// keyer is the first half of an aggregate: it gives each row its key, windows and arguments.
type keyer struct {
	Operator
	env    *Env
	spec   *plan.Aggregate
	exprs  *evaluator
	placer *placer
	valued []int32
	keys   batch.KeyEncoder
	cols   []*batch.Vector
	out    batch.Batch
}

// NewKeyer returns the half of an aggregate that comes before the exchange. With
// combine, rows are aggregated here too for as long as that makes them fewer.
func NewKeyer(env *Env, spec *plan.Aggregate, combine bool, next Operator) (Operator, error) {
	exprs := slices.Clone(spec.Keys)
	for _, call := range spec.Calls {
		exprs = append(exprs, call.Args...)
	}
	k := &keyer{Operator: next, env: env, spec: spec, cols: batch.New(keyedTypes()).Cols}
	var err error
	if k.exprs, err = newEvaluator(env, exprs); err != nil {
		return nil, err
	}
	if spec.Window != nil {
		if k.placer, err = newPlacer(env, *spec.Window); err != nil {
			return nil, err
		}
	}
	if combine && spec.Final && !isSession(spec) {
		k.Operator, err = newCombiner(env, spec, next)
	}
	return k, err
}

func (k *keyer) Push(b *batch.Batch) error {
	rows, err := k.admit(b)
	if err != nil || len(rows) == 0 {
		return err
	}
	keyCols, args := k.exprs.results[:len(k.spec.Keys)], k.exprs.results[len(k.spec.Keys):]
	k.cols = append(k.cols[:argsColumn], args...)
	k.cols[keyColumn].Reset(b.Len)
	k.cols[HashColumn].Reset(b.Len)
	setKeys(k.cols, keyCols, rows, &k.keys)
	if k.placer != nil {
		k.cols[firstColumn].Ints, k.cols[lastColumn].Ints = k.placer.first, k.placer.last
	} else {
		k.cols[firstColumn].Reset(b.Len)
		k.cols[lastColumn].Reset(b.Len)
	}
	k.out = batch.Batch{Cols: k.cols, Len: b.Len, Sel: rows, Time: b.Time, Ops: b.Ops}
	if isSession(k.spec) {
		k.out.Watermarks = b.Watermarks
	}
	return k.Operator.Push(&k.out)
}

// setKeys fills in keyColumn and HashColumn.
func setKeys(cols, keyCols []*batch.Vector, rows []int32, encoder *batch.KeyEncoder) {
	keys, hashes := cols[keyColumn].Strings, cols[HashColumn].Ints
	encoder.Encode(keys, keyCols, rows)
	for _, row := range rows {
		hashes[row] = keyindex.Hash(keys[row])
	}
}

// admit evaluates keys and arguments, and returns the rows that count.
func (k *keyer) admit(b *batch.Batch) (rows []int32, err error) {
	rows = b.Valueless.Without(b.Sel, &k.valued)
	switch {
	case k.placer != nil:
		rows, err = k.placer.place(b, rows)
	case k.spec.Final && len(rows) > 0 && len(b.Watermarks) > 0 && b.Watermarks[rows[0]] == batch.EndOfTime:
		for _, row := range rows {
			if err := k.env.Reject(b, row, Late, errAfterEnd); err != nil {
				return nil, err
			}
		}
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return k.exprs.evaluate(b, rows, k.env)
}
