package types

import (
	"encoding/json"
	"math"
)

// NullOf returns the NULL of type t.
func NullOf(t Type) Value { return Value{Type: t, Null: true} }

// IntValue returns a value of a kind whose layout is Ints.
func IntValue(kind Kind, n int64) Value { return Value{Type: Of(kind), Int: n} }

// StringValue returns a VARCHAR.
func StringValue(s string) Value { return Value{Type: Of(String), Str: s} }

// String returns v in PostgreSQL's output form, or NULL.
func (v Value) String() string {
	if v.Null {
		return "NULL"
	}
	return string(AppendText(nil, v))
}

// storedValue is a Value as JSON, and part of the storage format. JSON has no
// NaN and its strings hold only Unicode, so a double is stored as its IEEE 754
// bits and a string as base64. Fields that are zero are left out.
type storedValue struct {
	Type      Type
	Null      bool   `json:",omitempty"`
	Int       int64  `json:",omitempty"`
	FloatBits uint64 `json:",omitempty"`
	Decimal   Int128 `json:",omitzero"`
	Bytes     []byte `json:",omitempty"`
}

// MarshalJSON writes v without loss.
func (v Value) MarshalJSON() ([]byte, error) {
	return json.Marshal(storedValue{v.Type, v.Null, v.Int, math.Float64bits(v.Float), v.Decimal, []byte(v.Str)})
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (v *Value) UnmarshalJSON(data []byte) error {
	var s storedValue
	if err := json.Unmarshal(data, &s); err != nil {
		return err
	}
	*v = Value{s.Type, s.Null, s.Int, math.Float64frombits(s.FloatBits), s.Decimal, string(s.Bytes)}
	return nil
}

// Member is an array's element, or a map's entry, or a struct's field with its name as the key.
type Member struct{ Key, Value Value }

// Members yields the members of a nested value, with their positions.
func (v Value) Members(yield func(int, Member) bool) {
	var (
		m      Member
		e      Element
		fields = v.Type.members
	)
	for i, rest := 0, v.Str; rest != ""; i++ {
		first := fields.first.Value()
		switch e, rest = NextElement(rest); v.Type.Kind {
		case Array:
			m.Value = e.Value(first.Type)
		case Map:
			m.Key = e.Value(first.Type)
			e, rest = NextElement(rest)
			m.Value = e.Value(v.Type.Elem())
		default:
			m, fields = Member{StringValue(first.Name), e.Value(first.Type)}, first.rest
		}
		if !yield(i, m) {
			return
		}
	}
}
