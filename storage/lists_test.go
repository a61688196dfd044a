package storage

import (
	"bytes"
	"cmp"
	"testing"
)

const listed = "s\x01\x02g\x80\x00\x00\x00\x00\x00\x00\x00\x00I\x07\x03key"

func TestOnlyListsHaveSuffixes(t *testing.T) {
	other := bytes.Replace([]byte(listed), []byte("I"), []byte("m"), 1)
	if listPrefix([]byte(listed+"suffix")) != len(listed) || listPrefix(append(other, "member"...)) != len(listed)+len("member") {
		t.Error("a key is split in the wrong place")
	}
}

// Pebble splits bounds and separators too, which may be any bytes.
func FuzzSplitKeysSortAsTheirBytes(f *testing.F) {
	for cut := range len(listed) + 2 {
		f.Add([]byte(listed + "ab")[:cut], []byte(listed+"a"))
	}
	f.Fuzz(func(t *testing.T, a, b []byte) {
		i, j := listPrefix(a), listPrefix(b)
		if listPrefix(a[:i]) != i {
			t.Errorf("the prefix of %q has a suffix", a)
		}
		next := appendNextPrefix(nil, a[:i])
		if listPrefix(next) != len(next) || bytes.Compare(a, next) >= 0 || bytes.Compare(a[:i], b[:j]) < 0 && bytes.Compare(b[:j], next) < 0 {
			t.Errorf("%q is not the next prefix after that of %q, given %q", next, a, b)
		}
		if cmp.Or(bytes.Compare(a[:i], b[:j]), bytes.Compare(a[i:], b[j:])) != bytes.Compare(a, b) {
			t.Errorf("%q and %q sort differently once split", a, b)
		}
	})
}
