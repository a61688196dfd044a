package batch

import "unsafe"

// Arena hands out strings that stay valid until Reset, with no allocation for
// each. The zero value is ready to use.
type Arena struct{ chunk []byte }

const minArenaChunk = 256

// Reset lets the arena reuse its memory.
func (a *Arena) Reset() { a.chunk = a.chunk[:0] }

// ChunkFor returns how much memory the arena must take to hand out n more bytes.
func (a *Arena) ChunkFor(n int) int {
	if cap(a.chunk)-len(a.chunk) >= n {
		return 0
	}
	return max(n, 2*cap(a.chunk), minArenaChunk)
}

// Alloc returns n bytes for the caller to fill and View.
func (a *Arena) Alloc(n int) []byte {
	if size := a.ChunkFor(n); size > 0 {
		// Strings already handed out keep the old chunk alive.
		a.chunk = make([]byte, 0, size)
	}
	at := len(a.chunk)
	a.chunk = a.chunk[:at+n]
	return a.chunk[at : at+n : at+n]
}

// Copy returns a copy of s.
func (a *Arena) Copy(s string) string {
	room := a.Alloc(len(s))
	copy(room, s)
	return View(room)
}

// copyAll replaces each of some strings with a copy.
func (a *Arena) copyAll(list []string) {
	size := 0
	for _, s := range list {
		size += len(s)
	}
	room := a.Alloc(size)
	for i, s := range list {
		if n := len(s); n >= 8 && n <= 16 {
			// Two words that may overlap cost less than a call.
			*(*[8]byte)(room), *(*[8]byte)(room[n-8:]) = [8]byte(BytesOf(s)), [8]byte(BytesOf(s[n-8:]))
		} else {
			copy(room, s)
		}
		list[i], room = View(room[:len(s)]), room[len(s):]
	}
}

// View returns b as a string without copying. The string changes if b does.
func View(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// BytesOf returns s as bytes without copying. They must not be written to.
func BytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
