package state

import (
	"encoding/binary"
	"iter"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/keyindex"
	"github.com/chronos-sql/chronos/storage"
)

// PutTimer notes that a key needs attention once the watermark reaches a time.
func (s *Scope) PutTimer(at int64, key string) {
	k := AppendTime(append(append(s.key[:0], s.prefix...), timerTag), at)
	s.key = append(append(k, byte(KeyGroup(keyindex.Hash(key)))), key...)
	s.changes.set(s.key, len(s.prefix)+1, nil)
}

// Timers yields the task's timers later than a time, in order. Keys are borrowed.
func (s *Scope) Timers(after int64) iter.Seq2[int64, string] {
	return func(yield func(at int64, key string) bool) {
		prefix := s.tagged(timerTag)
		for k := range s.between(storage.PrefixEnd(AppendTime(prefix, after)), storage.PrefixEnd(prefix)) {
			k = k[len(prefix):]
			if s.share.Has(int(k[8])) && !yield(DecodeTime(k), batch.View(k[9:])) {
				return
			}
		}
	}
}

// DeleteTimers removes the timers up to and including a time. It removes every
// task's, so it is for barriers, at which all have the same watermark.
func (s *Scope) DeleteTimers(through int64) {
	prefix := s.tagged(timerTag)
	s.changes.deleteRange(prefix, storage.PrefixEnd(AppendTime(s.tagged(timerTag), through)))
}

// Progress is what an operator remembers apart from its keys. None of it goes back.
type Progress struct {
	Watermark int64
	// Horizon is the watermark by which all that is stored will have closed.
	Horizon int64
	// Sequence is the last number that it gave a row.
	Sequence int64
}

// PutProgress writes the task's progress.
func (s *Scope) PutProgress(p Progress) {
	value := binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(nil, p.Watermark), p.Horizon), p.Sequence)
	s.changes.set(append(s.tagged(progressTag), byte(s.share.From)), len(s.prefix)+1, value)
}

// Progress returns the furthest progress of any task, however many there were.
func (s *Scope) Progress() Progress {
	p, prefix := Progress{Watermark: batch.NoTime, Horizon: batch.NoTime}, s.tagged(progressTag)
	for _, value := range s.between(prefix, storage.PrefixEnd(prefix)) {
		watermark, n := binary.Varint(value)
		horizon, m := binary.Varint(value[n:])
		sequence, _ := binary.Varint(value[n+m:])
		p = Progress{Watermark: max(p.Watermark, watermark), Horizon: max(p.Horizon, horizon), Sequence: max(p.Sequence, sequence)}
	}
	return p
}
