package keyindex

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/chronos-sql/chronos/exec/batch"
)

func TestIndexAgreesWithAMap(t *testing.T) {
	for _, c := range []struct {
		name string
		keys int
		hash func(string) int64
	}{
		{"past the cache", 4 * coldSlots, Hash},
		{"all hashes zero", 200, func(string) int64 { return 0 }},
		{"hashes that wrap round the table", 300, func(key string) int64 { return -1 - Hash(key)&3 }},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(1, 2))
			var x Index
			for range 2 {
				if _, found := x.Find("", c.hash("")); found || x.Len() != 0 || x.KeyBytes() != 0 {
					t.Fatal("the index is not empty")
				}
				fillAndCheck(t, r, &x, c.keys, c.hash)
				x.Reset()
			}
		})
	}
}

func fillAndCheck(t *testing.T, r *rand.Rand, x *Index, distinct int, hash func(string) int64) {
	const size = 200
	want, keyBytes := map[string]int32{}, 0
	keys, hashes := make([]string, size), make([]int64, size)
	var rows, ids []int32
	for range distinct/size + 5 {
		rows = rows[:0]
		for row := range int32(size) {
			n := r.IntN(distinct)
			keys[row] = strings.Repeat(strconv.Itoa(n), n%12)
			if hashes[row] = hash(keys[row]); r.IntN(4) > 0 {
				rows = append(rows, row)
			}
		}
		ids = x.InternAll(keys, hashes, rows, ids)
		for i, row := range rows {
			if _, known := want[keys[row]]; !known {
				want[keys[row]], keyBytes = int32(len(want)), keyBytes+len(keys[row])
			}
			if ids[i] != want[keys[row]] {
				t.Fatalf("%q is numbered %d, want %d", keys[row], ids[i], want[keys[row]])
			}
		}
	}
	for key, id := range want {
		if got, found := x.Find(key, hash(key)); !found || got != id || x.Key(id) != key {
			t.Fatalf("Find(%q) = %d, %t, and Key(%d) = %q", key, got, found, id, x.Key(id))
		}
		if _, found := x.Find(key+"!", hash(key)); found {
			t.Fatalf("found %q, which has only a hash in common with a key", key+"!")
		}
	}
	if x.Len() != len(want) || x.KeyBytes() != keyBytes || x.Bytes() < int64(keyBytes+16*len(want)) {
		t.Errorf("%d keys of %d bytes are reported as %d of %d, in %d", len(want), keyBytes, x.Len(), x.KeyBytes(), x.Bytes())
	}
}

func TestKeysAreCopied(t *testing.T) {
	var x Index
	buffer := []byte("key")
	id := x.Intern(batch.View(buffer), Hash("key"))
	if clear(buffer); x.Key(id) != "key" {
		t.Errorf("the key became %q", x.Key(id))
	}
}

// Stored state is placed by these values, which are XXH3's with no seed.
func TestHashDoesNotChange(t *testing.T) {
	for key, want := range map[string]uint64{"": 0x2d06800538d394c2, "abc": 0x78af5f94892f3950} {
		if got := uint64(Hash(key)); got != want {
			t.Errorf("Hash(%q) = %#x, want %#x", key, got, want)
		}
	}
}
