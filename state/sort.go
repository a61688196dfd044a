package state

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"maps"
	"math/bits"
	"slices"
)

// sorted is an epoch's changes in the order of their keys, with the last record of each key only.
type sorted struct {
	chunks   [][]byte
	prefixes []string
	refs     []ref
	// ranges is in order of lower bound.
	ranges []deletedRange
	// touched keeps the loads of warm from being optimized away.
	touched byte
}

// ref stands for a record.
type ref struct {
	// word is some of its key while it is being sorted, and then its prefix's place in sorted.prefixes.
	word uint64
	at   position
}

// superseded marks a record whose key was written again.
const superseded = ^position(0)

// sortChanges sorts changes as if each of the list had been made after the one before.
func sortChanges(list []*Changes) *sorted {
	// next counts each prefix's records, and then says where in refs its next one goes.
	next := map[string]int{}
	for _, c := range list {
		for _, p := range c.prefixes {
			next[p.text] += p.records
		}
	}
	s, total := &sorted{prefixes: slices.Sorted(maps.Keys(next))}, 0
	for _, text := range s.prefixes {
		next[text], total = total, total+next[text]
	}
	s.refs = make([]ref, total)
	for _, c := range list {
		s.take(c, next)
	}
	from := 0
	for place, text := range s.prefixes {
		refs := s.refs[from:next[text]]
		s.sortFrom(refs, 0)
		for i := range refs {
			refs[i].word = uint64(place)
		}
		from += len(refs)
	}
	s.refs = slices.DeleteFunc(s.refs, func(r ref) bool { return r.at == superseded })
	slices.SortFunc(s.ranges, func(a, b deletedRange) int { return bytes.Compare(a.lower, b.lower) })
	return s
}

// take puts c's records with the others of their prefixes.
func (s *sorted) take(c *Changes, next map[string]int) {
	places := make([]int, len(c.prefixes))
	for number, p := range c.prefixes {
		places[number] = next[p.text]
		next[p.text] += p.records
	}
	for _, r := range c.ranges {
		r.before += positionOf(len(s.chunks), 0)
		s.ranges = append(s.ranges, r)
	}
	for _, chunk := range c.chunks {
		for offset := 0; offset < len(chunk); {
			r, size := readRecord(chunk[offset:])
			s.refs[places[r.prefix]] = ref{wordOf(r.rest), positionOf(len(s.chunks), offset)}
			places[r.prefix]++
			offset += size
		}
		s.chunks = append(s.chunks, chunk)
	}
}

func (s *sorted) record(at position) record {
	r, _ := readRecord(s.chunks[at>>32][uint32(at):])
	return r
}

// warmRefs is how many records are loaded ahead of their use.
const warmRefs = 64

// warm loads some records, which lie at random, in a loop that lets their cache misses overlap.
func (s *sorted) warm(refs []ref) {
	var sum byte
	for _, r := range refs[:min(len(refs), warmRefs)] {
		sum += s.chunks[r.at>>32][uint32(r.at)]
	}
	s.touched = sum
}

// A word has seven bytes of a key, padded with zeros, and then how many bytes the key has left, up to eight.
const wordBytes, goesOn = 7, 8

func wordOf(key []byte) uint64 {
	if len(key) > wordBytes {
		return binary.BigEndian.Uint64(key)&^0xff | goesOn
	}
	var word [8]byte
	word[wordBytes] = byte(copy(word[:], key))
	return binary.BigEndian.Uint64(word[:])
}

// sortFrom sorts refs whose keys agree before depth, and whose words start there.
func (s *sorted) sortFrom(refs []ref, depth int) {
	sortWords(refs)
	for len(refs) > 0 {
		n := 1
		for n < len(refs) && refs[n].word == refs[0].word {
			n++
		}
		ties := refs[:n]
		switch refs = refs[n:]; {
		case n == 1:
		case byte(ties[0].word) == goesOn:
			deeper := depth + wordBytes
			for i := range ties {
				if i%warmRefs == 0 {
					s.warm(ties[i:])
				}
				ties[i].word = wordOf(s.record(ties[i].at).rest[deeper:])
			}
			s.sortFrom(ties, deeper)
		default:
			ties[0] = slices.MaxFunc(ties, func(a, b ref) int { return cmp.Compare(a.at, b.at) })
			for i := 1; i < n; i++ {
				ties[i].at = superseded
			}
		}
	}
}

// fewRefs is how many an insertion sort orders faster than a pass of the radix sort.
const fewRefs = 40

// sortWords is a radix sort in place, on the first eight bits in which words differ.
func sortWords(refs []ref) {
	if len(refs) <= fewRefs {
		for i, r := range refs {
			for ; i > 0 && refs[i-1].word > r.word; i-- {
				refs[i] = refs[i-1]
			}
			refs[i] = r
		}
		return
	}
	var differing uint64
	for _, r := range refs {
		differing |= r.word ^ refs[0].word
	}
	if differing == 0 {
		return
	}
	shift := max(bits.Len64(differing)-8, 0)
	var next, ends [256]int
	for _, r := range refs {
		ends[byte(r.word>>shift)]++
	}
	for digit := 1; digit < len(ends); digit++ {
		next[digit] = ends[digit-1]
		ends[digit] += next[digit]
	}
	from := 0
	for digit, end := range ends {
		for i := next[digit]; i < end; i++ {
			r := refs[i]
			for to := byte(r.word >> shift); int(to) != digit; to = byte(r.word >> shift) {
				r, refs[next[to]] = refs[next[to]], r
				next[to]++
			}
			refs[i] = r
		}
		if end-from > 1 {
			sortWords(refs[from:end])
		}
		from = end
	}
}
