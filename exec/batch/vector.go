package batch

import "github.com/chronos-sql/chronos/sql/types"

// Vector is one column. Only the slice of its type's layout is used, and it
// holds anything at rows that are null.
type Vector struct {
	Type     types.Type
	Nulls    Bitmap
	Ints     []int64
	Floats   []float64
	Decimals []types.Int128
	Strings  []string
	// Arena holds those strings that point into nobody else's buffer.
	Arena Arena
}

// NewVector returns an empty column.
func NewVector(t types.Type) *Vector { return &Vector{Type: t} }

// Len returns the number of rows.
func (v *Vector) Len() int { return len(v.Ints) + len(v.Floats) + len(v.Decimals) + len(v.Strings) }

// Reset makes v n rows long with no nulls, and frees its strings for reuse.
func (v *Vector) Reset(n int) {
	v.Nulls.Reset()
	v.Arena.Reset()
	v.Resize(n)
}

// Resize makes v n rows long, keeping those that it has.
func (v *Vector) Resize(n int) {
	switch v.Type.Layout() {
	case types.Ints:
		v.Ints = Resize(v.Ints, n)
	case types.Floats:
		v.Floats = Resize(v.Floats, n)
	case types.Decimals:
		v.Decimals = Resize(v.Decimals, n)
	case types.Strings:
		v.Strings = Resize(v.Strings, n)
	}
}

// Get returns one value, whose string is still borrowed. It is for cold paths.
func (v *Vector) Get(row int32) types.Value {
	value := types.Value{Type: v.Type, Null: v.Nulls.Has(row)}
	if value.Null {
		return value
	}
	switch v.Type.Layout() {
	case types.Ints:
		value.Int = v.Ints[row]
	case types.Floats:
		value.Float = v.Floats[row]
	case types.Decimals:
		value.Decimal = v.Decimals[row]
	case types.Strings:
		value.Str = v.Strings[row]
	}
	return value
}

// Set stores a copy of value, which has v's type or is null.
func (v *Vector) Set(row int32, value types.Value) {
	if value.Null {
		v.Nulls.Add(row)
		return
	}
	v.Nulls.Remove(row)
	switch v.Type.Layout() {
	case types.Ints:
		v.Ints[row] = value.Int
	case types.Floats:
		v.Floats[row] = value.Float
	case types.Decimals:
		v.Decimals[row] = value.Decimal
	case types.Strings:
		v.Strings[row] = v.Arena.Copy(value.Str)
	}
}

// Append copies the given rows of src, strings included, to the end of v.
func (v *Vector) Append(src *Vector, rows []int32) {
	at := v.Len()
	v.Nulls.gather(at, src.Nulls, rows)
	switch v.Type.Layout() {
	case types.Ints:
		v.Ints = gather(v.Ints, src.Ints, rows)
	case types.Floats:
		v.Floats = gather(v.Floats, src.Floats, rows)
	case types.Decimals:
		v.Decimals = gather(v.Decimals, src.Decimals, rows)
	case types.Strings:
		v.Strings = gather(v.Strings, src.Strings, rows)
		for i := 0; src.Nulls.Any() && i < len(rows); i++ {
			if src.Nulls.Has(rows[i]) {
				v.Strings[at+i] = ""
			}
		}
		v.Arena.copyAll(v.Strings[at:])
	}
}

// Bytes returns about how much memory a copy of the given rows takes.
func (v *Vector) Bytes(rows []int32) int64 {
	if layout := v.Type.Layout(); layout == types.Ints || layout == types.Floats {
		return 8 * int64(len(rows))
	}
	total := 16 * len(rows)
	for i := 0; v.Strings != nil && i < len(rows); i++ {
		if !v.Nulls.Has(rows[i]) {
			total += len(v.Strings[rows[i]])
		}
	}
	return int64(total)
}
