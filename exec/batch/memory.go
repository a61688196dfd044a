package batch

import "unsafe"

// hugeBytes is the size from which an array is worth huge pages. State is read at random,
// and with small pages most such reads also miss the processor's cache of addresses.
const hugeBytes = 1 << 20

// Make is make for an array that may be large.
func Make[T any](length, capacity int) []T {
	s := make([]T, length, capacity)
	if size := uintptr(capacity) * unsafe.Sizeof(s[0]); size >= hugeBytes {
		preferHugePages(unsafe.Pointer(unsafe.SliceData(s)), size)
	}
	return s
}

// Slots returns the zeros of an empty hash table.
func Slots(n int) []uint64 {
	slots := Make[uint64](n, n)
	// A fresh page that is read before it is written faults twice, and the second time interrupts every core.
	for i := 0; i < n; i += 4096 / 8 {
		slots[i] = 0
	}
	return slots
}

// Resize returns s with length n, keeping its elements. New ones hold anything.
func Resize[T any](s []T, n int) []T {
	if n <= cap(s) {
		return s[:n]
	}
	return grown(s, n)
}

func grown[T any](s []T, n int) []T {
	larger := Make[T](n, max(n, 2*cap(s)))
	copy(larger, s)
	return larger
}
