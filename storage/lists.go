package storage

import (
	"encoding/binary"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/sstable/colblk"
)

// Some operators store a list of entries for each key, and read it whole. Pebble's filters cover
// those entries without their suffixes, so that such a read skips the tables that lack the key.

// These bytes of package state's keys are stored.
const (
	EntryTag = 'g'
	// The sections whose entries are lists.
	ItemSection    = 'I'
	SessionSection = 'S'
)

// IsList reports whether a section's entries are found by Iterator.SeekPrefixGE without their suffix.
func IsList(section byte) bool { return section == ItemSection || section == SessionSection }

// listPrefix returns the length of a key less its suffix if it is in a list, and otherwise its whole length.
// No such prefix starts another, so keys still sort as their bytes do.
func listPrefix(key []byte) int {
	if len(key) == 0 || key[0] != StatePrefix {
		return len(key)
	}
	const firstWindow = 8
	tagAt := skipUvarint(key, skipUvarint(key, 1))
	sectionAt := skipUvarint(key, tagAt+1+firstWindow)
	lengthAt := sectionAt + 2
	if lengthAt >= len(key) || key[tagAt] != EntryTag || !IsList(key[sectionAt]) {
		return len(key)
	}
	length, n := binary.Uvarint(key[lengthAt:])
	if n <= 0 || length > uint64(len(key)-lengthAt-n) {
		return len(key)
	}
	return lengthAt + n + int(length)
}

// appendNextPrefix appends the least key above a prefix that has another.
func appendNextPrefix(dst, prefix []byte) []byte {
	next := append(append(dst, prefix...), 0)
	if listPrefix(next[len(dst):]) > len(prefix) {
		return next
	}
	return append(dst, PrefixEnd(prefix)...)
}

func skipUvarint(key []byte, at int) int {
	for at < len(key) && key[at] >= 0x80 {
		at++
	}
	return at + 1
}

// listFilter is Pebble's Bloom filter under another name, so that those of format version 1, which cover whole keys, are ignored.
type listFilter struct{ bloom.FilterPolicy }

func (listFilter) Name() string { return "chronos.lists" }

// filterLists sets the options that have to do with lists. Tables of format version 1 are read as they were written.
func filterLists(options *pebble.Options) {
	const bitsPerKey, bundleSize = 10, 16
	comparer := *pebble.DefaultComparer
	comparer.Split, comparer.ImmediateSuccessor = listPrefix, appendNextPrefix
	schema, unsplit := colblk.DefaultKeySchema(&comparer, bundleSize), colblk.DefaultKeySchema(pebble.DefaultComparer, bundleSize)
	schema.Name = listFilter{}.Name()
	options.Comparer, options.KeySchema, options.KeySchemas = &comparer, schema.Name, sstable.MakeKeySchemas(&schema, &unsplit)
	options.Levels[0].FilterPolicy = listFilter{bitsPerKey}
	// Pebble would take a list's later entries for old versions, and store their values apart.
	options.Experimental.SpanPolicyFunc = func([]byte) (pebble.SpanPolicy, []byte, error) {
		return pebble.SpanPolicy{DisableValueSeparationBySuffix: true}, nil, nil
	}
}
