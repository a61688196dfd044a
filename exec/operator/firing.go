package operator

import (
	"encoding/binary"
	"iter"
	"unsafe"

	"github.com/chronos-sql/chronos/exec/batch"
)

// firing is what a triggered group remembers between one emission and the next.
type firing struct {
	// rows have come since it was last emitted, the first at wall-clock time since and the last with event time time.
	rows, since, time int64
	// members is how many rows it has, where the input withdraws them.
	members int64
	// begun is true once it has had a row, ended once the trigger has been told
	// that its window ended, and late if a row has come since then.
	begun, ended, late bool
	// emitted holds the rows that stand for it downstream, where they may need withdrawing.
	// There are several if sessions have merged.
	emitted []byte
}

// arrive notes a row.
func (f *firing) arrive(time, now int64, ended bool) {
	if f.rows == 0 {
		f.since = now
	}
	f.rows++
	f.time, f.begun, f.ended, f.late = time, true, ended, ended
}

// absorb takes over from a session that has merged into this one.
func (f *firing) absorb(other *firing) {
	if other.rows > 0 && (f.rows == 0 || other.since < f.since) {
		f.since = other.since
	}
	f.rows += other.rows
	f.emitted = append(f.emitted, other.emitted...)
	*other = firing{}
}

func appendEmitted(dst []byte, w bounds, values []byte) []byte {
	dst = binary.AppendVarint(binary.AppendVarint(dst, w.start), w.end)
	return appendBytes(dst, values)
}

// eachEmitted yields the window and the encoded values of each row in a firing's emitted.
func eachEmitted(emitted []byte) iter.Seq2[bounds, []byte] {
	return func(yield func(bounds, []byte) bool) {
		for r := (reader{emitted}); len(r.rest) > 0; {
			if w := (bounds{r.varint(), r.varint()}); !yield(w, r.bytes()) {
				return
			}
		}
	}
}

// firings holds a firing for each group.
type firings struct {
	of []firing
	// emittedBytes is the size of the longest emitted so far, which stands for them all.
	emittedBytes int
}

func (fs *firings) grow(n int) {
	had := len(fs.of)
	fs.of = batch.Resize(fs.of, n)
	clear(fs.of[had:])
}

// take moves a firing over from another set.
func (fs *firings) take(id int32, from *firings, fromID int32) {
	fs.of[id], from.of[fromID] = from.of[fromID], firing{}
	fs.emittedBytes = max(fs.emittedBytes, from.emittedBytes)
}

func (fs *firings) bytes() int64 {
	return int64(cap(fs.of)*int(unsafe.Sizeof(firing{})) + len(fs.of)*fs.emittedBytes)
}

// storedBytes estimates the stored size of one firing.
func (fs *firings) storedBytes() int64 {
	if len(fs.of) == 0 {
		return 0
	}
	return int64(2*binary.MaxVarintLen64 + fs.emittedBytes)
}

const (
	endedBit = 1 << iota
	lateBit
)

func (fs *firings) save(dst []byte, id int32) []byte {
	f := &fs.of[id]
	var flags int64
	if f.ended {
		flags |= endedBit
	}
	if f.late {
		flags |= lateBit
	}
	for _, number := range [...]int64{f.rows, flags, f.since, f.time, f.members} {
		dst = binary.AppendVarint(dst, number)
	}
	return appendBytes(dst, f.emitted)
}

// load reads what save wrote, and returns the rest of src.
func (fs *firings) load(id int32, src []byte) []byte {
	f, rest := peekFiring(src)
	f.emitted = append([]byte(nil), f.emitted...)
	fs.of[id], fs.emittedBytes = f, max(fs.emittedBytes, len(f.emitted))
	return rest
}

// peekFiring reads what save wrote without copying it.
func peekFiring(src []byte) (firing, []byte) {
	r := reader{src}
	rows, flags := r.varint(), r.varint()
	f := firing{rows: rows, begun: true, ended: flags&endedBit != 0, late: flags&lateBit != 0, since: r.varint(), time: r.varint(), members: r.varint(), emitted: r.bytes()}
	return f, r.rest
}

// reader takes apart a stored value.
type reader struct{ rest []byte }

func (r *reader) varint() int64 {
	value, size := binary.Varint(r.rest)
	r.rest = r.rest[size:]
	return value
}

func (r *reader) bytes() []byte {
	size := r.varint()
	value := r.rest[:size]
	r.rest = r.rest[size:]
	return value
}

func appendBytes(dst, value []byte) []byte {
	return append(binary.AppendVarint(dst, int64(len(value))), value...)
}
