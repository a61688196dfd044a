package stream

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/operator"
	"github.com/chronos-sql/chronos/stream/internal/codec"
)

// declarations is the states of a keyed stream, and the nodes that give its broadcasts.
type declarations struct {
	variables  []*variable
	broadcasts []*node
}

func (d declarations) shapes() map[string]string {
	shapes := map[string]string{}
	for _, v := range d.variables {
		shapes[v.name] = v.shape
	}
	return shapes
}

// variable is a declared state.
type variable struct {
	name, shape string
	// index is its place among its stream's, and prefix starts the order of its items.
	index  int
	prefix []byte
	ttl    int64
	// newPart makes what each task has of its own for it.
	newPart func() any
}

// StateOption adjusts a declared state.
type StateOption struct{ ttl time.Duration }

// TTL has a value, or each element of a list or a map, forgotten once it has not been written for
// so much processing time. By default state is kept until it is cleared. A change applies to later writes.
func TTL(d time.Duration) StateOption { return StateOption{d} }

// declare adds a state. Shape is called only if its types, of which err tells, can be stored.
func (k Keyed[K, T]) declare(name string, options []StateOption, err error, shape func() string, newPart func() any) *variable {
	v := &variable{name: name, index: len(k.declared.variables), prefix: fmt.Appendf(nil, "%c%s\x00", variableItem, name), newPart: newPart}
	if _, taken := k.declared.shapes()[name]; taken || name == "" || strings.ContainsRune(name, 0) {
		err = errors.New("it needs a name of its own")
	}
	for i := 0; err == nil && i < len(options); i++ {
		v.ttl, err = length("the TTL", options[i].ttl, time.Millisecond)
	}
	if err != nil {
		k.n.check(fmt.Errorf("state %q: %w", name, err))
	} else {
		v.shape = shape()
	}
	k.declared.variables = append(k.declared.variables, v)
	return v
}

// partOf returns the store at hand, and its own part of a state. If the state is not the step's, the call fails, and it gets a spare part.
func partOf[P any](v *variable, c Scope) (*store, P) {
	s := c.scope()
	if v.index >= len(s.variables) || s.declared.variables[v.index] != v {
		s.fail(fatal{s.node.blame(fmt.Errorf("state %q was not declared on its keyed stream before it", v.name))})
		return s, v.newPart().(P)
	}
	return s, s.variables[v.index].(P)
}

// items reads and writes a state's items for the key at hand. After a failure, which is the call's, it does neither.
type items[V any] struct {
	*variable
	s     *store
	coder *codec.Coder[V]
}

// order returns the order of an item, until the store next makes one.
func (it items[V]) order(suffix []byte) []byte {
	it.s.order = append(append(it.s.order[:0], it.prefix...), suffix...)
	return it.s.order
}

// live is false of an item that expires at the very time of the timer at hand, and has yet to be removed.
func (it items[V]) live(c *operator.Cabinet, item int32) bool {
	return it.s.failure == nil && item != operator.NoItem && (c.Timer(item) == batch.NoTime || c.Timer(item) > it.s.reached[ProcessingTime])
}

func (it items[V]) decode(c *operator.Cabinet, item int32) V {
	value, err := it.coder.Decode(c.Value(item))
	it.s.fail(err)
	return value
}

func (it items[V]) get(suffix []byte) (value V, found bool) {
	c, key := it.s.cabinet(it.s.home)
	if item := c.Find(key, it.order(suffix)); it.live(c, item) {
		return it.decode(c, item), true
	}
	return value, false
}

func (it items[V]) put(suffix []byte, value V) {
	s, expires := it.s, batch.NoTime
	var err error
	s.value, err = it.coder.Append(s.value[:0], value)
	if s.fail(err); s.failure != nil {
		return
	}
	if it.ttl > 0 {
		expires = s.now + it.ttl
	}
	c, key := s.cabinet(s.home)
	order := it.order(suffix)
	item := c.Find(key, order)
	if s.journal.note(c, key, order, item); item != operator.NoItem {
		c.Set(item, expires, s.value)
	} else {
		c.Add(key, expires, order, s.value)
	}
}

func (it items[V]) remove(suffix []byte) {
	c, key := it.s.cabinet(it.s.home)
	if item := c.Find(key, it.order(suffix)); item != operator.NoItem && it.s.failure == nil {
		it.s.removeItem(c, key, item)
	}
}

// all yields the live items, in order. It finds its place again after each, so the state may change meanwhile.
func (it items[V]) all(yield func(c *operator.Cabinet, item int32) bool) {
	c, key := it.s.cabinet(it.s.home)
	for _, item := c.Around(key, it.prefix); item != operator.NoItem && bytes.HasPrefix(c.Order(item), it.prefix); {
		order := c.Order(item)
		if it.live(c, item) && !yield(c, item) {
			return
		}
		it.s.order = append(append(it.s.order[:0], order...), 0)
		_, item = c.Around(key, it.s.order)
	}
}

func (it items[V]) clear() {
	for c, item := range it.all {
		it.s.removeItem(c, it.s.ids[it.s.home], item)
	}
}

// ValueState is one value for each key.
//
// Like all keyed state it is kept encoded, and spills to disk. Reading gives a copy, so a change takes effect only once it is written.
type ValueState[V any] struct{ v *variable }

// NewValueState declares a state for the process functions that are then given the keyed stream. Each has its own, stored under the name.
func NewValueState[V any, K comparable, T any](k Keyed[K, T], name string, options ...StateOption) ValueState[V] {
	values, err := codec.For[V]()
	return ValueState[V]{k.declare(name, options, err, func() string { return "a value of " + values.Shape() }, func() any { return values.NewCoder() })}
}

func itemsOf[V any](v *variable, c Scope) items[V] {
	s, coder := partOf[*codec.Coder[V]](v, c)
	return items[V]{v, s, coder}
}

// Get returns the value, or the zero value and false if there is none.
func (s ValueState[V]) Get(c Scope) (V, bool) { return itemsOf[V](s.v, c).get(nil) }

// Set replaces the value.
func (s ValueState[V]) Set(c Scope, value V) { itemsOf[V](s.v, c).put(nil, value) }

// Clear removes the value.
func (s ValueState[V]) Clear(c Scope) { itemsOf[V](s.v, c).remove(nil) }

// ListState is a list for each key. Its elements are stored one by one, so a checkpoint writes only new ones.
type ListState[V any] struct{ v *variable }

// NewListState declares a state as [NewValueState] does.
func NewListState[V any, K comparable, T any](k Keyed[K, T], name string, options ...StateOption) ListState[V] {
	values, err := codec.For[V]()
	return ListState[V]{k.declare(name, options, err, func() string { return "a list of " + values.Shape() }, func() any { return values.NewCoder() })}
}

// Append adds an element to the end.
func (s ListState[V]) Append(c Scope, element V) {
	it := itemsOf[V](s.v, c)
	var number [8]byte
	binary.BigEndian.PutUint64(number[:], it.s.cabinets[it.s.home].Sequence())
	it.put(number[:], element)
}

// All yields the elements, oldest first.
func (s ListState[V]) All(c Scope) iter.Seq[V] {
	return func(yield func(V) bool) {
		it := itemsOf[V](s.v, c)
		for c, item := range it.all {
			if !yield(it.decode(c, item)) {
				return
			}
		}
	}
}

// Set replaces the elements.
func (s ListState[V]) Set(c Scope, elements []V) {
	s.Clear(c)
	for _, element := range elements {
		s.Append(c, element)
	}
}

// Clear removes the elements.
func (s ListState[V]) Clear(c Scope) { itemsOf[V](s.v, c).clear() }

// MapState is a map for each key. Its entries are stored one by one, so a checkpoint writes only those that have changed.
type MapState[M comparable, V any] struct{ v *variable }

// mapPart is a task's own part of a MapState.
type mapPart[M comparable, V any] struct {
	keys   *codec.Coder[M]
	values *codec.Coder[V]
	suffix []byte
}

// NewMapState declares a state as [NewValueState] does. Its keys are bound by the rules of [KeyBy].
func NewMapState[M comparable, V any, K comparable, T any](k Keyed[K, T], name string, options ...StateOption) MapState[M, V] {
	keys, keyErr := codec.ForKey[M]()
	values, err := codec.For[V]()
	return MapState[M, V]{k.declare(name, options, cmp.Or(keyErr, err),
		func() string { return "a map from " + keys.Shape() + " to " + values.Shape() },
		func() any { return &mapPart[M, V]{keys: keys.NewCoder(), values: values.NewCoder()} })}
}

func (s MapState[M, V]) items(c Scope) (items[V], *mapPart[M, V]) {
	store, part := partOf[*mapPart[M, V]](s.v, c)
	return items[V]{s.v, store, part.values}, part
}

// entry returns the items, and the suffix of a key's.
func (s MapState[M, V]) entry(c Scope, key M) (items[V], []byte) {
	it, part := s.items(c)
	var err error
	part.suffix, err = part.keys.Append(part.suffix[:0], key)
	it.s.fail(err)
	return it, part.suffix
}

// Get returns a key's value, or the zero value and false if it has none.
func (s MapState[M, V]) Get(c Scope, key M) (V, bool) {
	it, suffix := s.entry(c, key)
	return it.get(suffix)
}

// Set adds or replaces an entry.
func (s MapState[M, V]) Set(c Scope, key M, value V) {
	it, suffix := s.entry(c, key)
	it.put(suffix, value)
}

// Delete removes an entry, if there is one.
func (s MapState[M, V]) Delete(c Scope, key M) {
	it, suffix := s.entry(c, key)
	it.remove(suffix)
}

// All yields the entries in ascending order of key. They may be set and deleted meanwhile.
func (s MapState[M, V]) All(c Scope) iter.Seq2[M, V] {
	return func(yield func(M, V) bool) {
		it, part := s.items(c)
		for c, item := range it.all {
			key, err := part.keys.Decode(c.Order(item)[len(it.prefix):])
			if it.s.fail(err); !yield(key, it.decode(c, item)) {
				return
			}
		}
	}
}

// Clear removes the entries.
func (s MapState[M, V]) Clear(c Scope) {
	it, _ := s.items(c)
	it.clear()
}
