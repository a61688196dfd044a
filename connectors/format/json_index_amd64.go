package format

import (
	"bytes"
	"math/bits"
	"unicode/utf8"

	"golang.org/x/sys/cpu"
)

var canIndex = canStep && cpu.X86.HasAES && cpu.X86.HasPCLMULQDQ && cpu.X86.HasPOPCNT

// canCompress is true of a processor that can pack the tokens of a block in one instruction.
var canCompress = cpu.X86.HasAVX512F && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VBMI2

// squeeze copies records into a group, lists their tokens, and returns how many there are of each. It stops before
// a record that does not fit, is not something between braces, or has a string or a byte that JSON does not allow.
//
//go:noescape
func squeeze(in *group, records [][]byte) (rows, tokens int)

// classify fills in the classes of at least one block of tokens.
//
//go:noescape
func classify(x *jsonIndex, blocks int)

// listFields lists the separators of at least one block, and returns how many there are.
//
//go:noescape
func listFields(x *jsonIndex, blocks int) int

// matchNames puts fields in their lanes, from one in or right after the given row, until it has done them all or meets a name
// that the table lacks. It then returns that field, its row, and the name's free slot if it is short enough to have one.
//
//go:noescape
func matchNames(in *group, t *fieldTable, from, count, row int) (field, itsRow, slot int)

// The assembly's tables.
//
//nolint:unused // The assembly uses them.
var (
	escapables = asciiSet(`"\/bfnrtu`)
	hexDigits  = asciiSet("0123456789abcdefABCDEF")
	jsonSpaces = asciiSet(" \t\r\n")

	// A block that is loaded from n bytes before the middle of leading has its first n bytes set.
	leading = [2 * blockBytes]byte(append(bytes.Repeat([]byte{0xff}, blockBytes), make([]byte, blockBytes)...))

	// repeated holds a vector of each ASCII character.
	repeated = func() (table [utf8.RuneSelf][32]byte) {
		for c := range table {
			copy(table[c][:], bytes.Repeat([]byte{byte(c)}, len(table[c])))
		}
		return table
	}()

	counting = func() (places [blockBytes]byte) {
		for i := range places {
			places[i] = byte(i)
		}
		return places
	}()

	// wordLetters holds the first four letters of each word, by the low four bits of its first.
	wordLetters = func() (table [4][16]byte) {
		for _, word := range []string{"true", "false", "null"} {
			for i := range table {
				table[i][word[0]%16] = word[i]
			}
		}
		return table
	}()

	// packings lists the bits that are set in each byte, which makes a shuffle that packs the marked ones
	// of eight bytes. The last entry is only there to be loaded along with the one before it.
	packings = func() (table [256 + 1][8]byte) {
		for marks := range 256 {
			for i, rest := 0, uint8(marks); rest != 0; i, rest = i+1, rest&(rest-1) {
				table[marks][i] = byte(bits.TrailingZeros8(rest))
			}
		}
		return table
	}()
)

// asciiSet returns a set that a shuffle can look up: the low four bits of each character choose a byte, and the others a bit.
//
//nolint:unused // The assembly's tables use it.
func asciiSet(members string) (set [16]byte) {
	for _, c := range members {
		set[c%16] |= 1 << (c / 16)
	}
	return set
}
