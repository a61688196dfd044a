package format

import "golang.org/x/sys/cpu"

var canIndex = cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VL && cpu.X86.HasAVX512VBMI && cpu.X86.HasAVX512VBMI2 &&
	cpu.X86.HasAVX512VAES && cpu.X86.HasPCLMULQDQ && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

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

// The bits of byteKinds.
//
//nolint:unused // The assembly uses them.
const (
	escapableKind = 1 << iota
	hexKind
	spaceKind
)

//nolint:unused // The assembly uses it.
var byteKinds = kindTable(0, map[byte]string{
	escapableKind: `"\/nrtu`, escapableKind | hexKind: "bf", hexKind: "0123456789acdeABCDEF", spaceKind: " \t\r\n",
})
