package codec

import (
	"encoding/binary"
	"strings"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/types"
)

const signBit = 1 << 63

// progress is what writing and reading both keep track of. The first failure stands.
type progress struct {
	err   error
	depth int
}

func (p *progress) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

// enter goes one level down, unless that is too far or there has been a failure.
func (p *progress) enter() bool {
	if p.depth++; p.depth > maxDepth {
		p.fail(errTooDeep)
	}
	return p.err == nil
}

type writer struct {
	progress
	buf []byte
}

func (w *writer) flag(set bool) {
	if w.buf = append(w.buf, 0); set {
		w.buf[len(w.buf)-1] = 1
	}
}

func (w *writer) word(n uint64) { w.buf = binary.BigEndian.AppendUint64(w.buf, n) }

func (w *writer) signed(n int64, key bool) {
	if key {
		w.word(uint64(n) ^ signBit)
	} else {
		w.buf = binary.AppendVarint(w.buf, n)
	}
}

func (w *writer) unsigned(n uint64, key bool) {
	if key {
		w.word(n)
	} else {
		w.buf = binary.AppendUvarint(w.buf, n)
	}
}

func (w *writer) text(s string, key bool) {
	if key {
		w.buf = types.AppendOrderedString(w.buf, s)
	} else {
		w.buf = append(binary.AppendUvarint(w.buf, uint64(len(s))), s...)
	}
}

// length starts a slice or a map.
func (w *writer) length(n int, isNil bool) {
	if isNil {
		n = -1
	}
	w.unsigned(uint64(n+1), false)
}

// reader gives zeros once it has failed.
type reader struct {
	progress
	rest string
}

func (r *reader) take(n uint64) (taken string) {
	if n > uint64(len(r.rest)) {
		r.fail(errMalformed)
		return ""
	}
	taken, r.rest = r.rest[:n], r.rest[n:]
	return taken
}

func (r *reader) flag() bool { return r.take(1) == "\x01" }

func (r *reader) word() uint64 {
	if taken := r.take(8); taken != "" {
		return binary.BigEndian.Uint64(batch.BytesOf(taken))
	}
	return 0
}

func (r *reader) signed(key bool) int64 {
	n := r.unsigned(key)
	if key {
		return int64(n ^ signBit)
	}
	return int64(n>>1) ^ -int64(n&1)
}

func (r *reader) unsigned(key bool) uint64 {
	if key {
		return r.word()
	}
	n, size := binary.Uvarint(batch.BytesOf(r.rest))
	if size <= 0 {
		r.fail(errMalformed)
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *reader) text(key bool) string {
	if !key {
		return r.take(r.unsigned(false))
	}
	body := r.take(uint64(strings.IndexByte(r.rest, 0)))
	if r.take(1); types.HasEscapes(body) {
		return string(types.AppendUnescaped(nil, body))
	}
	return body
}

// length reads the start of a slice or a map, and gives -1 for nil. Every element takes a byte at least.
func (r *reader) length() int {
	n := r.unsigned(false)
	if n > uint64(len(r.rest))+1 {
		r.fail(errMalformed)
		return -1
	}
	return int(n) - 1
}
