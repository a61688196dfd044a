package operator

import (
	"cmp"

	"github.com/chronos-sql/chronos/sql/types"
)

// shelved is what every operator with a shelf has.
type shelved struct {
	Operator
	*shelf
	out    *unpacker
	keyIDs []int32
	order  []byte
}

func newShelved(env *Env, node int, columns []types.Type, shown int, next Operator) shelved {
	s := newShelf(env, node)
	s.unloads = true
	return shelved{Operator: next, shelf: s, out: newUnpacker(env, s.scope, columns, shown, next)}
}

// finish ends a bout of work.
func (s *shelved) finish(err error) error {
	if err != nil {
		return cmp.Or(s.scope.Release(), err)
	}
	return s.out.flush()
}

// passWatermark finishes an Advance.
func (s *shelved) passWatermark(watermark int64, err error) error {
	if err := s.finish(err); err != nil {
		return err
	}
	s.out.watermark = max(s.out.watermark, watermark)
	return s.Advance(s.out.watermark)
}

// Barrier is that of an operator whose timers follow the watermark.
func (s *shelved) Barrier(b Barrier) error { return s.passBarrier(b, s.progress.Watermark, nil) }

func (s *shelved) passBarrier(b Barrier, ranThrough int64, err error) error {
	if b.Save && err == nil {
		s.save(ranThrough)
	}
	if err := s.finish(err); err != nil {
		return err
	}
	return s.Operator.Barrier(b)
}
