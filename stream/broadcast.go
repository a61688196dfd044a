package stream

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/stream/internal/codec"
)

// BroadcastState is a table that every key of a process function reads, such as its rules.
// Every task holds all of it in memory. Its values are shared, so they must not be changed.
type BroadcastState[M comparable, V any] struct{ v *variable }

// Broadcast declares a state as [NewValueState] does, and sends every task the records of another stream to fill it. Each
// record becomes the entry of its key or, if keep is false, removes that entry. The table is checkpointed.
//
// Records that the stream's sources have already are applied before any that the keyed stream reads later. Its watermark holds nothing back.
func Broadcast[M comparable, V any, K comparable, T any](k Keyed[K, T], name string, from Stream[V], entry func(V) (key M, keep bool)) BroadcastState[M, V] {
	keys, keyErr := codec.ForKey[M]()
	values, err := codec.For[V]()
	v := k.declare(name, nil, cmp.Or(keyErr, err),
		func() string { return "a broadcast from " + keys.Shape() + " to " + values.Shape() },
		func() any {
			return &table[M, V]{keys: keys.NewCoder(), values: values.NewCoder(), entries: map[string]tableEntry[M, V]{}}
		})
	// A row is the state's prefix and an entry's key, its hash, and the entry's value, which is empty to remove it.
	k.declared.broadcasts = append(k.declared.broadcasts, from.n.then("broadcast", func(s step) operator.Operator {
		keyCoder, coder, packed := keys.NewCoder(), values.NewCoder(), newEncoded()
		out := newKeyedColumns(packed.Vector)
		return s.onRows(func(b *batch.Batch) error {
			in := valuesOf[V](b)
			out.reset(b.Len)
			packed.reset(b.Len)
			rows, err := each(&s, b, in, func(row int32) error {
				key, keep := entry(in[row])
				buf, err := keyCoder.Append(append(out.buf, v.prefix...), key)
				out.set(row, buf)
				if buf = packed.buf; keep && err == nil {
					buf, err = coder.AppendFrom(buf, &in[row])
				}
				packed.set(row, buf)
				return err
			})
			out.attach(b, rows)
			b.Values = nil
			return cmp.Or(err, s.pass(b, rows))
		})
	}))
	return BroadcastState[M, V]{v}
}

// Get returns a key's entry, or the zero value and false if it has none.
func (s BroadcastState[M, V]) Get(c Scope, key M) (V, bool) {
	store, t := partOf[*table[M, V]](s.v, c)
	var err error
	t.scratch, err = t.keys.Append(t.scratch[:0], key)
	store.fail(err)
	entry, found := t.entries[string(t.scratch)]
	return entry.value, found
}

// All yields the entries in ascending order of key.
func (s BroadcastState[M, V]) All(c Scope) iter.Seq2[M, V] {
	return func(yield func(M, V) bool) {
		_, t := partOf[*table[M, V]](s.v, c)
		if t.sorted == nil {
			for _, key := range slices.Sorted(maps.Keys(t.entries)) {
				t.sorted = append(t.sorted, t.entries[key])
			}
		}
		for _, entry := range t.sorted {
			if !yield(entry.key, entry.value) {
				return
			}
		}
	}
}

// table is a task's copy of a BroadcastState.
type table[M comparable, V any] struct {
	keys   *codec.Coder[M]
	values *codec.Coder[V]
	// entries is by encoded key. Sorted is nil from when it changes until it is next listed.
	entries map[string]tableEntry[M, V]
	sorted  []tableEntry[M, V]
	scratch []byte
}

type tableEntry[M comparable, V any] struct {
	key   M
	value V
}

// replica is a table of any type.
type replica interface {
	apply(key string, value []byte) error
}

func (t *table[M, V]) apply(key string, value []byte) (err error) {
	defer catch(&err)
	if t.sorted = nil; len(value) == 0 {
		delete(t.entries, key)
		return nil
	}
	decodedKey, keyErr := t.keys.Decode(batch.BytesOf(key))
	decoded, err := t.values.Decode(value)
	t.entries[strings.Clone(key)] = tableEntry[M, V]{decodedKey, decoded}
	return cmp.Or(keyErr, err)
}

// applyBroadcast gives an entry to the state whose prefix its key has, unless that is no longer declared.
func (s *store) applyBroadcast(key string, value []byte) error {
	for i, v := range s.declared.variables {
		if own, has := strings.CutPrefix(key, batch.View(v.prefix)); has {
			return s.variables[i].(replica).apply(own, value)
		}
	}
	return nil
}

func (s *store) restoreBroadcasts() error {
	for entry := range s.cabinets[EventTime].Shared() {
		if err := s.applyBroadcast(entry.Key, entry.Value); err != nil {
			return s.node.blame(err)
		}
	}
	return nil
}

// broadcastInput is the second input of a keyed step. The first is told of all but its rows.
type broadcastInput struct{ s *store }

func (in broadcastInput) Push(b *batch.Batch) error {
	for _, row := range b.Sel {
		key, value := b.Cols[0].Strings[row], batch.BytesOf(b.Cols[keyColumns].Strings[row])
		if err := in.s.applyBroadcast(key, value); err != nil {
			return in.s.node.blame(err)
		}
		in.s.cabinets[EventTime].Share(key, value)
	}
	return nil
}

func (broadcastInput) Advance(int64) error { return nil }

func (broadcastInput) Flush() error { return nil }

func (broadcastInput) Barrier(operator.Barrier) error { return nil }
