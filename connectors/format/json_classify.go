package format

// blockBytes is how much text one set of classes covers.
const blockBytes = 64

// classes has, for each kind of byte, a bit for each byte of a block, the first of them lowest.
// The order of its fields is known to the assembly.
type classes struct {
	quote, backslash, space, control uint64
	colon, comma, open, close        uint64
	digit, zero, minus, point        uint64
	// word4 marks the start of true or null, and word5 that of false.
	word4, word5 uint64
	// escapable marks what a backslash may stand before, except u.
	escapable, u, hex uint64
}

// classifyReach is how far past the start of a record's last byte classify may read.
const classifyReach = blockBytes + len("false")
