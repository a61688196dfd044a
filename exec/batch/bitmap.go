package batch

// Bitmap is a set of row numbers. The zero value is empty.
type Bitmap struct{ words []uint64 }

// Any reports whether a row may be in the set. If not, loops can skip Has.
func (b Bitmap) Any() bool { return len(b.words) > 0 }

// Has reports whether row is in the set.
func (b Bitmap) Has(row int32) bool {
	word := uint(row) >> 6
	return word < uint(len(b.words)) && b.words[word]&(1<<(uint(row)&63)) != 0
}

// Add puts row in the set.
func (b *Bitmap) Add(row int32) {
	word := int(row >> 6)
	for word >= len(b.words) {
		b.words = append(b.words, 0)
	}
	b.words[word] |= 1 << (uint(row) & 63)
}

// Remove takes row out of the set.
func (b *Bitmap) Remove(row int32) {
	if word := int(row >> 6); word < len(b.words) {
		b.words[word] &^= 1 << (uint(row) & 63)
	}
}

// Union adds every row of other.
func (b *Bitmap) Union(other Bitmap) {
	for len(b.words) < len(other.words) {
		b.words = append(b.words, 0)
	}
	for i, word := range other.words {
		b.words[i] |= word
	}
}

// Reset empties the set.
func (b *Bitmap) Reset() { b.words = b.words[:0] }

// Without returns the rows that are not in the set: rows itself if the set is
// empty, and otherwise a list built in *scratch.
func (b Bitmap) Without(rows []int32, scratch *[]int32) []int32 {
	if !b.Any() {
		return rows
	}
	kept := (*scratch)[:0]
	for _, row := range rows {
		if !b.Has(row) {
			kept = append(kept, row)
		}
	}
	*scratch = kept
	return kept
}

// gather adds at+i for each rows[i] that is in src.
func (b *Bitmap) gather(at int, src Bitmap, rows []int32) {
	if !src.Any() {
		return
	}
	for i, row := range rows {
		if src.Has(row) {
			b.Add(int32(at + i))
		}
	}
}
