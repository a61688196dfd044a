package operator

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/watermark"
)

// With MAX DURATION, one early row can move every later cut between a key's
// sessions, and merged accumulators cannot be taken apart. So each session also
// keeps a history: the saved accumulators of each of its rows. Rows that no
// future one can come before are folded into a single piece.

// piece is the saved accumulators of the rows from first to last.
type piece struct {
	first, last int64
	saved       []byte
}

func (p piece) appendTo(dst []byte) []byte {
	return appendBytes(binary.AppendVarint(binary.AppendVarint(dst, p.first), p.last-p.first), p.saved)
}

func eachPiece(history []byte) iter.Seq[piece] {
	return func(yield func(piece) bool) {
		for r := (reader{history}); len(r.rest) > 0; {
			first := r.varint()
			if !yield(piece{first, first + r.varint(), r.bytes()}) {
				return
			}
		}
	}
}

// histories holds each session's pieces, in no order.
type histories struct {
	of    [][]byte
	total int
}

func (h *histories) grow(n int) { h.of = append(h.of, make([][]byte, n-len(h.of))...) }

func (h *histories) set(id int32, history []byte) {
	h.total += cap(history) - cap(h.of[id])
	h.of[id] = history
}

func (h *histories) move(into, from int32) {
	h.set(into, append(h.of[into], h.of[from]...))
	h.set(from, nil)
}

func (h *histories) bytes() int64 { return int64(24*cap(h.of) + h.total) }

// remember adds the run's rows to their sessions' histories.
func (s *sessions) remember(b *batch.Batch) {
	s.scratch.Reset()
	s.scratch.Grow(len(s.rows) + 1)
	s.scratch.Add(batch.All(len(s.rows)), s.rows, b.Cols[argsColumn:])
	for i, id := range s.ids {
		s.value = s.scratch.Save(s.value[:0], int32(i))
		t := b.Time[s.rows[i]]
		row := piece{t, t, s.value}
		// Folding only when the history would grow makes its cost constant for each row.
		if history := s.history.of[id]; cap(history)-len(history) < len(row.saved)+3*binary.MaxVarintLen64 {
			s.history.set(id, s.fold(history, int32(len(s.rows))))
		}
		s.history.set(id, row.appendTo(s.history.of[id]))
	}
}

// fold returns a history with its settled pieces as one, and room to grow. It uses a group of s.scratch.
func (s *sessions) fold(history []byte, group int32) []byte {
	// Any earlier row would be late.
	settled := watermark.Behind(s.progress.Watermark, s.window.Grace+s.window.Gap)
	base := piece{first: batch.EndOfTime, last: batch.NoTime}
	var folded []byte
	for p := range eachPiece(history) {
		if p.last >= settled {
			folded = p.appendTo(folded)
			continue
		}
		base.first, base.last = min(base.first, p.first), max(base.last, p.last)
		s.scratch.Load(p.saved, group)
	}
	if base.first <= base.last {
		base.saved = s.scratch.Save(nil, group)
		s.scratch.Empty([]int32{group})
		folded = base.appendTo(folded)
	}
	return slices.Grow(folded, len(folded)+len(s.value)+3*binary.MaxVarintLen64)
}

// cutLongSessions cuts the run's sessions that have grown past MAX DURATION, and adds the new ones to the run.
func (s *sessions) cutLongSessions(now int64) {
	for i := 0; i < len(s.ids); i++ {
		id := s.ids[i]
		if s.list[id].dead || s.window.Fits(s.list[id].first, s.list[id].last) {
			continue
		}
		rest := s.cut(id)
		if next := s.list[rest].newer; next != none && s.list[next].first-s.list[rest].last <= s.window.Gap &&
			s.window.Fits(s.list[rest].first, s.list[next].first) {
			rest = s.join(rest, next)
			s.completeMerges()
		}
		if s.touch(rest); s.fire != nil {
			s.arrive(rest, s.firings.of[id].time, now)
		}
		s.ids = append(s.ids, rest)
	}
}

// cut ends a session at its last row within MAX DURATION, and returns a new one with the rest.
func (s *sessions) cut(id int32) int32 {
	whole := s.list[id]
	pieces := slices.SortedFunc(eachPiece(s.history.of[id]), func(a, b piece) int { return cmp.Compare(a.first, b.first) })
	at := slices.IndexFunc(pieces, func(p piece) bool { return !s.window.Fits(whole.first, p.first) })
	rest := s.open(whole.key, pieces[at].first, whole.last, id, whole.newer)
	s.accs.Grow(len(s.list))
	s.accs.Empty([]int32{id})
	for i, part := range [...][]piece{pieces[:at], pieces[at:]} {
		owner := [...]int32{id, rest}[i]
		var history []byte
		last := batch.NoTime
		for _, p := range part {
			s.accs.Load(p.saved, owner)
			history, last = p.appendTo(history), max(last, p.last)
		}
		s.history.set(owner, history)
		s.list[owner].last = last
	}
	if s.fire != nil {
		s.shareEmitted(id, rest)
	}
	s.arm(id)
	return rest
}

// shareEmitted gives each row that a cut session has emitted to the part in which it starts,
// so that one part never withdraws a row that the other has put.
func (s *sessions) shareEmitted(id, rest int32) {
	head, tail := &s.firings.of[id], &s.firings.of[rest]
	var kept []byte
	for w, values := range eachEmitted(head.emitted) {
		if w.start < s.list[rest].first {
			kept = appendEmitted(kept, w, values)
		} else {
			tail.emitted = appendEmitted(tail.emitted, w, values)
		}
	}
	head.emitted, head.ended, head.late = kept, s.hasEnded(id), s.hasEnded(id)
}
