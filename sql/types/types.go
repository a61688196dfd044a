// Package types defines SQL types, single values and their text forms.
//
// It is plain data, and every package may import it. Each type is held in one
// of four layouts, so that operators need four loops and not one per type.
package types

// Kind is a type without its parameters. The numbers are stored: add only at the end.
type Kind uint8

// The kinds, with what their layout holds.
const (
	Unknown   Kind = iota // a NULL, string literal or parameter not yet typed; Strings
	Bool                  // Ints: 0 or 1
	Int                   // Ints: within 32 bits
	BigInt                // Ints
	Double                // Floats
	Decimal               // Decimals: the value times 10^Scale
	String                // Strings: valid UTF-8
	Bytes                 // Strings
	Date                  // Ints: days since 1970-01-01
	Time                  // Ints: microseconds since midnight
	Timestamp             // Ints: microseconds since 1970-01-01 00:00 UTC
	Interval              // Ints: microseconds
	Array                 // Strings: its elements (see Element)
	Map                   // Strings: a key and a value for each entry, in order of key
	Struct                // Strings: an element for each field
)

// MaxPrecision is the most digits that a decimal holds.
const MaxPrecision = 38

// Type is a SQL type. Types are comparable with ==.
type Type struct {
	Kind Kind
	// Precision and Scale are a Decimal's digits, in all and after the point.
	Precision, Scale uint8
	Domain           Domain
	// members is what a nested type is made of.
	members memberList
}

// Of returns the type of a kind that takes no parameters.
func Of(kind Kind) Type { return Type{Kind: kind} }

// DecimalOf returns DECIMAL(precision, scale).
func DecimalOf(precision, scale int) Type {
	return Type{Kind: Decimal, Precision: uint8(precision), Scale: uint8(scale)}
}

// Layout is how values are held in memory.
type Layout uint8

// The layouts, named for the slice of a column that each uses.
const (
	Ints Layout = iota
	Floats
	Decimals
	Strings
)

// Layout returns how values of t are held.
func (t Type) Layout() Layout {
	switch t.Kind {
	case Double:
		return Floats
	case Decimal:
		return Decimals
	case Unknown, String, Bytes, Array, Map, Struct:
		return Strings
	default:
		return Ints
	}
}

// Column is a named, typed position in a row.
type Column struct {
	Name string
	Type Type
}

// Int128 is a two's-complement integer: the digits of a decimal.
type Int128 struct {
	Hi int64
	Lo uint64
}

// Value is one value, for literals and parameters. Rows in flight are held in
// batches instead. Only the field of the type's layout is set.
type Value struct {
	Type    Type
	Null    bool
	Int     int64
	Float   float64
	Decimal Int128
	Str     string
}
